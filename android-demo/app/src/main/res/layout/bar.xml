<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    style="@style/Line"
    android:orientation="vertical">

    <LinearLayout style="@style/Wide">
        <TextView
            android:id="@+id/label"
            style="@style/Half"
            android:ellipsize="end"
            android:maxLines="1"
            android:textColor="?android:attr/textColorPrimary" />

        <TextView
            android:id="@+id/percent"
            android:layout_width="wrap_content"
            android:layout_height="wrap_content" />
    </LinearLayout>

    <!-- The five rows share this id, so saved state would give them all one value. -->
    <ProgressBar
        android:id="@+id/share"
        style="?android:attr/progressBarStyleHorizontal"
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:importantForAccessibility="no"
        android:max="1000"
        android:saveEnabled="false" />
</LinearLayout>
