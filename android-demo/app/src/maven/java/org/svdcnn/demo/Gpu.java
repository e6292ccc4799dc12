package org.svdcnn.demo;

import org.svdcnn.Engine;
import org.svdcnn.LiteRt;
import org.tensorflow.lite.Interpreter;
import org.tensorflow.lite.gpu.GpuDelegateFactory;

/** LiteRT's GPU delegate. */
final class Gpu {
  private Gpu() {}

  /** Given a factory, each interpreter makes its own delegate, and closes it. */
  static Engine.Factory engine() {
    GpuDelegateFactory.Options options = new GpuDelegateFactory.Options();
    options.setInferencePreference(GpuDelegateFactory.Options.INFERENCE_PREFERENCE_SUSTAINED_SPEED);
    return LiteRt.with(
        new Interpreter.Options().setNumThreads(1).addDelegateFactory(new GpuDelegateFactory(options)));
  }
}
