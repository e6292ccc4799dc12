<?xml version="1.0" encoding="utf-8"?>
<resources>
    <style name="Demo" parent="Shade">
        <item name="android:colorAccent">@color/accent</item>
        <item name="android:statusBarColor">?android:attr/colorBackground</item>
    </style>

    <!-- From Android 15, an app draws under the system bars unless its root view makes room. -->
    <style name="Page">
        <item name="android:layout_width">match_parent</item>
        <item name="android:layout_height">match_parent</item>
        <item name="android:fitsSystemWindows">true</item>
    </style>

    <style name="Wide">
        <item name="android:layout_width">match_parent</item>
        <item name="android:layout_height">wrap_content</item>
    </style>

    <style name="Column" parent="Wide">
        <item name="android:orientation">vertical</item>
    </style>

    <style name="Line" parent="Wide">
        <item name="android:layout_marginTop">8dp</item>
    </style>

    <style name="Title" parent="Wide">
        <item name="android:textAppearance">@android:style/TextAppearance.Material.Headline</item>
    </style>

    <style name="Message" parent="Line">
        <item name="android:accessibilityLiveRegion">polite</item>
        <item name="android:textColor">@color/error</item>
    </style>

    <style name="Half">
        <item name="android:layout_width">0dp</item>
        <item name="android:layout_height">wrap_content</item>
        <item name="android:layout_weight">1</item>
    </style>
</resources>
