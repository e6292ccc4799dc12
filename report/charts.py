"""Charts as inline SVG, coloured by the page's style sheet. One with nothing to show is None."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from svdcnn.base.terminal import printable
from svdcnn.report.axes import HEIGHT, WIDTH, Axis, Box, Frame, shorten, text_width
from svdcnn.report.labels import Spot, nearest, place_labels
from svdcnn.report.markup import tag

_COLOURS = 8  # in page.css
_LABEL_WIDTH = 190
_BAR_PITCH = 15
_MOST_DOTS = 24  # on one line; more would hide it


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str
    detail: str = ""  # shown under the pointer, in place of the label
    colour: int = 0
    hollow: bool = False


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[tuple[float, float]]
    colour: int = 0


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str  # the value, as it is written after the bar
    kind: str = ""  # bars of a kind share a colour


def scatter_chart(title: str, x: Axis, y: Axis, points: Iterable[Point]) -> Element | None:
    shown = [point for point in points if x.can_show(point.x) and y.can_show(point.y)]
    if not shown:
        return None
    frame = Frame(x, y, [(point.x, point.y) for point in shown])
    spots = [(frame.x(point.x), frame.y(point.y)) for point in shown]
    labels = [shorten(printable(point.label), _LABEL_WIDTH) for point in shown]
    bounds = Box(frame.box.left + 2, frame.box.top - 4, WIDTH, frame.box.bottom - 1)
    marks: list[Element] = []
    for spot, label, box in zip(spots, labels, place_labels(spots, labels, bounds), strict=True):
        marks += _label(label, box, spot) if box else []
    for point, (left, top) in zip(shown, spots, strict=True):
        style = f"{'hollow' if point.hollow else 'dot'} {_colour(point.colour)}"
        hint = tag("title", point.detail or point.label)
        marks.append(tag("circle", hint, cx=left, cy=top, r=4 if point.hollow else 5, class_=style))
    return _figure(title, HEIGHT, [frame.draw(), *marks])


def line_chart(title: str, x: Axis, y: Axis, lines: Iterable[Line]) -> Element | None:
    shown = [
        (line, points)
        for line in lines
        if (points := sorted(pair for pair in line.points if x.can_show(pair[0]) and y.can_show(pair[1])))
    ]
    if not shown:
        return None
    frame = Frame(x, y, [pair for _, points in shown for pair in points])
    marks = [frame.draw()]
    for line, points in shown:
        path = " ".join(f"{frame.x(across):.1f},{frame.y(up):.1f}" for across, up in points)
        drawn = tag("g", tag("polyline", points=path, class_="line"), class_=_colour(line.colour))
        for across, up in points if len(points) <= _MOST_DOTS else ():
            hint = tag("title", f"{line.name}: {up:,.4g} at {across:,g}")
            drawn.append(tag("circle", hint, cx=frame.x(across), cy=frame.y(up), r=3, class_="dot"))
        marks.append(drawn)
    return _figure(title, HEIGHT, marks, [(line.name, line.colour) for line, _ in shown])


def bar_chart(title: str, bars: Iterable[Bar]) -> Element | None:
    """One bar a row, in the order given."""
    shown = [bar for bar in bars if 0 <= bar.value < math.inf]
    if not shown:
        return None
    colours = {kind: index for index, kind in enumerate(dict.fromkeys(bar.kind for bar in shown))}
    labels = [shorten(printable(bar.label), _LABEL_WIDTH) for bar in shown]
    left = max(map(text_width, labels)) + 6
    room = WIDTH - left - max(text_width(bar.text) for bar in shown) - 6
    longest = max(bar.value for bar in shown) or 1
    marks = []
    for row, (bar, label) in enumerate(zip(shown, labels, strict=True)):
        top, length = row * _BAR_PITCH + 2, max(bar.value / longest * room, 0.5)
        marks.append(
            tag(
                "g",
                tag("title", f"{bar.label}: {bar.text}"),
                tag("text", label, x=left - 6, y=top + 9, text_anchor="end", class_="label"),
                tag("rect", x=left, y=top, width=length, height=_BAR_PITCH - 4, rx=1.5, class_="bar"),
                tag("text", bar.text, x=left + length + 4, y=top + 9),
                class_=_colour(colours[bar.kind]),
            )
        )
    named = all(bar.kind in ("", bar.label) for bar in shown)
    return _figure(title, len(shown) * _BAR_PITCH + 2, marks, () if named else list(colours.items()))


def _label(text: str, box: Box, spot: Spot) -> Iterator[Element]:
    end = nearest(box, spot)
    if math.dist(spot, end) > 13:
        yield tag("line", x1=spot[0], y1=spot[1], x2=end[0], y2=end[1], class_="leader")
    # Anchored on the point's side, so that what the guess of its width has to spare falls on the far side.
    anchor = "start" if spot[0] < box.left else "end" if spot[0] > box.right else "middle"
    yield tag("text", text, x=end[0], y=box.bottom - 3, text_anchor=anchor, class_="label")


def _figure(
    title: str, height: float, marks: Sequence[Element], legend: Sequence[tuple[str, int]] = ()
) -> Element:
    keys = [tag("li", name, class_=_colour(colour)) for name, colour in legend]
    return tag(
        "figure",
        tag("figcaption", title),
        tag("ul", *keys, class_="legend") if keys else None,
        tag("svg", *marks, viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=title),
    )


def _colour(index: int) -> str:
    return f"c{index % _COLOURS}"
