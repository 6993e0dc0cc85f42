"""Element-wise operators. Each is a formula on its schema's argument names, or a function of them that gives one."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from ..expressions import HALVES, as_real, broadcast_sizes, compute_into, empty_for, is_number, promoted
from ..launching import require
from ..registry import LOWERINGS, is_composite, is_in_place, overloads, passing_on, prepare_out

Formula = str | Callable[..., str]
DEGREE = math.pi / 180
POWERS = {0: "pow(self, 0)", 1: "self", 2: "square(self)", 3: "self * self * self"}
REAL_POWERS = {0.5: "sqrt(self)", -0.5: "rsqrt(self)", -1: "reciprocal(self)", -2: "reciprocal(square(self))"}
GELUS = {"none": "gelu", "tanh": "gelu_tanh"}


def scaled(name: str, alpha: Any) -> str:
    return name if type(alpha) is int and alpha == 1 else f"alpha * {name}"


def divide(dtype: torch.dtype, rounding_mode: str | None = None, **_: Any) -> str:
    require(rounding_mode in (None, "trunc", "floor"), f"rounding_mode is {rounding_mode!r}, not 'trunc' or 'floor'")
    return f"{rounding_mode}_divide(self, other)" if rounding_mode else "self / other"


def power(dtype: torch.dtype, exponent: Any, **_: Any) -> str:
    if isinstance(exponent, Tensor):
        return "pow(self, exponent)"
    require(dtype.is_floating_point or exponent >= 0, "Integers to negative integer powers are not allowed.")
    return (POWERS | REAL_POWERS).get(exponent, "pow(self, exponent)")


def clamp(min: Any, max: Any, **_: Any) -> str:
    require(min is not None or max is not None, "torch.clamp: At least one of 'min' or 'max' must not be None")
    return "minimum(self, max)" if min is None else "maximum(self, min)" if max is None else "clip(self, min, max)"


def gelu(approximate: str, **arguments: Any) -> str:
    require(approximate in GELUS, f"approximate is {approximate!r}; it must be 'none' or 'tanh'")
    return GELUS[approximate] + ("_grad(grad_output, self)" if "grad_output" in arguments else "(self)")


def nan_to_num(dtype: torch.dtype, nan: Any, posinf: Any, neginf: Any, **_: Any) -> str:
    if not dtype.is_floating_point:
        return "self"
    most = torch.finfo(dtype).max
    high, low = most if posinf is None else "posinf", -most if neginf is None else "neginf"
    finite = f"where(is_positive_inf(self), {high}, where(is_negative_inf(self), {low}, self))"
    return f"where(is_nan(self), {0 if nan is None else 'nan'}, {finite})"


def rounded(decimals: int = 0, **_: Any) -> str:
    scale = float(10 ** abs(decimals))
    return (
        f"round(self * {scale}) / {scale}"
        if decimals > 0
        else f"round(self / {scale}) * {scale}"
        if decimals
        else "round(self)"
    )


def elu_backward(is_result: bool, **_: Any) -> str:
    below = "self_or_result + alpha * scale" if is_result else "alpha * scale * exp(self_or_result * input_scale)"
    return f"grad_output * where(greater(self_or_result, 0), scale, input_scale * ({below}))"


def logit(eps: float | None, **_: Any) -> str:
    chance = "self" if eps is None else "where(less(self, eps), eps, minimum(self, 1 - eps))"
    return f"p = {chance}; log(p / (1 - p))"


def logit_backward(eps: float | None, **_: Any) -> str:
    low, outside = (0, "nan") if eps is None else ("eps", 0)
    return (
        f"where(logical_or(less(self, {low}), greater(self, 1 - {low})), {outside}, grad_output / (self * (1 - self)))"
    )


def log_of_sum(exp: str, scale: float) -> str:
    total = f"top + log1p({exp}(-abs(self - other))) * {scale}"
    return f"top = maximum(self, other); where(logical_and(is_inf(self), equal(self, other)), self, {total})"


def inverse_erf(**_: Any) -> str:
    """Winitzki's estimate, and three of Newton's steps. Near 1, erfc keeps the digits that erf loses."""
    formula = "a = abs(self); l = log1p(-a) + log1p(a); m = 4.33075 + l / 2;"
    formula += "r0 = where(less(a, 0.1), a * 0.886227, sqrt(sqrt(m * m - l / 0.147) - m));"
    for old, new in pairwise(("r0", "r1", "r2", "r3")):
        excess = f"where(less(a, 0.5), erf({old}) - a, 1 - a - erfc({old}))"
        formula += f"{new} = {old} - {excess} * {math.sqrt(math.pi) / 2} * exp(square({old}));"
    return formula + "copysign(where(equal(a, 1), inf, r3), self)"


# The result has the promoted type.
PROMOTING: dict[str, Formula] = {
    **{name: f"{name}(self)" for name in ("abs", "ceil", "floor", "trunc", "sign", "relu", "silu", "mish")},
    **{name: f"{name}(self, other)" for name in ("minimum", "maximum", "fmin", "fmax", "fmod", "remainder", "hypot")},
    **{f"bitwise_{name}": f"bit_{name}(self, other)" for name in ("and", "or", "xor")},
    **dict.fromkeys(("bitwise_left_shift", "__lshift__", "__ilshift__"), "shift_left(self, other)"),
    **dict.fromkeys(("bitwise_right_shift", "__rshift__", "__irshift__"), "shift_right(self, other)"),
    "add": lambda alpha, **_: f"self + {scaled('other', alpha)}",
    "sub": lambda alpha, **_: f"self - {scaled('other', alpha)}",
    "rsub": lambda alpha, **_: f"other - {scaled('self', alpha)}",
    "_add_relu": lambda alpha, **_: f"relu(self + {scaled('other', alpha)})",
    "mul": "self * other",
    "div": divide,
    "floor_divide": "floor_divide(self, other)",
    "neg": "negate(self)",
    "sgn": "sign(self)",
    "conj_physical": "self",
    "frac": "self - trunc(self)",
    "round": rounded,
    "pow": power,
    "bitwise_not": "bit_not(self)",
    "addcmul": "self + value * tensor1 * tensor2",
    "addcdiv": "self + value * tensor1 / tensor2",
    "lerp": "gap = end - self; where(less(abs(weight), 0.5), self + weight * gap, end - gap * (1 - weight))",
    "clamp": clamp,
    "clamp_min": "maximum(self, min)",
    "clamp_max": "minimum(self, max)",
    "where": "where(condition, self, other)",
    "heaviside": "where(equal(self, 0), values, where(greater(self, 0), 1, 0))",
    "nan_to_num": nan_to_num,
    "logaddexp": log_of_sum("exp", 1),
    "logaddexp2": log_of_sum("exp2", 1 / math.log(2)),
    "sigmoid_backward": "grad_output * (1 - output) * output",
    "tanh_backward": "grad_output * (1 - output * output)",
    "logit_backward": logit_backward,
    "threshold": "where(less_equal(self, threshold), value, self)",
    "threshold_backward": "where(less_equal(self, threshold), 0, grad_output)",
    "hardtanh": "clip(self, min_val, max_val)",
    "hardtanh_backward": "where(logical_or(less_equal(self, min_val), greater_equal(self, max_val)), 0, grad_output)",
    "leaky_relu": "leaky_relu(self, negative_slope)",
    "leaky_relu_backward": "where(greater(self, 0), grad_output, grad_output * negative_slope)",
    "_prelu_kernel": "where(greater(self, 0), self, self * weight)",
    "elu": "scale * where(greater(self, 0), self, alpha * expm1(self * input_scale))",
    "elu_backward": elu_backward,
    "gelu": gelu,
    "gelu_backward": gelu,
    "silu_backward": "silu_grad(grad_output, self)",
    "mish_backward.default": "mish_grad(grad_output, self)",
    "hardsigmoid": "hard_sigmoid(self)",
    "hardsigmoid_backward": "where(less(abs(self), 3), grad_output / 6, 0)",
    "hardswish": "hard_swish(self)",
    "hardswish_backward": "grad_output * where(less_equal(self, -3), 0, where(less(self, 3), self / 3 + 0.5, 1))",
    "softplus": "where(greater(self * beta, threshold), self, softplus(self * beta) / beta)",
    "softplus_backward": "grad_output * where(greater(self * beta, threshold), 1, sigmoid(self * beta))",
    "hardshrink": "where(less_equal(abs(self), lambd), 0, self)",
    "hardshrink_backward": "where(less_equal(abs(self), lambd), 0, grad_out)",
    "softshrink": "where(less_equal(abs(self), lambd), 0, self - copysign(lambd, self))",
    "softshrink_backward": "where(less_equal(abs(self), lambd), 0, grad_output)",
    "log_sigmoid_backward": "grad_output * sigmoid(-self)",
    "native_dropout_backward": "grad_output * mask * scale",
}
# Integers give the default real type.
REAL: dict[str, Formula] = {
    **{
        name: f"{name}(self)"
        for names in (
            ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sigmoid"),
            ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "reciprocal", "erf", "erfc"),
        )
        for name in names
    },
    "atan2": "atan2(self, other)",
    "copysign": "copysign(self, other)",
    "erfinv": inverse_erf,
    "angle": f"where(is_nan(self), self, where(less(self, 0), {math.pi}, 0))",
    "deg2rad": f"self * {DEGREE}",
    "rad2deg": f"self * {1 / DEGREE}",
    "sinc": f"t = self * {math.pi}; where(equal(self, 0), 1, sin(t) / t)",
    "logit": logit,
    "xlogy": "where(is_nan(other), other, where(equal(self, 0), 0, self * log(other)))",
    "special_xlog1py": "where(is_nan(other), other, where(equal(self, 0), 0, self * log1p(other)))",
    "special_entr": "where(less(self, 0), -inf, where(equal(self, 0), 0, -self * log(self)))",
}
# The result is bool.
TESTING: dict[str, Formula] = {
    **{f"logical_{name}": f"logical_{name}(self, other)" for name in ("and", "or", "xor")},
    "logical_not": "logical_not(self)",
    "eq": "equal(self, other)",
    "ne": "not_equal(self, other)",
    "lt": "less(self, other)",
    "le": "less_equal(self, other)",
    "gt": "greater(self, other)",
    "ge": "greater_equal(self, other)",
    "isnan": "is_nan(self)",
    "isinf": "is_inf(self)",
    "isposinf": "is_positive_inf(self)",
    "isneginf": "is_negative_inf(self)",
    "signbit": "signbit(self)",
}
# The numbers that take part in promotion. The others only follow it.
OPERANDS = ("self", "other", "exponent", "min", "max")


def lower(name: str, formula: Formula, in_place: bool, arguments: dict[str, Any], outs: list[Tensor]) -> Tensor:
    arguments.pop("buffer", None)  # log_sigmoid's, which is empty
    values = [value for key, value in arguments.items() if isinstance(value, Tensor) or key in OPERANDS]
    dtype = promoted(values)
    if name in REAL or (name == "div" and not arguments.get("rounding_mode")):
        dtype = as_real(dtype)
    if isinstance(arguments.get("alpha"), float):
        require(
            dtype.is_floating_point, "For integral input tensors, argument alpha must not be a floating point number."
        )
    operands = passing_on(arguments, arguments.keys() - {"exponent"})  # its value chooses the formula
    if name in TESTING and dtype in HALVES:  # a number is compared as the tensor would hold it
        operands = {
            key: torch.tensor(float(x), dtype=dtype, device="cpu") if is_number(x) else x
            for key, x in arguments.items()
        }
    gives = torch.bool if name in TESTING else dtype
    if in_place or outs:
        sizes = broadcast_sizes(value for value in values if not is_number(value))
        result = prepare_out(outs[0] if outs else arguments["self"], sizes, gives, may_resize=bool(outs))
    else:
        result = empty_for(values, gives)
    text = formula if isinstance(formula, str) else formula(dtype=dtype, **arguments)
    return compute_into([result], text, dtype, ("condition",), **operands)


for name, formula in (PROMOTING | REAL | TESTING).items():
    for op in (*overloads(name), *overloads(name + "_")):
        if "." in name or not is_composite(op):
            LOWERINGS[op] = partial(lower, name, formula, is_in_place(op))
