"""Batch normalisation in steps. SyncBatchNorm's ranks exchange their sums between them, and a graph fuses them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into
from ..registry import lowers
from .reductions import other_axes, reduce


def by_channel(x: Tensor, **vectors: Any) -> dict[str, Any]:
    return {
        name: vector.view(-1, *[1] * (x.dim() - 2)) if isinstance(vector, Tensor) else vector
        for name, vector in vectors.items()
    }


def moments(x: Tensor) -> list[Tensor]:
    return [reduce(name, x, other_axes(x, 1), dtype=torch.float32) for name in ("mean", "variance")]


def move_toward(running: Tensor | None, value: Tensor, momentum: float, factor: Any = 1) -> None:
    if running is not None:
        operands = {"old": running, "new": value, "momentum": momentum, "factor": factor}
        compute_into([running], "old + (new * factor - old) * momentum", torch.float32, **operands)


@lowers("batch_norm_stats")
def own_statistics(x: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    mean, variance = moments(x)
    return mean, (variance + epsilon).rsqrt()


@lowers("batch_norm_gather_stats_with_counts")
def joint_statistics(_: Tensor, means: Tensor, inverse_deviations: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    running_mean, running_variance, momentum, epsilon, counts = rest
    total = counts.float().sum()
    shares = (counts / total).unsqueeze(1)
    mean = (means * shares).sum(0)
    formula = "where(share, share * (1 / square(inverse) - epsilon + square(own - mean)), 0)"
    variance = compute(formula, own=means, mean=mean, inverse=inverse_deviations, share=shares, epsilon=epsilon).sum(0)
    move_toward(running_mean, mean, momentum)
    move_toward(running_variance, variance, momentum, total / (total - 1))
    return mean, (variance + epsilon).rsqrt()


@lowers("batch_norm_elemt")
def normalize(x: Tensor, w: Tensor | None, bias: Tensor | None, mean: Tensor, inverse: Tensor, _: float) -> Tensor:
    vectors = by_channel(x, mean=mean, inverse=inverse, w=1 if w is None else w, bias=0 if bias is None else bias)
    return compute("(x - mean) * inverse * w + bias", x.dtype, x=x, **vectors)


def train_in_steps(
    x: Tensor, w: Tensor | None, bias: Tensor | None, running: Sequence[Tensor | None], momentum: float, epsilon: float
) -> tuple[Tensor, ...]:
    (mean, variance), count = moments(x), x.numel() // x.shape[1]
    move_toward(running[0], mean, momentum)
    move_toward(running[1], variance, momentum, count / (count - 1))
    inverse = compute("rsqrt(variance + epsilon)", variance=variance, epsilon=epsilon)
    return normalize(x, w, bias, mean, inverse, epsilon), mean, inverse


@lowers("batch_norm_backward_reduce")
def own_sums(dy: Tensor, x: Tensor, mean: Tensor, inverse: Tensor, w: Tensor | None, *_: bool) -> tuple[Tensor, ...]:
    """Of dy, and of dy times the centred x; then the weight's and the bias's gradients."""
    total = reduce("sum", dy, other_axes(x, 1), dtype=torch.float32)
    moment = compute("dy * (x - mean)", dy=dy, x=x, **by_channel(x, mean=mean)).sum(other_axes(x, 1))
    dtype = x.dtype if w is None else w.dtype
    return total, moment, (moment * inverse).to(dtype), total.to(dtype, copy=True)


def input_gradient(
    dy: Tensor, x: Tensor, mean: Tensor, inverse: Tensor, w: Tensor | None, dbias: Tensor, dw: Tensor, share: float
) -> Tensor:
    """From the parameters' gradients, in one pass. `share` turns those sums into means."""
    shift, slope, scale = (x.new_empty(mean.shape, dtype=torch.float32) for _ in range(3))
    operands = {"dbias": dbias, "dw": dw, "inverse": inverse, "w": 1 if w is None else w, "share": share}
    compute_into(
        [shift, slope, scale],
        "y = dbias * share; y1 = dw * inverse * share; y2 = inverse * w",
        torch.float32,
        **operands,
    )
    vectors = by_channel(x, mean=mean, shift=shift, slope=slope, scale=scale)
    return compute("(dy - shift - (x - mean) * slope) * scale", x.dtype, x=x, dy=dy, **vectors)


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
    return input_gradient(dy, x, mean, inverse, w, total / count, moment * inverse / count, 1.0)
