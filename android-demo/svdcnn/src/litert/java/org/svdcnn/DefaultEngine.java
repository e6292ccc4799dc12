package org.svdcnn;

/** The builds with LiteRT. The build with the C core has a class of the same name. */
final class DefaultEngine {
  private DefaultEngine() {}

  static Engine.Factory factory() {
    return LiteRt.cpu(1);
  }
}
