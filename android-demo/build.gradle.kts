plugins {
    // settings.gradle.kts has their version.
    id("com.android.application") apply false
    id("com.android.library") apply false
}
