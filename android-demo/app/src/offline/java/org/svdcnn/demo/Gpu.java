package org.svdcnn.demo;

import org.svdcnn.Engine;

/** The offline build has no GPU delegate. */
final class Gpu {
  private Gpu() {}

  static Engine.Factory engine() {
    return null;
  }
}
