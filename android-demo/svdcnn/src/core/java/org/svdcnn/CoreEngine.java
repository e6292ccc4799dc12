package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Owns all the core's memory, in direct buffers, so that the C side has nothing to free. */
final class CoreEngine extends TextEngine {
  // Far past any model's length. It cannot be that length, since folding drops characters.
  private static final int USUALLY_ENOUGH = 1_000_000;

  // The places in `found`, as core_jni.c fills it. The given labels come last.
  private static final int LABEL = 0, TRUNCATED = 1, GIVEN_COUNT = 2, GIVEN = 3;

  static {
    System.loadLibrary("svdcnn_core");
  }

  private final ByteBuffer bytes; // the core reads the weights in place, so they must stay mapped
  private final ByteBuffer model = ByteBuffer.allocateDirect(modelSize()); // an svdcnn_model
  private final int[] found;
  private ByteBuffer workspace; // null once closed

  CoreEngine(ByteBuffer bytes) throws IOException {
    this.bytes = bytes;
    String failure = load(model, bytes);
    if (failure != null) {
      throw new IOException(failure);
    }
    found = new int[GIVEN + labels(model)];
    workspace = ByteBuffer.allocateDirect(workspaceSize(model));
  }

  @Override
  void setThreshold(double threshold) {
    replaceThreshold(model, threshold);
  }

  @Override
  Prediction predict(CharSequence text, Task task) {
    if (GIVEN + task.labels.size() != found.length) {
      throw new IllegalStateException("the C core cannot run the model (its labels are not its manifest's)");
    }
    // The start of a huge text nearly always fills the model, which saves copying the rest.
    if (text.length() > USUALLY_ENOUGH) {
      Prediction ofStart = predictWhole(text.subSequence(0, USUALLY_ENOUGH), task);
      if (ofStart.isTruncated()) {
        return ofStart;
      }
    }
    return predictWhole(text, task);
  }

  private Prediction predictWhole(CharSequence text, Task task) {
    byte[] utf8 = new byte[(int) Math.min(3L * text.length(), Integer.MAX_VALUE)];
    float[] logits = new float[task.labels.size()];
    double score = predictBest(bytes, model, workspace, utf8, encode(text.toString(), utf8), logits, found);
    int[] given = Arrays.copyOfRange(found, GIVEN, GIVEN + found[GIVEN_COUNT]);
    return new Prediction(task, logits, found[LABEL], score, given, found[TRUNCATED] != 0);
  }

  /**
   * Writes UTF-8, and returns its size. Java's own encoders replace half a surrogate pair with a
   * character that the alphabet may have. This one writes it as any other code point.
   */
  private static int encode(String text, byte[] utf8) {
    int size = 0;
    for (int at = 0; at < text.length(); ) {
      int point = text.codePointAt(at);
      at += Character.charCount(point);
      if (point < 0x80) {
        utf8[size++] = (byte) point;
        continue;
      }
      int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
      utf8[size++] = (byte) (0xff80 >> more | point >> 6 * more);
      while (more-- > 0) {
        utf8[size++] = (byte) (0x80 | point >> 6 * more & 0x3f);
      }
    }
    return size;
  }

  @Override
  public void close() {
    workspace = null;
  }

  private static native int modelSize();

  private static native int workspaceSize(ByteBuffer model);

  /** Returns what went wrong, or null. */
  private static native String load(ByteBuffer model, ByteBuffer bytes);

  private static native int labels(ByteBuffer model);

  private static native void replaceThreshold(ByteBuffer model, double threshold);

  /**
   * Fills {@code logits} and {@code found}, and returns the best label's score. It takes {@code bytes}
   * only to keep them mapped: R8 removes a field that Java never reads.
   */
  private static native double predictBest(
      ByteBuffer bytes,
      ByteBuffer model,
      ByteBuffer workspace,
      byte[] text,
      int size,
      float[] logits,
      int[] found);
}
