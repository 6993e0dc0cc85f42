"""Distinct values and histograms. Their sizes depend on the data, so most of them wait for the device."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, widened
from ..launching import axis_of, require
from ..registry import lowers
from .creation import counted
from .indexing import pick
from .scattering import scattered

Triple = tuple[Tensor, Tensor, Tensor]


def distinct(x: Tensor, dim: int | None, sorts: bool, gives_inverse: bool, gives_counts: bool) -> Triple:
    items = x.flatten() if dim is None else x.movedim(axis_of(x, dim), 0)
    rows, order = items.reshape(len(items), math.prod(items.shape[1:])), counted(x, len(items))
    for column in reversed(range(rows.shape[1] if sorts else 0)):
        order = pick(order, 0, pick(rows[:, column], 0, order).argsort(stable=True))
    rows = pick(rows, 0, order)
    is_first = torch.cat([x.new_ones(min(len(rows), 1), dtype=torch.bool), (rows[1:] != rows[:-1]).any(1)])
    starts = is_first.nonzero()[:, 0]
    values = pick(items, 0, pick(order, 0, starts))
    inverse = counts = order.new_empty(0)
    if gives_inverse:
        inverse = scattered(order, 0, order, is_first.cumsum(0) - 1, "axis").view(x.shape if dim is None else -1)
    if gives_counts:
        counts = starts.diff(append=starts.new_full([1], len(rows)))
    return values if dim is None else values.movedim(0, dim), inverse, counts


lowers("_unique")(lambda x, _, inverse: distinct(x, None, True, inverse, False)[:2])
lowers("_unique2")(lambda x, _, inverse, counts: distinct(x, None, True, inverse, counts))
lowers("unique_dim")(lambda x, dim, *_: distinct(x, dim, True, True, True))
lowers("unique_consecutive")(lambda x, inverse, counts, dim: distinct(x, dim, False, inverse, counts))
lowers("unique_dim_consecutive")(lambda x, dim, *_: distinct(x, dim, False, True, True))


@lowers("bincount")
def bincount(x: Tensor, weights: Tensor | None, least: int) -> Tensor:
    is_fit = x.dim() == 1 and not x.is_floating_point() and not (x < 0).any()
    require(is_fit, "bincount only supports 1-d non-negative integral inputs.")
    require(weights is None or weights.shape == x.shape, "weights should be 1-d and have the same length as input")
    if weights is None:
        weights = torch.ones_like(x, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return scattered(
        weights.new_zeros(max(int(x.max()) + 1 if len(x) else 0, least)), 0, x.long(), weights, "axis", "add"
    )


@lowers("histc")
def histogram(x: Tensor, bins: int, low: Any, high: Any) -> Tensor:
    if low == high and x.numel():
        low, high = float(x.min()), float(x.max())
    if low == high:
        low, high = low - 1, high + 1
    require(bins > 0 and -math.inf < low < high < math.inf, f"histc: cannot cut [{low}, {high}] into {bins} bins")
    is_inside = "logical_and(greater_equal(x, low), less_equal(x, high))"
    formula = f"where({is_inside}, minimum(floor((x - low) * bins / (high - low)), bins - 1), bins)"
    values = x.flatten().to(widened(x.dtype) if x.is_floating_point() else torch.float32)
    places = compute(formula, torch.int64, x=values, low=low, high=high, bins=bins)
    return scattered(places.new_zeros(bins), 0, places, torch.ones_like(places), "axis", "add").to(x.dtype)
