"""Run a server's rounds, and save after each, so that a killed run resumes."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from svdcnn.base.errors import SvdcnnError
from svdcnn.layers.federated.server import Round, Server
from svdcnn.layers.federated.submodels import fill, vector_of
from svdcnn.training.run import Run
from svdcnn.training.state import Scratch

_PATIENCE = 3  # rounds in a row with nothing to merge


def run_rounds(
    run: Run, server: Server, scratch: Scratch, count: int, clients: Callable[[], Sequence[int]]
) -> list[Round]:
    """A round that merges nothing is tried again, and does not count."""
    rounds, failures, can_save = _resumed(run, server, scratch), 0, True
    while (number := len(rounds) + 1) <= count:
        score = f", validation {rounds[-1].score:.1%}" if rounds else ""
        run.progress(f"round {number} of {count}{score}", number - 1, count)
        done = server.run_round(number, clients(), attempt=failures)
        failures = 0 if done.merged else failures + 1
        if failures == _PATIENCE:
            raise SvdcnnError(f"no client sent usable weights in {_PATIENCE} tries at round {number}")
        if failures:
            continue
        rounds.append(done)
        try:
            scratch.write({"weights": {"vector": vector_of(server.model)}}, [*map(asdict, rounds)])
        except SvdcnnError as error:
            if can_save:
                run.warn(f"{error}; the rounds go on, but could not resume from here")
            can_save = False
    return rounds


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
