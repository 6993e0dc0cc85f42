"""The options and types that make a DirectML descriptor take other steps than it usually does."""

import math
import unittest

import numpy as np
from cases import Case, as_tests
from descriptors import LINEAR, REDUCE, STRUCTS
from test_formulas import fused, gradient, packed, small, softmax, standardized, strided, values, windows


def integers():
    x, other = small(4, 5, dtype="i4", low=-1200, high=1200), values(4, 5, dtype="i4")
    yield Case("e.CONSTANT_POW", x, x**3, Exponent=3)
    yield Case("e.MEAN", [other, other], other)
    yield Case("e.IDENTITY", x, packed(x * 0.5 + 1, "i4"), ScaleBias=(0.5, 1))
    yield Case("e.THRESHOLD", x, np.maximum(x, -2), Min=-2.7)
    yield Case("a.SHRINK", x, packed(np.sign(x) * (abs(x) > 500) * (abs(x) - 0.5), "i4"), Bias=0.5, Threshold=500)
    yield Case("REDUCE", x, abs(x).sum(1, "i4", keepdims=True), Function=REDUCE["L1"], Axes=[1])
    yield Case("REDUCE", x, (x * x).sum(1, "i4", keepdims=True), Function=REDUCE["SUM_SQUARE"], Axes=[1])
    x = values(4, 5, dtype="u8")
    yield Case("e.CLIP", x, x, Min=-math.inf, Max=1e30)
    yield Case("e.CLIP_GRAD1", [x, x], x * (x > 2**63 + 1), Min=2**63 + 1, Max=2**64 - 1)
    yield Case("FILL_VALUE_SEQUENCE", [], np.array([9, 7, 5], "u4"), ValueStart=9, ValueDelta=2**32 - 2)
    x = values(4, 5)
    yield Case("e.BIT_AND", [x, np.full_like(x, -np.inf)], np.copysign(2 ** np.floor(np.log2(abs(x))), x), exact=True)
    axes = {"Scales": [2], "InputPixelOffsets": [0.5], "OutputPixelOffsets": [-0.5]}
    yield Case("RESAMPLE1", np.array([-7, 0], "i1"), np.array([-7, -5, -2, 0], "i1"), InterpolationMode=LINEAR, **axes)
    dx = np.array([0, 4, 0, 5, 0], "u1")
    yield Case("SLICE_GRAD", dx[1::2].copy(), dx, InputWindowOffsets=[1], InputWindowSizes=[3], InputWindowStrides=[2])


def products():
    line = {"Strides": [2], "Dilations": [1], "StartPadding": [0], "EndPadding": [1], "GroupCount": 1, "Mode": 1}
    for dtype in "f4", "f2":
        x, w, bias = values(2, 3, 6, dtype=dtype), values(3, 3, 2, dtype=dtype), values(1, 3, 1, dtype=dtype)
        y = np.einsum("ncik,ock->noi", windows(x.astype("f8"), [2], line), w)
        padded = np.pad(y, [(0, 0), (0, 0), (0, 2)]) + bias
        yield fused("CONVOLUTION", [x, w, bias], padded, "a.SHRINK", OutputPadding=[2], **line)
        yield fused("CONVOLUTION", [x, w, bias], y + bias, "a.SHRINK", OutputPadding=[0], **line)
        whole = values(*y.shape, dtype=dtype)
        yield fused("CONVOLUTION", [x, w, whole], y + whole, None, OutputPadding=[0], **line)
        along = ("a.SOFTMAX1", {"Axes": [1]})
        yield Case(
            "CONVOLUTION", [x, w], packed(softmax(y, 1), dtype), OutputPadding=[0], FusedActivation=along, **line
        )
        spread = np.einsum("nci,cok->noik", x.astype("f8"), w).reshape(2, 3, 12)
        for extra in 2, 4:
            y = np.pad(spread, [(0, 0), (0, 0), (0, extra - 1)]) + bias
            yield fused("CONVOLUTION", [x, w, bias], y, None, Direction=1, OutputPadding=[extra], **line)
        a, b, c = values(4, 5, dtype=dtype), values(5, 6, dtype=dtype), values(4, 6, dtype=dtype)
        y = packed(softmax(a.astype("f8") @ b + c, 1), dtype)
        yield Case("GEMM", [a, b, c], y, Alpha=1, Beta=1, FusedActivation=("a.SOFTMAX", {}))
        yield Case("GEMM", [a, b, c], 2 * c, Alpha=0, Beta=2)
        yield fused("GEMM", [a, b, np.broadcast_to(c[0, 0], c.shape)], a @ b + c[0, 0], "a.IDENTITY", Alpha=1, Beta=1)
    x = values(2, 3, 4)
    yield Case("a.SOFTMAX1", x, softmax(x, (0, 2)), Axes=[0, 2])


def normalizations():
    x, dy = values(3, 2, 4, dtype="f2"), values(3, 2, 4, dtype="f2")
    exact = x.astype("f8")
    for axes in (0, 2), ():
        statistics = [packed(s(axes, keepdims=True), "f2") for s in (exact.mean, exact.var)]
        scale, normal = values(*statistics[0].shape, dtype="f2"), standardized(exact, axes)
        yield fused(
            "BATCH_NORMALIZATION_TRAINING", [x, scale, scale], scale * normal + scale, None, statistics, Epsilon=0.25
        )
        dx = gradient(lambda x, axes=axes: standardized(x, axes), exact, dy * scale.astype("f8"))
        outputs = [packed(out, "f2") for out in (dx, *(v.sum(axes, "f8", keepdims=True) for v in (dy * normal, dy)))]
        yield Case("BATCH_NORMALIZATION_TRAINING_GRAD", [x, dy, *statistics, scale], outputs, Epsilon=0.25)
    scale, statistics = values(1, 2, 1), [packed(s((0, 2), keepdims=True)) for s in (exact.mean, exact.var)]
    y = scale * standardized(exact, (0, 2)) + scale
    yield fused("BATCH_NORMALIZATION_TRAINING", [packed(x), scale, scale], y, "a.ELU", statistics, Epsilon=0.25)
    name, scale, bias = "MEAN_VARIANCE_NORMALIZATION2", values(1, 2, 4, dtype="f2"), values(1, 1, 4, dtype="f2")
    for uses in 0, 1:
        y = packed(scale * standardized(exact, (1, 2), uses, uses) + bias, "f2")
        yield Case(name, [x, scale, bias], y, Axes=[1, 2], UseMean=uses, UseVariance=uses, Epsilon=0.25)
    tiny = values(3, 4) * 1e-4
    yield Case(name, tiny, tiny / np.sqrt((tiny * tiny).mean(1, keepdims=True)), Axes=[1], UseVariance=1, Epsilon=0)
    # Float16 holds neither 0.9999 nor 1 less it to the power of the step.
    zeros, rates = np.zeros_like(x), {"LearningRate": 0.5, "Beta1": 0.9, "Beta2": 0.9999, "Epsilon": 1e-8}
    outputs = [packed(out, "f2") for out in (exact - 0.5 * np.sign(dy), 0.1 * dy, 1e-4 * dy * dy)]
    yield Case("ADAM_OPTIMIZER", [x, zeros, zeros, dy, np.ones((1, 1, 1), "f2")], outputs, **rates)


def attention():
    def heads(x):
        return x.astype("f8").reshape(2, -1, 2, 4).swapaxes(1, 2)

    def attend(scale, q, k, v, added=0):
        weights = softmax(scale * heads(q) @ k.swapaxes(2, 3) + added, 3)
        return packed((weights @ v).swapaxes(1, 2).reshape(q.shape), q.dtype)

    def case(name, outputs, members, **tensors):
        places = [member for member in STRUCTS[name].kinds if member.endswith("Tensor") and "Output" not in member]
        return Case(name, [tensors.get(place.removesuffix("Tensor")) for place in places], outputs, **members)

    q, k, v = values(3, 2, 3, 8, dtype="f2")
    past = [packed(heads(x), "f2") for x in (k, v)]
    members = {"Scale": -0.5, "HeadCount": 2}
    yield case(
        "MULTIHEAD_ATTENTION", [attend(-0.5, q, *past), *past], members, Query=q, PastKey=past[0], PastValue=past[1]
    )
    relative, hidden = values(2, 2, 3, 3, dtype="f2"), np.arange(3) >= np.reshape([2, 1], (2, 1, 1, 1))
    tensors = {"Query": q, "Key": k, "Value": v, "RelativePositionBias": relative}
    y, members = attend(0.5, q, *past, relative - 1e9 * hidden), {"Scale": 0.5, "MaskFilterValue": -1e9}
    mask = np.array([2, 1, 0, 3, 6, 0, 3, 6], "i4")
    yield case("MULTIHEAD_ATTENTION", y, members | {"HeadCount": 2, "MaskType": 3}, Mask=mask, **tensors)
    tensors["RelativePositionBias"] = np.pad(relative, [(0, 0)] * 3 + [(0, 2)])
    caches = [np.ma.concatenate([x, np.ma.masked_all((2, 2, 2, 4), "f2")], 2) for x in past]
    y = attend(0.5, q, *past, relative - 1e9 * np.triu(np.ones((3, 3)), 1))
    yield case("MULTIHEAD_ATTENTION1", [y, *caches], members | {"QueryHeadCount": 2, "KeyValueHeadCount": 2}, **tensors)


def others():
    x = values(1, 5)
    yield Case("GATHER", [x, np.array([[9]], "u4")], x[:, 4:], Axis=1, IndexDimensions=1)
    yield Case("GATHER_ND", [x, np.array([[0, 3]], "i4")], x[:, 3:4], InputDimensionCount=2, IndicesDimensionCount=1)
    yield Case("DIAGONAL_MATRIX1", x, x, Value=3, DiagonalFillBegin=1, DiagonalFillEnd=1)
    yield Case(
        "DIAGONAL_MATRIX1",
        [],
        strided(np.tri(3, 4, dtype="u1")),
        Value=1,
        DiagonalFillBegin=-(2**31),
        DiagonalFillEnd=1,
    )
    # On a plane that rises by 1 to the right and by 10 downward, a bin is the value at its region's centre.
    x, box = packed(np.arange(6) + 10 * np.arange(6)[:, None])[None, None], np.array([[[1.2, 1.3, 3.4, 3.6]]], "f4")
    members = {
        "ReductionFunction": REDUCE["AVERAGE"],
        "InterpolationMode": LINEAR,
        "SpatialScaleX": 1,
        "SpatialScaleY": 1,
    }
    members |= {"OutputPixelOffset": -0.5, "MinimumSamplesPerOutput": 1, "MaximumSamplesPerOutput": 2**32 - 1}
    inputs = [x, np.ones((1, 1, 1, 1), "f4"), box, np.zeros(1, "u4")]
    yield Case("ROI_ALIGN_GRAD", inputs, [None, np.array([[[0.5, 5, 0.5, 5]]], "f4")], **members)


Steps = as_tests([case for family in (integers, products, normalizations, attention, others) for case in family()])

if __name__ == "__main__":
    unittest.main()
