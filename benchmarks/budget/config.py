"""Read the limits in `[tool.svdcnn.budget]`."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from svdcnn.base.errors import SvdcnnError, about, first_line, require_int
from svdcnn.base.files import read_bytes
from svdcnn.base.sizes import parse_size
from svdcnn.benchmarks import paper
from svdcnn.models.architectures import ARCHITECTURES

VERSION = 3  # 2 added floors, and 3 their off_topic_labels
Unit = Literal["bytes", "storage_mb"]

_TABLE = "[tool.svdcnn.budget]"
_EXAMPLE = '"app/*.tflite" = "800 KB"'
_FLOOR_EXAMPLE = '{ size = "800 KB", min_accuracy = 0.9, data = "test.csv" }'
_FLOOR_KEYS = ("min_accuracy", "data", "text", "label", "encoding", "off_topic_labels")
_MAX_BYTES = 1_000_000
_MAX_CLASSES = 10_000  # as in the manifest, whose package takes long to import
# Wider than the list of presets, so that a depth we lack is a bad config and not a missing file.
_PRESET = re.compile(rf"({'|'.join(ARCHITECTURES)})(-\d+)?", re.IGNORECASE)
_STORAGE = re.compile(r"(?P<number>\d{1,6}(\.\d+|,\d\d?)?)\s*(?P<unit>MB|MiB)?", re.IGNORECASE)


@dataclass(frozen=True)
class Floor:
    """The least accuracy on a file of labelled texts, and how to read that file."""

    pattern: str
    least: float
    data: str
    text: str | None = None
    label: str | None = None
    encoding: str | None = None
    off_topic_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Limit:
    pattern: str
    unit: Unit
    most: float
    classes: int | None = None  # only a preset has them


def find_config() -> Path:
    """Return the nearest pyproject.toml, as other tools find theirs."""
    here = Path.cwd()
    for steps, folder in enumerate((here, *here.parents)):
        if (folder / "pyproject.toml").exists():
            return Path("../" * steps, "pyproject.toml")
    raise SvdcnnError(f"there is no pyproject.toml in {here} or above it: name a file with --config")


def read_limits(path: Path) -> list[Limit | Floor]:
    content = read_bytes(path, "TOML file", _MAX_BYTES)
    with about(path):
        entries = _budget_table(content)
        version = _version(entries.pop("version", VERSION))
        storage = entries.pop("storage_mb", {})
        if not isinstance(storage, dict):
            raise SvdcnnError("storage_mb must be a table, with entries such as svdcnn-9 = 2.80")
        limits: list[Limit | Floor] = []
        for read, table in ((_file_limits, entries), (_storage_limits, storage)):
            for pattern, value in table.items():
                with about(f'"{pattern}"'):
                    if not pattern.strip() or not pattern.isprintable():
                        raise SvdcnnError("it is not a path: write the folders with / between them")
                    limits.extend(read(pattern, value))
        for key, since in (("off_topic_labels", 3), ("min_accuracy", 2)):
            if version < since and any(
                isinstance(value, dict) and key in value for value in entries.values()
            ):
                raise SvdcnnError(f"version {version} has no {key}: write version = {since}")
        if not limits:
            raise SvdcnnError(f"{_TABLE} sets no limit: add a line such as {_EXAMPLE}")
    return limits


def _budget_table(content: bytes) -> dict[str, Any]:
    try:
        # Notepad and PowerShell write a byte-order mark or UTF-16, and tomllib takes neither.
        table: Any = tomllib.loads(content.decode(json.detect_encoding(content)))
    except UnicodeError as error:
        raise SvdcnnError("it is not UTF-8, as TOML must be: save it again as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise SvdcnnError(
            f"it is not valid TOML: {first_line(error)}. A limit looks like {_EXAMPLE}"
        ) from error
    for key in ("tool", "svdcnn", "budget"):
        table = table.get(key)
        if not isinstance(table, dict):
            raise SvdcnnError(f"it has no {_TABLE} table: add one, with a line such as {_EXAMPLE}")
    return dict(table)


def _version(version: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(version)):
        raise SvdcnnError(f"version must be a whole number from 1, not {version!r:.40}")
    if int(str(version)) > VERSION:
        raise SvdcnnError(
            f"budget format {version} is newer than this release reads ({VERSION}): upgrade svdcnn"
        )
    return int(str(version))


def _file_limits(pattern: str, value: Any) -> Iterator[Limit | Floor]:
    fields = dict(value) if isinstance(value, dict) else {"size": value}
    # TOML reads an unquoted model.tflite = 1 as a table named model.
    if not fields.keys() & {"size", "min_accuracy", "data"}:
        raise SvdcnnError(
            f"the only table of limits in {_TABLE} is storage_mb. Put a path in quotes, as in {_EXAMPLE}, "
            f"or with a floor {_FLOOR_EXAMPLE}"
        )
    if _PRESET.fullmatch(pattern):
        raise SvdcnnError(
            f'a preset\'s limit goes in [tool.svdcnn.budget.storage_mb]. For a file, write "./{pattern}"'
        )
    if "size" in fields:
        yield Limit(pattern, "bytes", parse_size(fields.pop("size")))
    if fields:
        yield _floor(pattern, fields)


def _floor(pattern: str, fields: dict[str, Any]) -> Floor:
    from svdcnn.evaluation.result import parse_floor  # here, since its package imports NumPy

    if unknown := fields.keys() - _FLOOR_KEYS:
        raise SvdcnnError(f"{min(unknown)!r:.40} is not one of size, {', '.join(_FLOOR_KEYS)}")
    if not {"min_accuracy", "data"} <= fields.keys():
        raise SvdcnnError(f"a floor needs both min_accuracy and data, as in {_FLOOR_EXAMPLE}")
    with about("min_accuracy"):
        least = parse_floor(fields.pop("min_accuracy"))
    listed = fields.pop("off_topic_labels", [])
    off_topic = [
        _name("an off-topic label", name) for name in (listed if isinstance(listed, list) else [listed])
    ]
    reading = {key: _name(key, value) for key, value in fields.items()}
    return Floor(pattern, least, off_topic_labels=tuple(off_topic), **reading)


def _name(what: str, value: object) -> str:
    if type(value) not in (str, int) or not str(value).strip() or not str(value).isprintable():
        raise SvdcnnError(f"{what} must be a name in quotes, not {value!r:.40}")
    return str(value)


def _storage_limits(pattern: str, value: Any) -> Iterator[Limit]:
    fields = value if isinstance(value, dict) else {"limit": value}
    if fields.keys() - {"classes"} != {"limit"}:
        raise SvdcnnError("put a path in quotes, and give a number or { limit = 2.9, classes = 10 }")
    most = _storage(fields["limit"])
    if not _PRESET.fullmatch(pattern):
        if "classes" in fields:
            raise SvdcnnError("only a preset takes classes, since a checkpoint has its own")
        yield Limit(pattern, "storage_mb", most)
        return
    classes = fields.get("classes", paper.CLASSES)
    require_int("classes", classes, 2, _MAX_CLASSES)
    yield Limit(pattern.lower(), "storage_mb", most, classes)


def _storage(value: object) -> float:
    match = _STORAGE.fullmatch(str(value).strip())
    most = float(match["number"].replace(",", ".")) if match else 0
    if not match or most == 0:
        raise SvdcnnError(f"{value!r:.40} is not a limit on S: write a number of 1024² bytes, such as 2.80")
    if (match["unit"] or "").upper() == "MB":
        raise SvdcnnError(f"{value!r} could be the paper's MB of 1024² bytes or a million: drop the unit")
    return most
