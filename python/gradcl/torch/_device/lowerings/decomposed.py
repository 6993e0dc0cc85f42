"""Operators that are a few others: by PyTorch's own decompositions, or in a line."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from ..expressions import compute
from ..launching import require
from ..registry import LOWERINGS, Lowering, has_out, lowers, overloads
from . import norms  # noqa: F401
from .creation import bits_of

DECOMPOSED = (
    "_addmm_activation.default",
    "_prelu_kernel_backward.default",
    "channel_shuffle.default",
    "multi_margin_loss.default",
    "multilabel_margin_loss_forward.default",
    "renorm.default",
    "trace.default",
    "tril_indices.default",
    "triu_indices.default",
)
# For float64, and the odd options that gradcl's fused kernels refuse.
DECOMPOSED_WHERE_NEEDED = (
    *(f"native_{kind}_norm{way}" for kind in ("batch", "group", "layer") for way in ("", "_backward")),
    *("_native_batch_norm_legit", "_batch_norm_with_update", "_fused_rms_norm", "_fused_rms_norm_backward"),
)


def decompose(op: OpOverload, *values: Any) -> Any:
    arguments = list(zip(op._schema.arguments, values, strict=True))
    named = {argument.name: value for argument, value in arguments if argument.kwarg_only and value is not None}
    return decomposition_table[op](*(value for argument, value in arguments if not argument.kwarg_only), **named)


for name in DECOMPOSED:
    for op in overloads(name):
        lowers(name)(partial(decompose, op))


def lower_or_decompose(op: OpOverload, lowering: Lowering, arguments: dict[str, Any], outs: list[Tensor]) -> Any:
    try:
        return lowering(arguments, outs)
    except NotImplementedError:
        return decompose(op, *arguments.values())


for name in DECOMPOSED_WHERE_NEEDED:
    for op in overloads(name):
        if op in LOWERINGS and op in decomposition_table and not has_out(op):
            LOWERINGS[op] = partial(lower_or_decompose, op, LOWERINGS[op])

lowers("narrow_copy")(lambda x, *place: x.narrow(*place).clone(memory_format=torch.contiguous_format))
lowers("log_sigmoid_forward")(lambda x: (compute("log_sigmoid(x)", x=x), x.new_empty(0)))


@lowers("complex")
def make_complex(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


@lowers("linalg_cross")
def cross(a: Tensor, b: Tensor, dim: int) -> Tensor:
    require(a.dim() == b.dim() and a.size(dim) == b.size(dim) == 3, f"cross needs vectors of 3 along dimension {dim}")
    return compute("a * b - c * d", a=a.roll(-1, dim), b=b.roll(1, dim), c=a.roll(1, dim), d=b.roll(-1, dim))


@lowers("nextafter")
def next_after(x: Tensor, goal: Tensor) -> Tensor:
    dtype = torch.result_type(x, goal)
    x, goal = x.to(dtype), goal.to(x.device, dtype)
    here, there = bits_of(x), bits_of(goal)
    sign = torch.iinfo(here.dtype).min
    away = (here < there) & ((here < 0) == (there < 0))  # in magnitude, which is the order of the bits
    moved = torch.where((here & ~sign) == 0, (there & sign) + 1, torch.where(away, here + 1, here - 1))
    is_there = (here == there) | (((here | there) & ~sign) == 0)
    return torch.where(x.isnan() | goal.isnan(), torch.nan, torch.where(is_there, there, moved).view(dtype))


@lowers("frexp.Tensor")
def split_exponent(x: Tensor) -> tuple[Tensor, Tensor]:
    limits, bits = torch.finfo(x.dtype), bits_of(x)
    shift, half = -round(math.log2(limits.eps)), -round(math.log2(limits.tiny))  # 0.5 has this biased exponent
    most = torch.iinfo(bits.dtype).max
    is_denormal = (bits & most) >> shift == 0  # a device may flush those, so their digits are read as a whole number
    bits = torch.where(is_denormal, bits_of((bits & most).to(x.dtype)) | (bits & ~most), bits)
    is_number = x.isfinite() & (bits & most != 0)
    exponent = (((bits & most) >> shift) - half) * is_number
    return (bits - (exponent << shift)).view(x.dtype), (exponent - (is_denormal & is_number) * (half + shift)).int()
