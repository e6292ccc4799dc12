import json
import random
import shutil
import socket
from pathlib import Path

import pytest
import torch
import transformers
from sklearn.neural_network import MLPClassifier

from svdcnn import SvdcnnError
from svdcnn.corpus import Corpus
from svdcnn.export import export_model
from svdcnn.models.pretrained import ENGLISH, MULTILINGUAL, MiniLM, default_encoder
from svdcnn.models.transformer import load_encoder
from svdcnn.runtime import Classifier
from svdcnn.training import train_model
from svdcnn.training.cli import main
from svdcnn.training.dataset import read_dataset
from svdcnn.training.run import TrainingRun
from svdcnn.training.teacher import Teacher

from support import FIXTURES, assert_one_line, run
from words import FILLER, KEYWORDS, made_up_word

pytestmark = pytest.mark.usefixtures("quick_training", "quick_check")

OLD = FIXTURES / "ngram-v2.safetensors"
SYNONYMS = {"kaput": "broken", "shipment": "parcel", "cheers": "thanks"}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT. All that it knows is that each synonym means its keyword."""
    keywords = [word for words in KEYWORDS.values() for word in words]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLER, *keywords, *SYNONYMS]
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes))
    table = model.get_input_embeddings().weight.data
    table[[*map(words.index, keywords)]] *= 10
    for synonym, keyword in SYNONYMS.items():
        table[words.index(synonym)] = table[words.index(keyword)]
    folder = tmp_path_factory.mktemp("encoder")
    model.save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(folder)
    return folder


def test_the_student_learns_words_that_only_the_teacher_knows(call, write_rows, encoder):
    spare = write_rows("spare.csv", keywords={"": [*SYNONYMS]}, each=180)
    arguments = ["--teacher-model", encoder, "--unlabelled", spare, "--steps", 100, "--folds", 2, "--json"]
    done = call(main, write_rows(), "-o", "m", *arguments)
    assert json.loads(done.stdout)["teacher_accuracy"] > 0.9
    classifier = Classifier.load(export_model("m").path)
    assert [classifier.predict(f"my order {word} today").label for word in SYNONYMS] == [*KEYWORDS]
    assert not [*Path().glob("*.resume")]


@pytest.mark.parametrize("arch", ["ngram", pytest.param("svdcnn-ngram", marks=pytest.mark.slow)])
def test_it_teaches_words_that_no_file_has(write_rows, encoder, arch):
    rows = write_rows(extra="jinxed fuzzy quiz chimps,2\nfuzzy chimps jinxed quiz,10\n")
    done = train_model(
        rows,
        teacher_model=encoder,
        steps=250,
        arch=arch,
        max_size="200KB",
        folds=0,
    )
    classifier = Classifier.load(export_model(done).path)
    assert [classifier.predict(f"my order {word} today").label for word in SYNONYMS] == [*KEYWORDS]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Where is my new card? It has not come.", ENGLISH),
        ("Wo ist meine neue Karte? Sie ist noch nicht in der Post.", MULTILINGUAL),
        ("¿Dónde está mi tarjeta nueva? No ha llegado todavía.", MULTILINGUAL),
        ("我的新卡在哪里", MULTILINGUAL),
    ],
)
def test_the_default_teacher_follows_the_language(text, name):
    assert default_encoder([text]) == name


@pytest.mark.slow
def test_an_unreachable_teacher_is_one_line_and_keeps_the_old_checkpoint(write_rows, tmp_path):
    shutil.copy(OLD, "m")
    with socket.socket() as deaf:  # bound, and never listening
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "HF_HOME": str(tmp_path / "hub")}
        impatient = "import time; time.sleep = lambda _: None; from svdcnn.training.cli import main; main()"
        done = run("python", "-c", impatient, write_rows(), "-o", "m", "--teacher", env=hub)
    assert_one_line(done, f"cannot load the teacher {ENGLISH}")
    assert Path("m").read_bytes() == OLD.read_bytes()


def test_a_teacher_s_own_code_is_not_run(call, write_rows):
    Path("own").mkdir()
    Path("own/code.py").write_text("open('ran', 'w')")
    classes = {"AutoConfig": "code.Config", "AutoModel": "code.Model"}
    Path("own/config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    assert_one_line(call(main, write_rows(), "-o", "m", "--teacher-model", "own"), "custom code")
    assert not Path("ran").exists()


def test_a_missing_extra_names_its_install_command(call, write_rows, monkeypatch):
    monkeypatch.setattr("svdcnn.models.pretrained.find_spec", lambda name: None)
    assert_one_line(call(main, write_rows(), "-o", "m", "--teacher"), "pip install '.[teacher]'")


def test_a_large_file_leaves_the_teacher_out_and_says_so(write_rows, monkeypatch):
    monkeypatch.setattr("svdcnn.training.train.MOST_CHARACTERS", 100)
    done = train_model(write_rows(), teacher_model="never loaded", folds=0, steps=5)
    assert done.teacher is None and "the teacher is left out" in done.notes[0]


def test_nothing_made_from_a_held_out_row_reaches_the_model_that_scores_it(encoder):
    generator = random.Random(0)
    rows = [
        (f"{made_up_word(generator)} {made_up_word(generator)}", generator.choice("ab")) for _ in range(200)
    ]
    assert train_model(rows, teacher_model=encoder, steps=100, folds=2).evaluation.model.accuracy < 0.62


def test_convs_alone_can_be_taught(write_rows, encoder):
    done = train_model(write_rows(), teacher_model=encoder, arch="svdcnn", width=0.125, steps=30)
    assert done.teacher_accuracy > 0.9 and done.history[-1].loss < done.history[0].loss


def test_each_default_teacher_is_asked_for_at_one_commit(monkeypatch):
    def refuse(given, *file, revision, **options):
        raise OSError(f"{given} at {revision}")

    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", refuse)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    for load in (MiniLM, lambda: load_encoder(MULTILINGUAL)):
        with pytest.raises(SvdcnnError, match=r"MiniLM-L\d+-v2 at [0-9a-f]{40}"):
            load()


@pytest.mark.slow
def test_the_english_teacher_needs_no_torch(write_rows):
    try:
        MiniLM()
    except SvdcnnError as error:
        pytest.skip(str(error))
    code = "import sys, svdcnn; done = svdcnn.train_model('data.csv', teacher=True, steps=60, folds=0)"
    write_rows()
    done = run("python", "-c", f"{code}; print(done.teacher_accuracy > 0.9, 'torch' in sys.modules)")
    assert done.stdout.split() == ["True", "False"]


def test_an_mlp_labels_the_variants_and_a_ctrl_c_still_stops_it(write_rows, encoder, monkeypatch):
    whole = read_dataset(Corpus(write_rows(each=200)), 0, known=["absent"])
    teacher = Teacher(TrainingRun(), encoder, whole.train.texts)
    logits = teacher.logits(whole.train, [f"my order {word} today" for word in SYNONYMS], len(whole.labels))
    assert [whole.labels[best] for best in logits.argmax(1)] == [*KEYWORDS]

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        teacher.logits(whole.train, ["my order"], len(whole.labels))
