"""Put tensors from a file into a network, having checked that they are the ones it needs."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from svdcnn.base.errors import SvdcnnError
from svdcnn.models.checkpoint import Checkpoint
from svdcnn.models.config import Config
from svdcnn.models.network import Network, build, count_parameters
from svdcnn.models.ngram import MAX_PARAMETERS, require_finite


def match_weights(model: torch.nn.Module, found: Mapping[str, Any]) -> dict[str, Tensor]:
    """Return `found`, which are tensors or arrays, as a whole state dict for `model`, in its types."""
    wanted = model.state_dict()
    if strays := sorted(found.keys() - wanted.keys()):
        raise SvdcnnError(f"the tensor {strays[0]} belongs to no layer of this network")
    matched = {}
    for name, like in wanted.items():
        if name.endswith(".num_batches_tracked") and name not in found:  # PyTorch before 0.4.1 had none
            matched[name] = torch.tensor(0)
            continue
        if name not in found:
            raise SvdcnnError(f"the tensor {name} is missing")
        tensor = torch.as_tensor(found[name])
        if tensor.shape != like.shape:
            raise SvdcnnError(
                f"{name} has the shape {list(tensor.shape)}, and should have {list(like.shape)}"
            )
        plain = tensor.layout == torch.strided and tensor.device.type == "cpu"
        if not plain or (like.is_floating_point() and not tensor.is_floating_point()):
            raise SvdcnnError(f"{name} is not a plain tensor of floats")
        matched[name] = tensor.detach().to(like.dtype, memory_format=torch.contiguous_format, copy=True)
        require_finite(name, matched[name].numpy())
        if name.endswith(".running_var") and (matched[name] < 0).any():
            raise SvdcnnError(f"{name} holds a negative variance, so the file is damaged")
    return matched


class _SkipNormalInit(TorchFunctionMode):
    """On the meta device, drawing from a normal distribution imports torch's compiler: two seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.normal_, torch.nn.init.normal_):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


def outline(config: Config) -> Network:
    """The network's shapes with no weights, so nothing is allocated however large it is."""
    with torch.device("meta"), _SkipNormalInit():
        return build(config)


def restore(config: Config, found: Mapping[str, Any]) -> Network:
    model = outline(config)
    if (count := count_parameters(model)) > MAX_PARAMETERS:
        raise SvdcnnError(f"the network has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    model.load_state_dict(match_weights(model, found), assign=True)
    return model.eval()


def fresh_network(config: Config, seed: int = 0) -> Network:
    """Return random weights, and leave the caller's generator as it was."""
    if (count := count_parameters(outline(config))) > MAX_PARAMETERS:
        raise SvdcnnError(f"that network has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return build(config)


def relabelled(source: Checkpoint, config: Config) -> Network:
    """Return the checkpoint's network with the added labels of `config`, each the average of the old ones."""
    old = source.with_gate(None).model
    weights: dict[str, Any] = dict(old.state_dict())
    for name, like in outline(config).state_dict().items():
        if (tensor := weights[name]).shape != like.shape and not name.startswith("bag."):
            axis = int(
                len(tensor) == len(like)
            )  # a head gains rows, and the stem reads a table's new columns
            added = tensor.mean(axis, keepdim=True).repeat_interleave(
                like.shape[axis] - tensor.shape[axis], axis
            )
            weights[name] = torch.cat([tensor, added * (1 - axis)], axis)
    return restore(config, weights | (source.table.extended(config).state_dict() if config.ngrams else {}))
