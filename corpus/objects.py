"""JSON: one object a line, which is streamed, or one document that holds a list of them."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import limits
from svdcnn.corpus.columns import Wanted
from svdcnn.corpus.decoding import TextFile
from svdcnn.corpus.names import KNOWN, fold
from svdcnn.corpus.table import FENCE, FENCES, Record, Sheet, Tally, line_error, normal, quote, row_error
from svdcnn.corpus.tools import Fields, Objects, as_rows

# int() refuses very long numbers, and we want their digits anyway.
_DECODER = json.JSONDecoder(parse_int=str, strict=False)
_FENCE_LINE = re.compile(rf"^{FENCE.pattern}$", re.MULTILINE)
_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")
_LATE_KEYS = "ignored keys that the first rows lack in {}"
_TOO_DEEP = "the JSON is nested too deeply; flatten it"


def is_json(file: TextFile) -> bool:
    return file.suffix in (".jsonl", ".ndjson", ".json") or _START.match(_start(file)) is not None


def json_table(file: TextFile, wanted: Wanted) -> Sheet:
    if _is_lines(file):
        return _table(file, lambda tally: _lines(file, tally), wanted, ())
    text, fences = _FENCE_LINE.subn("", file.read(limits.JSON_CHARACTERS, "save it as JSON Lines"))
    notes = ["ignored a Markdown code fence"] if fences else []
    items = _items(file, _documents(file, text), wanted, notes)
    if items and all(isinstance(item, list) and not _is_spacy_pair(item) for item in items):
        return Sheet(lambda _: (Record(*each) for each in enumerate(items, 1)), notes=tuple(notes))

    def objects(_: Tally) -> Iterator[tuple[int, Fields]]:
        for number, item in enumerate(items, 1):
            if _is_spacy_pair(item):
                yield number, {"text": item[0], **item[1]}
            elif isinstance(item, dict) or (isinstance(item, str) and isinstance(items[0], str)):
                yield number, item if isinstance(item, dict) else {"text": item}
            else:
                raise row_error(file.path, number, "not a JSON object; give each row as one")

    return _table(file, objects, wanted, tuple(notes))


def _is_spacy_pair(item: object) -> bool:
    return isinstance(item, list) and [*map(type, item)] == [str, dict]


def _start(file: TextFile) -> str:
    return _FENCE_LINE.sub("", file.start(limits.ROW_CHARACTERS + 1_000))


def _is_lines(file: TextFile) -> bool:
    first, _, rest = _start(file).strip().partition("\n")
    if not first.startswith("{"):
        return not first.startswith("[")
    try:
        _DECODER.decode(first.strip())
    except (ValueError, RecursionError):
        return False
    return bool(rest)


def _lines(file: TextFile, tally: Tally) -> Iterator[tuple[int, Fields]]:
    remedy = "JSON Lines has one whole object on each line"
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        if FENCE.fullmatch(line.strip()):
            tally.add(FENCES, number)
            continue
        try:
            value = _DECODER.decode(line.strip())
        except json.JSONDecodeError as error:
            raise row_error(file.path, number, f"{_invalid(error)}; {remedy}") from error
        except RecursionError:
            raise row_error(file.path, number, _TOO_DEEP) from None
        if not isinstance(value, dict):
            raise row_error(file.path, number, f"not a JSON object; {remedy}")
        yield number, value


def _invalid(error: json.JSONDecodeError) -> str:
    return f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"


def _documents(file: TextFile, text: str) -> list[Any]:
    """jq writes several, one after another."""
    found, at = [], 0
    try:
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = _DECODER.raw_decode(text, space.end())
            found.append(value)
    except json.JSONDecodeError as error:
        raise line_error(
            file.path, error.lineno, f"{_invalid(error)}; mend it, or export it again"
        ) from error
    except RecursionError:
        raise SvdcnnError(f"{file.path}: {_TOO_DEEP}") from None
    return found


def _items(file: TextFile, documents: list[Any], wanted: Wanted, notes: list[str]) -> list[Any]:
    """The rows: the document itself, or the list inside it that most looks like them."""
    if len(documents) > 1:
        arrays = all(isinstance(each, list) and all(type(it) is dict for it in each) for each in documents)
        return [item for each in documents for item in each] if arrays else documents
    (document,) = documents
    if isinstance(document, list):
        return document
    strings = {fold(key) for key, value in document.items() if isinstance(value, str)}
    is_row = "text" in strings or all(strings & names for names in KNOWN.values())
    if is_row or {"data", "annotations"} <= document.keys():  # the second is one task of Label Studio
        return documents

    texts = KNOWN["text"] | {*map(fold, (*(wanted.text or "").split(","), *wanted.text_columns))}
    lists = dict(_lists(document, "", depth=3))
    ranks = {path: (not texts.isdisjoint(map(fold, rows[0])), len(rows)) for path, rows in lists.items()}
    named = [value for key, value in document.items() if fold(key) in texts]
    if not any(known for known, _ in ranks.values()) and named:
        return (not isinstance(named[0], str) and _transposed(file, document)) or documents
    if not lists:
        return documents
    best = max(ranks, key=ranks.__getitem__)
    if others := [quote(path) for path in lists if path != best]:
        notes.append(f"read the list {quote(best)} and ignored {', '.join(others[:8])}")
    return lists[best]


def _lists(document: Fields, prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + key, value
        elif isinstance(value, dict) and depth > 1:
            yield from _lists(value, f"{prefix}{key}.", depth - 1)


def _transposed(file: TextFile, document: Fields) -> list[Fields]:
    """pandas writes an object for each column, keyed by row number. Others write a list for each."""
    columns = {}
    for name, column in document.items():
        if isinstance(column, dict) and all(map(str.isdecimal, column)):
            column = list(column.values())
        if not isinstance(column, list):
            return []
        columns[name] = column
    if len({*map(len, columns.values())}) > 1:
        raise SvdcnnError(f"{file.path} has columns of unequal length: give each one value a row")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _table(file: TextFile, source: Objects, wanted: Wanted, notes: tuple[str, ...]) -> Sheet:
    objects, labels = as_rows(source, multi_label=wanted.multi_label)
    asked = ",".join((wanted.text or "", wanted.label or "", *wanted.text_columns, wanted.label_column))
    paths = [name.strip() for name in asked.split(",") if "." in name]

    def flat(tally: Tally) -> Iterator[tuple[int, Fields]]:
        for number, fields in objects(tally):
            inner = {path: value for path in paths if (value := _follow(fields, path)) is not None}
            yield number, fields | inner

    # Rows may spell a key in different cases, or leave it out.
    names: dict[str, str] = {}
    for _, fields in islice(flat(Tally()), limits.SAMPLE_ROWS):
        for name in fields:
            names.setdefault(_key(name), name)
        if len(names) > limits.COLUMNS:
            raise SvdcnnError(f"{file.path} has more than {limits.COLUMNS:,} keys: keep only those you need")

    def records(tally: Tally) -> Iterator[Record]:
        for number, fields in flat(tally):
            values = {_key(name): value for name, value in fields.items()}
            if late := values.keys() - names.keys():
                tally.add(_LATE_KEYS, number, example=quote(min(late)))
            yield Record(number, [fields.get(name, values.get(key)) for key, name in names.items()])

    return Sheet(records, names=list(names.values()), notes=notes, label_names=labels)


def _key(name: str) -> str:
    return normal(name).casefold()


def _follow(value: Any, path: str) -> object:
    """The value that a name such as "ticket.body" leads to."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
