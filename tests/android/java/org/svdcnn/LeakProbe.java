package org.svdcnn;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONObject;

/** How much native memory stays allocated. Run it with -Xint, since the JIT uses malloc too. */
final class LeakProbe {
  private static final int LENGTHS = 130;

  private static native long allocated();

  static JSONObject measure(File file, int predictions, int loads) throws Exception {
    System.loadLibrary("heap");
    JSONObject growth = new JSONObject();
    long before;
    try (Classifier classifier = Classifier.fromFile(file)) {
      predict(classifier, 10 * LENGTHS);
      before = settled();
      predict(classifier, predictions);
      growth.put("predictions", settled() - before);
    }

    load(file, 100); // which fills malloc's own caches
    int descriptors = descriptors();
    before = settled();
    load(file, loads);
    growth.put("loads", settled() - before).put("descriptors", descriptors() - descriptors);
    growth.put("mappings", mappings(file));

    // The control: what the same measures say of classifiers that are left open.
    List<Classifier> open = new ArrayList<>();
    before = settled();
    while (open.size() < 3) {
      open.add(Classifier.fromFile(file));
    }
    growth.put("left_open", settled() - before).put("mappings_left_open", mappings(file));
    open.forEach(Classifier::close);
    return growth;
  }

  // Lengths that jump about, so that most predictions resize the graph.
  private static void predict(Classifier classifier, int count) {
    String text = "wake me at seven ".repeat(8);
    for (int run = 0; run < count; run++) {
      classifier.predict(text.substring(0, run * 37 % LENGTHS));
    }
  }

  private static void load(File file, int count) throws Exception {
    for (int run = 0; run < count; run++) {
      try (Classifier classifier = Classifier.fromFile(file)) {
        classifier.predict("wake me");
      }
    }
  }

  /** Java unmaps a file when it collects the buffer, on a thread of its own. */
  private static long settled() throws InterruptedException {
    for (int pass = 0; pass < 3; pass++) {
      System.gc();
      Thread.sleep(200);
    }
    return allocated();
  }

  private static int descriptors() {
    return new File("/proc/self/fd").list().length;
  }

  private static long mappings(File file) throws Exception {
    String path = file.getCanonicalPath();
    List<String> lines = Files.readAllLines(Path.of("/proc/self/maps"));
    return lines.stream().filter(line -> line.endsWith(path)).count();
  }
}
