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


def test_the_interval_of_macro_f1_holds_the_truth():
    generator = np.random.default_rng(0)

    def draw(count):
        true = generator.choice(4, count, p=[0.6, 0.25, 0.1, 0.05])
        given = np.where(generator.random(count) < 0.8, true, generator.integers(4, size=count))
        return GroundTruth(true.tolist()), given.tolist()

    truth = GroundTruth.macro_f1(*draw(20_000))
    found = [GroundTruth.macro_f1_interval(*draw(200)) for _ in range(20)]
    assert sum(low <= truth <= high for low, high in found) >= 18
    assert all(high - low < 0.25 for low, high in found)


def test_a_perfect_score_on_few_rows_has_a_wide_interval():
    scored = GroundTruth([0, 0, 0, 1] * 5)
    assert scored.macro_f1_interval(scored.classes) == pytest.approx((0.839, 1), abs=1e-3)
    assert scored.majority == 0.75
    assert GroundTruth([None]).macro_f1_interval([0]) is GroundTruth([None]).majority is None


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
