"""A benchmark's result as a JSON file. The Android app writes this file too."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, TypeAdapter, ValidationError

from svdcnn.base.errors import SvdcnnError, about
from svdcnn.base.files import read_bytes
from svdcnn.benchmarks.result import FORMAT, VERSION, BenchResult

MAX_BYTES = 16_000_000
_MAX_FIGURE = 1e15
_FRACTIONS = {"accuracy", "macro_f1", "accuracy_interval", "macro_f1_interval"}


def dump_result(result: BenchResult) -> str:
    """ASCII, so it survives any terminal and any locale."""
    return json.dumps(asdict(result), indent=2, allow_nan=False) + "\n"


def load_result(path: str | os.PathLike[str]) -> BenchResult:
    """Unknown keys are passed over. An optional key that is missing or null takes its default."""
    content = read_bytes(Path(path), "benchmark result", MAX_BYTES)
    with about(Path(path)):
        stored = _parse(content)
        try:
            result = TypeAdapter(BenchResult).validate_python(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise SvdcnnError(f"the result is damaged at {place}: {fault['msg'].lower()}") from error
        _check_figures(asdict(result))
    return result


def _parse(content: bytes) -> dict[str, Any]:
    try:
        # Given bytes, json also reads the UTF-16 that PowerShell's `>` writes.
        stored = json.loads(
            content, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None}
        )
    except (ValueError, RecursionError) as error:
        line = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise SvdcnnError(
            f"it is cut short or is not JSON{line}: expected the output of svdcnn-bench --json"
        ) from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise SvdcnnError("it is JSON, but not the output of svdcnn-bench --json")
    # Before the rest, which a newer format may have changed.
    try:
        version = TypeAdapter(PositiveInt).validate_python(stored.get("version"))
    except ValidationError as error:
        raise SvdcnnError("its version should be a whole number from 1") from error
    if version > VERSION:
        raise SvdcnnError(
            f"result format {version} is newer than this release reads ({VERSION}): upgrade svdcnn"
        )
    return stored


def _check_figures(value: object, *place: str | int) -> None:
    """Every number in a result is a count, a time or a fraction. NaN fails the comparison too."""
    if isinstance(value, dict | tuple):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check_figures(member, *place, key)
    elif isinstance(value, int | float):
        highest = 1 if _FRACTIONS.intersection(place[-2:]) else _MAX_FIGURE
        if not 0 <= value <= highest:
            raise SvdcnnError(
                f"the result is damaged at {'.'.join(map(str, place))}: "
                f"{value!r:.40} is not from 0 to {highest:g}"
            )
