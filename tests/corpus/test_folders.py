import pytest

from svdcnn.corpus import Corpus, Row

ROWS = [
    ("wake me up", "alarm"),
    ("ring at six", "alarm"),
    ("play some jazz", "music"),
    ("next song", "music"),
]
TEXTS, LABELS = ("".join(f"{row[at]}\n" for row in ROWS) for at in (0, 1))
CSV = "text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS)
LISTS = {name: [text for text, label in ROWS if label == name] for name in ("alarm", "music")}


def parts(text):
    return [{"text": text[:5]}, {"text": text[5:], "alias": "thing"}]


def for_each_label(files):
    return {path: content for name, texts in LISTS.items() for path, content in files(name, texts).items()}


LAYOUTS = {
    "a folder for each label": {f"{label}/{n}.txt": text for n, (text, label) in enumerate(ROWS)},
    "a file for each label": for_each_label(lambda name, texts: {f"{name}.txt": "\n\n".join(texts)})
    | {"README.md": "About", "labels.txt": "alarm\nmusic\n"},
    "a JSON file for each label": for_each_label(lambda name, texts: {f"{name}.json": texts}),
    "parallel files": {"seq.in": TEXTS, "seq.out": "O O O\n" * 4, "label": LABELS},
    "parallel files by other names": {"letters.txt": TEXTS, "labels.txt": LABELS},
    "one table": {"all.csv": CSV, "LICENSE": "Free"},
    "Dialogflow ES": for_each_label(
        lambda name, texts: {
            f"intents/{name}_1.json": {
                "name": name,
                "responses": [{"messages": [{"speech": ["All right"]}]}],
            },
            f"intents/{name}_1_usersays_en.json": [{"data": parts(text)} for text in texts],
            "entities/thing_entries_en.json": [{"value": "jazz", "synonyms": ["jazz", "swing"]}],
            "agent.json": {"language": "en", "description": "A speaker"},
        }
    ),
    "Dialogflow CX": for_each_label(
        lambda name, texts: {
            f"intents/{name}/{name}.json": {"name": "0b1c", "displayName": name},
            f"intents/{name}/trainingPhrases/en.json": {
                "trainingPhrases": [{"parts": parts(text)} for text in texts]
            },
        }
    ),
    "Lex": for_each_label(
        lambda name, texts: {
            f"Bot/BotLocales/en_US/Intents/{name}/Intent.json": {
                "name": name,
                "sampleUtterances": [{"utterance": text} for text in texts],
            },
            "Manifest.json": {"metaData": {"resourceType": "BOT"}},
        }
    ),
    "Rasa": for_each_label(
        lambda name, texts: {
            f"data/{name}.yml": f"nlu:\n- intent: {name}\n  examples: |\n    - " + "\n    - ".join(texts),
            "domain.yml": "intents: [alarm]\nresponses:\n  utter_ok:\n  - text: All right\n",
            "tests/nlu.yml": "nlu: [{intent: alarm, examples: [held out]}]",
            "actions/actions.py": "import rasa_sdk\n",
        }
    ),
}


@pytest.fixture(params=["folder", "archive"])
def pack(request):
    return request.getfixturevalue(request.param)


def under(name, files):
    return {f"{name}/{path}": content for path, content in files.items()}


def advised(message, path):
    """The path that a refusal ends with."""
    return message.rpartition(" ")[2].replace("FILE", str(path))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_from_a_folder_and_from_a_zip(pack, read, layout):
    assert read(pack(LAYOUTS[layout]))[0] == ROWS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_zip_may_have_a_folder_around_its_files(archive, read, layout):
    assert read(archive(under("export", LAYOUTS[layout]) | {"__MACOSX/export/._x": b"\0"}))[0] == ROWS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_never_labels_and_the_training_split_is_named(pack, read, refusal, layout):
    path = pack(under("train", LAYOUTS[layout]) | under("test", LAYOUTS[layout]))
    message = refusal(path)
    assert "has the splits 'test', 'train'" in message
    assert advised(message, path).endswith("train")
    assert read(advised(message, path))[0] == ROWS


@pytest.mark.parametrize(
    "files",
    [
        {"train.csv": CSV, "dev.csv": "text\nx\n"},
        {
            "data/train-00000-of-00001.csv": CSV,
            "data/test-00000-of-00001.csv": "text\nx\n",
            "README.md": "About",
        },
        {"train_text.txt": TEXTS, "train_labels.txt": LABELS, "val_text.txt": "x", "val_labels.txt": "y"},
        {"one.csv": CSV, "two.csv": "text\nx\n"},
        {"en/seq.in": TEXTS, "en/label": LABELS, "fr/seq.in": "x", "fr/label": "y"},
    ],
)
def test_the_path_that_a_refusal_advises_can_be_read(pack, read, refusal, files):
    path = pack(files)
    assert read(advised(refusal(path), path))[0] == ROWS


def test_a_lone_split_is_not_a_label(folder, read):
    assert read(folder(under("train", LAYOUTS["a file for each label"])))[0] == ROWS


@pytest.mark.parametrize("names", [("bus", "train"), ("test_result", "train_ticket"), ("dev", "ops", "test")])
def test_labels_may_sound_like_splits(folder, read, names):
    assert read(folder({f"{name}/1.txt": "x y" for name in names}))[0] == [("x y", name) for name in names]


def test_one_file_in_each_folder_is_a_list_of_texts(folder, read):
    rows, _ = read(folder({"a/texts.txt": "one\ntwo\nthree", "b/texts.txt": "four\nfive\nsix"}))
    assert rows[2:4] == [("three", "a"), ("four", "b")]


def test_an_empty_file_does_not_lose_a_label_in_silence(folder, archive, read, refusal):
    assert "found no texts for 'news'" in read(folder(LAYOUTS["a file for each label"] | {"news.txt": ""}))[1]
    assert "is empty" in refusal(archive(LAYOUTS["Dialogflow ES"] | {"intents/news_usersays_en.json": ""}))


def test_blank_lines_do_not_shift_parallel_files(folder, read):
    path = folder({"text.txt": "one\n\nthree\nfo\rur\nfive\n\n", "labels.txt": "a\nb\n\nb\na"})
    assert read(path)[0] == [("one", "a"), ("three", None), ("fo\rur", "b"), ("five", "a")]


def test_a_list_of_label_names_beside_some_texts_does_not_label_them(folder, read):
    path = folder({"texts.txt": "one\ntwo\n", "labels.txt": "a\nb\n"})
    assert read(path / "texts.txt") == ([("one", None), ("two", None)], "")


def test_classes_are_named_inside_a_zip(archive, read):
    path = archive({"train.csv": '"2","a b"\n"1","c d"\n', "classes.txt": "World\nSports\n"})
    assert read(path)[0] == [("a b", "Sports"), ("c d", "World")]


def test_names_in_a_zip_are_utf8_even_without_the_flag(archive, read):
    path = archive({"cafXX/1.txt": "x y"} | {"tea/1.txt": "y z"})
    path.write_bytes(path.read_bytes().replace(b"cafXX", "café".encode()))
    assert read(path)[0] == [("x y", "café"), ("y z", "tea")]


def test_a_bad_zip_is_refused(archive, save, refusal):
    assert "unpacks to more than 1,048,576 bytes" in refusal(archive({"a.csv": "\n" * 2_000_000}))
    assert "OpenDocument" in refusal(archive({"mimetype": "x", "content.xml": "<a/>"}, "data.ods"))
    inner = archive({"a.csv": CSV}).read_bytes()
    assert "archive inside an archive" in refusal(archive({"inner.zip": inner}))
    assert "no such file or folder" in refusal(archive({"a.csv": CSV}) / "b.csv")
    assert "not a folder or a zip" in refusal(save(CSV) / "b.csv")
    for damaged in (inner[:-30], inner[:40] + bytes(20) + inner[60:]):
        assert "not a readable zip" in refusal(save(damaged, "data.zip"))


def test_each_file_is_a_text_and_its_folder_is_the_label(folder):
    files = {"Arts, Culture/10.txt": "two\r\nlines\r\n", "Arts, Culture/2": "text,label", "b/empty.txt": ""}
    litter = {".git/HEAD": "x", "b/.DS_Store": b"\0\1", "b/Thumbs.db": b"\0\1", "README": "about"}
    corpus = Corpus(folder(files | litter | {"b/last.txt": "café".encode("utf-16")}), multi_label=True)
    assert list(corpus) == [
        Row("text,label", "Arts, Culture", 1),
        Row("two\nlines", "Arts, Culture", 2),
        Row("café", "b", 4),
    ]
    ignored, skipped, recoded = corpus.notes
    assert ignored.startswith("ignored 'README'")
    assert "'last.txt', read as utf-16" in recoded
    assert (skipped, corpus.text_columns) == ("skipped 1 row with no text (row 3)", ())


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/pos/1.txt": "x", "a/neg/1.txt": "x", "b/pos/1.txt": "x"}, "folders inside 'a'"),
        ({"a/data.csv": "text\nx\n", "b/1.txt": "x"}, "holds the table 'data.csv'"),
        ({"a/1.json": {"id": 1}, "b/1.json": {"id": 2}}, "JSON or YAML files, such as '1.json'"),
        ({"1.txt": "x\ny", "2.txt": "y\nz"}, "numbered files"),
        ({"letter.txt": "x y", "essay.txt": "y z"}, "one text in each file"),
        ({"a.txt": "x y\ta\ny z\tb\n", "b.txt": "y z\nz z"}, "holds the table 'a.txt'"),
        ({"seq.in": TEXTS, "seq.out": "O O O\n" * 4}, "not a .txt file"),
        ({"seq.in": TEXTS, "label": "alarm\n"}, "has 4 lines, but 'label' has 1"),
        ({"a.txt": TEXTS, "b.txt": TEXTS, "labels.txt": LABELS}, "no file of texts beside it"),
        ({"1.txt": "x"}, "no labelled texts"),
        ({"a/1.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256))}, "1.png does not look like text"),
        ({"a/1.txt": "x" * 2_000_001}, "1.txt has more than 2,000,000 characters"),
    ],
)
def test_a_folder_of_another_shape_is_refused(folder, refusal, files, cause):
    assert cause in refusal(folder(files))
