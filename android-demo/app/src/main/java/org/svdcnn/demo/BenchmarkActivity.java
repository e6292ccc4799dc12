package org.svdcnn.demo;

import android.content.Intent;
import android.os.Bundle;
import android.view.View;
import android.widget.Button;
import java.util.List;
import org.svdcnn.demo.models.Upload;
import org.svdcnn.demo.screens.BenchScreen;

/** The view of {@link BenchScreen}. */
public final class BenchmarkActivity extends ScreenActivity {
  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    setContentView(R.layout.benchmark);
    listenTo(R.id.add, R.id.remove, R.id.run, R.id.send);
  }

  @Override
  protected void onStop() {
    if (!isChangingConfigurations()) {
      screen().stop(); // in the background it would time a throttled process
    }
    super.onStop();
  }

  @Override
  BenchScreen screen() {
    return app().bench;
  }

  @Override
  void draw() {
    BenchScreen screen = screen();
    show(R.id.models, screen.models);
    show(R.id.status, screen.status);
    Button run = (Button) findViewById(R.id.run);
    run.setText(screen.running ? R.string.stop : R.string.run);
    run.setKeepScreenOn(screen.running);
    findViewById(R.id.add).setEnabled(!screen.running);
    findViewById(R.id.remove).setEnabled(!screen.running);
    findViewById(R.id.send).setEnabled(screen.json != null);
  }

  @Override
  public void onClick(View button) {
    BenchScreen screen = screen();
    if (button.getId() == R.id.add) {
      pick(true);
    } else if (button.getId() == R.id.remove) {
      screen.removeAdded();
    } else if (button.getId() == R.id.send) {
      Intent send = new Intent(Intent.ACTION_SEND).setType("text/plain");
      startActivity(Intent.createChooser(send.putExtra(Intent.EXTRA_TEXT, screen.json), null));
    } else if (screen.running) {
      screen.stop();
    } else {
      screen.run();
    }
  }

  @Override
  void picked(List<Upload> files) {
    screen().add(files);
  }
}
