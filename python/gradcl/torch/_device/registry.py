"""The table of lowerings: ATen's operators as functions that run gradcl's. In-place and `out=` forms are derived."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload

from .launching import Passed, require

Function = TypeVar("Function", bound=Callable[..., Any])
# Each takes the arguments by their names in the schema and in its order, and then the `out=` tensors.
Lowering = Callable[[dict[str, Any], list[Tensor]], Any]
LOWERINGS: dict[OpOverload, Lowering] = {}
has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key


def overloads(name: str) -> Iterator[OpOverload]:
    """Those of "add", or the one that is "add.Tensor". PyTorch's versions differ, so there may be none."""
    base, _, wanted = name.partition(".")
    packet = getattr(torch.ops.aten, base, None)
    for overload in packet.overloads() if packet else ():
        op = getattr(packet, overload)
        if wanted in ("", overload) and torch._C._dispatch_has_kernel(op.name()):
            yield op


def is_composite(op: OpOverload) -> bool:
    return bool(has_kernel(op.name(), "CompositeImplicitAutograd"))


def is_in_place(op: OpOverload) -> bool:
    first = op._schema.arguments[0]
    return bool(first.is_write and not first.is_out)


class Parameter(NamedTuple):
    name: str
    default: Any
    is_out: bool


@cache
def parameters(op: OpOverload) -> list[Parameter]:
    def default_of(argument: torch.Argument) -> Any:
        is_long = argument.name == "dtype" and argument.default_value == 4  # a schema gives the type's number
        return torch.int64 if is_long else argument.default_value

    return [Parameter(argument.name, default_of(argument), argument.is_out) for argument in op._schema.arguments]


def has_out(op: OpOverload) -> bool:
    return parameters(op)[-1].is_out


def is_functional(op: OpOverload) -> bool:
    return not (is_in_place(op) or has_out(op))


def call(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    named, outs = {}, []
    for position, (name, default, is_out) in enumerate(parameters(op)):
        value = args[position] if position < len(args) else kwargs.get(name, default)
        if is_out:
            outs.append(value)
        else:
            named[name] = value
    return LOWERINGS[op](named, outs)


def passing_on(arguments: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {
        name: Passed(value, position) if name in names and isinstance(value, float) else value
        for position, (name, value) in enumerate(arguments.items())
    }


def prepare_out(out: Tensor, sizes: Sequence[int], dtype: torch.dtype, may_resize: bool) -> Tensor:
    require(
        torch.can_cast(dtype, out.dtype), f"result type {dtype} can't be cast to the desired output type {out.dtype}"
    )
    require(not out.is_cpu, "Expected all tensors to be on the same device, but the output is on the CPU")
    if list(out.shape) != list(sizes):
        require(may_resize, f"output with shape {list(out.shape)} doesn't match the broadcast shape {list(sizes)}")
        if out.numel():
            warnings.warn(f"An output with one or more elements was resized from {list(out.shape)}", stacklevel=2)
        out.resize_(sizes)
    return out


def store(functional: OpOverload, arguments: dict[str, Any], outs: list[Tensor]) -> Any:
    results = LOWERINGS[functional](arguments, [])
    targets = outs or [next(iter(arguments.values()))]
    for target, result in zip(targets, results if len(outs) > 1 else [results], strict=True):
        if result is not None:
            prepare_out(target, result.shape, result.dtype, bool(outs)).copy_(result)
    return tuple(targets) if len(targets) > 1 else targets[0]


def input_types(op: OpOverload) -> list[str]:
    return [str(argument.type) for argument in op._schema.arguments if not argument.is_out]


def add_lowering(op: OpOverload, function: Callable[..., Any], passes_on: Collection[str]) -> None:
    LOWERINGS[op] = lambda arguments, outs: function(*passing_on(arguments, passes_on).values(), *outs)
    if is_functional(op):
        name = op.overloadpacket.__name__
        for other in (*overloads(name), *overloads(name + "_")):
            if not (is_functional(other) or is_composite(other)) and input_types(other) == input_types(op):
                LOWERINGS.setdefault(other, partial(store, op))


def lowers(*names: str, passes_on: Collection[str] = ()) -> Callable[[Function], Function]:
    """The function takes the schema's arguments in order. A name with no overload stands for all that have no `out=`.

    The real arguments in `passes_on` go straight to a kernel, so that a new value needs no new recipe."""

    def add(function: Function) -> Function:
        for name in names:
            for op in overloads(name):
                if "." in name or not (is_composite(op) or has_out(op)):
                    add_lowering(op, function, passes_on)
        return function

    return add
