"""Step 2: let the graph run on a short window and still give its full-length logits.

The trunk is local and the head is linear. So the frames that a text cannot reach add the same amount
to every text's logits, and for any window L that covers the text and a margin:

    logits(text) = head_L(trunk(text[:L])) + [logits(blank) − head_L(trunk(blank[:L]))]
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svdcnn.export.graph import EMBEDDING, Add, Conv, Graph, GroupNorm, MaxPool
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


def reach(graph: Graph) -> Reach:
    reaches = {EMBEDDING: Reach(1, 0, 0)}
    for layer in graph.trunk:
        seen = reaches[layer.source]
        if isinstance(layer, Conv | MaxPool):
            seen = Reach(
                seen.stride * layer.stride,
                seen.before + seen.stride * layer.padding,
                seen.after + seen.stride * (layer.kernel - 1 - layer.padding),
            )
        elif isinstance(layer, Add):
            other = reaches[layer.shortcut]
            seen = Reach(seen.stride, max(seen.before, other.before), max(seen.after, other.after))
        reaches[layer.name] = seen
    return reaches[graph.trunk[-1].name]


def with_windows(graph: Graph, static: int | None = None) -> Graph:
    """Make the graph resizable, or fix it at `static` ids. Its offsets are zero until they are measured."""
    if static is not None:
        graph = replace(graph, length=static, shares=graph.shares[:, : graph.frames(static)])
    offsets = np.zeros((graph.frames() + 1, graph.classes), np.float32)
    return replace(graph, offsets=offsets, resizable=static is None)


def with_offsets(graph: Graph, blank_logits: Floats, run: Callable[[Ids], Floats]) -> Graph:
    """Measure the offsets. `run` is the real engine on the same graph with zero offsets.

    `blank_logits` are PyTorch's, so in int8 the offsets also cancel the rounding error on the padding.
    """
    assert graph.offsets is not None
    offsets = graph.offsets.copy()
    step = reach(graph).stride
    for window in (*range(step, graph.length, step), graph.length) if graph.resizable else (graph.length,):
        offsets[graph.frames(window)] = blank_logits - run(np.zeros((1, window), np.int32))
    return replace(graph, offsets=offsets)
