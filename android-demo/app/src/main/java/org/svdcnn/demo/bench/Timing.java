package org.svdcnn.demo.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;

/** Single predictions, in milliseconds, summed up as benchmarks/result.py does. */
public final class Timing {
  private final List<Double> times = new ArrayList<>();

  public void add(double milliseconds) {
    times.add(milliseconds);
  }

  public int runs() {
    return times.size();
  }

  public double mean() {
    double sum = 0;
    for (double time : times) {
      sum += time;
    }
    return sum / runs();
  }

  public double deviation() {
    double mean = mean();
    double sum = 0;
    for (double time : times) {
      sum += (time - mean) * (time - mean);
    }
    return Math.sqrt(sum / runs());
  }

  public JSONObject toJson() throws JSONException {
    List<Double> ordered = new ArrayList<>(times);
    Collections.sort(ordered);
    int count = runs();
    return new JSONObject()
        .put("runs", count)
        .put("mean_ms", mean())
        .put("std_ms", deviation())
        .put("median_ms", (ordered.get((count - 1) / 2) + ordered.get(count / 2)) / 2)
        .put("p90_ms", ordered.get((count * 90 + 99) / 100 - 1)) // by nearest rank
        .put("p99_ms", ordered.get((count * 99 + 99) / 100 - 1));
  }
}
