"""`svdcnn predict` and `svdcnn inspect`. They import torch only when they are given a checkpoint."""

import codecs
import difflib
import heapq
import io
import json
import os
import re
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from svdcnn.base import options, win32
from svdcnn.base.command import run
from svdcnn.base.errors import SvdcnnError
from svdcnn.base.sizes import storage_mb
from svdcnn.base.terminal import counted, note, print_json, printable
from svdcnn.loading import EngineOption, is_exported, load_classifier
from svdcnn.runtime.classifier import Classifier, Prediction
from svdcnn.runtime.inspection import Inspection, inspect_model

if TYPE_CHECKING:  # texts on stdin need neither, and start sooner without them
    from svdcnn.corpus import Row
    from svdcnn.labelling import Labelling

_MODEL_SUFFIXES = (".tflite", ".onnx", ".svdcnn", ".safetensors", ".pt", ".pth")
_SHOWN = 60  # characters of each text
_SHOWN_WORDS = 10  # of an explanation
_BATCH = 1024  # the most texts that are classified at once
_CHUNK = 65_536  # the most bytes that are read from stdin at once
_MAX_LINE = 1_000_000  # characters; the rest of a longer line is far past any model's length
_JSON_BOOLEANS = ("false", "true")

Writer = Callable[[str, Prediction], str]  # of a text and its answer


def predict(
    arguments: Annotated[list[str] | None, Argument(metavar="[MODEL] [TEXT]...", show_default=False)] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Classify each row of this file.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write --data's rows and answers, as .csv or .xlsx."),
    ] = None,
    least_sure: Annotated[
        int | None, Option(metavar="N", min=1, help="Write only the N rows that are most worth labelling.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show each word's weight for the label.")] = False,
    top: Annotated[int, Option(metavar="K", min=1, help="Show the K best labels.")] = 1,
    threshold: options.Threshold = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    engine: EngineOption = None,
    threads: options.Threads = 1,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Classify the texts given, the rows of --data, or else each line of stdin.

    MODEL is an exported file or a checkpoint. Leave it out for the built-in model of 60 intents.
    An answer is marked (unsure) below the threshold, and (truncated) if the model read only the text's start.
    """
    model, texts = _model_and_texts(arguments or [], has_data=data is not None)
    for mistake, message in (
        (texts and data, "give texts or --data, not both"),
        (
            not data and (text or label),
            "--text and --label name columns of --data; give texts to classify after the model",
        ),
        (least_sure and not output, "--least-sure chooses rows for a file: add --data FILE -o next.csv"),
        (output and not data, "-o writes the rows of a file: name that file with --data"),
        (output and (explain or top > 1), "--explain and --top are printed: leave them out, or leave out -o"),
    ):
        if mistake:
            raise SvdcnnError(message)
    if data and output:
        from svdcnn.labelling import label_file

        done = label_file(
            model,
            data,
            output,
            least_sure=least_sure,
            text=text,
            label=label,
            encoding=encoding,
            threshold=threshold,
            engine=engine,
            threads=threads,
        )
        _report_labelling(done, chosen=least_sure is not None, as_json=as_json)
        return
    classifier = load_classifier(model, engine=engine, threads=threads, threshold=threshold, prefer_core=True)
    write = (_json_writer if as_json else _line_writer)(classifier.labels, top)
    if explain:
        write = (_with_words_as_json if as_json else _with_words)(classifier, write)
    if data:
        from svdcnn.corpus import Corpus

        corpus = Corpus(
            data,
            text=text,
            label=label,
            encoding=encoding,
            multi_label=True,  # the file's labels play no part, so several on a row do no harm
            keep_empty=True,  # so that the answers can be pasted beside the rows
            text_columns=classifier.manifest.text_columns,
            label_column=classifier.manifest.label_column,
        )
        rows = iter(corpus)
        while batch := list(islice(rows, _BATCH)):
            lines = _answer_lines(classifier, write, [row.text for row in batch])
            _print(map(_with_row, lines, batch) if as_json else lines)
        for message in corpus.notes:
            note(message)
        return
    for arrived in [texts] if texts else _stdin_lines(encoding or "utf-8-sig"):
        for start in range(0, len(arrived), _BATCH):
            _print(_answer_lines(classifier, write, arrived[start : start + _BATCH]))


def _report_labelling(done: "Labelling", *, chosen: bool, as_json: bool) -> None:
    for message in done.notes:
        note(message)
    if as_json:
        print_json(asdict(done))
        return
    rows = f"{done.written:,} of {counted(done.rows, 'row')}" if chosen else counted(done.rows, "row")
    print(printable(f"Wrote {done.path}: {rows}, {done.unsure:,} unsure"))
    if chosen:
        print(f"Correct its column {done.label_column!r}, and then train on it.")


def _answer_lines(classifier: Classifier, write: Writer, texts: Sequence[str]) -> Iterator[str]:
    return map(write, texts, classifier.predict_many(texts))


def _print(lines: Iterable[str]) -> None:
    print("\n".join(lines), flush=True)  # the other end of a pipe may be waiting for these


def _json_writer(names: Sequence[str], top: int) -> Writer:
    """Return what writes an answer as one line of JSON. The json module would take longer than the model."""
    quoted = {name: json.dumps(name) for name in names}

    def write(text: str, answer: Prediction) -> str:
        line = (
            f'{{"label": {quoted[answer.label]}, "score": {answer.score!r}, '
            f'"unsure": {_JSON_BOOLEANS[answer.unsure]}, '
            f'"labels": [{", ".join(map(quoted.__getitem__, answer.labels))}], '
            f'"truncated": {_JSON_BOOLEANS[answer.truncated]}'
        )
        if top > 1:
            best = [{"label": name, "score": score} for name, score in islice(answer.scores.items(), top)]
            line += f', "top": {json.dumps(best)}'
        return line + "}"

    return write


def _with_row(answer: str, row: "Row") -> str:
    """Add the row's place to an answer's JSON."""
    place = f', "row": {row.number}' + (f', "line": {row.line}' if row.line else "")
    return f"{answer[:-1]}{place}}}"


def _line_writer(names: Sequence[str], top: int) -> Writer:
    """Return what writes an answer as cells with tabs between them.

    A text's several labels share one cell, as do their scores, so that every line has the same columns.
    """
    shown = {name: printable(name) for name in names}

    def write(text: str, answer: Prediction) -> str:
        labels = answer.labels
        if top > 1:
            best = islice(answer.scores.items(), top)
            line = "\t".join([f"{shown[name]}\t{score:.4f}" for name, score in best])
        elif not labels or labels == (answer.label,):
            line = f"{shown[answer.label]}\t{answer.score:.4f}"
        else:
            scores = ",".join([f"{answer.scores[name]:.4f}" for name in labels])
            line = f"{','.join(map(shown.__getitem__, labels))}\t{scores}"
        start = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
        line = f"{line}\t{start if start.isprintable() else printable(start)}"
        if not labels:
            line += "\t(unsure)"
        return f"{line}\t(truncated)" if answer.truncated else line

    return write


def _with_words(classifier: Classifier, write: Writer) -> Writer:
    """Return a writer that adds a line for each of the words that weigh most, for the label or against it."""

    def explained(text: str, answer: Prediction) -> str:
        words = classifier.explain(text, answer.label)
        heaviest = heapq.nlargest(_SHOWN_WORDS, words, key=lambda word: abs(word.weight))
        lines = [
            f"{word.weight:+8.2f}  {printable(word.text[:_SHOWN])}{'...' * (len(word.text) > _SHOWN)}"
            for word in sorted(heaviest, key=lambda word: -word.weight)
        ]
        if rest := len(words) - len(heaviest):
            weight = sum(word.weight for word in words) - sum(word.weight for word in heaviest)
            lines.append(f"{weight:+8.2f}  ({counted(rest, 'other word')})")
        return "\n".join([write(text, answer), *lines])

    return explained


def _with_words_as_json(classifier: Classifier, write: Writer) -> Writer:
    """Return a writer that adds every word, and the text that their places count in."""

    def explained(text: str, answer: Prediction) -> str:
        found = classifier.explain(text, answer.label)
        added = {"text": text, "bias": found.bias, "words": [word._asdict() for word in found]}
        return f"{write(text, answer)[:-1]}, {json.dumps(added)[1:]}"

    return explained


def _model_and_texts(arguments: list[str], *, has_data: bool) -> tuple[Path | None, list[str]]:
    """The model is None where the built-in one is meant."""
    if not arguments:
        return None, []
    first, *rest = arguments
    if has_data or os.path.lexists(first) or _is_spelt_as_path(first):
        return Path(win32.file_name(first)), rest
    # A file's name may be one bare word too, so that is a text only where nothing else could be.
    if re.fullmatch(r"[\w-]+", first, re.ASCII) and (rest or _stdin_is_redirected()):
        raise SvdcnnError(
            f"cannot read {first}: there is no such model. "
            "For the built-in model, put a text's words in quotes, or give the texts on stdin"
        )
    return None, arguments


def _is_spelt_as_path(argument: str) -> bool:
    """True of `models/news` and `my news.tflte`, but not of `wake me at 6.30` or `play AC/DC`."""
    if len(argument.split()) == 1:
        return re.search(r"[/\\]|\.[A-Za-z]", argument) is not None
    slashed = argument.replace("\\", "/")
    if slashed.startswith(("./", "../", "~/")) or os.path.lexists(slashed.rpartition("/")[0]):
        return True
    return bool(difflib.get_close_matches(Path(argument).suffix.lower(), _MODEL_SUFFIXES, cutoff=0.75))


def _stdin_is_redirected() -> bool:
    """From a file or a pipe, and not from a terminal or /dev/null."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError):  # it is closed, or has no descriptor
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def _stdin_lines(encoding: str) -> Iterator[list[str]]:
    """Yield the lines that have arrived, without waiting for more.

    Blank ones count, so that line n of the output answers line n of the input. A lone \\r ends no line.
    """
    if sys.stdin is None:
        raise SvdcnnError("stdin is closed: give the texts as arguments, or with --data")
    if sys.stdin.isatty():
        note(f"type one text a line, and {win32.end_of_input_keys()} to finish")
    try:
        "".encode(encoding)  # which refuses a codec that is not for text, such as hex
        decoder, unfinished = codecs.getincrementaldecoder(encoding)(), ""
        while chunk := cast(io.BufferedReader, sys.stdin.buffer).read1(_CHUNK):
            *lines, rest = decoder.decode(chunk).split("\n")
            if lines:
                lines[0], unfinished = (unfinished + lines[0])[:_MAX_LINE], ""
                yield [line.removesuffix("\r") for line in lines]
            unfinished += rest[: _MAX_LINE - len(unfinished)]
        if last := unfinished + decoder.decode(b"", final=True):
            yield [last.removesuffix("\r")]
    except LookupError as error:
        raise SvdcnnError(f"{encoding!r} is not a text encoding: try utf-8, utf-16 or cp1252") from error
    except UnicodeError as error:
        raise SvdcnnError("stdin is in another encoding: name it with --encoding, or use --data") from error


def inspect(
    model: Annotated[
        Path | None,
        Argument(metavar="[MODEL]", help="An exported file, or a checkpoint. [default: the built-in]"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show a model's manifest, its ops, and where its bytes go."""
    from svdcnn.report.page import Table, print_facts, print_table

    found = inspect_model(model) if model and is_exported(model) else _inspect_checkpoint(model)
    if as_json:
        print_json(asdict(found))
        return
    print_facts(str(model or "The built-in model"), _facts(found))
    print_table(Table("", ("op", "count"), [(op, str(count)) for op, count in found.ops.items()]))
    rows = [(part, f"{size:,}", f"{size / found.bytes:.1%}") for part, size in found.parts.items()]
    print_table(Table("", ("part", "bytes", "share"), rows))


def _facts(found: Inspection) -> dict[str, str]:
    manifest = found.manifest
    labels = [
        f"{name} ({needed:g})" for name, needed in zip(manifest.labels, manifest.thresholds, strict=False)
    ]
    facts = {
        "model": f"{manifest.name}, {manifest.precision}, {found.format}",
        "parameters": f"{manifest.parameters:,} (S = {storage_mb(manifest.parameters):.2f} MB)",
        "bytes": f"{found.bytes:,}",
        "input": manifest.describe_input(core=found.format == "svdcnn"),
        "alphabet": f"{len(manifest.alphabet)} characters{', lower-cased' if manifest.lowercase else ''}",
        "answer": "multi-label: each label that reaches its threshold" if manifest.multi_label else "",
        "unsure": manifest.describe_unsure(),
        "label thresholds": manifest.describe_label_thresholds(),
        "labels": f"{len(manifest.labels)}: {', '.join(labels or manifest.labels)}",
        "text columns": ", ".join(manifest.text_columns),
        "label column": manifest.label_column,
        "credit": manifest.credit,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _inspect_checkpoint(checkpoint: Path | None) -> Inspection:
    from svdcnn.export.pipeline import convert
    from svdcnn.models import Checkpoint

    content = convert(Checkpoint.load(checkpoint), "tflite").content
    note("this is a checkpoint, so the ops and bytes are those of its float TFLite export")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.tflite")
        path.write_bytes(content)
        return inspect_model(path)


def predict_main() -> None:
    run(predict)


def inspect_main() -> None:
    run(inspect)
