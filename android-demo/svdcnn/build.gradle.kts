plugins {
    id("com.android.library")
}

android {
    namespace = "org.svdcnn"
    compileSdk = 35

    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
    }

    // `make apk` takes src/offline in its place.
    sourceSets.getByName("main").java.srcDir("src/maven/java")
}

dependencies {
    // 1.4 has 16 KB pages, and an Interpreter that takes delegates. It is `api` for LiteRt.with.
    api("com.google.ai.edge.litert:litert:1.4.1")
}
