"""Matrix products."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...._device import Shape
from ..expressions import compute_into, widened
from ..launching import require, require_same_type, run
from ..registry import lowers

MOST_TERMS_AT_ONCE = 1 << 22


def sum_of_terms(a: Tensor, b: Tensor, sizes: Shape) -> Tensor:
    """For integers and float64, which gradcl's product does not take. It is slow."""
    y = a.new_zeros(sizes)
    step = max(MOST_TERMS_AT_ONCE // max(y.numel(), 1), 1)
    for start in range(0, a.shape[-1], step):
        y += (a[..., start : start + step, None] * b[..., None, start : start + step, :]).sum(-2, dtype=a.dtype)
    return y


def product(a: Tensor, b: Tensor, rank: int, bias: Tensor | None = None) -> Tensor:
    require(a.dim() == b.dim() == rank, f"expected two {rank}D tensors, but got {a.dim()}D and {b.dim()}D")
    shapes = " and ".join("x".join(map(str, factor.shape)) for factor in (a, b))
    require(
        a.shape[-1] == b.shape[-2] and a.shape[:-2] == b.shape[:-2],
        f"mat1 and mat2 shapes cannot be multiplied ({shapes})",
    )
    require_same_type(a, b, bias)
    sizes = (*a.shape[:-1], b.shape[-1])
    if widened(a.dtype) != torch.float32 or not a.shape[-1]:
        return sum_of_terms(a, b, sizes) if bias is None else sum_of_terms(a, b, sizes) + bias
    return run("matmul", {"y": a.new_empty(sizes)}, x=a, w=b, bias=bias)


def added(term: Tensor, y: Tensor, beta: Any, alpha: Any) -> Tensor:
    require_same_type(term, y)
    formula = "beta * term + alpha * y" if beta else "alpha * y"  # with a beta of 0, a NaN in the term is ignored
    return compute_into([y], formula, y.dtype, y=y, term=term.expand(y.shape), beta=beta, alpha=alpha)


lowers("mm.default")(lambda a, b: product(a, b, 2))
lowers("bmm.default")(lambda a, b: product(a, b, 3))
lowers("mv")(lambda a, vector: product(a, vector.unsqueeze(-1), 2).squeeze(1))
lowers("dot", "vdot")(lambda a, b: product(a.unsqueeze(0), b.unsqueeze(-1), 2).view(()))
lowers("baddbmm.default")(lambda term, a, b, beta, alpha: added(term, product(a, b, 3), beta, alpha))
lowers("addbmm")(lambda term, a, b, beta, alpha: added(term, product(a, b, 3).sum(0, dtype=a.dtype), beta, alpha))
lowers("addmv")(lambda term, a, vector, beta, alpha: added(term, a.mv(vector), beta, alpha))


@lowers("addmm.default")
def add_product(term: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any) -> Tensor:
    if beta == alpha == 1 and term.shape == b.shape[1:]:
        return product(a, b, 2, term)
    return added(term, product(a, b, 2), beta, alpha)
