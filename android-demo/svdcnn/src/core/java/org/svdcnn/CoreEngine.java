package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Owns all the core's memory, in direct buffers, so that the C side has nothing to free. */
final class CoreEngine extends TextEngine {
  // Far past any model's length. It cannot be that length, since folding drops characters.
  private static final int USUALLY_ENOUGH = 1_000_000;

  static {
    System.loadLibrary("svdcnn_core");
  }

  private final ByteBuffer bytes; // the core reads the weights in place, so they must stay mapped
  private final ByteBuffer model = ByteBuffer.allocateDirect(modelSize()); // an svdcnn_model
  private ByteBuffer workspace; // null once closed

  CoreEngine(ByteBuffer bytes) throws IOException {
    this.bytes = bytes;
    String failure = load(model, bytes);
    if (failure != null) {
      throw new IOException(failure);
    }
    workspace = ByteBuffer.allocateDirect(workspaceSize(model));
  }

  @Override
  boolean run(CharSequence text, float[] logits) {
    // The start of a huge text nearly always fills the model, which saves copying the rest.
    if (text.length() > USUALLY_ENOUGH && runWhole(text.subSequence(0, USUALLY_ENOUGH), logits)) {
      return true;
    }
    return runWhole(text, logits);
  }

  private boolean runWhole(CharSequence text, float[] logits) {
    byte[] utf8 = new byte[(int) Math.min(3L * text.length(), Integer.MAX_VALUE)];
    boolean[] truncated = new boolean[1];
    String failure = predict(bytes, model, workspace, utf8, encode(text.toString(), utf8), logits, truncated);
    if (failure != null) {
      throw new IllegalStateException("the C core cannot run the model (" + failure + ")");
    }
    return truncated[0];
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

  /**
   * Returns what went wrong, or null. It takes {@code bytes} only to keep them mapped: R8 removes a
   * field that Java never reads.
   */
  private static native String predict(
      ByteBuffer bytes,
      ByteBuffer model,
      ByteBuffer workspace,
      byte[] text,
      int size,
      float[] logits,
      boolean[] truncated);
}
