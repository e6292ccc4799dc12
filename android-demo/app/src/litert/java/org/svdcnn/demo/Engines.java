package org.svdcnn.demo;

import org.svdcnn.Engine;
import org.svdcnn.LiteRt;

/** What the app runs on: LiteRT. The build with the C core has a class of the same name. */
public final class Engines {
  public static final String NAME = "litert";
  public static final String SUFFIX = ".tflite";

  private Engines() {}

  public static Engine.Factory cpu(int threads) {
    return LiteRt.cpu(threads);
  }

  /** Null in a build without the delegate. */
  static Engine.Factory gpu() {
    return Gpu.engine();
  }

  public static String liteRtVersion() {
    return LiteRt.version();
  }
}
