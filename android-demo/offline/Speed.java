import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import org.json.JSONArray;
import org.svdcnn.Classifier;

/** The Java half of speed.py: a line of texts in, and the processor's seconds for them out. */
public final class Speed {
  static volatile Object kept; // so that the JIT cannot drop the ranking

  public static void main(String[] arguments) throws Exception {
    ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    try (Classifier classifier = Classifier.fromFile(new File(arguments[0]));
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in))) {
      for (String line; (line = lines.readLine()) != null; ) {
        JSONArray texts = new JSONArray(line);
        long start = clock.getCurrentThreadCpuTime();
        for (int index = 0; index < texts.length(); index++) {
          kept = classifier.predict(texts.getString(index)).getScores(); // Python ranks every label too
        }
        System.out.println((clock.getCurrentThreadCpuTime() - start) / 1e9);
      }
    }
  }
}
