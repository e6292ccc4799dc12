"""Where the parts of a TFLite file run when it is loaded on a GPU. tflite_static.py makes it so."""

from dataclasses import dataclass

from svdcnn.export.graph import Graph, Pick


@dataclass(frozen=True)
class Placement:
    gpu: tuple[str, ...]
    cpu: tuple[str, ...]

    def describe(self) -> str:
        if not self.gpu:
            return "the CPU; for a GPU, export with --window"
        if not self.cpu:
            return "the CPU, or a GPU with every op"
        return f"the CPU, or a GPU with these left to the CPU: {', '.join(self.cpu)}"


def placement_of(graph: Graph, format: str) -> Placement | None:
    """On LiteRT 2's GPU accelerator, and so None for other formats."""
    if format != "tflite":
        return None
    k_max = isinstance(graph.pool, Pick) and graph.pool.reduce == "k-max"
    # A GPU takes one stretch of ops: the one with the convs, or else all that follows the table's look-ups.
    on_gpu = {"n-gram table": False} if graph.lookup else {}
    if graph.gate:
        on_gpu["gate"] = False
    if graph.trunk:
        on_gpu |= {"embedding": not graph.lookup, "convs": True}
    if k_max:
        on_gpu["k-max pooling"] = False
    on_gpu["head"] = not k_max
    gpu = tuple(part for part, there in on_gpu.items() if there and not graph.resizable)
    return Placement(gpu, tuple(part for part in on_gpu if part not in gpu))
