from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from svdcnn.corpus import Row
from svdcnn.evaluation.samples import sample_rows
from svdcnn.evaluation.scoring import GroundTruth, MacroF1


def answers(found, labels, data=Path("nowhere/data.csv")):
    return GroundTruth.of([Row("text", label, 1) for label in found], labels, data)


def test_accuracy_and_macro_f1():
    scored = answers(["a", "A", "b", "c", None], "abc")
    assert scored.accuracy([0, 1, 1, 1, 2]) == 0.5
    assert scored.macro_f1([0, 1, 1, 1, 2]) == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)


def test_any_of_a_row_s_labels_is_right():
    rows = [Row("", "a", 1, ("b",)), Row("", "z", 2, ("c", "b")), Row("", "z", 3), Row("", None, 4)]
    scored = GroundTruth.of(rows, "abc", None)
    assert scored.classes == [0, 2, 3, None] and scored.majority == 2 / 3
    assert scored.accuracy([1, 1, 1, 1]) == scored.accuracy([0, 2, 0, 0]) == 2 / 3
    assert scored.accuracy([2, 0, 0, 0]) == 0


def test_f1_over_several_labels_is_scikit_learn_s():
    true, given = np.random.default_rng(0).random((2, 50, 6)) < [0.5, 0.3, 0.1, 0.1, 0.02, 0]
    macro = f1_score(true, given, labels=range(5), average="macro")
    outcomes = Counter(
        (tuple(np.flatnonzero(a)), tuple(np.flatnonzero(b))) for a, b in zip(true, given, strict=True)
    )
    assert MacroF1(outcomes).value == pytest.approx(macro)


def population(sizes, recalls):
    """The chance of each [true, given] pair. Mistakes go to the other labels in proportion to their size."""
    sizes, recalls = np.array(sizes, float), np.broadcast_to(recalls, len(sizes))
    others = sizes * (1 - np.eye(len(sizes)))
    given = np.diag(recalls) + (1 - recalls)[:, None] * others / others.sum(1, keepdims=True)
    return sizes[:, None] * given / sizes.sum()


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(
    ("sizes", "recalls"),
    [
        ([148, 2], [0.998, 0.38]),
        ([140, 10], [0.99, 0.8]),
        ([100, 100, 2, 2, 2], [0.95, 0.95, 0.5, 0.4, 0.7]),
        ([2] * 60, 0.5),
        ([3] * 60, np.linspace(0.4, 1, 60)),
        ([5] * 60, 0.97),
        (60 // np.arange(1, 41), np.linspace(0.95, 0.4, 40)),
        ([500] * 4, 0.9),
    ],
)
def test_the_interval_of_macro_f1_holds_the_truth_and_is_not_much_wider_than_it_must_be(
    sizes, recalls, stratified
):
    generator, chances = np.random.default_rng(0), population(sizes, recalls)
    f1 = 2 * chances.diagonal() / (chances.sum(0) + chances.sum(1))
    found = []
    for _ in range(200):
        supports = sizes if stratified else generator.multinomial(sum(sizes), chances.sum(1))
        counts = generator.multinomial(supports, chances / chances.sum(1, keepdims=True))
        scores = MacroF1({((a,), (b,)): counts[a, b] for a, b in np.argwhere(counts).tolist()})
        truth = f1[counts.any(0) | counts.any(1)].mean()  # of the labels that the score is over
        found.append([end - truth for end in (scores.value, *scores.interval())])
    error, low, high = np.array(found).T
    assert np.mean((low <= 0) & (high >= 0)) >= 0.92  # two standard errors below 95%
    assert np.mean(high - low) < (1.15 if min(sizes) > 100 else 1.8) * 2 * 1.96 * error.std()


def test_the_interval_of_macro_f1_allows_for_a_rare_label():
    scored = GroundTruth([0] * 148 + [1] * 2)
    low, high = scored.macro_f1_interval(scored.classes)
    assert 0.65 < low < (1 + 2 * 0.38 / 1.38) / 2 and high == 1  # the rare label's recall may be 38%
    assert scored.majority == 148 / 150
    assert GroundTruth([None]).macro_f1_interval([0]) is GroundTruth([None]).majority is None


def test_the_interval_of_macro_f1_holds_the_truth_with_10_000_labels():
    """So many labels average out the noise, but not the bias of F1 on a few rows."""
    generator = np.random.default_rng(0)
    true = generator.integers(10_000, size=20_000)
    given = np.where(generator.random(20_000) < 0.7, true, generator.integers(10_000, size=20_000))
    low, high = GroundTruth(true.tolist()).macro_f1_interval(given)
    assert low < 0.7 < high < low + 0.15


def test_labels_are_names_and_never_indices():
    assert answers(["10", "2", "2"], ["2", "10"]).classes == [1, 0, 0]


def test_a_label_that_the_model_lacks_is_named_and_wrong():
    scored = answers(["a", "z"], "ab")
    assert scored.accuracy([0, 1]) == 0.5 and "'z'" in scored.notes[0]


@pytest.mark.parametrize("found", [["spam", "ham"], ["0", "1"]])
def test_other_names_altogether_give_no_score(found):
    scored = answers(found, ["1", "2"])
    assert scored.accuracy([0, 0]) is None and "--labels" in scored.notes[0]


def test_a_snapshot_s_numbers_follow_the_classes_file(tmp_path):
    (tmp_path / "classes.txt").write_text("World\nSports\n")
    assert answers(["Sports", "World"], ["1", "2"], tmp_path / "test.csv").classes == [1, 0]


def test_a_sample_is_even_over_a_sorted_file_and_repeats():
    rows = [Row(str(number), str(number // 2500), number) for number in range(10_000)]
    sample = sample_rows(rows, 400)
    assert sample == sample_rows(iter(rows), 400) and len({row.text for row in sample}) == 400
    assert all(70 < count < 130 for count in Counter(row.label for row in sample).values())
