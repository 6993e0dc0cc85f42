"""Resizing images, and sampling them on grids."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._functional import NEAREST_MODES
from ..launching import require, require_same_type, run
from ..registry import lowers
from .images import empty_image

Ints = Sequence[int]
ANTIALIASED = {"antialias": True, "exclude_outside": True}
FILTERS: dict[str, dict[str, Any]] = {
    **{f"upsample_nearest{rank}d": NEAREST_MODES["nearest"] for rank in (1, 2, 3)},
    **{f"_upsample_nearest_exact{rank}d": NEAREST_MODES["nearest-exact"] for rank in (1, 2, 3)},
    **{f"upsample_{name}": {"mode": "linear"} for name in ("linear1d", "bilinear2d", "trilinear3d")},
    "upsample_bicubic2d": {"mode": "cubic"},
    "_upsample_bilinear2d_aa": {"mode": "linear", **ANTIALIASED},
    "_upsample_bicubic2d_aa": {"mode": "cubic", "cubic_slope": -0.5, **ANTIALIASED},
}


def resampling_keys(kind: dict[str, Any], before: Ints, after: Ints, options: Sequence[Any]) -> dict[str, Any]:
    """`options` are align_corners, unless the filter is a nearest one, and then a scale or None for each axis."""
    require(all(before[2:]) and all(after[2:]), f"cannot resize {list(before)} to {list(after)}")
    scales = options[1:] if "mode" in kind else options
    if "mode" in kind and options[0]:
        if "antialias" not in kind:
            return kind | {"coords": "align_corners"}
        if any(old != new and 1 in (old, new) for old, new in zip(before, after, strict=True)):
            raise NotImplementedError("gradcl cannot antialias with align_corners to or from a single pixel")
        # PyTorch's antialiasing takes only the scale from the corners.
        return kind | {
            "scale": [1 if old == new else (new - 1) / (old - 1) for old, new in zip(before, after, strict=True)]
        }
    if not any(scales):
        return kind
    # PyTorch ignores the scale of an axis that keeps its size, or that its plain nearest filter doubles.
    ratios = (1, 2) if kind.get("round") == "floor" else (1,) if kind.get("mode") == "linear" else ()
    axes = zip(before[2:], after[2:], scales, strict=True)
    return kind | {
        "scale": [1, 1, *(new / old if not scale or new / old in ratios else scale for old, new, scale in axes)]
    }


def resize(kind: dict[str, Any], x: Tensor, sizes: Ints, *options: Any) -> Tensor:
    require(x.dim() == len(sizes) + 2, f"cannot resize {list(x.shape)} to {list(sizes)}")
    if x.dtype == torch.uint8:
        y = resize(kind, x.float(), sizes, *options)
        return y.round_().clamp_(0, 255).to(x.dtype)
    y = empty_image(x, (*x.shape[:2], *sizes))
    return run("resample", {"y": y}, x=x, **resampling_keys(kind, x.shape, y.shape, options))


def resize_backward(kind: dict[str, Any], dy: Tensor, _: Ints, sizes: Ints, *options: Any) -> Tensor:
    return run(
        "resample_grad", {"dx": empty_image(dy, sizes)}, dy=dy, **resampling_keys(kind, sizes, dy.shape, options)
    )


for name, kind in FILTERS.items():
    lowers(f"{name}.default")(partial(resize, kind))
    lowers(f"{name}_backward.default")(partial(resize_backward, kind))


def grid_keys(mode: int, outside: int, align_corners: bool) -> dict[str, Any]:
    names = {"mode": ("linear", "nearest", "cubic")[mode], "outside": ("zero", "border", "reflect")[outside]}
    return names | {"align_corners": align_corners}


@lowers("grid_sampler_2d", "grid_sampler_3d")
def grid_sample(x: Tensor, grid: Tensor, *options: Any) -> Tensor:
    require_same_type(x, grid)
    return run(
        "grid_sample", {"y": x.new_empty(*x.shape[:2], *grid.shape[1:-1])}, x=x, grid=grid, **grid_keys(*options)
    )


@lowers("grid_sampler_2d_backward", "grid_sampler_3d_backward")
def grid_sample_backward(dy: Tensor, x: Tensor, grid: Tensor, *options: Any) -> tuple[Tensor | None, Tensor]:
    keys = {"dy": dy, "grid": grid, **grid_keys(*options[:-1])}
    dx = run("grid_sample_grad_input", {"dx": x.new_empty(x.shape)}, **keys) if options[-1][0] else None
    return dx, run("grid_sample_grad_grid", {"dgrid": grid.new_empty(grid.shape)}, x=x, **keys)
