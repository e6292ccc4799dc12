<?xml version="1.0" encoding="utf-8"?>
<ScrollView xmlns:android="http://schemas.android.com/apk/res/android" style="@style/Page">

    <LinearLayout style="@style/Column" android:padding="16dp">
        <TextView style="@style/Title" android:text="@string/benchmark" />
        <TextView style="@style/Line" android:text="@string/about_benchmark" />
        <TextView android:id="@+id/models" style="@style/Line" android:textStyle="bold" />
        <TextView android:id="@+id/message" style="@style/Message" />

        <LinearLayout style="@style/Line">
            <Button android:id="@+id/add" style="@style/Half" android:text="@string/add" />
            <Button android:id="@+id/remove" style="@style/Half" android:text="@string/remove" />
        </LinearLayout>

        <LinearLayout style="@style/Wide">
            <Button android:id="@+id/run" style="@style/Half" android:text="@string/run" />
            <Button android:id="@+id/send" style="@style/Half" android:text="@string/send" />
        </LinearLayout>

        <TextView
            android:id="@+id/status"
            style="@style/Line"
            android:textColor="?android:attr/textColorPrimary" />
    </LinearLayout>
</ScrollView>
