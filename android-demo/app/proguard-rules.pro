# svdcnn-bench starts this class by name.
-keep class org.svdcnn.demo.bench.ShellBenchmark {
    public static void main(java.lang.String[]);
}
