"""svdcnn as a scikit-learn classifier."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import Row
from svdcnn.runtime.classifier import Classifier, strings

if TYPE_CHECKING:
    from svdcnn.export import Export
    from svdcnn.models.checkpoint import Source

_PLACEHOLDER = "zqxjkvw"  # the one text of a tag that has none


class SVDCNNClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its options are `train_model`'s. It predicts in int8, so its scores are what you would ship.

    After `fit` it has `classes_`, the `training_` result, and the `classifier_` that answers.
    """

    def __init__(
        self,
        *,
        multi_label: bool = False,
        off_topic: Any = None,
        folds: int | None = None,
        minutes: float | None = None,
        steps: int | None = None,
        seed: int = 0,
        max_size: str | int | None = None,
        arch: str | None = None,
        depth: int | None = None,
        width: float | None = None,
        length: int | None = None,
        norm: str | None = None,
        start_from: "Source | None" = None,
        teacher: bool = False,
        teacher_model: str | os.PathLike[str] | None = None,
        unlabelled: Any = None,
        redact: bool = True,
        recipe: str = "default",
        learning_rate: float | None = None,
    ) -> None:
        self.multi_label = multi_label
        self.off_topic = off_topic
        self.folds = folds
        self.minutes = minutes
        self.steps = steps
        self.seed = seed
        self.max_size = max_size
        self.arch = arch
        self.depth = depth
        self.width = width
        self.length = length
        self.norm = norm
        self.start_from = start_from
        self.teacher = teacher
        self.teacher_model = teacher_model
        self.unlabelled = unlabelled
        self.redact = redact
        self.recipe = recipe
        self.learning_rate = learning_rate

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:
        """`X` is the texts, and `y` has a label of any type for each.

        With `multi_label`, `y` has a list of labels for each, or is a matrix of 0 and 1.
        """
        from svdcnn.export.pipeline import classifier_for
        from svdcnn.loading import export_for_core
        from svdcnn.training import train_model

        self._binarizer = None
        if self.multi_label and not _is_matrix(y):
            self._binarizer = MultiLabelBinarizer()
            y = self._binarizer.fit_transform(_label_lists(y))
        texts, (classes, indices) = _texts(X), _several_classes(y) if self.multi_label else _one_class(y)
        if len(texts) != len(indices):
            raise SvdcnnError(
                f"the texts and labels are of unequal length, {len(texts):,} and {len(indices):,}"
            )
        classes = self._binarizer.classes_ if self._binarizer else classes
        names = [str(label) for label in classes.tolist()]
        rows = [
            Row(text, names[own[0]] if own else None, number, tuple(names[at] for at in own[1:]))
            for number, (text, own) in enumerate(zip(texts, indices, strict=True), 1)
        ]
        # A tag may have no text, as happens to a rare one in a fold. It is then never predicted.
        used = {label for row in rows if row.text.strip() for label in row.labels}
        unused = [name for name in names if name not in used] if self.multi_label else []
        if unused and len(used) == 1:  # a model has at least two labels
            rows.append(Row(_PLACEHOLDER, unused[0], len(rows) + 1))
        # A search over a NumPy range gives NumPy's numbers.
        options = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
        }
        training = train_model(rows, **options)
        if lost := set(names) - {*training.labels, *unused}:
            raise SvdcnnError(f"every text with the label {min(lost)!r} is empty, or there is none: drop it")
        self.classes_, self.training_ = classes, training
        for_core = export_for_core(training.checkpoint)
        self.classifier_ = (
            Classifier(for_core) if for_core else classifier_for(training.checkpoint, int8=True)
        )
        column = {label: at for at, label in enumerate(training.labels)}
        self._columns = [column[name] if name in used else len(column) for name in names]
        return self

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        """Return the probabilities as [texts, classes], in the order of `classes_`."""
        check_is_fitted(self)
        # In doubles, as `Classifier.predict` has them.
        logits: Any = self.classifier_.logits_many(_texts(X)).astype(np.float64)
        # The last column is zeros, for a tag that the model did not learn.
        probabilities: Any = np.pad(self.classifier_.task.probabilities(logits), ((0, 0), (0, 1)))
        return np.asarray(probabilities[:, self._columns])

    def predict(self, X: Iterable[str]) -> Any:
        """Return labels of the type that `fit` was given; with `multi_label`, tuples of them, or a matrix."""
        check_is_fitted(self)
        answers = self.classifier_.predict_many(_texts(X))
        column = {str(label): at for at, label in enumerate(self.classes_.tolist())}
        if not self.multi_label:
            return np.asarray(self.classes_[[column[answer.label] for answer in answers]])
        given = np.zeros((len(answers), len(column)), np.int64)
        for row, answer in zip(given, answers, strict=True):
            row[[column[label] for label in answer.labels]] = 1
        given[:, np.equal(self._columns, len(self.classifier_.labels))] = 0  # the tags that had no text
        return self._binarizer.inverse_transform(given) if self._binarizer else given

    def score(self, X: Iterable[str], y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. With `multi_label`, a text is right only if all its labels are."""
        check_is_fitted(self)
        if not self._binarizer:
            return float(super().score(X, y, sample_weight))
        right = [set(given) == set(own) for given, own in zip(self.predict(X), _label_lists(y), strict=True)]
        return float(
            np.average(right, weights=np.asarray(sample_weight) if sample_weight is not None else None)
        )

    def export(self, output: str | os.PathLike[str], *, int8: bool | None = None, **options: Any) -> "Export":
        """As `export_model`, but in int8 where the format has it."""
        from svdcnn.export import export_model
        from svdcnn.export.formats import FORMATS, choose_target

        check_is_fitted(self)
        if int8 is None:
            int8 = FORMATS[choose_target("model", options.get("format"), output)[0]].int8
        return export_model(self.training_, output, int8=int8, **options)

    @property
    def _estimator_type(self) -> str | None:
        """Hide a multi-label model from two things that scikit-learn does to any "classifier".

        Before `fit`, it tries to stratify the folds by `y`, and so refuses lists of labels. After it, its
        scorers take two classes for a binary problem, and drop one of the two tags' columns.
        """
        misread = self.multi_label and len(getattr(self, "classes_", ())) <= 2
        return None if misread else "classifier"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.estimator_type, tags.classifier_tags.multi_label = self._estimator_type, self.multi_label
        return tags


def _one_class(y: ArrayLike) -> tuple[NDArray[Any], list[list[int]]]:
    """Return the classes, and each text's places among them."""
    labels = column_or_1d(y, warn=True)
    for index, label in enumerate(labels.tolist()):
        if isinstance(label, list | tuple | set):
            raise SvdcnnError(
                f"label {index} is {label!r:.40}: for several labels a text, give multi_label=True"
            )
        if label is None or str(label) in ("", "<NA>") or label != label:
            raise SvdcnnError(f"label {index} is {label!r}: drop the rows that have no label")
    if labels.dtype == object and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    classes, indices = np.unique(labels, return_inverse=True)
    return classes, indices[:, None].tolist()


def _is_matrix(y: Any) -> bool:
    if hasattr(y, "ndim"):
        return bool(y.ndim == 2)
    rows = _label_lists(y)
    return (
        len({*map(len, rows)}) == 1 and len(rows[0]) > 1 and {cell for row in rows for cell in row} <= {0, 1}
    )


def _several_classes(y: Any) -> tuple[NDArray[Any], list[list[int]]]:
    matrix = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if not np.isin(matrix, (0, 1)).all():
        raise SvdcnnError("a matrix of labels holds only 0 and 1: or give a list of labels for each text")
    classes = np.asarray(getattr(y, "columns", range(matrix.shape[1])))
    return classes, [np.flatnonzero(row).tolist() for row in matrix]


def _label_lists(y: Any) -> list[list[Any]]:
    return [list(own) if isinstance(own, list | tuple | set | np.ndarray) else [own] for own in y]


def _texts(given: Any) -> list[str]:
    """A table of one column counts as that column, since that is what a ColumnTransformer hands on."""
    return strings(np.asarray(given)[:, 0] if getattr(given, "shape", ())[1:] == (1,) else given)
