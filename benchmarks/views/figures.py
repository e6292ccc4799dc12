"""The page's charts. A section with nothing to show is None."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from svdcnn.base.sizes import format_size
from svdcnn.benchmarks import paper
from svdcnn.benchmarks.result import BenchResult, Model
from svdcnn.benchmarks.views import findings
from svdcnn.benchmarks.views.wording import case_name, milliseconds, named_models
from svdcnn.report.axes import Axis, shorten
from svdcnn.report.charts import Bar, Line, Point, bar_chart, line_chart, scatter_chart
from svdcnn.report.page import folded, section, side_by_side

_NAME_WIDTH = 120
_LENGTH = Axis("characters", from_zero=True)
_LATENCY = Axis("median ms, log scale", log=True)


def trade_off(result: BenchResult) -> Element | None:
    measure = findings.headline_measure(result)
    by_size, by_accuracy = [], []
    for colour, (name, model) in enumerate(named_models(result).items()):
        if not (case := findings.fastest(model, measure)):
            continue
        ms, score = findings.median(case, measure) or 0, findings.accuracy(model, case)
        size = 4 * model.parameters if case.bytes is None else case.bytes
        detail = f"{name} on {case_name(case)}, {format_size(size)}, {milliseconds(ms)} ms"
        short = shorten(name.removesuffix(".safetensors"), _NAME_WIDTH)
        label = short if score is None else f"{short} · {score:.2%}"
        by_size.append(Point(size / 1e6, ms, label, detail, colour, hollow=score is None))
        if score is not None:
            by_accuracy.append(Point(ms, 100 * score, f"{short} · {format_size(size)}", detail, colour))
    where = "on texts" if measure is findings.ON_TEXTS else "at full length"
    size_axis = Axis("file size in MB, log scale", log=True)
    ours = scatter_chart(f"This run: fastest cases, {where}", size_axis, _LATENCY, by_size)
    if ours is None:
        return None
    ranked = scatter_chart("This run: accuracy", _LATENCY, Axis("accuracy, %"), by_accuracy)
    charts = side_by_side(ours, ranked if len(by_accuracy) > 1 else None, _papers_trade_off(result))
    caption = "Lower left is smaller and faster. A label gives the accuracy, where there is one."
    if len(by_accuracy) < len(by_size):
        caption += " A hollow point has none: its model is untrained, or the run had no labelled data."
    return section("Size, latency and accuracy", charts, caption=caption)


def _papers_trade_off(result: BenchResult) -> Element | None:
    """Each network has the colour of the same one in our chart, and any other gets a colour of its own."""
    names = [model.name if findings.published(model) else None for model in result.models]
    names += [name for name in paper.PAPER if name not in names]
    points = [
        Point(
            row.storage_mb,
            row.cpu_ms,
            f"{name} · {row.ag_news:.2f}%",
            f"{name}, S = {row.storage_mb:.2f} MB, {row.cpu_ms:.2f} ms",
            names.index(name),
        )
        for name, row in paper.PAPER.items()
    ]
    axes = Axis("S in MB, log scale", log=True), Axis("mean ms at full length, log scale", log=True)
    return scatter_chart("The paper: CPU time, AG News accuracy", *axes, points)


def by_length(result: BenchResult) -> Element | None:
    """A chart for each kind of case and a line for each model, or the other way round if that takes fewer."""
    named = named_models(result)
    curves = {
        (case_name(case), name): [(each.characters, each.median_ms) for each in case.by_length]
        for name, model in named.items()
        for case in findings.working(model)
        if case.by_length
    }
    kinds, colours = list(dict.fromkeys(kind for kind, _ in curves)), list(named)
    if len(named) < len(kinds):
        curves, colours = {(name, kind): points for (kind, name), points in curves.items()}, kinds
    lines: dict[str, list[Line]] = {}
    for (title, name), points in curves.items():
        lines.setdefault(title, []).append(Line(name, points, colours.index(name)))
    shared = replace(_LATENCY, covers=tuple(ms for points in curves.values() for _, ms in points))
    fastest_first = sorted(lines, key=lambda title: min(line.points[-1][1] for line in lines[title]))
    drawn = (line_chart(title, _LENGTH, shared, lines[title]) for title in fastest_first)
    if not (charts := [chart for chart in drawn if chart is not None]):
        return None
    shown, rest = charts[:2], charts[2:]
    more = folded(f"{len(rest)} more, on the same scale", side_by_side(*rest)) if rest else None
    caption = (
        "A line slopes where the model skips the padding after a short text, and is flat where it cannot."
    )
    return section("Latency by text length", side_by_side(*shown), more, caption=caption)


def by_layer(result: BenchResult) -> Element | None:
    profiled = [(name, model) for name, model in named_models(result).items() if model.layers]
    folds = [folded(name, _layers(model), shown=index == 0) for index, (name, model) in enumerate(profiled)]
    caption = (
        "The int8 graph on ONNX Runtime, on the run's texts. Profiling adds a little time to each layer."
    )
    return section("Time by layer", *folds, caption=caption) if folds else None


def _layers(model: Model) -> Element:
    total = sum(layer.ms for layer in model.layers) or 1
    ops = dict.fromkeys((layer.op for layer in model.layers), 0.0)
    for layer in model.layers:
        ops[layer.op] += layer.ms

    def bar(label: str, ms: float, op: str) -> Bar:
        return Bar(label, ms, f"{ms:.3f} ms · {ms / total:.0%}", op)

    return side_by_side(
        bar_chart("By layer, in order", (bar(layer.name, layer.ms, layer.op) for layer in model.layers)),
        bar_chart("By each layer's main op", (bar(op, ms, op) for op, ms in ops.items())),
    )
