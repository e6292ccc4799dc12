package org.svdcnn;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;

/** Owns all the core's memory, in direct buffers, so that the C side has nothing to free. */
final class CoreEngine extends TextEngine {
  // Far past any model's length. It cannot be that length, since folding drops characters.
  private static final int MAX_TEXT = 1_000_000;

  static {
    System.loadLibrary("svdcnn_core");
  }

  // Java would write half a surrogate pair as "?", which the alphabet may have. This is U+FFFD.
  private final CharsetEncoder utf8 =
      StandardCharsets.UTF_8
          .newEncoder()
          .onMalformedInput(CodingErrorAction.REPLACE)
          .replaceWith(new byte[] {(byte) 0xef, (byte) 0xbf, (byte) 0xbd});

  private final ByteBuffer bytes; // the core reads the weights in place, so they must stay mapped
  private final ByteBuffer model = ByteBuffer.allocateDirect(modelSize()); // an svdcnn_model
  private ByteBuffer workspace; // null once closed

  CoreEngine(ByteBuffer bytes) throws IOException {
    this.bytes = bytes;
    String failure = load(model, this.bytes);
    if (failure != null) {
      throw new IOException(failure);
    }
    workspace = ByteBuffer.allocateDirect(workspaceSize(model));
  }

  @Override
  void run(CharSequence text, float[] logits) {
    ByteBuffer encoded;
    try {
      // From an array, which is several times as fast to encode as a wrapped string.
      char[] characters = text.subSequence(0, Math.min(text.length(), MAX_TEXT)).toString().toCharArray();
      encoded = utf8.encode(CharBuffer.wrap(characters));
    } catch (CharacterCodingException impossible) {
      throw new AssertionError(impossible);
    }
    String failure = predict(model, workspace, encoded.array(), encoded.limit(), logits);
    if (failure != null) {
      throw new IllegalStateException("the C core cannot run the model (" + failure + ")");
    }
  }

  @Override
  public void close() {
    workspace = null;
  }

  private static native int modelSize();

  private static native int workspaceSize(ByteBuffer model);

  /** Returns what went wrong, or null. */
  private static native String load(ByteBuffer model, ByteBuffer bytes);

  /** Returns what went wrong, or null. It is not static, so that the call keeps the bytes mapped. */
  private native String predict(ByteBuffer model, ByteBuffer workspace, byte[] text, int size, float[] logits);
}
