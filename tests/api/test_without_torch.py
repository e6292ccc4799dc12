"""The default model's commands, in a process that must never import torch."""

import json

from support import FIXTURES, run

COMMANDS = """
import json, sys
from svdcnn.cli import main
for arguments in json.loads(sys.argv[1]):
    sys.argv = ["svdcnn", *arguments.split()]
    try:
        main()
    except SystemExit as exit:
        assert not exit.code, arguments
    assert "torch" not in sys.modules, arguments
    print("ran", arguments)
"""


def test_no_command_imports_torch_for_a_table(tmp_path):
    (tmp_path / "table.safetensors").write_bytes((FIXTURES / "multi-label-v3.safetensors").read_bytes())
    (tmp_path / "test.csv").write_text("text,label\nred light,red\ngreen tea,green\nblue sky,blue\n")
    (tmp_path / "pyproject.toml").write_text(
        '[tool.svdcnn.budget]\n"m.tflite" = { min_accuracy = 0.0, data = "test.csv" }\n'
        '[tool.svdcnn.budget.storage_mb]\n"table.safetensors" = 1.0\n'
    )
    commands = [
        *(f"export table.safetensors --int8 -o m.{format}" for format in ("tflite", "onnx", "svdcnn")),
        "eval table.safetensors --data test.csv",
        "predict table.safetensors hello",
        "inspect table.safetensors",
        "budget",
    ]
    done = run("python", "-c", COMMANDS, json.dumps(commands), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [line[4:] for line in done.stdout.splitlines() if line.startswith("ran ")] == commands
    assert {path.name for path in tmp_path.glob("m.*")} == {"m.tflite", "m.onnx", "m.svdcnn"}
