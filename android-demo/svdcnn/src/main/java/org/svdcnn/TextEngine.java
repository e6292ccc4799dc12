package org.svdcnn;

/** An engine for {@code .svdcnn} files. It encodes and decides by itself, so it takes text and gives answers. */
abstract class TextEngine implements Engine {
  /** Marks the factories that open one. */
  interface Factory extends Engine.Factory {}

  /** Replaces the file's thresholds with one from 0 to 1. */
  abstract void setThreshold(double threshold);

  /** {@code task} names the labels. */
  abstract Prediction predict(CharSequence text, Task task);

  @Override
  public final void run(int[] ids, float[] logits) {
    throw new IllegalStateException("the C core takes text: give its factory to Classifier as it is");
  }
}
