"""Joining, padding, tiling and the like."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into, fitted
from ..launching import axis_of, inferred, require, run
from ..registry import lowers
from .creation import counted
from .images import batched, empty_image, is_last
from .reductions import axes_of

Ints = Sequence[int]
MOST_PARTS = 8  # of one join


@lowers("cat")
def join(tensors: Sequence[Tensor], dim: int) -> Tensor:
    require(tensors and all(part.dim() for part in tensors), "cat needs tensors, each with at least one dimension")
    dtype = reduce(torch.promote_types, [part.dtype for part in tensors])
    parts = [part for part in tensors if part.shape != (0,)]  # PyTorch lets these go with any shape
    if not parts:
        return tensors[0].new_empty(0, dtype=dtype)
    axis, sizes = axis_of(parts[0], dim), list(parts[0].shape)
    for part in parts:
        sizes[axis] = part.shape[axis] if part.dim() == len(sizes) else 0
        require(
            list(part.shape) == sizes,
            f"Sizes of tensors must match except in dimension {axis}, but got {parts[0].shape} and {part.shape}",
        )
    sizes[axis] = sum(part.shape[axis] for part in parts)
    y, start = empty_image(parts[0], sizes, all(map(is_last, parts)), dtype), 0
    parts = [part.to(dtype) for part in parts if part.numel()]
    for first in range(0, len(parts), MOST_PARTS):
        some = {f"x{i or ''}": part for i, part in enumerate(parts[first : first + MOST_PARTS])}
        length = sum(part.shape[axis] for part in some.values())
        run("join", {"y": y.narrow(axis, start, length)}, **some, axis=axis)
        start += length
    return y


@lowers("flip")
def flip(x: Tensor, dims: Ints) -> Tensor:
    axes = axes_of(x, dims) if dims else []
    return run("reverse", {"y": torch.empty_like(x)}, x=x, axes=axes) if axes else x.clone()


@lowers("roll")
def roll(x: Tensor, shifts: Ints, dims: Ints) -> Tensor:
    require(
        len(shifts) == (len(dims) or 1), f"shifts and dimensions must align. shifts: {len(shifts)}, dims: {len(dims)}"
    )
    if not x.numel():
        return x.clone()
    y = x if dims else x.flatten()
    for shift, dim in zip(shifts, dims or [0], strict=True):
        y = torch.cat(y.tensor_split([-shift % y.size(dim)], dim)[::-1], dim)
    return y.view(x.shape)


@lowers("repeat")
def repeat(x: Tensor, repeats: Ints) -> Tensor:
    require(
        len(repeats) >= x.dim(),
        "Number of dimensions of repeat dims can not be smaller than number of dimensions of tensor",
    )
    x = x[(None,) * (len(repeats) - x.dim())]
    y = x.new_empty([size * times for size, times in zip(x.shape, repeats, strict=True)])
    return run("tile", {"y": y}, x=x, repeats=repeats) if repeats else y.copy_(x)


def triangle(limit: str, x: Tensor, diagonal: int) -> Tensor:
    require(x.dim() > 1, "input tensor must have at least 2 dimensions")
    return run("band", {"y": x.new_empty(x.shape)}, x=x, **{limit: max(-x.shape[-2], min(diagonal, x.shape[-1]))})


lowers("tril")(partial(triangle, "highest"))
lowers("triu")(partial(triangle, "lowest"))


def pad_keys(x: Tensor, amounts: Ints) -> dict[str, Any]:
    """PyTorch gives a pair for each axis, from the last."""
    require(len(amounts) % 2 == 0 and len(amounts) <= 2 * x.dim(), f"cannot pad {x.dim()} dimensions by {amounts}")
    everywhere = [*amounts, *[0] * (2 * x.dim() - len(amounts))]
    return {"before": everywhere[-2::-2], "after": everywhere[::-2]}


def pad(mode: str, x: Tensor, amounts: Ints, value: Any = None) -> Tensor:
    keys = pad_keys(x, amounts)
    if mode == "reflect":
        is_short = all(max(pair) < size or not any(pair) for size, *pair in zip(x.shape, *keys.values(), strict=True))
        require(is_short, f"Padding size should be less than the input's, but got {amounts} for {list(x.shape)}")
    y = empty_image(x, [sum(lengths) for lengths in zip(x.shape, *keys.values(), strict=True)])
    value = None if value is None else fitted(value, x.dtype)
    return run("pad_axes", {"y": y}, x=x, mode=mode, value=value, **keys) if x.dim() else y.copy_(x)


def pad_backward(mode: str, dy: Tensor, x: Tensor, amounts: Ints) -> Tensor:
    return run("pad_axes_grad", {"dx": empty_image(x, x.shape)}, dy=dy, mode=mode, **pad_keys(x, amounts))


lowers("constant_pad_nd")(partial(pad, "constant"))
for name, mode in (("reflection", "reflect"), ("replication", "replicate")):
    lowers(*(f"{name}_pad{rank}d" for rank in (1, 2, 3)))(partial(pad, mode))
    lowers(*(f"{name}_pad{rank}d_backward" for rank in (1, 2, 3)))(partial(pad_backward, mode))


@lowers("slice_backward")
def slice_backward(dy: Tensor, sizes: Ints, dim: int, start: int, end: int, step: int) -> Tensor:
    if not dy.numel() or not dy.is_floating_point():
        return dy.new_zeros(sizes).slice_scatter(dy, dim, start, end, step)
    starts, steps = [0] * len(sizes), [1] * len(sizes)
    starts[dim], steps[dim] = range(sizes[dim])[start:end].start, step
    return run("slice_grad", {"dx": dy.new_empty(sizes)}, dy=dy, start=starts, step=steps)


@lowers("select_backward")
def select_backward(dy: Tensor, sizes: Ints, dim: int, index: int) -> Tensor:
    return slice_backward(dy.unsqueeze(dim), sizes, dim, index % sizes[dim], index % sizes[dim] + 1, 1)


@lowers("unfold_backward")
def unfold_backward(dy: Tensor, sizes: Ints, dim: int, size: int, step: int) -> Tensor:
    dx = dy.new_zeros(sizes)
    if not sizes:
        return dx + dy.sum()
    axis = axis_of(dx, dim)
    places = counted(dy, sizes[axis]).unfold(0, size, step).flatten()
    return dx.index_add(axis, places, dy.movedim(-1, axis + 1).flatten(axis, axis + 1))


def column_keys(window: Ints, dilation: Ints, pad: Ints, stride: Ints) -> dict[str, Ints]:
    return {"window": window, "dilation": dilation, "pad": pad, "stride": stride}


@lowers("im2col")
def to_columns(x: Tensor, *options: Ints) -> Tensor:
    keys = {"x": batched(x, 2), **column_keys(*options)}
    y = run("unfold", {"y": x.new_empty(inferred("unfold", "y", **keys))}, **keys)
    return y if x.dim() == 4 else y.squeeze(0)


@lowers("col2im")
def from_columns(x: Tensor, sizes: Ints, window: Ints, *options: Ints) -> Tensor:
    columns = batched(x, 1)
    y = x.new_empty(len(columns), columns.shape[1] // (window[0] * window[1]), *sizes)
    run("fold", {"y": y}, x=columns, **column_keys(window, *options))
    return y if x.dim() == 3 else y.squeeze(0)


def halves(x: Tensor, dim: int) -> dict[str, Tensor]:
    require(x.dim() and x.size(dim) % 2 == 0, f"Halving dimension must be even, but the sizes are {list(x.shape)}")
    return dict(zip(("value", "gate"), x.tensor_split(2, dim), strict=True))


lowers("glu")(lambda x, dim: compute("value * sigmoid(gate)", **halves(x, dim)))


@lowers("glu_backward")
def glu_backward(dy: Tensor, x: Tensor, dim: int) -> Tensor:
    dx = x.new_empty(x.shape)
    formula = "open = sigmoid(gate); y = dy * open; y1 = y * value * (1 - open)"
    compute_into(list(halves(dx, dim).values()), formula, x.dtype, dy=dy, **halves(x, dim))
    return dx
