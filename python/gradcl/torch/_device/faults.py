"""Checks of values that are on the device. They wait for nothing: the next call that does wait raises the error."""

from __future__ import annotations

import torch
from torch import Tensor

from .expressions import compute_into
from .launching import destination, glue, run


def raise_later(message: str, condition: str, is_about_index: bool = False, **operands: Tensor | int) -> None:
    """`condition` is a formula, on integers and tensors of one element."""
    tensors = {name: value.reshape(()) for name, value in operands.items() if isinstance(value, Tensor)}
    if destination.graph:
        raise NotImplementedError("a graph has no place for a fault")
    word = glue.fault_word(next(iter(tensors.values())).device)
    code = glue.fault_code(message, is_about_index)
    formula = f"where({condition}, code, word)"
    compute_into([word], formula, torch.int64, tensors, **(operands | tensors), code=code, word=word)


def check_indices(op: str, indices: Tensor, size: int, may_be_negative: bool = False) -> None:
    if indices.dtype not in (torch.int64, torch.int32):
        raise RuntimeError(f"{op}: expected indices of int64 or int32, but got {indices.dtype}")
    if not indices.numel():
        return
    if not size:
        raise IndexError(f"{op}: an index is out of range for an axis of size 0")
    extremes = {
        name: run("reduce", {"y": indices.new_empty([1] * indices.dim())}, x=indices, function=function)
        for name, function in (("lowest", "min"), ("highest", "max"))
    }
    condition = "logical_or(less(lowest, first), greater_equal(highest, size))"
    raise_later(
        f"{op}: an index is out of range", condition, True, **extremes, first=-size * may_be_negative, size=size
    )
