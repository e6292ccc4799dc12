package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Engines on LiteRT's C API, through svdcnn_jni.c. The Gradle build has a class of the same name. */
public final class LiteRt {
  private LiteRt() {}

  /** On the CPU, through XNNPACK. One thread is usually the fastest for a model this small. */
  public static Engine.Factory cpu(final int threads) {
    if (threads < 1 || threads > 256) {
      throw new IllegalArgumentException("threads must be from 1 to 256, not " + threads);
    }
    return new Engine.Factory() {
      @Override
      public Engine open(ByteBuffer model) throws IOException {
        try {
          return new NativeEngine(model, threads);
        } catch (LinkageError error) {
          throw new IOException("LiteRT does not load on this device (" + error.getMessage() + ")", error);
        }
      }
    };
  }

  public static String version() {
    return NativeEngine.version();
  }
}
