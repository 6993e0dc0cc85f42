"""A function for each operator. Options are the keys of its problem line: see docs/operators.md."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._device import DeviceArray
from ._library import InvalidArgumentError
from ._run import call

if TYPE_CHECKING:
    from typing_extensions import Unpack

Array = NDArray[Any] | DeviceArray
A = TypeVar("A", NDArray[Any], DeviceArray)
Ints = int | Sequence[int]
Floats = float | Sequence[float]


class Storage(TypedDict, total=False):
    """Of the outputs; by default, the input's."""

    type: str
    layout: Literal["first", "last"]


class Padding(Storage, total=False):
    pad: Ints
    pad_begin: Ints
    pad_end: Ints


class Window(Padding, total=False):
    stride: Ints
    dilation: Ints


class _Function(TypedDict, total=False):
    activation: str
    alpha: float
    beta: float


class Activation(Storage, _Function, total=False):
    pass


class Conv(Window, _Function, total=False):
    groups: int
    output_pad: Ints
    arithmetic: Literal["any", "direct", "tf32"]


class Pool(Window, total=False):
    ceil: bool
    include_pad: bool
    index_scope: Literal["tensor", "plane"]


class Resample(Storage, total=False):
    mode: Literal["nearest", "linear", "cubic"]
    coords: Literal["half_pixel", "asymmetric", "align_corners"]
    round: Literal["half_down", "half_up", "floor", "ceil"]
    scale: Floats
    input_offset: Floats
    output_offset: Floats
    antialias: bool
    exclude_outside: bool
    cubic_slope: float


class Pad(Padding, total=False):
    mode: Literal["zero", "reflect", "replicate"]


class Norm(Activation, total=False):
    epsilon: float
    momentum: float
    inference: bool


class Loss(Storage, total=False):
    reduction: Literal["mean", "sum", "none"]
    ignore_label: int
    soft_targets: bool
    label_smoothing: float


class Optimizer(TypedDict, total=False):
    weight_decay: float
    momentum: float
    nesterov: bool
    beta1: float
    beta2: float
    epsilon: float
    decoupled_decay: bool


def _one(op: str, result: str, arrays: dict[str, Any], options: Any, **keys: Any) -> Any:
    return call(op, arrays, options | keys if keys else options)[result]


def _all(op: str, results: Sequence[str], arrays: dict[str, Any], options: Any, **keys: Any) -> Any:
    found = call(op, arrays, options | keys)
    return tuple(found.get(name) for name in results)


def deconvolution_nd(
    x: A,
    W: Array,
    b: Array | None = None,
    stride: Ints = 1,
    pad: Ints = 0,
    outsize: Ints | None = None,
    dilate: Ints = 1,
    groups: int = 1,
) -> A:
    """Chainer's N-dimensional transposed convolution. W is (input channels, output channels / groups, window...)."""
    options: dict[str, Any] = {"stride": stride, "pad": pad, "dilation": dilate, "groups": groups}
    if outsize is not None:
        x_shape, w_shape = np.shape(x), np.shape(W)
        sizes: list[int] = np.ravel(outsize).tolist()
        if len(w_shape) < 3 or len(sizes) != len(x_shape) - 2:
            raise InvalidArgumentError(f"outsize is {outsize} and W is {w_shape}, but x is {x_shape}")
        options["y"] = (x_shape[0], w_shape[1] * groups, *sizes)
    y: A = call("conv_transpose", {"x": x, "w": W, "bias": b}, options)["y"]
    return y


def conv(x: A, w: Array, bias: Array | None = None, **options: Unpack[Conv]) -> A:
    """w is (output channels, input channels / groups, window...)."""
    result: A = _one("conv", "y", {"x": x, "w": w, "bias": bias}, options)
    return result


def conv_transpose(
    x: A, w: Array, bias: Array | None = None, *, y_shape: Sequence[int] | None = None, **options: Unpack[Conv]
) -> A:
    """w is (input channels, output channels / groups, window...). `y_shape` stands in for `output_pad`."""
    result: A = _one("conv_transpose", "y", {"x": x, "w": w, "bias": bias}, options, y=y_shape)
    return result


def conv_grad_input(dy: A, w: Array, x_shape: Sequence[int], **options: Unpack[Conv]) -> A:
    result: A = _one("conv_grad_input", "dx", {"dy": dy, "w": w}, options, x=x_shape)
    return result


def conv_grad_weight(
    x: A, dy: Array, w_shape: Sequence[int], *, bias: bool = False, **options: Unpack[Conv]
) -> tuple[A, A | None]:
    """dw, and dbias or None."""
    result: tuple[A, A | None] = _all(
        "conv_grad_weight", ("dw", "dbias"), {"x": x, "dy": dy}, options, w=w_shape, bias=bias
    )
    return result


def conv_transpose_grad_input(dy: A, w: Array, x_shape: Sequence[int], **options: Unpack[Conv]) -> A:
    result: A = _one("conv_transpose_grad_input", "dx", {"dy": dy, "w": w}, options, x=x_shape)
    return result


def conv_transpose_grad_weight(
    x: A, dy: Array, w_shape: Sequence[int], *, bias: bool = False, **options: Unpack[Conv]
) -> tuple[A, A | None]:
    """dw, and dbias or None."""
    result: tuple[A, A | None] = _all(
        "conv_transpose_grad_weight", ("dw", "dbias"), {"x": x, "dy": dy}, options, w=w_shape, bias=bias
    )
    return result


def max_pool(x: A, window: Ints, **options: Unpack[Pool]) -> A:
    """The stride is 1 unless it is given."""
    result: A = _one("max_pool", "y", {"x": x}, options, window=window)
    return result


def max_pool_with_indices(x: A, window: Ints, **options: Unpack[Pool]) -> tuple[A, A]:
    """y, and where each winner was."""
    result: tuple[A, A] = _all("max_pool", ("y", "indices"), {"x": x}, options, window=window, indices=True)
    return result


def max_pool_grad(dy: A, x: Array, window: Ints, **options: Unpack[Pool]) -> A:
    """dx; it finds the winners again."""
    result: A = _one("max_pool_grad", "dx", {"dy": dy, "x": x}, options, window=window)
    return result


def max_pool_grad_from_indices(
    dy: A, indices: Array, x_shape: Sequence[int], window: Ints, **options: Unpack[Pool]
) -> A:
    result: A = _one("max_pool_grad", "dx", {"dy": dy, "indices": indices}, options, x=x_shape, window=window)
    return result


def avg_pool(x: A, window: Ints, **options: Unpack[Pool]) -> A:
    """The stride is 1 unless it is given."""
    result: A = _one("avg_pool", "y", {"x": x}, options, window=window)
    return result


def avg_pool_grad(dy: A, x_shape: Sequence[int], window: Ints, **options: Unpack[Pool]) -> A:
    result: A = _one("avg_pool_grad", "dx", {"dy": dy}, options, x=x_shape, window=window)
    return result


def resample(x: A, y_shape: Sequence[int], **options: Unpack[Resample]) -> A:
    """`y_shape` has every axis, N and C included."""
    result: A = _one("resample", "y", {"x": x}, options, y=y_shape)
    return result


def resample_grad(dy: A, x_shape: Sequence[int], **options: Unpack[Resample]) -> A:
    result: A = _one("resample_grad", "dx", {"dy": dy}, options, x=x_shape)
    return result


def activation(
    x: A, function: str, *, alpha: float | None = None, beta: float | None = None, **options: Unpack[Storage]
) -> A:
    """relu, gelu or any other activation of docs/functions.md."""
    result: A = _one("activation", "y", {"x": x}, options, activation=function, alpha=alpha, beta=beta)
    return result


def activation_grad(
    dy: A,
    function: str,
    *,
    x: Array | None = None,
    y: Array | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    **options: Unpack[Storage],
) -> A:
    """dx, from either x or y."""
    result: A = _one(
        "activation_grad",
        "dx",
        {"dy": dy, "x": x, "y": y},
        options,
        activation=function,
        alpha=alpha,
        beta=beta,
        from_output=y is not None,
        x=np.shape(dy),
    )
    return result


def prelu(x: A, w: Array, **options: Unpack[Storage]) -> A:
    """w has a slope for each channel, or one for all."""
    result: A = _one("prelu", "y", {"x": x, "w": w}, options)
    return result


def prelu_grad_input(dy: A, x: Array, w: Array, **options: Unpack[Storage]) -> A:
    result: A = _one("prelu_grad_input", "dx", {"dy": dy, "x": x, "w": w}, options)
    return result


def prelu_grad_weight(x: A, dy: Array, w_shape: Sequence[int], **options: Unpack[Storage]) -> A:
    """dw."""
    result: A = _one("prelu_grad_weight", "dw", {"x": x, "dy": dy}, options, w=w_shape)
    return result


def add(x: A, other: Array, **options: Unpack[Storage]) -> A:
    """With broadcasting."""
    result: A = _one("add", "y", {"x": x, "other": other}, options)
    return result


def add_grad(dy: A, x_shape: Sequence[int], **options: Unpack[Storage]) -> A:
    """dy, summed down to the shape of either operand."""
    result: A = _one("add_grad", "dx", {"dy": dy}, options, x=x_shape, other=np.shape(dy))
    return result


def multiply(x: A, other: Array, **options: Unpack[Storage]) -> A:
    """With broadcasting."""
    result: A = _one("multiply", "y", {"x": x, "other": other}, options)
    return result


def multiply_grad(dy: A, other: Array, x_shape: Sequence[int], **options: Unpack[Storage]) -> A:
    """The gradient of the operand that is not `other`."""
    result: A = _one("multiply_grad", "dx", {"dy": dy, "other": other}, options, x=x_shape)
    return result


def copy(x: A, **options: Unpack[Storage]) -> A:
    """Into another type or layout."""
    result: A = _one("copy", "y", {"x": x}, options)
    return result


def copy_grad(dy: A, **options: Unpack[Storage]) -> A:
    result: A = _one("copy_grad", "dx", {"dy": dy}, options, x=np.shape(dy))
    return result


def pad(x: A, **options: Unpack[Pad]) -> A:
    """Along the spatial axes. A negative amount crops."""
    result: A = _one("pad", "y", {"x": x}, options)
    return result


def pad_grad(dy: A, x_shape: Sequence[int], **options: Unpack[Pad]) -> A:
    result: A = _one("pad_grad", "dx", {"dy": dy}, options, x=x_shape)
    return result


def pixel_shuffle(x: A, factor: int, **options: Unpack[Storage]) -> A:
    """From channels to space."""
    result: A = _one("pixel_shuffle", "y", {"x": x}, options, factor=factor)
    return result


def pixel_shuffle_grad(dy: A, x_shape: Sequence[int], factor: int, **options: Unpack[Storage]) -> A:
    """dx, which is also pixel unshuffle."""
    result: A = _one("pixel_shuffle_grad", "dx", {"dy": dy}, options, x=x_shape, factor=factor)
    return result


def batch_norm(
    x: A,
    w: Array | None = None,
    bias: Array | None = None,
    running_mean: Array | None = None,
    running_variance: Array | None = None,
    **options: Unpack[Norm],
) -> tuple[A, A, A]:
    """In training: y, the mean and the variance. Running statistics are updated in place."""
    result: tuple[A, A, A] = _all(
        "batch_norm",
        ("y", "mean", "variance"),
        {"x": x, "w": w, "bias": bias, "running_mean": running_mean, "running_variance": running_variance},
        options,
    )
    return result


def batch_norm_inference(
    x: A, mean: Array, variance: Array, w: Array | None = None, bias: Array | None = None, **options: Unpack[Norm]
) -> A:
    """y, from given statistics."""
    result: A = _one(
        "batch_norm", "y", {"x": x, "mean": mean, "variance": variance, "w": w, "bias": bias}, options, inference=True
    )
    return result


def group_norm(
    x: A, groups: int, w: Array | None = None, bias: Array | None = None, **options: Unpack[Norm]
) -> tuple[A, A, A]:
    """y, the mean and the variance."""
    result: tuple[A, A, A] = _all(
        "group_norm", ("y", "mean", "variance"), {"x": x, "w": w, "bias": bias}, options, groups=groups
    )
    return result


def batch_norm_grad_input(
    dy: A, x: Array, mean: Array, variance: Array, w: Array | None = None, **options: Unpack[Norm]
) -> A:
    result: A = _one(
        "batch_norm_grad_input", "dx", {"dy": dy, "x": x, "mean": mean, "variance": variance, "w": w}, options
    )
    return result


def batch_norm_grad_weight(x: A, dy: Array, mean: Array, variance: Array, **options: Unpack[Norm]) -> tuple[A, A]:
    """dw and dbias."""
    result: tuple[A, A] = _all(
        "batch_norm_grad_weight", ("dw", "dbias"), {"x": x, "dy": dy, "mean": mean, "variance": variance}, options
    )
    return result


def group_norm_grad_input(
    dy: A, x: Array, mean: Array, variance: Array, w: Array | None = None, **options: Unpack[Norm]
) -> A:
    result: A = _one(
        "group_norm_grad_input",
        "dx",
        {"dy": dy, "x": x, "mean": mean, "variance": variance, "w": w},
        options,
        groups=np.shape(mean)[-1],
    )
    return result


def group_norm_grad_weight(x: A, dy: Array, mean: Array, variance: Array, **options: Unpack[Norm]) -> tuple[A, A]:
    """dw and dbias."""
    result: tuple[A, A] = _all(
        "group_norm_grad_weight",
        ("dw", "dbias"),
        {"x": x, "dy": dy, "mean": mean, "variance": variance},
        options,
        groups=np.shape(mean)[-1],
    )
    return result


def _loss_arrays(x: Array, target: Array, function: str, w: Array | None, options: Loss) -> dict[str, Any]:
    has_labels = function == "cross_entropy" and not options.get("soft_targets")
    return {"x": x, "labels" if has_labels else "target": target, "w": w}


def loss(x: A, target: Array, function: str, *, w: Array | None = None, **options: Unpack[Loss]) -> A:
    """squared_error, l1, binary_cross_entropy, or cross_entropy.

    That takes labels of shape (N, 1, spatial...), or with `soft_targets` probabilities of x's shape. w weighs classes.
    """
    result: A = _one("loss", "y", _loss_arrays(x, target, function, w, options), options, function=function)
    return result


def loss_grad(
    x: A, target: Array, function: str, dy: Array | float = 1.0, *, w: Array | None = None, **options: Unpack[Loss]
) -> A:
    arrays = _loss_arrays(x, target, function, w, options) | {"dy": dy}
    result: A = _one("loss_grad", "dx", arrays, options, function=function)
    return result


def sgd(
    x: Array, dx: Array, learning_rate: float, first_moment: Array | None = None, **options: Unpack[Optimizer]
) -> None:
    """One step, in place. With `momentum` it needs a first moment, which starts as float32 zeros."""
    call("sgd", {"x": x, "dx": dx, "first_moment": first_moment}, options, {"learning_rate": learning_rate})


def adam(
    x: Array,
    dx: Array,
    learning_rate: float,
    first_moment: Array,
    second_moment: Array,
    step: int,
    **options: Unpack[Optimizer],
) -> None:
    """One step, in place. Steps count from 1, and the moments start as float32 zeros."""
    arrays = {"x": x, "dx": dx, "first_moment": first_moment, "second_moment": second_moment}
    call("adam", arrays, options, {"learning_rate": learning_rate, "step": step})
