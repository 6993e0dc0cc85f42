"""Builds a graph through the C API, and the same computation in NumPy."""

import ctypes
import itertools
import os

import numpy as np

C = ctypes.CDLL(os.environ["GRADCL_LIBRARY"])
C.gradcl_last_error.restype = C.gradcl_role_name.restype = C.gradcl_type_name.restype = ctypes.c_char_p
U32, U64, I64, POINTER = ctypes.c_uint32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p


def numbered(name_of):
    return {name.decode(): i + 1 for i, name in enumerate(itertools.takewhile(bool, map(name_of, itertools.count(1))))}


ROLES, TYPES = numbered(C.gradcl_role_name), numbered(C.gradcl_type_name)
DTYPES = {"float32": "f32", "float16": "f16", "int32": "i32", "int64": "i64", "uint8": "u8", "bool": "bool"}


class Tensor(ctypes.Structure):
    _fields_ = (("type", U32), ("layout", U32), ("rank", U32), ("_", U32), ("sizes", I64 * 8), ("strides", I64 * 8))


class Binding(ctypes.Structure):
    _fields_ = (("value", U32), ("_", U32), ("buffer", POINTER), ("offset", U64), ("tensor", ctypes.POINTER(Tensor)))


class Args(ctypes.Structure):
    _fields_ = (("size", U32), ("count", U32), ("bindings", POINTER), ("scalars", POINTER), ("scalar_count", U64))


def check(status):
    if status:
        raise RuntimeError(C.gradcl_last_error().decode())


def made_by(function, *arguments, kind=POINTER):
    result = kind()
    check(function(*arguments, ctypes.byref(result)))
    return result


def tensor_of(array):
    return Tensor(TYPES[DTYPES[array.dtype.name]], 0, array.ndim, 0, (I64 * 8)(*array.shape))


C.gradcl_prepare_drivers()
CONTEXT = made_by(C.gradcl_context_create, None)
DEVICE_INFO = (U32 * 256)(1024)  # its size, its kind, and more
check(C.gradcl_context_get_device_info(CONTEXT, DEVICE_INFO))
IS_CPU = DEVICE_INFO[1] == 1


class Value:
    def __init__(self, number, array):
        self.number, self.array, self.shape = number, np.asarray(array), np.shape(array)


class Twin:
    def __init__(self, seed=0):
        self.handle = made_by(C.gradcl_graph_create, CONTEXT, None)
        self.random = np.random.default_rng(seed)
        self.inputs = []

    def __del__(self):
        C.gradcl_graph_release(self.handle)

    def normal(self, shape, scale=1):
        return np.asarray(self.random.standard_normal(shape) * scale, np.float32)

    def input(self, array):
        array = self.normal(array) if isinstance(array, tuple) else array
        number = made_by(C.gradcl_graph_add_input, self.handle, ctypes.byref(tensor_of(array)), kind=U32).value
        self.inputs.append(Value(number, array))
        return self.inputs[-1]

    def constant(self, array):
        array = self.normal(array, 0.3) if isinstance(array, tuple) else array
        array = np.array(array, np.float32 if isinstance(array, int | float) else None, order="C")
        tensor, data = ctypes.byref(tensor_of(array)), POINTER(array.ctypes.data)
        return Value(made_by(C.gradcl_graph_add_constant, self.handle, None, tensor, data, kind=U32).value, array)

    def add(self, line, inputs, outputs):
        """Both map names such as "x1" to values; those of the outputs are what NumPy makes."""

        def ports(named):
            split = [(name.rstrip("0123456789"), name, getattr(value, "number", 0)) for name, value in named.items()]
            fields = [(ROLES[role], int(name[len(role) :] or 0), number) for role, name, number in split]
            return (U32 * (3 * len(named)))(*itertools.chain(*fields))

        made = ports(outputs)
        check(C.gradcl_graph_add(self.handle, line.encode(), ports(inputs), len(inputs), made, len(outputs)))
        return [Value(made[3 * i + 2], array) for i, array in enumerate(outputs.values())]

    def op(self, line, expected, **inputs):
        return self.add(line, inputs, {"y": expected})[0]

    def map(self, function, in_numpy, *inputs):
        inputs = [x if isinstance(x, Value) else self.constant(x) for x in inputs]
        named = {f"x{i or ''}": x for i, x in enumerate(inputs)}
        return self.op(f"elementwise function={function}", in_numpy(*(x.array for x in inputs)), **named)

    def view(self, kind, x, numbers):
        in_numpy = {"reshape": np.reshape, "transpose": np.transpose, "broadcast": np.broadcast_to}[kind]
        call, given = getattr(C, "gradcl_graph_add_" + kind), (I64 * len(numbers))(*numbers)
        number = made_by(call, self.handle, x.number, len(numbers), given, kind=U32).value
        return Value(number, in_numpy(x.array, numbers))

    def run(self, *outputs, tolerance=2e-5):
        """Checks the outputs, and that the inputs and the bytes around both are unchanged. Returns the steps' lines."""
        margin, values = 64, self.inputs + list({y.number: y for y in outputs}.values())
        images, bindings = [], (Binding * len(values))()
        for i, value in enumerate(values):
            image = np.full(value.array.nbytes + 2 * margin, 0x55, np.uint8)
            if i < len(self.inputs):
                image[margin:-margin] = np.frombuffer(value.array.tobytes(), np.uint8)
            else:
                check(C.gradcl_graph_add_output(self.handle, value.number))
            buffer = made_by(C.gradcl_buffer_create, CONTEXT, U64(image.size))
            check(C.gradcl_buffer_upload(buffer, None, U64(0), POINTER(image.ctypes.data), U64(image.size)))
            bindings[i] = Binding(value.number, 0, buffer, margin)
            images.append(image)
        args = ctypes.byref(Args(ctypes.sizeof(Args), len(values), ctypes.addressof(bindings)))
        text = made_by(C.gradcl_graph_profile, self.handle, args, kind=ctypes.c_char_p).value.decode()
        check(C.gradcl_graph_run(self.handle, args))  # a second run shows a constant that the first wrote over
        for value, binding, image in zip(values, bindings, images, strict=True):
            buffer = POINTER(binding.buffer)
            check(C.gradcl_buffer_download(buffer, None, U64(0), POINTER(image.ctypes.data), U64(image.size)))
            C.gradcl_buffer_release(buffer)
            tensor = made_by(C.gradcl_graph_get_tensor, self.handle, args, value.number, kind=Tensor)
            assert tuple(tensor.sizes[: tensor.rank]) == value.shape and tensor.type == tensor_of(value.array).type
            assert (image[:margin] == 0x55).all() and (image[-margin:] == 0x55).all(), text
            got = image[margin:-margin].view(value.array.dtype).reshape(value.shape)
            np.testing.assert_allclose(got * 1.0, value.array * 1.0, tolerance, tolerance, err_msg=text)
        return [line.split(maxsplit=3)[3] for line in text.splitlines()]
