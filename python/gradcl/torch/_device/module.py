"""`torch.gradcl`: what `torch.cuda` is to a CUDA device."""

from __future__ import annotations

from typing import Any, TypeAlias

import torch
from torch import Tensor

from ... import _library as c
from ..._device import Device, devices
from .launching import glue

DeviceLike: TypeAlias = torch.device | str | int | None
Event, Stream = torch.Event, torch.Stream
current_device = torch.accelerator.current_device_index
current_stream = default_stream = torch.accelerator.current_stream
set_device = torch.accelerator.set_device_index
synchronize = torch.accelerator.synchronize
empty_cache = torch.accelerator.empty_cache
memory_stats = torch.accelerator.memory_stats
memory_allocated = torch.accelerator.memory_allocated
memory_reserved = torch.accelerator.memory_reserved
max_memory_allocated = torch.accelerator.max_memory_allocated
max_memory_reserved = torch.accelerator.max_memory_reserved
reset_peak_memory_stats = torch.accelerator.reset_peak_memory_stats
mem_get_info = torch.accelerator.get_memory_info

_usable = [found for found in devices() if not found.unsupported]
_is_in_bad_fork = c.is_forked
_initialized = True  # torch.utils.checkpoint restores the generator only then


def _index(device: DeviceLike) -> int:
    if isinstance(device, str | torch.device):
        if torch.device(device).type != "gradcl":
            raise ValueError(f"expected a gradcl device, but got {device}")
        device = torch.device(device).index
    index = int(current_device() if device is None else device)
    if not 0 <= index < len(_usable):
        raise ValueError(f"there is no device gradcl:{index}; gradcl finds {len(_usable)} that it can use")
    return index


def _generator(device: DeviceLike) -> Any:
    return glue.default_generator(_index(device))


def _lazy_init() -> None:
    """PyTorch 2.10 takes a device without this for one that is not in use, and does not wait for it."""


def is_available() -> bool:
    return bool(_usable)


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return len(_usable)


def device(device: DeviceLike) -> Any:
    """A context in which it is the current device."""
    return torch.accelerator.device_index(_index(device))


def stream(stream: torch.Stream | None) -> Any:
    return device(stream.device if stream else None)


def get_device_properties(device: DeviceLike = None) -> Device:
    return _usable[_index(device)]


def get_device_name(device: DeviceLike = None) -> str:
    return _usable[_index(device)].name


def set_per_process_memory_fraction(fraction: float, device: DeviceLike = None) -> None:
    glue.limit_memory(torch.device("gradcl", _index(device)), fraction)


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported() -> bool:
    return True


def manual_seed(seed: int) -> None:
    _generator(None).manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    for index in range(device_count()):
        _generator(index).manual_seed(int(seed))


def initial_seed() -> int:
    return int(_generator(None).initial_seed())


def get_rng_state(device: DeviceLike = None) -> Tensor:
    return _generator(device).get_state()


def set_rng_state(new_state: Tensor, device: DeviceLike = None) -> None:
    _generator(device).set_state(new_state.cpu())
