import java.io.File;
import java.util.List;
import org.svdcnn.Engine;
import org.svdcnn.LiteRt;
import org.svdcnn.demo.bench.Benchmark;
import org.svdcnn.demo.bench.Report;
import org.svdcnn.demo.bench.Trial;
import org.svdcnn.demo.models.ModelSource;

/** Prints what the benchmark screen shows when the Gradle build's LiteRT refuses a model. */
public final class Refusal {
  public static void main(String[] arguments) {
    Benchmark benchmark = new Benchmark(List.of("text"), 1, Benchmark.REAL_TIME);
    List<ModelSource> sources = List.of(ModelSource.of(new File(arguments[0])));
    Engine.Factory engine = LiteRt.cpu(1);
    List<Trial> trials = benchmark.run(sources, engine, null, false, (at, task, done, all) -> {});
    System.out.println(new Report(benchmark, trials, true).summary());
  }
}
