"""What the server and a client say to each other.

The weights go as one vector, since Flower spends several hundred bytes on each array's headers.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects
from torch import Tensor

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.training.dataset import MAX_ROWS

VERSION = 1


@dataclass(frozen=True)
class Order:
    weights: Tensor
    model: str  # what the client needs to build the sub-model
    steps: int
    learning_rate: float
    seed: int

    def content(self) -> RecordDict:
        settings = {name: value for name, value in vars(self).items() if name != "weights"}
        return RecordDict(
            {"arrays": _arrays(self.weights), "config": ConfigRecord({"version": VERSION, **settings})}
        )

    @classmethod
    def read(cls, message: Message) -> "Order":
        settings: dict[str, object] = dict(message.content.config_records["config"])
        if settings.pop("version", None) != VERSION:
            raise SvdcnnError("the server runs another release of svdcnn: install the same one here")
        return cls(torch.from_numpy(_weights(message)), **settings)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Delivery:
    client: int
    bytes_down: int
    reply: Message | None  # None where the client never answered


# Sends each client its content, and yields a delivery for every one.
Exchange = Callable[[Iterable[tuple[int, RecordDict]]], Iterator[Delivery]]


def reply(order: Message, trained: Tensor, rows: int) -> Message:
    content = RecordDict({"arrays": _arrays(trained), "metrics": MetricRecord({"num-examples": rows})})
    return Message(content, reply_to=order)


def read_reply(message: Message | None, size: int) -> tuple[Tensor, int]:
    """The trained weights and the client's rows. The error finishes the sentence "the client ..."."""
    if message is None:
        raise SvdcnnError("did not answer in time")
    if message.has_error():
        raise SvdcnnError(f"failed ({first_line(Exception(message.error.reason))})")
    try:
        weights, rows = _weights(message), message.content.metric_records["metrics"]["num-examples"]
    except (KeyError, TypeError, ValueError, EOFError, MemoryError) as error:
        raise SvdcnnError("sent a reply that cannot be read") from error
    if weights.shape != (size,) or weights.dtype != np.float32:
        raise SvdcnnError("sent weights of the wrong shape or type")
    if not np.isfinite(weights).all():
        raise SvdcnnError("sent NaN or infinity")
    if not isinstance(rows, int) or not 1 <= rows <= MAX_ROWS:
        raise SvdcnnError("sent an impossible count of rows")
    return torch.from_numpy(weights), rows


def wire_bytes(message: Message) -> int:
    """As Flower serialises it to send. HTTP's and TLS's own framing is not counted."""
    return sum(len(each.deflate()) for each in get_all_nested_objects(message).values())


def _arrays(vector: Tensor) -> ArrayRecord:
    return ArrayRecord({"weights": Array(vector.numpy())})


def _weights(message: Message) -> np.ndarray:
    return np.asarray(message.content.array_records["arrays"]["weights"].numpy())
