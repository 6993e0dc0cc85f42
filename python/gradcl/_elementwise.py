"""Element-wise functions and expressions of them: see docs/functions.md."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _library as c
from ._device import DeviceArray
from ._operators import Array
from ._run import call
from ._signatures import SCALARS
from ._types import is_real, name_of, type_name

FUNCTIONS = c.numbered(c.function_name, 0)
LARGEST_EXACT_SCALAR = 2**53
ARRAY, SCALAR, FRACTION = "array", "scalar", "fraction"


def indexed(role: str, index: int) -> str:
    return f"{role}{index or ''}"


@lru_cache(maxsize=1024)
def rewritten(function: str, kinds: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The function with no blanks and with scalars for the inputs that are numbers, and each input's name in it."""
    if gap := re.search(r"(?<=[\w.])\s+([\w.].{0,19})", function):
        raise c.InvalidArgumentError(
            f"function has two values with nothing but a blank between them, before {gap[1]!r}"
        )
    function = "".join(function.split())
    if function in FUNCTIONS:
        function += f"({','.join(indexed('x', i) for i in range(len(kinds)))})"
    words = set(re.findall(r"\w+", function))
    free = [name for name in SCALARS if re.fullmatch(r"s\d", name) and name not in words]
    names, texts = [], []
    for i, kind in enumerate(kinds):
        if kind == ARRAY:
            name = indexed("x", kinds[:i].count(ARRAY))
        elif not words & {indexed("x", i), f"x{i}"}:
            raise c.InvalidArgumentError(f"{indexed('x', i)} is given, but the function does not use it")
        elif kind not in (SCALAR, FRACTION):
            name = kind
        elif free:
            name = free.pop(0)
        else:
            raise c.InvalidArgumentError("there are more numbers than the scalars s0 to s7 can hold")
        names.append(name)
        texts.append(f"({name}*1.0)" if kind == FRACTION else name)

    def renamed(found: re.Match[str]) -> str:
        index = int(found[1] or 0)
        if index >= len(texts):
            raise c.InvalidArgumentError(f"the function uses {found[0]}, which is missing")
        return texts[index]

    return re.sub(r"\bx([0-7]?)\b", renamed, function), tuple(names)


def kind_of(value: Any, inputs: Sequence[Any]) -> str:
    """A float makes integers real, and a whole number that a scalar would round is written out."""
    if type(value) is int:
        return SCALAR if abs(value) <= LARGEST_EXACT_SCALAR else str(value)
    if type(value) is not float:
        return ARRAY
    return SCALAR if all(is_real(other.dtype) for other in inputs if hasattr(other, "dtype")) else FRACTION


def bound(
    function: str, inputs: Sequence[Any], scalars: dict[str, float]
) -> tuple[str, dict[str, Any], tuple[str, ...]]:
    """The library's function, its arrays, and the name of each input. Numbers are added to `scalars`."""
    inputs = [
        value if type(value) in (int, float) or isinstance(value, DeviceArray) else np.asarray(value)
        for value in inputs
    ]
    kinds = tuple(kind_of(value, inputs) for value in inputs)
    if ARRAY not in kinds:
        raise c.InvalidArgumentError("at least one input must be an array")
    function, names = rewritten(function, kinds)
    for name in scalars:
        if name not in SCALARS or name in names:
            raise c.InvalidArgumentError(f"{name} is given, but the function has no such scalar")
    scalars |= {name: value for name, value in zip(names, inputs, strict=True) if name in SCALARS}
    return (
        function,
        {name: value for name, kind, value in zip(names, kinds, inputs, strict=True) if kind == ARRAY},
        names,
    )


def elementwise(
    function: str, *inputs: ArrayLike | DeviceArray, out: Array | Sequence[Array | None] | None = None, **scalars: float
) -> Any:
    """A function's name, or an expression of the inputs x, x1... and the scalars s0, s1...

    Arrays keep their types. A Python number is a run scalar, so a new value compiles nothing. Several outputs come as
    a tuple. An array in `out` receives its output, cast to its type, and may be one of the inputs.
    """
    function, arrays, _ = bound(function, inputs, scalars)
    for i, array in enumerate(out if isinstance(out, tuple | list) else (out,)):
        arrays[indexed("y", i)] = array
    results = tuple(call("elementwise", arrays, {"function": function}, scalars).values())
    return results if len(results) > 1 else results[0]


def elementwise_grad(
    function: str,
    dy: ArrayLike | DeviceArray,
    *inputs: ArrayLike | DeviceArray,
    input: int = 0,
    out: Array | None = None,
    accumulate: bool = False,
    **scalars: float,
) -> Any:
    """The gradient by `inputs[input]`, with its shape and type. With `accumulate`, it is added to `out`."""
    function, arrays, names = bound(function, inputs, scalars)
    if not 0 <= input < len(names) or names[input] not in arrays:
        raise c.InvalidArgumentError(f"input is {input}; it must be the position of an array among the inputs")
    options = {"function": function, "input": list(arrays).index(names[input]), "accumulate": accumulate}
    dtype = arrays[names[input]].dtype
    if is_real(dtype):
        options["dx.type"] = name_of(dtype)
    return call("elementwise_grad", arrays | {"dy": dy, "dx": out}, options, scalars)["dx"]


def cast(x: ArrayLike | DeviceArray, dtype: DTypeLike) -> Any:
    """To a NumPy dtype, or a type of the library such as "bf16". The library's names come first: "i8" has 8 bits."""
    return call("elementwise", {"x": x}, {"function": "identity", "y.type": type_name(dtype)})["y"]
