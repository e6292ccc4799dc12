package org.svdcnn.demo;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.view.View;
import android.widget.TextView;
import android.widget.Toast;
import java.util.List;
import org.svdcnn.demo.models.Upload;
import org.svdcnn.demo.screens.Screen;

/** Draws a {@link Screen} while it is visible, and brings it picked files. */
abstract class ScreenActivity extends Activity implements View.OnClickListener {
  private static final int PICK = 1;

  private final Runnable view =
      new Runnable() {
        @Override
        public void run() {
          show(R.id.message, screen().message);
          draw();
        }
      };

  abstract Screen screen();

  abstract void draw();

  abstract void picked(List<Upload> files);

  @Override
  protected void onStart() {
    super.onStart();
    screen().attach(view);
  }

  @Override
  protected void onStop() {
    screen().detach(view);
    super.onStop();
  }

  @Override
  protected void onActivityResult(int request, int result, Intent data) {
    super.onActivityResult(request, result, data);
    if (request == PICK && result == RESULT_OK && data != null) {
      picked(PickedFile.allIn(data, getApplicationContext().getContentResolver()));
    }
  }

  final DemoApp app() {
    return (DemoApp) getApplication();
  }

  final void pick(boolean several) {
    try {
      startActivityForResult(PickedFile.request(several), PICK);
    } catch (ActivityNotFoundException error) {
      Toast.makeText(this, R.string.no_picker, Toast.LENGTH_LONG).show();
    }
  }

  final void listenTo(int... buttons) {
    for (int button : buttons) {
      findViewById(button).setOnClickListener(this);
    }
  }

  /** An empty line takes no room. */
  final void show(int id, String text) {
    TextView line = (TextView) findViewById(id);
    line.setText(text);
    line.setVisibility(text.isEmpty() ? View.GONE : View.VISIBLE);
  }
}
