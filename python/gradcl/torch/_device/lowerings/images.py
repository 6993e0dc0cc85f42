"""What the operators on images share: an optional batch axis, and channels first or last."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._layouts import innermost_first, suggests_last
from ..launching import empty_in_order, require


def is_last(x: Tensor) -> bool:
    return x.dim() in (4, 5) and suggests_last(x)


def empty_image(
    like: Tensor, sizes: Sequence[int], last: bool | None = None, dtype: torch.dtype | None = None
) -> Tensor:
    return empty_in_order(like, sizes, innermost_first(len(sizes), is_last(like) if last is None else last), dtype)


def batched(x: Tensor, rank: int) -> Tensor:
    """`rank` counts the spatial axes."""
    require(x.dim() - rank in (1, 2), f"expected a {rank + 1}D or {rank + 2}D tensor, but got sizes {list(x.shape)}")
    return x if x.dim() == rank + 2 else x.unsqueeze(0)


def unbatched(y: Tensor, like: Tensor) -> Tensor:
    return y if y.dim() == like.dim() else y.squeeze(0)
