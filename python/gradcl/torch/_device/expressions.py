"""Element-wise expressions, with PyTorch's broadcasting, type promotion and strides."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from .launching import MAX_RANK, destination, empty_in_order, require, run, type_name

OPERAND = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?![\w(])")
HALVES = (torch.float16, torch.bfloat16)


def is_number(value: Any) -> bool:
    return not isinstance(value, Tensor) or (value.is_cpu and not value.dim())


def number_type(number: Any) -> torch.dtype:
    if isinstance(number, int):
        return torch.bool if isinstance(number, bool) else torch.int64
    return torch.complex64 if isinstance(number, complex) else torch.get_default_dtype()


def kind_of(dtype: torch.dtype) -> int:
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def promoted(values: Iterable[Any]) -> torch.dtype:
    """Tensors with axes outrank those with none, and those outrank numbers, but for a type of a higher kind."""
    ranks: tuple[list[torch.dtype], ...] = [], [], []
    for value in values:
        if isinstance(value, Tensor):
            ranks[not value.dim()].append(value.dtype)
        elif value is not None:
            ranks[2].append(number_type(value))
    return max((reduce(torch.promote_types, types) for types in ranks if types), key=kind_of)


def as_real(dtype: torch.dtype) -> torch.dtype:
    return dtype if kind_of(dtype) > 1 else torch.get_default_dtype()


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALVES else dtype


def fitted(number: Any, dtype: torch.dtype) -> Any:
    """A number as a value of a type. Whole ones wrap round."""
    number = number.item() if isinstance(number, Tensor) else number
    if isinstance(number, complex):
        raise NotImplementedError("gradcl does not compute with complex numbers")
    if dtype.is_floating_point:
        return number if isinstance(number, float) else float(number)
    if dtype == torch.bool:
        return int(bool(number))
    limits = torch.iinfo(dtype)
    return (int(number) - limits.min) % 2**limits.bits + limits.min


def broadcast_sizes(tensors: Iterable[Tensor]) -> list[int]:
    sizes: list[int] = []
    for tensor in tensors:
        sizes[:0] = [1] * (tensor.dim() - len(sizes))
        for axis, size in enumerate(tensor.shape, len(sizes) - tensor.dim()):
            require(
                size in (1, sizes[axis]) or sizes[axis] == 1,
                f"The size of tensor a ({sizes[axis]}) must match the size of tensor b ({size}) at non-singleton "
                f"dimension {axis}",
            )
            sizes[axis] = sizes[axis] if size == 1 else size
    return sizes


def axis_order(tensors: Sequence[Tensor], sizes: Sequence[int]) -> list[int]:
    """From the innermost. The first tensor that tells two axes apart decides, as in PyTorch's TensorIterator."""
    order = list(reversed(range(len(sizes))))
    if all(tensor.is_contiguous() for tensor in tensors):
        return order
    all_strides = [tensor.expand(sizes).stride() for tensor in tensors]

    def is_outside(a: int, b: int) -> bool | None:
        for strides in all_strides:
            if strides[a] and strides[b] and (strides[a] != strides[b] or sizes[a] > sizes[b]):
                return bool(strides[a] >= strides[b])
        return None

    for moving in range(1, len(order)):
        for place in reversed(range(moving)):
            verdict = is_outside(order[place], order[moving])
            if verdict is False:
                break
            if verdict:
                order[place], order[moving], moving = order[moving], order[place], place
    return order


def run_on_any_rank(op: str, outputs: dict[str, Tensor], inputs: dict[str, Tensor], **options: Any) -> None:
    sizes = next(iter(outputs.values())).shape
    if len(sizes) <= MAX_RANK:
        run(op, outputs, **inputs, **options)
        return
    axis = sizes.index(min(sizes))
    for i in range(sizes[axis]):
        parts = [
            {name: whole.expand(sizes).select(axis, i) for name, whole in side.items()} for side in (outputs, inputs)
        ]
        run_on_any_rank(op, *parts, **options)


def compute_into(
    outputs: Sequence[Tensor], formula: str, dtype: torch.dtype, raw: Iterable[str] = (), **operands: Any
) -> Any:
    """A formula in gradcl's grammar, on named operands. Each is taken as `dtype`, but for the tensors in `raw`."""
    tensors: dict[str, Tensor] = {}
    scalars: dict[str, Any] = {}
    texts: dict[str, str] = {}
    cast = type_name(widened(dtype))
    for name in dict.fromkeys(name for name in OPERAND.findall(formula) if name in operands):
        value = operands[name]
        if not is_number(value):
            texts[name] = f"x{len(tensors) or ''}"
            tensors[texts[name]] = value
            if name in raw or widened(value.dtype) == widened(dtype):
                continue
        elif destination.graph or (isinstance(value, int) and abs(value) > 2**53):
            texts[name] = repr(fitted(value, dtype))
        else:
            texts[name] = f"s{len(scalars)}"
            scalars[texts[name]] = fitted(value, dtype)
        texts[name] = f"{cast}({texts[name]})"
    sizes = outputs[0].shape
    if list(sizes) != broadcast_sizes(tensors.values()):  # the first input gives the shape
        tensors["x"] = tensors.get("x", outputs[0]).expand(sizes)
    function = OPERAND.sub(lambda found: texts.get(found[0], found[0]), formula).replace(" ", "")
    written = {f"y{i or ''}": output for i, output in enumerate(outputs)}
    run_on_any_rank("elementwise", written, tensors, function=function, **scalars)
    return outputs[0]


def empty_for(values: Iterable[Any], dtype: torch.dtype) -> Tensor:
    tensors = [value for value in values if not is_number(value)]
    sizes = broadcast_sizes(tensors)
    return empty_in_order(tensors[0], sizes, axis_order(tensors, sizes), dtype)


def compute(formula: str, gives: torch.dtype | None = None, raw: Iterable[str] = (), **operands: Any) -> Tensor:
    """The same into a new tensor, of the operands' promoted type unless it `gives` another."""
    dtype = promoted(value for name, value in operands.items() if name not in raw)
    return compute_into([empty_for(operands.values(), gives or dtype)], formula, dtype, raw, **operands)
