"""The order in which each form tells a result."""

from svdcnn.benchmarks.result import BenchResult
from svdcnn.benchmarks.views import comparison, figures, measurements
from svdcnn.benchmarks.views.wording import run_facts
from svdcnn.report.markdown import markdown_table
from svdcnn.report.page import page, table_section
from svdcnn.report.table import Table

_TITLE = "Text classifier benchmark"


def tables(result: BenchResult, earlier: BenchResult | None = None) -> list[Table]:
    """For a terminal. The summary comes after the details, so that it is still on the screen at the end."""
    run = Table("", ("", ""), list(run_facts(result).items()))
    return [run, *_details(result), *_outcome(result, earlier)]


def markdown(result: BenchResult, earlier: BenchResult | None = None) -> str:
    run = Table("", ("",), [[f"{name}: {value}"] for name, value in run_facts(result).items()])
    parts = [run, *_outcome(result, earlier), *_details(result)]
    return "\n".join([f"# {_TITLE}\n", *map(markdown_table, parts)])


def html_page(result: BenchResult, earlier: BenchResult | None = None) -> str:
    """One file that needs no script and no network."""
    outcome = [table_section(table) for table in _outcome(result, earlier)]
    opening = *outcome[:1], figures.trade_off(result), *outcome[1:]
    charts = figures.by_length(result), figures.by_layer(result)
    return page(_TITLE, run_facts(result), *opening, *charts, *map(table_section, _details(result)))


def _outcome(result: BenchResult, earlier: BenchResult | None) -> list[Table]:
    found = [measurements.summary(result), measurements.failures(result)]
    if earlier:
        found += [comparison.caveats(result, earlier), comparison.changes(result, earlier)]
    found.append(Table("Notes", ("",), [[line] for line in result.notes]))
    return [table for table in found if table.rows]


def _details(result: BenchResult) -> list[Table]:
    views = (
        measurements.storage,
        measurements.files,
        measurements.latency_at_full_length,
        measurements.latency_on_texts,
        measurements.loading,
        measurements.scores,
        measurements.gpu_ratios,
        measurements.beside_the_paper,
    )
    return [table for view in views if (table := view(result)).rows]
