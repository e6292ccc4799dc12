"""A client: it trains the dense sub-model that it is sent on its own texts, and sends the weights back."""

import json
import random
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import torch
from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from svdcnn.corpus.augment import mistyped
from svdcnn.layers.anatomy import table_rows
from svdcnn.layers.federated.messages import TrainRequest, reply
from svdcnn.layers.federated.submodels import drawn, fill, vector_of
from svdcnn.models.config import Config, config_from
from svdcnn.models.ngram_svdcnn import bag_of
from svdcnn.models.weights import fresh_network
from svdcnn.training.dataset import Examples
from svdcnn.training.neural.learners import NetworkLearner, learner_for
from svdcnn.training.neural.recipes import Recipe

BATCH = 16
NEW_LABELS_HASTE = 20  # for the last layer, which has far to go; or the trunk is bent to make up for it


def describe(config: Config, usual_length: float, *, new_labels: bool, table_rows: int | None = None) -> str:
    """Return what a client needs to build its sub-model. `table_rows` is how many it gets, if not all."""
    return json.dumps(
        {
            "config": asdict(config),
            "usual_length": usual_length,
            "new_labels": new_labels,
            "table_rows": table_rows,
        }
    )


def client_app(examples_of: Callable[[Context, Config], Examples]) -> ClientApp:
    app = ClientApp()

    @lru_cache(1)
    def learner_of(description: str) -> NetworkLearner:
        found = json.loads(description)
        model = fresh_network(config_from(found["config"]))
        return learner_for(model, found["usual_length"], Recipe(), head_as_is=True)

    @app.train()
    def train(message: Message, context: Context) -> Message:
        request = TrainRequest.read(message)
        learner = learner_of(request.model)
        examples = examples_of(context, learner.model.config)
        if (count := json.loads(request.model)["table_rows"]) and (bag := bag_of(learner.model)):
            bag.keep_rows(drawn(table_rows(learner.model.config)[0], count, request.seed))
        fill(learner.model, request.weights)
        _fit(learner, examples, request)
        return reply(message, vector_of(learner.model, trained_only=True), len(examples))

    return app


def _fit(learner: NetworkLearner, examples: Examples, request: TrainRequest) -> None:
    """BatchNorm is frozen: a sub-model's statistics, on one person's texts, would be wrong for the whole."""
    generator, encode = random.Random(request.seed), learner.eval().encode
    rows = generator.sample(range(len(examples)), min(len(examples), request.steps * BATCH))
    head = {each for layer in learner.model.output_layers() for each in layer.parameters()}
    haste = NEW_LABELS_HASTE if json.loads(request.model)["new_labels"] else 1
    groups: list[dict[str, Any]] = [
        {"params": [each for each in learner.parameters() if each not in head]},
        {
            "params": [each for each in learner.parameters() if each in head],
            "lr": haste * request.learning_rate,
        },
    ]
    optimizer = torch.optim.Adam(groups, request.learning_rate, fused=True)
    for start in range(0, len(rows), BATCH):
        batch = examples.take(rows[start : start + BATCH])
        texts = [
            mistyped(each, generator) if generator.random() < Recipe.typos else each for each in batch.texts
        ]
        optimizer.zero_grad()
        logits = learner([*map(encode, texts)])
        learner.task.loss(logits, torch.from_numpy(batch.classes)).backward()
        optimizer.step()
