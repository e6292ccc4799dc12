package org.svdcnn.demo;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import org.svdcnn.Engine;
import org.svdcnn.demo.bench.Benchmark;

/** Engines that record their calls, and move a clock instead of taking time. */
final class FakeEngine implements Engine.Factory {
  static double now;
  static final Benchmark.Clock CLOCK = () -> now;

  final List<Integer> turns = new ArrayList<>(); // which engine ran, without repeats
  final List<Integer> windows = new ArrayList<>();
  int opened;
  int closed;
  private final IntToDoubleFunction[] costs;

  /** For each engine in the order of opening, the milliseconds that its nth call takes. */
  FakeEngine(IntToDoubleFunction... costs) {
    this.costs = costs;
  }

  @Override
  public Engine open(ByteBuffer model) {
    int number = opened++;
    return new Engine() {
      private int calls;

      @Override
      public void run(int[] ids, float[] logits) {
        if (turns.isEmpty() || turns.get(turns.size() - 1) != number) {
          turns.add(number);
        }
        windows.add(ids.length);
        now += costs[number % costs.length].applyAsDouble(calls++);
      }

      @Override
      public void close() {
        closed++;
      }
    };
  }
}
