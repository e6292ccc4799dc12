package org.svdcnn;

/** An engine for {@code .svdcnn} files. It has an encoder of its own, so it takes text and not ids. */
abstract class TextEngine implements Engine {
  /** Marks the factories that open one. */
  interface Factory extends Engine.Factory {}

  /** Fills {@code logits}, and returns whether the text was truncated. */
  abstract boolean run(CharSequence text, float[] logits);

  @Override
  public final void run(int[] ids, float[] logits) {
    throw new IllegalStateException("the C core takes text: give its factory to Classifier as it is");
  }
}
