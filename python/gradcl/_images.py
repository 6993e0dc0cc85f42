"""Grids, regions, and more kinds of pooling and normalisation: see docs/images.md.

A `size` has the result's spatial sizes, or one for all.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._library import InvalidArgumentError
from ._movement import _typed
from ._operators import A, Array, Ints, Storage, Window, _all, _one
from ._rows import _some
from ._signatures import FLOAT_TYPES
from ._types import name_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Grid(Storage, total=False):
    mode: Literal["linear", "nearest", "cubic"]
    outside: Literal["zero", "border", "reflect"]
    align_corners: bool


class Regions(Storage, total=False):
    height_scale: float
    width_scale: float


class Align(Regions, total=False):
    mode: Literal["linear", "nearest"]
    maximum: bool
    min_samples: int
    max_samples: int
    input_offset: float
    output_offset: float
    align_corners: bool
    min_size: float
    outside_value: float


class Indexed(Storage, total=False):
    index_scope: Literal["tensor", "plane"]


class LpPool(Window, total=False):
    ceil: bool


class Normalize(Storage, total=False):
    epsilon: float


class MeanVariance(Normalize, total=False):
    moments: Literal["both", "mean", "squares"]


class LocalResponse(Storage, total=False):
    alpha: float
    beta: float
    shift: float
    spatial: bool


def _resized(x: Array, size: Ints) -> tuple[int, ...]:
    shape, sizes = np.shape(x), np.ravel(size).tolist()
    if len(shape) < 3 or len(sizes) not in (1, len(shape) - 2):
        raise InvalidArgumentError(f"x is {shape} and size is {size}; it needs 1 value, or one for each spatial axis")
    return (*shape[:2], *(sizes * (len(shape) - 2) if len(sizes) == 1 else sizes))


def _binned(x: Array, regions: Array, size: Ints) -> tuple[int, ...]:
    if np.shape(regions)[1:] != (4,):
        raise InvalidArgumentError(f"regions is {np.shape(regions)}; each row must be left, top, right and bottom")
    return (np.shape(regions)[0], *_resized(x, size)[1:])


def _as_coordinates(coordinates: Array, options: Any) -> Any:
    """Their gradient has their type, which may be wider than the image's."""
    name = name_of(coordinates.dtype) if hasattr(coordinates, "dtype") else None
    return {"type": name if name in FLOAT_TYPES else "f32"} | options


def grid_sample(x: A, grid: Array, **options: Unpack[Grid]) -> A:
    """The grid is (N, y's spatial axes..., coordinates), from -1 to 1 and starting with that along x's last axis."""
    result: A = _one("grid_sample", "y", {"x": x, "grid": grid}, options)
    return result


def grid_sample_grad_input(dy: A, grid: Array, x_shape: Sequence[int], **options: Unpack[Grid]) -> A:
    result: A = _one("grid_sample_grad_input", "dx", {"dy": dy, "grid": grid}, options, x=x_shape)
    return result


def grid_sample_grad_grid(dy: A, x: Array, grid: Array, **options: Unpack[Grid]) -> A:
    result: A = _one("grid_sample_grad_grid", "dgrid", {"dy": dy, "x": x, "grid": grid}, _as_coordinates(grid, options))
    return result


def roi_align(x: A, regions: Array, batch_indices: Array, size: Ints, **options: Unpack[Align]) -> A:
    """A region is a row of left, top, right and bottom. The defaults are those of torchvision with aligned=True."""
    arrays = {"x": x, "regions": regions, "batch_indices": batch_indices}
    result: A = _one("roi_align", "y", arrays, options, y=_binned(x, regions, size))
    return result


def roi_align_grad_input(
    dy: A, x: Array | tuple[int, ...], regions: Array, batch_indices: Array, **options: Unpack[Align]
) -> A:
    """Without `maximum`, x's shape as a tuple will do."""
    shape = x if isinstance(x, tuple) else np.shape(x)
    values = x if options.get("maximum") and not isinstance(x, tuple) else None
    arrays = {"dy": dy, "x": values, "regions": regions, "batch_indices": batch_indices}
    result: A = _one("roi_align_grad_input", "dx", arrays, options, x=shape)
    return result


def roi_align_grad_regions(dy: A, x: Array, regions: Array, batch_indices: Array, **options: Unpack[Align]) -> A:
    arrays = {"dy": dy, "x": x, "regions": regions, "batch_indices": batch_indices}
    result: A = _one("roi_align_grad_regions", "dregions", arrays, _as_coordinates(regions, options))
    return result


def roi_pool(x: A, regions: Array, batch_indices: Array, size: Ints, **options: Unpack[Regions]) -> A:
    """A region is a row of left, top, right and bottom."""
    arrays = {"x": x, "regions": regions, "batch_indices": batch_indices}
    result: A = _one("roi_pool", "y", arrays, options, y=_binned(x, regions, size))
    return result


def roi_pool_with_indices(
    x: A, regions: Array, batch_indices: Array, size: Ints, **options: Unpack[Regions]
) -> tuple[A, A]:
    """y, and where each winner was."""
    arrays = {"x": x, "regions": regions, "batch_indices": batch_indices}
    result: tuple[A, A] = _all("roi_pool", ("y", "indices"), arrays, options, y=_binned(x, regions, size), indices=True)
    return result


def roi_pool_grad(dy: A, indices: Array, x_shape: Sequence[int], **options: Unpack[Regions]) -> A:
    result: A = _one("roi_pool_grad", "dx", {"dy": dy, "indices": indices}, options, x=x_shape)
    return result


def adaptive_avg_pool(x: A, size: Ints, **options: Unpack[Storage]) -> A:
    result: A = _one("adaptive_avg_pool", "y", {"x": x}, options, y=_resized(x, size))
    return result


def adaptive_avg_pool_grad(dy: A, x_shape: Sequence[int], **options: Unpack[Storage]) -> A:
    result: A = _one("adaptive_avg_pool_grad", "dx", {"dy": dy}, options, x=x_shape)
    return result


def adaptive_max_pool(x: A, size: Ints, **options: Unpack[Storage]) -> A:
    result: A = _one("adaptive_max_pool", "y", {"x": x}, options, y=_resized(x, size))
    return result


def adaptive_max_pool_with_indices(x: A, size: Ints, **options: Unpack[Indexed]) -> tuple[A, A]:
    """y, and where each winner was."""
    keys = {"y": _resized(x, size), "indices": True}
    result: tuple[A, A] = _all("adaptive_max_pool", ("y", "indices"), {"x": x}, options, **keys)
    return result


def adaptive_max_pool_grad(dy: A, indices: Array, x_shape: Sequence[int], **options: Unpack[Indexed]) -> A:
    result: A = _one("adaptive_max_pool_grad", "dx", {"dy": dy, "indices": indices}, options, x=x_shape)
    return result


def lp_pool(x: A, window: Ints, power: float = 2, **options: Unpack[LpPool]) -> A:
    """The stride is 1 unless it is given."""
    result: A = _one("lp_pool", "y", {"x": x}, options, window=window, power=power)
    return result


def lp_pool_grad(dy: A, x: Array, window: Ints, power: float = 2, **options: Unpack[LpPool]) -> A:
    result: A = _one("lp_pool_grad", "dx", {"dy": dy, "x": x}, options, window=window, power=power)
    return result


def max_unpool(x: A, indices: Array, size: Ints, **options: Unpack[Indexed]) -> A:
    """0, but for each x at its index. `index_scope` is that of the pooling."""
    result: A = _one("max_unpool", "y", {"x": x, "indices": indices}, _typed(options), y=_resized(x, size))
    return result


def max_unpool_grad(dy: A, indices: Array, **options: Unpack[Indexed]) -> A:
    result: A = _one("max_unpool_grad", "dx", {"dy": dy, "indices": indices}, options, x=np.shape(indices))
    return result


def lp_normalize(x: A, axes: Ints | None, power: float = 2, **options: Unpack[Normalize]) -> A:
    """Over `axes`; None is every axis."""
    result: A = _one("lp_normalize", "y", {"x": x}, options, axes=_some(axes), power=power)
    return result


def lp_normalize_grad(dy: A, x: Array, axes: Ints | None, power: float = 2, **options: Unpack[Normalize]) -> A:
    result: A = _one("lp_normalize_grad", "dx", {"dy": dy, "x": x}, options, axes=_some(axes), power=power)
    return result


def mean_variance_norm(x: A, axes: Ints | None, **options: Unpack[MeanVariance]) -> A:
    """Over `axes`; None is every axis."""
    result: A = _one("mean_variance_norm", "y", {"x": x}, options, axes=_some(axes))
    return result


def mean_variance_norm_grad(dy: A, x: Array, axes: Ints | None, **options: Unpack[MeanVariance]) -> A:
    result: A = _one("mean_variance_norm_grad", "dx", {"dy": dy, "x": x}, options, axes=_some(axes))
    return result


def local_response_norm(x: A, size: int, **options: Unpack[LocalResponse]) -> A:
    """Here `size` is the window's. `shift` is PyTorch's k."""
    result: A = _one("local_response_norm", "y", {"x": x}, options, size=size)
    return result


def local_response_norm_grad(dy: A, x: Array, size: int, **options: Unpack[LocalResponse]) -> A:
    result: A = _one("local_response_norm_grad", "dx", {"dy": dy, "x": x}, options, size=size)
    return result
