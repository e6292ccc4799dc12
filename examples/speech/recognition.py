"""Train a recogniser with CTC, and count its word errors."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

import torch
from torch import Tensor, nn

from examples.speech.conformer import BLANK
from examples.speech.digits import MELS, Recording, batches, utterances

Batch = tuple[Tensor, list[list[int]]]


def fit(
    model: nn.Module, recordings: Sequence[Recording], steps: int, rate: Callable[[float], float], seed: int
) -> None:
    """`rate` gives the learning rate from the share of the steps that is done. The model keeps its mode."""
    generator = random.Random(seed)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    for step, (features, digits) in enumerate(islice(_endless(recordings, generator), steps)):
        for sound in features:  # SpecAugment's frequency mask
            lowest = generator.randrange(MELS)
            sound[:, lowest : lowest + generator.randint(0, 6)] = 0
        chances = model(features).transpose(0, 1)
        targets = torch.tensor([digit for words in digits for digit in words])
        lengths = torch.full((len(digits),), len(chances)), torch.tensor([*map(len, digits)])
        optimizer.param_groups[0]["lr"] = rate(step / steps)
        optimizer.zero_grad()
        nn.functional.ctc_loss(chances, targets, *lengths, blank=BLANK).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()


def _endless(recordings: Sequence[Recording], generator: random.Random) -> Iterator[Batch]:
    while True:
        epoch = batches(utterances(recordings, generator), 8)
        yield from generator.sample(epoch, len(epoch))


def scorer(recordings: Sequence[Recording]) -> Callable[[nn.Module], float]:
    """The word error rate of greedy decoding, on the same utterances each time."""
    fixed = batches(utterances(recordings, random.Random(0)), 32)

    @torch.no_grad()
    def word_error_rate(model: nn.Module) -> float:
        errors = 0
        for features, digits in fixed:
            for path, said in zip(model.eval()(features).argmax(2).tolist(), digits, strict=True):
                errors += edit_distance([each for each, _ in groupby(path) if each != BLANK], said)
        return errors / len(recordings)

    return word_error_rate


def edit_distance(heard: Sequence[int], said: Sequence[int]) -> int:
    row = list(range(len(said) + 1))
    for word in heard:
        above, row = row, [row[0] + 1]
        for at, right in enumerate(said):
            row.append(min(above[at] + (word != right), above[at + 1] + 1, row[at] + 1))
    return row[-1]
