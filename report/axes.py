"""Scales, ticks and the frame that every chart is drawn in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from svdcnn.report.markup import tag

# In the SVG's own units, which are about a pixel on a phone and 1.3 pixels on a desktop.
WIDTH, HEIGHT, FONT = 370, 280, 11
_MOST_TICKS = 7
_AIR = 0.07  # of the data's range, left free at each end


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    from_zero: bool = False
    covers: tuple[float, ...] = ()  # besides the chart's own values, so that several charts can share a scale

    def can_show(self, value: float) -> bool:
        return 1e-18 < value < 1e18 if self.log else abs(value) < 1e18


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


class Scale:
    """An axis fitted to its values."""

    def __init__(self, axis: Axis, values: Iterable[float]) -> None:
        self._log = axis.log
        spots = [self._straighten(value) for value in (*values, *filter(axis.can_show, axis.covers))]
        anchored = axis.from_zero and not axis.log and min(spots) >= 0
        low, high = 0 if anchored else min(spots), max(spots)
        # Even a single value needs a range around it.
        span = max(high - low, 0.6 if axis.log else max(abs(high) / 100, 1e-9))
        air = (span - (high - low)) / 2 + span * _AIR
        self._low, self._high = 0 if anchored else low - air, high + air
        self.ticks = _log_ticks(self._low, self._high) if axis.log else _even_ticks(self._low, self._high)

    def fraction(self, value: float) -> float:
        return (self._straighten(value) - self._low) / (self._high - self._low)

    def _straighten(self, value: float) -> float:
        return math.log10(value) if self._log else value


class Frame:
    """A grid with its ticks and titles, and the place in it of each pair of values."""

    def __init__(self, x: Axis, y: Axis, points: Sequence[tuple[float, float]]) -> None:
        self._titles = x.title, y.title
        self._x, self._y = Scale(x, (point[0] for point in points)), Scale(y, (point[1] for point in points))
        widest = max(text_width(_tick_text(tick)) for tick in self._y.ticks)
        self.box = Box(widest + 8, 22, WIDTH - 12, HEIGHT - 36)

    def x(self, value: float) -> float:
        return self.box.left + self._x.fraction(value) * (self.box.right - self.box.left)

    def y(self, value: float) -> float:
        return self.box.bottom - self._y.fraction(value) * (self.box.bottom - self.box.top)

    def draw(self) -> Element:
        box, drawn = self.box, tag("g")
        for tick in self._x.ticks:
            x = self.x(tick)
            drawn.append(tag("line", x1=x, x2=x, y1=box.top, y2=box.bottom, class_="grid"))
            drawn.append(tag("text", _tick_text(tick), x=x, y=box.bottom + 15, text_anchor="middle"))
        for tick in self._y.ticks:
            y = self.y(tick)
            drawn.append(tag("line", x1=box.left, x2=box.right, y1=y, y2=y, class_="grid"))
            drawn.append(tag("text", _tick_text(tick), x=box.left - 6, y=y + 4, text_anchor="end"))
        drawn.append(tag("line", x1=box.left, x2=box.right, y1=box.bottom, y2=box.bottom, class_="axis"))
        middle = (box.left + box.right) / 2
        drawn.append(tag("text", self._titles[0], x=middle, y=HEIGHT - 4, text_anchor="middle"))
        drawn.append(tag("text", self._titles[1], x=0, y=FONT))
        return drawn


def text_width(text: str) -> float:
    """A generous guess, since the reader's browser chooses the font."""
    return FONT * sum(
        0.38 if letter in " .,:;'|!ijlft-()" else 1 if letter in "mwMW%@…" or letter >= "\u1100" else 0.65
        for letter in text
    )


def shorten(text: str, width: float) -> str:
    """Cut from the middle, because names of files and layers differ at their ends."""
    kept, short = min(len(text), int(width)) // 2, text
    while kept > 0 and text_width(short) > width:
        short = f"{text[:kept]}…{text[-kept:]}"
        kept -= 1
    return short


def _even_ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if (high - low) / (unit * times) < _MOST_TICKS)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    for digits in ((1, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        ticks = [
            digit * 10.0**power
            for power in range(math.floor(low), math.ceil(high) + 1)
            for digit in digits
            if low <= power + math.log10(digit) <= high
        ]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]


def _tick_text(value: float) -> str:
    return f"{value:,.7g}"
