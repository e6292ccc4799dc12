package org.svdcnn.demo.screens;

import java.util.Locale;

/** One of the top labels. */
public final class Bar {
  public final String label;
  public final String percent;
  public final int thousandths;

  Bar(String label, double score) {
    this.label = label;
    percent = String.format(Locale.ROOT, "%.1f%%", 100 * score);
    thousandths = (int) Math.round(1000 * score);
  }
}
