import os
import random
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from svdcnn.corpus import Corpus
from svdcnn.evaluation.held_out import mistyped
from svdcnn.evaluation.tfidf import Tfidf, train_baseline
from svdcnn.models import Checkpoint, Config, Ngrams, build
from svdcnn.models.predict import full_length_logits
from svdcnn.runtime.task import MultiLabel, SingleLabel
from svdcnn.training.calibration import (
    Calibration,
    best_temperature,
    best_weights,
    label_thresholds,
    unsure_below,
)
from svdcnn.training.dataset import Dataset, Examples, Splitter, read_dataset
from svdcnn.training.neural.batches import Batches, thinned
from svdcnn.training.neural.learners import (
    BaselineLearner,
    NetworkLearner,
    StandardisedLearner,
    WindowedLearner,
)
from svdcnn.training.neural.network import Shape, table_for
from svdcnn.training.neural.recipes import PaperRecipe, Recipe
from svdcnn.training.run import TrainingRun
from svdcnn.training.table import TableLearner

from support import assert_exact, exported, small_checkpoint, texts_for


def made_dataset(texts, classes):
    examples = Examples(texts, np.arange(len(texts)) % classes)
    return Dataset(tuple(f"intent_number_{number}" for number in range(classes)), examples, examples, "", ())


def test_the_shape_follows_the_data_in_any_script():
    config = Shape().fitted(
        made_dataset(["很好吃" * 13, "太慢了 OK"] * 150 + ["☃" + "x" * 900], 2), pytest.fail
    )
    assert config.length == 64 and set(config.alphabet) == set("很好吃太慢了 okx0123456789")


@pytest.mark.parametrize(("arch", "length"), [(None, 2016), ("ngram", 2016), ("svdcnn", 1024)])
def test_a_table_reads_long_texts_to_their_end(arch, length):
    assert Shape(arch).fitted(made_dataset(["word " * 400] * 20, 2), pytest.fail).length == length


@pytest.mark.parametrize(
    ("letters", "words", "labels", "runs", "width"),
    [(26, 6, 60, (2, 3, 4, 5), 48), (26, 50, 4, (5, 7, 10), 3), (900, 1, 2, (1, 2, 3), 1)],
)
def test_the_table_follows_the_script_the_length_and_the_labels(letters, words, labels, runs, width):
    table = table_for(
        random_texts(letters, words), SingleLabel([*map(str, range(labels))]), 10**6, taught=False
    )
    assert (table.runs + table.word_runs, table.width) == (runs, width)


def random_texts(letters, words):
    generator, alphabet = random.Random(0), [chr(0x4E00 + number) for number in range(letters)]
    return [" ".join("".join(generator.choices(alphabet, k=5)) for _ in range(words)) for _ in range(2000)]


@pytest.mark.parametrize(
    ("shape", "classes", "letters", "words", "name"),
    [
        (Shape(), 150, 4000, 60, "svdcnn-ngram-9"),
        (Shape(), 10_000, 26, 4, "ngram"),
        (Shape(max_size=50_000), 60, 26, 6, "ngram"),
        (Shape("svdcnn-ngram", max_size=100_000), 60, 26, 6, "svdcnn-ngram-9"),
        (Shape("svdcnn", max_size=200_000), 60, 26, 6, "svdcnn-9"),
    ],
)
def test_the_shape_fits_its_size_in_both_formats(shape, classes, letters, words, name):
    config, limit = (
        shape.fitted(made_dataset(random_texts(letters, words), classes), print),
        shape.max_size or 10**6,
    )
    largest = max(
        len(exported(Checkpoint(build(config).eval()), each, "int8")) for each in ("tflite", "onnx")
    )
    assert config.name == name and (0.9 if config.ngrams else 0.5) * limit < largest <= limit


def test_rare_n_grams_that_tell_labels_apart_learn_fastest():
    model = build(Config.preset("ngram", labels="ab", ngrams=Ngrams(runs=(3,), rows=99_991, width=1)))
    texts = [
        f"the {'yes' if number % 2 else 'nay'} {'odd' if number % 4 < 2 else 'eve'}" for number in range(200)
    ]
    learner = TableLearner(model, made_dataset(texts, 2).train, fresh=True)
    rate = {
        word: learner.rates[model.bag.rows(torch.from_numpy(learner.encode(word))[None])[0, 0, 0]]
        for word in ("the", "odd", "yes")
    }
    assert rate["the"] < rate["odd"] < rate["yes"] / 10


def test_the_hash_spreads_runs_as_a_random_one_would():
    bag = build(Config.preset("ngram", labels="ab", ngrams=Ngrams(runs=(3,), rows=18_688, width=1))).bag
    rows = bag.rows(torch.cartesian_prod(*[torch.arange(2, 28)] * 3))[:, 0, 0]
    assert len(rows.unique()) == pytest.approx(18_688 * (1 - np.exp(-len(rows) / 18_688)), rel=0.02)


def test_the_half_that_knows_nothing_gets_almost_no_say():
    generator, task = np.random.default_rng(0), SingleLabel("abcd")
    classes = generator.integers(0, 4, 1000)
    good, other, noise = generator.normal(0, 1, (3, 1000, 4)).astype(np.float32)
    good, other = good + 2 * task.targets(classes), other + 2 * task.targets(classes)
    assert np.divide(*best_weights(task, [good, noise], classes)) > 20
    assert np.divide(*best_weights(task, [good, other], classes)) == pytest.approx(1, abs=0.4)


def test_at_the_limit_of_labels_a_short_run_s_baseline_fits_no_svm():
    classes = np.arange(20_000) % 10_000
    train, run = Examples([f"about w{each}x" for each in classes], classes), TrainingRun(minutes=0.3)
    tfidf = train_baseline(run, train, 10_000)
    assert not tfidf.is_svm and "nearest mean" in run.notes[-1]
    assert tfidf.logits(["w1234x", "w9999x"]).argmax(1).tolist() == [1234, 9999]


def test_with_too_many_labels_for_an_svm_the_baseline_takes_the_nearest_mean(write_rows):
    dataset = Splitter(read_dataset(Corpus(write_rows()), seed=0), Config.preset(labels="ab")).holdout()
    tfidf = Tfidf(dataset.train, 3, work=0)
    assert (
        not tfidf.is_svm
        and (tfidf.logits(dataset.validation.texts).argmax(1) == dataset.validation.classes).all()
    )


@settings(max_examples=10)
@given(
    name=st.sampled_from(["svdcnn-9", "svdcnn-17", "svdcnn-ngram-9"]),
    length=st.integers(20, 500),
    bins=st.sampled_from([1, 8]),
)
def test_windowed_training_computes_the_network_that_it_hands_back(name, length, bins):
    model = small_checkpoint(name, length=length, bins=bins).model
    texts, encode = texts_for(model.config, 6), model.config.encoder()
    expected = full_length_logits(model, texts)
    learner = WindowedLearner(model, 10)
    with torch.no_grad():
        assert_exact(torch.cat([learner([encode(text)]) for text in texts]).numpy(), expected)
    assert_exact(full_length_logits(learner.network(), texts), expected)


@settings(max_examples=12)
@given(name=st.sampled_from(["vdcnn-9", "vdcnn-17", "char-cnn"]), length=st.integers(130, 700))
def test_a_baseline_trained_on_windows_computes_the_network_that_it_hands_back(name, length):
    pooling = {} if name == "char-cnn" else {"pooling": "bin-max"}  # k-max reorders close values
    learner = BaselineLearner(small_checkpoint(name, length=length, **pooling).model)
    texts = texts_for(learner.model.config, 6)
    ids = [*map(learner.encode, texts)]
    learner.train()(ids)
    found = torch.cat([learner.logits([each]) for each in ids])
    assert_exact(found.numpy(), full_length_logits(learner.network(), texts))


def test_standardising_is_folded_into_the_head():
    learner = StandardisedLearner(small_checkpoint(length=64, norm="group").model)
    texts = texts_for(learner.model.config, 6)
    ids = [*map(learner.model.config.encoder(), texts)]
    learner.train()(ids)
    assert_exact(full_length_logits(learner.network(), texts), learner.logits(ids).numpy())


@pytest.mark.parametrize("norm", ["batch", "group"])
def test_a_batch_s_faster_layout_gives_the_logits_of_one_text_at_a_time(norm):
    model = small_checkpoint("svdcnn-17", length=100, norm=norm).model
    texts = texts_for(model.config, 6)
    expected, learner = full_length_logits(model, texts), NetworkLearner(model)
    assert_exact(learner.logits([*map(learner.encode, texts)]).numpy(), expected)


def test_batches_hold_like_lengths_repeat_and_lift_a_rare_class(write_rows):
    dataset = read_dataset(
        Corpus(write_rows(each=300, extra="".join(f"odd one {n},rare\n" for n in range(20)))), seed=0
    )
    labeller = Tfidf(dataset.train, 4).labeller(dataset)
    batches = Batches(dataset, NetworkLearner(small_checkpoint(length=64).model), Recipe(), labeller, seed=0)
    whole, later = list(islice(batches.starting_at(0), 70)), next(batches.starting_at(69))
    assert np.array_equal(later.targets, whole[69].targets)
    assert np.median([np.ptp([*map(len, batch.ids)]) for batch in whole]) <= 2
    targets = np.concatenate([batch.targets for batch in whole])
    assert np.allclose(targets.sum(1), 1) and targets[:, dataset.labels.index("rare")].mean() > 2 * 20 / 920


def test_noise_repeats_from_one_process_to_the_next():
    code = (
        "import random; from svdcnn.training.augment import Noise;"
        "noise, generator = Noise(['my parcel is very late', 'thanks for the refund']), random.Random(0);"
        "print(ascii([noise(generator) for _ in range(50)]))"
    )
    settings = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", code], env=each) for each in settings)
    assert first == second and len(first) > 500


def test_the_paper_s_learning_rate():
    assert [PaperRecipe().rate(0.5, epoch) for epoch in (0, 2.9, 3, 7)] == pytest.approx(
        [0.01, 0.01, 0.009, 0.0081]
    )


def test_typos_come_at_the_stated_rate_and_only_in_letters():
    generator = random.Random(0)
    assert np.mean([mistyped("a1", generator) != "a1" for _ in range(20_000)]) == pytest.approx(
        0.05, abs=0.005
    )
    assert mistyped("12 34 !?" * 100, generator) == "12 34 !?" * 100


@given(st.integers(1, 40), st.randoms(use_true_random=False))
def test_thinning_keeps_some_words_in_their_order(count, generator):
    kept = thinned(list(range(count)), generator)
    assert kept and kept == sorted(set(kept))


def test_the_temperature_undoes_overconfidence():
    generator, task = np.random.default_rng(0), SingleLabel("abcd")
    honest = generator.normal(0, 2, (3000, 4)).astype(np.float32)
    classes = (task.probabilities(honest).cumsum(1) > generator.random((3000, 1))).argmax(1)
    assert best_temperature(task, 3 * honest, classes) == pytest.approx(3, rel=0.1)


def test_the_threshold_catches_most_mistakes_and_a_few_do_not_sway_it():
    scores, task = np.linspace(0.5, 1, 5001, dtype=np.float32), SingleLabel("ab")
    probabilities, wrong = np.stack([scores, 1 - scores], 1), np.ones(5001, int)
    assert unsure_below(task, probabilities, wrong) == pytest.approx(0.8, abs=0.002)
    assert unsure_below(task, probabilities, 0 * wrong) == 0.7
    assert unsure_below(task, probabilities[-2:], wrong[-2:]) < 0.73


def test_each_label_gets_the_threshold_that_its_rows_ask_for():
    generator = np.random.default_rng(0)
    true = generator.random((3000, 3)) < [0.3, 0.3, 0.001]
    scores = np.where(true, [0.95, 0.22, 0.1], [0.72, 0.02, 0.02]).astype(np.float32)
    common, (high, low, rare) = label_thresholds(scores, true)
    assert high > 0.72 and 0.02 < low < 0.23 and rare == common


def test_several_labels_scores_are_made_honest():
    generator = np.random.default_rng(0)
    honest = generator.normal(-2, 2, (3000, 2)).astype(np.float32)
    task = MultiLabel("ab")
    classes = np.where(generator.random(honest.shape) < task.probabilities(honest), [0, 1], -1)
    given = [0.5 * honest - 1]
    assert np.abs(Calibration.of(task, given, classes).logits(given) - honest).mean() < 0.15


def test_the_baseline_s_runs_of_characters_are_scikit_learn_s():
    texts = ["My parcel, my PARCEL is late", "a  refund\tplease", "thanks a lot", "late again"]
    _, (_, runs) = Tfidf(Examples(texts, np.array([0, 1, 1, 0])), 2).vectorizer.transformer_list
    plain = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    assert np.allclose(runs.fit_transform(texts).toarray(), plain.fit_transform(texts).toarray(), atol=1e-6)
