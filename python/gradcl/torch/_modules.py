"""Subclasses of PyTorch's layers that run in gradcl, and `convert`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor, nn

from .._library import UnsupportedError
from . import _functional as functional

M = TypeVar("M", bound=nn.Module)
Forward = Callable[..., Any]


def conv(rank: int) -> Forward:
    def forward(self: Any, input: Tensor) -> Any:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = nn.functional.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        function = getattr(functional, f"conv{rank}d")
        return function(input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)

    return forward


def conv_transpose(rank: int) -> Forward:
    def forward(self: Any, input: Tensor, output_size: list[int] | None = None) -> Any:
        extra = self._output_padding(
            input, output_size, self.stride, self.padding, self.kernel_size, rank, self.dilation
        )
        function = getattr(functional, f"conv_transpose{rank}d")
        return function(
            input, self.weight, self.bias, self.stride, self.padding, tuple(extra), self.groups, self.dilation
        )

    return forward


def with_attributes(function: Forward, *names: str) -> Forward:
    def forward(self: Any, input: Tensor) -> Any:
        return function(input, **{name: getattr(self, name) for name in names if hasattr(self, name)})

    return forward


def adaptive(rank: int, op: str) -> Forward:
    return with_attributes(
        lambda x, **options: functional.adaptive_pool(rank, op, x, **options), "output_size", "return_indices"
    )


def forwards() -> dict[str, Forward]:
    window = ("kernel_size", "stride", "padding", "ceil_mode")
    resize = with_attributes(
        functional.interpolate, "size", "scale_factor", "mode", "align_corners", "recompute_scale_factor"
    )
    found = dict.fromkeys(("Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"), resize)
    for rank in (1, 2, 3):
        max_pool, avg_pool = (getattr(functional, f"{kind}_pool{rank}d") for kind in ("max", "avg"))
        found |= {
            f"Conv{rank}d": conv(rank),
            f"ConvTranspose{rank}d": conv_transpose(rank),
            f"MaxPool{rank}d": with_attributes(max_pool, *window, "dilation", "return_indices"),
            f"AvgPool{rank}d": with_attributes(avg_pool, *window, "count_include_pad", "divisor_override"),
            f"AdaptiveAvgPool{rank}d": adaptive(rank, "avg_pool"),
            f"AdaptiveMaxPool{rank}d": adaptive(rank, "max_pool"),
        }
    return found


# Pickle finds a converted layer's class in this module by its name, so these names are part of saved networks.
REPLACEMENTS: dict[type, Any] = {
    getattr(nn, name): type(f"Gradcl{name}", (getattr(nn, name),), {"forward": forward, "__module__": __name__})
    for name, forward in forwards().items()
}
globals().update({replacement.__name__: replacement for replacement in REPLACEMENTS.values()})


def convert(module: M, *, strict: bool = True) -> M:
    """Make a network's convolution, pooling and upsampling layers run in gradcl, in place, and return it.

    Parameters, hooks and the state dict stay as they are. Subclasses of those layers, and calls of torch.nn.functional,
    are left to PyTorch. A layer with an unsupported option is an error, or with `strict=False` is left too.
    """
    chosen = []
    for name, layer in module.named_modules():
        if type(layer) not in REPLACEMENTS:
            continue
        try:
            functional.check_divisor(getattr(layer, "divisor_override", None))
            functional.check_mode(getattr(layer, "mode", "nearest"))
            chosen.append(layer)
        except UnsupportedError as error:
            if strict:
                raise UnsupportedError(f"layer {name or type(layer).__name__!r}: {error}") from None
    for layer in chosen:
        layer.__class__ = REPLACEMENTS[type(layer)]
    return module
