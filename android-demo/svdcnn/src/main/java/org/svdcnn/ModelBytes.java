package org.svdcnn;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;

/** A model's bytes, outside the Java heap, where an engine can read them in place. */
final class ModelBytes {
  private static final long MAX_BYTES = 1_100_000_000;

  private ModelBytes() {}

  static ByteBuffer ofFile(File file) throws IOException {
    try (FileInputStream stream = new FileInputStream(file)) {
      return map(file.getName(), stream, 0, stream.getChannel().size());
    }
  }

  static ByteBuffer ofAsset(AssetManager assets, String name) throws IOException {
    try (AssetFileDescriptor asset = assets.openFd(name);
        FileInputStream apk = new FileInputStream(asset.getFileDescriptor())) {
      return map(name, apk, asset.getStartOffset(), asset.getLength());
    } catch (FileNotFoundException missingOrCompressed) {
      return unpack(assets, name);
    }
  }

  private static ByteBuffer map(String name, FileInputStream stream, long start, long size)
      throws IOException {
    return stream.getChannel().map(FileChannel.MapMode.READ_ONLY, start, checked(name, size));
  }

  /** A compressed asset cannot be mapped, so it costs its size in memory. */
  private static ByteBuffer unpack(AssetManager assets, String name) throws IOException {
    try (InputStream stream = assets.open(name)) {
      // An asset's stream knows how much is left, to the byte.
      ByteBuffer model = ByteBuffer.allocateDirect(checked(name, stream.available()));
      byte[] chunk = new byte[1 << 16];
      for (int count; (count = stream.read(chunk)) > 0; ) {
        model.put(chunk, 0, count);
      }
      model.rewind();
      return model.order(ByteOrder.nativeOrder());
    } catch (FileNotFoundException missing) {
      throw new FileNotFoundException(name + ": no such asset: put the file in src/main/assets");
    }
  }

  private static int checked(String name, long size) throws IOException {
    if (size > MAX_BYTES) {
      throw new IOException(name + ": it has " + size + " bytes, and the limit is " + MAX_BYTES);
    }
    return (int) size;
  }
}
