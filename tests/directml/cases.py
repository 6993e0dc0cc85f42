"""Runs a descriptor on NumPy arrays, and compares its outputs."""

import ctypes
import unittest

import numpy as np
from descriptors import STRUCTS, VALUES, BufferTensor, Tagged, address, data_type, full_name

from gradcl import _device
from gradcl import _library as c

INPUT, OUTPUT = 37, 38
UNWRITTEN = 0xA5
ARRAYS = {"U": ctypes.c_uint32, "I": ctypes.c_int32, "F": ctypes.c_float}
_create = c.function("dml_create", ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def create(value, desc):
    tagged = Tagged(value, ctypes.addressof(desc))
    return c.Handle(_create, c.op_release, _device.context().handle.pointer, ctypes.byref(tagged))


def total_bytes(array):
    last = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
    return (last + array.itemsize + 3) // 4 * 4


def tensor_desc(array, kept):
    sizes = ctypes.c_uint32 * array.ndim
    desc = BufferTensor(data_type(array.dtype), 0, array.ndim, address(sizes(*array.shape), kept))
    if not array.flags.c_contiguous:
        desc.Strides = address(sizes(*(stride // array.itemsize for stride in array.strides)), kept)
    desc.TotalTensorSizeInBytes = total_bytes(array)
    return Tagged(1, address(desc, kept))


def describe(name, inputs, outputs, members, kept):
    """Counts come from their arrays, and scalars take the output's type. What is not given is zero."""
    desc, inputs, outputs, members = STRUCTS[name](), list(inputs), list(outputs), dict(members)
    dtype = next((array.dtype for array in outputs if array is not None), None)
    count = None
    for member, kind in desc.kinds.items():
        value, left = members.pop(member, None), outputs if member.startswith("Output") else inputs
        if kind == "Tensor":
            array = left.pop(0) if left else None
            value = None if array is None else address(tensor_desc(array, kept), kept)
        elif kind == "Tensors":
            setattr(desc, count, len(left))
            value = address((Tagged * len(left))(*(tensor_desc(array, kept) for array in left)), kept)
            left.clear()
        elif member.endswith("DataType"):
            value = data_type(dtype)
        elif value is None:
            count = member if member.endswith("Count") else count
        elif kind in ARRAYS:
            setattr(desc, count, len(value))
            value = address((ARRAYS[kind] * len(value))(*value), kept)
        elif kind == "any":
            # A program sets one member of the union, so its other bytes may hold anything.
            value = ctypes.c_uint64.from_buffer_copy(np.array(value).astype(dtype).tobytes().ljust(8, b"\xa5")).value
        elif kind == "ScaleBias":
            value = address((ctypes.c_float * 2)(*value), kept)
        elif kind == "FusedActivation":
            fused = full_name(value[0])
            value = address(Tagged(VALUES[fused], address(describe(fused, [], [], value[1], kept), kept)), kept)
        if value is not None:
            setattr(desc, member, value)
    assert not (inputs or outputs or members), f"{name} has no place for some of this case"
    return desc


def laid_out(array, memory):
    return np.ndarray(array.shape, array.dtype, memory, strides=array.strides)


def listed(arrays):
    return arrays if isinstance(arrays, list) else [arrays]


class Case:
    """The arrays' types and strides describe the tensors. Masked outputs are undefined.

    `in_place` maps outputs to the inputs whose buffers they share.
    """

    def __init__(self, name, inputs, outputs, in_place=None, exact=False, **members):
        self.name, self.inputs, self.outputs = full_name(name), listed(inputs), listed(outputs)
        self.in_place, self.exact, self.members = in_place or {}, exact, members

    def check(self):
        kept, owner, bound = [], _device.context(), {}
        op = create(VALUES[self.name], describe(self.name, self.inputs, self.outputs, self.members, kept))
        for value in kept:  # the operator must keep nothing of the descriptor
            ctypes.memset(ctypes.addressof(value), UNWRITTEN, ctypes.sizeof(value))
        for role, arrays in (INPUT, self.inputs), (OUTPUT, self.outputs):
            for index, array in enumerate(arrays):
                if role == OUTPUT and index in self.in_place:
                    bound[role, index] = bound[INPUT, self.in_place[index]]
                elif array is not None:
                    memory = np.full(total_bytes(array), UNWRITTEN, "u1")
                    if role == INPUT:
                        laid_out(array, memory)[...] = array
                    bound[role, index] = _device.upload(owner, memory), memory
        bindings = (c.Binding * len(bound))(*(c.Binding(*place, pair[0].pointer) for place, pair in bound.items()))
        arguments = c.RunArgs(ctypes.sizeof(c.RunArgs), len(bound), ctypes.addressof(bindings))
        c.check(c.op_run(op.pointer, None, ctypes.byref(arguments)))
        for (role, index), (buffer, before) in bound.items():
            after = np.empty_like(before)
            _device.transfer(owner, c.buffer_download, buffer, after, after.size)
            if role == OUTPUT:
                self.compare(laid_out(self.outputs[index], after), self.outputs[index], f"output {index}")
                laid_out(self.outputs[index], after)[...] = laid_out(self.outputs[index], before)
                assert np.array_equal(after, before), f"bytes between the elements of output {index} were written"
            elif index not in self.in_place.values():
                assert np.array_equal(after, before), f"input {index} was written"

    def compare(self, actual, expected, label):
        defined = ~np.ma.getmaskarray(expected)
        actual, expected = actual[defined], np.asarray(expected)[defined]
        if self.exact or expected.dtype.kind != "f":
            np.testing.assert_array_equal(actual, expected, label)
        else:
            tolerance = {2: 4e-3, 4: 2e-5, 8: 1e-12}[expected.itemsize]
            np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=label)


def as_tests(cases):
    """A test for each case, named after its type, so that -k picks types."""
    tests, seen = {}, []
    for case in cases:
        seen.append(case.name)
        tests[f"test_{case.name}_{seen.count(case.name)}"] = lambda _, case=case: case.check()
    return type("Cases", (unittest.TestCase,), tests)


def philox(state, shape):
    """Philox 4x32-10's words from a state of a counter and a key, with the next state. Low words come first."""
    words, size = [int(word) for word in state.flat], int(np.prod(shape))
    blocks, low = (size + 3) // 4, 2**32 - 1
    x, carry = [], np.arange(blocks + 1, dtype="u8")
    for word in words[:4]:
        x.append((carry + word) & low)
        carry = (carry + word) >> 32
    following = np.array([word[-1] for word in x] + words[4:], "u4").reshape(state.shape)
    for turn in range(10):
        a, b = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        keys = (words[4] + turn * 0x9E3779B9) & low, (words[5] + turn * 0xBB67AE85) & low
        x = [(b >> 32) ^ x[1] ^ keys[0], b & low, (a >> 32) ^ x[3] ^ keys[1], a & low]
    return [np.stack(x, 1).ravel()[:size].astype("u4").reshape(shape), following]
