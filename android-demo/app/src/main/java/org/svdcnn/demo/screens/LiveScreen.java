package org.svdcnn.demo.screens;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executor;
import org.svdcnn.Classifier;
import org.svdcnn.Engine;
import org.svdcnn.ModelInfo;
import org.svdcnn.Prediction;
import org.svdcnn.demo.models.ModelSource;
import org.svdcnn.demo.models.ModelStore;
import org.svdcnn.demo.models.Upload;

/** Classifies as the user types, with the built-in model or the last one that they opened. */
public final class LiveScreen extends Screen {
  public static final int BARS = 5;

  public List<Bar> bars = new ArrayList<>();
  public String labels = ""; // all that a multi-label model gives, which need not be the top bars
  public String truncation = ""; // says so if the model read only the start of the text
  public String time = "";
  public String model = "";
  public String credit = "";
  public boolean ownModel;

  private final ModelSource builtIn;
  private final ModelStore store;
  private final Engine.Factory engine;
  private String text = "";
  private volatile Task newest; // any other classification is stale
  private Classifier classifier; // the worker's alone

  public LiveScreen(
      ModelSource builtIn, ModelStore store, Engine.Factory engine, Executor worker, Executor main) {
    super(worker, main);
    this.builtIn = builtIn;
    this.store = store;
    this.engine = engine;
    new Switch() {
      @Override
      void work() throws IOException {
        use(LiveScreen.this.builtIn); // first, so that it stands in if the saved model fails
        for (ModelSource saved : LiveScreen.this.store.list()) {
          use(saved);
        }
      }
    }.start();
  }

  public void setText(String typed) {
    text = typed;
    newest = new Classification(typed);
    newest.start();
  }

  /** If the file will not do, the model in use stays. */
  public void open(final Upload upload) {
    message = "";
    new Switch() {
      @Override
      void work() throws IOException {
        use(store.add(upload, engine));
        store.keepNewest(1);
      }
    }.start();
  }

  public void useBuiltIn() {
    message = "";
    new Switch() {
      @Override
      void work() throws IOException {
        use(builtIn);
        store.keepNewest(0);
      }
    }.start();
  }

  private static String listed(List<String> names) {
    StringBuilder line = new StringBuilder();
    for (String name : names) {
      line.append(line.length() == 0 ? "Labels: " : ", ").append(name);
    }
    return names.isEmpty() ? "No label fits" : line.toString();
  }

  private abstract class Switch extends Task {
    private ModelSource chosen;
    private ModelInfo info;

    final void use(ModelSource next) throws IOException {
      Classifier opened = next.open(engine);
      if (classifier != null) {
        classifier.close();
      }
      classifier = opened;
      chosen = next;
      info = opened.getInfo();
    }

    @Override
    final void show() {
      if (chosen == null) {
        return;
      }
      model =
          String.format(
              Locale.ROOT,
              "%s: %s, %s, %d labels%s, %,.0f KB",
              chosen.name,
              info.getName(),
              info.getPrecision(),
              info.getLabels().size(),
              info.isMultiLabel() ? ", several a text" : "",
              info.getBytes() / 1e3);
      credit = info.getCredit();
      ownModel = chosen != builtIn;
      setText(text);
    }
  }

  private final class Classification extends Task {
    private final String typed;
    private final List<Bar> found = new ArrayList<>();
    private String given = "";
    private String cut = "";
    private String took = "";

    Classification(String typed) {
      this.typed = typed;
    }

    @Override
    void work() {
      if (newest != this || classifier == null || typed.trim().isEmpty()) {
        return;
      }
      long start = System.nanoTime();
      Prediction prediction = classifier.predict(typed);
      took = String.format(Locale.ROOT, "%.2f ms", (System.nanoTime() - start) / 1e6);
      took += prediction.isUnsure() ? ", unsure" : "";
      if (prediction.isTruncated()) {
        int limit = classifier.getInfo().getMaxCharacters();
        cut = String.format(Locale.ROOT, "Truncated: the model reads only about the first %,d characters.", limit);
      }
      if (classifier.getInfo().isMultiLabel()) {
        given = listed(prediction.getLabels());
      }
      for (Map.Entry<String, Double> entry : prediction.getScores().entrySet()) {
        if (found.size() < BARS) {
          found.add(new Bar(entry.getKey(), entry.getValue()));
        }
      }
    }

    @Override
    void show() {
      if (newest == this) {
        bars = found;
        labels = given;
        truncation = cut;
        time = took;
      }
    }
  }
}
