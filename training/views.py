"""A finished run, as tables and as a page."""

from collections import Counter
from dataclasses import astuple

from svdcnn.report.axes import Axis
from svdcnn.report.charts import Line, line_chart
from svdcnn.report.heat_map import heat_map
from svdcnn.report.page import page, section, side_by_side, table_section
from svdcnn.report.table import Table
from svdcnn.training.trainer import Training

_CONFUSIONS = 5
_LABELS_DRAWN = 80


def facts(done: Training) -> dict[str, str]:
    found = done.evaluation
    rest = f"; {found.accuracy_when_sure:.1%} of the rest are right" if found.accuracy_when_sure else ""
    teacher = f"{done.teacher} with TF-IDF, {done.teacher_accuracy or 0:.1%} on validation"
    return {
        "model": f"{done.name}, {done.parameters:,} parameters",
        "reads": f"{done.length} characters, for {len(done.labels)} labels",
        "exported": f"{done.exported_bytes:,} bytes as {done.precision} TFLite",
        "unsure": f"below {done.threshold:g}, which is {1 - found.sure:.1%} of the texts{rest}",
        **({"teacher": teacher} if done.teacher else {}),
        "training": f"{done.rows:,} rows, {done.steps:,} steps, {done.seconds / 60:.1f} minutes",
    }


def tables(done: Training) -> list[Table]:
    found = done.evaluation
    rows = [
        (name, *(f"{figure:.1%}" for figure in astuple(scores)))
        for name, scores in ((f"{done.name}, {done.precision}", found.model), ("TF-IDF, linear", found.tfidf))
    ]
    caption = "With typos, 5% of the letters are dropped, doubled, replaced or swapped."
    if found.split == "validation":
        caption += " These rows also chose the weights: give --test for a cleaner figure."
    if found.tfidf.accuracy > found.model.accuracy:
        caption += " TF-IDF wins on clean text here, so consider it if you have room for its vocabulary."
    scores = Table(
        f"On {found.texts:,} {found.split} texts", ("", "accuracy", "macro-F1", "with typos"), rows, caption
    )
    wrong = [
        (each.label, each.predicted, f"{each.count:,}")
        for each in found.confusions
        if each.label != each.predicted
    ]
    return [
        scores,
        *([Table("Worst confusions", ("label", "taken for", "texts"), wrong[:_CONFUSIONS])] if wrong else []),
    ]


def html_page(done: Training) -> str:
    steps = Axis("steps", from_zero=True)
    loss = Line("training", [(point.step, point.loss) for point in done.history])
    accuracy = Line("validation", [(point.step, 100 * point.accuracy) for point in done.history], 1)
    curves = side_by_side(
        line_chart("Loss", steps, Axis("cross-entropy"), [loss]),
        line_chart("Accuracy", steps, Axis("%"), [accuracy]),
    )
    totals: Counter[str] = Counter()
    for each in done.evaluation.confusions:
        totals[each.label] += each.count
    drawn = dict(totals.most_common(_LABELS_DRAWN))
    labels = [label for label in done.labels if label in drawn or len(done.labels) <= _LABELS_DRAWN]
    cells = {
        (each.label, each.predicted): (each.count / totals[each.label], f"{each.count:,}")
        for each in done.evaluation.confusions
    }
    caption = "A row is a true label, and a column a predicted one. Shading is the share of the row."
    if len(labels) < len(done.labels):
        caption += f" Only the {len(labels)} commonest labels are drawn."
    notes = [Table("Notes", ("",), [(note,) for note in done.notes])] if done.notes else []
    return page(
        f"Training {done.path.name}",
        facts(done),
        *map(table_section, (*tables(done), *notes)),
        section("Curves", curves, caption="The loss is on augmented texts, so it stays well above zero."),
        section("Confusion matrix", heat_map(labels, labels, cells), caption=caption),
    )
