"""Losses."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into, empty_for, promoted, widened
from ..faults import check_indices, raise_later
from ..launching import require, run, with_axis
from ..registry import lowers
from .creation import counted

NONE, MEAN, SUM = range(3)  # ATen's reductions


def reduced(terms: Tensor, reduction: int, dtype: torch.dtype) -> Tensor:
    return (terms if reduction == NONE else terms.mean() if reduction == MEAN else terms.sum()).to(dtype)


def pointwise_loss(formula: str, reduction: int, x: Tensor, target: Tensor, **operands: Any) -> Tensor:
    dtype = promoted([x, target])
    return reduced(compute(formula, widened(dtype), x=x, target=target, **operands), reduction, dtype)


def pointwise_backward(slope: str, reduction: int, dy: Tensor, x: Tensor, target: Tensor, **operands: Any) -> Tensor:
    dx, share = empty_for([x, target], x.dtype), 1 / max(x.numel(), 1) if reduction == MEAN else 1.0
    return compute_into([dx], f"({slope}) * share * dy", x.dtype, dy=dy, x=x, target=target, share=share, **operands)


def fused_loss(function: str, formula: str, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    is_alike = x.shape == target.shape and x.dtype == target.dtype != torch.float64
    if reduction == NONE or not (is_alike and x.numel() and x.dim()):
        return pointwise_loss(formula, reduction, x, target)
    y = x.new_empty(())
    run(
        "loss",
        {"y": with_axis(y)},
        x=x,
        target=target,
        function=function,
        reduction="mean" if reduction == MEAN else "sum",
    )
    return y


lowers("mse_loss")(partial(fused_loss, "squared_error", "square(x - target)"))
lowers("mse_loss_backward")(
    lambda dy, x, target, reduction: pointwise_backward("2 * (x - target)", reduction, dy, x, target)
)


def add_bent_loss(name: str, formula: str, slope: str) -> None:
    """One that is a square up to the distance `bend`, and linear past it."""
    lowers(name)(
        lambda x, target, reduction, bend: pointwise_loss(
            f"d = abs(x - target); {formula}", reduction, x, target, bend=bend
        )
    )
    lowers(f"{name}_backward")(
        lambda dy, x, target, reduction, bend: pointwise_backward(slope, reduction, dy, x, target, bend=bend)
    )


add_bent_loss("huber_loss", "where(less(d, bend), d * d / 2, bend * (d - bend / 2))", "clip(x - target, -bend, bend)")
add_bent_loss(
    "smooth_l1_loss",
    "where(less(d, bend), d * d / 2 / bend, d - bend / 2)",
    "where(less(abs(x - target), bend), (x - target) / bend, sign(x - target))",
)


@lowers("binary_cross_entropy")
def binary_cross_entropy(x: Tensor, target: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    is_inside = compute("logical_and(greater_equal(x, 0), less_equal(x, 1))", torch.bool, x=x).all()
    raise_later(
        "binary_cross_entropy: all elements of input should be between 0 and 1", "logical_not(holds)", holds=is_inside
    )
    formula = "weight * ((target - 1) * maximum(log1p(-x), -100) - target * maximum(log(x), -100))"
    return pointwise_loss(formula, reduction, x, target, weight=1 if weight is None else weight)


@lowers("binary_cross_entropy_backward")
def binary_cross_entropy_backward(
    dy: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> Tensor:
    slope = "weight * (x - target) / maximum((1 - x) * x, 1e-12)"
    return pointwise_backward(slope, reduction, dy, x, target, weight=1 if weight is None else weight)


@lowers("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    x: Tensor, target: Tensor, weight: Tensor | None, positive: Tensor | None, reduction: int
) -> Tensor:
    if weight is None and positive is None:
        return fused_loss("binary_cross_entropy", "(1 - target) * x - log_sigmoid(x)", x, target, reduction)
    formula = "weight * ((1 - target) * x - log_sigmoid(x) * (1 + (positive - 1) * target))"
    factors = {"weight": 1 if weight is None else weight, "positive": 1 if positive is None else positive}
    return pointwise_loss(formula, reduction, x, target, **factors)


def weigh_labels(x: Tensor, labels: Tensor, weight: Tensor | None, ignored: int) -> tuple[int, Tensor, Tensor, Tensor]:
    """The classes' axis, which the rest keep; which labels count; the labels, or 0 where not; and their weights."""
    axis = min(x.dim() - 1, 1)
    sizes = [1 if i == axis else size for i, size in enumerate(x.shape)]
    is_fit = list(labels.shape) == sizes[:axis] + sizes[axis + 1 :] or (x.dim() == 1 and labels.numel() == 1)
    require(is_fit, f"size mismatch (got input: {list(x.shape)}, target: {list(labels.shape)})")
    require(labels.dtype in (torch.int64, torch.uint8), f"expected labels of int64 or uint8, but got {labels.dtype}")
    require(weight is None or weight.shape == x.shape[axis : axis + 1], "expected one weight for each class")
    counts, classes = (x.new_empty(sizes, dtype=dtype) for dtype in (torch.bool, torch.int64))
    formula = "y = not_equal(label, ignored); y1 = where(y, label, 0)"
    compute_into([counts, classes], formula, torch.int64, label=labels.reshape(sizes), ignored=ignored)
    factor = 1.0 if weight is None else run("gather", {"y": weight.new_empty(sizes)}, x=weight, indices=classes)
    weights = compute_into(
        [x.new_empty(sizes, dtype=widened(x.dtype))],
        "where(counts, factor, 0)",
        x.dtype,
        ["counts"],
        counts=counts,
        factor=factor,
    )
    return axis, counts, classes, weights


@lowers("nll_loss_forward", "nll_loss2d_forward")
def negative_log_likelihood(
    x: Tensor, labels: Tensor, weight: Tensor | None, reduction: int, ignored: int
) -> tuple[Tensor, Tensor]:
    axis, counts, classes, weights = weigh_labels(x, labels, weight, ignored)
    check_indices("nll_loss", classes, x.shape[axis])
    picked = run("gather", {"y": x.new_empty(classes.shape)}, x=x, indices=classes, form="elements", axis=axis)
    terms = compute("where(counts, -x * weights, 0)", raw=["counts"], x=picked, weights=weights, counts=counts)
    if reduction == NONE:
        return terms.squeeze(axis).to(x.dtype), x.new_zeros(()) if axis else weights.sum().to(x.dtype)
    total = weights.sum()
    return compute("sum / total" if reduction == MEAN else "sum", x.dtype, sum=terms.sum(), total=total), total.to(
        x.dtype
    )


@lowers("nll_loss_backward", "nll_loss2d_backward")
def negative_log_likelihood_backward(
    dy: Tensor, x: Tensor, labels: Tensor, weight: Tensor | None, reduction: int, ignored: int, total: Tensor
) -> Tensor:
    axis, counts, classes, weights = weigh_labels(x, labels, weight, ignored)
    dy = dy.reshape(classes.shape if reduction == NONE else ())
    formula = f"where(counts, -dy * weights{' / total' if reduction == MEAN else ''}, 0)"
    slopes = compute(formula, raw=["counts"], weights=weights, dy=dy, total=total, counts=counts)
    places = counted(x, x.shape[axis], torch.int32).view(-1, *[1] * (x.dim() - axis - 1))
    operands = {"place": places, "label": classes.int(), "slope": slopes}
    return compute_into([x.new_empty(x.shape)], "where(equal(place, label), slope, 0)", x.dtype, operands, **operands)


def margin_gradient(slopes: Tensor, dy: Tensor, x: Tensor, reduction: int) -> Tensor:
    """`slopes` are those of each sample's sum over its classes."""
    samples, classes = slopes.shape
    return (slopes * dy.reshape(-1, 1) / (classes * (samples if reduction == MEAN else 1))).view(x.shape)


@lowers("multi_margin_loss_backward")
def multi_margin_backward(
    dy: Tensor, x: Tensor, labels: Tensor, power: Any, margin: Any, weight: Tensor | None, reduction: int
) -> Tensor:
    rows, labels = torch.atleast_2d(x), labels.reshape(-1, 1)
    gaps = (margin - rows.gather(1, labels) + rows).scatter(1, labels, 0).relu()
    slopes = (gaps.sign() if power == 1 else 2 * gaps) * (1 if weight is None else weight[labels])
    return margin_gradient(slopes.scatter(1, labels, -slopes.sum(1, True)), dy, x, reduction)


@lowers("multilabel_margin_loss_backward")
def multilabel_margin_backward(dy: Tensor, x: Tensor, labels: Tensor, reduction: int, is_label: Tensor) -> Tensor:
    rows, labels, is_label = torch.atleast_2d(x, labels, is_label)
    counts = (labels < 0).cumsum(1) == 0
    labels = labels * counts
    is_close = (
        (rows.gather(1, labels).unsqueeze(2) - rows.unsqueeze(1) < 1)
        & counts.unsqueeze(2)
        & (is_label == 0).unsqueeze(1)
    )
    return margin_gradient(is_close.sum(1).scatter_add(1, labels, -is_close.sum(2)).to(x.dtype), dy, x, reduction)
