"""Bags of embeddings."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..registry import lowers
from .creation import counted
from .indexing import pick
from .scattering import embedding_backward, scattered

SUM, MEAN, MAX = range(3)  # ATen's modes


@lowers("_embedding_bag", "_embedding_bag_forward_only")
def embedding_bag(
    w: Tensor,
    indices: Tensor,
    offsets: Tensor,
    _: bool,
    mode: int,
    __: bool,
    factors: Tensor | None,
    has_last_offset: bool,
    padding: int,
) -> tuple[Tensor, ...]:
    """Also gives each index's bag, each bag's size, and the maxima's rows. Padding is in a bag past the last."""
    count, rows = len(offsets) - has_last_offset, torch.embedding(w, indices)
    bags = torch.searchsorted(offsets, counted(w, len(indices), offsets.dtype), right=True) - 1
    bags = bags.masked_fill(indices == padding, count)
    sizes = scattered(bags.new_zeros(count), 0, bags, torch.ones_like(bags), "axis", "add")
    if mode != MAX:
        y = scattered(
            w.new_zeros(count, w.shape[1]), 0, bags, rows if factors is None else rows * factors[:, None], "axis", "add"
        )
        return y / sizes.clamp_min(1)[:, None] if mode == MEAN else y, bags, sizes, bags.new_empty(0)
    y = scattered(w.new_full((count, w.shape[1]), -torch.inf), 0, bags, rows, "axis", "max")
    places = torch.where(rows == pick(y, 0, bags), counted(w, len(indices))[:, None], len(indices))
    firsts = scattered(places.new_full(y.shape, len(indices)), 0, bags, places, "axis", "min")
    return (
        y.masked_fill(sizes[:, None] == 0, 0),
        bags,
        sizes,
        pick(indices.long(), 0, firsts) if len(indices) else firsts,
    )


@lowers("_embedding_bag_backward")
def embedding_bag_backward(
    dy: Tensor, indices: Tensor, _: Tensor, bags: Tensor, sizes: Tensor, winners: Tensor, *options: Any
) -> Tensor:
    rows, scales_by_count, mode, is_sparse, factors, padding = options
    if is_sparse:
        raise NotImplementedError("the gradcl device has no sparse gradients")
    if mode == MAX:
        return dy.new_zeros(rows, dy.shape[1]).scatter_add(0, winners, dy.masked_fill(sizes[:, None] == 0, 0))
    terms = pick(dy / sizes.clamp_min(1)[:, None] if mode == MEAN else dy, 0, bags)
    return embedding_backward(
        terms if factors is None else terms * factors[:, None], indices, rows, padding, scales_by_count
    )


@lowers("_embedding_bag_per_sample_weights_backward")
def factors_backward(dy: Tensor, w: Tensor, indices: Tensor, _: Tensor, bags: Tensor, *__: int) -> Tensor:
    return (pick(dy, 0, bags) * pick(w, 0, indices)).sum(1)
