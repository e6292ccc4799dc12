import ast
import os
import tomllib

import pytest

from support import FIXTURES, ROOT, run

LEVELS = {
    "base": 0,
    "corpus": 1,
    "report": 1,
    "runtime": 2,
    "evaluation": 3,
    "models": 4,
    "export": 5,
    "benchmarks": 6,
    "training": 6,
    "layers": 7,
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


@pytest.mark.parametrize("folder", LEVELS)
def test_dependencies_run_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("svdcnn"):
                used = node.module.partition(".")[2].partition(".")[0]  # empty for the top level
                assert used == folder or LEVELS.get(used, 99) < LEVELS[folder], (
                    f"{path} imports {node.module}"
                )


def test_every_write_goes_through_the_one_rule():
    for folder in ("api", *LEVELS.keys() - {"base"}):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module == "svdcnn.base.outputs":
                    assert not {name.name for name in node.names} & {"staged", "write_atomically"}, path


def test_every_package_goes_in_the_wheel():
    found = {
        path.parent.relative_to(ROOT).parts for folder in LEVELS for path in (ROOT / folder).rglob("*.py")
    }
    packages = {"svdcnn", *(".".join(("svdcnn", *parts)) for parts in found)}
    assert packages == set(PROJECT["tool"]["setuptools"]["packages"])


@pytest.mark.parametrize(
    "arguments",
    [
        *([command, "--help"] for command in PROJECT["project"]["scripts"]),
        ["svdcnn-predict", FIXTURES / "model-v1.tflite", "hello"],
        ["svdcnn-predict", FIXTURES / "model-v1.onnx", "hello"],
        ["svdcnn-inspect", FIXTURES / "model-v1.tflite"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_help_and_the_runtime_do_not_import_torch(arguments):
    done = run(*arguments, env=os.environ | {"PYTHONVERBOSE": "1"})
    assert done.returncode == 0 and done.stdout
    assert "import 'svdcnn.base.command'" in done.stderr and "import 'torch'" not in done.stderr
