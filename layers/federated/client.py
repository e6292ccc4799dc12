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

from svdcnn.layers.federated.messages import Order, reply
from svdcnn.layers.federated.submodels import fill, vector_of
from svdcnn.models.config import Config, config_from
from svdcnn.models.network import last_layer
from svdcnn.models.predict import encoder_for
from svdcnn.training.augment import mistyped
from svdcnn.training.dataset import Examples
from svdcnn.training.learners import NetworkLearner
from svdcnn.training.recipes import Recipe
from svdcnn.training.start import fresh_network, learner_for

BATCH = 16
_NEW_LABELS_HASTE = 20  # for the last layer, which has far to go; or the trunk is bent to make up for it


def describe(config: Config, usual_length: float, *, new_labels: bool) -> str:
    return json.dumps({"config": asdict(config), "usual_length": usual_length, "new_labels": new_labels})


def client_app(examples_of: Callable[[Context, Config], Examples]) -> ClientApp:
    app = ClientApp()

    @lru_cache(1)
    def learner_of(description: str) -> NetworkLearner:
        found = json.loads(description)
        model = fresh_network(config_from(found["config"]))
        return learner_for(model, found["usual_length"], Recipe(), fresh=True)

    @app.train()
    def train(message: Message, context: Context) -> Message:
        order = Order.read(message)
        learner = learner_of(order.model)
        examples = examples_of(context, learner.model.config)
        fill(learner.model, order.weights)
        _fit(learner, examples, order)
        return reply(message, vector_of(learner.model, trained_only=True), len(examples))

    return app


def _fit(learner: NetworkLearner, examples: Examples, order: Order) -> None:
    """BatchNorm is frozen: a sub-model's statistics, on one person's texts, would be wrong for the whole."""
    generator, encode = random.Random(order.seed), encoder_for(learner.eval().model)
    rows = generator.sample(range(len(examples)), min(len(examples), order.steps * BATCH))
    head = set(last_layer(learner.model).parameters())
    haste = _NEW_LABELS_HASTE if json.loads(order.model)["new_labels"] else 1
    groups: list[dict[str, Any]] = [
        {"params": [each for each in learner.parameters() if each not in head]},
        {
            "params": [each for each in learner.parameters() if each in head],
            "lr": haste * order.learning_rate,
        },
    ]
    optimizer = torch.optim.Adam(groups, order.learning_rate, fused=True)
    for start in range(0, len(rows), BATCH):
        batch = examples.take(rows[start : start + BATCH])
        texts = [
            mistyped(each, generator) if generator.random() < Recipe.typos else each for each in batch.texts
        ]
        optimizer.zero_grad()
        logits = learner([*map(encode, texts)])
        torch.nn.functional.cross_entropy(logits, torch.from_numpy(batch.classes)).backward()
        optimizer.step()
