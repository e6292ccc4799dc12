"""Finished runs that are built by hand, with the labels and texts that are hardest to show."""

from dataclasses import replace
from pathlib import Path

from svdcnn.evaluation.held_out import Confusion, Evaluation, Scores
from svdcnn.layers.ablation import Layer, Ranking
from svdcnn.layers.shrinker import Figures, Shrinking
from svdcnn.layers.survey import Survey
from svdcnn.training.label_errors import Conflict, Suspect
from svdcnn.training.run import Validation
from svdcnn.training.train import Training

# Each reads from right to left, word by word.
ARABIC = "مشكلة iPhone جديد"
OPENS_IN_LATIN = "Android لا يعمل اليوم"
EMBEDDED = "\u202bطلب SIM بديل\u202c"
# It ends an isolate that it did not start, and leaves an override open.
UNBALANCED = "\u2069\u202eabc"
CHINESE = "查询信用卡账单分期付款手续费及提前还款规则"
UNBROKEN = "customer_support_billing_{}_request_escalated_to_second_line"
LABELS = (
    ARABIC,
    OPENS_IN_LATIN,
    EMBEDDED,
    UNBALANCED,
    CHINESE,
    UNBROKEN.format("refund"),
    UNBROKEN.format("invoice"),
    "failed",
)
LONG_TEXT = "please tell me why the second payment was taken twice from my card last week " * 2


def training(labels=LABELS, **fields):
    """Each label is taken for the next two, and has seven suspects."""
    scores = Scores(0.8, 0.75, 0.7, (0.7, 0.9), (0.65, 0.85), (0.6, 0.8))
    pairs = list(zip(labels, [*labels[1:], labels[0]], strict=True))
    confusions = [
        Confusion(label, labels[(index + step) % len(labels)], count)
        for step, count in enumerate((20, 3, 2))
        for index, label in enumerate(labels)
    ]
    texts = LONG_TEXT, f"{ARABIC}!", CHINESE * 3, "x" * 200, "hi", EMBEDDED, UNBALANCED
    suspects = [(text, *pair) for text in texts for pair in pairs]
    done = Training(
        path=Path("tickets.safetensors"),
        name="ngram",
        labels=labels,
        length=128,
        parameters=1000,
        exported_bytes=2000,
        precision="int8",
        threshold=0.5,
        teacher=None,
        teacher_accuracy=None,
        rows=900,
        steps=20,
        seconds=30,
        history=(Validation(10, 1, 0.9, 0.6), Validation(20, 2, 0.5, 0.8)),
        evaluation=Evaluation("test", 200, scores, scores, 0.9, 0.85, tuple(confusions)),
        notes=(f"these labels need more texts: {EMBEDDED!r} has 3, {ARABIC!r} has 4",),
        suspects=tuple(
            Suspect(row=row, text=text, label=label, likelier=likelier, probability=0.01)
            for row, (text, label, likelier) in enumerate(suspects, 2)
        ),
        conflicts=(Conflict(rows=(4, 9), text="cancel it", labels=(UNBALANCED, "left right", ARABIC)),),
    )
    return replace(done, **fields)


def survey(names=LABELS, **fields):
    layers = tuple(
        Layer(name, 100, 0.1 * rank, 0.01, (0.5, 0.6), 0.7, 1.0 * rank, 0.2)
        for rank, name in enumerate(names, 1)
    )
    ranking = Ranking(0.9, layers, tuple(names), 0.5, 0.4)
    return replace(
        Survey(Path("a.safetensors"), "svdcnn-9", 100, ranking, ("the rows were learnt",)), **fields
    )


def shrinking(**fields):
    figures = Figures(1000, 2000, 0.9, 0.1, {"stem": 16})
    done = Shrinking(None, "svdcnn-9", 3000, "ranked", "test", figures, figures, None, 20, 30, ())
    return replace(done, **fields)
