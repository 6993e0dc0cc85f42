"""Running any operator: its problem line, the cache of operators, and binding arrays."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _library as c
from ._device import (
    ALIGNMENT,
    FLOAT32,
    Context,
    DeviceArray,
    Shape,
    address,
    allocate,
    context,
    span_bytes,
    upload,
    usable,
)
from ._signatures import FLOAT_TYPES, SCALARS, Signature, signature_of
from ._types import TYPE_NAMES, dtype_of, is_real, name_of
from ._waiting import Timed, interruptibly

MAX_CACHED_OPERATORS = 1024
RUN_ARGS_BYTES = ctypes.sizeof(c.RunArgs)


class Operand(NamedTuple):
    name: str
    access: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]
    span: int


def text_of(key: str, value: Any, separator: str = ",") -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return separator.join(text_of(key, item) for item in value)
    if len(str(value).split()) != 1:
        raise c.InvalidArgumentError(f"{key} is {value!r}; it must be a number, a word or a sequence of numbers")
    return str(value)


def option_texts(signature: Signature, options: dict[str, Any]) -> dict[str, str]:
    return {
        key: (text_of(key, value, "x") or "scalar") if key in signature.shape_keys else text_of(key, value)
        for key, value in options.items()
    }


def keeps_types(signature: Signature, options: dict[str, Any]) -> bool:
    """Where `type` speaks for the outputs, arrays become float32 unless the options ask for more than floats."""
    if signature.keeps_types:
        return True
    if not options or not signature.takes_any_shape:
        return False
    return any(key.endswith("type") and value and str(value) not in FLOAT_TYPES for key, value in options.items())


def has_channels_last(array: Any) -> bool:
    spatial = [stride for size, stride in zip(array.shape[2:], array.strides[2:], strict=True) if size > 1]
    return bool(spatial) and array.shape[1] > 1 and array.strides[1] < min(spatial)


def problem_line(op: str, arrays: dict[str, Any], options: dict[str, Any]) -> str:
    """Outputs follow the type and the layout of the first array that has the most axes."""
    signature = signature_of(op)
    keys = option_texts(signature, options)
    no_axes = "scalar" if keeps_types(signature, options) else "1"
    data = (array for name, array in arrays.items() if "f32" in signature.all_types[name])
    leader = max(data, key=lambda array: array.ndim * is_real(array.dtype), default=None)
    if leader is not None and (is_real(leader.dtype) or signature.keeps_types):
        keys = {"layout": "last" if has_channels_last(leader) else "first"} | keys
        if is_real(leader.dtype) or not signature.infers_output_types:
            keys = {"type": str(name_of(leader.dtype))} | keys
    for name, array in arrays.items():
        shape_key, switch_key, _ = signature.tensors[name]
        keys[f"{name}.type"] = str(name_of(array.dtype))
        if array.ndim or no_axes == "1":
            strides = [stride // array.dtype.itemsize for stride in array.strides]
            keys[f"{name}.strides"] = text_of("strides", strides or 1)
        if switch_key:
            keys.setdefault(switch_key, "1")
        if shape_key:
            keys.setdefault(shape_key, text_of(shape_key, array.shape or no_axes, "x"))
    return " ".join([op, *(f"{key}={value}" for key, value in keys.items())])


class Operator(Timed):
    def __init__(self, owner: Context, op: str, arrays: dict[str, Any], options: dict[str, Any]) -> None:
        line = problem_line(op, arrays, options)
        self.handle = c.Handle(c.op_create, c.op_release, owner.handle.pointer, line.encode())
        found = itertools.takewhile(bool, (c.op_operand(self.handle.pointer, i) for i in itertools.count()))
        raw = [pointer.contents for pointer in found]
        self.operands = [describe(op, operand, arrays, options) for operand in raw]
        self.bindings_type = c.Binding * len(raw)
        self.blank_bindings = bytes(self.bindings_type(*((operand.role, operand.index) for operand in raw)))
        self.works_in_place = any(operand.access != c.READ and operand.name in arrays for operand in self.operands)
        for name in arrays.keys() - {operand.name for operand in self.operands}:
            raise no_such_tensor(op, name)


def no_such_tensor(op: str, name: str) -> c.Error:
    return c.InvalidArgumentError(f"{op}: {name} is given, but this operator has no such tensor")


def describe(op: str, operand: Any, arrays: dict[str, Any], options: dict[str, Any]) -> Operand:
    name, tensor = signature_of(op).names[operand.role, operand.index], operand.tensor
    type_name = TYPE_NAMES[tensor.type]
    dtype = next((array.dtype for array in arrays.values() if name_of(array.dtype) == type_name), dtype_of(type_name))
    shape = tuple(tensor.sizes[: tensor.rank])
    strides = tuple(stride * dtype.itemsize for stride in tensor.strides[: tensor.rank])
    if name in arrays and (arrays[name].shape or (1,)) != (shape or (1,)):
        raise c.InvalidArgumentError(f"{op}: {name} has shape {arrays[name].shape} but must have {shape}")
    if name not in arrays and operand.access & c.READ:
        raise c.InvalidArgumentError(f"{op}: {name} is missing")
    if op == "loss" and name == "y" and options.get("reduction") != "none":  # one number, as in PyTorch
        shape = strides = ()
    return Operand(name, operand.access, shape, strides, dtype, span_bytes(shape, strides, dtype))


def stated(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def find_operator(owner: Context, op: str, arrays: dict[str, Any], options: dict[str, Any]) -> Operator:
    key: Any = (op, *options.items())
    for name, array in arrays.items():
        key += (name, array.shape, array.strides, array.dtype)
    try:
        found = owner.operators.get(key)
    except TypeError:  # a list among the options
        return find_operator(owner, op, arrays, option_texts(signature_of(op), stated(options)))
    if found is None:
        found = interruptibly(Operator, owner, op, arrays, stated(options))
        with Context.lock:
            if len(owner.operators) >= MAX_CACHED_OPERATORS:
                del owner.operators[next(iter(owner.operators))]
            owner.operators[key] = found
    return found


def enqueue(operator: Operator, bindings: Any, scalars: Any) -> None:
    arguments = c.RunArgs(RUN_ARGS_BYTES, len(bindings), ctypes.addressof(bindings))
    if scalars:
        arguments.scalars, arguments.scalar_count = ctypes.addressof(scalars), len(scalars)
    c.check(c.op_run(operator.handle.pointer, None, ctypes.byref(arguments)))


def run_in_host_memory(
    owner: Context, operator: Operator, arrays: dict[str, Any], scalars: Any, twins: dict[int, int] | None
) -> dict[str, Any]:
    """`twins` gives the position of the output that an input is the very same array as. They share a buffer."""
    bindings = operator.bindings_type.from_buffer_copy(operator.blank_bindings)
    buffers, shadowed, results = [], [], {}
    made = ctypes.c_void_p()
    into_made, home = ctypes.byref(made), owner.handle.pointer
    try:
        for i, (name, access, shape, strides, dtype, span) in enumerate(operator.operands):
            if twins and i in twins:
                continue
            binding, array = bindings[i], arrays.get(name)
            if array is None:
                array, start = allocate(shape, strides, dtype, span)
            else:
                start = address(array)
            # Reading from a little before the array is harmless: it is in the same page.
            binding.offset = skipped = start % ALIGNMENT if access == c.READ else 0
            use = c.READ_WRITE if twins and i in twins.values() else access
            if status := c.buffer_wrap_host(home, start - skipped, span + skipped, use, into_made):
                c.check(status)
            binding.buffer = buffer = made.value
            buffers.append(buffer)
            if access != c.READ:
                results[name] = array
                if start % ALIGNMENT or not owner.writes_through:
                    shadowed.append((buffer, span))
        if twins:
            for i, output in twins.items():
                bindings[i].buffer = bindings[output].buffer
        enqueue(operator, bindings, scalars)
        for buffer, span in shadowed:  # makes a driver that kept a copy write it back
            c.check(c.buffer_map(buffer, None, 0, span, c.READ, into_made))
            c.check(c.buffer_unmap(buffer, None, made))
        c.check(c.stream_finish(owner.stream.pointer))
    except BaseException:
        c.stream_finish(owner.stream.pointer)  # a kernel must not outlive the arrays
        raise
    finally:
        for buffer in buffers:
            c.buffer_release(buffer)
    return results


def run_in_device_memory(owner: Context, operator: Operator, arrays: dict[str, Any], scalars: Any) -> dict[str, Any]:
    bindings = operator.bindings_type.from_buffer_copy(operator.blank_bindings)
    on_device: dict[str, Any] = {}
    for binding, operand in zip(bindings, operator.operands, strict=True):
        array = arrays.get(operand.name)
        if array is None:
            buffer = c.Handle(c.buffer_create, c.buffer_release, owner.handle.pointer, operand.span)
            array = DeviceArray(owner, operand, buffer)
        elif not isinstance(array, DeviceArray):
            array = DeviceArray(owner, array, upload(owner, array))
        on_device[operand.name] = array
        assert isinstance(array._memory, c.Handle)  # only a CPU device's arrays are NumPy's
        binding.buffer = array._memory.pointer
    owner.stream.add(operator, enqueue, operator, bindings, scalars)
    results = {operand.name: on_device[operand.name] for operand in operator.operands if operand.access != c.READ}
    for name in results.keys() & arrays.keys():
        if results[name] is not arrays[name]:
            arrays[name][...] = results[name].numpy()
            results[name] = arrays[name]
    return results


def placement(array: Any) -> tuple[Any, ...]:
    return address(array), array.shape, array.strides, array.dtype


def check_writable(
    signature: Signature, operator: Operator, arrays: dict[str, Any], given: dict[str, Any]
) -> dict[int, int]:
    """Returns the position of each input that is the very same array as an output, with that of the output."""
    twins = {}
    for position, operand in enumerate(operator.operands):
        array = arrays.get(operand.name)
        if operand.access == c.READ or not isinstance(array, np.ndarray):
            continue
        original = given[operand.name]
        if not array.flags.writeable or not (isinstance(original, DeviceArray) or array is original):
            raise c.InvalidArgumentError(
                f"{operand.name} is updated in place, "
                "so it must be a writable array with no negative strides, of a type that needs no conversion"
            )
        for i, (name, access, *_) in enumerate(operator.operands):
            other = arrays.get(name)
            if i == position or not isinstance(other, np.ndarray) or not np.shares_memory(array, other):
                continue
            if not signature.works_in_place or access != c.READ or placement(array) != placement(other):
                raise c.InvalidArgumentError(f"{operand.name} is updated in place, so it must not overlap {name}")
            twins[i] = position
    return twins


def call(op: str, given: dict[str, Any], options: Any, scalars: Any = None, stays: bool = False) -> dict[str, Any]:
    """Arrays and options that are None are left out. With `stays`, results are always on the device."""
    owner, signature = context(), signature_of(op)
    arrays: dict[str, Any] = {}
    kept = signature.all_types if keeps_types(signature, options) else signature.common_types
    for name, value in given.items():
        if value is None:
            continue
        if name not in kept:
            raise no_such_tensor(op, name)
        if type(value) is np.ndarray and value.dtype is FLOAT32 and "f32" in kept[name] and value.flags.carray:
            arrays[name] = value
        elif isinstance(value, DeviceArray):
            if value._context is not owner:
                raise c.InvalidArgumentError(f"{name} is from before set_device; pass it through to_device")
            stays, arrays[name] = True, value._memory if owner.shares_memory else value
        else:
            arrays[name] = usable(value, kept[name])
    operator = find_operator(owner, op, arrays, options)
    twins = check_writable(signature, operator, arrays, given) if operator.works_in_place else None
    if scalars:
        scalars = (c.Scalar * len(scalars))(*((SCALARS[name], 0, value) for name, value in scalars.items()))
    if owner.shares_memory:
        results = owner.stream.complete(operator, run_in_host_memory, owner, operator, arrays, scalars, twins)
        return {name: DeviceArray(owner, a, a) for name, a in results.items()} if stays else results
    results = run_in_device_memory(owner, operator, arrays, scalars)
    return results if stays else {name: np.asarray(array) for name, array in results.items()}


def run(op: str, /, **arguments: Any) -> dict[str, Any]:
    """Run any operator by the names of its problem line, and return its outputs by name.

    Arrays are its tensors, and everything else is a key or a run scalar. An array that is given for an output is
    written in place: `run("conv_grad_input", dy=dy, w=w, dx=dx, accumulate=True)`.
    """
    arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray | DeviceArray)}
    scalars = {name: arguments[name] for name in SCALARS if name in arguments.keys() - signature_of(op).keys}
    return call(op, arrays, {k: v for k, v in arguments.items() if k not in arrays and k not in scalars}, scalars)
