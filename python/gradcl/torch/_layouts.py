"""The strides that PyTorch's CPU kernels give their results. Code that calls `view` depends on them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .._device import Shape

Geometry = tuple[Shape, Shape]  # sizes and strides
BACKENDS = torch._C._ConvBackend
# PyTorch's own kernels that keep channels last. They take one group at a time.
PLANAR_BACKENDS = (BACKENDS.Slow2d, BACKENDS.SlowDilated2d, BACKENDS.SlowTranspose2d)
CHANNELS_FIRST_BACKENDS = (
    BACKENDS.Slow3d,
    BACKENDS.SlowDilated3d,
    BACKENDS.SlowTranspose3d,
    BACKENDS.NnpackSpatial,
    BACKENDS.Empty,
)


def innermost_first(rank: int, channels_last: bool) -> Sequence[int]:
    return (1, *range(rank - 1, 1, -1), 0) if channels_last and rank > 2 else range(rank - 1, -1, -1)


def strides_in_order(shape: Sequence[int], order: Sequence[int]) -> Shape:
    """`order` has the axes from the innermost."""
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


@lru_cache(maxsize=1024)
def dense_strides(shape: Shape, channels_last: bool) -> Shape:
    return strides_in_order(shape, innermost_first(len(shape), channels_last))


def suggests_last(x: Tensor) -> bool:
    """As Tensor::suggest_memory_format, which Python lacks. One spatial axis counts as a plane with a single row."""
    shape, strides = x.shape, x.stride()
    if len(shape) == 3:
        shape, strides = (*shape[:2], 1, shape[2]), (*strides[:2], shape[2] * strides[2], strides[2])
    if len(shape) > 5 or 0 in shape or not strides[1]:
        return False
    least = 0
    for axis in innermost_first(len(shape), True):
        if strides[axis] < least or (axis == 0 and least == strides[1]):
            return False
        least = strides[axis] * shape[axis]
    return True


def dense(x: Tensor, channels_last: bool) -> Tensor:
    last = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
    return x.contiguous(memory_format=last if channels_last else torch.contiguous_format)


def conv_gives_last(x: Tensor, w: Tensor, transposed: bool, options: dict[str, Any]) -> bool:
    """It depends on the kernel that PyTorch would choose, so that is worked out only if it can matter."""
    rank = x.dim() - 2
    if options["pad_begin"] != options["pad_end"]:  # PyTorch first makes a copy of x with the extra padding
        sides = zip(x.shape[2:], options["pad_begin"], options["pad_end"], strict=True)
        shape = (*x.shape[:2], *(size + end - begin for size, begin, end in sides))
        x = torch.empty_strided(shape, dense_strides(shape, rank > 1 and suggests_last(x)), dtype=x.dtype, device="cpu")
        options = options | {"pad_end": options["pad_begin"]}
    x_is_last = suggests_last(x) and (rank > 1 or x.is_contiguous())  # a 1-D input is made contiguous first
    is_last = x_is_last or suggests_last(w)
    if not is_last and (options["groups"] == 1 or x.stride(1) != 1):  # else one group of x may look last
        return False
    options = {"output_pad": (0,) * rank} | options
    stride, pad, dilation, output_pad, groups = (
        options[key] for key in ("stride", "pad_begin", "dilation", "output_pad", "groups")
    )
    try:
        backend = torch._C._select_conv_backend(x, w, None, stride, pad, dilation, transposed, output_pad, groups)
    except RuntimeError:  # PyTorch refuses the call; if the library does too, it says why
        return suggests_last(x)
    pieces = groups if backend in PLANAR_BACKENDS else 1
    if backend in CHANNELS_FIRST_BACKENDS or (pieces > 1 and group_has_one_output(x, w, transposed, options)):
        return False
    return kernel_sees_last((tuple(x.shape), x.stride()), (tuple(w.shape), w.stride()), is_last, pieces)


def group_has_one_output(x: Tensor, w: Tensor, transposed: bool, options: dict[str, Any]) -> bool:
    """PyTorch joins such groups with channels first."""
    keys = ("stride", "dilation", "pad_begin", "pad_end", "output_pad")
    for size, window, *values in zip(x.shape[2:], w.shape[2:], *(options[key] for key in keys), strict=True):
        stride, dilation, begin, end, extra = values
        reach = dilation * (window - 1) - begin - end
        if (size - 1) * stride + reach + extra if transposed else (size - 1 - reach) // stride:
            return False
    return bool(w.shape[1] == 1 if transposed else w.shape[0] == options["groups"])


@lru_cache(maxsize=1024)
def kernel_sees_last(x_geometry: Geometry, w_geometry: Geometry, is_last: bool, groups: int) -> bool:
    """PyTorch copies x and w to one layout, and then reads it again. With axes of size 1, it can read another."""
    x, w = (torch.empty_strided(*geometry, device="meta") for geometry in (x_geometry, w_geometry))
    if x.dim() == 3:
        x, w = x.contiguous().unsqueeze(2), w.unsqueeze(2)
    parts = [dense(x, is_last), dense(w, is_last)]
    if groups > 1:
        parts = [
            dense(whole.chunk(groups, axis)[0], suggests_last(whole)) for whole, axis in zip(parts, (1, 0), strict=True)
        ]
    return any(suggests_last(part) for part in parts)
