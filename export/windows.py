"""Step 4: let the graph run on a short window and still give its full-length logits.

The trunk is local, so the frames that a text cannot reach are the same for every text. SVDCNN's head is
linear, so for any window L that covers the text and a margin, they add a constant:

    logits(text) = head_L(trunk(text[:L])) + [logits(blank) − head_L(trunk(blank[:L]))]

The baselines' heads are not linear. They get the whole row of frames, filled up with a blank text's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svdcnn.base.errors import SvdcnnError, require_int
from svdcnn.export.graph import EMBEDDING, Add, Average, Conv, Fill, Graph, GroupNorm, Join, MaxPool, Pick
from svdcnn.runtime.encoder import Floats, Ids


@dataclass(frozen=True)
class Reach:
    """Frame f depends on the ids from stride × f − before to stride × f + after."""

    stride: int
    before: int
    after: int

    @property
    def margin(self) -> int:
        """The padding that keeps each frame that sees the text from also seeing the window's end."""
        return self.before + self.after // self.stride * self.stride


def is_local(graph: Graph) -> bool:
    """GroupNorm's statistics span the padding, so every frame depends on every id."""
    return not any(isinstance(layer, GroupNorm) for layer in graph.trunk)


def reaches(graph: Graph) -> dict[str, Reach]:
    found = {EMBEDDING: Reach(1, 0, 0)}
    for layer in graph.trunk:
        seen = found[layer.source]
        if isinstance(layer, Conv | MaxPool):
            seen = Reach(
                seen.stride * layer.stride,
                seen.before + seen.stride * layer.padding,
                seen.after + seen.stride * (layer.kernel - 1 - layer.padding),
            )
        elif isinstance(layer, Add | Join):
            other = found[layer.shortcut]
            seen = Reach(seen.stride, max(seen.before, other.before), max(seen.after, other.after))
        found[layer.name] = seen
    return found


def reach(graph: Graph) -> Reach:
    return reaches(graph)[graph.last]


def margin(graph: Graph) -> int:
    """With tails no frame sees the window's end, so the window need only hold those that see the text."""
    return reach(graph).margin if graph.tail_rows is None else reach(graph).before


def with_windows(graph: Graph, *, tails: bool = False) -> Graph:
    """Make the graph resizable, unless it is too short for any window to help."""
    if not graph.trunk:
        return replace(graph, resizable=graph.stride < graph.length)
    blank = _blank(graph)
    if tails and reach(graph).before:
        tailed = _with_tails(graph, blank)
        graph = tailed if margin(tailed) + graph.stride < graph.length else graph
    if margin(graph) + graph.stride >= graph.length:
        return graph
    return replace(graph, pool=_windowed_pool(graph, blank), resizable=True)


def with_static_window(graph: Graph, window: int) -> tuple[Graph, int]:
    """Fix the input at `window` ids. Also returns how many characters of a text that leaves room for."""
    if window == graph.length:
        return graph, window
    if not graph.trunk:
        require_int("--window", window, 1, graph.length)
        return replace(graph, length=window), window
    shortest = min(graph.length, graph.steps(margin(graph) + 1) * graph.stride)
    if not shortest <= window < graph.length:
        raise SvdcnnError(
            f"--window must be from {shortest} to {graph.length} for this model, not {window}: "
            f"a shorter window than its length holds a margin of {margin(graph)} as well as the text"
        )
    pool = _windowed_pool(graph, _blank(graph))
    whole = window // graph.stride
    if isinstance(pool, Average):
        pool = replace(pool, members=pool.members[:, : graph.frames(window)])
    elif pool.fill:
        pool = replace(pool, fill=replace(pool.fill, kept=pool.fill.kept[: whole + 1]))
    return replace(graph, pool=pool, length=window), whole * graph.stride - margin(graph)


def with_offsets(graph: Graph, blank_logits: Floats, run: Callable[[Ids], Floats]) -> Graph:
    """Measure the offsets. `run` is the real engine on the same graph, whose offsets are still zero.

    `blank_logits` are PyTorch's, so in int8 the offsets also cancel the rounding error on the padding.
    """
    assert isinstance(graph.pool, Average) and graph.pool.offsets is not None
    offsets = graph.pool.offsets[: graph.steps() + 1].copy()
    shorter = range(graph.stride, graph.length, graph.stride) if graph.resizable else ()
    for window in (*shorter, graph.length):
        offsets[graph.steps(window)] = blank_logits - run(np.zeros((1, window), np.int32))
    return replace(graph, pool=replace(graph.pool, offsets=offsets))


def _blank(graph: Graph) -> dict[str, Floats]:
    """An empty text's activations at full length, [frames, channels]. Rounded once, so alike on any CPU."""
    from svdcnn.export.simulate import Simulator  # here, since a table is exported with no torch

    tensors = Simulator(graph, double=True)(np.zeros((1, graph.length), np.int32))
    return {name: tensor.T.float().numpy() for name, tensor in tensors.items()}


def _with_tails(graph: Graph, blank: dict[str, Floats]) -> Graph:
    """Pad each conv's right end with what the full-length network has there, in place of zeros.

    Row r is for a window r steps short of full length. Far from the end a blank text's frames are all alike,
    so the last row serves every shorter window.
    """
    seen, steps = reaches(graph), graph.steps()
    padded = [layer for layer in graph.trunk if isinstance(layer, Conv) and layer.padding]
    farthest = max(seen[conv.source].after for conv in padded)
    rows = min(steps, steps + 1 - (graph.length - farthest - 1) // graph.stride)
    ends = (steps - np.arange(rows)) * graph.stride

    def tail(conv: Conv) -> Floats:
        frames = np.pad(blank[conv.source], ((0, graph.stride), (0, 0)))
        following: Floats = frames[ends // seen[conv.source].stride]
        return following

    # The stem needs none where padding is embedded as zeros, as it is unless training moved it.
    tailed = {conv.name: replace(conv, tail=tail(conv)) for conv in padded if tail(conv).any()}
    trunk = tuple(tailed.get(layer.name, layer) for layer in graph.trunk)
    return replace(
        graph, trunk=trunk, tail_rows=np.minimum(steps - np.arange(steps + 1, dtype=np.int32), rows - 1)
    )


def _windowed_pool(graph: Graph, blank: dict[str, Floats]) -> Average | Pick:
    pool, steps = graph.pool, graph.steps()
    assert pool
    if isinstance(pool, Average):
        return replace(pool, offsets=np.zeros((steps + 1, graph.classes), np.float32))
    seen, frames = reach(graph), graph.frames()
    kept = np.clip(
        np.arange(steps + 1, dtype=np.int32) - (margin(graph) - seen.before) // seen.stride, 0, frames
    )
    kept[steps] = frames
    # The frames that see neither end are alike, so the first of them stands for all.
    firsts = np.arange(frames) * seen.stride
    inside = (firsts >= seen.before) & (firsts + seen.after < graph.length)
    distinct, rows = np.unique(np.where(inside, inside.argmax(), np.arange(frames)), return_inverse=True)
    return replace(pool, fill=Fill(kept, blank[graph.last][distinct], rows[pool.positions].astype(np.int32)))
