"""Fused optimisers, and GradScaler's steps. Counts and flags are read on the device, so none of them waits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into
from ..registry import lowers

Tensors = Sequence[Tensor]


def update(formulas: dict[str, str], found_inf: Tensor | None, prelude: str, **operands: Any) -> None:
    """One kernel updates each named tensor, unless a gradient overflowed. Later formulas may use `new_NAME`."""
    statements = [prelude, *(f"new_{name} = {formula}" for name, formula in formulas.items())]
    for i, name in enumerate(formulas):
        statements.append(
            f"y{i or ''} = " + (f"new_{name}" if found_inf is None else f"where(skips, {name}, new_{name})")
        )
    skips = None if found_inf is None else found_inf.reshape(())
    compute_into(
        [operands[name] for name in formulas], ";".join(statements), operands["w"].dtype, skips=skips, **operands
    )


def slope(maximizes: bool, decay: float) -> str:
    return f"g = {'-' if maximizes else ''}gradient" + (" + decay * w" if decay else "")


def unscaled(gradient: Tensor, scale: Tensor | None) -> Tensor:
    return gradient if scale is None else gradient.div_(scale.reshape(()))


def adam(
    is_decoupled: bool,
    weights: Tensors,
    gradients: Tensors,
    means: Tensors,
    squares: Tensors,
    peaks: Tensors,
    steps: Tensors,
    *options: Any,
) -> None:
    rate, beta1, beta2, decay, epsilon, keeps_peak, maximizes, scale, found_inf = options
    prelude = slope(maximizes, 0 if is_decoupled else decay)
    formulas = {"mean": "mean + (g - mean) * rest1", "square": "square + (g * g - square) * rest2"}
    formulas |= {"peak": "maximum(peak, new_square)"} if keeps_peak else {}
    kept = "w * (1 - rate * decay)" if decay and is_decoupled else "w"
    formulas["w"] = (
        f"{kept} - rate * new_mean / (sqrt(new_{'peak' if keeps_peak else 'square'}) * boost + epsilon * damping)"
    )
    numbers = {"rate": rate, "decay": decay, "epsilon": epsilon, "rest1": 1 - beta1, "rest2": 1 - beta2}
    for i, w in enumerate(weights):
        corrections = dict(zip(("damping", "boost"), w.new_empty(2, dtype=torch.float32), strict=True))
        formula = "y = -expm1(step * log1p(-rest1)); y1 = y * rsqrt(-expm1(step * log1p(-rest2)))"
        compute_into(list(corrections.values()), formula, torch.float32, step=steps[i].reshape(()), **numbers)
        state = {"mean": means[i], "square": squares[i], "peak": peaks[i] if keeps_peak else None}
        if keeps_peak and found_inf is not None and isinstance(rate, Tensor):
            raise NotImplementedError("amsgrad with a tensor for lr and with GradScaler needs more than 8 tensors")
        update(
            formulas, found_inf, prelude, w=w, gradient=unscaled(gradients[i], scale), **state, **corrections, **numbers
        )


lowers("_fused_adam_", passes_on=["lr"])(partial(adam, False))
lowers("_fused_adamw_", passes_on=["lr"])(partial(adam, True))


@lowers("_fused_sgd_", passes_on=["lr"])
def sgd(weights: Tensors, gradients: Tensors, velocities: Tensors, *options: Any) -> None:
    decay, momentum, rate, dampening, is_nesterov, maximizes, is_first, scale, found_inf = options
    prelude = slope(maximizes, decay)
    formulas = {"velocity": "g" if is_first else "momentum * velocity + (1 - dampening) * g"} if velocities else {}
    formulas["w"] = (
        f"w - rate * ({'g' if not velocities else 'g + momentum * new_velocity' if is_nesterov else 'new_velocity'})"
    )
    numbers = {"rate": rate, "decay": decay, "momentum": momentum, "dampening": dampening}
    for i, w in enumerate(weights):
        velocity = velocities[i] if velocities else None
        update(formulas, found_inf, prelude, w=w, gradient=unscaled(gradients[i], scale), velocity=velocity, **numbers)


@lowers("_fused_adagrad_", passes_on=["lr"])
def adagrad(weights: Tensors, gradients: Tensors, totals: Tensors, steps: Tensors, *options: Any) -> None:
    rate, slowing, decay, epsilon, maximizes, scale, found_inf = options
    formulas = {
        "total": "total + g * g",
        "w": "w - rate / (1 + (step - 1) * slowing) * g / (sqrt(new_total) + epsilon)",
    }
    numbers = {"rate": rate, "slowing": slowing, "decay": decay, "epsilon": epsilon}
    for w, gradient, total, step in zip(weights, gradients, totals, steps, strict=True):
        tensors = {"w": w, "gradient": unscaled(gradient, scale), "total": total, "step": step.reshape(())}
        update(formulas, found_inf, slope(maximizes, decay), **tensors, **numbers)


@lowers("_amp_foreach_non_finite_check_and_unscale_")
def check_and_unscale(gradients: Tensors, found_inf: Tensor, inverse_scale: Tensor) -> None:
    for gradient in gradients:
        found_inf.masked_fill_(compute("logical_not(is_finite(x))", torch.bool, x=gradient).any(), 1)
        gradient.mul_(inverse_scale.reshape(()))


@lowers("_amp_update_scale_")
def update_scale(
    scale: Tensor, streak: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    formula = (
        "is_due = equal(streak + 1, interval); grown = scale * growth;"
        "y = where(found, scale * backoff, where(logical_and(is_due, is_finite(grown)), grown, scale));"
        "y1 = where(logical_or(found, is_due), 0, streak + 1)"
    )
    tensors = {"scale": scale.view(()), "streak": streak.view(()), "found": found_inf.view(())}
    compute_into(
        [tensors["scale"], tensors["streak"]],
        formula,
        torch.float32,
        **tensors,
        growth=growth,
        backoff=backoff,
        interval=interval,
    )
    return scale
