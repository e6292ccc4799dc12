"""A report as HTML: what page.html needs worked out. Only this module imports Jinja."""

from collections.abc import Iterable, Mapping, Sequence

import jinja2
from markupsafe import Markup

from svdcnn.report import charts
from svdcnn.report.direction import Span, sentence_spans, text_spans, with_isolates
from svdcnn.report.names import text_width
from svdcnn.report.page import Failure, Figures, Table, is_figure

# Widths, in Latin letters.
_LONG, _LONG_ON_A_PHONE = 22, 12  # a wider cell wraps
_PHONE, _GAP = 42, 2
_ROWS_OF_A_CHART, _ROWS_OF_A_HEADING, _ROWS_WITHOUT_CONTENTS = 12, 4, 40


def render(title: str, facts: Mapping[str, str], sections: Sequence[Table | Figures]) -> str:
    """Return the page. A string in the template is an English sentence, unless a filter says otherwise."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("svdcnn.report", ""),
        autoescape=True,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["text"] = _text
    pages.filters["plain"] = lambda sentence: Markup.escape(with_isolates(sentence_spans(sentence)))
    pages.globals.update(
        charts=charts, cell_class=_cell_class, is_stacked=_is_stacked, is_highlighted=_is_highlighted
    )
    sections = [section.for_html() if isinstance(section, Table) else section for section in sections]
    long = len(sections) > 1 and sum(map(_height, sections)) > _ROWS_WITHOUT_CONTENTS
    return pages.get_template("page.html").render(title=title, facts=facts, sections=sections, long=long)


def _text(text: str) -> Markup:
    if html := getattr(text, "highlighted_html", None):  # see highlights.py
        return Markup(html())
    return _markup(text_spans(text))


def _is_highlighted(table: Table) -> bool:
    return any(hasattr(cell, "highlighted_html") for row in table.rows for cell in row)


def _finalize(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _markup(sentence_spans(value))
    return value


def _markup(spans: Iterable[Span]) -> Markup:
    isolated = Markup('<bdi dir="{}">{}</bdi>')
    return Markup().join(isolated.format(direction, text) if direction else text for text, direction in spans)


def _height(section: Table | Figures) -> int:
    """Estimate a section's height, in a table's rows."""
    if isinstance(section, Table):
        return _ROWS_OF_A_HEADING + len(section.rows)
    shown = section.charts[: section.shown]
    return _ROWS_OF_A_HEADING + max(
        len(chart.rows) if isinstance(chart, charts.HeatMap) else _ROWS_OF_A_CHART for chart in shown
    )


def _cell_class(cell: str) -> str:
    if isinstance(cell, Failure):
        return "failed"
    width = text_width(cell)
    return "long" if width > _LONG else "wide" if width > _LONG_ON_A_PHONE else ""


def _is_stacked(table: Table) -> bool:
    """Say whether a phone should show each row as a block.

    That is for a table of texts that is wider than a phone, since a row's texts are read together. A table of
    figures keeps its columns, and scrolls.
    """
    columns = list(zip(*table.rows, strict=True))
    widths = [max(map(text_width, column)) for column in columns]
    texts = [index for index, column in enumerate(columns) if index and not all(map(is_figure, column))]
    headings = [max(map(text_width, name.split()), default=0) for name in table.columns]
    fits = sum(map(max, widths, headings)) + _GAP * len(columns) <= _PHONE
    if fits or len(columns) < 3:
        return False
    # A short column with no name holds only remarks on figures.
    return any(widths[index] > _LONG or (table.columns[index] and not table.grouped) for index in texts)
