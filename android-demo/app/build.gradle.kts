plugins {
    id("com.android.application")
}

val models = layout.buildDirectory.dir("models").get().asFile

android {
    namespace = "org.svdcnn.demo"
    compileSdk = 35

    defaultConfig {
        applicationId = "org.svdcnn.demo"
        minSdk = 24
        targetSdk = 35
        versionCode = 1
        versionName = "0.1.0"
    }

    sourceSets.getByName("main") {
        java.srcDir("src/maven/java") // `make apk` takes src/offline in its place
        assets.srcDir(models)
    }

    androidResources {
        noCompress.add("tflite")
    }

    buildTypes.getByName("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"), "proguard-rules.pro")
        signingConfig = signingConfigs.getByName("debug") // a demo, for sideloading
    }
}

dependencies {
    implementation(project(":svdcnn"))
    implementation("com.google.ai.edge.litert:litert-gpu:1.4.1")
    implementation("com.google.ai.edge.litert:litert-gpu-api:1.4.1")
}

// No model is committed. The exporter is the one that -PsvdcnnExport names, or the clone's, or the PATH's.
val exporter: String = providers.gradleProperty("svdcnnExport").orNull
    ?: listOf("bin/svdcnn-export", "Scripts/svdcnn-export.exe")
        .map { rootDir.resolve("../.venv/$it") }
        .firstOrNull { it.isFile }
        ?.path
    ?: "svdcnn-export"

fun exportTask(taskName: String, fileName: String, options: List<String>) = tasks.register<Exec>(taskName) {
    val target = models.resolve(fileName)
    for (folder in listOf("export", "models", "runtime")) {
        inputs.files(fileTree(rootDir.resolve("../$folder")) { include("*.*") })
    }
    outputs.file(target)
    commandLine(listOf(exporter, "--format", "tflite", "-o", target.path) + options)
}

val exportModel = exportTask("exportModel", "demo.tflite", listOf("--int8"))
val exportStaticModel = exportTask("exportStaticModel", "demo-static.tflite", listOf("--window", "128"))

tasks.named("preBuild") {
    dependsOn(exportModel, exportStaticModel)
}
