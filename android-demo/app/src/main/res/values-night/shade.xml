<?xml version="1.0" encoding="utf-8"?>
<resources>
    <color name="accent">#80CBC4</color>
    <color name="error">#F2B8B5</color>

    <style name="Shade" parent="android:Theme.Material.NoActionBar">
        <item name="android:windowLightStatusBar">false</item>
    </style>
</resources>
