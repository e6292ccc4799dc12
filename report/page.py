"""One HTML file that needs no script and no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from svdcnn.report.markup import tag
from svdcnn.report.table import FAILED, MISSING, UNTRAINED, Table

# The browser holds the page to its word, whatever a label contains.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_LONG = 22  # characters; a longer cell may wrap
_CELL_STYLES = {FAILED: "failed", MISSING: "missing", UNTRAINED: "missing"}


def page(title: str, facts: Mapping[str, str], *sections: Element | None) -> str:
    """`facts` say under the title what was run, and where."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),  # or the browser asks the server for one
        tag("title", title),
        _style_sheet(),
    )
    pairs = (tag("div", tag("dt", name), tag("dd", value)) for name, value in facts.items())
    body = tag("body", tag("header", tag("h1", title), tag("dl", *pairs)), tag("main", *sections))
    return f"<!doctype html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', method='html')}\n"


def picture(figure: Element) -> str:
    """A figure's drawing as an SVG file of its own."""
    drawing = next(figure.iter("svg"))
    drawing.set("xmlns", "http://www.w3.org/2000/svg")
    drawing.set(
        "style",
        f"width: {drawing.get('width')}px; margin: 0; background: var(--card); font-family: sans-serif",
    )
    drawing.insert(0, _style_sheet())
    return f"{tostring(drawing, 'unicode')}\n"


def _style_sheet() -> Element:
    style = Element("style")
    style.text = files("svdcnn.report").joinpath("page.css").read_text("utf-8")
    return style


def section(title: str, *content: Element | None, caption: str = "") -> Element:
    return tag("section", tag("h2", title) if title else None, *content, _caption(caption))


def side_by_side(*figures: Element | None) -> Element:
    """Two to a row on a desktop, and one on a phone."""
    return tag("div", *figures, class_="figures")


def folded(title: str, *content: Element | None, shown: bool = False) -> Element:
    return tag("details", tag("summary", title), *content, open="" if shown else None)


def table_section(table: Table) -> Element:
    if table.is_list:
        return section(
            table.title, tag("ul", *(tag("li", row[0]) for row in table.rows)), caption=table.caption
        )
    kinds = ["figure" if table.is_numeric(index) else "" for index in range(len(table.columns))]
    names = (
        tag("th", name, scope="col", class_=kind or None)
        for name, kind in zip(table.columns, kinds, strict=True)
    )
    head = tag("thead", tag("tr", *names)) if any(table.columns) else None
    drawn = tag("table", head, *(_group(rows, kinds) for rows in table.groups()))
    # It can take the focus, so that the keyboard scrolls it too.
    return section(table.title, tag("div", drawn, class_="scroll", tabindex="0"), caption=table.caption)


def _group(rows: Sequence[Sequence[str]], kinds: Sequence[str]) -> Element:
    body, shared = tag("tbody"), all(row[0] == rows[0][0] for row in rows)
    for index, (name, *cells) in enumerate(rows):
        first = tag("th", name, scope="row", rowspan=len(rows) if shared else None, class_=_style(name, ""))
        rest = (
            tag("td", cell, class_=_style(cell, kind)) for cell, kind in zip(cells, kinds[1:], strict=True)
        )
        body.append(tag("tr", None if shared and index else first, *rest))
    return body


def _style(cell: str, kind: str) -> str | None:
    return " ".join(filter(None, (kind, _CELL_STYLES.get(cell), "long" * (len(cell) > _LONG)))) or None


def _caption(text: str) -> Element | None:
    return tag("p", text, class_="caption") if text else None
