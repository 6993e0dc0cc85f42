"""Reading by indices and masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..faults import check_indices
from ..launching import axis_of, require, run, with_axis
from ..registry import lowers
from .creation import counted


def pick(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    """As NumPy's `take`, with no check of the indices."""
    y = x.new_empty((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    return run("gather", {"y": y}, x=x, indices=indices, axis=axis)


def pick_elements(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    y = x.new_empty(indices.shape)
    run("gather", {"y": with_axis(y)}, x=with_axis(x), indices=with_axis(indices), axis=axis, form="elements")
    return y


@lowers("gather")
def gather(x: Tensor, dim: int, indices: Tensor, _: bool) -> Tensor:
    axis = axis_of(x, dim)
    if indices.numel():
        check_indices("gather", indices, with_axis(x).shape[axis])
    return pick_elements(x, axis, indices)


@lowers("index_select")
def index_select(x: Tensor, dim: int, indices: Tensor) -> Tensor:
    if indices.dim() > 1:
        raise IndexError("index_select(): Index is supposed to be a vector")
    axis = axis_of(x, dim)
    check_indices("index_select", indices, with_axis(x).shape[axis])
    return pick(x, axis, with_axis(indices)) if x.dim() else x.clone()


@lowers("embedding")
def embedding(w: Tensor, indices: Tensor, *_: object) -> Tensor:
    require(w.dim() == 2, "'weight' must be 2-D")
    check_indices("embedding", indices, len(w))
    return pick(w, 0, indices)


@lowers("take")
def take(x: Tensor, indices: Tensor) -> Tensor:
    check_indices("take", indices, x.numel(), may_be_negative=True)
    return pick(x.flatten(), 0, indices)


class Lookup(NamedTuple):
    """Advanced indexing, as gradcl's `nd` form has it."""

    order: list[int]  # of x's axes, with the indexed ones together
    axis: int  # the first of those
    indices: Tensor
    sizes: list[int]  # of what is picked


def look_up(op: str, x: Tensor, given: Sequence[Tensor | None]) -> Lookup:
    by_axis: dict[int, Tensor] = {}
    axis = 0
    for index in given:
        if index is not None and index.dtype in (torch.bool, torch.uint8):
            if index.shape != x.shape[axis : axis + index.dim()]:
                raise IndexError(
                    f"The shape of the mask {list(index.shape)} does not match that of the tensor {list(x.shape)}"
                )
            by_axis |= enumerate(index.nonzero().to(x.device).unbind(1), axis)
            axis += index.dim()
            continue
        if axis >= x.dim():
            raise IndexError(f"too many indices for tensor of dimension {x.dim()}")
        if index is not None:
            if index.dtype not in (torch.int64, torch.int32):
                raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
            by_axis[axis] = index.to(x.device)
            check_indices(op, by_axis[axis], x.shape[axis], may_be_negative=True)
        axis += 1
    try:
        columns = torch.broadcast_tensors(*by_axis.values())
    except RuntimeError as error:
        raise IndexError(f"shape mismatch: indexing tensors could not be broadcast together: {error}") from None
    axes, others = list(by_axis), [axis for axis in range(x.dim()) if axis not in by_axis]
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    sizes = [x.shape[axis] for axis in others]
    sizes[first:first] = columns[0].shape
    indices = torch.stack(columns, -1) if len(columns) > 1 else columns[0].unsqueeze(-1)
    # The `nd` form has indices for each place along the axes before the indexed ones.
    return Lookup(
        [*others[:first], *axes, *others[first:]], first, indices.expand(*sizes[:first], *indices.shape), sizes
    )


@lowers("index.Tensor", "_unsafe_index")
def index(x: Tensor, given: Sequence[Tensor | None]) -> Tensor:
    order, axis, indices, sizes = look_up("index", x, given)
    return run("gather", {"y": x.new_empty(sizes)}, x=x.permute(order), indices=indices, axis=axis, form="nd")


def coordinates(x: Tensor) -> tuple[Tensor, Tensor]:
    """Room for those of every element, and how many are in use."""
    indices, count = x.new_empty(x.numel(), max(x.dim(), 1), dtype=torch.int64), x.new_empty(1, dtype=torch.int64)
    if not x.numel():
        return indices[:, : x.dim()], count.zero_()
    run("nonzero", {"indices": indices, "count": count}, x=with_axis(x))
    return indices[:, : x.dim()], count


@lowers("nonzero")
def nonzero(x: Tensor) -> Tensor:
    indices, count = coordinates(x)
    return indices[: int(count)].clone()


@lowers("nonzero_static")
def nonzero_static(x: Tensor, size: int, filler: int) -> Tensor:
    (indices, count), rows = coordinates(x), counted(x, size)
    found = pick(indices, 0, rows) if len(indices) else indices.new_zeros(size, x.dim())
    return found.where((rows < count).unsqueeze(1), filler)


@lowers("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    require(mask.dtype == torch.bool, "masked_select: expected BoolTensor for mask")
    x, mask = torch.broadcast_tensors(with_axis(x), mask)
    return index(x, [mask])


@lowers("masked_scatter")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    require(
        mask.dtype == torch.bool and source.dtype == x.dtype,
        "masked_scatter needs a boolean mask, and a source of the tensor's type",
    )
    x, mask = torch.broadcast_tensors(x, mask)
    counts = mask.flatten().cumsum(0)
    check_indices("masked_scatter's source", counts[-1:], source.numel() + 1)
    return torch.where(mask, pick(source.flatten(), 0, counts - 1).view(x.shape), x) if source.numel() else x.clone()


@lowers("repeat_interleave.Tensor")
def repeated_positions(repeats: Tensor, total: int | None) -> Tensor:
    require(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat")
    require(not (repeats < 0).any(), "repeats can not be negative")
    ends = repeats.cumsum(0)
    found = int(ends[-1]) if len(ends) else 0
    require(total in (None, found), f"output_size is {total}, but the repeats add up to {found}")
    return torch.searchsorted(ends, counted(repeats, found), right=True).to(repeats.dtype)
