"""python -m svdcnn.training.benchmark"""

import random
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Annotated, cast

import torch
from typer import Argument, Option

from svdcnn.base import options
from svdcnn.base.command import run
from svdcnn.base.terminal import Progress, progress_bar
from svdcnn.benchmarks.peers.entrants import fasttext_entrant
from svdcnn.benchmarks.peers.environments import Environment
from svdcnn.benchmarks.timing import Job, interleave
from svdcnn.corpus import Corpus
from svdcnn.models.predict import encoder_for
from svdcnn.report.table import print_facts
from svdcnn.runtime.samples import sample_rows
from svdcnn.training.augment import mistyped
from svdcnn.training.batches import Batch, Batches
from svdcnn.training.dataset import MAX_ROWS, Dataset, read_dataset
from svdcnn.training.evaluation import texts_to_score
from svdcnn.training.learners import NetworkLearner
from svdcnn.training.recipes import Recipe
from svdcnn.training.shape import BYTES, Shape
from svdcnn.training.start import fresh_network, learner_for
from svdcnn.training.tfidf import Tfidf

_BATCHES = 32


def benchmark(
    data: Annotated[Path, Argument(metavar="DATA")],
    fasttext: Annotated[
        Path | None, Option(metavar="TEST", help="Tune fastText to a megabyte, and score it on this file.")
    ] = None,
    fasttext_seconds: Annotated[int, Option(metavar="N", min=1, help="For its autotune.")] = 300,
    length: Annotated[int, Option(metavar="N", help="The full length.")] = 1024,
    folder: Annotated[Path, Option(metavar="PATH", help="Keeps fastText.")] = Path("build/peers"),
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
) -> None:
    """Time training with and without windows, or else score fastText as svdcnn-train scores itself."""
    corpus = Corpus(data, text=text, label=label)
    dataset = read_dataset(corpus, seed=0)
    with progress_bar() as progress:
        if fasttext:
            progress("tuning fastText", 0, 1)
            test = Corpus(fasttext, text=text, label=label)
            facts = _fasttext(corpus, dataset, test, Environment(folder, "fasttext"), fasttext_seconds)
        else:
            facts = _windows(dataset, length, progress)
    print_facts(data.name, facts)


def _windows(dataset: Dataset, length: int, progress: Progress) -> dict[str, str]:
    """Both take the same batches of whole texts, with the same kernels, in float."""
    recipe, config = Recipe(augment=False), Shape(length=length).fitted(dataset)
    usual = dataset.train.usual_length(length)
    cut, whole = (
        learner_for(fresh_network(config), usual, each, fresh=True)
        for each in (recipe, replace(recipe, windows=False))
    )
    stream = Batches(dataset, encoder_for(cut.model), recipe, Tfidf(dataset, 0).probabilities, seed=0)
    batches = [*islice(stream.starting_at(0), _BATCHES)]
    jobs = [Job(_stepper(each, recipe), batches, _BATCHES) for each in (cut, whole)]
    interleave(jobs, progress=progress)
    fast, slow = (1000 * recipe.batch / fmean(job.milliseconds) for job in jobs)
    return {
        "with windows": f"{fast:,.0f} texts a second",
        f"at {length:,} characters": f"{slow:,.0f} texts a second",
        "speed": f"{fast / slow:.1f}×, on {torch.get_num_threads()} threads",
    }


def _stepper(learner: NetworkLearner, recipe: Recipe) -> Callable[[Batch], None]:
    optimizer = recipe.optimizer(learner.train())

    def step(batch: Batch) -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(learner(batch.ids), torch.from_numpy(batch.targets)).backward()
        optimizer.step()

    return step


def _fasttext(
    corpus: Corpus, dataset: Dataset, test: Corpus, environment: Environment, seconds: int
) -> dict[str, str]:
    texts, answers = texts_to_score(dataset, test)
    environment.install()
    with tempfile.TemporaryDirectory() as built:
        rows = sample_rows(corpus, MAX_ROWS)
        tuned = fasttext_entrant(environment, Path(built), dataset.labels, rows, texts, BYTES, seconds)
    generator = random.Random(0)
    clean, noisy = (
        answers.accuracy([cast(int, tuned.timed(each)) for each in given])
        for given in (texts, [mistyped(each, generator) for each in texts])
    )
    return {"fastText": f"{tuned.bytes:,} bytes", "accuracy": f"{clean:.1%}", "with typos": f"{noisy:.1%}"}


if __name__ == "__main__":
    run(benchmark)
