package org.svdcnn;

/** The build with the C core. The builds with LiteRT have a class of the same name. */
final class DefaultEngine {
  private DefaultEngine() {}

  static Engine.Factory factory() {
    return Core.cpu();
  }
}
