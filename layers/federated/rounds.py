"""Run a server's rounds, and save after each, so that a killed run resumes."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from svdcnn.base.errors import SvdcnnError
from svdcnn.layers.federated.server import Round, Server
from svdcnn.layers.federated.submodels import fill, vector_of
from svdcnn.training.run import Run
from svdcnn.training.state import Scratch

_TRIES = 3


def run_rounds(
    run: Run, server: Server, scratch: Scratch, clients: Callable[[], Sequence[int]]
) -> list[Round]:
    rounds, can_save = _resumed(run, server, scratch), True
    while (number := len(rounds) + 1) <= (count := server.rounds):
        score = f", validation {rounds[-1].score:.1%}" if rounds else ""
        run.progress(f"round {number} of {count}{score}", number - 1, count)
        rounds.append(_until_merged(server, number, clients))
        try:
            scratch.write({"weights": {"vector": vector_of(server.model)}}, [*map(asdict, rounds)])
        except SvdcnnError as error:
            if can_save:
                run.warn(f"{error}; the rounds go on, but could not resume from here")
            can_save = False
    return rounds


def _until_merged(server: Server, number: int, clients: Callable[[], Sequence[int]]) -> Round:
    """A round that merges nothing is tried again. The bytes of every try are counted."""
    down = up = 0
    for attempt in range(_TRIES):
        done = server.run_round(number, clients(), attempt)
        down, up = down + done.bytes_down, up + done.bytes_up
        if done.merged:
            return replace(done, bytes_down=down, bytes_up=up)
    raise SvdcnnError(f"no client sent usable weights in {_TRIES} tries at round {number}")


def _resumed(run: Run, server: Server, scratch: Scratch) -> list[Round]:
    if not scratch.path.exists():
        return []
    try:
        with scratch.reading() as (groups, found):
            rounds, vector = [Round(**each) for each in found], groups["weights"]["vector"]
            if vector.shape != vector_of(server.model).shape:
                raise KeyError
    except SvdcnnError as error:
        run.warn(f"{error}, so this run starts afresh")
        return []
    fill(server.model, vector)
    run.warn(f"resuming from {scratch.path}, after round {len(rounds)}")
    return rounds
