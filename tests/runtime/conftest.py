import pytest

from support import exported, small_checkpoint


@pytest.fixture(scope="session", params=["tflite", "onnx"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / f"model.{request.param}"
    path.write_bytes(exported(small_checkpoint(length=1024), request.param, "int8"))
    return path
