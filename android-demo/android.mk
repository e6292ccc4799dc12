# The Android build with no SDK, and its tests. Paths are from the repository's root; see docs/android.md.

DEMO := android-demo
OUT := build/android
APK := $(OUT)/svdcnn-demo.apk
DEBIAN := bash $(DEMO)/offline/debian.sh
DOWNLOAD := "$(BIN)/python" -m pip download -q --no-deps --only-binary=:all: --require-hashes

# `make apk MODEL=FILE.tflite` packs that file in place of the built-in model.
export MODEL := $(OUT)/built-in.tflite

ANDROID_JAR := $(OUT)/dexer/usr/share/java/com.android.android-23.jar
JAVA_SOURCES := $(shell find $(DEMO)/*/src/main/java $(DEMO)/*/src/offline/java -name '*.java')
RESOURCES := $(shell find $(DEMO)/app/src/main/res -type f)
SHIM := $(DEMO)/svdcnn/src/offline/c/svdcnn_jni.c
JDK = $(shell dirname "$$(dirname "$$(readlink -f "$$(command -v javac)")")")
JNI_FLAGS = -O2 -Wall -Werror -shared -fPIC -fuse-ld=lld -I"$(JDK)/include" -I"$(JDK)/include/linux"

.PHONY: apk test-android test-arm bench-java always
.DELETE_ON_ERROR:

apk: $(APK) $(INSTALLED)
	$(if $(filter file,$(origin MODEL)),"$(BIN)/svdcnn-budget" --config $(DEMO)/budget.toml)
	@echo "Install it with: adb install $(APK)"

test-android: $(APK) $(OUT)/host/libsvdcnn_jni.so $(OUT)/host/from-dex.jar $(OUT)/host/checks.jar \
		$(OUT)/host/libheap.so $(INSTALLED)
	"$(BIN)/pytest" -q -n auto --maxprocesses 4 -m android tests/android

# Java's time for a text over Python's. MODELS and DATA default to the demo's model and made-up texts.
bench-java: $(OUT)/classes.jar $(OUT)/host/libsvdcnn_jni.so $(OUT)/assets/demo.tflite
	"$(BIN)/python" $(DEMO)/offline/speed.py $(or $(MODELS),$(OUT)/assets/demo.tflite) $(if $(DATA),--data $(DATA))

test-arm: $(OUT)/arm/.unpacked $(INSTALLED)
	"$(BIN)/pytest" -q -n auto --maxprocesses 4 -rP tests/android/on_arm.py

# What is downloaded.

$(OUT)/.tools: $(DEMO)/offline/debian.sh
	$(DEBIAN) install aapt android-framework-res apksigner zipalign clang lld binutils zip unzip \
		$$(command -v javac >/dev/null || echo default-jdk-headless)
	mkdir -p $(@D) && touch $@

$(OUT)/.test-tools: $(OUT)/.tools
	$(DEBIAN) install enjarify libandroid-json-java libc6-dev
	touch $@

$(OUT)/dexer/.unpacked: $(DEMO)/offline/dexer.sha256 | $(OUT)/.tools
	$(DEBIAN) dexer $(@D)
	touch $@

$(OUT)/lib/arm64-v8a/liblitert-lm.so: PLATFORM := --python-version 3.13 --platform android_23_arm64_v8a
$(OUT)/lib/arm64-v8a/liblitert-lm.so: $(DEMO)/offline/litert-arm64.txt
$(OUT)/host/liblitert-lm.so: $(DEMO)/offline/litert-host.txt
$(OUT)/lib/arm64-v8a/liblitert-lm.so $(OUT)/host/liblitert-lm.so: | $(OUT)/.tools $(INSTALLED)
	$(DOWNLOAD) $(PLATFORM) -r $^ -d $@.wheel
	unzip -p $@.wheel/*.whl litert_lm/liblitert-lm.so >$@
	rm -r $@.wheel

$(OUT)/arm/.unpacked: constraints.txt | $(INSTALLED)
	rm -rf $(@D)
	$(DEBIAN) qemu $(@D)/qemu
	$(DEBIAN) arm64 $(@D)/root
	"$(BIN)/python" -m pip install -q -c constraints.txt --target $(@D)/site --only-binary=:all: --python-version 3.11 \
		$(addprefix --platform manylinux,2014_aarch64 _2_27_aarch64 _2_28_aarch64) ai-edge-litert onnxruntime typer rich chardet
	touch $@

# The APK.

$(OUT)/built-in.tflite: $(wildcard export/*.py models/*.* runtime/*.py) | $(INSTALLED)
	mkdir -p $(@D)
	"$(BIN)/svdcnn-export" --format tflite --int8 -o $@

$(OUT)/assets/demo.tflite: $(OUT)/built-in.tflite always
	@"$(BIN)/svdcnn-predict" --engine litert -- "$$MODEL" "does it load?" >/dev/null
	@mkdir -p $(@D) && { cmp -s -- "$$MODEL" $@ || cp -- "$$MODEL" $@; }

# The JDK's jni.h has the same table of functions as Android's. It includes stdio.h, but uses none of it.
$(OUT)/lib/arm64-v8a/libsvdcnn_jni.so: $(SHIM) $(OUT)/lib/arm64-v8a/liblitert-lm.so
	mkdir -p $(OUT)/include && touch $(OUT)/include/stdio.h
	clang --target=aarch64-linux-android24 $(JNI_FLAGS) -ffreestanding -nostdlibinc -nostdlib -I$(OUT)/include \
		-Wl,-z,defs,-z,max-page-size=16384,-soname,$(@F) $< -L$(@D) -llitert-lm -o $@

# aapt2 wants the package in the manifest, where Gradle forbids it. The tools: lines are for Gradle alone.
$(OUT)/resources.apk: $(DEMO)/app/src/main/AndroidManifest.xml $(RESOURCES) $(OUT)/assets/demo.tflite | $(OUT)/.tools
	sed -e 's/<manifest /&package="org.svdcnn.demo" /' -e '/tools:node="remove"/d' $< >$(OUT)/AndroidManifest.xml
	aapt2 compile --dir $(DEMO)/app/src/main/res -o $(OUT)/res.zip
	aapt2 link -I /usr/share/android-framework-res/framework-res.apk --manifest $(OUT)/AndroidManifest.xml \
		--min-sdk-version 24 --target-sdk-version 35 --version-code 1 --version-name 0.1.0 \
		-A $(OUT)/assets -0 .tflite --java $(OUT)/generated $(OUT)/res.zip -o $@

# Against API 23, the newest that Debian has, and with no lambdas, which dx cannot lower.
$(OUT)/classes.jar: $(JAVA_SOURCES) $(OUT)/resources.apk $(OUT)/dexer/.unpacked
	rm -rf $(OUT)/classes
	@javac -encoding UTF-8 -source 8 -target 8 -Xlint:all,-options -Werror -bootclasspath $(ANDROID_JAR) \
		-d $(OUT)/classes $(JAVA_SOURCES) $(OUT)/generated/org/svdcnn/demo/R.java
	jar cf $@ -C $(OUT)/classes .

$(OUT)/classes.dex: $(OUT)/classes.jar
	java -cp $(OUT)/dexer/usr/share/java/com.android.dx.jar com.android.dx.command.Main \
		--dex --min-sdk-version=24 --output=$@ $<

# A throwaway key for sideloading. It stays, so that a later build installs over an earlier one.
$(OUT)/debug.keystore: | $(OUT)/.tools
	keytool -genkeypair -keystore $@ -storepass android -alias debug -keyalg RSA -validity 10000 -dname CN=Debug

$(APK): $(OUT)/resources.apk $(OUT)/classes.dex $(OUT)/lib/arm64-v8a/libsvdcnn_jni.so $(OUT)/debug.keystore
	cp $< $(OUT)/unsigned.apk
	cd $(OUT) && zip -q unsigned.apk classes.dex lib/arm64-v8a/*.so
	zipalign -f 4 $(OUT)/unsigned.apk $(OUT)/aligned.apk
	apksigner sign --ks $(OUT)/debug.keystore --ks-pass pass:android --out $@ $(OUT)/aligned.apk
	apksigner verify $@
	rm $(OUT)/unsigned.apk $(OUT)/aligned.apk

# The same code for this machine's JVM.

$(OUT)/host/libsvdcnn_jni.so: $(SHIM) $(OUT)/host/liblitert-lm.so | $(OUT)/.test-tools
	clang $(JNI_FLAGS) -Wl,-rpath,'$$ORIGIN' $< -L$(@D) -llitert-lm -o $@

$(OUT)/host/from-dex.jar: $(APK) | $(OUT)/.test-tools
	mkdir -p $(@D)
	PYTHONPATH=/usr/lib/python3/dist-packages /usr/bin/python3 -O -m enjarify.main -f -o $@ $<

$(OUT)/host/checks.jar: $(shell find tests/android/java -name '*.java') $(OUT)/classes.jar | $(OUT)/.test-tools
	rm -rf $(OUT)/host/checks
	@javac -encoding UTF-8 -Xlint:all,-path -Werror -cp $(OUT)/classes.jar:/usr/share/java/com.android.json.jar \
		-d $(OUT)/host/checks $(filter %.java,$^)
	jar cf $@ -C $(OUT)/host/checks .

$(OUT)/host/libheap.so: tests/android/heap.c | $(OUT)/.test-tools
	mkdir -p $(@D)
	clang $(JNI_FLAGS) $< -o $@
