"""What the server and a client say to each other, in this process or through Flower's deployment runtime.

The weights go as one vector, since Flower spends several hundred bytes on each array's headers.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from flwr.app import (
    DEFAULT_TTL,
    Array,
    ArrayRecord,
    ConfigRecord,
    Context,
    Error,
    Message,
    MessageType,
    Metadata,
    MetricRecord,
    RecordDict,
)
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid
from torch import Tensor

from svdcnn.base.errors import SvdcnnError, first_line
from svdcnn.training.dataset import MAX_ROWS

VERSION = 2


@dataclass(frozen=True)
class TrainRequest:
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
    def read(cls, message: Message) -> "TrainRequest":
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


def simulated(app: ClientApp) -> Exchange:
    """Clients take turns in this process. Flower's own simulation needs Ray, which opens ports and forks."""

    def exchange(requests: Iterable[tuple[int, RecordDict]]) -> Iterator[Delivery]:
        for client, content in requests:
            # Flower fills in a message's metadata only inside one of its runtimes.
            metadata = Metadata(0, "", 0, client, "", "", time.time(), DEFAULT_TTL, MessageType.TRAIN)
            message = Message(content=content, metadata=metadata)  # type: ignore[call-overload]
            try:
                reply = app(message, Context(0, client, {"partition-id": client}, RecordDict(), {}))
            except Exception as error:  # as a SuperNode does
                reply = Message(Error(0, first_line(error)), reply_to=message)
            yield Delivery(client, wire_bytes(message), reply)

    return exchange


def deployed(grid: Grid, seconds: float) -> Exchange:
    """It waits `seconds` for a round's replies."""

    def exchange(requests: Iterable[tuple[int, RecordDict]]) -> Iterator[Delivery]:
        sent = {node: Message(content, node, MessageType.TRAIN, ttl=seconds) for node, content in requests}
        answers = grid.send_and_receive([*sent.values()], timeout=seconds)
        replies = {each.metadata.reply_to_message_id: each for each in answers}
        for node, message in sent.items():
            yield Delivery(node, wire_bytes(message), replies.get(message.metadata.message_id))

    return exchange


def reply(request: Message, trained: Tensor, rows: int) -> Message:
    content = RecordDict({"arrays": _arrays(trained), "metrics": MetricRecord({"num-examples": rows})})
    return Message(content, reply_to=request)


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
    """Of its records. The message's headers, and HTTP's and TLS's own framing, are not counted."""
    if not message.has_content():
        return 0
    content = message.content
    arrays = sum(record.count_bytes() for record in content.array_records.values())
    # Serialised, since count_bytes fails on an empty string.
    others = [*content.config_records.values(), *content.metric_records.values()]
    return arrays + sum(len(record.deflate()) for record in others)


def _arrays(vector: Tensor) -> ArrayRecord:
    return ArrayRecord({"weights": Array(vector.numpy())})


def _weights(message: Message) -> np.ndarray:
    return np.asarray(message.content.array_records["arrays"]["weights"].numpy())
