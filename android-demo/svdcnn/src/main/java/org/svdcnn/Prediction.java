package org.svdcnn;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** One text's labels. It never changes. Of labels that tie, the model's first comes first. */
public final class Prediction {
  private final List<String> names;
  private final boolean multiLabel;
  private final float[] logits;
  private final int best;
  private final double score;
  private final int[] given; // the labels that reach their threshold, the best first
  private final boolean truncated;

  /** An answer that the C core, or {@link Task#decide}, has found. */
  Prediction(Task task, float[] logits, int best, double score, int[] given, boolean truncated) {
    names = task.labels;
    multiLabel = task.multiLabel;
    this.logits = logits;
    this.best = best;
    this.score = score;
    this.given = given;
    this.truncated = truncated;
  }

  /** The likeliest label, even where it is below its threshold. */
  public String getLabel() {
    return names.get(best);
  }

  /** The likeliest label's probability. */
  public double getScore() {
    return score;
  }

  /** The labels that reach their threshold, the best first. Only a multi-label model gives several. */
  public List<String> getLabels() {
    List<String> labels = new ArrayList<>();
    for (int index : given) {
      labels.add(names.get(index));
    }
    return Collections.unmodifiableList(labels);
  }

  /** Whether no label reaches its threshold. */
  public boolean isUnsure() {
    return given.length == 0;
  }

  /** Whether the text was longer than the model reads, so that the answer is for its start alone. */
  public boolean isTruncated() {
    return truncated;
  }

  /** Every label's probability, the best first. Each call finds and sorts them anew. */
  public Map<String, Double> getScores() {
    List<Integer> all = new ArrayList<>(logits.length);
    for (int index = 0; index < logits.length; index++) {
      all.add(index);
    }
    Map<String, Double> scores = new LinkedHashMap<>();
    for (int index : Task.ranked(all, logits)) {
      scores.put(names.get(index), scoreOf(index));
    }
    return Collections.unmodifiableMap(scores);
  }

  /** In Java, since a prediction may outlive its engine. */
  private double scoreOf(int index) {
    if (multiLabel && logits[index] != logits[best]) {
      return Task.sigmoid(logits[index]);
    }
    return score * Math.exp((double) logits[index] - logits[best]);
  }

  @Override
  public String toString() {
    return String.format(Locale.ROOT, "%s %.4f", getLabel(), getScore());
  }
}
