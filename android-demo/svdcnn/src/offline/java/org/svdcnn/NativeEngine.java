package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Owns the native objects, so that the C side keeps no state and allocates nothing. */
final class NativeEngine implements Engine {
  static {
    System.loadLibrary("svdcnn_jni");
  }

  private final ByteBuffer bytes; // LiteRT reads the weights in place, so they must stay mapped
  private long model;
  private long delegate;
  private long interpreter;

  NativeEngine(ByteBuffer bytes, int threads) throws IOException {
    this.bytes = bytes;
    model = createModel(bytes);
    delegate = createDelegate(threads);
    if (model != 0 && delegate != 0) {
      interpreter = createInterpreter(model, delegate, threads);
    }
    if (interpreter == 0) {
      close();
      throw new IOException("LiteRT cannot load the model: export it again, or use a newer LiteRT");
    }
  }

  @Override
  public void run(int[] ids, float[] logits) {
    String failure = interpreter == 0 ? "it is closed" : invoke(bytes, interpreter, ids, logits);
    if (failure != null) {
      throw new IllegalStateException("LiteRT cannot run the model (" + failure + ")");
    }
  }

  @Override
  public void close() {
    delete(interpreter, delegate, model);
    interpreter = delegate = model = 0;
  }

  static native String version();

  private static native long createModel(ByteBuffer bytes);

  private static native long createDelegate(int threads);

  private static native long createInterpreter(long model, long delegate, int threads);

  /**
   * Returns what went wrong, or null. It takes {@code bytes} only to keep them mapped: R8 removes a
   * field that Java never reads.
   */
  private static native String invoke(ByteBuffer bytes, long interpreter, int[] ids, float[] logits);

  private static native void delete(long interpreter, long delegate, long model);
}
