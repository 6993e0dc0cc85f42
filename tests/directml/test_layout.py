"""<gradcl/directml.h> against DirectML's documented members and values, and which types are taken."""

import ctypes
import os
import re
import shlex
import subprocess
import unittest
from pathlib import Path

import test_examples
import test_formulas
from cases import create
from descriptors import DATA_TYPES, KINDS, REDUCTIONS, STRUCTS, VALUES, BufferTensor, Tagged, structure

import gradcl

INCLUDE = Path(__file__).parents[2] / "include"
# Each prefix with its enumerators, which count from 0.
ENUMERATIONS = [
    ("", "NEAREST_NEIGHBOR LINEAR"),
    ("", "INCREASING DECREASING"),
    ("REDUCE_FUNCTION_", REDUCTIONS),
    ("MATRIX_TRANSFORM_", "NONE TRANSPOSE"),
    ("CONVOLUTION_MODE_", "CONVOLUTION CROSS_CORRELATION"),
    ("CONVOLUTION_DIRECTION_", "FORWARD BACKWARD"),
    ("PADDING_MODE_", "CONSTANT EDGE REFLECTION SYMMETRIC WRAP"),
    ("ROUNDING_MODE_", "HALVES_TO_NEAREST_EVEN TOWARD_ZERO TOWARD_INFINITY"),
    ("IS_INFINITY_MODE_", "EITHER POSITIVE NEGATIVE"),
    ("DEPTH_SPACE_ORDER_", "DEPTH_COLUMN_ROW COLUMN_ROW_DEPTH"),
    ("RANDOM_GENERATOR_TYPE_", "PHILOX_4X32_10"),
    ("MASK_TYPE_", "NONE KEY_SEQUENCE_LENGTH KEY_SEQUENCE_END_START KEY_QUERY_SEQUENCE_LENGTH_START_END BOOLEAN"),
]
CONSTANTS = {
    **{name: VALUES[name] for name in STRUCTS},
    **{name.upper(): value for value, name in enumerate(DATA_TYPES, 1)},
    **{prefix + name: value for prefix, names in ENUMERATIONS for value, name in enumerate(names.split())},
    "SCATTER": VALUES["SCATTER_ELEMENTS"],
    "TENSOR_TYPE_BUFFER": 1,
}
LAYOUTS = {
    **{f"{name.lower()}_desc": layout for name, layout in STRUCTS.items()},
    "scatter_desc": STRUCTS["SCATTER_ELEMENTS"],
    "operator_desc": Tagged,
    "tensor_desc": Tagged,
    "buffer_tensor_desc": BufferTensor,
    "scale_bias": structure("Scale:f Bias:f"),
    "size_2d": structure("Width Height"),
}


def has_type(owner, member, c_type):
    return f"_Generic(((gradcl_dml_{owner} *)0)->{member}, {c_type}: 1, default: 0)"


def claims():
    yield from (f"GRADCL_DML_{name} == {value}" for name, value in CONSTANTS.items())
    for name, layout in LAYOUTS.items():
        yield f"sizeof(gradcl_dml_{name}) == {ctypes.sizeof(layout)}"
        for member, kind in layout.kinds.items():
            yield f"offsetof(gradcl_dml_{name}, {member}) == {getattr(layout, member).offset}"
            yield has_type(name, member, KINDS[kind][0])
    yield "sizeof(gradcl_dml_scalar_union) == 8"
    for name in set(DATA_TYPES) - {"float16"}:
        c_type = {"float32": "float", "float64": "double"}.get(name, f"{name}_t")
        yield has_type("scalar_union", name.title().replace("Uint", "UInt"), c_type)


def create_empty(name):
    create(VALUES[name], STRUCTS.get(name, ctypes.c_char * 256)())


class Header(unittest.TestCase):
    def test_sizes_offsets_types_and_values_are_the_documented_ones(self):
        lines = ["#include <gradcl/directml.h>", "#include <stddef.h>"]
        lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims()]
        command = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-fsyntax-only", f"-I{INCLUDE}", "-xc", "-"]
        result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_nothing_is_left_unchecked(self):
        header = (INCLUDE / "gradcl/directml.h").read_text()
        self.assertEqual(set(re.findall(r"GRADCL_DML_(\w+) =", header)), set(CONSTANTS))
        self.assertEqual(set(re.findall(r"gradcl_dml_(\w+_desc)\b", header)) - set(LAYOUTS), set())


class Types(unittest.TestCase):
    def test_each_type_that_is_taken_has_a_case(self):
        self.assertEqual(len(VALUES), 177)
        self.assertGreaterEqual(len(STRUCTS), 155)
        self.assertEqual({case.name for case in test_examples.CASES + test_formulas.CASES}, set(STRUCTS))

    def test_an_empty_descriptor_is_refused_by_member(self):
        for name in STRUCTS:
            with self.subTest(name), self.assertRaisesRegex(gradcl.InvalidArgumentError, "Tensor|Count"):
                create_empty(name)

    def test_the_other_types_are_refused_by_name(self):
        for name in VALUES.keys() - STRUCTS.keys():
            with self.subTest(name), self.assertRaisesRegex(gradcl.UnsupportedError, rf"\b(DML_OPERATOR_)?{name}\b"):
                create_empty(name)


if __name__ == "__main__":
    unittest.main()
