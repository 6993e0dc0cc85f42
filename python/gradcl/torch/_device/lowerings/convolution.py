"""Convolutions and their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..launching import destination, inferred, require_same_type, run
from ..registry import lowers
from .images import empty_image, is_last

Ints = Sequence[int]
LEAST_CHANNELS_LAST = 8  # in a graph; see docs/graph.md


def describe(
    stride: Ints, pad: Ints, dilation: Ints, transposed: bool, output_pad: Ints, groups: int
) -> tuple[str, dict[str, Any]]:
    keys = {"stride": stride, "pad": pad, "dilation": dilation, "groups": groups}
    return ("conv_transpose", keys | {"output_pad": output_pad}) if transposed else ("conv", keys)


def gives_last(x: Tensor, w: Tensor, sizes: Ints) -> bool:
    """In a graph, any other layout than its own choice would cost a copy of each result that is saved."""
    return sizes[1] >= LEAST_CHANNELS_LAST if destination.graph else is_last(x) or is_last(w)


@lowers("convolution", "convolution_overrideable")
def convolution(x: Tensor, w: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    require_same_type(x, w, bias)
    op, keys = describe(*options)
    sizes = inferred(op, "y", x=x, w=w, **keys)
    y = empty_image(x, sizes, gives_last(x, w, sizes))
    if bias is not None and bias.shape != y.shape[1:2]:
        raise RuntimeError(f"expected a bias of {y.shape[1]} elements, but got sizes {list(bias.shape)}")
    return run(op, {"y": y}, x=x, w=w, bias=bias, **keys)


@lowers("convolution_backward")
def convolution_backward(dy: Tensor, x: Tensor, w: Tensor, _: Ints | None, *options: Any) -> tuple[Tensor | None, ...]:
    (op, keys), wanted = describe(*options[:-1]), options[-1]
    dx = dw = dbias = None
    if wanted[0]:
        dx = run(f"{op}_grad_input", {"dx": empty_image(x, x.shape, gives_last(x, w, x.shape))}, dy=dy, w=w, **keys)
    if wanted[1]:
        dbias = dy.new_empty(dy.shape[1]) if wanted[2] else None
        dw = run(f"{op}_grad_weight", {"dw": empty_image(w, w.shape), "dbias": dbias}, x=x, dy=dy, **keys)
    elif wanted[2]:
        dbias = dy.sum([0, *range(2, dy.dim())])
    return dx, dw, dbias
