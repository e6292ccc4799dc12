package org.svdcnn.demo.models;

/** Words for what went wrong with a model. */
public final class Failures {
  private Failures() {}

  public static String describe(Throwable error) {
    if (error instanceof OutOfMemoryError) {
      return "out of memory";
    }
    String message = error.getMessage();
    return message == null ? error.getClass().getSimpleName() : message.trim();
  }
}
