"""What the reports of training and of layers say."""

import re
from dataclasses import replace

import pytest
from report_samples import shrinking, survey, training

from svdcnn.layers import views as layers_views
from svdcnn.training.report import training_report


def table(report, title):
    return next(table for table in report.tables if table.title == title)


def test_one_of_a_thing_is_singular():
    done = training(("a",), rows=1, steps=1, length=1, parameters=1)
    reports = [
        training_report(replace(done, evaluation=replace(done.evaluation, texts=1, split=split), folds=2))
        for split in ("test", "cross-validation")
    ]
    reports += [layers_views.report(survey(rows=1)), layers_views.report(shrinking(steps=1, limit=1))]
    said = " | ".join(text for report in reports for text in (*report.facts.values(), report.tables[0].title))
    nouns = {"parameter", "character", "label", "row", "step", "test text", "text", "byte"}
    assert set(re.findall(r"\b1 ((?:test )?\w+)", said)) == nouns


@pytest.mark.parametrize(("brief", "shown"), [(True, 5), (False, 20)])
def test_a_cut_list_of_confusions_says_so(brief, shown):
    report = training_report(training(tuple("abcdefghijkl")), brief=brief)
    confusions = table(report, "Worst confusions")
    assert (len(confusions.rows), confusions.caption) == (shown, f"The {shown} commonest of 24.")


def test_a_terminal_says_how_many_suspects_and_rows_it_leaves_out():
    done = training()
    done = replace(done, conflicts=(replace(done.conflicts[0], rows=tuple(range(1001, 1031))),))
    brief, page = training_report(done, brief=True), training_report(done)
    assert table(brief, "Labels to check").caption.startswith("The first 10 of 56.")
    assert table(brief, "Conflicting labels").rows[0][0].endswith("1009, 1010, and 20 more")
    assert len(table(page, "Labels to check").rows) == 56
    assert table(page, "Conflicting labels").rows[0][0].endswith("1029, 1030")


def test_markdown_leads_with_the_warnings():
    for report in (training_report(training(notes=("few rows",))), layers_views.report(survey())):
        assert report.markdown().split("\n\n")[1:3] == ["## Warnings and notes", f"- {report.notes[0]}"]
