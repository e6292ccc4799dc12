"""A grid of shaded cells, drawn at its natural size so that its labels stay legible."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from svdcnn.base.terminal import printable
from svdcnn.report.axes import shorten, text_width
from svdcnn.report.markup import tag

_LABEL_WIDTH = 170
_ROOMY, _TIGHT = 44, 13  # a cell's side, with its text in it and without


def heat_map(
    rows: Sequence[str], columns: Sequence[str], cells: Mapping[tuple[str, str], tuple[float, str]]
) -> Element:
    """`cells` has a shade from 0 to 1 and a text for each row and column that is not empty."""
    side = _ROOMY if len(columns) <= 16 else _TIGHT
    names = {name: shorten(printable(name), _LABEL_WIDTH) for name in (*rows, *columns)}
    left, top = (8 + max(text_width(names[name]) for name in each) for each in (rows, columns))
    xs = {name: left + index * side for index, name in enumerate(columns)}
    ys = {name: top + index * side for index, name in enumerate(rows)}
    width, height = left + side * len(columns), top + side * len(rows)
    marks = [tag("rect", x=left, y=top, width=width - left, height=height - top, fill="none", class_="axis")]
    marks += [
        tag("text", names[name], x=left - 6, y=y + side / 2 + 4, text_anchor="end") for name, y in ys.items()
    ]
    marks += [
        tag("text", names[name], transform=f"translate({x + side / 2 + 4:.0f} {top - 6:.0f}) rotate(-90)")
        for name, x in xs.items()
    ]
    for (row, column), (shade, text) in cells.items():
        if row in ys and column in xs:
            x, y, tip = xs[column], ys[row], tag("title", printable(f"{row} → {column}: {text}"))
            opacity = f"{0.1 + 0.9 * shade:.2f}"
            marks.append(
                tag("rect", tip, x=x, y=y, width=side, height=side, opacity=opacity, class_="bar c0")
            )
            if side == _ROOMY:
                marks.append(
                    tag(
                        "text", text, x=x + side / 2, y=y + side / 2 + 4, text_anchor="middle", class_="label"
                    )
                )
    drawing = tag("svg", *marks, width=width + 1, height=height + 1, role="img", class_="natural")
    return tag("div", drawing, class_="scroll")
