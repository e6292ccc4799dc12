# The Gradle build, on Google's LiteRT. `.ci/run` has the build that needs no SDK, and the tests.
name: Android

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gradle:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "8.9"

      - name: Install the exporter
        run: make .venv/.installed

      - name: Build the AAR and the APK
        working-directory: android-demo
        run: gradle :svdcnn:assembleRelease :app:assembleRelease

      - name: Check the APK
        env:
          APK: android-demo/app/build/outputs/apk/release/app-release.apk
        run: |
          tools=$(find "$ANDROID_HOME/build-tools" -mindepth 1 -maxdepth 1 | sort -V | tail -n 1)
          "$tools/apksigner" verify "$APK"
          unzip -v "$APK" assets/demo.tflite | grep -w Stored
          "$tools/aapt2" dump permissions "$APK" > permissions.txt
          if grep uses-permission permissions.txt; then exit 1; fi

      - uses: actions/upload-artifact@v4
        with:
          name: android
          path: |
            android-demo/app/build/outputs/apk/release/*.apk
            android-demo/svdcnn/build/outputs/aar/*.aar
