# This library uses no reflection. LiteRT finds its own classes by name, from Java and from C++.
-keep class org.tensorflow.lite.** { *; }

# LiteRT's classes refer to annotations that it does not ship.
-dontwarn org.checkerframework.**
