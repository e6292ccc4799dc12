"""List what users can rely on: names, parameters, fields, flags and JSON keys.

To record a release, run `python tests/public_surface.py > tests/fixtures/public-vN.json` with it installed.
Then delete the attributes that its docs do not name.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import pkgutil
import re
import sys
import tempfile
import typing
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import patch

FIXTURES = Path(__file__).resolve().parent / "fixtures"
PACKAGES = ("base", "corpus", "runtime", "models", "export", "training", "layers", "benchmarks")
PACKAGES += ("benchmarks.android", "benchmarks.budget", "benchmarks.views")
# In the docs or a Flower app's config, but in no `__all__`.
DOCUMENTED = (
    "svdcnn.base.errors.SvdcnnError",
    "svdcnn.layers.federated.apps.client",
    "svdcnn.layers.federated.apps.server",
)
# Users make these. The other classes are results, which may gain a field anywhere.
CONSTRUCTED = ("Block", "Checkpoint", "Classifier", "Config", "Corpus", "Plain", "Prediction", "Row")
# These set attributes as they open a file.
OPENED = {"Classifier": lambda kind: kind.load("model-v1.tflite"), "Corpus": lambda kind: kind("rows.csv")}
RUNS = (
    "svdcnn-predict model-v1.tflite --data rows.csv --top 2",
    "svdcnn-inspect model-v1.onnx",
    "svdcnn-export svdcnn-v1.safetensors --data rows.csv -o out.tflite",
    "svdcnn-bench model-v1.tflite --data rows.csv --runs 2",
    "svdcnn-budget --config budget.toml",
    "svdcnn-train rows.csv -o out.safetensors --from svdcnn-v1.safetensors --steps 2",
    "svdcnn-layers svdcnn-v1.safetensors --data rows.csv --rows 20",
    "svdcnn-shrink svdcnn-v1.safetensors --data rows.csv --max-size 1MB --steps 2 -o small.safetensors",
    "svdcnn-federate svdcnn-v1.safetensors --data rows.csv --clients 2 --rounds 1 --local-steps 1 -o tuned",
)


def public_names():
    modules = map(importlib.import_module, ["svdcnn", *(f"svdcnn.{name}" for name in PACKAGES)])
    return [f"{each.__name__}.{name}" for each in modules for name in getattr(each, "__all__", ())]


def members(name):
    """A class's attributes, and the fields of each dataclass within it, as `check.agreement`."""
    found = pkgutil.resolve_name(name)
    if not inspect.isclass(found):
        return []
    names = {each for base in found.__mro__ if _is_ours(base) for each in vars(base)} | set(_fields(found))
    if found.__name__ in OPENED:
        names |= set(vars(OPENED[found.__name__](found)))
    return sorted(each for each in names if not each.startswith(("_", "adb.", "apk.")))


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("svdcnn.")


def _fields(kind):
    for part in typing.get_args(kind):
        yield from _fields(part)
    if _is_ours(kind):
        yield from (name for name, _ in inspect.getmembers(kind, lambda it: isinstance(it, property)))
    if _is_ours(kind) and dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            yield field.name
            yield from (f"{field.name}.{inner}" for inner in _fields(field.type) if inner[0] != "_")


def parameters(name):
    listed = inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    listed = [each for each in listed if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "positional": [each.name for each in listed if each.kind != each.KEYWORD_ONLY],
        "named": [each.name for each in listed if each.kind != each.POSITIONAL_ONLY],
        "required": [each.name for each in listed if each.default is each.empty],
    }


def _callables(name):
    found = pkgutil.resolve_name(name)
    if inspect.isfunction(found):
        yield name
    elif inspect.isclass(found):
        if found.__name__ in CONSTRUCTED:
            yield name
        for member, _ in inspect.getmembers(found, inspect.isroutine):
            if member in members(name):
                yield f"{name}.{member}"


def commands():
    return {each.name: each for each in distribution("svdcnn").entry_points if each.name.startswith("svdcnn")}


def output_of(line):
    """Run a command in this process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    command = commands()[line.split()[0]].load()
    with (
        patch.object(sys, "argv", line.split()),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        try:
            command()
        except SystemExit as exit:
            assert not exit.code, stderr.getvalue()
    return stdout.getvalue()


def flags(command):
    starts = re.findall(r"^  (-[\w-]+)(?:, (-[\w-]+))?", output_of(f"{command} --help"), re.MULTILINE)
    return sorted({flag for pair in starts for flag in pair if flag})


def json_keys(line):
    value, _ = json.JSONDecoder().raw_decode(output_of(f"{line} --json"))
    return sorted(set(_keys(value)))


def _keys(value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield key
            if key not in ("libraries", "ops", "parts", "widths"):  # their keys are data
                yield from (f"{key}.{each}" for each in _keys(inner))


def write_inputs(folder):
    """What RUNS reads."""
    for name in ("model-v1.tflite", "model-v1.onnx", "svdcnn-v1.safetensors"):
        (folder / name).write_bytes((FIXTURES / name).read_bytes())
    rows = [f"a {label} text number {n},{label}\n" for n in range(20) for label in ("red", "green", "blue")]
    (folder / "rows.csv").write_text("text,label\n" + "".join(rows))
    (folder / "budget.toml").write_text('[tool.svdcnn.budget]\n"*.tflite" = "1 MB"\n')


def describe():
    names = [*public_names(), *DOCUMENTED]
    return {
        "names": {name: members(name) for name in names},
        "calls": {each: parameters(each) for name in names for each in _callables(name)},
        "flags": {command: flags(command) for command in commands()},
        "json": {line: json_keys(line) for line in RUNS},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs(Path(scratch))
        # One entry a line, so that a person can read it.
        sections = (
            f'"{title}": {{\n' + ",\n".join(f' "{key}": {json.dumps(it)}' for key, it in part.items()) + "\n}"
            for title, part in describe().items()
        )
        print("{\n" + ",\n".join(sections) + "\n}")
