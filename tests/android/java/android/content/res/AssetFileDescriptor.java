package android.content.res;

import java.io.Closeable;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;

/** A stand-in: a stretch of an open file. */
public final class AssetFileDescriptor implements Closeable {
  private final FileInputStream file;
  private final long start;
  private final long length;

  AssetFileDescriptor(FileInputStream file, long start, long length) {
    this.file = file;
    this.start = start;
    this.length = length;
  }

  public FileDescriptor getFileDescriptor() {
    try {
      return file.getFD();
    } catch (IOException error) {
      throw new IllegalStateException(error);
    }
  }

  public long getStartOffset() {
    return start;
  }

  public long getLength() {
    return length;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
