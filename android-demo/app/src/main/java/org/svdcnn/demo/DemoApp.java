package org.svdcnn.demo;

import android.app.Application;
import android.os.Build;
import android.os.Handler;
import android.os.Looper;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.svdcnn.Classifier;
import org.svdcnn.Engine;
import org.svdcnn.demo.bench.Benchmark;
import org.svdcnn.demo.models.ModelSource;
import org.svdcnn.demo.models.ModelStore;
import org.svdcnn.demo.screens.BenchScreen;
import org.svdcnn.demo.screens.LiveScreen;

/** Wires the screens to Android, and keeps them while Activities come and go. */
public final class DemoApp extends Application {
  private static final String BUILT_IN = "demo" + Engines.SUFFIX;
  private static final String BUILT_IN_STATIC = "demo-static.tflite"; // bundled with the GPU delegate
  private static final long MAX_MODEL_BYTES = 300_000_000;
  private static final int RUNS = 1000; // as in the paper

  LiveScreen live;
  BenchScreen bench;

  @Override
  public void onCreate() {
    super.onCreate();
    // One thread for both screens: nothing else runs during a timing, and the GPU delegate needs one.
    Executor worker = Executors.newSingleThreadExecutor();
    final Handler handler = new Handler(Looper.getMainLooper());
    Executor main =
        new Executor() {
          @Override
          public void execute(Runnable task) {
            handler.post(task);
          }
        };
    Engine.Factory cpu = Engines.cpu(1);
    Engine.Factory gpu = Engines.gpu();
    live = new LiveScreen(asset(BUILT_IN), store("live"), cpu, worker, main);

    List<ModelSource> bundled = new ArrayList<>();
    bundled.add(asset(BUILT_IN));
    if (gpu != null) {
      bundled.add(asset(BUILT_IN_STATIC));
    }
    String system = "Android " + Build.VERSION.RELEASE + " (API " + Build.VERSION.SDK_INT + ")";
    List<String> texts = Arrays.asList(getResources().getStringArray(R.array.examples));
    Benchmark benchmark = new Benchmark(texts, RUNS, Benchmark.REAL_TIME);
    BenchScreen.Device device = new BenchScreen.Device(Build.MODEL, system, cpu, gpu);
    bench = new BenchScreen(bundled, store("bench"), benchmark, device, worker, main);
  }

  private ModelSource asset(String file) {
    return new ModelSource(file) {
      @Override
      public Classifier open(Engine.Factory engine) throws IOException {
        return Classifier.fromAsset(DemoApp.this, name, engine);
      }
    };
  }

  private ModelStore store(String folder) {
    return new ModelStore(new File(getNoBackupFilesDir(), folder), MAX_MODEL_BYTES);
  }
}
