"""The confusion matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence

from svdcnn.report.charts import HeatMap
from svdcnn.report.page import Figures

Counts = Mapping[tuple[str, str], int]

_MOST_ROWS, _MOST_COLUMNS = 80, 160


def confusion_matrix(labels: Sequence[str], counts: Counts) -> Figures:
    """Draw `counts`, the texts of each true and predicted label, with the right answers among them.

    Where there are too many labels to draw, the rows are the weakest labels. A row has all of its texts.
    """
    counts = {pair: count for pair, count in counts.items() if count}
    rows = columns = [*dict.fromkeys([*labels, *(label for pair in counts for label in pair)])]
    caption = "A row is a true label, and a column a predicted one. Shading is the share of the row."
    if len(rows) > _MOST_ROWS:
        ranked = _weakest_first(counts)
        rows, others = ranked[:_MOST_ROWS], _unused_name("all others", columns)
        columns = [*dict.fromkeys([*rows, *_answers(rows, counts)])]
        if len(rows) < len(ranked):
            caption += f" The rows are the {len(rows)} labels with the lowest F1, of {len(ranked):,}."
        else:
            caption += " Labels with no texts have no row."
        if len(columns) > _MOST_COLUMNS:
            caption += f" The last column adds up {len(columns) - _MOST_COLUMNS + 1:,} more answers."
            columns = [*columns[: _MOST_COLUMNS - 1], others]
    drawn_rows, drawn_columns = set(rows), set(columns)
    drawn: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for (label, answer), count in counts.items():
        if label in drawn_rows:
            drawn[label, answer if answer in drawn_columns else columns[-1]] += count
            totals[label] += count
    cells = {pair: (count / totals[pair[0]], f"{count:,}") for pair, count in drawn.items()}
    return Figures("Confusion matrix", [HeatMap("", rows, columns, cells)] if cells else [], caption)


def _weakest_first(counts: Counts) -> list[str]:
    """Return the labels that have texts, by rising F1, and the commoner first where that is equal."""
    texts: Counter[str] = Counter()
    answers: Counter[str] = Counter()
    for (label, answer), count in counts.items():
        texts[label] += count
        answers[answer] += count

    def f1(label: str) -> float:
        return 2 * counts.get((label, label), 0) / (texts[label] + answers[label])

    return sorted(texts, key=lambda label: (f1(label), -texts[label]))


def _answers(rows: Sequence[str], counts: Counts) -> list[str]:
    """Return what the rows were taken for: every row's commonest answer, then every row's second, and on."""
    by_row: dict[str, list[str]] = {label: [] for label in rows}
    for (label, answer), _ in Counter(counts).most_common():
        if label in by_row and answer not in by_row:
            by_row[label].append(answer)
    ranked = [(rank, answer) for answers in by_row.values() for rank, answer in enumerate(answers)]
    return [answer for _, answer in sorted(ranked, key=lambda pair: pair[0])]


def _unused_name(name: str, labels: Sequence[str]) -> str:
    name = f"({name})"
    return _unused_name(name, labels) if name in labels else name
