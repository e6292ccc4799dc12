package org.svdcnn.demo;

import org.svdcnn.Core;
import org.svdcnn.Engine;

/** What the app runs on: the C core. The builds with LiteRT have a class of the same name. */
public final class Engines {
  public static final String NAME = "svdcnn-native";
  public static final String SUFFIX = ".svdcnn";

  private Engines() {}

  /** The core always uses one thread. */
  public static Engine.Factory cpu(int threads) {
    return Core.cpu();
  }

  static Engine.Factory gpu() {
    return null;
  }

  public static String liteRtVersion() {
    return null;
  }
}
