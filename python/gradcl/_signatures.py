"""What the library says of each operator's tensors and keys."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import NamedTuple

from . import _library as c
from ._types import TYPES

OPERATORS = c.numbered(c.operator_name, 0)
SCALARS = c.numbered(c.scalar_name, 1)
# Their outputs take the line's `type`, but they are no less meant for arrays of any type.
TYPED_BY_KEY = ("unfold", "fold", "one_hot", "fill", "range", "eye", "random")


class TensorKeys(NamedTuple):
    shape_key: str
    switch_key: str
    types: frozenset[str]


class Signature:
    def __init__(self, op: str) -> None:
        if op not in OPERATORS:
            raise c.InvalidArgumentError(f"unknown operator {op!r}; the operators are {', '.join(OPERATORS)}")
        info = c.filled(c.OperatorInfo, c.operator_get_info, op.encode())
        self.takes_any_shape, self.works_in_place = bool(info.takes_any_shape), bool(info.works_in_place)
        self.infers_output_types = bool(info.infers_output_types)
        self.keeps_types = self.infers_output_types or op in TYPED_BY_KEY
        keys = [c.filled(c.KeyInfo, c.operator_get_key_info, op.encode(), i) for i in range(info.key_count)]
        self.keys = {key.name.decode() for key in keys}
        self.shape_keys = {key.name.decode() for key in keys if key.kind == c.KEY_SHAPE}
        self.names: dict[tuple[int, int], str] = {}  # by role and index
        self.tensors: dict[str, TensorKeys] = {}
        for position in range(info.tensor_count):
            tensor = c.filled(c.TensorInfo, c.operator_get_tensor_info, op.encode(), position)
            name = self.names[tensor.role, tensor.index] = tensor.name.decode()
            types = frozenset(type_name for type_name, number in TYPES.items() if tensor.types >> number & 1)
            self.tensors[name] = TensorKeys(tensor.shape_key.decode(), tensor.switch_key.decode(), types)
        self.ports = {name: port for port, name in self.names.items()}
        self.all_types = {name: tensor.types for name, tensor in self.tensors.items()}

    @cached_property
    def common_types(self) -> dict[str, frozenset[str]]:
        """Without those that only element-wise operators take."""
        if not self.takes_any_shape:
            return self.all_types
        return {name: FLOAT_TYPES if "f32" in types else types for name, types in self.all_types.items()}


@lru_cache(maxsize=1024)
def signature_of(line: str) -> Signature:
    return Signature(next(iter(line.split()), ""))


# The types that every operator takes, and those of labels and indices.
FLOAT_TYPES = signature_of("conv").tensors["x"].types
INDEX_TYPES = signature_of("max_pool").tensors["indices"].types
