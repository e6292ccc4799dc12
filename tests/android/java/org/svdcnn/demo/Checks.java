package org.svdcnn.demo;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import org.svdcnn.demo.models.ModelSource;
import org.svdcnn.demo.models.ModelStore;
import org.svdcnn.demo.models.Upload;

/** Runs one check of the app's logic: {@code CLASS METHOD MODELS SCRATCH}. The threads are queues. */
public abstract class Checks {
  static File models;
  static File scratch;

  final Queue<Runnable> worker = new ArrayDeque<>();
  final Queue<Runnable> main = new ArrayDeque<>();
  final ModelStore store = new ModelStore(new File(scratch, "store"), 1_000_000);

  public static void main(String[] arguments) throws Exception {
    models = new File(arguments[2]);
    scratch = new File(arguments[3]);
    Class<?> checks = Class.forName("org.svdcnn.demo." + arguments[0]);
    checks.getMethod(arguments[1]).invoke(checks.getDeclaredConstructor().newInstance());
  }

  static void drain(Queue<Runnable> queue) {
    while (!queue.isEmpty()) {
      queue.remove().run();
    }
  }

  final void settle() {
    while (!worker.isEmpty() || !main.isEmpty()) {
      drain(worker);
      drain(main);
    }
  }

  static ModelSource source(String file) {
    return ModelSource.of(new File(models, file));
  }

  static Upload upload(String file) {
    return upload(file, file);
  }

  static Upload upload(String file, String shown) {
    return new Upload() {
      @Override
      public String name() {
        return shown;
      }

      @Override
      public InputStream open() throws IOException {
        return new FileInputStream(new File(models, file));
      }
    };
  }

  static void equal(Object found, Object expected) {
    if (!Objects.equals(found, expected)) {
      throw new AssertionError("expected " + expected + ", but found " + found);
    }
  }

  static void has(String text, String part) {
    if (!text.contains(part)) {
      throw new AssertionError("expected \"" + part + "\" in \"" + text + "\"");
    }
  }
}
