"""What the English word vectors teach a table, and where they must do no harm."""

import random

import numpy as np
import pytest
from scipy import sparse

from svdcnn import train_model
from svdcnn.corpus import Corpus
from svdcnn.export.pipeline import classifier_for
from svdcnn.training import train
from svdcnn.training.dataset import Splitter, read_dataset
from svdcnn.training.distil import ENGLISH_FILE, Distiller, english, label_names, ridge
from svdcnn.training.features import learns_english, table_config
from svdcnn.training.linear import Tuning, fresh_table
from svdcnn.training.run import TrainingRun

from support import shared

PHRASES = {
    "0": ["play a song", "put on some jazz", "start my playlist", "next track please", "i want to hear rock"],
    "1": ["will it rain today", "is it cold outside", "show the forecast", "how hot is it", "any wind later"],
    "2": ["order a pizza", "i am hungry", "get me a burger", "book dinner for two", "find some lunch"],
    "3": ["call a taxi", "when is the next train", "book a flight", "find a bus home", "get me a car"],
}
ROWS = [(text, label) for label, texts in PHRASES.items() for text in texts]
REWORDED = {
    "0": ["play an album", "some guitar music", "put on a singer"],
    "1": ["will it snow", "is it sunny", "show the temperature"],
    "2": ["order a sandwich", "get me some food", "find a restaurant"],
    "3": ["call a cab", "when is the next tram", "find a plane"],
}


def test_five_rows_a_label_teach_words_that_no_row_has_and_the_gate_keeps_them():
    checkpoint = train_model(ROWS, folds=2).checkpoint
    classifier, ungated = (
        classifier_for(each, int8=True) for each in (checkpoint, checkpoint.with_gate(None))
    )
    answers = [(classifier.predict(text), label) for label, texts in REWORDED.items() for text in texts]
    assert sum(answer.label == label for answer, label in answers) >= 11
    assert sum(answer.labels == (label,) for answer, label in answers) >= 7
    assert all(answer.unsure for answer in classifier.predict_many(["renew my passport", "xqzv brlk"]))
    short = [word for word in english().synonyms([text for text, _ in ROWS]) if len(word) < 6]
    known = [word for word in short if not ungated.predict(word).unsure]
    assert "cab" in known and sum(classifier.predict(word).unsure for word in known) < 0.1 * len(known)


@pytest.mark.usefixtures("quick_training")
def test_rows_of_one_word_teach_other_words(monkeypatch):
    monkeypatch.setattr(train, "learns_english", learns_english)
    fruit = "apple pear banana grape cherry lemon melon plum berry lime"
    animals = "dog cat horse cow sheep lion tiger goat bear rabbit"
    rows = [(word, str(at)) for at, words in enumerate((fruit, animals)) for word in words.split()]
    logits = train_model(rows, folds=0).checkpoint.logits(["peach", "mango", "wolf", "donkey", "elephant"])
    assert logits.argmax(1).tolist() == [0, 0, 1, 1, 1]


def test_the_package_holds_them_in_five_megabytes():
    assert ENGLISH_FILE.stat().st_size <= 5_000_000 and len(english().words) > 30_000


def names_of(labels):
    whole = read_dataset(Corpus([(f"text {at}", labels[at % len(labels)]) for at in range(40)]), 0)
    found = label_names(whole)
    return {whole.labels[at]: text for text, at in zip(found.texts, found.classes, strict=True)}


def test_names_that_are_words_are_rows_and_others_are_not():
    found = names_of(["card_arrival", "PlayMusic", "Sci/Tech", "other", "7", "B", "Misc", "none"])
    assert found == {"card_arrival": "card arrival", "PlayMusic": "play music", "Sci/Tech": "sci tech"}
    assert names_of(["LABEL_0", "LABEL_3"]) == names_of(["queue 1", "queue 2"]) == names_of(["-1", "1"]) == {}


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ("where is my new card it has not come", True),
        ("wo ist meine neue karte sie ist noch nicht in der post", False),
        ("où est ma nouvelle carte, je voudrais annuler ma commande", False),
        ("¿dónde está mi tarjeta nueva? no ha llegado todavía", False),
        ("我的新卡在哪里 ok", False),
        ("ERR xfs_trans_cancel kworker segv at libnvcuvid", False),
        ("123 456", False),
    ],
)
def test_other_languages_and_codes_train_without_them(text, used):
    rows = read_dataset(Corpus([(text, "ab"[at % 2]) for at in range(20)]), 0).train
    assert learns_english(rows, table_config(rows, "ab")) == used


def test_a_held_out_row_s_words_are_in_no_variant_that_its_model_learns():
    marked = [(f"{text} zq{chr(97 + at)}", label) for at, (text, label) in enumerate(ROWS)]
    whole = read_dataset(Corpus(marked), 0)
    config = table_config(whole.train, whole.labels, max_size=50_000)
    splitter = Splitter(whole, config)
    distiller = Distiller(TrainingRun(steps=30), config, splitter.everything, None, convs=True)
    for fold in splitter.folds(2):
        fit = distiller.fit(fresh_table(config, fold.train, 0), fold, "", Tuning(), None)
        learnt = {word for text in fit.examples.texts for word in text.split() if word.startswith("zq")}
        assert len(fit.examples) > 100 and learnt == {text.split()[-1] for text in fold.train.texts}


@pytest.mark.usefixtures("quick_training")
def test_jargon_whose_words_mean_other_things_gets_the_model_that_has_no_vectors(monkeypatch):
    rare = english().words[300:5000]
    swapped = dict(zip(rare, random.Random(0).sample(rare, len(rare)), strict=True))
    jargon = [(" ".join(swapped.get(word, word) for word in text.split()), label) for text, label in ROWS]

    def tables():
        return [train_model(rows, steps=20, folds=0).checkpoint.table.table for rows in (ROWS, jargon)]

    without = tables()
    monkeypatch.setattr(train, "learns_english", learns_english)
    assert [*map(np.array_equal, tables(), without)] == [False, True]


@pytest.mark.usefixtures("quick_training")
def test_a_row_that_is_one_emoji_is_learnt():
    emoji = {"🎷": "0", "☔": "1", "🍕": "2", "🚕": "3", "🎸": "0"}
    classifier = classifier_for(train_model([*ROWS, *emoji.items()], folds=0).checkpoint)
    assert [classifier.predict(text).label for text in emoji] == [*emoji.values()]


def test_a_model_is_sure_of_its_own_few_rows_though_none_helps_to_label_another():
    emoji = {"love": "😍🥰💕😘💖💘💝", "sad": "😢😭💔😞😿🥲😔", "yes": "👍✅👌🙆💯🆗🤝"}
    rows = [(text, label) for label, texts in emoji.items() for text in texts]
    classifier = classifier_for(train_model(rows).checkpoint)
    assert [classifier.predict(text).labels for text, _ in rows] == [(label,) for _, label in rows]
    assert not classifier.predict("🍕").labels


@pytest.mark.parametrize("seed", range(3))
def test_ridge_solves_the_normal_equations(seed):
    generator = np.random.default_rng(seed)
    features = sparse.random_array((60, 20), density=0.3, rng=generator, dtype=np.float32).tocsr()
    targets, dense = generator.normal(size=(60, 3)).astype(np.float32), features.toarray()
    exact = np.linalg.solve(dense.T @ dense + 0.3 * np.eye(20), dense.T @ targets)
    assert ridge(features, targets, 0.3, 40) == pytest.approx(exact, abs=1e-3)
    assert not ridge(features, 0 * targets, 0.3, 5).any()


@pytest.mark.slow
def test_on_five_real_requests_a_label_it_beats_tfidf_by_far():
    done = train_model(shared("data/few/massive-5.csv"), test=shared("data/massive/dev.csv"), folds=0)
    assert done.evaluation.model.accuracy > done.evaluation.tfidf.accuracy + 0.07
