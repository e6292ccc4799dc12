from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from svdcnn import SvdcnnError
from svdcnn.corpus import Row
from svdcnn.evaluation.evaluator import evaluate
from svdcnn.evaluation.result import Confusion, Mistake, OffTopic, parse_floor
from svdcnn.evaluation.scoring import GroundTruth
from svdcnn.runtime import Classifier, evaluator

from support import FIXTURES

LABELS = ("billing", "delivery", "refund", "account")


class Scripted(Classifier):
    """Gives the text "text n" the nth row of logits."""

    def __init__(self, logits, labels=LABELS, **fields):
        super().__init__((FIXTURES / "model-v2.tflite").read_bytes())
        self.manifest = replace(self.manifest, labels=labels, **fields)
        self.labels, self.task, self._logits = labels, self.manifest.task(), np.float32(logits)

    def logits(self, text):
        return self._logits[int(text.split()[1])]


def rows_of(labels):
    each = ([names] if isinstance(names, str | None) else list(names) for names in labels)
    return [Row(f"text {at}", names[0], at + 1, tuple(names[1:])) for at, names in enumerate(each)]


def scored(labels, **options):
    """By a model that is sure that every text is about billing."""
    return evaluate(Scripted([[9, 0, 0, 0]] * len(labels), **options), rows_of(labels))


def sklearn_s(found, true, answers, labels):
    """The figures by label, as ours and as scikit-learn's."""
    ours = [(each.precision or 0, each.recall or 0, each.f1, each.support) for each in found.labels]
    theirs = metrics.precision_recall_fscore_support(true, answers, labels=labels, zero_division=0)
    return np.array(ours), pytest.approx(np.column_stack(theirs))


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 40, 300]), st.sampled_from([0, 0.33, 0.5]))
def test_one_label_a_text_scores_as_in_scikit_learn(seed, count, threshold):
    generator = np.random.default_rng(seed)
    labels = ["refund", *generator.choice([*LABELS, "weather"], count - 1).tolist()]
    model = Scripted(generator.normal(0, 2, (count, 4)), threshold=threshold)
    found = evaluate(model, rows_of(labels))
    every = model.predict_many(row.text for row in rows_of(labels))
    pairs = [(label, each) for label, each in zip(labels, every, strict=True) if label in LABELS]
    true, answers = [label for label, _ in pairs], [each.label for _, each in pairs]

    assert found.accuracy == pytest.approx(metrics.accuracy_score(true, answers))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(true, answers, average="macro"))
    ours, theirs = sklearn_s(found, true, answers, [each for each in LABELS if each in true + answers])
    assert ours == theirs
    matrix = metrics.confusion_matrix(true, answers, labels=LABELS)
    assert set(found.confusions) == {
        Confusion(LABELS[a], LABELS[b], matrix[a, b]) for a, b in np.argwhere(matrix) if a != b
    }
    truth = GroundTruth([*map(LABELS.index, true)])
    assert found.majority == truth.majority
    assert found.macro_f1_interval == truth.macro_f1_interval([*map(LABELS.index, answers)])
    away = [each for label, each in zip(labels, every, strict=True) if label not in LABELS]
    assert (found.off_topic.rows, found.off_topic.turned_away) == (len(away), sum(it.unsure for it in away))
    assert [each.threshold for each in found.thresholds if each.own and each.in_use] == [threshold]
    for at in found.thresholds:
        right = [label == each.label for label, each in pairs if each.score >= at.threshold]
        assert (at.answered, at.recall) == (len(right) / len(true), sum(right) / len(true))
        assert at.precision == (np.mean(right) if right else None)
        assert at.turned_away == (np.mean([it.score < at.threshold for it in away]) if away else None)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([30, 300]))
def test_several_labels_a_text_score_as_in_scikit_learn(seed, count):
    generator = np.random.default_rng(seed)
    labels = [generator.choice([*LABELS, "weather"], generator.integers(1, 4), False) for _ in range(count)]
    rows = rows_of(each.tolist() for each in labels)
    model = Scripted(generator.normal(0, 2, (count, 4)), multi_label=True, thresholds=(0.2, 0.5, 0.6, 0.9))
    found = evaluate(model, rows)
    pairs = [(row, model.predict(row.text)) for row in rows if row.labels != ("weather",)]
    true = np.array([[each in row.labels for each in LABELS] for row, _ in pairs])
    answers = np.array([[each in answer.labels for each in LABELS] for _, answer in pairs])

    assert found.measure == "precision at 1" and found.off_topic.rows == count - len(pairs)
    assert found.accuracy == np.mean([answer.label in row.labels for row, answer in pairs])
    assert found.exact_match == pytest.approx(metrics.accuracy_score(true, answers))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(true, answers, average="macro"))
    assert found.macro_f1_interval[0] < found.macro_f1 < found.macro_f1_interval[1]
    (own,) = (each for each in found.thresholds if each.own)
    micro = metrics.precision_recall_fscore_support(true, answers, average="micro")[:3]
    assert (own.precision, own.recall, found.micro_f1) == pytest.approx(micro) and own.threshold is None
    ours, theirs = sklearn_s(found, true, answers, range(4))
    assert ours == theirs


def test_the_surest_mistakes_are_kept_across_batches(monkeypatch):
    monkeypatch.setattr(evaluator, "MISTAKES", 2)
    logits = np.tile([1.0, 0, 0, 0], (600, 1))
    logits[[3, 590], 0] = np.log(12), np.log(27)
    found = evaluate(Scripted(logits, threshold=0.85), rows_of(["refund"] * 600))
    assert found.mistakes == (
        Mistake(591, "text 590", "refund", ("refund",), "billing", pytest.approx(0.9), False),
        Mistake(4, "text 3", "refund", ("refund",), "billing", pytest.approx(0.8), True),
    )
    assert found.confusions == (Confusion("refund", "billing", 600),)


def test_another_threshold_is_marked_beside_the_model_s():
    found = evaluate(Scripted([[2, 0, 0, 0]], threshold=0.61), rows_of(["weather"]), threshold=0.83)
    marked = [(it.threshold, it.own, it.turned_away) for it in found.thresholds if it.own or it.in_use]
    assert marked == [(0.61, True, 0), (0.83, False, 1)]
    assert found.off_topic == OffTopic(1, 1, {"weather": 1})


def test_with_no_on_topic_row_there_is_no_score_and_no_floor_is_met():
    found = scored(["weather", "music", "music"])
    assert found.accuracy is found.macro_f1 is found.majority is found.accuracy_interval is None
    assert found.off_topic == OffTopic(3, 0, {"music": 2, "weather": 1})
    assert "no row has one of the model's labels" in found.shortfall(0)


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["Billing", "billing", "weather"], None),
        (["billing", "Versand", "Versand"], "only 1 of 3 rows are scored"),
        (["billing"] * 5 + ["Versand", "Konto"], "most of the label names"),
        (["billing", "billing", "delivry"], "'delivry' for 'delivery'"),
    ],
)
def test_labels_that_do_not_match_warn(labels, warning):
    found = scored(labels)
    assert found.accuracy == 1
    assert warning in found.warnings[0] if warning else not found.warnings


def test_classes_numbered_from_0_warn():
    found = evaluate(Scripted([[1, 0, 0, 0]] * 4, labels=("1", "2", "3", "4")), rows_of("0123"))
    assert "--labels" in found.warnings[0]


def test_odd_rows_are_counted():
    rows = [
        *rows_of(["billing", None, "refund"]),
        Row("TEXT 0", "billing", 4),
        Row("text 0 " * 99, "refund", 5),
    ]
    found = evaluate(Scripted([[9, 0, 0, 0]] * 3), rows)
    assert (found.rows, found.right, found.unlabelled) == (4, 2, 1)
    for words in ("1 row with no label", "1 row had an earlier", "1 text ran past", "'delivery', 'account'"):
        assert any(words in note for note in found.notes), found.notes


def test_what_is_remembered_has_its_limits(monkeypatch):
    monkeypatch.setattr(evaluator, "UNKNOWN_LABELS", 2)
    monkeypatch.setattr(evaluator, "RESAMPLED_LABELS", 3)
    found = scored([*LABELS, *"xyzx"])
    assert found.off_topic == OffTopic(4, 0, {"x": 2, "y": 1})
    assert found.macro_f1 == 0.1 and found.macro_f1_interval is None and "no interval" in found.notes[-1]


def test_a_floor_is_met_when_it_is_equalled_and_not_by_rounding():
    found = scored(["billing", "billing", "refund"])
    assert found.shortfall(2 / 3) is None
    assert found.shortfall(0.6667) == "accuracy is 66.66% (2 of 3 rows), below the floor of 66.67%"


@pytest.mark.parametrize("typed", [0.901, "0.901", ".901", "0,901", "90.1%", " 90.1 % "])
def test_a_floor_as_people_type_it(typed):
    assert parse_floor(typed) == 0.901


@pytest.mark.parametrize("typed", ["90", "101%", "-0.1", "nan", "", True])
def test_a_bad_floor(typed):
    with pytest.raises(SvdcnnError, match=r"0\.9$"):
        parse_floor(typed)
