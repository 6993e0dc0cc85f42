"""The C library, through ctypes, which releases the GIL for each call."""

from __future__ import annotations

import ctypes
import itertools
import logging
import os
from collections.abc import Callable
from ctypes import c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

READ, WRITE, READ_WRITE = 1, 2, 3
KEY_SHAPE = 1
ARITHMETICS = ("any", "direct", "tf32")  # by gradcl_arithmetic
# By gradcl_log_level. Progress is a warning, the lowest level that Python shows with no set-up.
LOG_LEVELS = {1: logging.WARNING, 2: logging.INFO, 3: logging.WARNING}


class Error(RuntimeError):
    """A failure in gradcl. `status` is the C library's gradcl_status, if it came from there."""

    status: int | None = None


class InvalidArgumentError(Error, ValueError):
    """The call is wrong on any device."""


class UnsupportedError(Error, NotImplementedError):
    """The call is valid, but this device or version cannot serve it."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or the device."""


def struct(**fields: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Tensor = struct(
    type=c_uint32, layout=c_uint32, rank=c_uint32, reserved=c_uint32, sizes=c_int64 * 8, strides=c_int64 * 8
)
Operand = struct(role=c_uint32, index=c_uint32, access=c_uint32, reserved=c_uint32, tensor=Tensor)
Binding = struct(role=c_uint32, index=c_uint32, buffer=c_void_p, weights=c_void_p, offset=c_uint64)
Scalar = struct(role=c_uint32, reserved=c_uint32, value=c_double)
RunArgs = struct(
    struct_size=c_uint32,
    binding_count=c_uint32,
    bindings=c_void_p,
    workspace=c_void_p,
    done=c_void_p,
    workspace_offset=c_uint64,
    scalars=c_void_p,
    scalar_count=c_uint64,
)
LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ContextOptions = struct(
    struct_size=c_uint32,
    effort=c_uint32,
    device=c_char_p,
    log=LogFunction,
    unused=c_char * 56,
    arithmetic=c_uint32,
    reserved=c_uint32,
)
DeviceInfo = struct(
    struct_size=c_uint32,
    kind=c_uint32,
    compute_units=c_uint32,
    unified_memory=c_uint32,
    memory_bytes=c_uint64,
    max_buffer_bytes=c_uint64,
    name=c_char * 256,
    vendor=c_char * 128,
    platform=c_char * 128,
    driver=c_char * 128,
    unsupported=c_char * 128,
    board=c_char * 128,
    has_float64=c_uint32,
    has_half_arithmetic=c_uint32,
    has_matrix_units=c_uint32,
    opencl_c_version=c_uint32,
)
OperatorInfo = struct(
    struct_size=c_uint32,
    tensor_count=c_uint32,
    key_count=c_uint32,
    takes_any_shape=c_uint32,
    infers_output_types=c_uint32,
    works_in_place=c_uint32,
)
TensorInfo = struct(
    struct_size=c_uint32,
    role=c_uint32,
    index=c_uint32,
    reserved=c_uint32,
    types=c_uint64,
    name=c_char * 32,
    shape_key=c_char * 32,
    switch_key=c_char * 32,
)
KeyInfo = struct(struct_size=c_uint32, kind=c_uint32, name=c_char * 32)

# $GRADCL_LIBRARY lets a checkout's package use its build folder.
PATH = os.environ.get("GRADCL_LIBRARY") or str(Path(__file__).with_name("libgradcl.so"))
_library = ctypes.CDLL(PATH)


def function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    found = getattr(_library, f"gradcl_{name}")
    found.restype, found.argtypes = result, parameters
    return found  # type: ignore[no-any-return]


version = function("version", c_char_p)
last_error = function("last_error", c_char_p)
type_name = function("type_name", c_char_p, c_int)
type_bytes = function("type_bytes", c_size_t, c_int)
scalar_name = function("scalar_name", c_char_p, c_int)
function_name = function("function_name", c_char_p, c_uint32)
operator_name = function("operator_name", c_char_p, c_uint32)
operator_get_info = function("operator_get_info", c_int, c_char_p, c_void_p)
operator_get_tensor_info = function("operator_get_tensor_info", c_int, c_char_p, c_uint32, c_void_p)
operator_get_key_info = function("operator_get_key_info", c_int, c_char_p, c_uint32, c_void_p)
prepare_drivers = function("prepare_drivers", None)
device_count = function("device_count", c_int, c_void_p)
device_get_info = function("device_get_info", c_int, c_uint32, c_void_p)
context_create = function("context_create", c_int, c_void_p, c_void_p)
context_release = function("context_release", None, c_void_p)
context_get_device_info = function("context_get_device_info", c_int, c_void_p, c_void_p)
context_stream = function("context_stream", c_void_p, c_void_p)
stream_finish = function("stream_finish", c_int, c_void_p)
buffer_create = function("buffer_create", c_int, c_void_p, c_uint64, c_void_p)
buffer_wrap_host = function("buffer_wrap_host", c_int, c_void_p, c_void_p, c_uint64, c_int, c_void_p)
buffer_release = function("buffer_release", None, c_void_p)
buffer_upload = function("buffer_upload", c_int, c_void_p, c_void_p, c_uint64, c_void_p, c_size_t)
buffer_download = function("buffer_download", c_int, c_void_p, c_void_p, c_uint64, c_void_p, c_size_t)
buffer_map = function("buffer_map", c_int, c_void_p, c_void_p, c_uint64, c_size_t, c_int, c_void_p)
buffer_unmap = function("buffer_unmap", c_int, c_void_p, c_void_p, c_void_p)
problem_get_tensor = function("problem_get_tensor", c_int, c_char_p, c_int, c_void_p)
op_create = function("op_create", c_int, c_void_p, c_char_p, c_void_p)
op_release = function("op_release", None, c_void_p)
op_operand = function("op_operand", ctypes.POINTER(Operand), c_void_p, c_uint32)
op_run = function("op_run", c_int, c_void_p, c_void_p, c_void_p)


def check(status: int) -> None:
    if status:
        kinds = {1: InvalidArgumentError, 2: UnsupportedError, 4: OutOfMemoryError}
        error = kinds.get(status, Error)(last_error().decode(errors="replace"))
        error.status = status
        raise error


def numbered(name_of: Callable[[int], bytes | None], first: int) -> dict[str, int]:
    """The names that a function of the library lists, with their numbers."""
    names = itertools.takewhile(bool, map(name_of, itertools.count(first)))
    return {name.decode(): number for number, name in enumerate(names, first) if name}


def filled(kind: Any, get_info: Callable[..., int], *arguments: Any) -> Any:
    info = kind(ctypes.sizeof(kind))
    check(get_info(*arguments, ctypes.byref(info)))
    return info


def _log(_: int | None, level: int, message: bytes) -> None:
    logging.getLogger("gradcl").log(LOG_LEVELS[level], "gradcl: %s", message.decode(errors="replace"))


log = LogFunction(_log)


class _Process:
    """OpenCL drivers hang in a child that is forked after they have started."""

    has_driver = is_forked = False


def _note_fork() -> None:
    _Process.is_forked = _Process.has_driver


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def is_forked() -> bool:
    return _Process.is_forked


def enter_driver() -> None:
    if _Process.is_forked:
        raise Error("gradcl cannot be used in a process forked after its first use; use multiprocessing's 'spawn'")
    if not _Process.has_driver:
        prepare_drivers()
        _Process.has_driver = True


class Handle:
    """Owns what a `create` function makes."""

    __slots__ = ("_release", "pointer")

    def __init__(self, create: Callable[..., int], release: Callable[..., None], *arguments: Any) -> None:
        self.pointer, self._release = c_void_p(), release
        check(create(*arguments, ctypes.byref(self.pointer)))

    def __del__(self, process: type[_Process] = _Process) -> None:
        if not process.is_forked:
            self._release(self.pointer)
