package org.svdcnn;

import android.content.Context;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A file from {@code svdcnn-export}, ready to classify: a {@code .tflite} in a build with LiteRT, and
 * a {@code .svdcnn} in a build with the C core. Threads may share one, and take turns on it.
 *
 * <pre>{@code
 * try (Classifier classifier = Classifier.fromAsset(context, "news.tflite")) {
 *   String label = classifier.predict("Stocks fell sharply").getLabel();
 * }
 * }</pre>
 *
 * <p>A file that is foreign, damaged or too new gives an {@link IOException}, whose message is one
 * line that can be shown to the user.
 */
public final class Classifier implements Closeable {
  private final ModelInfo info;
  private final Task task;
  private final Object lock = new Object();
  private Engine engine; // null once closed

  /** Maps a file in the app's {@code assets/}, and runs it on one CPU thread. */
  public static Classifier fromAsset(Context context, String name) throws IOException {
    return fromAsset(context, name, DefaultEngine.factory());
  }

  public static Classifier fromAsset(Context context, String name, Engine.Factory engine)
      throws IOException {
    return new Classifier(name, ModelBytes.ofAsset(context.getAssets(), name), engine, null);
  }

  /** With a threshold from 0 (never unsure) to 1 in place of the file's, for every label. */
  public static Classifier fromAsset(
      Context context, String name, Engine.Factory engine, double threshold) throws IOException {
    return new Classifier(name, ModelBytes.ofAsset(context.getAssets(), name), engine, threshold);
  }

  /** Maps a file, which must not change until {@link #close}, and runs it on one CPU thread. */
  public static Classifier fromFile(File file) throws IOException {
    return fromFile(file, DefaultEngine.factory());
  }

  public static Classifier fromFile(File file, Engine.Factory engine) throws IOException {
    return new Classifier(file.getName(), ModelBytes.ofFile(file), engine, null);
  }

  /** With a threshold from 0 (never unsure) to 1 in place of the file's, for every label. */
  public static Classifier fromFile(File file, Engine.Factory engine, double threshold)
      throws IOException {
    return new Classifier(file.getName(), ModelBytes.ofFile(file), engine, threshold);
  }

  private Classifier(String name, ByteBuffer model, Engine.Factory factory, Double threshold)
      throws IOException {
    if (threshold != null && !Task.isThreshold(threshold)) {
      throw new IllegalArgumentException("the threshold must be from 0 to 1, not " + threshold);
    }
    try {
      info = ManifestReader.read(model, factory instanceof TextEngine.Factory);
      engine = factory.open(model);
    } catch (IOException error) {
      throw new IOException(name + ": " + error.getMessage(), error);
    }
    task = threshold == null ? info.task : info.task.withThreshold(threshold);
    if (threshold != null && engine instanceof TextEngine) {
      ((TextEngine) engine).setThreshold(threshold);
    }
  }

  public ModelInfo getInfo() {
    return info;
  }

  /**
   * Classifies a text of any length. What lies past the model's length is ignored, and {@link
   * Prediction#isTruncated} says so.
   *
   * @throws IllegalStateException after {@link #close}, or if the engine fails
   */
  public Prediction predict(CharSequence text) {
    Ids ids = info.encoder == null ? null : info.encoder.encode(text);
    float[] logits;
    synchronized (lock) {
      if (engine == null) {
        throw new IllegalStateException("the classifier is closed");
      }
      if (ids == null) {
        return ((TextEngine) engine).predict(text, task);
      }
      logits = new float[task.labels.size()];
      engine.run(Arrays.copyOf(ids.values, info.window.covering(ids.values.length)), logits);
    }
    return task.decide(logits, ids.truncated);
  }

  /** Waits for a prediction that is under way, and frees the engine. A second call does nothing. */
  @Override
  public void close() {
    synchronized (lock) {
      Engine closing = engine;
      engine = null;
      if (closing != null) {
        closing.close();
      }
    }
  }
}
