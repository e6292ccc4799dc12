package org.tensorflow.lite;

import java.nio.ByteBuffer;

/** Stands in for LiteRT's, and refuses every model in the way that a delegate does. */
public final class Interpreter {
  public static final class Options {
    public Options setNumThreads(int threads) {
      return this;
    }
  }

  public Interpreter(ByteBuffer model, Options options) {
    throw new IllegalArgumentException(
        "Internal error: Failed to apply delegate: These ops are not supported:\n"
            + "GATHER: the first reason\nBATCH_MATMUL: the last reason\n");
  }

  public void resizeInput(int index, int[] shape) {}

  public void allocateTensors() {}

  public void run(Object input, Object output) {}

  public void close() {}
}
