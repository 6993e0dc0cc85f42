"""Devices, and arrays on them."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _library as c
from ._signatures import FLOAT_TYPES, INDEX_TYPES
from ._types import TYPES, name_of
from ._waiting import SLOWEST_COPY_BYTES_PER_SECOND, Stream

Shape = tuple[int, ...]
FLOAT32 = np.dtype("f4")
# Some CPU drivers copy host memory that is less aligned than this.
ALIGNMENT = 128


@dataclass(frozen=True)
class Device:
    name: str
    kind: str  # "gpu", "cpu", "accelerator" or "other"
    vendor: str
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int
    unsupported: str  # why gradcl cannot use it, or ""
    board: str = ""  # the product, where `name` is only its chip
    has_float64: bool = False
    has_half_arithmetic: bool = False  # float16 arrays work without it
    has_matrix_units: bool = False
    opencl_c_version: int = 0  # such as 120 or 300


def _describe(get_info: Any, subject: Any) -> Device:
    info = c.filled(c.DeviceInfo, get_info, subject)
    facts = {
        key: getattr(info, key).decode(errors="replace")
        for key in ("name", "vendor", "platform", "driver", "unsupported", "board")
    }
    facts |= {key: getattr(info, key) for key in ("compute_units", "memory_bytes", "opencl_c_version")}
    facts |= {key: bool(getattr(info, key)) for key in ("has_float64", "has_half_arithmetic", "has_matrix_units")}
    return Device(kind=("other", "cpu", "gpu", "accelerator")[info.kind], **facts)


def devices() -> list[Device]:
    """The OpenCL devices, best first."""
    c.enter_driver()
    count = ctypes.c_uint32()
    c.check(c.device_count(ctypes.byref(count)))
    return [_describe(c.device_get_info, index) for index in range(count.value)]


class Context:
    """On a CPU, kernels work on NumPy's own memory, and each call waits. Elsewhere they work on copies."""

    current: Context | None = None
    lock = threading.Lock()

    def __init__(self, device: int | str | None, arithmetic: str = "any") -> None:
        if arithmetic not in c.ARITHMETICS:
            raise c.InvalidArgumentError(f"arithmetic is {arithmetic!r}; it must be 'any', 'direct' or 'tf32'")
        c.enter_driver()
        options = c.ContextOptions(ctypes.sizeof(c.ContextOptions), 0, None if device is None else str(device).encode())
        options.log, options.arithmetic = c.log, c.ARITHMETICS.index(arithmetic)
        self.handle = c.Handle(c.context_create, c.context_release, ctypes.byref(options))
        self.stream = Stream(c.context_stream(self.handle.pointer))
        self.device = _describe(c.context_get_device_info, self.handle.pointer)
        self.shares_memory = self.device.kind == "cpu"
        self.writes_through = self.shares_memory and self._writes_through()
        self.operators: dict[Any, Any] = {}

    def _writes_through(self) -> bool:
        """Whether the driver keeps no copy of aligned host memory, so that results need no mapping."""
        probe, start = allocate((1,), (1,), np.dtype("u1"), 1)
        probe[0] = 0
        buffer = c.Handle(c.buffer_wrap_host, c.buffer_release, self.handle.pointer, start, 1, c.READ_WRITE)
        c.check(c.buffer_upload(buffer.pointer, None, 0, b"\1", 1))
        return bool(probe[0])


def context() -> Context:
    c.enter_driver()
    if Context.current is None:
        with Context.lock:
            Context.current = Context.current or Context(None)
    return Context.current


def set_device(device: int | str | None, *, arithmetic: Literal["any", "direct", "tf32"] = "any") -> Device:
    """Choose the device by its index or part of its name. None is $GRADCL_DEVICE, else the best.

    With direct arithmetic, a NaN or a huge value reaches only the outputs of a convolution that read it.
    """
    Context.current = Context(device, arithmetic)
    return Context.current.device


def get_device() -> Device:
    """The device in use."""
    return context().device


def synchronize() -> None:
    """Wait for all work on the device."""
    owner = context()
    owner.stream.wait(0, lambda: c.check(c.stream_finish(owner.stream.pointer)))


def usable(values: ArrayLike, kept: Collection[str]) -> NDArray[Any]:
    """The array itself if kernels can read it, else a copy. A type that is not `kept` becomes float32 or int64."""
    array = np.asarray(values)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if name_of(dtype) not in kept:
        integers = "f32" not in kept
        if dtype.kind not in ("biu" if integers else "biuf"):
            raise c.InvalidArgumentError(
                f"an array is {array.dtype}; it must hold {'whole' if integers else 'real'} numbers"
            )
        dtype = np.dtype(np.int64 if integers else np.float64 if "f64" in kept else np.float32)
    in_order = array.flags.aligned and min(array.strides, default=0) >= 0
    return array if in_order and dtype == array.dtype else array.astype(dtype)


def address(array: NDArray[Any]) -> int:
    if array.flags.carray and array.size and array.dtype.kind != "V":  # several times faster, but only for such arrays
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def span_bytes(shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> int:
    """From the first element to the end of the last."""
    return (
        0
        if 0 in shape
        else sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) + dtype.itemsize
    )


def allocate(shape: Shape, strides: Shape, dtype: np.dtype[Any], span: int) -> tuple[NDArray[Any], int]:
    """An aligned array, and its address."""
    memory = np.empty(span + ALIGNMENT, np.uint8)
    start = address(memory)
    skipped = -start % ALIGNMENT
    return np.ndarray(shape, dtype, memory, skipped, strides), start + skipped


class DeviceArray:
    """An array on the device. An operator that is given one returns them, so a chain of calls copies nothing.

    Make one with `to_device`. On a CPU it shares its memory with NumPy.
    """

    __slots__ = ("_context", "_memory", "dtype", "shape", "strides")

    def __init__(self, owner: Context, like: Any, memory: NDArray[Any] | c.Handle) -> None:
        self._context, self._memory = owner, memory
        self.shape: Shape = like.shape
        self.strides: Shape = like.strides
        self.dtype: np.dtype[Any] = like.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numpy(self) -> NDArray[Any]:
        """Wait for its values, and return them."""
        if not isinstance(self._memory, c.Handle):
            if not c.is_forked():
                with self._context.stream.turn:  # an interrupted call may still be writing to it
                    pass
            return self._memory
        c.enter_driver()
        span = span_bytes(self.shape, self.strides, self.dtype)
        array, _ = allocate(self.shape, self.strides, self.dtype, span)
        transfer(self._context, c.buffer_download, self._memory, array, span)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self._context.device.name!r})"


def first_rows(array: Any, count: int) -> Any:
    """Host memory is copied, which frees the other rows. A buffer is shared."""
    if not isinstance(array, DeviceArray):
        return array[:count].copy()
    if not isinstance(array._memory, c.Handle):
        kept = array._memory[:count].copy()
        return DeviceArray(array._context, kept, kept)
    rows = DeviceArray(array._context, array, array._memory)
    rows.shape = (count, *array.shape[1:])
    return rows


def transfer(owner: Context, copy: Callable[..., int], buffer: c.Handle, array: NDArray[Any], span: int) -> None:
    seconds = span / SLOWEST_COPY_BYTES_PER_SECOND
    owner.stream.wait(seconds, lambda: c.check(copy(buffer.pointer, None, 0, address(array), span)))


def upload(owner: Context, array: NDArray[Any]) -> c.Handle:
    span = span_bytes(array.shape, array.strides, array.dtype)
    buffer = c.Handle(c.buffer_create, c.buffer_release, owner.handle.pointer, span)
    transfer(owner, c.buffer_upload, buffer, array, span)
    return buffer


def to_device(values: ArrayLike | DeviceArray, *, keep_type: bool = False) -> DeviceArray:
    """Without `keep_type`, values get a type that a convolution takes, or integers one for labels and indices."""
    owner = context()
    if isinstance(values, DeviceArray) and values._context is owner:
        return values
    array = np.asarray(values)
    array = usable(array, TYPES if keep_type else INDEX_TYPES if array.dtype.kind in "iu" else FLOAT_TYPES)
    return DeviceArray(owner, array, array if owner.shares_memory else upload(owner, array))
