"""The cells of LSTMs and GRUs, after their matrix products."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..expressions import compute, compute_into
from ..registry import lowers


def columns(joined: Tensor, *names: str) -> dict[str, Tensor]:
    return dict(zip(names, joined.tensor_split(len(names), 1), strict=True))


def write(outputs: list[Tensor], formula: str, **operands: Any) -> None:
    compute_into(outputs, formula, outputs[0].dtype, **operands)


def with_bias(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


@lowers("_thnn_fused_lstm_cell")
def lstm_cell(
    from_input: Tensor, from_state: Tensor, cell: Tensor, bias: Tensor | None, state_bias: Tensor | None
) -> tuple[Tensor, ...]:
    sums = (
        from_input + from_state
        if bias is None
        else compute("a + b + c + d", a=from_input, b=from_state, c=bias, d=state_bias)
    )
    state, next_cell, gates = cell.new_empty(cell.shape), cell.new_empty(cell.shape), torch.empty_like(sums)
    formula = (
        "y2 = sigmoid(i); y3 = sigmoid(f); y4 = tanh(g); y5 = sigmoid(o); y1 = y3 * cell + y2 * y4; y = y5 * tanh(y1)"
    )
    write([state, next_cell, *gates.tensor_split(4, 1)], formula, **columns(sums, *"ifgo"), cell=cell)
    return state, next_cell, gates


@lowers("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(
    dstate: Tensor | None, dnext: Tensor | None, cell: Tensor, next_cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    dgates, dcell = torch.empty_like(gates), cell.new_empty(cell.shape)
    formula = (
        "t = tanh(next); d = dnext + dstate * o * (1 - t * t); y = d * g * i * (1 - i); y1 = d * cell * f * (1 - f);"
        "y2 = d * i * (1 - g * g); y3 = dstate * t * o * (1 - o); y4 = d * f"
    )
    slopes = {"dstate": 0 if dstate is None else dstate, "dnext": 0 if dnext is None else dnext}
    write([*dgates.tensor_split(4, 1), dcell], formula, **columns(gates, *"ifgo"), cell=cell, next=next_cell, **slopes)
    return dgates, dcell, dgates.sum(0) if has_bias else None


GRU_KEPT = ("reset", "update", "new", "state", "recalled")


@lowers("_thnn_fused_gru_cell")
def gru_cell(
    from_input: Tensor, from_state: Tensor, state: Tensor, bias: Tensor | None, state_bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    next_state, kept = state.new_empty(state.shape), state.new_empty(len(state), len(GRU_KEPT) * state.shape[1])
    formula = (
        "y1 = sigmoid(r + hr); y2 = sigmoid(z + hz); y3 = tanh(n + y1 * hn); y4 = state; y5 = hn;"
        "y = y3 + y2 * (state - y3)"
    )
    gates = columns(with_bias(from_input, bias), "r", "z", "n") | columns(
        with_bias(from_state, state_bias), "hr", "hz", "hn"
    )
    write([next_state, *columns(kept, *GRU_KEPT).values()], formula, **gates, state=state)
    return next_state, kept


@lowers("_thnn_fused_gru_cell_backward")
def gru_cell_backward(dy: Tensor, kept: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    dgates, dstate = [dy.new_empty(len(dy), 3 * dy.shape[1]) for _ in range(2)], dy.new_empty(dy.shape)
    formula = (
        "y2 = dy * (1 - update) * (1 - new * new); y = y2 * recalled * reset * (1 - reset);"
        "y1 = dy * (state - new) * update * (1 - update); y3 = y; y4 = y1; y5 = y2 * reset; y6 = dy * update"
    )
    write(
        [*dgates[0].tensor_split(3, 1), *dgates[1].tensor_split(3, 1), dstate],
        formula,
        dy=dy,
        **columns(kept, *GRU_KEPT),
    )
    return *dgates, dstate, *(slopes.sum(0) if has_bias else None for slopes in dgates)
