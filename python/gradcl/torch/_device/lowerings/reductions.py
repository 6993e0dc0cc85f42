"""Reductions and softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into, kind_of, widened
from ..launching import MAX_RANK, axis_of, require, run, with_axis
from ..registry import lowers

Dims = int | Sequence[int] | None
COMBINE = {"sum": "a + b", "product": "a * b", "min": "minimum(a, b)", "max": "maximum(a, b)"}


def axes_of(x: Tensor, dims: Dims) -> list[int]:
    """None, or an empty list, stands for all."""
    axes = [axis_of(x, dim) for dim in ([dims] if isinstance(dims, int) else dims or range(x.dim()))]
    require(len(set(axes)) == len(axes), f"a dim appears multiple times in the list of dims {dims}")
    return sorted(axes) if x.dim() else []


def other_axes(x: Tensor, dim: int) -> list[int]:
    return [axis for axis in range(x.dim()) if axis != dim % x.dim()]


def count_of(x: Tensor, dims: Dims) -> int:
    return math.prod(x.shape[axis] for axis in axes_of(x, dims))


def as_rows(x: Tensor, axes: list[int]) -> Tensor:
    kept = [axis for axis in range(x.dim()) if axis not in axes]
    return x.permute([*kept, *axes]).reshape([math.prod(x.shape[axis] for axis in side) for side in (kept, axes)])


def reduce_doubles(function: str, rows: Tensor) -> Tensor:
    """gradcl's reductions take no float64, so its rows are folded in halves, by element-wise operators."""
    if function in ("any", "all"):
        return reduce(function, rows != 0, 1, dtype=torch.bool)
    if function.startswith("arg"):
        best = reduce_doubles(function[3:], rows).unsqueeze(1)
        return compute("logical_or(equal(x, best), is_nan(x))", torch.uint8, x=rows, best=best).argmax(1)
    if function not in COMBINE:
        terms = {"mean": rows, "l1": rows.abs(), "l2": rows.square()}.get(function)
        total = (rows - rows.mean(1, True)).square().sum(1) if terms is None else terms.sum(1)
        return total if function == "l1" else total.sqrt() if function == "l2" else total / rows.shape[1]
    if not rows.shape[1]:
        return rows.new_full(rows.shape[:1], function == "product")
    while rows.shape[1] > 1:
        half = rows.shape[1] // 2
        folded = compute(COMBINE[function], a=rows[:, :half], b=rows[:, half : 2 * half])
        rows = torch.cat([folded, rows[:, -1:]], 1) if rows.shape[1] % 2 else folded
    return rows[:, 0]


def reduce(
    function: str, x: Tensor, dims: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None
) -> Tensor:
    axes = axes_of(x, dims)
    if function.endswith(("min", "max")) and not count_of(x, dims):
        raise (IndexError if dims not in (None, []) else RuntimeError)(f"{function}: cannot reduce an axis of size 0")
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    y = x.new_empty(kept if keepdim else [size for axis, size in enumerate(kept) if axis not in axes], dtype=dtype)
    if x.dtype == torch.float64:
        y.view(-1).copy_(reduce_doubles(function, as_rows(x, axes)))
    elif x.dim() > MAX_RANK:
        run("reduce", {"y": y.view(-1, 1)}, x=as_rows(x, axes), function=function, axes=1)
    else:
        run("reduce", {"y": y.view(kept or 1)}, x=with_axis(x), function=function, axes=axes or 0)
    return y


def for_total(x: Tensor, dtype: torch.dtype | None) -> tuple[Tensor, torch.dtype]:
    """x as a kernel can total it in `dtype`, and the total's type."""
    dtype = dtype or (x.dtype if kind_of(x.dtype) > 1 else torch.int64)
    is_direct = dtype == torch.int64 if kind_of(x.dtype) < 2 else dtype in (x.dtype, widened(x.dtype))
    return x if is_direct else x.to(dtype), dtype


def total(function: str, x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype | None) -> Tensor:
    x, dtype = for_total(x, dtype)
    if function == "mean":
        require(
            kind_of(dtype) > 1,
            f"mean(): could not infer output dtype. Input dtype must be floating point. Got: {dtype}",
        )
    return reduce(
        {"sum": "any", "product": "all"}[function] if dtype == torch.bool else function, x, dims, keepdim, dtype
    )


def whole_total(function: str, x: Tensor, dtype: torch.dtype | None) -> Tensor:
    return total(function, x, None, False, dtype)


def truth(function: str, x: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    found = x != 0 if dims == [] else reduce(function, x, dims, keepdim, torch.bool)
    return found.to(torch.uint8) if x.dtype == torch.uint8 else found


def position(function: str, x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    return reduce("arg" + function, x, dim, keepdim, torch.int64)


def extreme_and_position(function: str, x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return reduce(function, x, dim, keepdim), position(function, x, dim, keepdim)


for name, function in (("sum.dim_IntList", "sum"), ("mean.dim", "mean"), ("prod.dim_int", "product")):
    lowers(name)(partial(total, function))
    lowers(name.partition(".")[0] + ".default")(partial(whole_total, function))
for function in ("min", "max"):
    lowers(f"{function}.default", f"a{function}")(partial(reduce, function))
    lowers(f"{function}.dim")(partial(extreme_and_position, function))
    lowers(f"arg{function}")(partial(position, function))
for function in ("any", "all"):
    lowers(function)(partial(truth, function))


@lowers("aminmax")
def both_extremes(x: Tensor, dim: int | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    return reduce("min", x, dim, keepdim), reduce("max", x, dim, keepdim)


@lowers("nansum")
def sum_of_numbers(x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype | None) -> Tensor:
    return total("sum", compute("where(is_nan(x), 0, x)", x=x) if x.is_floating_point() else x, dims, keepdim, dtype)


lowers("count_nonzero.dim_IntList")(lambda x, dims: total("sum", x != 0, dims, False, None))


def spread(formula: str, x: Tensor, dims: Dims, correction: Any, keepdim: bool) -> Tensor:
    require(x.is_floating_point(), "std and var only support floating point and complex dtypes")
    count = count_of(x, dims)
    freedom = count - (1 if correction is None else correction)
    biased = reduce("variance", x, dims, keepdim, widened(x.dtype))
    return compute(formula, x.dtype, biased=biased, factor=count / freedom if freedom > 0 else math.inf)


def spread_and_mean(formula: str, x: Tensor, dims: Dims, correction: Any, keepdim: bool) -> tuple[Tensor, Tensor]:
    return spread(formula, x, dims, correction, keepdim), reduce("mean", x, dims, keepdim)


for name, formula in (("var", "biased * factor"), ("std", "sqrt(biased * factor)")):
    lowers(f"{name}.correction")(partial(spread, formula))
    lowers(f"{name}_mean.correction")(partial(spread_and_mean, formula))


@lowers("linalg_vector_norm", "norm.ScalarOpt_dim", "norm.ScalarOpt_dim_dtype")
def norm(x: Tensor, power: Any, dims: Dims, keepdim: bool, dtype: torch.dtype | None = None) -> Tensor:
    x, dtype = for_total(x, dtype or x.dtype)
    require(kind_of(dtype) > 1, f"a norm needs a floating point tensor, but got {dtype}")
    if power in (None, 1, 2):
        return reduce("l1" if power == 1 else "l2", x, dims, keepdim, dtype)
    if math.isinf(power):
        return reduce("max" if power > 0 else "min", x.abs(), dims, keepdim, dtype)
    terms = compute("pow(abs(x), power)" if power else "not_equal(x, 0)", widened(dtype), x=x, power=power)
    return compute("pow(sum, root)", dtype, sum=reduce("sum", terms, dims, keepdim), root=1 / (power or 1))


def softmax(op: str, x: Tensor, dim: int, gives_float: bool) -> Tensor:
    require(x.is_floating_point(), f"{op} needs a floating point tensor, but got {x.dtype}")
    y, axis = x.new_empty(x.shape, dtype=torch.float32 if gives_float else None), axis_of(x, dim)
    if x.dtype == torch.float64 and x.numel():
        shifted = x - x.amax(axis, True)
        formula = "exp(x) / sum" if op == "softmax" else "x - log(sum)"
        return compute_into([y], formula, x.dtype, x=shifted, sum=shifted.exp().sum(axis, True))
    run(op, {"y": with_axis(y)}, x=with_axis(x), axis=axis)
    return y


def softmax_backward(op: str, dy: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    dx, axis = y.new_empty(y.shape, dtype=dtype), axis_of(y, dim)
    if y.dtype == torch.float64:
        return dx.copy_(y * (dy - (dy * y).sum(axis, True)) if op == "softmax" else dy - y.exp() * dy.sum(axis, True))
    run(f"{op}_grad", {"dx": with_axis(dx)}, dy=with_axis(dy), y=with_axis(y), axis=axis)
    return dx


for name in ("softmax", "log_softmax"):
    lowers(f"_{name}")(partial(softmax, name))
    lowers(f"_{name}_backward_data")(partial(softmax_backward, name))
