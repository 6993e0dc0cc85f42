"""What becomes of a call that gradcl cannot serve."""

from __future__ import annotations

import os
import warnings
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from .._modules import FallbackWarning
from .launching import glue
from .registry import call

warned: set[str] = set()


def run_on_cpu(op: OpOverload, args: Any, kwargs: Any) -> Any:
    places = [getattr(leaf, "device", leaf) for leaf in tree_leaves((args, kwargs))]
    device = next(place for place in places if isinstance(place, torch.device) and place.type == "gradcl")
    originals: dict[int, tuple[Tensor, Tensor]] = {}

    def on_host(value: Any) -> Any:
        if isinstance(value, torch.Generator):
            return torch.Generator().manual_seed(glue.draw_seed(device, value))
        if not isinstance(value, Tensor):
            return torch.device("cpu") if isinstance(value, torch.device) else value
        copy = value.cpu()
        originals[id(copy)] = copy, value
        return copy

    glue.spoil()
    args, kwargs = tree_map(on_host, (args, kwargs))
    results = op(*args, **kwargs)
    for position, argument in enumerate(op._schema.arguments):
        value = args[position] if position < len(args) else kwargs.get(argument.name)
        for copy in tree_leaves(value) if argument.is_write and value is not None else ():
            originals[id(copy)][1].resize_(copy.shape).copy_(copy)
    return tree_map_only(Tensor, lambda x: originals[id(x)][1] if id(x) in originals else x.to(device), results)


def refuse_or_run_on_cpu(op: OpOverload, reason: str, args: Any, kwargs: Any) -> Any:
    if os.environ.get("GRADCL_TORCH_FALLBACK") != "1":
        raise NotImplementedError(f"{op.name()}: {reason}. With GRADCL_TORCH_FALLBACK=1, it runs on the CPU.")
    if op.name() not in warned:
        warned.add(op.name())
        warnings.warn(f"{op.name()} runs on the CPU: {reason}", FallbackWarning, stacklevel=3)
    return run_on_cpu(op, args, kwargs)


# After a graph break, Dynamo would trace these two as if they were the user's code.
@torch.compiler.disable
def missing(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    return refuse_or_run_on_cpu(op, "the gradcl device does not have this operator", args, kwargs)


@torch.compiler.disable
def lowered(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return call(op, *args, **kwargs)
    except NotImplementedError as error:
        reason = str(error).partition(". With GRADCL_TORCH_FALLBACK")[0]
    return refuse_or_run_on_cpu(op, reason, args, kwargs)
