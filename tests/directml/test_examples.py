"""The worked examples in DirectML's reference, with the outputs that it prints."""

import functools
import unittest

import cases
import numpy as np
from descriptors import DECREASING, INCREASING, REDUCE

Case = functools.partial(cases.Case, exact=True)


def t(text, dtype="f4", rank=4):
    """Semicolons end rows, and bars end planes."""
    array = np.array([[row.split() for row in plane.split(";")] for plane in text.split("|")], "f8").astype(dtype)
    return array.reshape((1, *array.shape)[-rank:])


def u(text, rank=4):
    return t(text, "u4", rank)


def m(text):
    return t(text, rank=2)


def count(first, *shape):
    return np.arange(first, first + np.prod(shape), dtype="f4").reshape(shape)


def elements():
    yield Case("e.IF", [t("1 0; 1 1", "u1", 2), m("1 2; 3 4"), m("9 8; 7 6")], m("1 8; 3 4"))
    yield Case("e.BIT_COUNT", u("0 123; 456 789", 2), u("0 6; 4 5", 2))
    # BIT_XOR's page repeats this example, and LOG_SOFTMAX1's repeats HARDMAX1's. Neither can be meant.
    yield Case("e.BIT_NOT", t("0 128; 42 255", "u1", 2), t("255 127; 213 0", "u1", 2))
    x = t("12 0; -101 11 | 3 234; 0 -101", rank=3)
    for axes, y in ([1], "1 0; 0 1 | 1 1; 0 0"), ([0], "1 0; 0 1 | 0 1; 1 0"), ([0, 2], "0 0; 0 1 | 0 1; 0 0"):
        yield Case("a.HARDMAX1", x, t(y, rank=3), Axes=axes)


def reductions():
    for axes, total, largest, least in (
        ([0], "6 6 9", "1 2 1", "0 1 2"),
        ([1], "6; 7; 8", "2; 2; 1", "0; 1; 0"),
        ([0, 1], "21", "7", "4"),
    ):
        yield Case("REDUCE", m("1 2 3; 3 0 4; 2 4 2"), m(total), Function=REDUCE["SUM"], Axes=axes)
        yield Case("ARGMAX", m("1 2 3; 3 0 4; 2 5 2"), u(largest, 2), Axes=axes)
        yield Case("ARGMIN", m("1 2 3; 3 0 4; 2 5 2"), u(least, 2), Axes=axes)
    for direction, index in (INCREASING, "0"), (DECREASING, "4"):
        yield Case("ARGMAX", t("3 2 1 2 3", rank=1), u(index, 1), Axes=[0], AxisDirection=direction)
        yield Case("ARGMIN", t("1 2 3 2 1", rank=1), u(index, 1), Axes=[0], AxisDirection=direction)

    x = t("2 1 3 5; 3 8 7 3; 9 6 2 4")
    for axis, direction, exclusive, sums, products in (
        (3, INCREASING, 0, "2 3 6 11; 3 11 18 21; 9 15 17 21", "2 2 6 30; 3 24 168 504; 9 54 108 432"),
        (3, INCREASING, 1, "0 2 3 6; 0 3 11 18; 0 9 15 17", "1 2 2 6; 1 3 24 168; 1 9 54 108"),
        (3, DECREASING, 0, "11 9 8 5; 21 18 10 3; 21 12 6 4", "30 15 15 5; 504 168 21 3; 432 48 8 4"),
        (2, INCREASING, 0, "2 1 3 5; 5 9 10 8; 14 15 12 12", "2 1 3 5; 6 8 21 15; 54 48 42 60"),
    ):
        along = {"Axis": axis, "AxisDirection": direction}
        yield Case("CUMULATIVE_SUMMATION", x, t(sums), HasExclusiveSum=exclusive, **along)
        yield Case("CUMULATIVE_PRODUCT", x, t(products), HasExclusiveProduct=exclusive, **along)

    distinct, tied = t("0 1 10 11; 3 2 9 8; 4 5 6 7"), t("1 2 2 3; 3 4 5 5; 6 6 6 6")
    for x, axis, k, direction, values, indices in (
        (distinct, 3, 2, DECREASING, "11 10; 9 8; 7 6", "3 2; 2 3; 3 2"),
        (distinct, 2, 2, DECREASING, "4 5 10 11; 3 2 9 8", "2 2 0 0; 1 1 1 1"),
        (tied, 3, 3, DECREASING, "3 2 2; 5 5 4; 6 6 6", "3 1 2; 2 3 1; 0 1 2"),
        (tied, 3, 3, INCREASING, "1 2 2; 3 4 5; 6 6 6", "0 1 2; 0 1 2; 0 1 2"),
    ):
        yield Case("TOP_K1", x, [t(values), u(indices)], Axis=axis, K=k, AxisDirection=direction)
        if direction == DECREASING:
            yield Case("TOP_K", x, [t(values), u(indices)], Axis=axis, K=k)


def movement():
    x = count(1, 1, 1, 4, 4)
    yield Case("SLICE", x, t("7 8; 11 12; 15 16"), Offsets=[0, 0, 1, 2], Sizes=[1, 1, 3, 2], Strides=[1, 1, 1, 1])
    yield Case("SLICE", x, t("5 8; 13 16"), Offsets=[0, 0, 1, 0], Sizes=[1, 1, 2, 2], Strides=[1, 1, 2, 3])
    window = {"InputWindowOffsets": [0, 0, 0, 1], "InputWindowSizes": [1, 1, 4, 3]}
    yield Case("SLICE1", x, t("2 4; 10 12"), InputWindowStrides=[1, 1, 2, 2], **window)
    yield Case("SLICE1", x, t("14 16; 6 8"), InputWindowStrides=[1, 1, -2, 2], **window)
    window = {"InputWindowOffsets": [0, 0], "InputWindowSizes": [4, 4], "InputWindowStrides": [2, 2]}
    yield Case("SLICE_GRAD", m("1 3; 9 11"), m("1 0 3 0; 0 0 0 0; 9 0 11 0; 0 0 0 0"), **window)  # letters, there

    x = count(1, 1, 1, 6, 2)
    yield Case("SPLIT", x, [t("1 2; 3 4"), t("5 6"), t("7 8; 9 10; 11 12")], Axis=2)
    yield Case("SPLIT", x, [t("1; 3; 5; 7; 9; 11"), t("2; 4; 6; 8; 10; 12")], Axis=3)
    yield Case("JOIN", [t("1 2 3; 4 5 6"), count(7, 1, 1, 2, 4)], t("1 2 3 7 8 9 10; 4 5 6 11 12 13 14"), Axis=3)
    for axis, y in (1, count(1, 1, 3, 2, 2)), (2, x), (3, t("1 2 5 6 9 10; 3 4 7 8 11 12")):
        yield Case("JOIN", [t("1 2; 3 4"), t("5 6; 7 8"), t("9 10; 11 12")], y, Axis=axis)
    yield Case("TILE", m("1 2; 3 4"), m("1 2 1 2; 3 4 3 4"), Repeats=[1, 2])
    yield Case("TILE", t("1 2 3; 4 5 6"), t(";".join(["1 2 3 " * 3, "4 5 6 " * 3] * 3)), Repeats=[1, 1, 3, 3])

    x, pads = t("1 2 3 4; 5 6 7 8; 1 2 3 4; 5 6 7 8"), {"StartPadding": [0, 0, 1, 2], "EndPadding": [0, 0, 3, 4]}
    for mode, rows, order in (
        (0, "9 9 1 2 3 4 9 9 9 9; 9 9 5 6 7 8 9 9 9 9; 9 9 9 9 9 9 9 9 9 9", [2, 0, 1, 0, 1, 2, 2, 2]),
        (1, "1 1 1 2 3 4 4 4 4 4; 5 5 5 6 7 8 8 8 8 8", [0, 0, 1, 0, 1, 1, 1, 1]),
        (2, "3 2 1 2 3 4 3 2 1 2; 7 6 5 6 7 8 7 6 5 6", [1, 0, 1, 0, 1, 0, 1, 0]),
        (3, "2 1 1 2 3 4 4 3 2 1; 6 5 5 6 7 8 8 7 6 5", [0, 0, 1, 0, 1, 1, 0, 1]),
    ):
        for name in "PADDING", "PADDING1":
            yield Case(name, x, t(rows).take(order, 2), PaddingMode=mode, PaddingValue=9, **pads)

    deep = u("""0 1 2; 3 4 5 | 9 10 11; 12 13 14 | 18 19 20; 21 22 23 | 27 28 29; 30 31 32 |
        36 37 38; 39 40 41 | 45 46 47; 48 49 50 | 54 55 56; 57 58 59 | 63 64 65; 66 67 68""")
    depth_first = u("""0 18 1 19 2 20; 36 54 37 55 38 56; 3 21 4 22 5 23; 39 57 40 58 41 59 |
        9 27 10 28 11 29; 45 63 46 64 47 65; 12 30 13 31 14 32; 48 66 49 67 50 68""")
    depth_last = u("""0 9 1 10 2 11; 18 27 19 28 20 29; 3 12 4 13 5 14; 21 30 22 31 23 32 |
        36 45 37 46 38 47; 54 63 55 64 56 65; 39 48 40 49 41 50; 57 66 58 67 59 68""")
    yield Case("DEPTH_TO_SPACE", deep, depth_first, BlockSize=2)
    yield Case("SPACE_TO_DEPTH", depth_first, deep, BlockSize=2)
    for order, wide in enumerate([depth_first, depth_last]):
        yield Case("DEPTH_TO_SPACE1", deep, wide, BlockSize=2, Order=order)
        yield Case("SPACE_TO_DEPTH1", wide, deep, BlockSize=2, Order=order)

    x = count(1, 1, 1, 3, 4)
    yield Case("REVERSE_SUBSEQUENCES", [x, u("2; 4; 3")], t("2 1 3 4; 8 7 6 5; 11 10 9 12"), Axis=3)
    yield Case("REVERSE_SUBSEQUENCES", [x, u("2 3 1 0")], t("5 10 3 4; 1 6 7 8; 9 2 11 12"), Axis=2)


def patches():
    # Both pages ask for one rank for both tensors, but their examples have 3 axes and 4.
    window = {"WindowSizes": [3, 3], "Strides": [1, 1], "Dilations": [1, 1]}
    plain, padded = (window | {"StartPadding": [rows, 0], "EndPadding": [rows, 0]} for rows in (0, 1))
    first = "26 70 102 60; 78 183 231 129; 84 195 243 135; 82 182 214 116"
    second = "170 358 390 204; 294 615 663 345; 300 627 675 351; 226 470 502 260"
    yield Case("FOLD", count(0, 1, 9, 4), t("0 5 13 9; 14 38 54 32; 38 86 102 56; 26 57 65 35"), **plain)
    yield Case("FOLD", count(0, 1, 9, 8), t(first), **padded)
    yield Case("FOLD", count(0, 1, 18, 8), t(f"{first} | {second}"), **padded)
    y = """0 1 2 5 6 7 10 11 12; 1 2 3 6 7 8 11 12 13; 2 3 4 7 8 9 12 13 14;
        5 6 7 10 11 12 15 16 17; 6 7 8 11 12 13 16 17 18; 7 8 9 12 13 14 17 18 19;
        10 11 12 15 16 17 20 21 22; 11 12 13 16 17 18 21 22 23; 12 13 14 17 18 19 22 23 24"""
    yield Case("UNFOLD", count(0, 1, 1, 5, 5), t(y, rank=3), **plain)
    y = """0 0 0 0 1 2 5 6 7 10 11 12 15 16 17; 0 0 0 1 2 3 6 7 8 11 12 13 16 17 18;
        0 0 0 2 3 4 7 8 9 12 13 14 17 18 19; 0 1 2 5 6 7 10 11 12 15 16 17 20 21 22;
        1 2 3 6 7 8 11 12 13 16 17 18 21 22 23; 2 3 4 7 8 9 12 13 14 17 18 19 22 23 24;
        5 6 7 10 11 12 15 16 17 20 21 22 0 0 0; 6 7 8 11 12 13 16 17 18 21 22 23 0 0 0;
        7 8 9 12 13 14 17 18 19 22 23 24 0 0 0"""
    yield Case("UNFOLD", count(0, 1, 1, 5, 5), t(y, rank=3), **padded)


def fills():
    yield Case("FILL_VALUE_CONSTANT", [], t("13 13 13 13; 13 13 13 13"), Value=13)
    yield Case("FILL_VALUE_SEQUENCE", [], t("3 5 7"), ValueStart=3, ValueDelta=2)
    yield Case("FILL_VALUE_SEQUENCE", [], t("10 8; 6 4", "u1"), ValueStart=10, ValueDelta=-2)
    for offset, y in (
        (0, "1 0 0; 0 1 0; 0 0 1"),
        (1, "0 1 0; 0 0 1; 0 0 0"),
        (-1, "0 0; 1 0; 0 1"),
        (-3, "0 0; 0 0; 0 0"),
    ):
        yield Case("DIAGONAL_MATRIX", [], t(y), Offset=offset, Value=1)
    full = m("4 7 3 7 9; 1 2 8 6 9; 9 4 1 8 7; 4 3 4 2 4")
    for x, value, begin, end, y in (
        (None, 1, 0, 1, "1 0 0 0 0; 0 1 0 0 0; 0 0 1 0 0; 0 0 0 1 0"),  # the page says Value 7, and prints ones
        (None, 7, 0, 3, "7 7 7 0 0; 0 7 7 7 0; 0 0 7 7 7; 0 0 0 7 7"),
        (full, 0, -(2**31), 1, "0 7 3 7 9; 0 0 8 6 9; 0 0 0 8 7; 0 0 0 0 4"),
        (full, 0, 1, 0, "4 0 0 0 0; 0 2 0 0 0; 0 0 1 0 0; 0 0 0 2 0"),
    ):
        yield Case("DIAGONAL_MATRIX1", x, m(y), Value=value, DiagonalFillBegin=begin, DiagonalFillEnd=end)
    # The page's new counter ends in 0x746f776e: it subtracts the 324,855 that its text adds.
    state = np.array([[[[0x74746C65, 0x6D536561, 0x6F46726F, 0x48656C6C, 1, 2]]]], "u4")
    following = state + u("324855 0 0 0 0 0")
    yield Case("RANDOM_GENERATOR", state, [cases.philox(state, (3, 3, 20, 7219))[0], following])


def indexing():
    for x, indices, axis, rank, y in (
        (count(11, 4), "3 1 3 0 2", 0, 1, "14 12 14 11 13"),
        (count(1, 3, 2), "0 1 1 2", 0, 1, "1 2; 3 4; 3 4; 5 6"),
        (count(1, 3, 2), "1 0", 1, 2, "2 1; 4 3; 6 5"),
        (count(1, 1, 3, 3), "0 2", 2, 2, "1 3 | 4 6 | 7 9"),
        (count(1, 1, 3, 2), "0 1; 1 2", 1, 2, "1 2; 3 4 | 3 4; 5 6"),
    ):
        yield Case("GATHER", [x, u(indices, x.ndim)], t(y, rank=x.ndim), Axis=axis, IndexDimensions=rank)
    # The page calls this output UINT32, against its own rule.
    yield Case("GATHER_ELEMENTS", [count(1, 3, 3), u("1 2 0; 2 0 0", 2)], m("4 8 3; 7 2 3"), Axis=0)

    def ranks(x, indices):
        return {"InputDimensionCount": x, "IndicesDimensionCount": indices}

    for name in "GATHER_ND", "GATHER_ND1":
        yield Case(name, [count(0, 2, 2), u("1; 0", 2)], m("2 3; 0 1"), **ranks(2, 2))
    yield Case("GATHER_ND", [count(0, 1, 2, 2, 2), u("0 1; 1 0")], t("2 3; 4 5"), **ranks(3, 2))
    inputs = [count(0, 1, 3, 2, 2), u("0 0; 1 1 | 1 1; 0 0 | 0 1; 1 0")]
    yield Case("GATHER_ND1", inputs, t("0 3; 7 4; 9 10"), BatchDimensionCount=1, **ranks(3, 3))

    yield Case("SCATTER_ELEMENTS", [count(0, 5), u("3 1 3 0", 1), count(5, 4)], t("8 6 2 7 4", rank=1), Axis=0)
    # The page gives this input the sizes {2,3}, and prints three rows.
    inputs = [np.zeros((3, 3), "f4"), u("1 0 2; 0 2 1", 2), m("10 11 12; 20 21 22")]
    yield Case("SCATTER_ELEMENTS", inputs, m("20 11 0; 10 0 22; 0 21 12"), Axis=0)
    # The page has FLOAT32 indices and tensors of two ranks, against its own rules.
    inputs = [count(1, 1, 8), u("4; 3; 1; 7", 2), count(9, 1, 4)]
    yield Case("SCATTER_ND", inputs, m("1 11 3 10 9 6 7 12"), **ranks(1, 2))

    yield Case("ONE_HOT", [u("0; 3; 2"), t("0 1")], t("1 0 0 0; 0 0 0 1; 0 0 1 0"), Axis=3)
    yield Case("ONE_HOT", [u("0 2 1 0"), t("0 1")], t("1 0 0 1; 0 0 1 0; 0 1 0 0"), Axis=2)
    yield Case("ONE_HOT", [u("0; 3; 2"), t("4; 2; 9")], t("2 4 4 4; 4 4 4 2; 4 4 2 4"), Axis=3)
    yield Case("ONE_HOT", [t("-3; 100; 3", "i4"), t("0 1")], t("0 1 0 0; 0 0 0 0; 0 0 0 1"), Axis=3)
    found = np.ma.masked_equal(u("0 0 0; 0 0 3; 0 1 1; 0 1 3" + "; 9 9 9" * 4), 9)
    yield Case("NONZERO_COORDINATES", t("1 0 0 2; -0.0 3.5 0 -5.2"), [u("4"), found])


def images():
    window = {"Strides": [1, 1], "WindowSize": [2, 2], "StartPadding": [0, 0], "EndPadding": [0, 0]}
    yield Case("AVERAGE_POOLING", count(1, 1, 1, 3, 3), t("3 4; 6 7"), **window)
    yield Case("AVERAGE_POOLING_GRAD", t("1 2; 3 4"), t("0.25 0.75 0.5; 1 2.5 1.5; 0.75 1.75 1"), **window)
    x, window = t("1 2 3; 2 4 2; 5 6 7"), window | {"Dilations": [1, 1]}
    yield Case("MAX_POOLING2", x, [t("4 4; 6 7"), u("4 4; 7 8")], **window)
    yield Case("MAX_POOLING_GRAD", [x, t("1 2; 4 5")], t("0 0 0; 0 3 0; 0 4 5"), **window)

    # The pages give no offsets for the rest. Those of pixel centres would put samples on ties, so these avoid them.
    axes = {"Scales": [1, 1, 0.5, 1.5], "InputPixelOffsets": [0, 0, 0.5, 0.5]}
    nearest = axes | {"OutputPixelOffsets": [0, 0, -0.25, -0.25]}
    floor = axes | {"InputPixelOffsets": [0] * 4, "OutputPixelOffsets": [0] * 4, "RoundingDirection": DECREASING}
    for forward, backward, members in ("RESAMPLE1", "RESAMPLE_GRAD", nearest), ("RESAMPLE2", "RESAMPLE_GRAD1", floor):
        yield Case(forward, t("1 2; 3 4"), t("1 1 2"), **members)
        yield Case(backward, t("4 5 6"), t("9 6; 0 0"), **members)
    regions = [m("0 0 2 2; 2 0 4 2; 0 2 2 4; 2 2 4 4"), u("0 0 0 0", 1)]
    align = {"ReductionFunction": REDUCE["AVERAGE"], "SpatialScaleX": 1, "SpatialScaleY": 1, "InputPixelOffset": 0.5}
    align |= {"OutputPixelOffset": -0.25, "MinimumSamplesPerOutput": 1, "MaximumSamplesPerOutput": 1}
    y = t("1 1 2; 3 3 4; 9 9 10; 11 11 12").reshape(4, 1, 1, 3)
    yield Case("ROI_ALIGN1", [count(1, 1, 1, 4, 4), *regions], y, **align)
    dx = t("3 3 9 6; 0 0 0 0; 15 9 21 12; 0 0 0 0")
    yield Case("ROI_ALIGN_GRAD", [None, count(1, 4, 1, 1, 3), *regions], dx, **align)


CASES = [*elements(), *reductions(), *movement(), *patches(), *fills(), *indexing(), *images()]
Examples = cases.as_tests(CASES)

if __name__ == "__main__":
    unittest.main()
