"""gradcl in PyTorch: `register` adds the device, and the rest runs layers on CPU tensors."""

from ._device import register
from ._functional import (
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    interpolate,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from ._modules import FallbackWarning, convert

__all__ = [
    "FallbackWarning",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "convert",
    "interpolate",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "register",
]
