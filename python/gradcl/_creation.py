"""Constants, ranges and random numbers: see docs/movement.md and docs/operators.md.

With `on_device`, a result is a DeviceArray.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from ._library import InvalidArgumentError
from ._movement import Number, _number
from ._operators import A, Ints
from ._run import call
from ._types import type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

Distribution = Literal["uniform", "normal", "bits"]


class Random(TypedDict, total=False):
    scale: float
    shift: float
    layout: Literal["first", "last"]


def fill(shape: Ints, value: Number, dtype: DTypeLike | None = None, *, on_device: bool = False) -> Any:
    """By default, a Python float gives float32, and any other value keeps its type."""
    if dtype is None:
        dtype = np.float32 if type(value) is float else np.asarray(value).dtype
    return call("fill", {}, {"y": shape, "type": type_name(dtype), "value": _number(value)}, stays=on_device)["y"]


def arange(
    start: Number,
    stop: Number | None = None,
    step: Number = 1,
    dtype: DTypeLike | None = None,
    *,
    on_device: bool = False,
) -> Any:
    """The operator `range`, with NumPy's arguments. By default it is int64 if they are integers, and else float32."""
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = numbers = [value.item() if isinstance(value, np.generic) else value for value in given]
    if not stride or not all(map(math.isfinite, numbers)):
        raise InvalidArgumentError(f"start, stop and step are {numbers}; they must be finite, and step must not be 0")
    is_whole = all(isinstance(value, int) for value in numbers)
    count = -((first - end) // stride) if is_whole else math.ceil((end - first) / stride)
    name = type_name(dtype) if dtype is not None else "i64" if is_whole else "f32"
    keys = {"y": max(count, 0), "type": name, "start": _number(first), "step": _number(stride)}
    return call("range", {}, keys, stays=on_device)["y"]


def eye(
    rows: int, columns: int | None = None, offset: int = 0, dtype: DTypeLike = "f32", *, on_device: bool = False
) -> Any:
    """1 where column - row = offset, and 0 elsewhere."""
    keys = {"y": (rows, rows if columns is None else columns), "type": type_name(dtype), "offset": offset}
    return call("eye", {}, keys, stays=on_device)["y"]


def _random_keys(shape: Ints, distribution: str, dtype: DTypeLike | None, options: Any) -> Any:
    return options | {"y": shape, "distribution": distribution, "type": None if dtype is None else type_name(dtype)}


def random(
    shape: Ints,
    seed: int,
    distribution: Distribution = "uniform",
    dtype: DTypeLike | None = None,
    *,
    on_device: bool = False,
    **options: Unpack[Random],
) -> Any:
    """By default float32, or uint32 for bits."""
    return call("random", {}, _random_keys(shape, distribution, dtype, options), {"seed": seed}, on_device)["y"]


def random_from_state(
    shape: Ints,
    state: A,
    distribution: Distribution = "uniform",
    dtype: DTypeLike | None = None,
    **options: Unpack[Random],
) -> tuple[A, A]:
    """y and the next state. A state is six uint32: a counter and a key, low words first."""
    found = call("random", {"state": state}, _random_keys(shape, distribution, dtype, options))
    return found["y"], found["next_state"]
