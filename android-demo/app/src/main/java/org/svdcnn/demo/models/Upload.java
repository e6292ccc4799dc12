package org.svdcnn.demo.models;

import java.io.IOException;
import java.io.InputStream;

/** A file that the user picked. Both calls may be slow, so the main thread makes neither. */
public interface Upload {
  String name();

  InputStream open() throws IOException;
}
