"""An evaluation, as tables for a terminal and as a page."""

from pathlib import Path

from svdcnn.evaluation.result import AtThreshold, Evaluation
from svdcnn.evaluation.scoring import interval
from svdcnn.report.charts import Axis, Plot, Series
from svdcnn.report.confusions import confusion_matrix
from svdcnn.report.page import Figures, Report
from svdcnn.report.table import FAILED, MISSING, Table

_TABULATED = (*(step / 10 for step in range(10)), 0.95, 0.99)
_FEW, _MORE = 5, 20  # rows of a ranked table, on a terminal and on the page
_LABELS_PRINTED = 200
_CHARACTERS_PRINTED = 60


def summary(found: Evaluation, floor: float | None) -> Report:
    """The scores come last, where a terminal stops scrolling."""
    sections = (
        _labels(found, _LABELS_PRINTED),
        _confusions(found, _FEW),
        _mistakes(found, _FEW, _CHARACTERS_PRINTED),
        _off_topic(found, _FEW),
        _thresholds(found),
        _scores(found, floor),
    )
    return Report("", _facts(found), sections)


def page(found: Evaluation, floor: float | None) -> Report:
    sections = (
        Table.listing("Warnings", found.warnings),
        _scores(found, floor),
        Table.listing("Notes", found.notes),
        _curves(found),
        _thresholds(found),
        _off_topic(found, _MORE),
        _confusions(found, _MORE),
        _labels(found, None),
        _matrix(found),
        _mistakes(found, None, None),
    )
    return Report(f"{Path(found.model).name} on {Path(found.data).name}", _facts(found), sections)


def _percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def _cut(text: str, most: int | None) -> str:
    return text if most is None or len(text) <= most else f"{text[:most]}..."


def _in_use(found: Evaluation) -> AtThreshold:
    return next(each for each in found.thresholds if each.in_use)


def _facts(found: Evaluation) -> dict[str, str]:
    counts = {"on-topic": found.rows, "off-topic": found.off_topic.rows, "unlabelled": found.unlabelled}
    threshold = _in_use(found).threshold
    unsure = f"below a score of {threshold:g}" if threshold else "never"
    return {
        "model": f"{found.model}, in {found.precision} on {found.engine}",
        "data": found.data,
        "rows": ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count),
        "unsure": "below each label's own threshold" if threshold is None else unsure,
    }


def _scores(found: Evaluation, floor: float | None) -> Table:
    def row(name: str, value: float | None, bounds: tuple[float, float] | None, remark: str) -> list[str]:
        return [name, _percent(value), f"{bounds[0]:.1%} to {bounds[1]:.1%}" if bounds else "", remark]

    def share(name: str, value: float | None, count: int, remark: str) -> list[str]:
        return row(name, value, None if value is None else interval(value, count), remark)

    rows, away = [], found.off_topic
    if found.rows:
        best = "best label is one of the row's" if found.multi_label else "best label is right"
        rows.append(share(found.measure, found.accuracy, found.rows, f"the {best} in {found.right:,} rows"))
        if found.multi_label:
            rows.append(
                share("exact match", found.exact_match, found.rows, "all the row's labels, and no more")
            )
            rows.append(row("micro-F1", found.micro_f1, None, "over every label of every row"))
        over = f"the mean of {len(found.labels):,} labels' F1"
        rows.append(row("macro-F1", found.macro_f1, found.macro_f1_interval, over))
        always = f"always answering {_cut(found.majority_label or '', _CHARACTERS_PRINTED)}"
        rows.append(row("majority", found.majority, None, always))
    if away.rows:
        unsure = f"unsure of {away.turned_away:,} of {away.rows:,} off-topic rows"
        rows.append(share("turned away", away.turned_away / away.rows, away.rows, unsure))
    if floor is not None:
        rows.append(row("floor", floor, None, FAILED if found.shortfall(floor) else "met"))
    title = f"Scores on {found.rows:,} on-topic row{'s' * (found.rows != 1)}" if found.rows else "Scores"
    return Table(title, ("", "score", "95% interval", ""), rows).without_empty_columns()


def _measures(found: Evaluation) -> dict[str, list[float | None]]:
    """Each figure's value at every threshold."""
    right = ("precision", "recall") if found.multi_label else ("right when answered", "answered and right")
    names = ("answered", *right, "off-topic turned away")
    rows = [(each.answered, each.precision, each.recall, each.turned_away) for each in found.thresholds]
    columns = zip(names, map(list, zip(*rows, strict=True)), strict=True)
    return {name: values for name, values in columns if any(each is not None for each in values)}


def _thresholds(found: Evaluation) -> Table:
    measures = _measures(found)
    rows = [
        (
            "by label" if each.threshold is None else f"{each.threshold:g}",
            *(_percent(values[at]) for values in measures.values()),
            "← the model's" if each.own else "← asked for" if each.in_use else "",
        )
        for at, each in enumerate(found.thresholds)
        if each.own or each.in_use or each.threshold in _TABULATED
    ]
    return Table("At each threshold", ("threshold", *measures, ""), rows, grouped=False)


def _curves(found: Evaluation) -> Figures:
    series = {}
    for colour, (name, values) in enumerate(_measures(found).items()):
        pairs = zip((each.threshold for each in found.thresholds), values, strict=True)
        series[name] = Series(
            name, [(x, 100 * y) for x, y in pairs if x is not None and y is not None], colour
        )
    axes, mark = (Axis("threshold", covers=(0, 1)), Axis("%", covers=(0, 100))), _in_use(found).threshold
    away = series.pop("off-topic turned away", None)
    plots = [Plot("On-topic rows", *axes, [*series.values()], mark=mark)] if series else []
    plots += [Plot("Off-topic rows", *axes, [away], mark=mark)] if away else []
    caption = "A higher threshold answers fewer texts, and should be right more often when it does."
    caption += " The dashed line is the threshold in use." * (mark is not None)
    return Figures("Choosing a threshold", plots, caption)


def _first(shown: int, total: int, which: str) -> str:
    return f"The {shown:,} {which} of {total:,}." if shown < total else ""


def _off_topic(found: Evaluation, most: int) -> Table:
    labels = found.off_topic.labels
    rows = [(_cut(label, _CHARACTERS_PRINTED), f"{count:,}") for label, count in labels.items()][:most]
    caption = (
        f"{_first(len(rows), len(labels), 'commonest')} Their rows are off-topic, and in no other score."
    )
    return Table("Labels that the model lacks", ("label", "rows"), rows, caption.strip(), grouped=False)


def _labels(found: Evaluation, most: int | None) -> Table:
    ranked = sorted(found.labels, key=lambda each: (each.f1, -each.support))[:most]
    rows = [
        (each.label, *map(_percent, (each.precision, each.recall, each.f1)), f"{each.support:,}")
        for each in ranked
    ]
    caption = _first(len(rows), len(found.labels), "weakest")
    return Table(
        "Each label, the weakest first", ("label", "precision", "recall", "F1", "support"), rows, caption
    )


def _confusions(found: Evaluation, most: int) -> Table:
    support = {each.label: each.support for each in found.labels}
    rows = [
        (each.label, each.answer, f"{each.rows:,}", f"{support[each.label]:,}")
        for each in found.confusions[:most]
    ]
    return Table("Worst confusions", ("label", "taken for", "rows", "out of"), rows, grouped=False)


def _matrix(found: Evaluation) -> Figures:
    """A row with several labels has no one cell, so a multi-label model has none."""
    counts = {(each.label, each.label): each.right for each in found.labels}
    counts |= {(each.label, each.answer): each.rows for each in found.confusions}
    return confusion_matrix([each.label for each in found.labels], {} if found.multi_label else counts)


def _mistakes(found: Evaluation, most: int | None, characters: int | None) -> Table:
    rows = [
        (
            str(each.row),
            _cut(each.text, characters),
            _cut(", ".join(each.labels), characters),
            each.answer + " (unsure)" * each.unsure,
            f"{each.score:.3f}",
        )
        for each in found.mistakes[:most]
    ]
    caption = _first(len(rows), found.rows - found.right, "surest")
    caption += " --report and --json list more." * (len(rows) < len(found.mistakes))
    columns = ("row", "text", "label", "answer", "score")
    return Table("Wrong rows, the surest first", columns, rows, caption, grouped=False)
