import json
import os
import socket
import sys
from pathlib import Path

import pytest

from svdcnn.models import Checkpoint
from svdcnn.training import train_model

from support import run


@pytest.mark.slow
def test_two_processes_train_one_model_and_one_reports(write_rows):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port, "--no-python"]
    command = [Path(sys.executable).with_name("svdcnn-train"), write_rows(), "-o", "m", "--json"]
    on_the_cpu = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = run("torchrun", *launch, *command, "--steps", 40, "--width", 0.25, env=on_the_cpu)
    assert done.returncode == 0 and "UserWarning" not in done.stderr, done.stderr
    assert json.loads(done.stdout)["evaluation"]["model"]["accuracy"] > 0.9
    assert sorted(each.name for each in Path().iterdir()) == ["data.csv", "m"]

    # The first process alone has the same start and batches, so any difference is the second's gradients.
    train_model("data.csv", "alone", steps=40, width=0.25)
    together, alone = Checkpoint.load("m"), Checkpoint.load("alone")
    assert together.initial["stem.weight"].equal(alone.initial["stem.weight"])
    assert (together.model.stem.weight - alone.model.stem.weight).abs().max() > 0.01
