package org.svdcnn;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** One text's labels. It never changes. Of labels that tie, the model's first comes first. */
public final class Prediction {
  private final Task task;
  private final float[] logits;
  private final boolean truncated;
  private final int best;
  private final double total; // of the softmax's weights, where the labels compete

  Prediction(Task task, float[] logits, boolean truncated) {
    this.task = task;
    this.logits = logits;
    this.truncated = truncated;
    int top = 0;
    for (int index = 1; index < logits.length; index++) {
      if (logits[index] > logits[top]) {
        top = index;
      }
    }
    best = top;
    double sum = 0;
    if (!task.multiLabel) {
      for (int index = 0; index < logits.length; index++) {
        sum += weight(index);
      }
    }
    total = sum;
  }

  /** The likeliest label, even where it is below its threshold. */
  public String getLabel() {
    return task.labels.get(best);
  }

  /** The likeliest label's probability. */
  public double getScore() {
    return score(best);
  }

  /** The labels that reach their threshold, the best first. Only a multi-label model gives several. */
  public List<String> getLabels() {
    List<String> labels = new ArrayList<>();
    for (int index : ranked(given())) {
      labels.add(task.labels.get(index));
    }
    return Collections.unmodifiableList(labels);
  }

  /** Whether no label reaches its threshold. */
  public boolean isUnsure() {
    return given().isEmpty();
  }

  /** Whether the text was longer than the model reads, so that the answer is for its start alone. */
  public boolean isTruncated() {
    return truncated;
  }

  /** Every label's probability, the best first. Each call sorts them anew. */
  public Map<String, Double> getScores() {
    List<Integer> all = new ArrayList<>(logits.length);
    for (int index = 0; index < logits.length; index++) {
      all.add(index);
    }
    Map<String, Double> scores = new LinkedHashMap<>();
    for (int index : ranked(all)) {
      scores.put(task.labels.get(index), score(index));
    }
    return Collections.unmodifiableMap(scores);
  }

  private List<Integer> given() {
    List<Integer> given = new ArrayList<>();
    for (int index = 0; index < logits.length; index++) {
      if ((task.multiLabel || index == best) && score(index) >= task.scoreNeeded(index)) {
        given.add(index);
      }
    }
    return given;
  }

  /** By logit, since the scores of unequal logits can round to the same number. */
  private List<Integer> ranked(List<Integer> indexes) {
    Collections.sort(
        indexes,
        new Comparator<Integer>() {
          @Override
          public int compare(Integer left, Integer right) {
            // Adding zero turns -0 into 0, which Float.compare would rank apart.
            return Float.compare(logits[right] + 0f, logits[left] + 0f);
          }
        });
    return indexes;
  }

  private double score(int index) {
    return task.multiLabel ? 1 / (1 + Math.exp(-logits[index])) : weight(index) / total;
  }

  private double weight(int index) {
    return Math.exp((double) logits[index] - logits[best]);
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%s %.4f", getLabel(), getScore());
  }
}
