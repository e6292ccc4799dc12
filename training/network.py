"""The network that a run starts from: a fresh one that is fitted to the data, or a checkpoint's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from svdcnn.base.errors import SvdcnnError
from svdcnn.export.pipeline import exported_bytes, with_ranges
from svdcnn.models import Checkpoint, Config, Ngrams, build
from svdcnn.models.architectures import ARCHITECTURES
from svdcnn.models.config import GateShape, require_choice
from svdcnn.models.network import Network, count_parameters
from svdcnn.models.ngram import MAX_ROWS, MULTIPLIERS
from svdcnn.models.predict import encoder_for
from svdcnn.models.residual import NormedConv
from svdcnn.models.svdcnn import SVDCNN, SeparableBlock
from svdcnn.models.weights import MAX_PARAMETERS, outline, without_gate
from svdcnn.runtime.encoder import UNKNOWN
from svdcnn.runtime.folding import alphabet_for, folding_for, normalize
from svdcnn.runtime.task import Task
from svdcnn.training.augment import is_spaced
from svdcnn.training.dataset import Dataset
from svdcnn.training.gate import gate_for
from svdcnn.training.recipes import PublishedRecipe, Recipe

BYTES = 1_000_000
_SAMPLE = 20_000
_MAX_ALPHABET = 4000
_LONG_TEXT = 128  # characters
_FEWEST_ROWS = 64
CONVS_SHARE = 0.3  # of the size. Past that, the rows that they displace are worth more.
_SLACK = 512  # bytes, for the manifest's threshold and the alignment of buffers


@dataclass(frozen=True)
class Shape:
    """What the user asked for. None leaves the choice to us."""

    arch: str | None = None
    depth: int | None = None
    width: float | None = None
    length: int | None = None
    norm: str | None = None
    max_size: int | None = None
    names: str = ""  # of the data's columns, which the file will hold too

    def __post_init__(self) -> None:
        if self.width is not None and not 1 / 64 <= self.width <= 8:
            raise SvdcnnError(
                f"--width is a multiple of the paper's widths, from 0.02 to 8, not {self.width:g}"
            )
        require_choice("--arch", self._arch, ARCHITECTURES)
        if self.depth is not None and not ARCHITECTURES[self._arch].depths:
            raise SvdcnnError(f"{self._arch} has one depth, so leave out --depth")
        config = self._config(
            ("a", "b"), 1.0
        )  # so that a wrong depth or length fails before the data is read
        if self.norm is not None and not config.stages:
            raise SvdcnnError(f"{self._arch} has no norms, so leave out --norm")
        if self.width is not None and not (config.stages or config.convs):
            raise SvdcnnError(f"{self._arch} has no convs, so leave out --width: --max-size sets its size")

    @property
    def _arch(self) -> str:
        """The default has only batch norm."""
        usual = "svdcnn" if (self.norm or "").lower() == "group" else next(iter(ARCHITECTURES))
        return (self.arch or usual).lower()

    def _config(self, labels: tuple[str, ...], width: float, **fields: Any) -> Config:
        name = self._arch
        if depths := ARCHITECTURES[name].depths:
            name += f"-{depths[0] if self.depth is None else self.depth}"
        fields |= {} if self.length is None else {"length": self.length}
        fields |= {} if self.norm is None else {"norm": self.norm.lower()}
        return Config.preset(name, labels=labels, width=self.width or width, **fields)

    def published(self, dataset: Dataset) -> Config:
        """For the paper's recipe, whose default is the paper's network."""
        shape = replace(self, arch=self.arch or "svdcnn")
        config = shape._config(dataset.labels, 1.0, multi_label=dataset.task.multi_label)
        if config.ngrams or self.max_size:
            raise SvdcnnError("the paper's recipe is for its own networks: leave out --recipe")
        return config

    def fitted(self, dataset: Dataset, warn: Callable[[str], None], *, taught: bool = False) -> Config:
        """The largest whose int8 file fits `max_size`. If none fits the default size, it warns."""
        row, limit = ARCHITECTURES[self._arch], self.max_size or BYTES
        texts = [normalize(text) for text in dataset.train.texts[:_SAMPLE]]
        if not any(text.strip() for text in texts):
            raise SvdcnnError("the texts hold only invisible characters: name the right column with --text")
        nearly_all = int(np.percentile([len(text) for text in texts], 99.5))
        length = self.length or int(np.clip(math.ceil(nearly_all / 32) * 32, row.shortest, row.longest))
        texts = [text[:length] for text in texts]
        alphabet = alphabet_for(texts, min(_MAX_ALPHABET, max(64, limit // 100)))
        fields = {"length": length, "alphabet": alphabet, "folding": folding_for(alphabet), **row.fields}
        fields["multi_label"] = dataset.task.multi_label
        configs = [
            self._config(dataset.labels, width, **fields) for width in row.widths[: 1 if self.width else None]
        ]
        if configs[0].ngrams:
            table = table_for(texts, dataset.task, limit, taught=taught)
            gate = gate_for(table, limit)
            return self._with_table([replace(each, ngrams=table, gate=gate) for each in configs], table, warn)
        if len(configs) == 1 and not self.max_size:
            return configs[0]
        for config in configs:
            if (size := most_bytes(config, self.names)) <= limit:
                return config
        self._too_large(size, warn)
        return config

    def _with_table(self, configs: Sequence[Config], table: Ngrams, warn: Callable[[str], None]) -> Config:
        """The convs get the widest of `configs` that keeps to their share, and the table gets the rest."""
        limit, least = self.max_size or BYTES, replace(table, rows=_FEWEST_ROWS)
        alone = replace(configs[0], arch="ngram", stages=(), ngrams=least)
        bare, dropped = most_bytes(alone, self.names), 0
        for config in configs:
            config = replace(config, ngrams=least)
            if (
                size := most_bytes(config, self.names) if config.stages else bare
            ) - bare <= CONVS_SHARE * limit:
                break
        else:
            if (self.arch, self.depth, self.width) == (None, None, None):
                config, size, dropped = alone, bare, size - bare
        if size > limit:
            self._too_large(size, warn)
        if dropped:
            warn(f"the convs would take {dropped:,} of the {limit:,} bytes, so this is the table alone")
        rows = _FEWEST_ROWS + (limit - size if size <= limit else limit) // table.width
        return replace(config, ngrams=with_rows(table, min(rows, table.rows)))

    def _too_large(self, smallest: int, warn: Callable[[str], None]) -> None:
        cause = f"the smallest {self._arch} for this data has {smallest:,} bytes"
        if self.max_size:
            raise SvdcnnError(f"{self.max_size:,} bytes is out of reach: {cause}")
        warn(f"it will not fit in a megabyte: {cause}")


def starting_network(
    whole: Dataset,
    shape: Shape,
    recipe: Recipe,
    source: Checkpoint | None,
    warn: Callable[[str], None],
    *,
    taught: bool,
) -> tuple[Network, GateShape | None]:
    """It is trained with no gate, and then gets one of the shape that comes with it."""
    if source:
        table, gate = source.model.config.ngrams, source.model.config.gate
        if table and not gate:
            gate = gate_for(table, table.rows * table.width)
            warn(f"the new model gains a gate against off-topic text, of about {gate.rows // 1000 + 2} KB")
        return relabelled(source.model, whole, warn), gate
    config = (
        shape.published(whole)
        if isinstance(recipe, PublishedRecipe)
        else shape.fitted(whole, warn, taught=taught)
    )
    model = at_usual_odds(fresh_network(replace(config, gate=None)), whole)
    deep = len(config.blocks) > len(config.stages)
    if deep and isinstance(model, SVDCNN) and config.length > recipe.zero_start_over:
        start_as_shortcuts(model)
    return model, config.gate


@torch.no_grad()
def start_as_shortcuts(model: SVDCNN) -> None:
    """Each block starts by adding nothing. Through many random ones, too little of a long text gets by."""
    for block in model.modules():
        if isinstance(block, SeparableBlock):
            block.pointwise2.norm.get_parameter("weight").zero_()


def table_for(texts: Sequence[str], task: Task, limit: int, *, taught: bool) -> Ngrams:
    """With the most rows that these texts have a use for. The rules were chosen on validation splits."""
    characters, labels = sum(map(len, texts)), len(task.labels)
    runs: tuple[int, ...] = (2, 3, 4, 5)
    word_runs: tuple[int, ...] = ()
    if not is_spaced(texts) and len(set("".join(texts[:1000]))) > 200:  # a character is nearly a word
        runs = (1, 2, 3)
    elif characters > _LONG_TEXT * len(texts) and is_spaced(texts):
        runs, word_runs = (5,), (7, 10)
    # A softmax needs one column fewer than it has labels. With many, rows are worth more than columns.
    # A teacher brings more words, and so needs more rows still.
    usual = round((32 if taught else 96 if task.multi_label else 48) * min(1, limit / BYTES) ** 0.35)
    width = max(1, min(labels - (not task.multi_label), usual, limit // (3 * labels)))
    rows = MAX_ROWS if taught or len(texts) == _SAMPLE else 2 * characters * len(runs + word_runs)
    return Ngrams(runs=runs, word_runs=word_runs, rows=min(rows, MAX_ROWS), width=width)


def with_rows(table: Ngrams, most: int) -> Ngrams:
    """A count that a multiplier divides would hash that place's characters to only a few rows."""
    rows = max(most, _FEWEST_ROWS)
    while any(rows % each == 0 for each in MULTIPLIERS[1:]):
        rows -= 1
    return replace(table, rows=rows)


@torch.no_grad()
def most_bytes(config: Config, credit: str = "") -> int:
    """Of the file that `svdcnn export --int8` writes for such a network, in the larger of the two formats.

    It is measured on a real export. The weights are random, since equal ones would be stored only once.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = fresh_network(config).eval()
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.01)
        if config.gate:
            model.get_buffer("gate.table").normal_()
        for unit in model.modules():
            if isinstance(unit, NormedConv):  # or a deep network's activations overflow
                unit.norm.get_parameter("weight").mul_(0.5)
            elif isinstance(unit, torch.nn.Embedding):
                unit.weight[0] = 0
    thresholds = (0.25,) * len(config.labels) if config.multi_label else ()
    sized = with_ranges(Checkpoint(model, credit=credit, thresholds=thresholds), [config.alphabet[:64]])
    return _SLACK + exported_bytes(sized, drop_idle=False)


@torch.no_grad()
def at_usual_odds(model: Network, dataset: Dataset) -> Network:
    """A multi-label model starts from how often each label is given, which is slow to learn."""
    if model.config.multi_label:
        counts = torch.from_numpy(dataset.train.members(len(dataset.labels)).sum(0))
        for layer in model.output_layers():
            layer.bias.copy_(((counts + 0.5) / (len(dataset.train) + 1)).logit())
    return model


def fresh_network(config: Config) -> Network:
    if (count := count_parameters(outline(config))) > MAX_PARAMETERS:
        raise SvdcnnError(f"that network has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    return build(config)


@torch.no_grad()
def relabelled(old: Network, dataset: Dataset, warn: Callable[[str], None]) -> Network:
    """A label that `old` knows keeps its weights, and a new one starts as the average of them all.

    It has no gate, since the old one would turn the new texts away.
    """
    old = without_gate(old)
    model = build(replace(old.config, labels=dataset.labels, multi_label=dataset.task.multi_label))
    for ours, theirs in zip(model.state_dict().values(), old.state_dict().values(), strict=True):
        if ours.shape == theirs.shape:
            ours.copy_(theirs)
    known = {label.casefold(): index for index, label in enumerate(old.config.labels)}
    for head, source in zip(model.output_layers(), old.output_layers(), strict=True):
        for ours, theirs in zip(head.parameters(), source.parameters(), strict=True):
            average = theirs.mean(0)
            for index, label in enumerate(dataset.labels):
                ours[index] = theirs[known[label.casefold()]] if label.casefold() in known else average
    if lost := len(known.keys() - {label.casefold() for label in dataset.labels}):
        warn(f"{lost} of the checkpoint's labels are not in the data, so the new model does not have them")
    if (table := model.config.ngrams) and 2 * table.width < min(len(dataset.labels) - 1, 32):
        warn(f"the checkpoint's table has {table.width} columns, too few for these labels: train a new model")
    unknown = np.mean(np.concatenate([*map(encoder_for(model), dataset.train.texts[:1000])]) == UNKNOWN)
    if unknown > 0.1:
        warn(f"{unknown:.0%} of the data's characters are not in the checkpoint's alphabet: leave out --from")
    return model
