package org.svdcnn;

import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** One text's labels. It never changes. Of labels that tie, the model's first comes first. */
public final class Prediction {
  private final List<String> labels;
  private final float[] logits;
  private final int best;
  private final double total;
  private final double threshold;

  Prediction(List<String> labels, float[] logits, double threshold) {
    this.threshold = threshold;
    this.labels = labels;
    this.logits = logits;
    int top = 0;
    for (int index = 1; index < logits.length; index++) {
      if (logits[index] > logits[top]) {
        top = index;
      }
    }
    best = top;
    double sum = 0;
    for (int index = 0; index < logits.length; index++) {
      sum += weight(index);
    }
    total = sum;
  }

  /** The likeliest label. */
  public String getLabel() {
    return labels.get(best);
  }

  /** The likeliest label's probability. */
  public double getScore() {
    return 1 / total;
  }

  /** Whether the score is below the threshold that training chose for this model. */
  public boolean isUnsure() {
    return getScore() < threshold;
  }

  /** Every label's probability, the best first. Each call sorts them anew. */
  public Map<String, Double> getScores() {
    Integer[] order = new Integer[logits.length];
    for (int index = 0; index < order.length; index++) {
      order[index] = index;
    }
    Arrays.sort(
        order,
        new Comparator<Integer>() {
          @Override
          public int compare(Integer left, Integer right) {
            // Adding zero turns -0 into 0, which Float.compare would rank apart.
            return Float.compare(logits[right] + 0f, logits[left] + 0f);
          }
        });
    Map<String, Double> scores = new LinkedHashMap<>();
    for (int index : order) {
      scores.put(labels.get(index), weight(index) / total);
    }
    return Collections.unmodifiableMap(scores);
  }

  private double weight(int index) {
    return Math.exp((double) logits[index] - logits[best]);
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%s %.4f", getLabel(), getScore());
  }
}
