"""Two ways to reach clients: in this process, or through Flower's deployment runtime."""

import time
from collections.abc import Iterable, Iterator

from flwr.app import DEFAULT_TTL, Context, Error, Message, MessageType, Metadata, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid

from svdcnn.base.errors import first_line
from svdcnn.layers.federated.messages import Delivery, Exchange, wire_bytes


def simulated(app: ClientApp) -> Exchange:
    """Clients take turns in this process. Flower's own simulation needs Ray, which opens ports and forks."""

    def exchange(orders: Iterable[tuple[int, RecordDict]]) -> Iterator[Delivery]:
        for client, content in orders:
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

    def exchange(orders: Iterable[tuple[int, RecordDict]]) -> Iterator[Delivery]:
        sent = {node: Message(content, node, MessageType.TRAIN, ttl=seconds) for node, content in orders}
        answers = grid.send_and_receive([*sent.values()], timeout=seconds)
        replies = {each.metadata.reply_to_message_id: each for each in answers}
        for node, message in sent.items():
            yield Delivery(node, wire_bytes(message), replies.get(message.metadata.message_id))

    return exchange
