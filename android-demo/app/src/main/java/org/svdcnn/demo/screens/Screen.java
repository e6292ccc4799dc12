package org.svdcnn.demo.screens;

import java.io.IOException;
import java.util.concurrent.Executor;
import org.svdcnn.demo.models.Failures;

/**
 * What an Activity shows, with no Android in it. It outlives the Activity, so a rotation loses
 * nothing. Its public methods and fields belong to the main thread.
 */
public abstract class Screen {
  /** Why the last action failed, or empty. */
  public String message = "";

  private final Executor worker;
  private final Executor main;
  private Runnable view;

  /** {@code worker} runs one task at a time, in order. */
  Screen(Executor worker, Executor main) {
    this.worker = worker;
    this.main = main;
  }

  /** Calls {@code view} now, and after each change. */
  public void attach(Runnable view) {
    this.view = view;
    changed();
  }

  /** A new Activity may attach before the old one leaves, so each names its own view. */
  public void detach(Runnable leaving) {
    if (view == leaving) {
      view = null;
    }
  }

  final void changed() {
    if (view != null) {
      view.run();
    }
  }

  /** Changes the fields from the worker. */
  final void post(final Runnable change) {
    main.execute(
        new Runnable() {
          @Override
          public void run() {
            change.run();
            changed();
          }
        });
  }

  /** Work for the worker. Whatever it throws becomes the message. */
  abstract class Task {
    abstract void work() throws IOException;

    /** On the main thread, afterwards, whether or not the work failed. */
    abstract void show();

    final void start() {
      worker.execute(
          new Runnable() {
            @Override
            public void run() {
              finish(attempt());
            }
          });
    }

    private String attempt() {
      try {
        work();
        return null;
      } catch (IOException | RuntimeException | OutOfMemoryError error) {
        return Failures.describe(error);
      }
    }

    private void finish(final String failure) {
      post(
          new Runnable() {
            @Override
            public void run() {
              message = failure == null ? message : failure;
              show();
            }
          });
    }
  }
}
