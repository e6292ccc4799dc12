"""The snapshots that the paper's authors' code writes: a state dict, plus its tokenizer in `txt_dict`."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.checkpoint import MAX_BYTES
from svdcnn.models.config import Block, Config
from svdcnn.models.network import Network
from svdcnn.models.weights import restore
from svdcnn.runtime.encoder import FIRST_CHARACTER, PADDING, UNKNOWN

_OUTSIDE_BLOCKS = {"embed": "embedding", "layers.0": "stem", "fc_layers.0": "head"}
_INSIDE_BLOCKS = {
    "conv1": "depthwise1.conv",
    "bn1": "depthwise1.norm",
    "conv2": "pointwise1.conv",
    "bn2": "pointwise1.norm",
    "conv3": "depthwise2.conv",
    "bn3": "depthwise2.norm",
    "conv4": "pointwise2.conv",
    "bn4": "pointwise2.norm",
    "downsample.0": "shortcut.conv",
    "downsample.1": "shortcut.norm",
}


def load_snapshot(path: Path) -> Network:
    """A snapshot names no classes, so they are numbered from 1, as in the files that it was trained on."""
    state = {str(key).removeprefix("module."): value for key, value in _unpickle(path).items()}
    tokenizer = state.pop("txt_dict", None)
    if "embed.weight" not in state or not all(isinstance(value, Tensor) for value in state.values()):
        raise SvdcnnError("it is a PyTorch file, but not a snapshot of an SVDCNN")
    alphabet, length = _read_tokenizer(tokenizer)
    stages = _number_blocks(state)
    try:
        classes, features = state["fc_layers.0.weight"].shape
        blocks = tuple(tuple(_read_block(state, number) for number in stage) for stage in stages)
        config = Config(
            labels=tuple(str(number + 1) for number in range(min(classes, 1_000_000))),
            stages=blocks,
            length=length,
            alphabet=alphabet,
            embedding=state["embed.weight"].shape[1],
            bins=features // blocks[-1][-1].output,
        )
    except (KeyError, IndexError, ValueError, ZeroDivisionError) as error:
        raise SvdcnnError("its layers are not an SVDCNN's: some are missing or have another shape") from error
    names = _OUTSIDE_BLOCKS | {
        f"layers.{number}.{theirs}": f"stages.{stage}.{index}.{ours}"
        for stage, numbers in enumerate(stages)
        for index, number in enumerate(numbers)
        for theirs, ours in _INSIDE_BLOCKS.items()
    }
    renamed = {}
    for key, tensor in state.items():
        module, _, leaf = key.rpartition(".")
        renamed[f"{names[module]}.{leaf}" if module in names else key] = tensor
    return restore(config, renamed)


def _unpickle(path: Path) -> dict[Any, Any]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise SvdcnnError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            state = torch.load(file, map_location="cpu", weights_only=True)
    except SvdcnnError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        if named := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise SvdcnnError(
                f"loading it would run code ({named[1]}), so it is refused: save the state dict alone"
            ) from error
        raise SvdcnnError("it is cut short or damaged, or is not a checkpoint") from error
    return state if isinstance(state, dict) else {}


def _read_tokenizer(tokenizer: Any) -> tuple[str, int]:
    if not isinstance(tokenizer, dict) or not isinstance(tokenizer.get("char_dict"), dict):
        raise SvdcnnError("it has no txt_dict with a char_dict, so its alphabet and length are unknown")
    if (tokenizer.get("padding", "post"), tokenizer.get("truncating", "post")) != ("post", "post"):
        raise SvdcnnError("it pads or cuts texts at the start, and only 'post' is supported for both")
    ids = {"_pad_": PADDING, "_unk_": UNKNOWN} | tokenizer["char_dict"]
    characters = [key for key in ids if isinstance(key, str) and len(key) == 1]
    if all(type(value) is int for value in ids.values()):
        characters.sort(key=ids.__getitem__)
        numbered = {character: number for number, character in enumerate(characters, FIRST_CHARACTER)}
        if ids == {"_pad_": PADDING, "_unk_": UNKNOWN} | numbered:
            return "".join(characters), tokenizer.get("maxlen", 0)
    raise SvdcnnError("its char_dict must give 0 to padding, 1 to unknown, and the next ids to characters")


def _number_blocks(state: dict[str, Tensor]) -> list[list[int]]:
    """Blocks' places in their one Sequential, by stage. A max-pool has no tensors, so it leaves a gap."""
    matches = (re.fullmatch(r"layers\.([0-9]{1,4})\.conv1\.weight", key) for key in state)
    stages: list[list[int]] = []
    for number in sorted(int(match[1]) for match in matches if match):
        if stages and stages[-1][-1] == number - 1:
            stages[-1].append(number)
        else:
            stages.append([number])
    return stages


def _read_block(state: dict[str, Tensor], number: int) -> Block:
    inner, inputs, _ = state[f"layers.{number}.conv2.weight"].shape
    return Block(inputs, inner, state[f"layers.{number}.conv4.weight"].shape[0])
