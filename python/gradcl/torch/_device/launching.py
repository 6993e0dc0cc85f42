"""Running one of gradcl's operators on PyTorch's tensors."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _library as c
from ..._run import option_texts
from ..._signatures import SCALARS, signature_of
from .._layouts import strides_in_order
from .doubles import has_float64, run_in_float32

glue = torch.ops.gradcl
MAX_RANK = 8
CONSTANT, NEXT_SEED = -1, -2  # a scalar's source, as in launching.h
TYPE_NAMES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float64: "f64",
    torch.bool: "bool",
    **{getattr(torch, f"{sign}int{bits}"): f"{sign or 'i'}{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


class Passed(float):
    """A number that a recipe takes anew from `source` on each replay. A lowering must do nothing else with it."""

    source: int

    def __new__(cls, value: float, source: int) -> Passed:
        made = super().__new__(cls, value)
        made.source = source
        return made


class Destination(threading.local):
    """While torch.compile's graph is being built, operators are added to that, and not run."""

    graph: Any = None


destination = Destination()


def type_name(dtype: torch.dtype) -> str:
    if dtype not in TYPE_NAMES:
        raise NotImplementedError(f"gradcl does not compute in {dtype}")
    return TYPE_NAMES[dtype]


def problem_line(op: str, tensors: dict[str, Tensor], options: dict[str, Any]) -> str:
    signature, keys = signature_of(op), {}
    for name, tensor in tensors.items():
        shape_key, switch_key, types = signature.tensors[name]
        if type_name(tensor.dtype) not in types:
            raise NotImplementedError(f"gradcl's {op} does not take {tensor.dtype} for {name}")
        if tensor.dim() > MAX_RANK:
            raise NotImplementedError(f"gradcl's {op} takes at most {MAX_RANK} axes, and {name} has {tensor.dim()}")
        keys[f"{name}.type"] = TYPE_NAMES[tensor.dtype]
        if not tensor.is_contiguous():
            keys[f"{name}.strides"] = ",".join(map(str, tensor.stride()))
        elif tensor.dim() > 2:
            keys[f"{name}.layout"] = "first"
        if switch_key:
            keys[switch_key] = "1"
        if shape_key:
            keys[shape_key] = "x".join(map(str, tensor.shape)) or ("scalar" if signature.takes_any_shape else "1")
    return " ".join([op, *(f"{key}={value}" for key, value in (keys | option_texts(signature, options)).items())])


def given(keys: dict[str, Any]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    tensors = {name: value for name, value in keys.items() if isinstance(value, Tensor)}
    return tensors, {key: value for key, value in keys.items() if value is not None and key not in tensors}


def inferred(op: str, name: str, **keys: Any) -> tuple[int, ...]:
    """The sizes that gradcl's shape rule gives a tensor."""
    found, line = c.Tensor(), problem_line(op, *given(keys))
    c.check(c.problem_get_tensor(line.encode(), signature_of(op).ports[name][0], ctypes.byref(found)))
    return tuple(found.sizes[: found.rank])


def span(tensor: Tensor) -> range:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return range(tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size())


def is_same_view(a: Tensor, b: Tensor) -> bool:
    return bool(torch._C._is_alias_of(a, b)) and (a.storage_offset(), a.dtype, a.shape, a.stride()) == (
        b.storage_offset(),
        b.dtype,
        b.shape,
        b.stride(),
    )


def is_in_the_way(source: Tensor, target: Tensor, works_in_place: bool) -> bool:
    if not torch._C._is_alias_of(source, target) or (works_in_place and is_same_view(source, target)):
        return False
    first, second = span(source), span(target)
    return first.start < second.stop and second.start < first.stop


def run(op: str, outputs: dict[str, Tensor | None], **keys: Any) -> Any:
    """Gives the first output. `keys` are the inputs, options and scalars, by their names. None is left out."""
    inputs, options = given(keys)
    written, _ = given(outputs)
    first = next(iter(written.values()))
    if not any(tensor.numel() for tensor in written.values()):
        return first
    if destination.graph:
        destination.graph.add(op, inputs, written, options)
        return first
    if any(x.dtype == torch.float64 for x in (inputs | written).values()) and not has_float64(first.device):
        run_in_float32(run, op, inputs, written, options)
        return first
    signature = signature_of(op)
    for name, source in inputs.items():
        if name not in written and any(
            is_in_the_way(source, out, signature.works_in_place) for out in written.values()
        ):
            inputs[name] = source.clone()
    scalars = {name: options.pop(name) for name in SCALARS if name in options and name not in signature.keys}
    tensors = inputs | written
    glue.launch(
        problem_line(op, tensors, options),
        first.device,
        list(tensors.values()),
        [number for name in tensors for number in signature.ports[name]],
        [float(value) for value in scalars.values()],
        [number for name, value in scalars.items() for number in (SCALARS[name], getattr(value, "source", CONSTANT))],
    )
    return first


def seed_for(tensor: Tensor, generator: torch.Generator | None = None) -> float:
    return Passed(0, NEXT_SEED) if generator is None else float(glue.draw_seed(tensor.device, generator))


def empty_in_order(
    like: Tensor, sizes: Sequence[int], order: Sequence[int], dtype: torch.dtype | None = None
) -> Tensor:
    return like.new_empty_strided(sizes, strides_in_order(sizes, order), dtype=dtype)


def axis_of(x: Tensor, dim: int) -> int:
    rank = max(x.dim(), 1)
    if not -rank <= dim < rank:
        raise IndexError(f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {dim})")
    return int(dim % rank)


def with_axis(x: Tensor) -> Tensor:
    return x if x.dim() else x.unsqueeze(0)


def require(condition: Any, message: str) -> None:
    if not condition:
        raise RuntimeError(message)


def require_same_type(*tensors: Tensor | None) -> None:
    types = [tensor.dtype for tensor in tensors if tensor is not None]
    require(len(set(types)) == 1, f"expected tensors of the same dtype, but got {', '.join(map(str, types))}")
