<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp"
    android:height="48dp"
    android:viewportWidth="48"
    android:viewportHeight="48">
    <path android:fillColor="#00695C" android:pathData="M24,2a22,22 0,1 0,0 44a22,22 0,1 0,0 -44z" />
    <path android:fillColor="#FFFFFF" android:pathData="M12,14h24v5h-24zM12,22h15v5h-15zM12,30h7v5h-7z" />
</vector>
