# This library uses no reflection. LiteRT finds its own classes by name, from Java and from C++.
-keep class org.tensorflow.lite.** { *; }

# Native methods are bound by name.
-keepclasseswithmembernames class org.svdcnn.* { native <methods>; }

# LiteRT's classes refer to annotations that it does not ship.
-dontwarn org.checkerframework.**
