package org.svdcnn.demo;

import android.content.ClipData;
import android.content.ContentResolver;
import android.content.Intent;
import android.database.Cursor;
import android.net.Uri;
import android.provider.OpenableColumns;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.svdcnn.demo.models.Upload;

/** A file from the system's picker, which needs no permission. */
final class PickedFile implements Upload {
  private final ContentResolver resolver;
  private final Uri uri;

  private PickedFile(ContentResolver resolver, Uri uri) {
    this.resolver = resolver;
    this.uri = uri;
  }

  static Intent request(boolean several) {
    return new Intent(Intent.ACTION_OPEN_DOCUMENT)
        .addCategory(Intent.CATEGORY_OPENABLE)
        .setType("*/*") // a model has no type of its own
        .putExtra(Intent.EXTRA_ALLOW_MULTIPLE, several);
  }

  static List<Upload> allIn(Intent result, ContentResolver resolver) {
    List<Upload> files = new ArrayList<>();
    ClipData several = result.getClipData();
    for (int index = 0; several != null && index < several.getItemCount(); index++) {
      files.add(new PickedFile(resolver, several.getItemAt(index).getUri()));
    }
    if (files.isEmpty() && result.getData() != null) {
      files.add(new PickedFile(resolver, result.getData()));
    }
    return files;
  }

  @Override
  public String name() {
    try (Cursor row = resolver.query(uri, new String[] {OpenableColumns.DISPLAY_NAME}, null, null, null)) {
      return row != null && row.moveToFirst() ? row.getString(0) : uri.getLastPathSegment();
    }
  }

  @Override
  public InputStream open() throws IOException {
    InputStream stream = resolver.openInputStream(uri);
    if (stream == null) {
      throw new IOException("the app that holds it did not answer");
    }
    return stream;
  }
}
