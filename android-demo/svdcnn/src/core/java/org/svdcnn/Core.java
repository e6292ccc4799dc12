package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The engine on svdcnn's C core, for {@code .svdcnn} files. It needs no other library. */
public final class Core {
  private Core() {}

  /** On the calling thread, with the fastest kernels that the processor has. */
  public static Engine.Factory cpu() {
    return new TextEngine.Factory() {
      @Override
      public Engine open(ByteBuffer model) throws IOException {
        try {
          return new CoreEngine(model);
        } catch (LinkageError error) {
          throw new IOException("the C core does not load on this device (" + error.getMessage() + ")", error);
        }
      }
    };
  }
}
