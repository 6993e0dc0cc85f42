"""The steps of SyncBatchNorm, between which the ranks exchange their statistics."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..expressions import compute
from ..registry import lowers
from .norms import other_axes
from .reductions import reduce


def by_channel(x: Tensor, **vectors: Any) -> dict[str, Any]:
    return {
        name: vector.view(-1, *[1] * (x.dim() - 2)) if isinstance(vector, Tensor) else vector
        for name, vector in vectors.items()
    }


@lowers("batch_norm_stats")
def own_statistics(x: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    mean, variance = (reduce(name, x, other_axes(x, 1), dtype=torch.float32) for name in ("mean", "variance"))
    return mean, (variance + epsilon).rsqrt()


@lowers("batch_norm_gather_stats_with_counts")
def joint_statistics(_: Tensor, means: Tensor, inverse_deviations: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    running_mean, running_variance, momentum, epsilon, counts = rest
    total = counts.float().sum()
    shares = (counts / total).unsqueeze(1)
    mean = (means * shares).sum(0)
    formula = "where(share, share * (1 / square(inverse) - epsilon + square(own - mean)), 0)"
    variance = compute(formula, own=means, mean=mean, inverse=inverse_deviations, share=shares, epsilon=epsilon).sum(0)
    for running, value in ((running_mean, mean), (running_variance, variance * total / (total - 1))):
        if running is not None:
            running.lerp_(value.to(running.dtype), momentum)
    return mean, (variance + epsilon).rsqrt()


@lowers("batch_norm_elemt")
def normalize(x: Tensor, w: Tensor | None, bias: Tensor | None, mean: Tensor, inverse: Tensor, _: float) -> Tensor:
    vectors = by_channel(x, mean=mean, inverse=inverse, w=1 if w is None else w, bias=0 if bias is None else bias)
    return compute("(x - mean) * inverse * w + bias", x.dtype, x=x, **vectors)


@lowers("batch_norm_backward_reduce")
def own_sums(dy: Tensor, x: Tensor, mean: Tensor, inverse: Tensor, w: Tensor | None, *_: bool) -> tuple[Tensor, ...]:
    """Of dy, and of dy times the centred x; then the weight's and the bias's gradients."""
    total = reduce("sum", dy, other_axes(x, 1), dtype=torch.float32)
    moment = compute("dy * (x - mean)", dy=dy, x=x, **by_channel(x, mean=mean)).sum(other_axes(x, 1))
    dtype = x.dtype if w is None else w.dtype
    return total, moment, (moment * inverse).to(dtype), total.to(dtype, copy=True)


@lowers("batch_norm_backward_elemt")
def normalize_backward(
    dy: Tensor,
    x: Tensor,
    mean: Tensor,
    inverse: Tensor,
    w: Tensor | None,
    total: Tensor,
    moment: Tensor,
    counts: Tensor,
) -> Tensor:
    count = counts.sum()
    vectors = by_channel(
        x, mean=mean, inverse=inverse, w=1 if w is None else w, total=total / count, moment=moment / count
    )
    return compute("(dy - total - (x - mean) * square(inverse) * moment) * inverse * w", x.dtype, dy=dy, x=x, **vectors)
