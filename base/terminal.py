"""Words for people. Results go to stdout, and all else to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

# Called with what is being done, how much of it is finished, and how much there is.
Progress = Callable[[str, int, int], None]

T = TypeVar("T")

# Controls, line breaks, the marks that reorder a line, and what is no character at all.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun: "1 step", "1,200 steps"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def note(message: str, kind: str = "note") -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    """One line of ASCII, so it survives any terminal and any locale."""
    print(json.dumps(value, default=str, allow_nan=False))


def no_progress(task: str, done: int, total: int) -> None:
    """The default for Python callers."""


def tracked(items: Sequence[T], task: str, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        if done % 16 == 0:
            progress(task, done, len(items))
        yield item


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line for each task."""
    if not sys.stderr.isatty():
        started: set[str] = set()

        def log(task: str, done: int, total: int) -> None:
            if task not in started:
                started.add(task)
                print(f"{printable(task)}...", file=sys.stderr, flush=True)

        yield log
        return

    from rich import console, progress

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    # It redraws only when called: a drawing thread would disturb whatever is being timed.
    with progress.Progress(
        *columns,
        progress.TaskProgressColumn(),
        console=console.Console(stderr=True),
        transient=True,
        auto_refresh=False,
    ) as bar:
        line = bar.add_task("")
        yield lambda task, done, total: bar.update(
            line, description=printable(task), completed=done, total=total, refresh=True
        )


class Phrase(str):
    """A string that remembers which of its parts are users' texts. `phrase` and `joined` make one."""

    parts: tuple[str, ...]  # our words and a user's text, by turns


def phrase(template: str, *texts: str) -> Phrase:
    """Put a user's text in place of each `{}`, so that a page can isolate it."""
    first, *words = template.split("{}")
    parts = first, *(part for pair in zip(texts, words, strict=True) for part in pair)
    made = Phrase("".join(parts))
    made.parts = parts
    return made


def joined(separator: str, texts: Iterable[str]) -> Phrase:
    """Join users' texts, so that a page can isolate each of them."""
    listed = list(texts)
    return phrase(separator.join(["{}"] * len(listed)), *listed)
