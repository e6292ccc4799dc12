package android.content;

import android.content.res.AssetManager;

/** A stand-in, with the one call that the library makes. */
public class Context {
  private final AssetManager assets;

  public Context(AssetManager assets) {
    this.assets = assets;
  }

  public AssetManager getAssets() {
    return assets;
  }
}
