<?xml version="1.0" encoding="utf-8"?>
<resources>
    <color name="accent">#00695C</color>
    <color name="error">#B3261E</color>

    <style name="Shade" parent="android:Theme.Material.Light.NoActionBar">
        <item name="android:windowLightStatusBar">true</item>
    </style>
</resources>
