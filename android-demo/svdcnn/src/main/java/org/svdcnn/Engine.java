package org.svdcnn;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Runs the graph. A {@link Classifier} calls it from one thread at a time, and closes it once. */
public interface Engine extends Closeable {
  /**
   * Resizes the int32 input to {@code [1, ids.length]} if need be, and fills {@code logits}.
   *
   * @throws IllegalStateException if the graph does not run
   */
  void run(int[] ids, float[] logits);

  @Override
  void close();

  /** See {@code LiteRt} or {@code Core} for the usual ones. */
  interface Factory {
    /**
     * {@code model} is direct, and has passed its checksum. Hold it for as long as the engine, in a
     * field that your code reads, or R8 will remove the field and the model will be unmapped.
     */
    Engine open(ByteBuffer model) throws IOException;
  }
}
