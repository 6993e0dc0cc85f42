"""Operators that move elements of any type: see docs/movement.md."""

from __future__ import annotations

import builtins
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._library import InvalidArgumentError
from ._operators import A, Ints, Storage, Window, _one
from ._rows import _some
from ._run import call, text_of
from ._signatures import FLOAT_TYPES, signature_of
from ._types import name_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Number = float | np.generic
Bounds = int | Sequence[int | None] | None
Edge = Literal["constant", "replicate", "reflect", "symmetric", "wrap"]
MOST_PARTS = len(signature_of("join").tensors) - 1


class Blocks(Storage, total=False):
    order: Literal["pixel_major", "channel_major"]


def _number(value: Number) -> str:
    """As text, since the cache of operators would take -0.0 for 0."""
    return text_of("value", value.item() if isinstance(value, np.generic) else value)


def _typed(options: Any, outputs: Sequence[str] = ("y",)) -> Any:
    """In the lines of these operators, `type` does not reach y."""
    return options | {f"{name}.type": options["type"] for name in outputs} if "type" in options else options


def _slice_keys(shape: Sequence[int], start: Bounds, stop: Bounds, step: Bounds, axes: Ints | None) -> dict[str, Any]:
    rank = len(shape)
    named: list[int] = list(range(rank)) if axes is None else np.ravel(axes).tolist()
    if not all(-rank <= axis < rank for axis in named) or len({axis % rank for axis in named}) < len(named):
        raise InvalidArgumentError(f"axes is {axes}; it must name different ones of x's {rank} axes")
    lists = []
    for name, bounds in (("start", start), ("stop", stop), ("step", step)):
        values = np.array(bounds, object).ravel().tolist()
        if len(values) not in (1, len(named)):
            raise InvalidArgumentError(f"{name} has {len(values)} values; it needs 1, or one for each axis in {named}")
        lists.append(values * len(named) if len(values) == 1 else values)
    if 0 in lists[2]:
        raise InvalidArgumentError(f"step is {step}; it must not be 0")
    picks = [range(size) for size in shape]
    for axis, *ends in zip(named, *lists, strict=True):
        picks[axis] = picks[axis][builtins.slice(*ends)]
    return {
        "y": tuple(map(len, picks)),
        "start": tuple(pick.start if pick else 0 for pick in picks) or None,
        "step": tuple(pick.step if len(pick) > 1 else 1 for pick in picks) or None,
    }


def slice(
    x: A,
    start: Bounds = None,
    stop: Bounds = None,
    step: Bounds = None,
    axes: Ints | None = None,
    **options: Unpack[Storage],
) -> A:
    """A copy of x[start:stop:step] along each of `axes`, or every axis."""
    result: A = _one("slice", "y", {"x": x}, _typed(options), **_slice_keys(np.shape(x), start, stop, step, axes))
    return result


def slice_grad(
    dy: A,
    x_shape: Sequence[int],
    start: Bounds = None,
    stop: Bounds = None,
    step: Bounds = None,
    axes: Ints | None = None,
    **options: Unpack[Storage],
) -> A:
    result: A = _one(
        "slice_grad", "dx", {"dy": dy}, options, x=x_shape, **_slice_keys(x_shape, start, stop, step, axes)
    )
    return result


def reverse(x: A, axes: Ints | None = None, **options: Unpack[Storage]) -> A:
    """Along `axes`, or every axis."""
    result: A = _one("reverse", "y", {"x": x}, _typed(options), axes=_some(axes))
    return result


def reverse_grad(dy: A, axes: Ints | None = None, **options: Unpack[Storage]) -> A:
    return reverse(dy, axes, **options)


def _repeats(shape: Sequence[int], repeats: Ints) -> tuple[int, ...] | None:
    counts = np.ravel(repeats).tolist()
    if len(counts) > len(shape):
        raise InvalidArgumentError(f"repeats is {repeats}, but x has only {len(shape)} axes")
    return (*[1] * (len(shape) - len(counts)), *counts) or None


def tile(x: A, repeats: Ints, **options: Unpack[Storage]) -> A:
    """As in NumPy, too few `repeats` are for the last axes."""
    result: A = _one("tile", "y", {"x": x}, _typed(options), repeats=_repeats(np.shape(x), repeats))
    return result


def tile_grad(dy: A, x_shape: Sequence[int], repeats: Ints, **options: Unpack[Storage]) -> A:
    result: A = _one("tile_grad", "dx", {"dy": dy}, options, x=x_shape, repeats=_repeats(x_shape, repeats))
    return result


def pad_axes(
    x: A, before: Ints = 0, after: Ints = 0, mode: Edge = "constant", value: Number = 0, **options: Unpack[Storage]
) -> A:
    """`before` and `after` have an amount for each axis, or one for all. A negative one crops."""
    keys = {"before": before, "after": after, "mode": mode, "value": _number(value)}
    result: A = _one("pad_axes", "y", {"x": x}, _typed(options), **keys)
    return result


def pad_axes_grad(
    dy: A,
    x_shape: Sequence[int],
    before: Ints = 0,
    after: Ints = 0,
    mode: Edge = "constant",
    **options: Unpack[Storage],
) -> A:
    result: A = _one("pad_axes_grad", "dx", {"dy": dy}, options, x=x_shape, before=before, after=after, mode=mode)
    return result


def _groups(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[first : first + MOST_PARTS] for first in range(0, len(items), MOST_PARTS)]


def _size_along(shape: Sequence[int], axis: int) -> int:
    if not -len(shape) <= axis < len(shape):
        raise InvalidArgumentError(f"axis is {axis}, but x has {len(shape)} axes")
    return shape[axis]


def _with_size(shape: Sequence[int], axis: int, size: int) -> tuple[int, ...]:
    return tuple(size if i == axis % len(shape) else own for i, own in enumerate(shape))


def join(parts: Sequence[A], axis: int = 0, **options: Unpack[Storage]) -> A:
    """Concatenates any number of parts. Mixed float32, float16 and bfloat16 give float32."""
    if not len(parts):
        raise InvalidArgumentError("parts is empty; there must be at least one")
    first = np.shape(parts[0])
    size = _size_along(first, axis)
    for i, shape in enumerate(map(np.shape, parts)):
        if len(shape) != len(first) or _with_size(shape, axis, size) != first:
            raise InvalidArgumentError(
                f"part {i} is {shape} and part 0 is {first}; they may differ only on axis {axis}"
            )
    types = {name_of(part.dtype) for part in parts if hasattr(part, "dtype")}
    if len(types) > 1 and types <= FLOAT_TYPES:
        options.setdefault("type", "f32")
    if len(parts) > MOST_PARTS:
        pieces: list[A] = [join(group, axis, **options) for group in _groups(parts)]
        return join(pieces, axis, **options)
    result: A = _one("join", "y", {f"x{i or ''}": part for i, part in enumerate(parts)}, _typed(options), axis=axis)
    return result


def split(x: A, sizes: Ints, axis: int = 0, **options: Unpack[Storage]) -> tuple[A, ...]:
    """As in PyTorch, `sizes` has each part's size, or is one size for all, of which the last part may fall short."""
    shape = np.shape(x)
    total = _size_along(shape, axis)
    lengths: list[int] = np.ravel(sizes).tolist()
    if np.ndim(sizes) == 0 and lengths[0] > 0:
        lengths = [min(lengths[0], total - first) for first in range(0, total or 1, lengths[0])]
    if min(lengths, default=-1) < 0 or sum(lengths) != total:
        raise InvalidArgumentError(f"sizes is {sizes}; they must not be negative, and must add up to {total}")
    if len(lengths) > MOST_PARTS:
        groups = _groups(lengths)
        pieces = zip(split(x, [sum(group) for group in groups], axis, **options), groups, strict=True)
        return tuple(part for piece, group in pieces for part in split(piece, group, axis, **options))
    shapes = {f"y{i or ''}": _with_size(shape, axis, length) for i, length in enumerate(lengths)}
    found = call("split", {"x": x}, _typed(options, list(shapes)) | shapes | {"axis": axis})
    return tuple(found[name] for name in shapes)


def join_grad(dy: A, sizes: Ints, axis: int = 0, **options: Unpack[Storage]) -> tuple[A, ...]:
    """`sizes` are the parts', along the axis."""
    return split(dy, sizes, axis, **options)


def split_grad(dy: Sequence[A], axis: int = 0, **options: Unpack[Storage]) -> A:
    return join(dy, axis, **options)


def space_to_depth(x: A, factor: int, **options: Unpack[Blocks]) -> A:
    """With order="channel_major", this is pixel unshuffle."""
    result: A = _one("space_to_depth", "y", {"x": x}, _typed(options), factor=factor)
    return result


def depth_to_space(x: A, factor: int, **options: Unpack[Blocks]) -> A:
    """With order="channel_major", this is pixel shuffle."""
    result: A = _one("depth_to_space", "y", {"x": x}, _typed(options), factor=factor)
    return result


def space_to_depth_grad(dy: A, factor: int, **options: Unpack[Blocks]) -> A:
    return depth_to_space(dy, factor, **options)


def depth_to_space_grad(dy: A, factor: int, **options: Unpack[Blocks]) -> A:
    return space_to_depth(dy, factor, **options)


def unfold(x: A, window: Ints, **options: Unpack[Window]) -> A:
    """From (N, C, spatial...) to (N, C * taps, windows)."""
    result: A = _one("unfold", "y", {"x": x}, options, window=window)
    return result


def fold(x: A, size: Sequence[int], window: Ints, **options: Unpack[Window]) -> A:
    """From (N, C * taps, windows) to (N, C, *size). It adds up where windows overlap."""
    shape = np.shape(x)
    sizes: list[int] = np.ravel(size).tolist()
    lengths: list[int] = np.ravel(window).tolist()
    taps = math.prod(lengths * len(sizes) if len(lengths) == 1 else lengths)
    if len(shape) != 3 or taps < 1 or shape[1] % taps:
        raise InvalidArgumentError(f"x is {shape}; it must be N x (C * taps) x windows, and a window has {taps} taps")
    result: A = _one("fold", "y", {"x": x}, options, y=(shape[0], shape[1] // taps, *sizes), window=window)
    return result


def unfold_grad(dy: A, x_shape: Sequence[int], window: Ints, **options: Unpack[Window]) -> A:
    return fold(dy, x_shape[2:], window, **options)


def fold_grad(dy: A, window: Ints, **options: Unpack[Window]) -> A:
    return unfold(dy, window, **options)


def band(
    x: A,
    lowest: int | None = None,
    highest: int | None = None,
    *,
    value: Number = 0,
    invert: bool = False,
    **options: Unpack[Storage],
) -> A:
    """Keeps the elements of the last two axes where lowest <= column - row <= highest, or with `invert` the others."""
    keys = {"lowest": lowest, "highest": highest, "value": _number(value), "invert": invert}
    result: A = _one("band", "y", {"x": x}, _typed(options), **keys)
    return result


def band_grad(
    dy: A, lowest: int | None = None, highest: int | None = None, *, invert: bool = False, **options: Unpack[Storage]
) -> A:
    return band(dy, lowest, highest, invert=invert, **options)


def triangle(x: A, offset: int = 0, *, upper: bool = False, value: Number = 0, **options: Unpack[Storage]) -> A:
    """NumPy's tril, or with `upper` its triu."""
    return band(x, offset if upper else None, None if upper else offset, value=value, **options)


def triangle_grad(dy: A, offset: int = 0, *, upper: bool = False, **options: Unpack[Storage]) -> A:
    return triangle(dy, offset, upper=upper, **options)


def diagonal(x: A, offset: int = 0, **options: Unpack[Storage]) -> A:
    """Of the last two axes."""
    result: A = _one("diagonal", "y", {"x": x}, _typed(options), offset=offset)
    return result


def diagonal_grad(dy: A, x_shape: Sequence[int], offset: int = 0, **options: Unpack[Storage]) -> A:
    result: A = _one("diagonal_grad", "dx", {"dy": dy}, options, x=x_shape, offset=offset)
    return result
