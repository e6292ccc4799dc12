package org.svdcnn;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** What an exported file says of itself. */
public final class ModelInfo {
  private static final int MAX_LENGTH = 8192;
  private static final int MAX_LABELS = 10_000;

  final Encoder encoder; // null for the C core, which has its own
  final Window window;
  final Task task;
  private final String name;
  private final String precision;
  private final String credit;
  private final long parameters;
  private final long bytes;
  private final int maxCharacters;
  private final double threshold;

  /** Unknown keys are passed over, so that a later release can add hints. */
  ModelInfo(JSONObject manifest, int version, long bytes, boolean forCore) throws JSONException {
    this.bytes = bytes;
    name = manifest.getString("name");
    precision = manifest.getString("precision");
    credit = manifest.optString("credit");
    threshold = manifest.has("threshold") ? readThreshold(manifest.get("threshold")) : 0;
    parameters = manifest.getLong("parameters");
    task = readTask(manifest, version, threshold);
    int length = bounded(manifest, "length", 1, MAX_LENGTH);
    maxCharacters = bounded(manifest, "max_chars", 1, length);
    int margin = bounded(manifest, "margin", 0, 1 << 20);
    window = new Window(length, margin, bounded(manifest, "step", 0, MAX_LENGTH));
    encoder = forCore ? null : readEncoder(manifest, version, maxCharacters);
  }

  /** The network, such as {@code svdcnn-9}. */
  public String getName() {
    return name;
  }

  /** {@code float32}, {@code int8} or {@code int8-weights}. */
  public String getPrecision() {
    return precision;
  }

  /** Attribution to keep when you ship the file. It may be empty. */
  public String getCredit() {
    return credit;
  }

  /** In the order of the logits. */
  public List<String> getLabels() {
    return task.labels;
  }

  /** Whether a text can have several labels, each with a score and a threshold of its own. */
  public boolean isMultiLabel() {
    return task.multiLabel;
  }

  public long getParameters() {
    return parameters;
  }

  /** The file's size. */
  public long getBytes() {
    return bytes;
  }

  /** Where a text is cut, in code points. */
  public int getMaxCharacters() {
    return maxCharacters;
  }

  /**
   * A best score below this is unsure. It is 0 for a model that was not calibrated. A multi-label
   * model may have one for each label in its place.
   */
  public double getThreshold() {
    return threshold;
  }

  /** False for a static graph, which is what a GPU delegate needs. */
  public boolean isResizable() {
    return window.step > 0;
  }

  private static int bounded(JSONObject manifest, String key, int lowest, int highest)
      throws JSONException {
    long value = manifest.getLong(key);
    if (value < lowest || value > highest) {
      throw new JSONException(key + " must be from " + lowest + " to " + highest);
    }
    return (int) value;
  }

  private static Encoder readEncoder(JSONObject manifest, int version, int maxIds) throws JSONException {
    boolean folded = version == 2 || version > 2 && !manifest.optString("folding").isEmpty();
    Folding folding = folded ? new Folding(manifest.getString("folding")) : null;
    return new Encoder(manifest.getString("alphabet"), manifest.getBoolean("lowercase"), maxIds, folding);
  }

  static Task readTask(JSONObject manifest, int version, double threshold) throws JSONException {
    List<String> labels = readLabels(manifest.getJSONArray("labels"));
    boolean multiLabel = version == 3;
    if (!(manifest.has("multi_label") ? manifest.get("multi_label") : false).equals(multiLabel)) {
      throw new JSONException("multi_label must be true in version 3, and only there");
    }
    JSONArray listed = manifest.has("thresholds") ? manifest.getJSONArray("thresholds") : new JSONArray();
    if (listed.length() > 0 && (!multiLabel || listed.length() != labels.size())) {
      throw new JSONException("only a multi-label model has thresholds, and then one for each label");
    }
    double[] thresholds = new double[labels.size()];
    for (int index = 0; index < thresholds.length; index++) {
      thresholds[index] = listed.length() == 0 ? threshold : readThreshold(listed.opt(index));
    }
    return new Task(labels, multiLabel, manifest.optLong("table") > 0, thresholds);
  }

  /** By type, since {@code getDouble} would take a string too. */
  private static double readThreshold(Object value) throws JSONException {
    if (!(value instanceof Number) || !Task.isThreshold(((Number) value).doubleValue())) {
      throw new JSONException("a threshold must be a number from 0 to 1");
    }
    return ((Number) value).doubleValue();
  }

  private static List<String> readLabels(JSONArray array) throws JSONException {
    List<String> labels = new ArrayList<>();
    for (int index = 0; index < array.length(); index++) {
      labels.add(array.getString(index));
    }
    int count = labels.size();
    if (count < 2 || count > MAX_LABELS || new HashSet<>(labels).size() < count) {
      throw new JSONException("there must be 2 to " + MAX_LABELS + " labels, each named once");
    }
    return Collections.unmodifiableList(labels);
  }
}
