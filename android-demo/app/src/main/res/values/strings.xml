<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app">SVDCNN</string>
    <string name="hint">Type a request</string>
    <string name="open">Open a model</string>
    <string name="built_in">Use the built-in model</string>
    <string name="benchmark">Benchmark</string>
    <string name="about_benchmark">Times these models in turn, one prediction at a time. Add files from svdcnn-export to compare them.</string>
    <string name="add">Add models</string>
    <string name="remove">Remove added</string>
    <string name="run">Run</string>
    <string name="stop">Stop</string>
    <string name="send">Share JSON</string>
    <string name="no_picker">This device has no file picker.</string>

    <string-array name="examples">
        <item>set an alarm for half past six</item>
        <item>will it rain in lisbon tomorrow</item>
        <item>play some quiet piano music</item>
        <item>turn off the kitchen lights</item>
        <item>add oat milk to my shopping list</item>
        <item>book me a taxi to the airport</item>
    </string-array>
</resources>
