"""Softmax, layer normalisation, reductions and scans: see docs/rows.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from ._library import InvalidArgumentError
from ._operators import A, Array, Ints, Storage, _all, _one

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LayerNorm(Storage, total=False):
    epsilon: float


class Reduce(Storage, total=False):
    unbiased: bool
    last_index: bool


class Scan(Storage, total=False):
    reverse: bool
    exclusive: bool


def softmax(x: A, axis: int = -1, **options: Unpack[Storage]) -> A:
    result: A = _one("softmax", "y", {"x": x}, options, axis=axis)
    return result


def log_softmax(x: A, axis: int = -1, **options: Unpack[Storage]) -> A:
    result: A = _one("log_softmax", "y", {"x": x}, options, axis=axis)
    return result


def softmax_grad(dy: A, y: Array, axis: int = -1, **options: Unpack[Storage]) -> A:
    result: A = _one("softmax_grad", "dx", {"dy": dy, "y": y}, options, x=np.shape(dy), axis=axis)
    return result


def log_softmax_grad(dy: A, y: Array, axis: int = -1, **options: Unpack[Storage]) -> A:
    result: A = _one("log_softmax_grad", "dx", {"dy": dy, "y": y}, options, x=np.shape(dy), axis=axis)
    return result


def layer_norm(
    x: A, w: Array | None = None, bias: Array | None = None, axis: int = -1, **options: Unpack[LayerNorm]
) -> tuple[A, A, A]:
    """y, the mean and the variance, over the axes from `axis` on."""
    arrays = {"x": x, "w": w, "bias": bias}
    result: tuple[A, A, A] = _all("layer_norm", ("y", "mean", "variance"), arrays, options, axis=axis, statistics=True)
    return result


def rms_norm(x: A, w: Array | None = None, axis: int = -1, **options: Unpack[LayerNorm]) -> tuple[A, A]:
    """y and the mean of the squares, which the gradients take as `variance`."""
    result: tuple[A, A] = _all("rms_norm", ("y", "variance"), {"x": x, "w": w}, options, axis=axis, statistics=True)
    return result


def layer_norm_grad_input(
    dy: A, x: Array, mean: Array, variance: Array, w: Array | None = None, axis: int = -1, **options: Unpack[LayerNorm]
) -> A:
    arrays = {"dy": dy, "x": x, "mean": mean, "variance": variance, "w": w}
    result: A = _one("layer_norm_grad_input", "dx", arrays, options, axis=axis)
    return result


def rms_norm_grad_input(
    dy: A, x: Array, variance: Array, w: Array | None = None, axis: int = -1, **options: Unpack[LayerNorm]
) -> A:
    result: A = _one("rms_norm_grad_input", "dx", {"dy": dy, "x": x, "variance": variance, "w": w}, options, axis=axis)
    return result


def layer_norm_grad_weight(
    x: A, dy: Array, mean: Array, variance: Array, axis: int = -1, **options: Unpack[LayerNorm]
) -> tuple[A, A]:
    """dw and dbias."""
    arrays = {"x": x, "dy": dy, "mean": mean, "variance": variance}
    result: tuple[A, A] = _all("layer_norm_grad_weight", ("dw", "dbias"), arrays, options, axis=axis)
    return result


def rms_norm_grad_weight(x: A, dy: Array, variance: Array, axis: int = -1, **options: Unpack[LayerNorm]) -> A:
    result: A = _one("rms_norm_grad_weight", "dw", {"x": x, "dy": dy, "variance": variance}, options, axis=axis)
    return result


def _some(axes: Ints | None) -> Ints | None:
    if axes is not None and np.size(axes) == 0:
        raise InvalidArgumentError("axes is empty; name at least one, or give None for every axis")
    return axes


def reduce(x: A, function: str = "sum", axes: Ints | None = None, **options: Unpack[Reduce]) -> A:
    """Over `axes`, or every axis. The result keeps them, with size 1."""
    result: A = _one("reduce", "y", {"x": x}, options, function=function, axes=_some(axes))
    return result


def reduce_grad(
    dy: A, x: Array | tuple[int, ...], function: str = "sum", axes: Ints | None = None, **options: Unpack[Reduce]
) -> A:
    """For a sum or a mean, x's shape as a tuple will do."""
    shape = x if isinstance(x, tuple) else np.shape(x)
    arrays = {"dy": dy, "x": None if isinstance(x, tuple) or function in ("sum", "mean") else x}
    result: A = _one("reduce_grad", "dx", arrays, options, x=shape or "scalar", function=function, axes=_some(axes))
    return result


def scan(x: A, function: Literal["sum", "product"] = "sum", axis: int = -1, **options: Unpack[Scan]) -> A:
    result: A = _one("scan", "y", {"x": x}, options, function=function, axis=axis)
    return result


def scan_grad(
    dy: A, x: Array | None = None, function: Literal["sum", "product"] = "sum", axis: int = -1, **options: Unpack[Scan]
) -> A:
    """Only a product needs x."""
    arrays = {"dy": dy, "x": x if function == "product" else None}
    result: A = _one("scan_grad", "dx", arrays, options, x=np.shape(dy), function=function, axis=axis)
    return result
