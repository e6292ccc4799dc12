# The Android build with no SDK, and its tests. Paths are from the repository's root; see docs/android.md.

DEMO := android-demo
OUT := build/android
DEBIAN := bash $(DEMO)/offline/debian.sh
DOWNLOAD := "$(BIN)/python" -m pip download -q --no-deps --only-binary=:all: --require-hashes

# `make apk` builds the demo on both engines, and `make apk ENGINE=core` on one.
# `make apk MODEL=FILE` packs that file in place of the built-in model, with the engine that reads it.
export MODEL :=
ENGINES := litert core
ENGINE := $(if $(MODEL),$(if $(filter %.svdcnn,$(lastword $(MODEL))),core,litert),$(ENGINES))
APK_litert := $(OUT)/svdcnn-demo.apk
APK_core := $(OUT)/svdcnn-demo-core.apk
CHOSEN_APKS = $(foreach engine,$(ENGINE),$(or $(APK_$(engine)),$(error ENGINE must be litert or core)))

# An engine's files are in $(OUT)/ENGINE. `$(call each,NAME)` is that file for every engine.
each = $(ENGINES:%=$(OUT)/%/$(1))
java_in = $(shell find $(foreach folder,$(1),$(DEMO)/*/src/$(folder)/java) -name '*.java')

ANDROID_JAR := $(OUT)/dexer/usr/share/java/com.android.android-23.jar
RESOURCES := $(shell find $(DEMO)/app/src/main/res -type f)
SHIM := $(DEMO)/svdcnn/src/offline/c/svdcnn_jni.c
CORE_JNI := $(DEMO)/svdcnn/src/core/c
ARM64 := lib/arm64-v8a
JDK = $(shell dirname "$$(dirname "$$(readlink -f "$$(command -v javac)")")")
JNI_HEADERS = -I"$(JDK)/include" -I"$(JDK)/include/linux"
JNI_FLAGS = -O2 -Wall -Werror -shared -fPIC -fuse-ld=lld $(JNI_HEADERS)
# The JDK's jni.h has the same table of functions as Android's. It includes stdio.h, but uses none of it.
ANDROID_CC = clang --target=aarch64-linux-android24 $(JNI_FLAGS) -ffreestanding -nostdlibinc -nostdlib \
	-I$(OUT)/sysroot -Wl,-z,defs,-z,max-page-size=16384,-soname,$(@F)
# The optimising compiler costs these short runs more than it saves.
QUICK_JVM := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

.PHONY: apk test-android test-arm bench-java always
.DELETE_ON_ERROR:

apk: $(foreach engine,$(ENGINE),$(APK_$(engine))) $(INSTALLED)
	$(if $(MODEL),,$(if $(filter core,$(ENGINE)),"$(BIN)/svdcnn-budget" --config $(DEMO)/budget.toml))
	@printf 'Install it with: adb install %s\n' $(CHOSEN_APKS)

ON_THE_JVM := $(call each,from-dex.jar) $(OUT)/host/checks.jar \
	$(addprefix $(OUT)/host/,libsvdcnn_jni.so libsvdcnn_core.so libheap.so)

test-android: $(ON_THE_JVM) $(INSTALLED)
	"$(BIN)/pytest" -q -n auto --maxprocesses 4 -m android tests/android

# Java's time for a text over Python's. MODELS and DATA default to the demo's model and made-up texts.
bench-java: $(call each,classes.jar) $(OUT)/host/libsvdcnn_jni.so $(OUT)/host/libsvdcnn_core.so
	"$(BIN)/python" $(DEMO)/offline/speed.py $(or $(MODELS),$(OUT)/built-in.*) $(if $(DATA),--data $(DATA))

test-arm: $(OUT)/arm/.unpacked $(ON_THE_JVM) $(INSTALLED)
	"$(BIN)/pytest" -q -n auto --maxprocesses 4 -rP tests/android/on_arm.py

# What is downloaded.

$(OUT)/.tools: $(DEMO)/offline/debian.sh
	$(DEBIAN) install aapt android-framework-res apksigner zipalign clang lld binutils zip unzip \
		$$(command -v javac >/dev/null || echo default-jdk-headless)
	mkdir -p $(@D) && touch $@

$(OUT)/.test-tools: $(OUT)/.tools
	$(DEBIAN) install cmake enjarify libandroid-json-java libc6-dev
	touch $@

$(OUT)/dexer/.unpacked: $(DEMO)/offline/dexer.sha256 | $(OUT)/.tools
	$(DEBIAN) dexer $(@D)
	touch $@

$(OUT)/litert/$(ARM64)/liblitert-lm.so: PLATFORM := --python-version 3.13 --platform android_23_arm64_v8a
$(OUT)/litert/$(ARM64)/liblitert-lm.so: $(DEMO)/offline/litert-arm64.txt
$(OUT)/host/liblitert-lm.so: $(DEMO)/offline/litert-host.txt
$(OUT)/litert/$(ARM64)/liblitert-lm.so $(OUT)/host/liblitert-lm.so: | $(OUT)/.tools $(INSTALLED)
	$(DOWNLOAD) $(PLATFORM) -r $^ -d $@.wheel
	unzip -p $@.wheel/*.whl litert_lm/liblitert-lm.so >$@
	rm -r $@.wheel

$(OUT)/arm/.unpacked: constraints.txt $(DEMO)/offline/debian.sh | $(INSTALLED)
	rm -rf $(@D)
	$(DEBIAN) qemu $(@D)/qemu
	$(DEBIAN) arm64 $(@D)/root
	"$(BIN)/python" -m pip install -q -c constraints.txt --target $(@D)/site --only-binary=:all: --python-version 3.11 \
		$(addprefix --platform manylinux,2014_aarch64 _2_27_aarch64 _2_28_aarch64) ai-edge-litert onnxruntime typer rich chardet
	touch $@

# The models.

$(OUT)/built-in.tflite $(OUT)/built-in.svdcnn: $(wildcard export/*.py models/*.* runtime/*.py) | $(INSTALLED)
	mkdir -p $(@D)
	"$(BIN)/svdcnn-export" --int8 -o $@

$(OUT)/litert/assets/demo.tflite: $(if $(MODEL),,$(OUT)/built-in.tflite)
$(OUT)/core/assets/demo.svdcnn: $(if $(MODEL),,$(OUT)/built-in.svdcnn)
$(OUT)/litert/assets/demo.tflite: READER := litert
$(OUT)/core/assets/demo.svdcnn: READER := svdcnn-wasm
$(OUT)/litert/assets/demo.tflite $(OUT)/core/assets/demo.svdcnn: always | $(INSTALLED)
	@[ -z "$$MODEL" ] || "$(BIN)/svdcnn-predict" --engine $(READER) -- "$$MODEL" "does it load?" >/dev/null
	@mkdir -p $(@D) && model=$${MODEL:-$(OUT)/built-in$(suffix $@)} && { cmp -s -- "$$model" $@ || cp -- "$$model" $@; }

# The native libraries.

$(OUT)/sysroot/libc.so: $(DEMO)/offline/libc.c | $(OUT)/.tools
	mkdir -p $(@D) && touch $(@D)/stdio.h
	$(ANDROID_CC) $< -o $@

$(OUT)/litert/$(ARM64)/libsvdcnn_jni.so: $(SHIM) $(OUT)/litert/$(ARM64)/liblitert-lm.so $(OUT)/sysroot/libc.so
	$(ANDROID_CC) $< -L$(@D) -llitert-lm -o $@

# With the switches of CMakeLists.txt.
$(OUT)/core/$(ARM64)/libsvdcnn_core.so: $(CORE_JNI)/core_jni.c $(wildcard runtime/core/*.[ch]) $(OUT)/sysroot/libc.so
	mkdir -p $(@D)
	$(ANDROID_CC) -DSVDCNN_NO_CHECKSUM -fvisibility=hidden -ffunction-sections -Wl,--gc-sections,-s -Iruntime/core \
		$(filter-out %/example.c %/wasm.c %.h,$^) -o $@

# The APKs.

$(OUT)/litert/resources.apk: $(OUT)/litert/assets/demo.tflite
$(OUT)/core/resources.apk: $(OUT)/core/assets/demo.svdcnn
# aapt2 wants the package in the manifest, where Gradle forbids it. The lines dropped are for Gradle's LiteRT.
$(call each,resources.apk): $(DEMO)/app/src/main/AndroidManifest.xml $(RESOURCES) | $(OUT)/.tools
	sed -e 's/<manifest /&package="org.svdcnn.demo" /' -e '/tools:node="remove"/d' -e '/<uses-native-library/d' \
		$< >$(@D)/AndroidManifest.xml
	aapt2 compile --dir $(DEMO)/app/src/main/res -o $(@D)/res.zip
	aapt2 link -I /usr/share/android-framework-res/framework-res.apk --manifest $(@D)/AndroidManifest.xml \
		--min-sdk-version 24 --target-sdk-version 36 --version-code 1 --version-name 0.1.0 \
		-A $(@D)/assets -0 .tflite -0 .svdcnn --java $(@D)/generated $(@D)/res.zip -o $@

$(OUT)/litert/classes.jar: $(call java_in,main litert offline)
$(OUT)/core/classes.jar: $(call java_in,main core)
# Against API 23, the newest that Debian has, and with no lambdas, which dx cannot lower.
$(call each,classes.jar): %/classes.jar: $(RESOURCES) $(OUT)/dexer/.unpacked | %/resources.apk
	rm -rf $*/classes
	@javac $(QUICK_JVM:%=-J%) -encoding UTF-8 -source 8 -target 8 -Xlint:all,-options -Werror \
		-bootclasspath $(ANDROID_JAR) -d $*/classes $(filter %.java,$^) $*/generated/org/svdcnn/demo/R.java
	jar cf $@ -C $*/classes .

$(call each,classes.dex): %.dex: %.jar
	java $(QUICK_JVM) -cp $(OUT)/dexer/usr/share/java/com.android.dx.jar com.android.dx.command.Main \
		--dex --min-sdk-version=24 --output=$@ $<

# A throwaway key for sideloading. It stays, so that a later build installs over an earlier one.
$(OUT)/debug.keystore: | $(OUT)/.tools
	keytool -genkeypair -keystore $@ -storepass android -alias debug -keyalg RSA -validity 10000 -dname CN=Debug

$(APK_litert): $(addprefix $(OUT)/litert/,resources.apk classes.dex $(ARM64)/libsvdcnn_jni.so)
$(APK_core): $(addprefix $(OUT)/core/,resources.apk classes.dex $(ARM64)/libsvdcnn_core.so)
$(APK_litert) $(APK_core): | $(OUT)/debug.keystore
	cp $< $(<D)/unsigned.apk
	cd $(<D) && zip -q unsigned.apk classes.dex $(ARM64)/*.so
	zipalign -f 4 $(<D)/unsigned.apk $@
	rm $(<D)/unsigned.apk
	apksigner $(QUICK_JVM:-%=-J%) sign --ks $| --ks-pass pass:android $@

# The same code for this machine's JVM.

$(OUT)/host/libsvdcnn_jni.so: $(SHIM) $(OUT)/host/liblitert-lm.so | $(OUT)/.test-tools
	clang $(JNI_FLAGS) -Wl,-rpath,'$$ORIGIN' $< -L$(@D) -llitert-lm -o $@

# Through the CMakeLists.txt that Gradle uses.
$(OUT)/host/libsvdcnn_core.so: $(wildcard $(CORE_JNI)/* runtime/core/*.[ch]) | $(OUT)/.test-tools
	cmake -S $(CORE_JNI) -B $(@D)/cmake --log-level=WARNING -DSVDCNN_CORE="$(CURDIR)/runtime/core" \
		-DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS='-Wall -Werror $(JNI_HEADERS)' >/dev/null
	cmake --build $(@D)/cmake >/dev/null
	cp $(@D)/cmake/$(@F) $@

$(OUT)/litert/from-dex.jar: $(APK_litert)
$(OUT)/core/from-dex.jar: $(APK_core)
$(call each,from-dex.jar): | $(OUT)/.test-tools
	PYTHONPATH=/usr/lib/python3/dist-packages /usr/bin/python3 -O -m enjarify.main -f -o $@ $^

$(OUT)/host/checks.jar: $(shell find tests/android/java -name '*.java') $(OUT)/litert/classes.jar | $(OUT)/.test-tools
	rm -rf $(@D)/checks
	@javac $(QUICK_JVM:%=-J%) -encoding UTF-8 -Xlint:all,-path -Werror \
		-cp $(OUT)/litert/classes.jar:/usr/share/java/com.android.json.jar -d $(@D)/checks $(filter %.java,$^)
	jar cf $@ -C $(@D)/checks .

$(OUT)/host/libheap.so: tests/android/heap.c | $(OUT)/.test-tools
	mkdir -p $(@D)
	clang $(JNI_FLAGS) $< -o $@
