"""Attention, and the paths that torch.nn's transformer layers take in evaluation."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..launching import empty_in_order, glue, run
from ..registry import lowers


def dropout_keys(dropout: float, seed: Tensor) -> dict[str, Any]:
    return {"dropout": dropout, "seed": int(seed)} if dropout else {}


def empty_like_heads(like: Tensor, depth: int) -> Tensor:
    """Heads lie inside positions if they do in `like`, so that joining them again moves nothing."""
    return empty_in_order(
        like, (*like.shape[:3], depth), (3, 1, 2, 0) if like.stride(1) < like.stride(2) else (3, 2, 1, 0)
    )


@lowers("_scaled_dot_product_fused_attention_overrideable")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    _: bool,
    scale: float | None,
) -> tuple[Any, ...]:
    # The gradient needs the seed on the host. With no dropout, nothing is there, and the call can be replayed.
    seed = (
        torch.tensor(glue.draw_seed(query.device, None), device="cpu")
        if dropout
        else query.new_empty((), dtype=torch.int64)
    )
    y, log_sum = empty_like_heads(query, value.shape[3]), query.new_empty(query.shape[:3], dtype=torch.float32)
    keys = {"causal": is_causal, "scale": scale, **dropout_keys(dropout, seed)}
    run("attention", {"y": y, "log_sum": log_sum}, query=query, key=key, value=value, mask=mask, **keys)
    return y, log_sum, None, None, query.shape[2], key.shape[2], seed, query.new_empty((), dtype=torch.int64), None


@lowers("_scaled_dot_product_fused_attention_overrideable_backward")
def attention_backward(
    dy: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    _: Any,
    y: Tensor,
    log_sum: Tensor,
    *options: Any,
) -> tuple[Tensor | None, ...]:
    dropout, is_causal, seed, _, scale = options[4:]
    outputs = {
        name: empty_like_heads(like, like.shape[3])
        for name, like in (("dquery", query), ("dkey", key), ("dvalue", value))
    }
    keys = {"causal": is_causal, "scale": scale, **dropout_keys(dropout, seed)}
    run("attention_grad", outputs, dy=dy, query=query, key=key, value=value, mask=mask, y=y, log_sum=log_sum, **keys)
    return *outputs.values(), None


@lowers("_native_multi_head_attention")
def multi_head_attention(
    query: Tensor, key: Tensor, value: Tensor, width: int, heads: int, *rest: Any
) -> tuple[Tensor, Tensor | None]:
    in_weight, in_bias, out_weight, out_bias, hidden, gives_weights, averages, mask_type = rest
    sources = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    query, key, value = (functional.linear(*parts).unflatten(2, (heads, -1)).transpose(1, 2) for parts in sources)
    seen = None if hidden is None else hidden.logical_not()
    if seen is not None and seen.dim() == 2 and mask_type == 1:  # the padding of each sample's keys
        seen = seen[:, None, None]
    weights = None
    if gives_weights:
        scores = query @ key.mT * (width // heads) ** -0.5
        weights = (scores if seen is None else scores.where(seen, -torch.inf)).softmax(-1)
    mixed = weights @ value if gives_weights else functional.scaled_dot_product_attention(query, key, value, seen)
    y = functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)
    return y, weights.mean(1) if weights is not None and averages else weights


@lowers("_transformer_encoder_layer_fwd")
def encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    projections, (uses_gelu, norm_first, epsilon), norms, feed, (mask, mask_type) = (
        rest[:4],
        rest[4:7],
        rest[7:11],
        rest[11:15],
        rest[15:],
    )
    activation = functional.gelu if uses_gelu else functional.relu
    blocks = (
        lambda h: multi_head_attention(h, h, h, width, heads, *projections, mask, False, False, mask_type)[0],
        lambda h: functional.linear(activation(functional.linear(h, *feed[:2])), *feed[2:]),
    )
    for block, parameters in zip(blocks, (norms[:2], norms[2:]), strict=True):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], *parameters, epsilon))  # type: ignore[no-untyped-call]
        else:
            x = functional.layer_norm(x + block(x), [width], *parameters, epsilon)  # type: ignore[no-untyped-call]
    return x


# TransformerEncoder asks this before it turns a padded batch into a nested tensor, which the device does not have.
lowers("_nested_tensor_from_mask_left_aligned")(lambda x, mask: False)
