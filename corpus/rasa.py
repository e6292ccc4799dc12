"""Rasa's NLU training data, in YAML."""

import re
from collections.abc import Iterator

import yaml

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.corpus import limits
from svdcnn.corpus.decoding import TextFile
from svdcnn.corpus.table import FENCE, Record, Sheet, Tally, row_error

# [text](entity), [text]{"entity": ...} or [text][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]*\])")
_NO_DASH = "left out an example that does not start with '-' in {}"


def rasa_table(file: TextFile) -> Sheet:
    text = file.read(limits.YAML_CHARACTERS, "save the examples as CSV")
    text = re.sub(rf"^{FENCE.pattern}$", "", text, flags=re.MULTILINE)
    found = [
        (number, example, intent)
        for intent, examples in _intents(file, _documents(file, text))
        for number, example in _examples(file, examples)
    ]
    if not found:
        raise SvdcnnError(f"{file.path} has no intents with examples under 'nlu': name Rasa's nlu.yml")

    def records(tally: Tally) -> Iterator[Record]:
        for number, example, intent in found:
            if example is None:
                tally.add(_NO_DASH, number)
            elif example:
                yield Record(number, [_ENTITY.sub(r"\1", example), [intent]])

    return Sheet(records, names=["text", "label"], our_names=True, sparse=True)


def _documents(file: TextFile, text: str) -> list[yaml.Node]:
    # Nodes have line numbers, keep an intent named `yes` a string, and construct nothing. The loader in C
    # is faster, but deep nesting overflows its stack.
    try:
        documents = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise row_error(file.path, line, f"not valid YAML ({error.problem}); mend it") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise SvdcnnError(f"{file.path} is not valid YAML ({first_line(error)}): mend it") from error
    except RecursionError:
        raise SvdcnnError(f"{file.path}: the YAML is nested too deeply; flatten it") from None
    if _unfolds_beyond(documents, limits.YAML_REPEATS * len(text)):
        cause = f"has aliases that make it over {limits.YAML_REPEATS} times its size"
        raise SvdcnnError(f"{file.path} {cause}: write the examples out")
    return documents


def _unfolds_beyond(documents: list[yaml.Node], room: int) -> bool:
    waiting = list(documents)
    while waiting and room >= 0:
        node = waiting.pop()
        room -= len(node.value)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            waiting += (each for pair in node.value for each in pair)
    return room < 0


def _intents(file: TextFile, documents: list[yaml.Node]) -> Iterator[tuple[str, yaml.Node]]:
    for document in documents:
        for nlu in _under(document, "nlu"):
            for entry in nlu.value if isinstance(nlu, yaml.SequenceNode) else ():
                # Synonyms, regexes and lookup tables have examples too, but no intent.
                for intent in _under(entry, "intent")[:1]:
                    if not isinstance(intent, yaml.ScalarNode):
                        raise row_error(file.path, _line(intent), "the intent is not a name; give it one")
                    yield from ((intent.value, examples) for examples in _under(entry, "examples"))


def _under(node: yaml.Node, key: str) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return [value for name, value in pairs if name.value == key]


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _examples(file: TextFile, node: yaml.Node) -> Iterator[tuple[int, str | None]]:
    """None for a line that Rasa would leave out."""
    if isinstance(node, yaml.ScalarNode) and node.style != ">":
        for offset, line in enumerate(map(str.strip, node.value.split("\n")), 1):
            number = _line(node) + offset * (node.style == "|")
            yield number, line[1:] if line[:1] in ("-", "") else None
        return
    remedy = "write 'examples: |', and then '- text' on each line"
    if not isinstance(node, yaml.SequenceNode):
        raise row_error(file.path, _line(node), f"the examples are not a list; {remedy}")
    for item in node.value:
        example = next(iter(_under(item, "text")), item)
        if not isinstance(example, yaml.ScalarNode):
            raise row_error(file.path, _line(item), f"the example is not a text; {remedy}")
        yield _line(example) + (example.style == "|"), example.value
