"""A ranking or a shrinking, as tables and as a page."""

from xml.etree.ElementTree import Element

from svdcnn.layers.ablation import Ranking
from svdcnn.layers.shrinker import Shrinking
from svdcnn.layers.survey import Survey
from svdcnn.report.axes import Axis
from svdcnn.report.charts import Point, scatter_chart
from svdcnn.report.heat_map import heat_map
from svdcnn.report.page import page, section, side_by_side, table_section
from svdcnn.report.table import MISSING, Table

_RESETS = (
    "Each layer is reset alone, with its norms' running statistics, and nothing is retrained. "
    "A block's shortcut conv is a layer apart."
)


def facts(done: Survey | Shrinking) -> dict[str, str]:
    if isinstance(done, Survey):
        return {"model": done.name, "accuracy": f"{done.ranking.score:.1%} on {done.rows:,} texts"}
    return {
        "model": done.name,
        "limit": f"{done.limit:,} bytes",
        "recovery": f"{done.steps:,} steps, {done.seconds / 60:.1f} minutes in all",
    }


def tables(done: Survey | Shrinking) -> list[Table]:
    return [
        *([_ranked(done.ranking)] if done.ranking else ()),
        *(_shrunk(done) if isinstance(done, Shrinking) else ()),
    ]


def html_page(done: Survey | Shrinking) -> str:
    notes = [Table("Notes", ("",), [(note,) for note in done.notes])] if done.notes else []
    return page(
        f"Layers of {done.path.name}",
        facts(done),
        *map(table_section, (*tables(done), *notes)),
        *(_pictures(done.ranking) if done.ranking else ()),
    )


def _ranked(ranking: Ranking) -> Table:
    rows = [
        (
            layer.name,
            f"{layer.parameters:,}",
            f"{100 * layer.harm:.1f} ± {100 * layer.spread:.1f}",
            MISSING if layer.reinitialised is None else f"{100 * (ranking.score - layer.reinitialised):.1f}",
            MISSING if layer.moved is None else f"{layer.moved:.1f}",
            MISSING if layer.moved_relative is None else f"{layer.moved_relative:.2f}",
        )
        for layer in ranking.layers
    ]
    caption = f"Points of accuracy lost, of {100 * ranking.score:.1f}. {_RESETS}"
    if ranking.correlation is not None and ranking.correlation_relative is not None:
        caption += (
            f" Its rank correlation with how far the weights moved is {ranking.correlation:.2f}, "
            f"or {ranking.correlation_relative:.2f} relative to their size."
        )
    columns = ("layer", "parameters", "random weights", "initial weights", "moved", "relative")
    return Table("Layers, the most critical first", columns, rows, caption).without_empty_columns()


def _shrunk(done: Shrinking) -> list[Table]:
    widths = [(name, str(width), str(done.after.widths[name])) for name, width in done.before.widths.items()]
    figures = [
        (name, f"{it.parameters:,}", f"{it.exported_bytes:,}", f"{it.accuracy:.1%}", f"{it.milliseconds:.3f}")
        for name, it in (("before", done.before), ("after", done.after))
    ]
    return [
        Table(
            "Channels",
            ("layer", "before", "after"),
            widths,
            "The stem and the shortcuts set a stage's width.",
        ),
        Table("As exported", ("", "parameters", "bytes", f"{done.split} accuracy", "ms a text"), figures),
    ]


def _pictures(ranking: Ranking) -> list[Element]:
    scores = {(it.name, f"random {at + 1}"): x for it in ranking.layers for at, x in enumerate(it.randomised)}
    scores |= {
        (it.name, "initial"): it.reinitialised for it in ranking.layers if it.reinitialised is not None
    }
    resets = {
        cell: (max(0, 1 - score / (ranking.score or 1)), f"{100 * score:.0f}")
        for cell, score in scores.items()
    }
    drawn = heat_map(ranking.order, [*dict.fromkeys(column for _, column in scores)], resets)
    pictures = [section("Accuracy after a reset", drawn, caption=f"Stronger colour is worse. {_RESETS}")]
    norms = {
        "Frobenius": {it.name: it.moved for it in ranking.layers if it.moved},
        "relative": {it.name: it.moved_relative for it in ranking.layers if it.moved_relative},
    }
    cells = {
        (name, column): (value / max(found.values()), f"{value:.3g}")
        for column, found in norms.items()
        for name, value in found.items()
    }
    if cells:
        points = [Point(it.moved, 100 * it.harm, it.name) for it in ranking.layers if it.moved]
        chart = scatter_chart("Does it predict harm?", Axis("Frobenius norm"), Axis("points lost"), points)
        moved = side_by_side(heat_map(ranking.order, [*norms], cells), chart)
        pictures.append(section("How far the weights moved in training", moved))
    return pictures
