pluginManagement {
    repositories {
        google()
        mavenCentral()
        gradlePluginPortal()
    }
    plugins {
        val agp = providers.gradleProperty("agpVersion").get()
        id("com.android.application") version agp
        id("com.android.library") version agp
    }
}

dependencyResolutionManagement {
    repositories {
        google()
        mavenCentral()
    }
}

rootProject.name = "svdcnn-demo"
include(":svdcnn", ":app")
