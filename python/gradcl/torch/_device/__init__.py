"""The PyTorch device `gradcl`. integrations/pytorch has its C++ half."""

from __future__ import annotations

import ctypes
import os
import threading
from functools import partial
from pathlib import Path

import torch

from ... import _library as c
from ..._device import devices, get_device

NAME = "gradcl"
_lock = threading.Lock()
_registrations: list[torch.library.Library] = []  # they last as long as these objects


def library_path() -> Path:
    """$GRADCL_TORCH_FOLDER lets a checkout's package use its build folder."""
    folder = Path(os.environ.get("GRADCL_TORCH_FOLDER") or Path(__file__).parents[1])
    built = {path.stem.partition("-")[2]: path for path in folder.glob("libgradcl_torch-*.so")}
    if str(torch.__version__) not in built:
        state = f"was built for PyTorch {' and '.join(built)}" if built else "is not built"
        raise c.UnsupportedError(
            f"gradcl's device {state}, and this is PyTorch {torch.__version__}. With 2.10 or later, run "
            "`./dev install` in gradcl's source folder, with PYTHON set to this interpreter."
        )
    return built[str(torch.__version__)]


def _load() -> None:
    path = library_path()
    usable = [found for found in devices() if not found.unsupported]
    preferred = usable.index(get_device()) if os.environ.get("GRADCL_DEVICE") else 0
    torch.utils.rename_privateuse1_backend(NAME)
    ctypes.CDLL(c.PATH, ctypes.RTLD_GLOBAL)
    torch.ops.load_library(str(path))
    torch.ops.gradcl.start(ctypes.cast(c.log, ctypes.c_void_p).value, len(usable), preferred)


def _serve_operators() -> list[torch.library.Library]:
    from . import fallback, lowerings, registry  # noqa: F401

    known, others = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    for op in registry.LOWERINGS:
        known.m.impl(op.name(), "PrivateUse3", partial(fallback.lowered, op), False)  # dispatch.h's kLoweringKey
    torch.ops.gradcl.serve([op.name() for op in registry.LOWERINGS if op is not torch.ops.aten._copy_from.default])
    others.fallback(fallback.missing, "PrivateUse1")
    return [known, others]


def _add_backends() -> None:
    from .compiling import backend

    torch._dynamo.register_backend(backend, NAME)
    if torch.distributed.is_available():
        from .distributed import StagingGroup

        torch.distributed.Backend.register_backend(NAME, StagingGroup, devices=["cpu", NAME])


def register() -> None:
    """Add the device `gradcl` to PyTorch, unless it is there."""
    with _lock:
        if _registrations:
            return
        _load()
        from . import module

        _registrations.extend(_serve_operators())
        torch._register_device_module(NAME, module)
        torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
        _add_backends()
        # Calls only enqueue, so autograd's threads gain nothing, and none exists if a backward pass came before this.
        torch.autograd.set_multithreading_enabled(False)
