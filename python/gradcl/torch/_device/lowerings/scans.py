"""Cumulative operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ..doubles import has_float64
from ..expressions import compute
from ..launching import axis_of, run, with_axis
from ..registry import lowers
from .creation import counted
from .reductions import for_total

Parts = list[Tensor]


def scan_by_doubling(parts: Parts, axis: int, combine: Callable[[Parts, Parts], Parts]) -> Parts:
    """For what gradcl's scan lacks. Each round combines an element with the one twice as far back as before."""
    size, reach = parts[0].shape[axis], 1
    while reach < size:
        earlier, later = ([part.narrow(axis, start, size - reach) for part in parts] for start in (0, reach))
        parts = [
            torch.cat([old.narrow(axis, 0, reach), new], axis)
            for old, new in zip(parts, combine(earlier, later), strict=True)
        ]
        reach *= 2
    return parts


def scan_with(function: Callable[[Tensor, Tensor], Tensor], x: Tensor, dim: int) -> Tensor:
    (y,) = scan_by_doubling([with_axis(x)], axis_of(x, dim), lambda earlier, later: [function(*earlier, *later)])
    return y.reshape(x.shape).clone(memory_format=torch.contiguous_format)


def scan(function: str, x: Tensor, dim: int, dtype: torch.dtype | None) -> Tensor:
    x, dtype = for_total(x, dtype)
    if dtype in (torch.float64, torch.bool):
        return scan_with(torch.add if function == "sum" else torch.mul, x, dim)
    y = x.new_empty(x.shape, dtype=dtype)
    run("scan", {"y": with_axis(y)}, x=with_axis(x), function=function, axis=axis_of(x, dim))
    return y


@lowers("_logcumsumexp")
def log_scan(x: Tensor, dim: int) -> Tensor:
    """Its gradient takes differences of the results, so each is rounded once where the device can do that."""
    if x.is_meta:
        raise NotImplementedError("its type depends on the device")
    return scan_with(torch.logaddexp, x.double() if has_float64(x.device) else x.float(), dim).to(x.dtype)


def running_extreme(comparison: str, x: Tensor, values: Tensor, indices: Tensor, dim: int) -> None:
    def combine(earlier: Parts, later: Parts) -> Parts:
        wins = compute(f"logical_or(is_nan(new), {comparison}(new, old))", torch.bool, new=later[0], old=earlier[0])
        return [torch.where(wins, new, old) for old, new in zip(earlier, later, strict=True)]

    axis, x = axis_of(x, dim), with_axis(x)
    places = counted(x, x.shape[axis]).view(-1, *[1] * (x.dim() - axis - 1)).expand(x.shape)
    for out, found in zip((values, indices), scan_by_doubling([x, places], axis, combine), strict=True):
        with_axis(out).copy_(found)


lowers("cumsum")(partial(scan, "sum"))
lowers("cumprod")(partial(scan, "product"))
lowers("_cummax_helper")(partial(running_extreme, "greater_equal"))
lowers("_cummin_helper")(partial(running_extreme, "less_equal"))
