"""Sorting, and what is read from a sorted tensor."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, promoted
from ..launching import axis_of, require, run, with_axis
from ..registry import lowers
from .creation import counted
from .indexing import pick, pick_elements

Pair = tuple[Tensor, Tensor]


@lowers("sort.stable")
def sort(x: Tensor, _: bool | None, dim: int, descending: bool) -> Pair:
    y, indices = torch.empty_like(x), torch.empty_like(x, dtype=torch.int64)
    run(
        "sort",
        {"y": with_axis(y), "indices": with_axis(indices)},
        x=with_axis(x),
        axis=axis_of(x, dim),
        descending=descending,
    )
    return y, indices


@lowers("topk")
def top_k(x: Tensor, k: int, dim: int, largest: bool, _: bool) -> Pair:
    axis = axis_of(x, dim)
    require(0 <= k <= with_axis(x).shape[axis], "selected index k out of range")
    sizes = [k if i == axis else size for i, size in enumerate(x.shape)]
    y, indices = x.new_empty(sizes), x.new_empty(sizes, dtype=torch.int64)
    run(
        "top_k",
        {"y": with_axis(y), "indices": with_axis(indices)},
        x=with_axis(x),
        axis=axis,
        k=k if x.dim() else 1,
        smallest=not largest,
    )
    return y, indices


def by_rank(find_rank: Any, x: Tensor, dim: int, keepdim: bool) -> Pair:
    """`find_rank` takes the sorted values and their axis, and gives a place along it, with the axis kept."""
    axis = axis_of(x, dim)
    if not with_axis(x).shape[axis]:
        raise IndexError(f"Expected reduction dim {axis} to have non-zero size.")
    values, indices = sort(with_axis(x), True, axis, False)
    ranks = find_rank(values, axis)
    values, indices = pick_elements(values, axis, ranks), pick_elements(indices, axis, ranks)
    return (values, indices) if keepdim and x.dim() else (values.squeeze(axis), indices.squeeze(axis))


def middle(ignores_nan: bool, values: Tensor, axis: int) -> Tensor:
    numbers = (values == values).sum(axis, keepdim=True)  # NaNs are last
    formula = "maximum(n - 1, 0) / 2" if ignores_nan else "where(less(n, size), n, (n - 1) / 2)"
    return compute(formula, n=numbers, size=values.shape[axis])


def commonest(values: Tensor, axis: int) -> Tensor:
    rows = values.movedim(axis, -1)
    return (counted(rows, rows.shape[-1]) - torch.searchsorted(rows, rows)).argmax(-1, keepdim=True).movedim(-1, axis)


def whole_median(ignores_nan: bool, x: Tensor) -> Tensor:
    return by_rank(partial(middle, ignores_nan), x.flatten(), 0, False)[0] if x.numel() else x.new_full((), torch.nan)


lowers("mode")(partial(by_rank, commonest))
for name in ("median", "nanmedian"):
    lowers(f"{name}.dim")(partial(by_rank, partial(middle, name == "nanmedian")))
    lowers(f"{name}.default")(partial(whole_median, name == "nanmedian"))


@lowers("kthvalue")
def kth_value(x: Tensor, k: int, dim: int, keepdim: bool) -> Pair:
    require(
        1 <= k <= with_axis(x).shape[axis_of(x, dim)], f"kthvalue(): selected number k out of range for dimension {dim}"
    )
    return by_rank(
        lambda values, axis: torch.full_like(values.narrow(axis, 0, 1), k - 1, dtype=torch.int64), x, dim, keepdim
    )


@lowers("searchsorted")
def search(
    ordered: Tensor, x: Any, is_narrow: bool, right: bool, side: str | None = None, order: Tensor | None = None
) -> Tensor:
    """Each round decides one bit of the count of elements that come before x."""
    x = x if isinstance(x, Tensor) else ordered.new_full((), x, dtype=promoted([ordered, x]))
    is_fit = ordered.dim() == 1 or (ordered.dim() and ordered.shape[:-1] == x.shape[:-1])
    require(is_fit, f"cannot search sizes {list(ordered.shape)} for values of sizes {list(x.shape)}")
    ordered = ordered if order is None else ordered.gather(-1, order)
    size, stops = ordered.shape[-1], "greater" if right or side == "right" else "greater_equal"
    found = x.new_zeros(x.shape, dtype=torch.int64)
    for bit in reversed(range(size.bit_length())):
        places = found + ((1 << bit) - 1)
        probes = pick(ordered, 0, places) if ordered.dim() == 1 else pick_elements(ordered, ordered.dim() - 1, places)
        is_past = compute(f"{stops}(probe, x)", torch.bool, probe=probes, x=x)
        formula = "where(logical_or(is_past, greater_equal(place, size)), found, place + 1)"
        found = compute(formula, raw=["is_past"], found=found, place=places, size=size, is_past=is_past)
    return found.int() if is_narrow else found


lowers("bucketize")(lambda x, boundaries, *options: search(boundaries, x, *options))


@lowers("isin.Tensor_Tensor")
def is_in(x: Tensor, others: Tensor, _: bool, invert: bool) -> Tensor:
    if not others.numel():
        return torch.full_like(x, invert, dtype=torch.bool)
    ordered = others.flatten().sort().values
    ordered = ordered.where(ordered == ordered, ordered[0]).cummax(0).values if ordered.is_floating_point() else ordered
    nearest = pick(ordered, 0, search(ordered, x, False, False).clamp_max(len(ordered) - 1))
    return nearest != x if invert else nearest == x


lowers("isin.Tensor_Scalar")(lambda x, other, _, invert: x != other if invert else x == other)
lowers("isin.Scalar_Tensor")(lambda x, others, _, invert: (others != x).all() if invert else (others == x).any())
