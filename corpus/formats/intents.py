"""A label with a list of its texts, in JSON or YAML. Chatbot builders differ only in their keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus.columns import BOOKKEEPING, KNOWN, USUAL, Column, fold
from svdcnn.corpus.records import File, ReadOptions, Record, Table, Tally, pairs_table, quote

SPLITS = ("train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval")

# Keys are compared in lower case and without underscores. An earlier key wins.
_TEXT_LISTS = [
    *("examples", "utterances", "patterns", "samples", "sampleutterances", "trainingphrases", "usersays"),
    *("phrases", "questions", "queries", "sentences", "texts", "text"),
]
_NAMES = ["label", "intent", "tag", "class", "category", "topic", "intentname", "displayname", "name"]
_LABEL_MAPS = ("intents", "labels", "classes", "categories", "topics", "data", *_TEXT_LISTS)
_NOT_INTENTS = ("entities", "entitytypes", "slots", "slottypes", "types", "responses", "synonyms", "metadata")
_OWN_TEXT = KNOWN["text"] - {"description", "title"}  # an intent may have these two as well
_DEEPEST = 6
_NO_DASH = "left out an example that does not start with '-' in {}"


class Scalar(str):
    """A string from a YAML file, which knows its line."""

    line: int
    stray = False  # a line among Rasa's examples that Rasa would leave out


class Example(NamedTuple):
    text: str
    label: str


def find_examples(
    path: File, documents: list[Any], options: ReadOptions, *, label: str | None = None, whole: bool = False
) -> list[Example]:
    """Return each text with its label, or nothing if the documents have another shape.

    `label` is for a list of texts that names none. In a `whole` data set, any key may be a label, which would
    be too easy to mistake among a folder's other files.
    """
    search = _Search(_keys(options.text, "text", _TEXT_LISTS), _keys(options.label, "label", _NAMES))
    groups = [group for document in documents for group in search.groups(document, whole, 0)]
    match documents:
        case [{"name": name}] if (
            whole and [name] == [group[0] for group in groups] and any(map(is_row, groups[0][1]))
        ):
            return []  # a data set's name, and its rows
    if label and not groups and len(documents) == 1:
        items = documents[0] if isinstance(documents[0], list) else search.texts_in(documents[0])
        groups = [(label, items or [])]
    found = [(_text(item), name) for name, items in groups for item in items]
    texts = [text for text, _ in found if text is not None]
    if not texts or (
        search.may_be_tokens and not any(re.search(r"\s|[\u3040-\u9fff]{4}", text) for text in texts)
    ):
        return []
    if odd := next((name for text, name in found if text is None), None):
        raise SvdcnnError(
            f"{path} has an example of {quote(odd)} that is not a text: write it as a string in quotes"
        )
    return [Example(text, name) for text, name in found if text is not None]


def examples_table(examples: list[Example], options: ReadOptions, *, by_line: bool = True) -> Table:
    def records(tally: Tally) -> Iterator[Record]:
        for place, (text, label) in enumerate(examples, 1):
            number = text.line if by_line and isinstance(text, Scalar) else place
            if isinstance(text, Scalar) and text.stray:
                tally.add(_NO_DASH, number)
            else:
                yield Record(number, [str(text), [str(label)]])

    # --text and --label may have named the keys, and are about to be looked up among these.
    asked = zip((options.text, options.label), ("text", "label"), strict=True)
    names = [option if option and not option.isdecimal() else role for option, role in asked]
    return replace(pairs_table(records, sparse=True), names=names)


def is_row(value: object) -> bool:
    """Whether an object has one text of its own."""
    return isinstance(value, dict) and any(
        isinstance(value[key], str) for key in value if fold(key) in _OWN_TEXT
    )


def refuse_unknown_keys(path: File, fields: dict[str, Any]) -> None:
    """Ask for the keys of an object that has a one-word name and a list of sentences, and no text."""
    strings = {key: value for key, value in fields.items() if isinstance(value, str)}
    lists = [
        key
        for key, items in fields.items()
        if isinstance(items, list) and Column(item for item in items if isinstance(item, str)).prose
    ]
    if (
        lists
        and strings
        and not is_row(fields)
        and not any(Column([name]).prose for name in strings.values())
    ):
        name = next((key for key in strings if fold(key) not in BOOKKEEPING), next(iter(strings)))
        raise SvdcnnError(
            f"{path} has lists of texts under a key that is not known: name that key and the label's, as in "
            f"--text {quote(lists[0])} --label {quote(name)}"
        )


def _key(name: str) -> str:
    return fold(name).replace("_", "")


def _keys(option: str | None, role: str, usual: list[str]) -> list[str]:
    return usual if option is None or option.isdecimal() or fold(option) == role else [_key(option)]


def _text(item: object) -> str | None:
    """Return an example's text, which may come in parts where its entities are marked."""
    match item:
        case str():
            return item
        case None:
            return ""
        case {"text": str(text)} | {"utterance": str(text)} | {"Utterance": str(text)}:
            return text
        case {"data": [{"text": _}, *_] as parts} | {"parts": [{"text": _}, *_] as parts}:
            return "".join(_text(part) or "" for part in parts)
    return None


@dataclass
class _Search:
    text_keys: list[str]
    name_keys: list[str]
    may_be_tokens: bool = False  # a list under "text" may be the words of one text

    def groups(self, value: object, by_key: bool, depth: int) -> Iterator[tuple[str, list[Any]]]:
        """Yield each label with its examples. With `by_key`, this object's keys may be labels."""
        if depth > _DEEPEST:
            return
        if isinstance(value, list):
            for item in value:
                yield from self.groups(item, False, depth + 1)
        elif not isinstance(value, dict) or is_row(value):
            return
        elif (name := self._name(value)) and (items := self.texts_in(value)) is not None:
            yield name, items
        elif by_key and self.name_keys is _NAMES and (found := self._by_key(value)):
            yield from found.items()
        else:
            for key, inner in value.items():
                if _key(key) not in _NOT_INTENTS:
                    yield from self.groups(inner, _key(key) in _LABEL_MAPS, depth + 1)

    def texts_in(self, value: object) -> list[Any] | None:
        """Return an object's list of texts, unless those have labels of their own, inside or beside them."""
        fields = {_key(key): inner for key, inner in value.items()} if isinstance(value, dict) else {}
        key = next((key for key in self.text_keys if isinstance(fields.get(key), list)), None)
        if key is None:
            return None
        items: list[Any] = fields[key]
        own = KNOWN["label"] if self.name_keys is _NAMES else self.name_keys
        if any(isinstance(item, dict) and any(fold(name) in own for name in item) for item in items):
            return None
        if any(isinstance(fields.get(name), list) for name in ("label", "labels")):
            return None
        self.may_be_tokens |= key not in _TEXT_LISTS[:-1]
        return items

    def _name(self, value: dict[str, Any]) -> str | None:
        names = {_key(key): name for key, name in value.items() if isinstance(name, str) and name}
        return next((names[key] for key in self.name_keys if key in names), None)

    def _by_key(self, value: dict[str, Any]) -> dict[str, list[Any]]:
        """Return `{label: texts}` from an object whose keys are labels, and not columns or splits."""
        keys = {*map(fold, value)}
        if len(keys & {*SPLITS}) > 1 or keys <= {*SPLITS, *_LABEL_MAPS} or "intents" in keys:
            return {}
        if all(isinstance(inner, dict) for inner in value.values()):
            found = {self._name(inner) or key: self.texts_in(inner) for key, inner in value.items()}
            return {name: items for name, items in found.items() if items is not None}
        if self.text_keys is not _TEXT_LISTS or not all(isinstance(inner, list) for inner in value.values()):
            return {}
        items = [item for inner in value.values() for item in inner]
        if any(_text(item) is None or is_row(item) for item in items):
            return {}
        columns = [Column(_text(item) or "" for item in inner) for inner in value.values()]
        named = keys & KNOWN["text"]
        like_columns = (
            named or keys & (KNOWN["label"] | BOOKKEEPING) or any(column.repeats for column in columns)
        )
        same_length = len(value) > 1 and len({*map(len, value.values())}) == 1
        if (same_length and like_columns) or "text" in keys or (named and keys & USUAL["label"][0]):
            return {}
        if len(value) == 1 and isinstance(next(iter(items), ""), str):  # it may be any list of texts
            return {}
        return {} if any(column.values and column.wordless for column in columns) else value
