package org.svdcnn;

import java.util.Arrays;
import java.util.List;

/** What a model's logits mean: its labels, whether they compete, and the score that each needs. */
final class Task {
  final List<String> labels;
  final boolean multiLabel;
  private final boolean hasTable;
  private final double[] thresholds;

  Task(List<String> labels, boolean multiLabel, boolean hasTable, double[] thresholds) {
    this.labels = labels;
    this.multiLabel = multiLabel;
    this.hasTable = hasTable;
    this.thresholds = thresholds;
  }

  /** Returns a copy that has one threshold for every label. */
  Task withThreshold(double threshold) {
    double[] alike = new double[labels.size()];
    Arrays.fill(alike, threshold);
    return new Task(labels, multiLabel, hasTable, alike);
  }

  /** Returns the label's threshold, raised above the scores that a shut gate leaves. See docs/formats.md. */
  double scoreNeeded(int label) {
    if (!hasTable || thresholds[label] == 0) {
      return thresholds[label];
    }
    return Math.max(thresholds[label], multiLabel ? 0.001 : 3.0 / (2 * labels.size() + 1));
  }

  /** False for NaN too. */
  static boolean isThreshold(double value) {
    return value >= 0 && value <= 1;
  }
}
