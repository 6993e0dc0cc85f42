"""Saying, in a graph's reshapes, slices, transpositions and broadcasts, what a tensor's strides say."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor

from ..launching import is_same_view
from .graphs import Graph


class Value:
    """A value of a graph with its sizes. Steps that would change nothing are left out, since they hinder fusion."""

    def __init__(self, graph: Graph, number: int, sizes: Sequence[int]) -> None:
        self.graph, self.number, self.sizes = graph, number, list(sizes)

    def resized(self, kind: str, sizes: Sequence[int]) -> Value:
        return (
            self if list(sizes) == self.sizes else Value(self.graph, self.graph.view(kind, self.number, sizes), sizes)
        )

    def transposed(self, axes: Sequence[int]) -> Value:
        if list(axes) == sorted(axes):
            return self
        return Value(self.graph, self.graph.view("transpose", self.number, axes), [self.sizes[axis] for axis in axes])

    def sliced(self, starts: Sequence[int], sizes: Sequence[int]) -> Value:
        keys = {"start": ",".join(map(str, starts)), "y": "x".join(map(str, sizes))}
        return Value(self.graph, self.graph.add("slice", keys, {"x": self.number}, ["y"])[0], sizes)


def memory_order(x: Tensor) -> list[int]:
    """From the outermost axis."""
    return list(range(x.dim())) if x.is_contiguous() else sorted(range(x.dim()), key=lambda axis: -x.stride(axis))


def is_whole(x: Tensor) -> bool:
    """Whether it has each element of its storage once."""
    return bool(x.permute(memory_order(x)).is_contiguous() and x.nbytes == x.untyped_storage().nbytes())


def view_of(whole: Tensor, value: Value, view: Tensor) -> Value:
    """`value` holds `whole`, which fills the storage that `view` is in."""
    if is_same_view(whole, view):
        return value
    if view.dtype != whole.dtype:
        raise NotImplementedError("a graph cannot read a tensor's bits as another type")
    value, order = value.transposed(memory_order(whole)), memory_order(view)
    lengths = [view.shape[axis] if view.stride(axis) else 1 for axis in order]
    if math.prod(lengths) < whole.numel():
        steps = [
            whole.numel(),
            *(view.stride(axis) for axis, length in zip(order, lengths, strict=True) if length > 1),
            1,
        ]
        grid = [outer // inner for outer, inner in pairwise(steps)]
        starts = [view.storage_offset() % outer // inner for outer, inner in pairwise(steps)]
        taken = [*(length for length in lengths if length > 1), 1]
        if math.prod(grid) != whole.numel() or any(
            start + length > size for start, length, size in zip(starts, taken, grid, strict=True)
        ):
            raise NotImplementedError("these strides are not those of a slice")
        value = value.resized("reshape", grid).sliced(starts, taken)
    elif not is_whole(view.as_strided(lengths, [view.stride(axis) for axis in order])):
        raise NotImplementedError("this view overlaps itself")
    value = value.resized("reshape", lengths).transposed([order.index(axis) for axis in range(view.dim())])
    return value.resized("broadcast", view.shape)
