"""Rounds of Federated Dropout for any module, over any exchange."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from flwr.app import RecordDict
from torch import Tensor, nn

from svdcnn.base.errors import SvdcnnError
from svdcnn.base.terminal import Progress
from svdcnn.layers.channels import Channels
from svdcnn.layers.federated.messages import Exchange, TrainRequest, read_reply, wire_bytes
from svdcnn.layers.federated.submodels import Merge, SubmodelMask, fill, vector_of
from svdcnn.training.neural.resume import ResumeFile

_TRIES = 3


@dataclass(frozen=True)
class Round:
    number: int
    score: float
    clients: int  # that were asked
    merged: int
    bytes_down: int
    bytes_up: int


@dataclass(frozen=True)
class Server:
    model: nn.Module  # each round changes it
    widths: Mapping[Channels, int]
    submodel: str  # what a client needs to build one
    score: Callable[[], float]
    exchange: Exchange
    warn: Callable[[str], None]
    rounds: int
    steps: int
    learning_rate: float  # for the first half of the rounds, and then it falls in a straight line
    per_round: int | None = None
    seed: int = 0
    rehearse: Callable[[float], None] | None = None  # trains the merged model, at the round's learning rate

    def run(self, clients: Callable[[], Sequence[int]], file: ResumeFile, progress: Progress) -> list[Round]:
        """Every round. It saves after each, so that a killed run resumes."""
        rounds = file.load(self._restore) or []
        if rounds:
            self.warn(f"resuming from {file.path}, after round {len(rounds)}")
        while (number := len(rounds) + 1) <= self.rounds:
            score = f", validation {rounds[-1].score:.1%}" if rounds else ""
            progress(f"round {number} of {self.rounds}{score}", number - 1, self.rounds)
            rounds.append(self._until_merged(number, clients))
            file.save({"weights": {"vector": vector_of(self.model)}}, [*map(asdict, rounds)])
        return rounds

    def _restore(self, groups: dict[str, dict[str, Tensor]], saved: Any) -> list[Round]:
        rounds, vector = [Round(**each) for each in saved], groups["weights"]["vector"]
        if vector.shape != vector_of(self.model).shape:
            raise KeyError("vector")
        fill(self.model, vector)
        return rounds

    def _until_merged(self, number: int, clients: Callable[[], Sequence[int]]) -> Round:
        """A round that merges nothing is tried again. The bytes of every try are counted."""
        down = up = 0
        for attempt in range(_TRIES):
            done = self.run_round(number, clients(), attempt)
            down, up = down + done.bytes_down, up + done.bytes_up
            if done.merged:
                return replace(done, bytes_down=down, bytes_up=up)
        raise SvdcnnError(f"no client sent usable weights in {_TRIES} tries at round {number}")

    def run_round(self, number: int, clients: Sequence[int], attempt: int = 0) -> Round:
        """A client that fails is left out. If all do, the model stays as it was."""
        generator = random.Random(f"round {self.seed} {number} {attempt}")
        chosen = generator.sample(sorted(clients), min(len(clients), self.per_round or len(clients)))
        # By its turn and not by its id, which Flower draws at random.
        seeds = {client: generator.getrandbits(62) for client in chosen}
        whole = vector_of(self.model)
        rate = self.learning_rate * min(1, 2 * (1 - (number - 1) / self.rounds))

        def share(
            client: int,
        ) -> SubmodelMask:  # drawn again for the reply, so memory does not grow with clients
            return SubmodelMask.draw(self.model, self.widths, seeds[client])

        def requests() -> Iterator[tuple[int, RecordDict]]:
            for client, seed in seeds.items():
                request = TrainRequest(share(client).of(whole), self.submodel, self.steps, rate, seed)
                yield client, request.content()

        merge, faults, down, up = Merge(whole), Counter[str](), 0, 0
        for delivery in self.exchange(requests()):
            held = share(delivery.client)
            down, up = down + delivery.bytes_down, up + (wire_bytes(delivery.reply) if delivery.reply else 0)
            try:
                merge.add(held, *read_reply(delivery.reply, held.trained))
            except SvdcnnError as error:
                faults[str(error)] += 1
        for fault, count in faults.most_common(3):
            self.warn(f"round {number} left out {count} of {len(chosen)} clients, which {fault}")
        fill(self.model, merge.result())
        merged = len(chosen) - faults.total()
        if merged and self.rehearse:
            self.rehearse(rate)
        try:
            score = self.score()
        except SvdcnnError as error:
            self.warn(f"round {number} is undone, since {error}")
            fill(self.model, whole)
            score, merged = self.score(), 0
        return Round(number, score, len(chosen), merged, down, up)
