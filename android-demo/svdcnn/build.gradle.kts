plugins {
    id("com.android.library")
}

// The folder of the C core, from the root project. With it, the library uses the core and not LiteRT.
val core = providers.gradleProperty("svdcnnCore").orNull?.let { rootDir.resolve(it) }

android {
    namespace = "org.svdcnn"
    compileSdk = 35

    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
    }

    if (core != null) {
        externalNativeBuild.cmake.path = file("src/core/c/CMakeLists.txt")
        defaultConfig.externalNativeBuild.cmake.arguments.add("-DSVDCNN_CORE=${core.invariantSeparatorsPath}")
    }
}

// Not through android.sourceSets, which throws a cast error in a library module under AGP 9.
androidComponents {
    onVariants { variant ->
        // `make apk` takes src/offline in place of src/maven.
        for (folder in if (core != null) listOf("core") else listOf("litert", "maven")) {
            variant.sources.java?.addStaticSourceDirectory("src/$folder/java")
        }
    }
}

dependencies {
    if (core == null) {
        // 1.4 has 16 KB pages, and an Interpreter that takes delegates. It is `api` for LiteRt.with.
        api("com.google.ai.edge.litert:litert:1.4.1")
    }
}
