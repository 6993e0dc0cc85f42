"""Copies within a device, fills and ranges."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..expressions import broadcast_sizes, compute, compute_into, fitted, is_number, promoted, run_on_any_rank, widened
from ..faults import raise_later
from ..launching import TYPE_NAMES, is_same_view, require, run, type_name
from ..registry import lowers, prepare_out


def bits_of(x: Tensor) -> Tensor:
    return x.view({1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[x.element_size()])


def unflagged(x: Tensor) -> Tensor:
    x = x.conj() if x.is_conj() else x
    return torch._neg_view(x) if x.is_neg() else x


def parts_of(x: Tensor) -> list[Tensor]:
    return list(torch.view_as_real(x).unbind(-1)) if x.is_complex() else [x]


def copy_complex(source: Tensor, target: Tensor) -> None:
    """Complex tensors can be stored and converted, so that checkpoints with them load."""
    parts, places = parts_of(unflagged(source)), parts_of(unflagged(target))
    is_negated = source.is_neg() != target.is_neg()
    places[0].copy_(-parts[0] if is_negated else parts[0])
    if len(places) > len(parts):
        places[1].zero_()
    elif len(places) > 1:
        places[1].copy_(-parts[1] if is_negated != (source.is_conj() != target.is_conj()) else parts[1])


@lowers("_copy_from")
def copy(source: Tensor, target: Tensor, _: bool) -> Tensor:
    if is_number(source):
        return fill(target, source.to(target.dtype))
    source = source.expand(target.shape)
    if source.is_complex() or target.is_complex():
        copy_complex(source, target)
    elif source.is_neg() != target.is_neg():
        compute_into([unflagged(target)], "negate(x)", source.dtype, x=unflagged(source))
    elif source.dtype == target.dtype and source.dtype not in TYPE_NAMES:
        bits_of(target).copy_(bits_of(source))
    elif source.is_floating_point() and target.dtype in (torch.uint8, torch.int8, torch.int16):
        compute_into([target], f"{type_name(target.dtype)}(i32(x))", source.dtype, x=source)  # PyTorch wraps round
    elif not is_same_view(source, target):
        run_on_any_rank("copy", {"y": unflagged(target)}, {"x": unflagged(source)})
    return target


def without_repeats(x: Tensor) -> Tensor:
    sizes = [size if stride else min(size, 1) for size, stride in zip(x.shape, x.stride(), strict=True)]
    return x.as_strided(sizes, x.stride())


@lowers("fill_")
def fill(self: Tensor, value: Any) -> Tensor:
    target = without_repeats(self)
    if not is_number(value):
        require(not value.dim(), "fill_ only supports a 0-dimensional value tensor")
        target.copy_(value)
    elif self.is_complex():
        torch.view_as_real(target)[..., 0].fill_(complex(value).real)
        torch.view_as_real(target)[..., 1].fill_(complex(value).imag)
    else:
        if self.dtype != torch.float64:  # refuses what the type cannot hold, and rounds
            value = torch.full((), value.item() if isinstance(value, Tensor) else value, dtype=self.dtype, device="cpu")
        run_on_any_rank("fill", {"y": target}, {}, value=fitted(value, self.dtype), type=type_name(self.dtype))
    return self


@lowers("zero_")
def zero(self: Tensor) -> Tensor:
    return fill(self, 0)


# PyTorch's zeros that have no memory are only a saving, for some derivatives.
lowers("_efficientzerotensor")(lambda sizes, dtype, _, device, __: torch.zeros(sizes, dtype=dtype, device=device))


@lowers("masked_fill", passes_on=["value"])
def masked_fill(self: Tensor, mask: Tensor, value: Any, out: Tensor | None = None) -> Tensor:
    require(mask.dtype == torch.bool, f"masked_fill only supports boolean masks, but got dtype {mask.dtype}")
    require(is_number(value) or not value.dim(), "masked_fill only supports a 0-dimensional value tensor")
    if out is None:
        out = self.new_empty(broadcast_sizes([self, mask]))
    return compute_into([out], "where(mask, value, self)", self.dtype, ["mask"], self=self, mask=mask, value=value)


@lowers("masked_fill_", passes_on=["value"])
def masked_fill_in_place(self: Tensor, mask: Tensor, value: Any) -> Tensor:
    return masked_fill(self, mask, value, self)


def counted(like: Tensor, count: int, dtype: torch.dtype = torch.int64) -> Tensor:
    """0, 1, 2..., on the device of `like`."""
    return run("range", {"y": like.new_empty(count, dtype=dtype)}, type=type_name(dtype))


def fill_range(out: Tensor, count: int, start: Any, step: Any) -> Tensor:
    prepare_out(out, out.shape if out.numel() == count else [count], out.dtype, may_resize=True)
    start, step = fitted(start, out.dtype), fitted(step, out.dtype)
    return run("range", {"y": out}, start=start, step=step, type=type_name(out.dtype))


def steps_between(start: Any, end: Any, step: Any) -> float:
    require(step, "step must be nonzero")
    require(math.isfinite(start) and math.isfinite(end), f"unsupported range: {start} -> {end}")
    require((end - start) * step >= 0, "upper bound and lower bound inconsistent with step sign")
    return float((end - start) / step)


@lowers("arange.start_out")
def arange_into(start: Any, end: Any, step: Any, out: Tensor) -> Tensor:
    return fill_range(out, math.ceil(steps_between(start, end, step)), start, step)


@lowers("arange.start_step")
def arange(start: Any, end: Any, step: Any, dtype: torch.dtype | None, _: Any, device: Any, __: Any) -> Tensor:
    out = torch.empty(0, dtype=dtype or promoted([start, end, step, 0]), device=device)
    return arange_into(start, end, step, out.new_empty(math.ceil(steps_between(start, end, step))))


lowers("arange.start")(lambda start, end, *options: arange(start, end, 1, *options))
lowers("arange.default")(lambda end, *options: arange(0, end, 1, *options))


@lowers("range.out")
def range_into(start: Any, end: Any, step: Any, out: Tensor) -> Tensor:
    return fill_range(out, int(steps_between(start, end, step)) + 1, start, step)


def spaced(start: Any, end: Any, steps: int, out: Tensor, formula: str, **operands: Any) -> Tensor:
    """`formula` is of t, which is counted from the nearer end so that both are exact."""
    require(steps >= 0, "number of steps must be non-negative")
    prepare_out(out, out.shape if out.numel() == steps else [steps], out.dtype, may_resize=True)
    dtype = widened(out.dtype) if out.is_floating_point() else torch.float64
    place = "t = where(less(i, half), start + step * i, end - step * (last - i));"
    numbers = {"half": max(steps // 2, 1), "last": steps - 1, "step": (end - start) / max(steps - 1, 1)}
    i = counted(out, steps, dtype).view(out.shape)
    return compute_into([out], place + formula, dtype, i=i, start=start, end=end, **numbers, **operands)


@lowers("linspace.out")
def linspace(start: Any, end: Any, steps: int, out: Tensor) -> Tensor:
    return spaced(fitted(start, out.dtype), fitted(end, out.dtype), steps, out, "t")


@lowers("logspace.out")
def logspace(start: Any, end: Any, steps: int, base: float, out: Tensor) -> Tensor:
    return spaced(fitted(start, out.dtype), fitted(end, out.dtype), steps, out, "pow(base, t)", base=base)


@lowers("eye.m_out")
def eye(rows: int, columns: int, out: Tensor) -> Tensor:
    return run("eye", {"y": prepare_out(out, [rows, columns], out.dtype, may_resize=True)}, type=type_name(out.dtype))


lowers("eye.out")(lambda size, out: eye(size, size, out))


@lowers("_assert_async")
def assert_later(self: Tensor, message: str = "an assertion failed") -> None:
    require(self.numel() == 1, f"Boolean value of a tensor with {self.numel()} values is ambiguous")
    raise_later(message, "logical_not(holds)", holds=self)


@lowers("equal")
def equal(self: Tensor, other: Tensor) -> bool:
    return self.shape == other.shape and bool(compute("equal(a, b)", torch.bool, a=self, b=other).all())
