"""Distances between rows. They keep every pair's differences, so their memory is that of the result times the width."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ..expressions import compute
from ..registry import lowers


@lowers("_cdist_forward")
def distances(a: Tensor, b: Tensor, power: float, _: int | None = None) -> Tensor:
    gaps = a.unsqueeze(-2) - b.unsqueeze(-3)
    return torch.linalg.vector_norm(gaps, power, -1) if gaps.shape[-1] else gaps.sum(-1)


@lowers("_cdist_backward")
def distances_backward(dy: Tensor, a: Tensor, b: Tensor, power: float, y: Tensor) -> Tensor:
    slope = (
        "where(equal(abs(gap), far), 1, 0)" if math.isinf(power) else "pow(abs(gap) / far, power - 1)" if power else "0"
    )
    formula = f"gap = a - b; where(equal(gap, 0), 0, dy * sign(gap) * {slope})"
    return compute(
        formula, a=a.unsqueeze(-2), b=b.unsqueeze(-3), dy=dy.unsqueeze(-1), far=y.unsqueeze(-1), power=power
    ).sum(-2)


def pairs_of(x: Tensor) -> tuple[Tensor, ...]:
    return tuple(torch.triu_indices(len(x), len(x), 1, device=x.device))


lowers("_pdist_forward")(lambda x, power: distances(x, x, power)[pairs_of(x)])


@lowers("_pdist_backward")
def pair_distances_backward(dy: Tensor, x: Tensor, power: float, y: Tensor) -> Tensor:
    dy, y = (x.new_zeros(len(x), len(x)).index_put(pairs_of(x), listed) for listed in (dy, y))
    return distances_backward(dy + dy.T, x, x, power, y + y.T)
