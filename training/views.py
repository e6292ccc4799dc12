"""A finished run, as tables and as a page."""

from collections.abc import Sequence
from dataclasses import replace

from svdcnn.base.terminal import counted
from svdcnn.report.charts import Axis, Plot, Series
from svdcnn.report.confusions import confusion_matrix
from svdcnn.report.direction import joined, phrase
from svdcnn.report.page import Figures, Report
from svdcnn.report.table import Table
from svdcnn.training.evaluation import Interval, Scores
from svdcnn.training.trainer import Training

_CONFUSIONS_IN_BRIEF, _CONFUSIONS = 5, 20
_ROWS_IN_BRIEF, _CHARACTERS_IN_BRIEF = 10, 60


def report(done: Training, *, brief: bool = False) -> Report:
    """Return the run's report. A `brief` one, for a terminal, has only the first rows of each list."""
    counts = {(pair.label, pair.predicted): pair.count for pair in done.evaluation.confusions}
    sections = (
        _scores(done),
        _suspects(done, brief),
        _conflicts(done, brief),
        _worst_confusions(done, brief),
        _curves(done),
        confusion_matrix(done.labels, counts),
    )
    title = phrase("Training {}", done.path.name if done.path else done.name)
    return Report(title, _facts(done), sections, done.notes)


def _facts(done: Training) -> dict[str, str]:
    found = done.evaluation
    rest = f"; {found.accuracy_when_sure:.1%} of the rest are right" if found.accuracy_when_sure else ""
    below = "with no label at its threshold" if done.multi_label else f"below {done.threshold:g}"
    teacher = f"{done.teacher} with TF-IDF, {done.teacher_accuracy or 0:.1%} on validation"
    several = f"micro-F1 {found.micro_f1_of_labels or 0:.1%}, macro-F1 {found.macro_f1_of_labels or 0:.1%}"
    minutes = f"{done.seconds / 60:.1f} minutes"
    return {
        "model": f"{done.name}, {counted(done.parameters, 'parameter')}",
        "reads": f"{counted(done.length, 'character')}, for {counted(len(done.labels), 'label')}",
        "exported": f"{done.exported_bytes:,} bytes as {done.precision} TFLite",
        "unsure": f"{below}, which is {1 - found.sure:.1%} of the texts{rest}",
        **({"all labels": f"{several}, at thresholds near {done.threshold:g}"} if done.multi_label else {}),
        **({"teacher": teacher} if done.teacher else {}),
        "training": f"{counted(done.rows, 'row')}, {counted(done.steps, 'step')}, {minutes}",
    }


def _scores(done: Training) -> Table:
    found = done.evaluation
    crossed = found.split == "cross-validation"
    named = {
        done.name if crossed else f"{done.name}, {done.precision}": found.model,
        "its table alone": found.table,
        "its convs alone": found.convs,
        "TF-IDF of words and characters": found.tfidf,
    }
    columns = (
        ("", "best label right", "with typos")
        if done.multi_label
        else ("", "accuracy", "macro-F1", "with typos")
    )
    rows = [(name, *_cells(scores, done.multi_label)) for name, scores in named.items() if scores]
    rows.append(("always the commonest label", f"{found.majority:.1%}", *[""] * (len(columns) - 2)))
    caption = "In brackets are 95% intervals."
    caption += " With typos, 5% of the letters are dropped, doubled, replaced or swapped."
    if crossed:
        caption += " Each text was scored by a model that had not learnt it. The final one learnt them all."
    if found.split == "validation":
        caption += " These rows also chose the weights: give --test for a cleaner figure."
        if done.checkpoint.model.config.ngrams:
            caption += " The model learnt them after it was scored."
    if found.tfidf.accuracy > found.model.accuracy_interval[1]:
        caption += " TF-IDF wins on clean text here, so consider it if you have room for its vocabulary."
    if found.model.accuracy_interval[0] <= found.majority:
        caption += " The model is not clearly better than always giving the commonest label."
    if crossed:
        title = f"On {counted(found.texts, 'text')}, by {done.folds}-fold cross-validation"
    else:
        title = f"On {counted(found.texts, f'{found.split} text')}"
    return Table(title, columns, rows, caption)


def _cells(scores: Scores, multi_label: bool) -> list[str]:
    def cell(share: float, within: Interval) -> str:
        return f"{share:.1%} ({100 * within[0]:.1f} to {100 * within[1]:.1f})"

    return [
        cell(scores.accuracy, scores.accuracy_interval),
        *([] if multi_label else [cell(scores.macro_f1, scores.macro_f1_interval)]),
        cell(scores.accuracy_with_typos, scores.accuracy_with_typos_interval),
    ]


def _shown(text: str, brief: bool) -> str:
    return f"{text[: _CHARACTERS_IN_BRIEF - 3]}..." if brief and len(text) > _CHARACTERS_IN_BRIEF else text


def _listed(table: Table, brief: bool) -> Table:
    """Keep every row for a page, and for a terminal the first few, saying where the rest are."""
    if not brief or len(table.rows) <= _ROWS_IN_BRIEF:
        return table
    caption = f"{table.caption} --report and --json list {len(table.rows):,}."
    return replace(table, caption=caption).first(_ROWS_IN_BRIEF)


def _suspects(done: Training, brief: bool) -> Table:
    rows = [
        (
            str(suspect.row),
            suspect.label,
            f"{suspect.probability:.1%}",
            suspect.likelier,
            _shown(suspect.text, brief),
        )
        for suspect in done.suspects
    ]
    caption = "The other rows make these labels the least likely. Some are only unusual, so read them first."
    columns = ("row", "label", "its chance", "likelier", "text")
    return _listed(Table("Labels to check", columns, rows, caption, grouped=False), brief)


def _conflicts(done: Training, brief: bool) -> Table:
    rows = [
        (_row_numbers(conflict.rows, brief), joined(" / ", conflict.labels), _shown(conflict.text, brief))
        for conflict in done.conflicts
    ]
    caption = "The model reads these rows alike, so it cannot get them all right."
    return _listed(
        Table("Conflicting labels", ("rows", "labels", "text"), rows, caption, grouped=False), brief
    )


def _row_numbers(numbers: Sequence[int], brief: bool) -> str:
    shown = numbers[: _ROWS_IN_BRIEF if brief else None]
    rest = len(numbers) - len(shown)
    return ", ".join(map(str, shown)) + (f", and {rest:,} more" if rest else "")


def _worst_confusions(done: Training, brief: bool) -> Table:
    rows = [
        (pair.label, pair.predicted, f"{pair.count:,}")
        for pair in done.evaluation.confusions
        if pair.label != pair.predicted
    ]
    table = Table("Worst confusions", ("label", "taken for", "texts"), rows, grouped=False)
    return table.first(_CONFUSIONS_IN_BRIEF if brief else _CONFUSIONS, "commonest")


def _curves(done: Training) -> Figures:
    steps = Axis("steps", covers=(0,))
    loss = Series("training", [(point.step, point.loss) for point in done.history])
    accuracy = Series("validation", [(point.step, 100 * point.accuracy) for point in done.history], 1)
    plots = Plot("Loss", steps, Axis("cross-entropy"), [loss]), Plot("Accuracy", steps, Axis("%"), [accuracy])
    caption = "The loss is on augmented texts, so it stays well above zero."
    return Figures("Curves", plots, f"{caption} These are the last fold's." if done.folds else caption)
