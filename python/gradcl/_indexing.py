"""Operators that read or write indices: see docs/indexing.md."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import DTypeLike

from ._device import first_rows
from ._movement import _typed
from ._operators import A, Array, Storage, _all, _one
from ._run import call
from ._types import type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Gather(Storage, total=False):
    form: Literal["axis", "elements", "nd"]
    clamp: bool


class Scatter(Gather, total=False):
    combine: Literal["replace", "add", "multiply", "min", "max"]


def gather(x: A, indices: Array, axis: int = 0, **options: Unpack[Gather]) -> A:
    """NumPy's take. With form="elements" it is PyTorch's gather, and with form="nd" ONNX's GatherND."""
    result: A = _one("gather", "y", {"x": x, "indices": indices}, _typed(options), axis=axis)
    return result


def gather_grad(dy: A, indices: Array, x_shape: Sequence[int], axis: int = 0, **options: Unpack[Gather]) -> A:
    result: A = _one("gather_grad", "dx", {"dy": dy, "indices": indices}, options, x=x_shape, axis=axis)
    return result


def scatter(x: A, indices: Array, updates: Array, axis: int = 0, **options: Unpack[Scatter]) -> A:
    """A copy of x, with `updates` in the places that `gather` would read. form="elements" is PyTorch's scatter."""
    result: A = _one("scatter", "y", {"x": x, "indices": indices, "updates": updates}, _typed(options), axis=axis)
    return result


def scatter_grad(dy: A, indices: Array, axis: int = 0, **options: Unpack[Scatter]) -> tuple[A, A]:
    """dx and dupdates, for a scatter that replaces or adds."""
    arrays = {"dy": dy, "indices": indices}
    result: tuple[A, A] = _all("scatter_grad", ("dx", "dupdates"), arrays, options, x=np.shape(dy), axis=axis)
    return result


def one_hot(indices: A, classes: int, axis: int = -1, dtype: DTypeLike = "f32") -> A:
    """`axis` is the result's new one."""
    result: A = _one("one_hot", "y", {"indices": indices}, {"classes": classes, "axis": axis, "type": type_name(dtype)})
    return result


def sort(x: A, axis: int = -1, descending: bool = False, **options: Unpack[Storage]) -> tuple[A, A]:
    """The values and their indices. Equal values keep their order, and NaN is the largest."""
    result: tuple[A, A] = _all("sort", ("y", "indices"), {"x": x}, _typed(options), axis=axis, descending=descending)
    return result


def top_k(x: A, k: int, axis: int = -1, smallest: bool = False, **options: Unpack[Storage]) -> tuple[A, A]:
    """The k largest values, in order, and their indices."""
    result: tuple[A, A] = _all("top_k", ("y", "indices"), {"x": x}, _typed(options), k=k, axis=axis, smallest=smallest)
    return result


def sort_grad(dy: A, indices: Array, axis: int = -1, **options: Unpack[Storage]) -> A:
    return gather_grad(dy, indices, np.shape(dy), axis, form="elements", **options)


def top_k_grad(dy: A, indices: Array, x_shape: Sequence[int], axis: int = -1, **options: Unpack[Storage]) -> A:
    return gather_grad(dy, indices, x_shape, axis, form="elements", **options)


def nonzero(x: A) -> A:
    """A row of coordinates for each element that is not 0, as in PyTorch. It waits for the device to count them."""
    found = call("nonzero", {"x": x}, {})
    result: A = first_rows(found["indices"], int(np.asarray(found["count"])[0]))
    return result
