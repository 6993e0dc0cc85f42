"""Writing by indices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..expressions import is_number
from ..faults import check_indices
from ..launching import axis_of, require, require_same_type, run, with_axis
from ..registry import lowers
from .indexing import look_up, pick

COMBINES = {"sum": "add", "mean": "add", "prod": "multiply", "amin": "min", "amax": "max"}


def scattered(x: Tensor, axis: int, indices: Tensor, updates: Tensor, form: str, combine: str = "replace") -> Tensor:
    """With no check of the indices."""
    require_same_type(x, updates)
    if not updates.numel():
        return x.clone()
    if x.dtype == torch.bool:
        combine = {"add": "max", "multiply": "min"}.get(combine, combine)
    y = torch.empty_like(x)
    run(
        "scatter",
        {"y": with_axis(y)},
        x=with_axis(x),
        indices=indices,
        updates=updates,
        axis=axis,
        form=form,
        combine=combine,
    )
    return y


def as_tensor(like: Tensor, value: Any) -> Tensor:
    return like.new_empty(()).fill_(value) if is_number(value) else value.to(like.dtype)


def scatter(x: Tensor, dim: int, indices: Tensor, source: Any, combine: str = "replace") -> Tensor:
    axis, indices = axis_of(x, dim), with_axis(indices)
    if not indices.numel():
        return x.clone()
    check_indices("scatter", indices, with_axis(x).shape[axis])
    source = with_axis(source) if isinstance(source, Tensor) else as_tensor(x, source).expand(indices.shape)
    is_large = source.dim() == indices.dim() and all(map(int.__ge__, source.shape, indices.shape))
    require(is_large, f"Expected index {list(indices.shape)} to be no larger than src {list(source.shape)}")
    return scattered(x, axis, indices, source[tuple(map(slice, indices.shape))], "elements", combine)


def scatter_slices(
    x: Tensor, dim: int, indices: Tensor, source: Any, combine: str = "replace", may_be_negative: bool = False
) -> Tensor:
    if indices.dim() > 1:
        raise IndexError(f"Index is supposed to be a vector, but has {indices.dim()} dimensions")
    axis, sizes = axis_of(x, dim), list(with_axis(x).shape)
    check_indices("index", indices, sizes[axis], may_be_negative)
    sizes[axis] = indices.numel()
    source = with_axis(source) if isinstance(source, Tensor) else as_tensor(x, source).expand(sizes)
    require(list(source.shape) == sizes, f"expected a source of sizes {sizes}, but got {list(source.shape)}")
    return scattered(x, axis, with_axis(indices), source, "axis", combine)


def neutral(combine: str, dtype: torch.dtype) -> Any:
    if combine in ("add", "multiply") or dtype == torch.bool:
        return combine in ("multiply", "min")
    limits = (-torch.inf, torch.inf) if dtype.is_floating_point else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    return limits[combine == "min"]


def scatter_reduce(
    write: Any, x: Tensor, dim: int, indices: Tensor, source: Tensor, reduction: str, includes_x: bool
) -> Tensor:
    require(reduction in COMBINES, f"reduce is {reduction!r}; it must be one of {', '.join(COMBINES)}")
    combine = COMBINES[reduction]
    y = write(x if includes_x else write(x, dim, indices, neutral(combine, x.dtype)), dim, indices, source, combine)
    if reduction != "mean":
        return y
    counts = write(torch.full_like(x, includes_x, dtype=torch.int64), dim, indices, 1, "add").clamp_min(1)
    return y / counts if x.is_floating_point() else y // counts.to(x.dtype)


lowers("scatter")(scatter)
lowers("scatter_add")(partial(scatter, combine="add"))
lowers("scatter_reduce")(partial(scatter_reduce, scatter))
lowers("index_reduce")(partial(scatter_reduce, scatter_slices))
lowers("index_copy")(scatter_slices)


@lowers("index_add")
def index_add(x: Tensor, dim: int, indices: Tensor, source: Tensor, alpha: Any) -> Tensor:
    return scatter_slices(x, dim, indices, source if alpha == 1 else (source * alpha).to(source.dtype), "add")


@lowers("index_fill")
def index_fill(x: Tensor, dim: int, indices: Tensor, value: Any) -> Tensor:
    sizes = list(with_axis(x).shape)
    sizes[axis_of(x, dim)] = indices.numel()
    return scatter_slices(x, dim, indices, as_tensor(x, value).expand(sizes), may_be_negative=True)


@lowers("put")
def put(x: Tensor, indices: Tensor, source: Tensor, accumulates: bool) -> Tensor:
    combine = "add" if accumulates else "replace"
    return scatter_slices(x.flatten(), 0, indices.flatten(), source.flatten(), combine, True).view(x.shape)


@lowers("index_put", "_unsafe_index_put", "_index_put_impl")
def index_put(x: Tensor, given: Sequence[Tensor | None], values: Tensor, accumulates: bool, _: bool = False) -> Tensor:
    values, mask = as_tensor(x, values) if is_number(values) else values, given[0]
    is_mask = len(given) == 1 and mask is not None and mask.dtype == torch.bool and mask.shape == x.shape[: mask.dim()]
    if mask is not None and is_mask and values.numel() == 1 and not accumulates:  # this needs no wait for a count
        return x.masked_fill(mask.to(x.device)[(..., *[None] * (x.dim() - mask.dim()))], values.reshape(()))
    order, axis, indices, sizes = look_up("index_put", x, given)
    while values.dim() > len(sizes) and len(values) == 1:
        values = values[0]
    y = scattered(x.permute(order), axis, indices, values.expand(sizes), "nd", "add" if accumulates else "replace")
    return y.permute([order.index(axis) for axis in range(x.dim())])


lowers("_index_put_impl_")(lambda x, *rest: x.copy_(index_put(x, *rest)))


@lowers("embedding_dense_backward")
def embedding_backward(dy: Tensor, indices: Tensor, rows: int, padding: int, scales_by_count: bool) -> Tensor:
    dy, indices = dy.reshape(indices.numel(), dy.shape[-1]), indices.flatten()
    dw = dy.new_empty(rows, dy.shape[1])
    if not dy.numel():
        return dw.zero_()
    if scales_by_count:
        counts = scattered(indices.new_zeros(rows), 0, indices, torch.ones_like(indices), "axis", "add")
        dy = dy / pick(counts, 0, indices).unsqueeze(1)
    if dy.dtype == torch.float64:
        return scattered(dw.zero_(), 0, indices, dy.masked_fill((indices == padding).unsqueeze(1), 0), "axis", "add")
    return run("embedding_grad", {"dw": dw}, dy=dy, indices=indices, padding_index=padding if padding >= 0 else None)


@lowers("embedding_renorm_")
def embedding_renorm(w: Tensor, indices: Tensor, most: float, power: float) -> Tensor:
    rows = w[indices.flatten()]
    norms = torch.linalg.vector_norm(rows, power, 1, keepdim=True)
    return w.index_put_((indices.flatten(),), torch.where(norms > most, rows * (most / (norms + 1e-7)), rows))
