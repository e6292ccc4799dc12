import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

from svdcnn import Classifier, SVDCNNClassifier, SvdcnnError, train_model
from svdcnn.corpus import Corpus

from words import KEYWORDS, tagged_rows, write_made_up_rows

QUICK = {"steps": 100, "folds": 0}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    found = list(Corpus(write_made_up_rows(tmp_path_factory.mktemp("rows") / "data.csv", each=30)))
    return [row.text for row in found], [int(row.label) for row in found]


@pytest.mark.parametrize(
    "labels",
    [
        lambda y: [each == 2 for each in y],
        lambda y: pd.Series([{-1: "Spam", 2: "spam", 10: "1.0"}[each] for each in y], index=range(5, 95)),
        lambda y: np.array(y, np.int8),
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.Series(y, dtype=object),
    ],
)
def test_labels_come_back_as_they_were_given(quick_training, rows, labels):
    texts, given = pd.Series(rows[0], index=range(5, 95)), labels(rows[1])
    model = SVDCNNClassifier(**QUICK).fit(texts, given)
    found, expected = model.predict(texts).tolist(), np.asarray(given).tolist()
    assert found == expected and type(found[0]) is type(expected[0])
    probabilities = model.predict_proba(np.array(rows[0]))
    assert model.classes_[probabilities.argmax(1)].tolist() == expected
    np.testing.assert_allclose(probabilities.sum(1), 1)


def test_it_pickles_and_exports_the_file_that_it_predicts_with(rows, tmp_path):
    model = SVDCNNClassifier(**QUICK).fit(*rows)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(rows[0]), model.predict_proba(rows[0]))
    assert copy.score(pd.DataFrame({"text": rows[0]}), rows[1]) > 0.9
    assert copy.classifier_.engine.startswith("svdcnn-")
    best = Classifier.load(copy.export(tmp_path / "m.tflite").path).predict("my parcel is late")
    assert (best.label, best.score) == ("2", pytest.approx(model.predict_proba(["my parcel is late"]).max()))


def test_it_works_in_cross_validation_and_a_search(quick_training, rows):
    assert cross_val_score(SVDCNNClassifier(**QUICK), *rows, cv=2).min() > 0.9
    search = GridSearchCV(
        SVDCNNClassifier(**QUICK), {"steps": np.array([1, 100])}, scoring="neg_log_loss", cv=2
    )
    assert search.fit(*rows).best_params_ == {"steps": 100}


@pytest.mark.usefixtures("no_word_vectors")
def test_several_labels_come_back_as_lists_or_as_a_matrix():
    texts, tags = zip(*tagged_rows(), strict=True)
    model = SVDCNNClassifier(multi_label=True, **QUICK).fit(texts, [[int(it) for it in own] for own in tags])
    assert model.predict(["a late parcel and a broken refund", "zzqx"]) == [(-1, 2), ()]
    assert model.score(texts, [[int(it) for it in own] for own in tags]) > 0.95

    matrix = np.array([[label in own for label in KEYWORDS] for own in tags], int)
    model = clone(model).fit(texts, matrix.tolist())
    assert model.predict(["thanks, lovely"]).tolist() == [[0, 0, 1]] and model.score(texts, matrix) > 0.95
    with pytest.raises(SvdcnnError, match="multi_label=True"):
        SVDCNNClassifier().fit(texts, pd.Series(tags))


def test_cross_validation_takes_lists_of_labels(quick_training):
    texts, tags = zip(*tagged_rows(), strict=True)
    scores = cross_val_score(
        SVDCNNClassifier(multi_label=True, **QUICK), texts, tags, cv=2, error_score="raise"
    )
    assert scores.min() > 0.8


def test_cross_validation_scores_a_matrix_with_a_tag_that_one_fold_lacks(quick_training):
    texts, tags = zip(*tagged_rows(), ("a rare request", ["rare"]), strict=True)
    matrix = MultiLabelBinarizer().fit_transform(tags)
    model = SVDCNNClassifier(multi_label=True, **QUICK)
    assert cross_val_score(model, texts, matrix, cv=2, scoring="f1_micro", error_score="raise").min() > 0.9


def test_a_tag_with_no_text_is_never_predicted(quick_training):
    texts, tags = zip(*tagged_rows(), strict=True)
    columns = "unused", "10"
    matrix = np.array([[label in own for label in columns] for own in tags], int)
    model = SVDCNNClassifier(multi_label=True, **QUICK).fit(texts, matrix)
    assert get_scorer("f1_micro")(model, texts, matrix) > 0.9
    assert model.predict_proba(texts).any(0).tolist() == [label != "unused" for label in columns]


def test_roc_auc_takes_two_tags(quick_training):
    texts, tags = zip(*tagged_rows(), strict=True)
    matrix = np.array([[label in own for label in ("2", "10")] for own in tags], int)
    model = SVDCNNClassifier(multi_label=True, **QUICK).fit(texts, matrix)
    assert (
        get_scorer("roc_auc")(model, texts, matrix) == roc_auc_score(matrix, model.predict_proba(texts)) > 0.9
    )


def test_it_has_every_option_of_training_that_shapes_the_model():
    others = {"test", "labels", "progress", "on_note"}
    assert is_classifier(SVDCNNClassifier())
    expected = {name: value for name, value in train_model.__kwdefaults__.items() if name not in others}
    assert clone(SVDCNNClassifier()).get_params() == expected


def test_mistakes_name_their_cause(rows):
    texts, labels = rows
    with pytest.raises(NotFittedError):
        SVDCNNClassifier().predict(texts)
    with pytest.raises(SvdcnnError, match="unequal length"):
        SVDCNNClassifier().fit(texts, labels[1:])
    with pytest.raises(SvdcnnError, match="label 0 is None"):
        SVDCNNClassifier().fit(texts, [None, *labels[1:]])
    with pytest.raises(TypeError, match="text 0 is nan"):
        SVDCNNClassifier().fit([np.nan, *texts[1:]], labels)
    with pytest.raises(TypeError, match="give its text column"):
        SVDCNNClassifier().fit(pd.DataFrame({"text": texts, "label": labels}), labels)
