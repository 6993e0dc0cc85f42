"""The library's element types, matched to NumPy's by name."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _library as c

TYPES = c.numbered(c.type_name, 1)
TYPE_NAMES = {number: name for name, number in TYPES.items()}
KIND_WORDS = {"f": "float", "i": "int", "u": "uint"}


@cache
def name_of(dtype: np.dtype[Any]) -> str | None:
    """Such as "f32" for float32 and "bf16" for bfloat16; None if the library lacks it."""
    is_bits = dtype.names is not None and len(dtype.names) == 1
    name = dtype.names[0] if dtype.names else re.sub("float|uint|int", lambda word: word[0][0], dtype.name)
    return name if name in TYPES and (not dtype.names or (is_bits and dtype == bits_dtype(name))) else None


def type_name(dtype: DTypeLike) -> str:
    """Of a NumPy dtype, or a type of the library. The library's names come first: "i8" has 8 bits."""
    name = dtype if isinstance(dtype, str) and dtype in TYPES else name_of(np.dtype(dtype))
    if name is None:
        raise c.InvalidArgumentError(f"dtype is {np.dtype(dtype)}; it must be one of {', '.join(TYPES)}")
    return name


def bits_dtype(name: str) -> np.dtype[Any]:
    """Stands in for a type that NumPy lacks: a record of its bits."""
    return np.dtype([(name, f"u{c.type_bytes(TYPES[name])}")])


def dtype_of(name: str) -> np.dtype[Any]:
    try:  # importing ml_dtypes teaches NumPy more names
        return np.dtype(re.sub(r"[fiu](?=\d)", lambda kind: KIND_WORDS[str(kind[0])], name, count=1))
    except TypeError:
        return bits_dtype(name)


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu"
