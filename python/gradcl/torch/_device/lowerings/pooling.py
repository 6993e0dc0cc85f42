"""Pooling and unpooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..faults import check_indices
from ..launching import inferred, require, run
from ..registry import lowers
from .images import batched, empty_image, unbatched

Ints = Sequence[int]
PLANE = {"index_scope": "plane"}


def window_keys(rank: int, window: Ints, stride: Ints, pad: Ints, ceil: bool) -> dict[str, Any]:
    lists = {"window": window, "stride": stride or window, "pad_begin": pad, "pad_end": pad}
    keys: dict[str, Any] = {key: list(values) * (rank if len(values) == 1 else 1) for key, values in lists.items()}
    is_inside = all(amount <= size // 2 for amount, size in zip(keys["pad_end"], keys["window"], strict=False))
    require(is_inside, f"pad should be at most half of the kernel size, but got pad={pad} and kernel_size={window}")
    return keys | {"ceil": ceil}


def find_winners(op: str, x: Tensor, image: Tensor, sizes: Ints, **keys: Any) -> tuple[Tensor, Tensor]:
    y, indices = empty_image(image, sizes), empty_image(image, sizes, dtype=torch.int64)
    run(op, {"y": y, "indices": indices}, x=image, **keys, **PLANE)
    return unbatched(y, x), unbatched(indices, x)


def run_gradient(op: str, rank: int, dy: Tensor, x: Tensor, **keys: Any) -> Tensor:
    image = batched(x, rank)
    return unbatched(run(op, {"dx": empty_image(image, image.shape)}, dy=batched(dy, rank), **keys), x)


def max_pool(
    rank: int, x: Tensor, window: Ints, stride: Ints, pad: Ints, dilation: Ints, ceil: bool
) -> tuple[Tensor, Tensor]:
    keys, image = window_keys(rank, window, stride, pad, ceil) | {"dilation": dilation}, batched(x, rank)
    return find_winners("max_pool", x, image, inferred("max_pool", "y", x=image, **keys), **keys)


def max_pool_backward(
    rank: int, dy: Tensor, x: Tensor, window: Ints, stride: Ints, pad: Ints, dilation: Ints, ceil: bool, indices: Tensor
) -> Tensor:
    keys = window_keys(rank, window, stride, pad, ceil) | {"dilation": dilation} | PLANE
    return run_gradient("max_pool_grad", rank, dy, x, indices=batched(indices, rank), **keys)


def average_keys(
    image: Tensor, window: Ints, stride: Ints, pad: Ints, ceil: bool, include_pad: bool, divisor: int | None
) -> tuple[dict[str, Any], Ints, float]:
    """With the result's sizes, and the factor that turns an average into a sum over `divisor`."""
    keys = window_keys(image.dim() - 2, window, stride, pad, ceil) | {"include_pad": include_pad}
    sizes = inferred("avg_pool", "y", x=image, **keys)
    if divisor is None:
        return keys, sizes, 1
    require(divisor, "divisor must be not zero")
    axes = zip(image.shape[2:], sizes[2:], keys["window"], keys["stride"], keys["pad_begin"], strict=True)
    reaches = [max((count - 1) * step + taps - size - begin, 0) for size, count, taps, step, begin in axes]
    return keys | {"pad_end": reaches, "ceil": False, "include_pad": True}, sizes, math.prod(keys["window"]) / divisor


def avg_pool(rank: int, x: Tensor, *options: Any) -> Tensor:
    image = batched(x, rank)
    keys, sizes, factor = average_keys(image, *options)
    y = unbatched(run("avg_pool", {"y": empty_image(image, sizes)}, x=image, **keys), x)
    return y if factor == 1 else y * factor


def avg_pool_backward(rank: int, dy: Tensor, x: Tensor, *options: Any) -> Tensor:
    keys, _, factor = average_keys(batched(x, rank), *options)
    return run_gradient("avg_pool_grad", rank, dy if factor == 1 else dy * factor, x, **keys)


def adaptive_avg_pool(rank: int, x: Tensor, sizes: Ints) -> Tensor:
    image = batched(x, rank)
    return unbatched(run("adaptive_avg_pool", {"y": empty_image(image, (*image.shape[:2], *sizes))}, x=image), x)


def adaptive_avg_pool_backward(rank: int, dy: Tensor, x: Tensor) -> Tensor:
    return run_gradient("adaptive_avg_pool_grad", rank, dy, x) if dy.numel() else torch.zeros_like(x)


def adaptive_max_pool(rank: int, x: Tensor, sizes: Ints) -> tuple[Tensor, Tensor]:
    image = batched(x, rank)
    return find_winners("adaptive_max_pool", x, image, (*image.shape[:2], *sizes))


def adaptive_max_pool_backward(rank: int, dy: Tensor, x: Tensor, indices: Tensor) -> Tensor:
    return run_gradient("adaptive_max_pool_grad", rank, dy, x, indices=batched(indices, rank), **PLANE)


def max_unpool(rank: int, x: Tensor, indices: Tensor, sizes: Ints, *_: Ints) -> Tensor:
    require(indices.shape == x.shape, f"expected indices of sizes {list(x.shape)}, but got {list(indices.shape)}")
    check_indices("max_unpool", indices, math.prod(sizes))
    image = batched(x, rank)
    y = empty_image(image, (*image.shape[:2], *sizes))
    return unbatched(run("max_unpool", {"y": y}, x=image, indices=batched(indices, rank), **PLANE), x)


BY_RANK: dict[str, Callable[..., Any]] = {
    "max_pool{}d_with_indices": max_pool,
    "max_pool{}d_with_indices_backward": max_pool_backward,
    "avg_pool{}d": avg_pool,
    "avg_pool{}d_backward": avg_pool_backward,
    "_adaptive_avg_pool{}d": adaptive_avg_pool,
    "_adaptive_avg_pool{}d_backward": adaptive_avg_pool_backward,
    "adaptive_max_pool{}d": adaptive_max_pool,
    "adaptive_max_pool{}d_backward": adaptive_max_pool_backward,
    "max_unpool{}d": max_unpool,
}
for name, function in BY_RANK.items():
    for rank in (2, 3):
        lowers(name.format(rank))(partial(function, rank))
