package org.svdcnn;

import android.content.Context;
import android.content.res.AssetManager;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.json.JSONArray;
import org.json.JSONObject;
import org.svdcnn.demo.bench.Timing;

/** The library, for pytest to question: a method's name as the argument, and JSON in and out. */
public final class Probe {
  private static JSONObject request;

  public static void main(String[] arguments) throws Exception {
    request = new JSONObject(new String(System.in.readAllBytes(), StandardCharsets.UTF_8));
    Object answer = Probe.class.getDeclaredMethod(arguments[0]).invoke(null);
    System.out.writeBytes(answer.toString().getBytes(StandardCharsets.UTF_8));
    System.out.flush();
    System.exit(0);
  }

  static Object encode() throws Exception {
    String alphabet = request.getString("alphabet");
    Folding folding = request.has("folding") ? new Folding(request.getString("folding")) : null;
    Encoder encoder =
        new Encoder(alphabet, request.getBoolean("lowercase"), request.getInt("max_chars"), folding);
    JSONArray ids = new JSONArray();
    JSONArray truncated = new JSONArray();
    for (String text : strings("texts")) {
      Ids found = encoder.encode(text);
      ids.put(new JSONArray(found.values));
      truncated.put(found.truncated);
    }
    return new JSONObject()
        .put("ids", ids)
        .put("truncated", truncated)
        .put("lower_i", "I".toLowerCase(Locale.getDefault()));
  }

  static Object unassigned() throws Exception {
    JSONArray points = new JSONArray();
    for (String text : strings("texts")) {
      if (!Character.isDefined(text.codePointAt(0))) {
        points.put(text);
      }
    }
    return points;
  }

  static Object windows() throws Exception {
    JSONArray cases = request.getJSONArray("cases");
    JSONArray windows = new JSONArray();
    for (int index = 0; index < cases.length(); index++) {
      JSONObject each = cases.getJSONObject(index);
      Window window = new Window(each.getInt("length"), each.getInt("margin"), each.getInt("step"));
      windows.put(window.covering(each.getInt("characters")));
    }
    return windows;
  }

  static Object answers() throws Exception {
    List<String> labels = strings("labels");
    int version = request.getBoolean("multi_label") ? 3 : 2;
    Task task = ModelInfo.readTask(request, version, request.getDouble("threshold"));
    JSONArray cases = request.getJSONArray("cases");
    JSONArray answers = new JSONArray();
    for (int at = 0; at < cases.length(); at++) {
      float[] logits = new float[labels.size()];
      for (int index = 0; index < logits.length; index++) {
        logits[index] = (float) cases.getJSONObject(at).getJSONArray("logits").getDouble(index);
      }
      answers.put(toJson(task.decide(logits, false)));
    }
    return answers;
  }

  static Object predict() throws Exception {
    try (Classifier classifier = open(file())) {
      return predictions(classifier);
    }
  }

  /** The predictions of each job's file for its texts. */
  static Object predictJobs() throws Exception {
    JSONArray jobs = request.getJSONArray("jobs");
    JSONArray found = new JSONArray();
    for (int index = 0; index < jobs.length(); index++) {
      request = jobs.getJSONObject(index);
      found.put(predict());
    }
    return found;
  }

  static Object asset() throws Exception {
    AssetManager assets = new AssetManager(request.getString("apk"), request.getLong("offset"));
    try (Classifier classifier = Classifier.fromAsset(new Context(assets), request.getString("name"))) {
      return new JSONObject().put("predictions", predictions(classifier)).put("mapped", !assets.streamed);
    } catch (IOException error) {
      return new JSONObject().put("error", error.getMessage());
    }
  }

  /** What each file says when it is opened and asked for one prediction. */
  static Object failures() throws Exception {
    JSONArray messages = new JSONArray();
    for (String path : strings("files")) {
      try (Classifier classifier = open(new File(path))) {
        classifier.predict("a text");
        messages.put("no failure");
      } catch (IOException | IllegalArgumentException | IllegalStateException error) {
        messages.put(error.getClass().getSimpleName() + ": " + error.getMessage());
      }
    }
    return messages;
  }

  /** Each of several threads' predictions, from one classifier. */
  static Object share() throws Exception {
    try (Classifier classifier = Classifier.fromFile(file())) {
      JSONArray each = new JSONArray();
      for (Future<Object> thread : inThreads(() -> predictions(classifier))) {
        each.put(thread.get());
      }
      return each;
    }
  }

  /** What threads that are busy predicting are told when another closes the classifier. */
  static Object closeUnderLoad() throws Exception {
    Classifier classifier = Classifier.fromFile(file());
    CountDownLatch busy = new CountDownLatch(200);
    List<Future<Object>> threads =
        inThreads(
            () -> {
              try {
                for (; ; busy.countDown()) {
                  classifier.predict("x".repeat((int) busy.getCount()));
                }
              } catch (IllegalStateException error) {
                return error.getMessage();
              }
            });
    busy.await();
    classifier.close();
    classifier.close();
    JSONArray messages = new JSONArray();
    for (Future<Object> thread : threads) {
      messages.put(thread.get());
    }
    return messages;
  }

  static Object leaks() throws Exception {
    return LeakProbe.measure(file(), request.getInt("predictions"), request.getInt("loads"));
  }

  static Object timing() throws Exception {
    Timing timing = new Timing();
    for (String time : strings("times")) {
      timing.add(Double.parseDouble(time));
    }
    return timing.toJson();
  }

  private static List<Future<Object>> inThreads(Callable<Object> work) {
    ExecutorService pool = Executors.newFixedThreadPool(4);
    return List.of(pool.submit(work), pool.submit(work), pool.submit(work), pool.submit(work));
  }

  private static JSONArray predictions(Classifier classifier) throws Exception {
    JSONArray all = new JSONArray();
    for (String text : strings("texts")) {
      all.put(toJson(classifier.predict(text)));
    }
    return all;
  }

  private static JSONObject toJson(Prediction best) throws Exception {
    return new JSONObject()
        .put("label", best.getLabel())
        .put("score", best.getScore())
        .put("unsure", best.isUnsure())
        .put("truncated", best.isTruncated())
        .put("labels", new JSONArray(best.getLabels()))
        .put("scores", new JSONObject(best.getScores()));
  }

  private static Classifier open(File file) throws Exception {
    Engine.Factory engine =
        request.has("threads") ? LiteRt.cpu(request.getInt("threads")) : DefaultEngine.factory();
    return request.has("threshold")
        ? Classifier.fromFile(file, engine, request.getDouble("threshold"))
        : Classifier.fromFile(file, engine);
  }

  private static File file() throws Exception {
    return new File(request.getString("file"));
  }

  private static List<String> strings(String key) throws Exception {
    JSONArray array = request.getJSONArray(key);
    List<String> strings = new ArrayList<>();
    for (int index = 0; index < array.length(); index++) {
      strings.add(array.getString(index));
    }
    return strings;
  }
}
