"""gradcl's graph, through its C API."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_uint32, c_uint64, c_void_p
from typing import ClassVar

import torch
from torch import Tensor

from .... import _library as c
from ...._signatures import signature_of
from ...._types import TYPES
from ..launching import MAX_RANK, glue, type_name

STRIDED, NO_AXES = 3, 4  # gradcl_layout
Options = c.struct(struct_size=c_uint32, max_plans=c_uint32, stream=c_void_p, sibling=c_void_p)
Port = c.struct(role=c_uint32, index=c_uint32, value=c_uint32)
Binding = c.struct(value=c_uint32, reserved=c_uint32, buffer=c_void_p, offset=c_uint64, tensor=c_void_p)
Args = c.struct(
    struct_size=c_uint32, binding_count=c_uint32, bindings=c_void_p, scalars=c_void_p, scalar_count=c_uint64
)

create = c.function("graph_create", c_int, c_void_p, c_void_p, c_void_p)
release = c.function("graph_release", None, c_void_p)
add_input = c.function("graph_add_input", c_int, c_void_p, c_void_p, c_void_p)
add_output = c.function("graph_add_output", c_int, c_void_p, c_uint32)
add_operator = c.function("graph_add", c_int, c_void_p, c_char_p, c_void_p, c_uint32, c_void_p, c_uint32)
run = c.function("graph_run", c_int, c_void_p, c_void_p)
profile = c.function("graph_profile", c_int, c_void_p, c_void_p, c_void_p)
VIEWS = {
    name: c.function(f"graph_add_{name}", c_int, c_void_p, c_uint32, c_uint32, c_void_p, c_void_p)
    for name in ("reshape", "transpose", "broadcast")
}


class Graph:
    """All of a device's graphs are siblings, so that they share their scratch memory."""

    living: ClassVar[weakref.WeakSet[Graph]] = weakref.WeakSet()

    def __init__(self, device: torch.device) -> None:
        self.device, self.operator_count = device, 0
        sibling = next((graph for graph in self.living if graph.device == device), None)
        options = Options(ctypes.sizeof(Options), sibling=sibling.handle.pointer if sibling else None)
        self.handle: c.Handle = c.Handle(create, release, glue.context(device), byref(options))
        self.living.add(self)

    def input(self, like: Tensor) -> int:
        if like.dim() > MAX_RANK:
            raise NotImplementedError(f"a graph's tensors have at most {MAX_RANK} axes")
        layout, value = STRIDED if like.dim() else NO_AXES, c_uint32()
        tensor = c.Tensor(TYPES[type_name(like.dtype)], layout, like.dim(), 0, tuple(like.shape), like.stride())
        c.check(add_input(self.handle.pointer, byref(tensor), byref(value)))
        return value.value

    def output(self, value: int) -> int:
        c.check(add_output(self.handle.pointer, value))
        return value

    def view(self, kind: str, x: int, numbers: Sequence[int]) -> int:
        value = c_uint32()
        c.check(VIEWS[kind](self.handle.pointer, x, len(numbers), (c_int64 * len(numbers))(*numbers), byref(value)))
        return value.value

    def add(self, op: str, keys: dict[str, str], inputs: dict[str, int], outputs: Sequence[str]) -> list[int]:
        ports = signature_of(op).ports
        reads = (Port * len(inputs))(*((*ports[name], value) for name, value in inputs.items()))
        writes = (Port * len(outputs))(*(ports[name] for name in outputs))
        line = " ".join([op, *(f"{key}={value}" for key, value in keys.items())])
        c.check(add_operator(self.handle.pointer, line.encode(), reads, len(reads), writes, len(writes)))
        self.operator_count += 1
        return [port.value for port in writes]

    def run(self, places: Sequence[tuple[int, int]], tensors: Sequence[Tensor], is_profiled: bool) -> str:
        """`places` has a value, and its offset in bytes from its tensor. Gives the profile, if there is one."""
        found = iter(glue.locate(tensors))
        rows = zip(places, found, found, strict=True)
        bindings = (Binding * len(places))(
            *((value, 0, buffer, start + offset) for (value, offset), buffer, start in rows)
        )
        args, text = byref(Args(ctypes.sizeof(Args), len(bindings), ctypes.addressof(bindings))), c_char_p(b"")
        c.check(profile(self.handle.pointer, args, byref(text)) if is_profiled else run(self.handle.pointer, args))
        glue.keep_pace(self.device, self.operator_count)
        return (text.value or b"").decode()
