"""torch.nn.functional's convolutions, poolings and interpolation, with autograd."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._library import InvalidArgumentError, UnsupportedError
from .._run import call

Ints = int | Sequence[int]


def run(op: str, options: dict[str, Any], **tensors: Tensor | None) -> dict[str, Tensor]:
    arrays = {}
    for name, tensor in tensors.items():
        if tensor is None:
            continue
        if tensor.device.type != "cpu":
            raise UnsupportedError(f"{op}: {name} is on the device {tensor.device}; gradcl takes PyTorch's CPU tensors")
        if tensor.dtype not in ((torch.int64,) if name == "indices" else (torch.float32, torch.float16)):
            raise UnsupportedError(f"{op}: {name} has the dtype {tensor.dtype}; gradcl takes float32 and float16")
        arrays[name] = tensor.detach().resolve_neg().numpy()
    return {name: torch.from_numpy(array) for name, array in call(op, arrays, options).items()}


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, op: str, options: dict[str, Any], x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
        ctx.op, ctx.options = op, options | {"x": tuple(x.shape), "w": tuple(w.shape)}
        ctx.save_for_backward(x, w)
        return run(op, options, x=x, w=w, bias=bias)["y"]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, w = ctx.saved_tensors
        needs_x, needs_w, needs_bias = ctx.needs_input_grad[2:]
        found = run(f"{ctx.op}_grad_input", ctx.options, dy=dy, w=w) if needs_x else {}
        if needs_w or needs_bias:
            found |= run(f"{ctx.op}_grad_weight", ctx.options | {"bias": needs_bias}, x=x, dy=dy)
        return None, None, found.get("dx"), found.get("dw") if needs_w else None, found.get("dbias")


class Gather(torch.autograd.Function):
    """A pooling or a resampling. It returns y, and indices or None."""

    @staticmethod
    def forward(ctx: Any, op: str, options: dict[str, Any], x: Tensor) -> tuple[Tensor, Tensor | None]:
        found = run(op, options, x=x)
        indices = found.get("indices")
        ctx.op, ctx.options = op, options | {"x": tuple(x.shape)}
        ctx.save_for_backward(x if op == "max_pool" and indices is None else None, indices)
        if indices is not None:
            ctx.mark_non_differentiable(indices)
        return found["y"], indices

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor, _: Tensor | None) -> tuple[Tensor | None, ...]:
        x, indices = ctx.saved_tensors
        return None, None, run(f"{ctx.op}_grad", ctx.options, dy=dy, x=x, indices=indices)["dx"]


def per_axis(name: str, value: Any, rank: int) -> tuple[Any, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,)
    if len(values) not in (1, rank):
        raise InvalidArgumentError(f"{name} is {value}; it needs 1 value or {rank}")
    return values * (rank // len(values))


def batched(rank: int, x: Tensor, function: Callable[[Tensor], Any]) -> Any:
    """PyTorch's layers also take one sample with no batch axis."""
    if x.dim() not in (rank + 1, rank + 2):
        raise InvalidArgumentError(f"input has shape {tuple(x.shape)}; it needs {rank + 1} or {rank + 2} axes")
    if x.dim() == rank + 2:
        return function(x)
    result = function(x.unsqueeze(0))
    return result[0] if isinstance(result, Tensor) else tuple(tensor[0] for tensor in result)


def gather(rank: int, op: str, options: dict[str, Any], x: Tensor) -> Any:
    def function(batch: Tensor) -> Any:
        y, indices = Gather.apply(op, options, batch)
        return y if indices is None else (y, indices)

    return batched(rank, x, function)


def _conv(rank: int) -> Callable[..., Tensor]:
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Tensor:
        options: dict[str, Any] = {"stride": stride, "dilation": dilation, "groups": groups}
        if padding == "same":
            if set(per_axis("stride", stride, rank)) != {1}:
                raise InvalidArgumentError("padding is 'same', which needs a stride of 1")
            totals = [d * (k - 1) for d, k in zip(per_axis("dilation", dilation, rank), weight.shape[2:], strict=False)]
            options |= {"pad_begin": tuple(t // 2 for t in totals), "pad_end": tuple(t - t // 2 for t in totals)}
        elif padding != "valid":
            options["pad"] = padding
        return batched(rank, input, lambda x: Convolution.apply("conv", options, x, weight, bias))

    return conv


def _conv_transpose(rank: int) -> Callable[..., Tensor]:
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
    ) -> Tensor:
        options = {
            "stride": stride,
            "pad": padding,
            "output_pad": output_padding,
            "groups": groups,
            "dilation": dilation,
        }
        return batched(rank, input, lambda x: Convolution.apply("conv_transpose", options, x, weight, bias))

    return conv_transpose


def window_options(kernel_size: Ints, stride: Ints | None, padding: Ints, ceil_mode: bool) -> dict[str, Any]:
    return {
        "window": kernel_size,
        "stride": kernel_size if stride in (None, (), []) else stride,
        "pad": padding,
        "ceil": bool(ceil_mode),
    }


def _max_pool(rank: int) -> Callable[..., Any]:
    def max_pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        options = {"dilation": dilation, "indices": bool(return_indices), "index_scope": "plane"}
        return gather(rank, "max_pool", window_options(kernel_size, stride, padding, ceil_mode) | options, input)

    return max_pool


def check_divisor(divisor_override: int | None) -> None:
    if divisor_override is not None:
        raise UnsupportedError(f"divisor_override is {divisor_override}; gradcl does not support it")


def _avg_pool(rank: int) -> Callable[..., Tensor]:
    def avg_pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        check_divisor(divisor_override)
        options = window_options(kernel_size, stride, padding, ceil_mode) | {"include_pad": bool(count_include_pad)}
        return gather(rank, "avg_pool", options, input)

    return avg_pool


def adaptive_pool(rank: int, op: str, x: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    sizes = list(zip(x.shape[-rank:], per_axis("output_size", output_size, rank), strict=False))
    if any(size % (output or size) for size, output in sizes):
        raise UnsupportedError(f"output_size is {output_size}; gradcl needs it to divide {tuple(x.shape[-rank:])}")
    window = tuple(size // (output or size) for size, output in sizes)
    indices = {"indices": True, "index_scope": "plane"} if return_indices else {}
    return gather(rank, op, {"window": window, "stride": window, **indices}, x)


LINEAR_MODES = {"linear": 1, "bilinear": 2, "trilinear": 3}
NEAREST_MODES = {"nearest": {"coords": "asymmetric", "round": "floor"}, "nearest-exact": {"round": "half_up"}}


def check_mode(mode: str) -> None:
    if mode not in LINEAR_MODES and mode not in NEAREST_MODES:
        raise UnsupportedError(f"mode is {mode!r}; gradcl has {', '.join([*NEAREST_MODES, *LINEAR_MODES])}")


def interpolate(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    rank = input.dim() - 2
    check_mode(mode)
    if antialias:
        raise UnsupportedError("antialias is True; gradcl does not support it")
    if rank < 1 or LINEAR_MODES.get(mode, rank) != rank:
        raise InvalidArgumentError(f"mode is {mode!r}, but input has shape {tuple(input.shape)}")
    if (size is None) == (scale_factor is None):
        raise InvalidArgumentError("give either size or scale_factor")
    if mode in NEAREST_MODES and align_corners is not None:
        raise InvalidArgumentError("align_corners is only for the linear modes")
    options: dict[str, Any] = {"mode": "linear", "coords": "align_corners" if align_corners else "half_pixel"}
    options = dict(NEAREST_MODES.get(mode, options))
    if scale_factor is not None:
        scales = per_axis("scale_factor", scale_factor, rank)
        size = [math.floor(length * scale) for length, scale in zip(input.shape[2:], scales, strict=True)]
        if not recompute_scale_factor and not align_corners:
            pairs = zip(input.shape[2:], size, scales, strict=True)
            options["scale"] = (1, 1, *(1 if length == output else scale for length, output, scale in pairs))
    return gather(rank, "resample", options | {"y": (*input.shape[:2], *per_axis("size", size, rank))}, input)


def named(make: Callable[[int], Any], rank: int) -> Any:
    function = make(rank)
    function.__name__ = function.__qualname__ = f"{function.__name__}{rank}d"
    function.__doc__ = f"As torch.nn.functional.{function.__name__}."
    return function


conv1d, conv2d, conv3d = (named(_conv, rank) for rank in (1, 2, 3))
conv_transpose1d, conv_transpose2d, conv_transpose3d = (named(_conv_transpose, rank) for rank in (1, 2, 3))
max_pool1d, max_pool2d, max_pool3d = (named(_max_pool, rank) for rank in (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = (named(_avg_pool, rank) for rank in (1, 2, 3))
