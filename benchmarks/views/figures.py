"""The page's charts. A section with nothing to show has none."""

from collections import defaultdict

from svdcnn.base.sizes import format_size
from svdcnn.base.terminal import phrase
from svdcnn.benchmarks import paper
from svdcnn.benchmarks.result import BenchResult
from svdcnn.benchmarks.views import findings
from svdcnn.benchmarks.views.findings import case_name, milliseconds, named_models
from svdcnn.report.charts import Axis, Bar, Bars, Plot, Series
from svdcnn.report.page import Figures


def trade_off(result: BenchResult) -> Figures:
    measure = findings.headline_measure(result)
    scores: list[Bar] = []
    sizes: list[Bar] = []
    times: list[Bar] = []
    for colour, (name, model) in enumerate(named_models(result).items()):
        if case := findings.fastest(model, measure):
            ms = findings.median(case, measure) or 0
            size = 4 * model.parameters if case.bytes is None else case.bytes
            sizes.append((name, size, format_size(size), colour))
            times.append((name, ms, f"{milliseconds(ms)} ms", colour))
            if (score := findings.accuracy(model, case)) is not None:
                scores.append((name, score, f"{score:.2%}", colour))
    where = "on texts" if measure is findings.ON_TEXTS else "at full length"
    rows = {"Accuracy": scores, "File size": sizes, f"Median latency {where}": times}
    charts = [Bars(title, bars) for title, bars in rows.items() if len(bars) > 1]
    return Figures("Accuracy, size and latency", charts, "Each model's fastest case.", shown=3)


def papers_trade_off(result: BenchResult) -> Figures:
    """Only of the paper's networks that are in the run, in the colours that they have in its charts."""
    points = [
        Series(f"{model.name} · {row.ag_news:.2f}%", [(row.storage_mb, row.cpu_ms)], colour)
        for colour, model in enumerate(named_models(result).values())
        if (row := findings.published(model))
    ]
    axes = Axis("S in MB, log scale", log=True), Axis("mean CPU ms at full length, log scale", log=True)
    charts = [Plot("", *axes, points, lines=False)] if len({point.name for point in points}) > 1 else []
    caption = f"The figures of {paper.CITATION}, with its AG News accuracies. They are not this run's."
    return Figures("The paper's size and latency", charts, caption)


def by_length(result: BenchResult) -> Figures:
    """A chart for each kind of case and a line for each model, or the other way round if that takes fewer."""
    named = named_models(result)
    curves = {
        (case_name(case), name): [(point.characters, point.median_ms) for point in case.by_length]
        for name, model in named.items()
        for case in findings.working(model)
        if case.by_length
    }
    kinds, colours = list(dict.fromkeys(kind for kind, _ in curves)), list(named)
    if len(named) < len(kinds):
        curves, colours = {(name, kind): points for (kind, name), points in curves.items()}, kinds
    lines = defaultdict(list)
    for (title, name), points in curves.items():
        lines[title].append(Series(name, points, colours.index(name)))
    every_time = [ms for points in curves.values() for _, ms in points]
    axes = Axis("characters", covers=[0]), Axis("median ms, log scale", log=True, covers=every_time)
    charts = [Plot(title, *axes, series) for title, series in lines.items()]
    charts.sort(key=lambda chart: min(line.points[-1][1] for line in chart.series))
    caption = "A line slopes where the model skips the padding after a short text. The charts share a scale."
    return Figures("Latency by text length", charts, caption)


def by_layer(result: BenchResult) -> Figures:
    charts = []
    for name, model in named_models(result).items():
        if not model.layers:
            continue
        ops: defaultdict[str, float] = defaultdict(float)
        for layer in model.layers:
            ops[layer.op] += layer.ms
        total = sum(ops.values()) or 1
        for title, times in (
            ("by layer", [(layer.name, layer.ms, layer.op) for layer in model.layers]),
            ("by each layer's main op", [(op, ms, op) for op, ms in ops.items()]),
        ):
            bars = [
                (label, ms, f"{ms:.3f} ms · {ms / total:.0%}", [*ops].index(op)) for label, ms, op in times
            ]
            charts.append(Bars(phrase("{}, {}", name, title), bars))
    caption = (
        "The int8 graph on ONNX Runtime, on the run's texts. Profiling adds a little time to each layer."
    )
    return Figures("Time by layer", charts, caption)
