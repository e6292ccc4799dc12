"""The formats with one record a line and no columns: plain text, fastText and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import limits
from svdcnn.corpus.cells import quote, visible
from svdcnn.corpus.decoding import TextFile
from svdcnn.corpus.markdown import FENCES, is_fence
from svdcnn.corpus.table import Record, Table, Tally, row_error

# fastText's own example script writes `__label__1 , text`.
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*(?:, )?", re.IGNORECASE)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_LATE_KEYS = "ignored keys that the first rows lack in {}"


def plain_table(file: TextFile) -> Table:
    def records(_: Tally) -> Iterator[Record]:
        return (Record(number, [line]) for number, line in enumerate(file.lines(), 1))

    return Table(records, names=["text"])


def is_fasttext(head: list[str]) -> bool:
    found = [match[1] for line in head if (match := _FASTTEXT_LABEL.search(visible(line)))]
    # `__label__a,some text` is a CSV.
    return 2 * sum("," not in label for label in found) >= sum(1 for line in head if line.strip())


def fasttext_table(file: TextFile) -> Table:
    def records(_: Tally) -> Iterator[Record]:
        for number, line in enumerate(map(visible, file.lines()), 1):
            yield Record(number, [_FASTTEXT_LABEL.sub("", line), _FASTTEXT_LABEL.findall(line)])

    return Table(records, names=["text", "label"])


def is_json(head: list[str]) -> bool:
    return _JSON_START.match("".join(head)) is not None


def json_table(file: TextFile) -> Table:
    # Rows may spell a key in different cases, or leave it out.
    names: dict[str, str] = {}
    for _, fields in islice(_objects(file, Tally()), limits.SAMPLE_ROWS):
        for name in fields:
            names.setdefault(_key(name), name)
        if len(names) > limits.COLUMNS:
            raise SvdcnnError(f"{file.path} has more than {limits.COLUMNS:,} keys: keep only those you need")

    def records(tally: Tally) -> Iterator[Record]:
        for number, fields in _objects(file, tally):
            values = {_key(name): value for name, value in fields.items()}
            if late := values.keys() - names.keys():
                tally.add(_LATE_KEYS, number, example=quote(min(late)))
            yield Record(number, [fields.get(name, values.get(key)) for key, name in names.items()])

    return Table(records, names=list(names.values()))


def _key(name: str) -> str:
    return name.strip().casefold()


def _objects(file: TextFile, tally: Tally) -> Iterator[tuple[int, dict[str, object]]]:
    # int() refuses very long numbers, and we want their digits anyway.
    decoder = json.JSONDecoder(parse_int=str, strict=False)
    remedy = "JSON Lines has one whole object on each line"
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        if is_fence(line):
            tally.add(FENCES, number)
            continue
        if line.lstrip().startswith("["):
            raise row_error(file.path, number, f"a JSON array is not supported; {remedy}")
        try:
            value = decoder.decode(line.strip())
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
            raise row_error(file.path, number, f"{cause}; {remedy}") from error
        except RecursionError:
            raise row_error(file.path, number, "the JSON is nested too deeply; flatten it") from None
        if not isinstance(value, dict):
            raise row_error(file.path, number, f"not a JSON object; {remedy}")
        yield number, value
