package org.svdcnn;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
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

  /** Finds the answer, for an engine that gives only logits. */
  Prediction decide(float[] logits, boolean truncated) {
    int best = 0;
    for (int index = 1; index < logits.length; index++) {
      if (logits[index] > logits[best]) {
        best = index;
      }
    }
    double score = multiLabel ? sigmoid(logits[best]) : softmaxOfBest(logits, best);
    List<Integer> reached = new ArrayList<>();
    for (int index = 0; index < logits.length; index++) {
      if (index == best ? score >= scoreNeeded(index) : multiLabel && sigmoid(logits[index]) >= scoreNeeded(index)) {
        reached.add(index);
      }
    }
    return new Prediction(this, logits, best, score, ranked(reached, logits), truncated);
  }

  private static double softmaxOfBest(float[] logits, int best) {
    double total = 0;
    for (float logit : logits) {
      total += Math.exp((double) logit - logits[best]);
    }
    return 1 / total;
  }

  static double sigmoid(double logit) {
    return 1 / (1 + Math.exp(-logit));
  }

  /** Sorts labels, the best first. By logit, since the scores of unequal logits can round to the same number. */
  static int[] ranked(List<Integer> indexes, final float[] logits) {
    Collections.sort(
        indexes,
        new Comparator<Integer>() {
          @Override
          public int compare(Integer left, Integer right) {
            // Adding zero turns -0 into 0, which Float.compare would rank apart.
            return Float.compare(logits[right] + 0f, logits[left] + 0f);
          }
        });
    int[] ranking = new int[indexes.size()];
    for (int place = 0; place < ranking.length; place++) {
      ranking[place] = indexes.get(place);
    }
    return ranking;
  }

  /** False for NaN too. */
  static boolean isThreshold(double value) {
    return value >= 0 && value <= 1;
  }
}
