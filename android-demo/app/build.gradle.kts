import javax.inject.Inject

plugins {
    id("com.android.application")
}

// -PsvdcnnCore=../runtime/core builds the library and the app on the C core.
val onCore = providers.gradleProperty("svdcnnCore").isPresent

android {
    namespace = "org.svdcnn.demo"
    compileSdk = 36

    defaultConfig {
        applicationId = "org.svdcnn.demo"
        minSdk = 24
        targetSdk = 36 // what Google Play requires from 31 August 2026
        versionCode = 1
        versionName = "0.1.0"
    }

    androidResources {
        noCompress.addAll(listOf("tflite", "svdcnn"))
    }

    buildTypes.getByName("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"), "proguard-rules.pro")
        signingConfig = signingConfigs.getByName("debug") // a demo, for sideloading
    }
}

dependencies {
    implementation(project(":svdcnn"))
    if (!onCore) {
        implementation("com.google.ai.edge.litert:litert-gpu:1.4.1")
        implementation("com.google.ai.edge.litert:litert-gpu-api:1.4.1")
    }
}

// No model is committed, so each build exports the built-in one.
abstract class ExportModels @Inject constructor(private val processes: ExecOperations) : DefaultTask() {
    @get:Input
    abstract val program: Property<String>

    /** Each file's name, and its options. */
    @get:Input
    abstract val models: MapProperty<String, String>

    @get:OutputDirectory
    abstract val folder: DirectoryProperty

    @TaskAction
    fun export() {
        val target = folder.get().asFile
        target.listFiles()?.forEach { it.delete() } // they may be for the other engine
        for ((file, options) in models.get()) {
            val command = listOf(program.get(), "-o", target.resolve(file).path) + options.split(" ")
            processes.exec { commandLine(command) }
        }
    }
}

// The exporter is the one that -PsvdcnnExport names, or the clone's, or the PATH's.
val exporter: String = providers.gradleProperty("svdcnnExport").orNull
    ?: listOf("bin/svdcnn-export", "Scripts/svdcnn-export.exe")
        .map { rootDir.resolve("../.venv/$it") }
        .firstOrNull { it.isFile }
        ?.path
    ?: "svdcnn-export"

val exports =
    if (onCore) mapOf("demo.svdcnn" to "--int8")
    else mapOf("demo.tflite" to "--int8", "demo-static.tflite" to "--window 128")

androidComponents {
    onVariants { variant ->
        // `make apk` takes src/offline in place of src/maven.
        for (sources in if (onCore) listOf("core") else listOf("litert", "maven")) {
            variant.sources.java?.addStaticSourceDirectory("src/$sources/java")
        }
        val taskName = "export${variant.name.replaceFirstChar { it.uppercase() }}Models"
        val task = tasks.register<ExportModels>(taskName) {
            program.set(exporter)
            models.set(exports)
            for (code in listOf("export", "models", "runtime")) {
                inputs.files(fileTree(rootDir.resolve("../$code")) { include("*.*") })
            }
        }
        variant.sources.assets?.addGeneratedSourceDirectory(task, ExportModels::folder)
    }
}
