package android.content.res;

import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** A stand-in over a real APK. Like Android's, it gives no descriptor for a compressed asset. */
public final class AssetManager {
  public boolean streamed;
  private final String apk;
  private final long offset;

  /** {@code offset} is where the asset's bytes start in the APK. */
  public AssetManager(String apk, long offset) {
    this.apk = apk;
    this.offset = offset;
  }

  public AssetFileDescriptor openFd(String name) throws IOException {
    try (ZipFile zip = new ZipFile(apk)) {
      ZipEntry entry = find(zip, name);
      if (entry.getMethod() != ZipEntry.STORED) {
        throw new FileNotFoundException("compressed");
      }
      return new AssetFileDescriptor(new FileInputStream(apk), offset, entry.getSize());
    }
  }

  public InputStream open(String name) throws IOException {
    streamed = true;
    try (ZipFile zip = new ZipFile(apk)) {
      return new ByteArrayInputStream(zip.getInputStream(find(zip, name)).readAllBytes());
    }
  }

  private static ZipEntry find(ZipFile zip, String name) throws FileNotFoundException {
    ZipEntry entry = zip.getEntry("assets/" + name);
    if (entry == null) {
      throw new FileNotFoundException(name);
    }
    return entry;
  }
}
