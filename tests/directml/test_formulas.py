"""Each DirectML type against its documented formula in NumPy, with the options and types that the examples lack."""

import itertools
import math
import unittest

import numpy as np
from cases import Case, as_tests, philox
from descriptors import DATA_TYPES, DECREASING, INCREASING, LINEAR, NEAREST, REDUCE, STRUCTS

random = np.random.default_rng(0)
erf = np.vectorize(math.erf)


def values(*shape, dtype="f4", low=-2, high=2):
    if np.dtype(dtype).kind == "f":
        return random.uniform(low, high, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def small(*shape, dtype, low=0, high=4):
    return random.integers(low, high, shape).astype(dtype)


def packed(array, dtype="f4"):
    return np.ascontiguousarray(array, dtype)


def strided(array, dtype=None):
    """The same values with the axes in reverse order in memory, and gaps."""
    result = np.zeros((*array.shape[::-1], 2), dtype or array.dtype)[..., 0].T
    result[...] = array
    return result


def gradient(function, x, dy):
    """By central differences, so that no gradient's formula is written twice."""
    steps = np.eye(x.size).reshape(-1, *x.shape) * 1e-6
    return np.reshape([((function(x + h) - function(x - h)) * dy).sum() / 2e-6 for h in steps], x.shape)


# Each activation's members, and its formula with those values.
ACTIVATIONS = {
    "a.CELU": ({"Alpha": 0.7}, lambda x: np.where(x > 0, x, 0.7 * np.expm1(x / 0.7))),
    "a.ELU": ({"Alpha": 0.7}, lambda x: np.where(x > 0, x, 0.7 * np.expm1(x))),
    "a.GELU": ({}, lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
    "a.HARD_SIGMOID": ({"Alpha": 0.7, "Beta": 0.4}, lambda x: np.clip(0.7 * x + 0.4, 0, 1)),
    "a.HARD_SWISH": ({"Alpha": 0.7, "Beta": 0.4}, lambda x: x * np.clip(0.7 * x + 0.4, 0, 1)),
    "a.IDENTITY": ({}, lambda x: x),
    "a.LEAKY_RELU": ({"Alpha": 0.3}, lambda x: np.where(x >= 0, x, 0.3 * x)),
    "a.LINEAR": ({"Alpha": 0.7, "Beta": 0.4}, lambda x: 0.7 * x + 0.4),
    "a.PARAMETRIC_SOFTPLUS": ({"Alpha": 0.7, "Beta": 1.4}, lambda x: 0.7 * np.log1p(np.exp(1.4 * x))),
    "a.RELU": ({}, lambda x: np.maximum(x, 0)),
    "a.SCALED_ELU": ({"Alpha": 0.7, "Gamma": 1.4}, lambda x: 1.4 * np.where(x > 0, x, 0.7 * np.expm1(x))),
    "a.SCALED_TANH": ({"Alpha": 0.7, "Beta": 1.4}, lambda x: 0.7 * np.tanh(1.4 * x)),
    "a.SHRINK": ({"Bias": 0.2, "Threshold": 0.5}, lambda x: np.where(abs(x) > 0.5, x - 0.2 * np.sign(x), 0)),
    "a.SIGMOID": ({}, lambda x: 1 / (1 + np.exp(-x))),
    "a.SOFTPLUS": ({"Steepness": 1.5}, lambda x: np.log1p(np.exp(1.5 * x)) / 1.5),
    "a.SOFTSIGN": ({}, lambda x: x / (1 + abs(x))),
    "a.SWISH": ({"SigmoidInputScale": 1.7}, lambda x: x / (1 + np.exp(-1.7 * x))),
    "a.TANH": ({}, np.tanh),
    "a.THRESHOLDED_RELU": ({"Alpha": 0.5}, lambda x: np.where(x > 0.5, x, 0)),
}


def fused(name, inputs, y, activation, more=(), **members):
    if activation:
        members["FusedActivation"], y = (activation, ACTIVATIONS[activation][0]), ACTIVATIONS[activation][1](y)
    return Case(name, inputs, [packed(out, inputs[0].dtype) for out in (y, *more)], **members)


def unary():
    x = np.linspace(-3, 3, 25, dtype="f4").reshape(1, 1, 5, 5)  # with each threshold itself
    for name, (members, function) in ACTIVATIONS.items():
        yield Case(name, x, packed(function(x)), **members)
    yield Case(
        "a.SHRINK",
        packed(x * 4, "i4"),
        packed(np.sign(x) * (abs(x) > 0.5) * (abs(x) * 4 - 1), "i4"),
        Bias=1,
        Threshold=2,
    )
    for name, function, low, high, members in (
        *((name, getattr(np, name.lower()), -1.3, 1.3, {}) for name in ["ABS", "CEIL", "FLOOR", "EXP", "COS", "SIN"]),
        *((name, getattr(np, name.lower()), -1.3, 1.3, {}) for name in ["TAN", "COSH", "SINH", "TANH"]),
        *((f"A{name.upper()}", getattr(np, f"arc{name}"), -0.9, 0.9, {}) for name in ["cos", "sin", "tan", "tanh"]),
        ("ACOSH", np.arccosh, 1.1, 4, {}),
        ("ASINH", np.arcsinh, -3, 3, {}),
        ("LOG", np.log, 0.1, 4, {}),
        ("SQRT", np.sqrt, 0.1, 4, {}),
        ("RECIP", np.reciprocal, 0.1, 4, {}),
        ("ERF", erf, -2, 2, {}),
        ("IDENTITY", np.positive, -2, 2, {}),
        ("CONSTANT_POW", lambda x: x**3, -2, 2, {"Exponent": 3}),
        ("THRESHOLD", lambda x: np.maximum(x, 0.5), -2, 2, {"Min": 0.5}),
        *((name, lambda x: np.clip(x, -1, 0.5), -2, 2, {"Min": -1, "Max": 0.5}) for name in ["CLIP", "CLIP1"]),
    ):
        x = values(3, 7, low=low, high=high)
        yield Case(f"e.{name}", x, packed(function(x * 0.5 + high / 2)), ScaleBias=(0.5, high / 2), **members)
        if name in ("EXP", "FLOOR", "CLIP"):
            x = packed(x, "f2")
            yield Case(f"e.{name}", x, packed(function(x), "f2"), in_place={0: 0}, **members)
    for dtype in "f8", "i8", "u1":
        x = values(2, 3, 1, 2, 2, 1, 2, 3, dtype=dtype)
        yield Case("e.IDENTITY", x, strided(x), exact=True)
    x = values(4, 5, dtype="i8")
    x[0, :2] = 2**60 + 1, -(2**60) - 3  # no double holds these
    yield Case("e.ABS", x, abs(x))
    yield Case("e.NEGATE", strided(x), -x)
    yield Case("e.SIGN", x, np.sign(x))
    yield Case("e.CLIP1", x, np.clip(x, x[0, 1], x[0, 0]), Min=x[0, 1], Max=x[0, 0])
    x = small(4, 5, dtype="i1", low=-9, high=9)
    yield Case("e.CLIP", x, np.clip(x, -3, 5), Min=-3, Max=5)
    yield Case("a.RELU", x, np.maximum(x, 0))
    x = np.array([-np.inf, -2.5, -1.5, -0.7, -0.5, -0.0, 0.49999997, 0.5, 1.5, 2.5, 2.7, np.inf, np.nan], "f4")
    yield Case("e.NEGATE", x, -x)
    yield Case("e.SIGN", x[:-1], np.sign(x[:-1]))
    yield Case("e.IS_NAN", x, packed(np.isnan(x), "u1"))
    for mode, y in enumerate([np.isinf(x), x == np.inf, x == -np.inf]):
        yield Case("e.IS_INFINITY", x, packed(y, "u1"), InfinityMode=mode)
    for mode, y in enumerate([np.rint(x), np.trunc(x), np.trunc(x.astype("f8") + np.copysign(0.5, x))]):
        yield Case("e.ROUND", x, packed(y), RoundingMode=mode)
    for dtype in "u1", "u4":
        x = small(4, 5, dtype=dtype, high=3)
        yield Case("e.LOGICAL_NOT", x, packed(x == 0, dtype))
    x = values(4, 5, dtype="u2")
    yield Case("e.BIT_NOT", x, ~x)
    yield Case("e.BIT_COUNT", x, packed(np.vectorize(lambda v: int(v).bit_count())(x), "u1"))
    for source, target in zip(DATA_TYPES, DATA_TYPES[5:] + DATA_TYPES[:5], strict=True):
        x = packed(values(4, 5, low=0 if "u" in source[0] + target[0] else -100, high=100), source)
        yield Case("CAST", x, packed(x, target), exact=True)
    x, bias = values(2, 3, 2, 4), [1, -2, 0.5]
    yield Case("VALUE_SCALE_2D", x, packed(1.5 * x + np.reshape(bias, (3, 1, 1))), Scale=1.5, Bias=bias)


def binary():
    def truncated(a, b):
        return (a - np.fmod(a, b)) // b if a.dtype.kind == "i" else a / b

    for name, function, types in (
        ("ADD", np.add, "f4 u8"),
        ("SUBTRACT", np.subtract, "f2 i4"),
        ("MULTIPLY", np.multiply, "f4 i8"),
        ("DIVIDE", truncated, "f4 i4"),
        ("MAX", np.maximum, "f4 u8"),
        ("MIN", np.minimum, "f4 i1"),
        ("MEAN", lambda a, b: (a + b) / 2, "f4"),
        ("ATAN_YX", np.arctan2, "f4"),
        ("DIFFERENCE_SQUARE", lambda a, b: (a - b) ** 2, "f4"),
        ("MODULUS_TRUNCATE", np.fmod, "f4 i4"),
        ("MODULUS_FLOOR", np.mod, "f4 i2"),
        ("BIT_AND", np.bitwise_and, "u4"),
        ("BIT_OR", np.bitwise_or, "u8"),
        ("BIT_XOR", np.bitwise_xor, "u1"),
    ):
        for dtype in types.split():
            a, b = strided(values(2, 3, 5, dtype=dtype)), np.broadcast_to(values(3, 1, dtype=dtype), (2, 3, 5))
            yield Case(f"e.{name}", [a, b], packed(function(a, b), dtype))
    for name, function, dtype, result in (
        ("AND", np.logical_and, "u1", "u1"),
        ("OR", np.logical_or, "u4", "u4"),
        ("XOR", np.logical_xor, "u1", "u1"),
        ("EQUALS", np.equal, "f4", "u1"),
        ("GREATER_THAN", np.greater, "i8", "u4"),
        ("LESS_THAN", np.less, "f2", "u1"),
        ("GREATER_THAN_OR_EQUAL", np.greater_equal, "u2", "u1"),
        ("LESS_THAN_OR_EQUAL", np.less_equal, "f4", "u4"),
    ):
        a, b = (packed(grid, dtype) for grid in np.mgrid[:3, :3])
        yield Case(f"e.LOGICAL_{name}", [a, b], packed(function(a, b), result))
    a, b = values(4, 5, dtype="u4"), small(4, 5, dtype="u4", high=32)
    yield Case("e.BIT_SHIFT_LEFT", [a, b], a << b)
    yield Case("e.BIT_SHIFT_RIGHT", [a, b], a >> b, in_place={0: 1})
    a, b, condition = values(4, 5, dtype="i8"), values(4, 5, dtype="i8"), small(4, 5, dtype="u1", high=3)
    yield Case("e.IF", [condition, a, b], strided(np.where(condition, a, b)))
    a, b = values(4, 5), values(4, 5)
    yield Case("e.POW", [a, b], packed((a * 0.5 + 2) ** b), ScaleBias=(0.5, 2))
    powers = small(4, 5, dtype="i4")
    yield Case("e.POW", [a, powers], packed(a**powers))
    yield Case("a.PARAMETERIZED_RELU", [a, np.broadcast_to(b[0], a.shape)], np.where(a >= 0, a, a * b[0]))
    for activation in None, "a.HARD_SIGMOID", "a.SCALED_ELU":
        yield fused("e.ADD1", [a, b], a + b, activation, in_place={0: 0})
    x = np.arange(-10, 10, dtype="f4").reshape(4, 5)
    yield Case("a.RELU_GRAD", [x, b], b * (x > 0))
    for name in "e.CLIP_GRAD", "e.CLIP_GRAD1":
        yield Case(name, [x, b], b * ((x > -3) & (x < 4)), Min=-3, Max=4)

    x, mean, g, variance = values(3, 5), values(3, 5), values(3, 5), values(3, 5, low=0)
    first, second = 0.8 * mean + 0.2 * g, 0.9 * variance + 0.1 * g * g
    y = x - 0.5 * math.sqrt(1 - 0.9**3) / (1 - 0.8**3) * first / (np.sqrt(second) + 0.1)
    rates = {"LearningRate": 0.5, "Beta1": 0.8, "Beta2": 0.9, "Epsilon": 0.1}
    # The page's text makes the step UINT32, and its table a float.
    for dtype, shared in ("u4", {}), ("f4", {0: 0, 1: 1, 2: 2}), ("u4", {0: 3}):
        inputs = [x, mean, variance, g, np.full((1, 1), 3, dtype)]
        yield Case("ADAM_OPTIMIZER", inputs, [y, first, second], in_place=shared, **rates)


def position(x, axes, pick, direction=INCREASING):
    """Where `pick` points among the elements of the reduced axes, in their own order."""
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*shape, -1)
    return pick(rows, -1) if direction == INCREASING else rows.shape[-1] - 1 - pick(rows[..., ::-1], -1)


def softmax(x, axes):
    powers = np.exp(x - x.max(axes, keepdims=True))
    return powers / powers.sum(axes, keepdims=True)


def reductions():
    x, axes = values(3, 4, 2, 5, low=-1), (0, 3)

    def total(x):
        return x.sum(axes, keepdims=True, dtype=x.dtype)

    for name, y in {
        "AVERAGE": total(x) / 15,
        "L1": total(abs(x)),
        "L2": np.sqrt(total(x * x)),
        "LOG_SUM": np.log(total(x)),
        "LOG_SUM_EXP": np.log(total(np.exp(x))),
        "MAX": x.max(axes, keepdims=True),
        "MIN": x.min(axes, keepdims=True),
        "SUM_SQUARE": total(x * x),
        "ARGMAX": packed(position(x, axes, np.argmax), "u4"),
        "ARGMIN": packed(position(x, axes, np.argmin), "i8"),
    }.items():
        yield Case("REDUCE", x, y, Function=REDUCE[name], Axes=axes)
    whole = small(3, 4, 2, 5, dtype="i4", low=-3)
    yield Case("REDUCE", strided(whole), strided(total(whole)), Function=REDUCE["SUM"], Axes=[3, 0])
    yield Case("REDUCE", whole, whole.prod(1, "i4", keepdims=True), Function=REDUCE["MULTIPLY"], Axes=[1])
    large = values(3, 5, dtype="u8")
    yield Case("REDUCE", large, large.max(1, keepdims=True), Function=REDUCE["MAX"], Axes=[1])
    for name, pick, dtype in ("ARGMAX", np.argmax, "u8"), ("ARGMIN", np.argmin, "i4"):
        y = packed(position(whole, axes, pick, DECREASING), dtype)
        yield Case(name, whole, y, Axes=axes, AxisDirection=DECREASING)
    y = np.flip(np.flip(whole, 1).cumsum(1, "i4"), 1) - whole
    members = {"Axis": 1, "AxisDirection": DECREASING, "HasExclusiveSum": 1}
    yield Case("CUMULATIVE_SUMMATION", whole, packed(y, "i4"), in_place={0: 0}, **members)
    yield Case("CUMULATIVE_PRODUCT", strided(x, "f2"), packed(packed(x, "f2").cumprod(0, "f8"), "f2"), Axis=0)
    for keys, dtype in (large, "u8"), (packed(whole[0, :, 0], "i1"), "u4"):
        order = np.argsort(keys, 1, kind="stable")[:, :3]
        outputs = [strided(np.take_along_axis(keys, order, 1)), packed(order, dtype)]
        yield Case("TOP_K1", strided(keys), outputs, Axis=1, K=3, AxisDirection=INCREASING)

    rows = x[:1, :1].copy()
    yield Case("a.SOFTMAX", rows, softmax(rows, 3))
    yield Case("a.LOG_SOFTMAX", rows, np.log(softmax(rows, 3)))
    yield Case("a.SOFTMAX1", strided(x), softmax(x, axes), Axes=axes)
    yield Case("a.LOG_SOFTMAX1", x, strided(np.log(softmax(x, (1, 2)))), Axes=[1, 2])
    tied = np.array([[[[1, 3, 3], [2, 2, 2], [-4, -5, -1]]]], "f2")
    yield Case("a.HARDMAX", tied, packed(np.eye(3)[tied.argmax(3)], "f2"))


def standardized(x, axes, use_mean=True, use_variance=True):
    x = x - x.mean(axes, keepdims=True) if use_mean else x
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + 0.25) if use_variance else x


def normalizations():
    x, dy = values(2, 5, 3, 4), values(2, 5, 3, 4)
    for shape in (1, 5, 1, 1), (1, 5, 3, 1):
        axes = tuple(axis for axis, size in enumerate(shape) if size == 1)
        scale, bias, mean, variance = values(*shape), values(*shape), values(*shape), values(*shape, low=0)
        normal, activation = (x - mean) / np.sqrt(variance + 0.25), "a.LEAKY_RELU" if shape[2] == 1 else None
        inputs = [x, mean, variance, scale, bias]
        yield fused("BATCH_NORMALIZATION", inputs, scale * normal + bias, activation, Spatial=1, Epsilon=0.25)
        sums = [(dy * normal).sum(axes, keepdims=True), dy.sum(axes, keepdims=True)]
        outputs = [dy * scale / np.sqrt(variance + 0.25), *sums]
        yield Case("BATCH_NORMALIZATION_GRAD", [x, dy, mean, variance, scale], outputs, Epsilon=0.25)

        statistics, normal = [x.mean(axes, keepdims=True), x.var(axes, keepdims=True)], standardized(x, axes)
        y, inputs = scale * normal + bias + (dy if activation else 0), [x, scale, bias, dy if activation else None]
        yield fused("BATCH_NORMALIZATION_TRAINING", inputs, y, activation, statistics, Epsilon=0.25)
        dx = gradient(lambda x, axes=axes: standardized(x, axes), x, dy * scale)
        outputs = [packed(dx), (dy * normal).sum(axes, keepdims=True), sums[1]]
        yield Case("BATCH_NORMALIZATION_TRAINING_GRAD", [x, dy, *statistics, scale], outputs, Epsilon=0.25)

    name, scale, bias, gain = "MEAN_VARIANCE_NORMALIZATION", values(1, 5, 1, 1), values(1, 5, 1, 1), values(1, 1, 1, 4)
    y = scale * standardized(x, (2, 3)) + bias  # older editions of the reference include axis 0
    yield fused(name, [x, scale, bias], y, "a.RELU", NormalizeVariance=1, Epsilon=0.25)
    yield Case(name, x, standardized(x, (1, 2, 3), use_variance=False), CrossChannel=1)
    y = standardized(x, (0, 2)) + bias
    yield fused(f"{name}1", [strided(x), None, bias], y, "a.TANH", Axes=[0, 2], NormalizeVariance=1, Epsilon=0.25)
    # The page leaves UseMean and UseVariance undescribed. Without the mean, this is RMS normalisation.
    for use_mean in 0, 1:
        y = gain * standardized(x, 3, use_mean)
        yield Case(f"{name}2", [x, gain], y, Axes=[3], UseMean=use_mean, UseVariance=1, Epsilon=0.25)
    # The page does not say where Epsilon goes, so it is too small to matter.
    for p in 1, 2:
        yield Case("LP_NORMALIZATION", x, x / np.linalg.norm(x, p, p, keepdims=True), Axis=p, Epsilon=1e-9, P=p)

    # The page divides Alpha by LocalSize, even where the region is a square.
    for size, axes in (3, [1]), (4, [1]), (3, [2, 3]):

        def response(x, size=size, axes=axes):
            squares = np.pad(x * x, [((size - 1) // 2, size // 2) if axis in axes else (0, 0) for axis in range(4)])
            near = np.lib.stride_tricks.sliding_window_view(squares, [size] * len(axes), axes)
            return x / (1.5 + 0.6 / size * near.reshape(*x.shape, -1).sum(-1)) ** 0.75

        members = {"CrossChannel": axes == [1], "LocalSize": size, "Alpha": 0.6, "Beta": 0.75, "Bias": 1.5}
        yield Case("LOCAL_RESPONSE_NORMALIZATION", x, response(x), **members)
        yield Case("LOCAL_RESPONSE_NORMALIZATION_GRAD", [x, dy], packed(gradient(response, x, dy)), **members)


def windows(x, sizes, steps, fill=0):
    """Batch, channel, the outputs' axes, and then one axis for a window's elements."""
    pads = [(0, 0), (0, 0), *zip(steps["StartPadding"], steps["EndPadding"], strict=True)]
    dilations = steps.get("Dilations", [1] * len(sizes))
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(np.pad(x, pads, constant_values=fill), spans, range(2, x.ndim))
    view = view[(..., *(slice(None, None, step) for step in [*steps["Strides"], *dilations]))]
    return view.reshape(*view.shape[: x.ndim], -1)


STEPS = {"Strides": [2, 1], "StartPadding": [1, 0], "EndPadding": [0, 1]}
DILATED = STEPS | {"Dilations": [1, 2]}


def products():
    def convolve(x, w, steps, groups):
        pairs = zip(np.split(windows(x, w.shape[2:], steps), groups, 1), np.split(w, groups), strict=True)
        return np.concatenate([np.einsum("nc...k,ock->no...", x, w.reshape(*w.shape[:2], -1)) for x, w in pairs], 1)

    line = {"Strides": [3], "Dilations": [1], "StartPadding": [2], "EndPadding": [1]}
    cube = {"Strides": [1, 2, 2], "Dilations": [1, 1, 1], "StartPadding": [0, 1, 0], "EndPadding": [1, 0, 0]}
    # `extra` is what the strides leave over at each end, which OutputPadding gives back.
    for image, window, steps, extra, groups, mode, activation, dtype in (
        ((5, 6), (3, 2), DILATED, [1, 0], 2, 1, "a.LEAKY_RELU", "f4"),
        ((5, 6), (3, 2), DILATED, [1, 0], 1, 0, "a.SOFTSIGN", "f4"),
        ((9,), (4,), line, [2], 1, 1, None, "f2"),
        ((2, 3, 4), (2, 2, 2), cube, [0, 0, 0], 1, 0, None, "f4"),
    ):
        x, w = values(2, 4, *image, dtype=dtype), values(6, 4 // groups, *window, dtype=dtype)
        turned = np.flip(w, tuple(range(2, w.ndim))) if mode == 0 else w
        y = convolve(x.astype("f8"), turned, steps, groups)
        dy = values(*y.shape, dtype=dtype)
        dx = gradient(lambda x, rest=(turned, steps, groups): convolve(x, *rest), np.zeros(x.shape), dy)
        for direction, source, result, padding in (0, x, y, [0] * len(image)), (1, dy, dx, extra):
            bias = values(1, result.shape[1], *[1] * len(image), dtype=dtype) if activation else None
            members = steps | {"Mode": mode, "Direction": direction, "OutputPadding": padding, "GroupCount": groups}
            yield fused(
                "CONVOLUTION", [source, w, bias], result + bias if activation else result, activation, **members
            )

    x, w, bias = values(1, 2, 9), values(3, 2, 4), values(1, 3, 1)
    y = np.pad(convolve(x, w, line, 1), [(0, 0), (0, 0), (0, 2)]) + bias
    yield Case("CONVOLUTION", [x, w, bias], packed(y), Mode=1, OutputPadding=[2], GroupCount=1, **line)

    a, b, addend = values(2, 3, 4, 5), values(2, 3, 5, 6), values(2, 3, 4, 6)
    yield Case("GEMM", [a, b], 0.5 * a @ b, Alpha=0.5, Beta=7)
    inputs = [packed(a.swapaxes(2, 3)), b, addend]
    yield fused("GEMM", inputs, 0.5 * a @ b - 2 * addend, "a.ELU", TransA=1, Alpha=0.5, Beta=-2)
    shared, row = np.broadcast_to(b[0, 0].T, (2, 3, 6, 5)), np.broadcast_to(addend[0, 0, 0], addend.shape)
    yield fused("GEMM", [a, shared, row], a @ b[0, 0] + row, "a.RELU", TransB=1, Alpha=1, Beta=1)
    yield Case("GEMM", [a, b], softmax(a @ b, 3), Alpha=1, FusedActivation=("a.SOFTMAX1", {"Axes": [3]}))
    a, b = packed(a[0, 0], "f2"), packed(b[0, 0], "f2")
    yield Case("GEMM", [a, b], strided(a @ b), Alpha=1)


def attention():
    def heads(x):
        return x.reshape(*x.shape[:2], -1, 4).swapaxes(1, 2)

    def attend(q, k, v, added=0):
        k, v = (np.repeat(x, q.shape[1] // x.shape[1], 1) for x in (k, v))
        return packed((softmax(0.4 * q @ k.swapaxes(2, 3) + added, 3) @ v).swapaxes(1, 2).reshape(2, q.shape[2], -1))

    def stacked(*parts):
        return packed(np.stack([part.reshape(2, 3, 2, 4) for part in parts], 3))

    def case(outputs, name="MULTIHEAD_ATTENTION", members=None, **tensors):
        places = [member for member in STRUCTS[name].kinds if member.endswith("Tensor") and "Output" not in member]
        inputs = [tensors.pop(place.removesuffix("Tensor"), None) for place in places]
        assert not tensors
        return Case(name, inputs, outputs, Scale=0.4, MaskFilterValue=-10000, **(members or {"HeadCount": 2}))

    q, k, v, bias = values(2, 3, 8), values(2, 3, 8), values(2, 3, 8), values(24)
    split, apart = [heads(x) for x in (q, k, v)], {"Query": q, "Key": k, "Value": v}
    yield case(attend(*split), **apart)
    yield case(attend(*split), StackedQueryKey=stacked(q, k), Value=v)
    yield case(attend(*split), Query=q, StackedKeyValue=stacked(k, v))
    biased = [heads(x + part) for x, part in zip((q, k, v), np.split(bias, 3), strict=True)]
    yield case(attend(*biased), StackedQueryKeyValue=stacked(q, k, v), Bias=bias)
    relative, keys = values(2, 2, 3, 3), np.array([[1, 1, 0], [0, 1, 1]], "i4").reshape(2, 1, 1, 3)
    for kind, mask, seen in (
        (1, np.array([[2, 3]], "i4"), keys | [1, 0, 0]),
        (2, np.array([[2, 3], [0, 1]], "i4"), keys),
        (3, np.array([2, 3, 0, 3, 6, 0, 3, 6], "i4"), keys | [1, 0, 0]),
        (4, np.broadcast_to(keys, relative.shape), keys),
    ):
        y = attend(*split, relative - 10000 * (1 - seen))
        yield case(y, members={"HeadCount": 2, "MaskType": kind}, Mask=mask, RelativePositionBias=relative, **apart)
    past = values(2, 2, 2, 2, 4)
    present = [packed(np.concatenate(pair, 2)) for pair in zip(past, biased[1:], strict=True)]
    yield case([attend(biased[0], *present), *present], Bias=bias, PastKey=past[0], PastValue=past[1], **apart)
    half = {name: packed(x, "f2") for name, x in apart.items()}
    yield case(packed(attend(*(heads(packed(x)) for x in half.values())), "f2"), **half)
    q, groups = values(2, 5, 16), {"QueryHeadCount": 4, "KeyValueHeadCount": 2}
    yield case(attend(heads(q), *split[1:]), "MULTIHEAD_ATTENTION1", groups, Query=q, Key=k, Value=v)
    # The reference does not describe past lengths. This is the cache of docs/porting.md, here with no past.
    caches = [np.ma.masked_all((2, 2, 5, 4), "f4") for _ in "kv"]
    caches[0][:, :, :3], caches[1][:, :, :3] = split[1:]
    q, lengths = packed(q[:, :3]), np.zeros(2, "i4")
    y = attend(heads(q), *split[1:], np.triu(np.full((3, 3), -np.inf), 1))
    yield case([y, *caches], "MULTIHEAD_ATTENTION1", groups, Query=q, Key=k, Value=v, PastSequenceLengths=lengths)


def pooling():
    x = values(2, 3, 6, 5)
    for suffix, steps in ("", STEPS), ("1", DILATED):
        members, parts = steps | {"WindowSize": [3, 2]}, windows(x, (3, 2), steps)
        counts = 6 if suffix else windows(np.ones_like(x), (3, 2), steps).sum(-1)
        yield Case(f"AVERAGE_POOLING{suffix}", x, packed(parts.sum(-1) / counts), IncludePadding=len(suffix), **members)
        # The page's formula takes no magnitudes, so an odd P gets no negative values.
        source, p = (abs(x), 3) if suffix else (x, 2)
        yield Case(f"LP_POOLING{suffix}", source, packed(np.linalg.norm(parts, p, -1)), P=p, **members)
    for name, steps, dtype, index in (
        ("MAX_POOLING", STEPS, "f2", None),
        ("MAX_POOLING1", STEPS, "f4", "u4"),
        ("MAX_POOLING2", DILATED, "f4", "u8"),
        ("MAX_POOLING2", DILATED, "i1", "u4"),
        ("MAX_POOLING2", DILATED, "u1", None),
    ):
        x = values(2, 3, 6, 5, dtype=dtype)
        parts, places = windows(x.astype("f8"), (3, 2), steps, -np.inf), np.arange(x.size).reshape(x.shape)
        places = np.take_along_axis(windows(places, (3, 2), steps), parts.argmax(-1)[..., None], -1)[..., 0]
        outputs = [packed(parts.max(-1), dtype), *([packed(places, index)] if index else [])]
        yield Case(name, strided(x), outputs, WindowSize=[3, 2], **steps)
    for dtype, index in ("f4", "u4"), ("i2", "u8"):
        x, y = values(2, 2, 2, 2, dtype=dtype), np.zeros((2, 2, 4, 3), dtype)
        places = packed(random.permutation(y.size)[: x.size].reshape(x.shape), index)
        y.flat[places.ravel()] = x.ravel()
        yield Case("MAX_UNPOOLING", [x, places], y if index == "u4" else strided(y))

    def unfold(x):
        return np.moveaxis(windows(x, (3, 2), DILATED), -1, 2).reshape(2, 18, -1)

    x = values(2, 3, 6, 5)
    columns = values(1, *unfold(x).shape)
    yield Case("UNFOLD", strided(x), packed(unfold(x)[None]), WindowSizes=[3, 2], **DILATED)
    yield Case("FOLD", columns, strided(gradient(unfold, x, columns), "f4"), WindowSizes=[3, 2], **DILATED)


def weights(places, size, mode, rounded=lambda places: np.floor(places + 0.5)):
    """A row for each place, with the share of each of `size` elements in it."""
    places = np.clip(places if mode == LINEAR else rounded(places), 0, size - 1)
    return np.maximum(0, 1 - abs(places[:, None] - np.arange(size)))


def resampling():
    def resample(x, scales, mode, before=0.5, after=-0.5, **rounding):
        rows, columns = (
            weights((np.arange(int(size * scale)) - after) / scale - before, size, mode, **rounding)
            for size, scale in zip(x.shape[-2:], scales, strict=True)
        )
        return rows @ x @ columns.T

    x = values(2, 2, 4, 5)
    for mode in NEAREST, LINEAR:
        yield Case("UPSAMPLE_2D", x, packed(resample(x, (2, 3), mode)), ScaleSize=(3, 2), InterpolationMode=mode)
        yield Case("RESAMPLE", x, packed(resample(x, (0.75, 2), mode)), Scales=[1, 1, 0.75, 2], InterpolationMode=mode)
    axes = {"Scales": [1, 1, 0.75, 2], "InputPixelOffsets": [0, 0, 0.2, 0.2], "OutputPixelOffsets": [0, 0, -0.1, -0.1]}
    y = packed(resample(x, (0.75, 2), LINEAR, 0.2, -0.1))
    for name in "RESAMPLE1", "RESAMPLE3":
        yield Case(name, x, y, InterpolationMode=LINEAR, **axes)
    dx = gradient(lambda x: resample(x, (0.75, 2), LINEAR, 0.2, -0.1), x, y)
    yield Case("RESAMPLE_GRAD", y, packed(dx), InterpolationMode=LINEAR, **axes)
    for name, direction, rounded, dtype in (
        ("RESAMPLE2", INCREASING, np.ceil, "u1"),
        ("RESAMPLE3", DECREASING, np.floor, "f2"),
    ):
        x = values(2, 2, 4, 5, dtype=dtype)
        y = packed(resample(x, (0.75, 2), NEAREST, 0.2, -0.1, rounded=rounded), dtype)
        yield Case(name, x, y, RoundingDirection=direction, **axes)
    # The filter is stretched by 1 / scale. The page does not say what it does at the edges.
    x, centres = values(2, 20), np.arange(5) * 4 + 1.5
    y = np.ma.masked_array(packed(x @ np.maximum(0, 4 - abs(np.arange(20)[:, None] - centres)) / 16))
    y[:, [0, -1]] = np.ma.masked
    axes = {"Scales": [1, 0.25], "InputPixelOffsets": [0.5, 0.5], "OutputPixelOffsets": [-0.5, -0.5]}
    yield Case("RESAMPLE3", x, y, InterpolationMode=LINEAR, Antialiased=1, **axes)


def regions():
    x, batches = values(2, 2, 7, 9), np.array([1, 0, 1], "u4")
    boxes = np.array([[0.4, 2.2, 3.4, 10.2], [1, 4.4, 2.5, 8.4], [3.7, 10.4, 0.7, 2.4]], "f4")  # the last is mirrored

    def align(x, reduce, mode, least, most, before=0.5, after=-0.5, corners=False, moved=0):
        def axis(first, last, outputs, size):
            samples = int(np.clip(round(abs(last - first) / outputs), least, most))
            steps = np.arange(outputs * samples)
            shares = steps / steps[-1] if corners else (steps - after) / steps.size
            return weights(first + shares * (last - first) - before, size, mode).reshape(outputs, samples, size)

        return np.stack([
            reduce(np.einsum("yih,chw,xjw->cyxij", axis(y1, y2, 2, 7), x[n], axis(x1, x2, 3, 9)), (3, 4))
            for n, (x1, y1, x2, y2) in zip(batches, (boxes + moved) * [2, 0.5, 2, 0.5], strict=True)
        ])  # fmt: skip

    def members(reduction, mode, least, most):
        common = {"ReductionFunction": REDUCE[reduction], "InterpolationMode": mode, "SpatialScaleX": 2}
        return common | {"SpatialScaleY": 0.5, "MinimumSamplesPerOutput": least, "MaximumSamplesPerOutput": most}

    inputs, dy = [x, boxes, batches], values(3, 2, 2, 3)
    for name, reduce, *sampling in (
        ("AVERAGE", np.mean, LINEAR, 2, 2),
        ("MAX", np.max, NEAREST, 3, 3),
        ("MAX", np.max, LINEAR, 2, 2),
    ):
        yield Case("ROI_ALIGN", inputs, packed(align(x, reduce, *sampling)), **members(name, *sampling))
        dx = gradient(lambda x, rest=(reduce, *sampling): align(x, *rest), x, dy)
        centres = members(name, *sampling) | {"InputPixelOffset": 0.5, "OutputPixelOffset": -0.5}
        yield Case("ROI_ALIGN_GRAD", [x if name == "MAX" else None, dy, boxes, batches], packed(dx), **centres)
    # The true derivative: the page's pseudocode for it leaves out the scales. No sample is on a pixel's centre.
    slopes = gradient(lambda moved: align(x, np.mean, LINEAR, 2, 2, 0.49, moved=moved), np.zeros((3, 4)), dy)
    shifted = members("AVERAGE", LINEAR, 2, 2) | {"InputPixelOffset": 0.49, "OutputPixelOffset": -0.5}
    yield Case("ROI_ALIGN_GRAD", [x, dy, boxes, batches], [None, packed(slopes)], **shifted)
    y = packed(align(x, np.mean, LINEAR, 2, 2, 0, 0, corners=True))
    yield Case("ROI_ALIGN1", inputs, y, AlignRegionsToCorners=1, **members("AVERAGE", LINEAR, 2, 2))
    # Whole numbers of samples, because the page does not say how it rounds them.
    boxes = np.array([[0.25, 2, 3.25, 10], [1, 4.5, 2.5, 8.5], [0.5, 1, 2, 13]], "f4")
    inputs = [x, boxes[None, None], batches[None, None, None]]
    y = packed(align(x, np.mean, LINEAR, 1, 2, 0.25, -0.75))
    yield Case(
        "ROI_ALIGN1", inputs, y, InputPixelOffset=0.25, OutputPixelOffset=-0.75, **members("AVERAGE", LINEAR, 1, 2)
    )
    outside = [x, boxes + 40, batches]
    yield Case("ROI_ALIGN", outside, np.full_like(y, 7), OutOfBoundsInputValue=7, **members("AVERAGE", LINEAR, 2, 2))

    boxes, y = np.array([[1, 0.6, 2.2, 13.4, 9.8], [0, 4, 0, 7.4, 13.4]], "f4"), np.empty((2, 2, 2, 3), "f4")
    for (n, box), i, j in itertools.product(enumerate(boxes), range(2), range(3)):
        x1, y1, x2, y2 = np.rint(box[1:] * 0.5).astype(int)
        height, width = y2 - y1 + 1, x2 - x1 + 1
        rows = slice(y1 + i * height // 2, y1 + ((i + 1) * height + 1) // 2)
        y[n, :, i, j] = x[int(box[0]), :, rows, x1 + j * width // 3 : x1 + ((j + 1) * width + 2) // 3].max((1, 2))
    yield Case("ROI_POOLING", [x, boxes[None, None]], y, SpatialScale=0.5, PooledSize=(3, 2))


def movement():
    x = values(3, 6, 7, dtype="i8")
    window = {"InputWindowOffsets": [1, 0, 1], "InputWindowSizes": [2, 6, 6], "InputWindowStrides": [-1, 2, -2]}
    taken = np.s_[2:0:-1, 0:4:2, 6:2:-2]  # fewer elements than the window reaches
    dx = np.zeros_like(x)
    dx[taken] = x[taken]
    yield Case("SLICE1", strided(x), x[taken].copy(), **window)
    yield Case("SLICE_GRAD", x[taken].copy(), strided(dx), **window)
    parts = [values(2, size, 3, dtype="f2") for size in [1, 3, 2] * 7]
    yield Case("JOIN", [strided(parts[0]), *parts[1:]], np.concatenate(parts, 1), Axis=1)
    yield Case("SPLIT", np.concatenate(parts, 1), [strided(parts[0]), *parts[1:]], Axis=1)
    x = values(2, 3, 2, 2, 3, dtype="u2")
    yield Case("TILE", strided(x), np.tile(x, (2, 2, 3, 2, 2)), Repeats=[2, 2, 3, 2, 2])
    x, pads = values(2, 3, 4, dtype="i8"), {"StartPadding": [1, 0, 9], "EndPadding": [0, 7, 2]}
    widths = list(zip(*pads.values(), strict=True))
    yield Case("PADDING1", x, np.pad(x, widths, constant_values=2**60 + 1), PaddingValue=2**60 + 1, **pads)
    for mode, name in enumerate(["edge", "reflect", "symmetric", "wrap"], 1):
        yield Case("PADDING1", x, np.pad(x, widths, name), PaddingMode=mode, **pads)
    x = packed(x, "i1")
    yield Case("PADDING", x, np.pad(x, widths, constant_values=-10), PaddingValue=-10.6, **pads)
    x = values(2, 18, 2, 3, dtype="u1")
    y = packed(x.reshape(2, 3, 3, 2, 2, 3).transpose(0, 3, 4, 1, 5, 2).reshape(2, 2, 6, 9), "u1")
    yield Case("DEPTH_TO_SPACE", strided(x), y, BlockSize=3)
    yield Case("SPACE_TO_DEPTH", y, strided(x), BlockSize=3)
    x, lengths = values(3, 4, dtype="f8"), np.array([[9], [0], [3]], "u8")
    y = np.stack([[*row[:n][::-1], *row[n:]] for row, n in zip(x, lengths.flat, strict=True)])
    yield Case("REVERSE_SUBSEQUENCES", [x, lengths], y, Axis=1)

    for dtype, value in ("u8", 2**64 - 3), ("f2", -1.5), ("f8", 0.1), ("i1", -7):
        yield Case("FILL_VALUE_CONSTANT", [], strided(np.full((2, 3), value, dtype)), exact=True, Value=value)
    for dtype, start, delta in ("i8", 2**60 + 1, -3), ("f2", 1, -0.25):
        y = strided(start + delta * np.arange(12).reshape(3, 4), dtype)
        yield Case("FILL_VALUE_SEQUENCE", [], y, ValueStart=start, ValueDelta=delta)
    yield Case("DIAGONAL_MATRIX", [], np.tile(10 * np.eye(3, 4, 1, "i2"), (2, 2, 1, 1)), Offset=1, Value=10.6)
    x, diagonal = values(2, 4, 5, dtype="i8"), np.arange(5) - np.arange(4)[:, None]
    y = np.where((diagonal >= 2) | (diagonal < -1), 2**60 + 1, x)
    yield Case("DIAGONAL_MATRIX1", strided(x), y, Value=2**60 + 1, DiagonalFillBegin=2, DiagonalFillEnd=-1)
    state = np.array([[[[2**32 - 2, 2**32 - 1, 2**32 - 1, 5, 6, 7]]]], "u4")  # carries into the counter's last word
    yield Case("RANDOM_GENERATOR", state, philox(state, (1, 1, 3, 5)), in_place={1: 0})
    # The answer that Philox's authors publish for a state of zeros.
    known = np.array([[[[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]]], "u4")
    yield Case("RANDOM_GENERATOR", np.zeros_like(state), known)


def indexing():
    for dtype, index in ("f2", "i4"), ("i8", "u8"), ("u1", "i8"):
        x, low = values(1, 3, 4, 5, dtype=dtype), -3 if index[0] == "i" else 0
        at = small(1, 1, 2, 3, dtype=index, low=low, high=3)
        yield Case("GATHER", [strided(x), at], packed(x[0][:, at[0, 0]], dtype), Axis=2, IndexDimensions=2)
        at = packed(np.argsort(values(1, 3, 4, 5), 2)[:, :, :2].astype("i8") + (-4 if low else 0), index)
        updates, y = values(*at.shape, dtype=dtype), x.copy()
        yield Case("GATHER_ELEMENTS", [x, strided(at)], packed(np.take_along_axis(x, at.astype(int), 2), dtype), Axis=2)
        np.put_along_axis(y, at.astype(int), updates, 2)
        yield Case("SCATTER_ELEMENTS", [x, at, strided(updates)], y, in_place={0: 0} if low else {}, Axis=2)
        at = np.array([[[[2, 1], [0, -1 if low else 3], [1, 0]]]], index)
        chosen, ranks = (0, *at[0, 0].T), {"InputDimensionCount": 3, "IndicesDimensionCount": 2}
        yield Case("GATHER_ND", [x, at], x[chosen][None, None], **ranks)
        updates, y = values(1, 1, 3, 5, dtype=dtype), x.copy()
        y[chosen] = updates[0, 0]
        yield Case("SCATTER_ND", [x, at, updates], strided(y), **ranks)
        at, pair = small(2, 1, 3, dtype=index, low=low, high=3), values(1, 1, 2, dtype=dtype)
        yield Case("ONE_HOT", [at, pair], np.where(at % 4 == np.arange(4)[:, None], *pair.flat[::-1]), Axis=1)
    x = values(2, 3, 4, 5)
    yield Case("GATHER", [x, np.full((1,) * 4, 2, "u4")], packed(x[None, :, 2]), Axis=1, IndexDimensions=0)
    at = small(2, 3, 6, 1, dtype="i4", low=-4)
    ranks = {"InputDimensionCount": 4, "IndicesDimensionCount": 4, "BatchDimensionCount": 2}
    yield Case("GATHER_ND1", [x, at], np.take_along_axis(x, at, 2), **ranks)
    x = small(1, 3, 4, 5, dtype="i2", low=-1, high=2)
    for rank in 3, 4:
        found, y = np.argwhere(x)[:, -rank:], np.ma.masked_all((1, 1, x.size, rank), "u4")
        y[0, 0, : len(found)] = found
        yield Case("NONZERO_COORDINATES", strided(x), [np.full((1,) * 4, len(found), "u4"), y])


FAMILIES = (
    unary,
    binary,
    reductions,
    normalizations,
    products,
    attention,
    pooling,
    resampling,
    regions,
    movement,
    indexing,
)
CASES = [case for family in FAMILIES for case in family()]
Formulas = as_tests(CASES)

if __name__ == "__main__":
    unittest.main()
