import json
import subprocess
import sys

import pytest

from scripts.classifiers import jobs
from scripts.classifiers.contenders import Settings
from scripts.classifiers.report import summarise, tables
from scripts.classifiers.sets import draw_per_label, prepare_split, validation_split
from scripts.classifiers.train import run_job

from support import ROOT
from words import write_made_up_rows


def test_few_rows_are_drawn_evenly_and_tuning_sees_none_that_is_fitted():
    examples = [(f"text {at}", str(at % 3)) for at in range(90)]
    drawn = draw_per_label(examples, 10, seed=0)
    assert sorted(label for _, label in drawn) == sorted("012" * 10)
    assert drawn != draw_per_label(examples, 10, seed=1)
    fitting, validation = validation_split(drawn, seed=0)
    assert sorted(fitting + validation) == sorted(drawn) and len({label for _, label in validation}) == 3


def test_a_job_is_scored_on_the_test_file_and_reaches_the_tables(tmp_path):
    (tmp_path / "massive").mkdir()
    write_made_up_rows(tmp_path / "massive" / "train.csv")
    write_made_up_rows(tmp_path / "massive" / "test.csv", each=10, keywords={"2": ["late"], "10": ["awful"]})
    job, folder = jobs.Job("massive", "tfidf", 1_000_000, 0), tmp_path / "out"
    run_job(job, prepare_split(tmp_path, folder, "massive", smoke=False), Settings(job.size, 0, 1), folder)
    assert json.loads(job.result_path(folder).read_text())["accuracy"] == 0.5  # awful is labelled wrongly
    assert dict(tables(summarise(folder)))["Accuracy"].rows[0][1].startswith("50.0 / ")


@pytest.mark.slow
def test_a_paper_s_network_is_trained_and_set_beside_the_paper_s_figures(tmp_path):
    (tmp_path / "ag_news").mkdir()
    for name in ("train.csv", "test.csv"):
        write_made_up_rows(tmp_path / "ag_news" / name, each=10, keywords={key: [key * 4] for key in "abcd"})
    command = [sys.executable, "-m", "scripts.classifiers.paper", tmp_path, "--network", "svdcnn-9"]
    done = subprocess.run(
        [*command, "--smoke", "--folder", tmp_path], cwd=ROOT, capture_output=True, text=True, check=True
    )
    (row,) = (line.split(" | ") for line in done.stdout.splitlines() if line.startswith("| SVDCNN"))
    assert row[2:5] == ["90.13", "2.80", "2.80"]  # the paper's accuracy, and our storage beside its own
