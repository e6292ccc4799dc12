import pytest

from svdcnn.corpus import read_labels


@pytest.fixture
def labels(save, read):
    """The labels and notes of a file that has these cells in its label column."""

    def labels(*cells):
        rows, notes = read(save("text;label\n" + "".join(f"some words;{cell}\n" for cell in cells)))
        return [label for _, label in rows], notes

    return labels


@pytest.mark.parametrize("typed", ["Don't Know", "don't know.", "don’t know", "ｄｏｎ't know", "don't  know"])
def test_a_label_typed_another_way_takes_its_commonest_spelling(labels, typed):
    usual = "don't know"
    assert labels(typed, usual, usual) == (
        [usual] * 3,
        f"gave a label its usual spelling in 1 row (row 2: {typed!r} as {usual!r})",
    )


def test_fasttext_labels_take_their_commonest_spelling_too(save, read):
    rows, _ = read(save("__label__Spam x\n__label__spam y\n__label__spam z\n", "data.txt"))
    assert {label for _, label in rows} == {"spam"}


@pytest.mark.parametrize("typed", ["-1.0", "-1,00", "−1", "-１", "-1E+00", "-1.00e+00"])
def test_a_whole_number_has_one_spelling_in_data_and_in_label_names(save, labels, typed):
    assert labels(typed, "1") == (["-1", "1"], "")
    assert read_labels(save(f"{typed}\n1\n", "labels.txt")) == ("-1", "1")


@pytest.mark.parametrize(
    "cells",
    [
        ("a", "A"),
        ("c", "c++", "c#"),
        ("1", "01", "1.000", "1.1", "1.10"),
        ("4", "5", "4,5"),
        ("Arts", "Arts, Culture"),
        ("[0, 10]", "[10, 20]"),
        ("NA", "EU"),
    ],
)
def test_labels_that_only_look_alike_are_kept(labels, cells):
    assert labels(*cells) == (list(cells), "")


def test_a_spreadsheet_error_is_no_label(labels):
    assert labels("spam", "#N/A") == (["spam", None], "found no label in 1 row (row 3)")


def test_a_word_among_class_numbers_is_kept_and_noted(labels):
    cells = ["1", "2", "NaN", "1"]
    assert labels(*cells) == (cells, "most labels are numbers, but not in 1 row (row 4: 'NaN')")


def test_a_written_list_of_one_label_is_that_label(labels):
    assert labels("['spam']", "[]", "spam") == (["spam", None, "spam"], "found no label in 1 row (row 3)")
