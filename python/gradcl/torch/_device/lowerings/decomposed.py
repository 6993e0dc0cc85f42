"""Operators that are a few others: by PyTorch's own decompositions, or in a line."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from ..expressions import compute
from ..registry import lowers, overloads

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


def decompose(op: OpOverload, *values: Any) -> Any:
    arguments = list(zip(op._schema.arguments, values, strict=True))
    named = {argument.name: value for argument, value in arguments if argument.kwarg_only and value is not None}
    return decomposition_table[op](*(value for argument, value in arguments if not argument.kwarg_only), **named)


for name in DECOMPOSED:
    for op in overloads(name):
        lowers(name)(partial(decompose, op))

lowers("log_sigmoid_forward")(lambda x: (compute("log_sigmoid(x)", x=x), x.new_empty(0)))


@lowers("complex")
def make_complex(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))
