"""gradcl as an execution provider of ONNX Runtime."""

from __future__ import annotations

import os
import threading
from pathlib import Path

import onnxruntime

from .. import _library as c

NAME = "GradclExecutionProvider"
__all__ = ["NAME", "library_path", "register", "session_options"]

_lock = threading.Lock()


def library_path() -> Path:
    """The plugin. $GRADCL_ONNXRUNTIME_LIBRARY lets a checkout's package use its build folder."""
    path = Path(os.environ.get("GRADCL_ONNXRUNTIME_LIBRARY") or Path(__file__).with_name("libgradcl_onnxruntime.so"))
    if not path.exists():
        raise c.UnsupportedError(f"{path} is missing; `./dev install` builds gradcl with the provider")
    return path.resolve()


def _registered() -> list[onnxruntime.OrtEpDevice]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]


def register() -> list[onnxruntime.OrtEpDevice]:
    """Load the provider, unless it is loaded, and return its devices, best first."""
    if not hasattr(onnxruntime, "get_ep_devices"):
        raise c.UnsupportedError(f"the provider needs ONNX Runtime 1.24 or later, and not {onnxruntime.__version__}")
    c.enter_driver()
    with _lock:
        if not _registered():
            onnxruntime.register_execution_provider_library(NAME, str(library_path()))
            if not _registered():
                onnxruntime.unregister_execution_provider_library(NAME)
                raise c.Error("there is no OpenCL device that gradcl can use")
    return _registered()


def session_options(device: int | str | None = None, **options: int | str) -> onnxruntime.SessionOptions:
    """Options for an InferenceSession that runs on gradcl, and leaves the rest to the CPU provider.

    `device` is an index, or part of a name or platform. None is $GRADCL_DEVICE, else the best.
    """
    wanted = str(os.environ.get("GRADCL_DEVICE", "") if device is None else device).lower()
    for found in register():
        facts = found.ep_metadata
        names = f"{facts['name']} {facts['platform']} {found.device.vendor}".lower()
        if wanted == facts["index"] if wanted.isdigit() else wanted in names:
            made = onnxruntime.SessionOptions()
            texts = {key: str(int(value) if isinstance(value, bool) else value) for key, value in options.items()}
            made.add_provider_for_devices([found], texts)
            return made
    raise c.InvalidArgumentError(f"device is {wanted!r}, and the provider has no such device")
