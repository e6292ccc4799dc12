"""A report, on a terminal, in Markdown, and as one HTML file that needs no script and no network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from json import dumps
from pathlib import Path

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.outputs import (
    HTML_REPORT,
    JSON_REPORT,
    MARKDOWN_REPORT,
    FileKind,
    Inputs,
    check_output,
    refuse_inputs,
    write_output,
)
from svdcnn.base.terminal import print_json
from svdcnn.report import charts
from svdcnn.report.table import Table, markdown_table, markdown_text, print_facts, print_table


@dataclass(frozen=True)
class Figures:
    """Charts under one heading. Only the page has them."""

    title: str
    charts: Sequence[charts.Chart]
    caption: str = ""
    shown: int = 2  # the rest are folded away


@dataclass(frozen=True)
class Report:
    title: str
    facts: Mapping[str, str]  # under the title
    sections: Sequence[Table | Figures]  # an empty one is left out
    notes: Sequence[str] = ()  # the warnings that lead a file; a terminal has had them on stderr

    @property
    def tables(self) -> list[Table]:
        return [section for section in self.sections if isinstance(section, Table) and section.rows]

    def markdown(self) -> str:
        tables = [section for section in self._in_a_file() if isinstance(section, Table)]
        # The comment is how a later run knows that it may replace the file.
        heading = f"# {markdown_text(self.title)}\n<!-- svdcnn report -->\n"
        return "\n".join([heading, *map(markdown_table, tables)])

    def html(self) -> str:
        from svdcnn.report.markup import render

        return render(self.title, self.facts, self._in_a_file())

    def _in_a_file(self) -> list[Table | Figures]:
        """Return the sections that are not empty, with the warnings first."""
        sections = [
            section
            for section in (*self.sections, Table.listing("Warnings and notes", self.notes))
            if (section.rows if isinstance(section, Table) else section.charts)
        ]
        return sorted(sections, key=lambda section: not (isinstance(section, Table) and section.is_warning))


def check_report(path: Path | None, inputs: Inputs, json_kind: FileKind = JSON_REPORT) -> None:
    """Refuse a `--report` that cannot be written. Call it before long work."""
    if not path:
        return
    refuse_inputs(path, inputs)
    kind = _kind_of(path, json_kind)
    check_output(path, kind)
    if kind == HTML_REPORT and not (find_spec("matplotlib") and find_spec("jinja2")):
        raise SvdcnnError("an HTML report needs two more libraries: pip install matplotlib jinja2")


def write_report(
    path: Path, report: Report, result: Mapping[str, object], json_kind: FileKind = JSON_REPORT
) -> None:
    """Write the report as HTML or Markdown, or the command's `result` as JSON, as the name's ending says."""
    kind = _kind_of(path, json_kind)
    if kind == json_kind:
        text = dumps({"format": "svdcnn-report", **result}, indent=2, default=str, allow_nan=False) + "\n"
    else:
        text = report.html() if kind == HTML_REPORT else report.markdown()
    write_output(path, kind, text.encode(errors="backslashreplace"))


def _kind_of(path: Path, json_kind: FileKind) -> FileKind:
    for kind in (HTML_REPORT, MARKDOWN_REPORT, json_kind):
        if path.suffix.lower() in kind.suffixes:
            return kind
    raise SvdcnnError(f"--report {path} must end in .html, .md, .json")


def present(report: Report, *, heading: str = "", json: object = None) -> None:
    """Print `json`, or else the report's facts and tables."""
    if json is None:
        print_facts(heading, report.facts)
        for table in report.tables:
            print_table(table)
    else:
        print_json(json)
