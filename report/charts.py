"""Charts. Each holds only its data until `svg` is called, which is what imports matplotlib."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svdcnn.base.terminal import phrase
from svdcnn.report.direction import text_spans, with_isolates
from svdcnn.report.names import short_names, text_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as DrawnAxis

Bar = tuple[str, float, str, int]  # its label, length, text and colour

INK, MUTED, RULE, CARD = "#1a1f27", "#5b6573", "#e1e5ea", "#ffffff"
# Adapted from Okabe and Ito's, which colour-blind readers can tell apart.
_SERIES = ("#0072b2", "#d55e00", "#009e73", "#b8528f", "#b87e00", "#30363f", "#7159c9", "#2f9bd6")
_ON_DARK = ("#4d9fec", "#f5874a", "#35c79e", "#e58cc0", "#e9c046", "#d5dae2", "#a795f2", "#9adcf7")
# What page.html swaps each colour for on a dark screen.
DARK = {INK: "#e6eaf0", MUTED: "#9ba6b4", RULE: "#2a313b", CARD: "#181d24"}
DARK.update(zip(_SERIES, _ON_DARK, strict=True))

_FONT_SIZE, _TICK_PAD = 9.5, 3.5  # in points
_STYLE = {
    "svg.fonttype": "none",  # text stays text, in the reader's fonts, which have every script
    "svg.hashsalt": "svdcnn",  # the same chart gives the same bytes
    "text.parse_math": False,  # $x$ is a label, not a formula
    "font.size": _FONT_SIZE,
    "figure.facecolor": CARD,
    "axes.edgecolor": RULE,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "text.color": INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), MUTED),
}
# Anchored, so that the browser lines the text up, whatever its width in the reader's font.
_UPRIGHT: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor", "ha": "left", "va": "center"}


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    covers: Sequence[float] = ()  # besides the chart's own values, such as 0, or those of another chart


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    colour: int = 0


@dataclass(frozen=True)
class Chart:
    title: str

    def draw(self, axes: "Axes") -> tuple[float, float]:
        """Draw, and return the axes' width and height in points. An artist's gid becomes its tooltip."""
        raise NotImplementedError

    def svg(self, *, inline: bool = False) -> str:
        from matplotlib import figure, style

        drawn = io.StringIO()
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            canvas = figure.Figure()
            axes = canvas.add_axes((0, 0, 1, 1))
            axes.tick_params(which="both", length=0)
            width, height = self.draw(axes)
            canvas.set_size_inches(width / 72, height / 72)
            for artist in canvas.findobj():
                artist.set_clip_on(False)  # nothing overflows, and clip paths' ids would repeat on a page
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            canvas.savefig(drawn, format="svg", bbox_inches="tight", metadata=unsigned)
        # Groups lose their ids, which would repeat on a page. matplotlib has escaped each gid.
        svg = re.sub(r"""<g id=(["'])tip:(.*?)\1>""", r"<g><title>\2</title>", drawn.getvalue())
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
        return re.sub(r' xmlns[:a-z]*="[^"]*"', "", svg, count=2) if inline else svg


@dataclass(frozen=True)
class Plot(Chart):
    """Lines, or else points that carry their series' number. The page writes the legend."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    lines: bool = True
    mark: float | None = None  # where on x to draw a dashed line

    def draw(self, axes: "Axes") -> tuple[float, float]:
        from matplotlib import ticker

        axes.set(xlabel=self.x.title, xscale="log" if self.x.log else "linear", xmargin=0.08)
        axes.set(ylabel=self.y.title, yscale="log" if self.y.log else "linear", ymargin=0.1)
        axes.update_datalim([(x, x) for x in self.x.covers if _fits(x, self.x)], updatey=False)
        axes.update_datalim([(y, y) for y in self.y.covers if _fits(y, self.y)], updatex=False)
        axes.grid()
        if self.mark is not None:
            axes.axvline(self.mark, color=MUTED, linestyle="--", linewidth=1)
        for number, series in enumerate(self.series, 1):
            points = sorted((x, y) for x, y in series.points if _fits(x, self.x) and _fits(y, self.y))
            (line,) = axes.plot(*zip(*points, strict=True)) if points else axes.plot([])
            line.set(color=colour(series.colour), gid=_tip(series.name))
            if self.lines:
                line.set(marker="o" if len(points) <= 24 else "", markersize=4)
                continue
            line.set(marker="o", markersize=14, markeredgecolor=CARD, zorder=number + 2)
            for x, y in points:
                axes.text(
                    x,
                    y,
                    str(number),
                    color=CARD,
                    size=8,
                    ha="center",
                    va="center_baseline",
                    zorder=number + 2,
                )
        axes.autoscale_view()
        for drawn, axis in ((axes.xaxis, self.x), (axes.yaxis, self.y)):
            low, high = drawn.get_view_interval()
            if axis.log:
                drawn.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
            drawn.set_major_formatter("{x:,.7g}")
        axes.minorticks_off()
        return 280, 180


@dataclass(frozen=True)
class Bars(Chart):
    bars: Sequence[Bar]

    def draw(self, axes: "Axes") -> tuple[float, float]:
        labels, lengths, texts, colours = zip(*self.bars, strict=True)
        drawn = axes.barh(range(len(labels)), lengths, color=[colour(index) for index in colours])
        axes.bar_label(drawn, texts, padding=4, color=MUTED)
        _name_ticks(axes.yaxis, labels, short_names(labels), color=INK)
        axes.set(xticks=[], ylim=(len(labels) - 0.5, -0.5), frame_on=False)
        return 120, 14 * len(labels)


@dataclass(frozen=True)
class HeatMap(Chart):
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Mapping[tuple[str, str], tuple[float, str]]  # by row and column: a shade from 0 to 1, and a text

    def draw(self, axes: "Axes") -> tuple[float, float]:
        from matplotlib.patches import Rectangle

        roomy = len(self.columns) <= 16
        for (row, column), (shade, text) in self.cells.items():
            if row in self.rows and column in self.columns:
                x, y = self.columns.index(column), self.rows.index(row)
                cell = Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=colour(0), alpha=0.1 + 0.65 * shade)
                axes.add_artist(cell).set_gid(_tip(phrase("{} → {}: {}", row, column, text)))
                if roomy:
                    axes.text(x, y, text, ha="center", va="center")
        axes.xaxis.tick_top()
        short = short_names([*self.rows, *self.columns])
        _name_ticks(axes.xaxis, self.columns, short, **_UPRIGHT)
        _name_ticks(axes.yaxis, self.rows, short)
        axes.set(xlim=(-0.5, len(self.columns) - 0.5), ylim=(len(self.rows) - 0.5, -0.5))
        width, height = (34, 22) if roomy else (11, 11)
        return width * len(self.columns), height * len(self.rows)


def colour(index: int) -> str:
    return _SERIES[index % len(_SERIES)]


def _fits(value: float, axis: Axis) -> bool:
    return value > 0 or not axis.log


def _tip(text: str) -> str:
    return f"tip:{with_isolates(text_spans(text))}"


def _name_ticks(axis: "DrawnAxis", names: Sequence[str], short: Mapping[str, str], **style: Any) -> None:
    """Label each tick with a short name, which has the whole name as its tooltip."""
    from matplotlib.patches import Rectangle
    from matplotlib.transforms import ScaledTranslation

    axis.set_ticks(range(len(names)), [with_isolates(text_spans(short[name])) for name in names], **style)
    for name, label in zip(names, axis.get_ticklabels(), strict=True):
        if short[name] != name:
            label.set_gid(_tip(name))
    # matplotlib's font has no Chinese, and may measure it too narrow, so an unseen speck keeps the room.
    room = _TICK_PAD + _FONT_SIZE / 2 * max((text_width(short[name]) for name in names), default=0)
    x, y = (0, room) if axis is axis.axes.xaxis else (-room, 0)
    beyond = axis.axes.transAxes + ScaledTranslation(x / 72, y / 72, axis.axes.figure.dpi_scale_trans)
    axis.axes.add_artist(Rectangle((0, 1), 1e-3, 1e-3, transform=beyond, fill=False, linewidth=0))
