"""Deal one file's training rows to simulated clients."""

from collections import defaultdict

import numpy as np

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.base.terminal import counted
from svdcnn.corpus import Corpus, describe_row
from svdcnn.corpus.reader import labelled_by
from svdcnn.runtime.manifest import MAX_LENGTH
from svdcnn.training.dataset import Examples

MAX_CLIENTS = 100_000
SPLITS = ("even", "skew")
_CONCENTRATION = 0.3  # of the Dirichlet draw: a client gets most of its rows from a few labels


def partition(train: Examples, clients: int, split: str, seed: int) -> list[Examples]:
    require_int("--clients", clients, 1, MAX_CLIENTS)
    if split not in SPLITS:
        raise SvdcnnError(f"--split must be even or skew, not {split!r:.40}; for a column, use --split-by")
    if clients > len(train):
        raise SvdcnnError(f"{counted(len(train), 'training row')} cannot be dealt to {clients:,} clients")
    owners = np.arange(len(train)) % clients
    if split == "skew":
        generator = np.random.default_rng(seed)
        for label in np.unique(train.classes):
            rows = np.flatnonzero(train.classes[clients:] == label) + clients  # each keeps its first row
            owners[rows] = generator.choice(
                clients, len(rows), p=generator.dirichlet([_CONCENTRATION] * clients)
            )
    by_owner = np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum()[:-1])
    return [train.take(rows.tolist()) for rows in by_owner]


def by_column(train: Examples, corpus: Corpus, column: str) -> list[Examples]:
    """One client for each value in `column`."""
    places = defaultdict(list)
    for place, text in enumerate(train.texts):
        places[text].append(place)
    values = {row.number: row.label for row in labelled_by(corpus, column)}
    owned = defaultdict(list)
    for row in corpus:
        if row.label and (left := places.get(row.text[:MAX_LENGTH])):
            if not (value := values.get(row.number)):
                raise SvdcnnError(
                    f"{corpus.name}, row {describe_row(row.number, row.line)}: the column {column!r} is empty"
                )
            owned[value].append(left.pop())
    if len(owned) > MAX_CLIENTS:
        raise SvdcnnError(
            f"the column {column!r} has {len(owned):,} values, and the limit is {MAX_CLIENTS:,}"
        )
    return [train.take(rows) for _, rows in sorted(owned.items())]
