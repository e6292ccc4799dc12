package org.svdcnn.demo.models;

import java.io.File;
import java.io.IOException;
import org.svdcnn.Classifier;
import org.svdcnn.Engine;

/** A model that can be opened again and again: an asset, or a file. */
public abstract class ModelSource {
  public final String name;

  protected ModelSource(String name) {
    this.name = name;
  }

  public abstract Classifier open(Engine.Factory engine) throws IOException;

  public static ModelSource of(final File file) {
    return new ModelSource(file.getName()) {
      @Override
      public Classifier open(Engine.Factory engine) throws IOException {
        return Classifier.fromFile(file, engine);
      }
    };
  }
}
