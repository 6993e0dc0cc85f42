"""Normalisation. PyTorch saves 1 / sqrt(variance + epsilon) for the gradient, where gradcl saves the variance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, widened
from ..launching import destination, require, run
from ..registry import lowers
from .images import empty_image
from .norm_steps import input_gradient, train_in_steps
from .reductions import other_axes

Ints = Sequence[int]
LEAST_EPSILON = 1e-37  # gradcl refuses 0


def positive(epsilon: float) -> float:
    if epsilon < 0:
        raise NotImplementedError(f"eps is {epsilon}, and gradcl's normalisation takes none below 0")
    return max(epsilon, LEAST_EPSILON)


def affine(x: Tensor, sizes: Ints, w: Tensor | None, bias: Tensor | None) -> dict[str, Tensor | None]:
    """gradcl takes both or neither."""
    for given in (w, bias):
        require(
            given is None or list(given.shape) == list(sizes), f"expected a weight and a bias of sizes {list(sizes)}"
        )
    if w is None and bias is None:
        return {}
    return {"w": x.new_ones(sizes) if w is None else w, "bias": x.new_zeros(sizes) if bias is None else bias}


def normalize(
    op: str, y: Tensor, sizes: Ints, epsilon: float, updated: dict[str, Tensor] | None = None, **keys: Any
) -> tuple[Tensor, ...]:
    """`sizes` are those of the statistics."""
    mean, variance = (y.new_empty(sizes, dtype=torch.float32) for _ in range(2))
    outputs = {"y": y, "mean": None if op == "rms_norm" else mean, "variance": variance, **(updated or {})}
    if y.numel():
        run(op, outputs, epsilon=positive(epsilon), **keys, **(updated or {}))
    else:
        mean.zero_(), variance.fill_(torch.nan)
    return y, mean, compute("rsqrt(variance + epsilon)", variance=variance, epsilon=epsilon)


def gradients(
    op: str, dx: Tensor, w: Tensor | None, sizes: Ints, wanted: Sequence[bool], **keys: Any
) -> tuple[Tensor | None, ...]:
    """`sizes` are those of the weight."""
    found = [dx, *((dx if w is None else w).new_empty(sizes) for _ in wanted[1:])]
    if keys["variance"].numel() == dx.numel() and op != "rms_norm" and "inference" not in keys:
        dx.zero_()  # each element is its own mean, and a kernel would magnify its rounding by 1 / sqrt(epsilon)
    elif wanted[0]:
        run(f"{op}_grad_input", {"dx": dx}, w=w, **keys)
    if any(wanted[1:]) and dx.numel():
        run(f"{op}_grad_weight", dict(zip(("dw", "dbias"), found[1:], strict=False)), **keys)
    elif any(wanted[1:]):
        found[1:] = [gradient.zero_() for gradient in found[1:]]
    return tuple(gradient if is_wanted else None for gradient, is_wanted in zip(found, wanted, strict=True))


def saved(mean: Tensor | None, inverse_deviation: Tensor) -> dict[str, Any]:
    variance = compute("reciprocal(square(x))", torch.float32, x=inverse_deviation.float())
    return {"mean": mean if mean is None else mean.float(), "variance": variance, "epsilon": LEAST_EPSILON}


def has_spread(x: Tensor) -> bool:
    """Whether each channel has several elements, of a type that is summed in float32."""
    return bool(x.numel() > x.shape[1] and widened(x.dtype) == torch.float32)


@lowers("native_batch_norm", "_native_batch_norm_legit.default")
def batch_norm(
    x: Tensor,
    w: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, ...]:
    require(x.dim() > 1, f"batch normalisation needs at least 2 axes, but got {x.dim()}")
    y, keys = empty_image(x, x.shape), {"x": x, **affine(x, x.shape[1:2], w, bias)}
    if not is_training:
        if mean is None or variance is None:
            raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
        statistics = {"mean": mean.float(), "variance": variance.float(), "epsilon": positive(epsilon)}
        return run("batch_norm", {"y": y}, inference=True, **keys, **statistics), x.new_empty(0), x.new_empty(0)
    if destination.graph and has_spread(x):  # so that a residual and an activation join the last step
        return train_in_steps(x, w, bias, (mean, variance), momentum, epsilon)
    if mean is None or variance is None or not momentum:
        return normalize("batch_norm", y, x.shape[1:2], epsilon, **keys)
    if not 0 < momentum <= 1:
        raise NotImplementedError(f"momentum is {momentum}, and gradcl's normalisation takes it from 0 to 1")
    running = {"running_mean": mean.float(), "running_variance": variance.float()}
    results = normalize("batch_norm", y, x.shape[1:2], epsilon, running, momentum=momentum, **keys)
    mean.copy_(running["running_mean"]), variance.copy_(running["running_variance"])
    return results


lowers("_native_batch_norm_legit.no_stats")(lambda x, w, bias, *rest: batch_norm(x, w, bias, None, None, *rest))


@lowers("_batch_norm_with_update.default")
def batch_norm_with_update(
    x: Tensor, w: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, *options: Any
) -> tuple[Tensor, ...]:
    return *batch_norm(x, w, bias, mean, variance, True, *options), x.new_empty(0, dtype=torch.uint8)


@lowers("native_batch_norm_backward", "batch_norm_backward")
def batch_norm_backward(
    dy: Tensor,
    x: Tensor,
    w: Tensor | None,
    running_mean: Tensor,
    running_variance: Tensor,
    mean: Tensor,
    inverse_deviation: Tensor,
    is_training: bool,
    epsilon: float,
    wanted: Sequence[bool],
    *_: Tensor,
) -> tuple[Tensor | None, ...]:
    if is_training:
        keys = saved(mean, inverse_deviation)
        if all(wanted) and has_spread(x) and w is not None and w.dtype == torch.float32:
            dw, dbias = w.new_empty(w.shape), w.new_empty(w.shape)
            run("batch_norm_grad_weight", {"dw": dw, "dbias": dbias}, dy=dy, x=x, **keys)
            return input_gradient(dy, x, mean, inverse_deviation, w, dbias, dw, len(w) / x.numel()), dw, dbias
    else:
        keys = {"mean": running_mean.float(), "variance": running_variance.float(), "inference": True}
        keys["epsilon"] = positive(epsilon)
    return gradients("batch_norm", empty_image(x, x.shape), w, x.shape[1:2], wanted, dy=dy, x=x, **keys)


@lowers("native_group_norm")
def group_norm(
    x: Tensor, w: Tensor | None, bias: Tensor | None, samples: int, channels: int, _: int, groups: int, epsilon: float
) -> tuple[Tensor, ...]:
    keys = {"x": x, "groups": groups, **affine(x, [channels], w, bias)}
    return normalize("group_norm", empty_image(x, x.shape), [samples, groups], epsilon, **keys)


@lowers("native_group_norm_backward")
def group_norm_backward(
    dy: Tensor, x: Tensor, mean: Tensor, inverse_deviation: Tensor, w: Tensor | None, *options: Any
) -> tuple[Tensor | None, ...]:
    _, channels, _, groups, wanted = options
    keys = {"dy": dy, "x": x, "groups": groups, **saved(mean, inverse_deviation)}
    return gradients("group_norm", empty_image(x, x.shape), w, [channels], wanted, **keys)


def row_keys(x: Tensor, sizes: Ints) -> dict[str, Any]:
    axis = x.dim() - len(sizes)
    require(
        sizes and list(x.shape[axis:]) == list(sizes),
        f"expected an input of sizes [*, {sizes}], but got {list(x.shape)}",
    )
    return {"x": x, "axis": axis}


def normalize_rows(op: str, x: Tensor, sizes: Ints, epsilon: float, **parameters: Any) -> tuple[Tensor, ...]:
    keys = row_keys(x, sizes) | parameters
    return normalize(
        op, x.new_empty(x.shape), [*x.shape[: keys["axis"]], *[1] * len(sizes)], epsilon, statistics=True, **keys
    )


@lowers("native_layer_norm")
def layer_norm(x: Tensor, sizes: Ints, w: Tensor | None, bias: Tensor | None, epsilon: float) -> tuple[Tensor, ...]:
    return normalize_rows("layer_norm", x, sizes, epsilon, **affine(x, sizes, w, bias))


@lowers("native_layer_norm_backward")
def layer_norm_backward(
    dy: Tensor,
    x: Tensor,
    sizes: Ints,
    mean: Tensor,
    inverse_deviation: Tensor,
    w: Tensor | None,
    _: Tensor | None,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    keys = row_keys(x, sizes) | saved(mean, inverse_deviation)
    return gradients("layer_norm", x.new_empty(x.shape), w, sizes, wanted, dy=dy, **keys)


@lowers("_fused_rms_norm.default")
def rms_norm(x: Tensor, sizes: Ints, w: Tensor | None, epsilon: float | None) -> tuple[Tensor, ...]:
    epsilon = torch.finfo(widened(x.dtype)).eps if epsilon is None else epsilon
    return normalize_rows("rms_norm", x, sizes, epsilon, w=w)[::2]


@lowers("_fused_rms_norm_backward")
def rms_norm_backward(
    dy: Tensor, x: Tensor, sizes: Ints, inverse_deviation: Tensor, w: Tensor | None, wanted: Sequence[bool]
) -> tuple[Tensor | None, ...]:
    keys = row_keys(x, sizes) | saved(None, inverse_deviation)
    return gradients(
        "rms_norm", x.new_empty(x.shape), w, sizes, [wanted[0], wanted[1] and w is not None], dy=dy, **keys
    )


@lowers("_weight_norm_interface")
def weight_norm(v: Tensor, g: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    rows = v if v.dim() > 1 else v.unsqueeze(1)
    norms = torch.linalg.vector_norm(rows, 2, other_axes(rows, dim % v.dim()), dtype=widened(g.dtype)).view(g.shape)
    return compute("v * scale", v.dtype, v=v, scale=g / norms), norms


@lowers("_weight_norm_interface_backward")
def weight_norm_backward(dw: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    along = compute("dw * v", norms.dtype, dw=dw, v=v)
    dg = (along.sum(other_axes(v, dim)) if v.dim() > 1 else along).view(g.shape) / norms
    return compute("g / norms * (dw - v * (dg / norms))", v.dtype, dw=dw, v=v, g=g, norms=norms, dg=dg), dg.to(g.dtype)
