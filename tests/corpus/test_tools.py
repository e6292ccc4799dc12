"""What labelling tools export."""

import csv
import io
import json
import sys

import pytest

from svdcnn.corpus import Corpus, Row


@pytest.fixture
def lines(save):
    return lambda *objects: save("".join(json.dumps(each) + "\n" for each in objects), "data.jsonl")


def tagged(path, **options):
    corpus = Corpus(path, multi_label=True, **options)
    return [(row.text, *row.labels) for row in corpus], "\n".join(corpus.notes)


def asked(text, label, answer):
    return {"text": text, "label": label, "_input_hash": 1, "_task_hash": 2, "answer": answer}


def test_prodigy_s_rejected_and_ignored_answers_are_left_out(lines):
    answers = [("w", "A", "accept"), ("x", "A", "reject"), ("y", "B", "ignore"), ("x", "B", "Accept.")]
    corpus = Corpus(lines(*(asked(*each) for each in answers), asked("z", "B", "reject")))
    assert list(corpus) == [Row("w", "A", 1), Row("x", "B", 4)]
    assert corpus.notes == [
        "left out a rejected answer in 2 rows (the first is row 2)",
        "left out an ignored answer in 1 row (row 3)",
    ]


def test_prodigy_s_answers_about_one_text_are_gathered(lines):
    answers = [("x", "A", "accept"), ("y", "A", "accept"), ("y", "B", "reject"), ("x", "B", "accept")]
    assert tagged(lines(*(asked(*each) for each in answers)))[0] == [("x", "A", "B"), ("y", "A")]


def test_one_label_and_its_absence_are_two_classes(lines, read):
    expected = [("x", "RUDE"), ("y", "not_RUDE")]
    rows, notes = read(lines(asked("x", "RUDE", "accept"), asked("y", "RUDE", "reject")))
    assert rows == expected and "its absence is a second label" in notes
    assert read(lines({"text": "x", "cats": {"RUDE": 1}}, {"text": "y", "cats": {"RUDE": 0}}))[0] == expected


def test_prodigy_s_choices(lines, refusal):
    options = [{"id": "A", "text": "The first"}, {"id": 2, "text": "B"}]
    picks = [("x", ["A", 2], "accept"), ("y", ["A"], "reject"), ("z", [], "accept")]
    path = lines(
        *({"text": text, "options": options, "accept": ids, "answer": it} for text, ids, it in picks)
    )
    assert tagged(path)[0] == [("x", "A", "B"), ("z",)]
    assert "--multi-label" in refusal(path)


def test_a_column_of_answers_alone_is_not_prodigy_s(lines, read):
    path = lines({"text": "x", "answer": "accept"}, {"text": "y", "answer": "reject"})
    assert read(path, label="answer") == ([("x", "accept"), ("y", "reject")], "")


def test_spacy(lines, save, refusal):
    cats = {"x": {"A": 1.0, "B": 0.0}, "y": {"A": True, "B": 1}, "z": {"A": False, "B": 0.2}}
    pairs = save(json.dumps([(text, {"cats": each}) for text, each in cats.items()]), "data.json")
    for path in (lines(*({"text": text, "cats": each} for text, each in cats.items())), pairs):
        assert tagged(path)[0] == [("x", "A"), ("y", "A", "B"), ("z",)]
        assert "row 2: it has several labels" in refusal(path)


def test_doccano(lines, save):
    labels = {"x": ["C#", "java"], "y": ["C#"], "z": []}
    expected = [("x", "C#", "java"), ("y", "C#"), ("z",)]
    for key in ("label", "cats"):
        rest = {"entities": [[0, 1, "thing"]], "Comments": []}
        assert tagged(lines(*({"text": text, key: it, **rest} for text, it in labels.items())))[0] == expected
    assert tagged(save("id,text,label,Comments\n1,x,C##java,[]\n2,y,C#,[]\n3,z,,[]\n"))[0] == expected


def annotation(*labels, name="queue", **more):
    result = {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": labels}}
    return {"id": 7, "completed_by": 1, "was_cancelled": False, "result": [result], **more}


def label_studio(save, tasks, form):
    if form == "json":
        whole = [
            {"id": n, "data": {"text": text}, "annotations": [annotation(*each) for each in answers]}
            for n, (text, answers) in enumerate(tasks.items())
        ]
        return save(json.dumps(whole), "export.json")
    several = (lambda value: value) if form == "json-min" else json.dumps
    rows = [
        {"annotation_id": 7, "annotator": person, "created_at": "2024-05-01T09:00:00Z", "id": n}
        | {"lead_time": 2.5, "queue": each[0] if len(each) == 1 else several({"choices": each}), "text": text}
        for n, (text, answers) in enumerate(tasks.items())
        for person, each in enumerate(answers)
    ]
    if form == "json-min":
        return save(json.dumps(rows), "export.json")
    writer = csv.DictWriter(out := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return save(out.getvalue())


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_label_studio_s_annotators_vote(save, read, refusal, form):
    tasks = {"w": ["a"], "x": ["a", "b", "b"], "y": ["a", "b"], "z": ["a", "a"]}
    rows, notes = read(label_studio(save, tasks, form))
    assert rows == [("w", "a"), ("x", "b"), ("y", None), ("z", "a")]
    assert "took the majority's label in 1 row" in notes and "no majority, so gave no label to 1 row" in notes

    path = label_studio(save, {"x": [["a", "b"], ["b", "a"]], "y": [["a", "b"], "a"], "z": ["b"]}, form)
    assert tagged(path, label="queue")[0] == [("x", "a", "b"), ("y", "a"), ("z", "b")]
    assert "--multi-label" in refusal(path, label="queue")


def test_label_studio_s_labels_are_the_annotations_that_stand(save, read):
    tree = {"result": [{"from_name": "queue", "value": {"taxonomy": [["a", "b"]]}}]}
    tasks = {
        "v v": [annotation("a", was_cancelled=True)],
        "w w": [annotation("a", was_cancelled=True), annotation("b")],
        "x x": [annotation("a"), annotation("a"), annotation("b", ground_truth=True)],
        "y y": [],
        "z z": [tree],
    }
    export = [
        {"data": {"body": text, "label": "imported"}, "annotations": made, "predictions": [annotation("c")]}
        for text, made in tasks.items()
    ]
    rows, notes = read(save(json.dumps(export), "export.json"))
    assert rows == [("w w", "b"), ("x x", "b"), ("y y", None), ("z z", "a/b")]
    assert "left out a cancelled annotation in 2 rows" in notes


def test_label_studio_with_two_questions_asks_which(save, read, refusal):
    both = {"result": annotation("a")["result"] + annotation("glad", name="mood")["result"]}
    path = save(json.dumps({"data": {"text": "x"}, "annotations": [both]}), "task.json")
    assert "several questions" in refusal(path)
    assert read(path, label="mood") == ([("x", "glad")], "")


def test_label_studio_s_answers_win_over_imported_labels(save, read, refusal):
    row = {"text": "x y", "label": "old", "id": 1, "sentiment": "new", "annotator": 1, "annotation_id": 1}
    full = {"data": {"text": "x y", "label": "old"}, "annotations": [annotation("new")]}
    for task in (row, full):
        path = save(json.dumps([task]), "export.json")
        assert read(path) == read(path, label_column="label") == ([("x y", "new")], "")

    # The CSV's columns are in alphabetical order, so nothing shows which holds the answers.
    content = "annotation_id,annotator,id,label,sentiment,text\n1,1,1,old,new,x y\n"
    assert "could be the annotators' label" in refusal(save(content))
    assert read(save(content), label="sentiment") == ([("x y", "new")], "")
    assert "if the annotators' answers are in 5 'mood'" in read(save(content.replace("sentiment", "mood")))[1]


RASA = """version: "3.1"
nlu:
- intent: yes
  metadata: &mood {sentiment: glad}
  examples: |
    - fly to [Oslo](city) [soon]
    - pay [five]{"entity": "sum"} to [Al][{"entity": "name"}, {"entity": "payee"}]
    forgot the dash
- synonym: savings
  examples: |
    - piggy bank
- intent: chat/name
  examples:
  - text: |
      who are you
    metadata: *mood
  - no
"""


@pytest.mark.parametrize("name", ["nlu.yml", "nlu.txt"])
def test_rasa(save, name):
    corpus = Corpus(save(RASA, name))
    assert list(corpus) == [
        Row("fly to Oslo [soon]", "yes", 6),
        Row("pay five to Al", "yes", 7),
        Row("who are you", "chat/name", 15),
        Row("no", "chat/name", 17),
    ]
    assert corpus.notes == ["left out an example that does not start with '-' in 1 row (row 8)"]


def test_yaml_rows_may_start_with_one_that_has_no_text(save, read):
    rows, notes = read(save("- {label: alarm, text: }\n- {label: music, text: play jazz}\n", "data.yaml"))
    assert rows == [("play jazz", "music")] and "skipped 1 row with no text" in notes


def test_yaml_runs_no_code(save, read, tmp_path):
    call = f"hook: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\n"
    assert len(read(save(RASA + call, "nlu.yml"))[0]) == 4
    assert not (tmp_path / "made").exists()


def test_yaml_without_its_library_gives_the_install_command(save, refusal, monkeypatch):
    monkeypatch.delitem(sys.modules, "svdcnn.corpus.formats.yaml", raising=False)
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert refusal(save(RASA, "nlu.yml")).endswith(": pip install PyYAML")
