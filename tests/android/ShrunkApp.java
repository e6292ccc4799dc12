import java.io.File;
import org.svdcnn.Classifier;

/** An app for a shrinker to work on. It classifies after Java has unmapped every buffer that is not held. */
public final class ShrunkApp {
  public static void main(String[] arguments) throws Exception {
    try (Classifier classifier = Classifier.fromFile(new File(arguments[0]))) {
      for (int pass = 0; pass < 3; pass++) {
        System.gc();
        Thread.sleep(100);
      }
      System.out.print(classifier.predict(arguments[1]).getLabel());
    }
  }
}
