"""What compiling a graph fuses, folds and leaves in place, and that the values stay NumPy's."""

import math
import os
import unittest

import numpy as np
from twin import IS_CPU, Twin

erf = np.vectorize(math.erf, otypes=[np.float32])
LOWEST = float(np.finfo(np.float32).min)


def names(steps):
    return [step.split()[0] for step in steps]


def add(g, a, b):
    return g.map("add", np.add, a, b)


def multiply(g, a, b):
    return g.map("multiply", np.multiply, a, b)


def relu(g, x):
    return g.op("activation activation=relu", np.maximum(x.array, 0), x=x)


def matmul(g, x, w):
    return g.op("matmul", x.array @ w.array, x=x, w=w)


def conv(g, x, channels):
    w = g.constant((channels, x.shape[1], 3, 3))
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x.array, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3)
    )
    return g.op("conv pad=1", np.einsum("nchwij,kcij->nkhw", windows, w.array), x=x, w=w)


def mean(g, x, axis=-1):
    return g.op(f"reduce function=mean axes={axis}", x.array.mean(axis, keepdims=True), x=x)


def softmax(g, x):
    powers = np.exp(x.array - x.array.max(-1, keepdims=True))
    return g.op("softmax axis=-1", powers / powers.sum(-1, keepdims=True), x=x)


def join(g, parts, axis):
    named = {f"x{i or ''}": part for i, part in enumerate(parts)}
    return g.op(f"join axis={axis}", np.concatenate([part.array for part in parts], axis), **named)


def gelu(g, x, root=2**0.5):
    rising = add(g, g.map("erf", erf, g.map("divide", np.divide, x, root)), 1.0)
    return multiply(g, multiply(g, x, rising), 0.5)


def gelu_tanh(g, x):
    inner = multiply(g, add(g, x, multiply(g, g.map("pow", np.power, x, 3.0), 0.044715)), (2 / math.pi) ** 0.5)
    return multiply(g, multiply(g, x, 0.5), add(g, g.map("tanh", np.tanh, inner), 1.0))


def silu(g, x):
    return multiply(g, g.map("1/(1+exp(-x))", lambda a: 1 / (1 + np.exp(-a)), x), x)


def norm(g, x, centred=True, axis=-1):
    x = g.map("subtract", np.subtract, x, mean(g, x, axis)) if centred else x
    spread = g.map("sqrt", np.sqrt, add(g, mean(g, g.map("pow", np.power, x, 2.0), axis), 1e-3))
    return g.map("divide", np.divide, x, spread)


class Fusion(unittest.TestCase):
    def test_a_convolution_takes_its_bias_batch_norm_and_activation(self):
        g = Twin()
        x = add(g, conv(g, g.input((2, 3, 6, 5)), 8), g.constant((8, 1, 1)))
        vectors = {name: g.constant((8,)) for name in ("w", "bias", "mean")}
        vectors["variance"] = g.constant(np.abs(g.normal(8)) + np.float32(0.1))
        w, bias, centre, variance = (vector.array[:, None, None] for vector in vectors.values())
        x = g.op("batch_norm inference=1", (x.array - centre) / np.sqrt(variance + 1e-5) * w + bias, x=x, **vectors)
        first, second = g.run(g.map("clip", np.clip, conv(g, relu(g, x), 8), -1.0, 2.0))
        self.assertRegex(first, "bias=1 activation=relu weights=packed.*y.layout=last")
        self.assertIn("activation=hard_tanh", second)

    def test_spelled_activations_go_into_a_product(self):
        for spell in (gelu, gelu_tanh, silu):
            g = Twin()
            (step,) = g.run(spell(g, add(g, g.constant((7,)), matmul(g, g.input((5, 6)), g.constant((6, 7))))))
            self.assertIn(f"bias=1 activation={spell.__name__} ", step)

    def test_what_only_resembles_an_activation_is_computed_as_written(self):
        g = Twin()
        (step,) = g.run(gelu(g, g.input((5, 6)), root=1.415), tolerance=1e-6)
        self.assertIn("erf", step)

    def test_a_value_that_is_also_wanted_stays(self):
        g = Twin()
        product = matmul(g, g.input((5, 6)), g.constant((6, 7)))
        self.assertEqual(names(g.run(relu(g, product), product)), ["matmul", "elementwise"])

    def test_a_residual_is_added_in_place_only_when_nothing_else_needs_it(self):
        for is_needed in (False, True):
            g = Twin()
            x = matmul(g, g.input((5, 6)), g.constant((6, 6)))
            total = add(g, x, matmul(g, softmax(g, x), g.constant((6, 6))))
            steps = g.run(softmax(g, total), *([softmax(g, x)] if is_needed else []))
            self.assertEqual(names(steps).count("copy"), is_needed)
            self.assertNotIn("elementwise", names(steps))

    def test_a_convolution_adds_its_residual_before_its_activation(self):
        g = Twin()
        x = conv(g, g.input((2, 3, 6, 5)), 8)
        steps = g.run(conv(g, relu(g, add(g, conv(g, conv(g, x, 8), 8), x)), 8), tolerance=1e-4)
        self.assertEqual(names(steps), ["conv"] * 4)
        self.assertIn("activation=relu residual=1", steps[2])

    def test_a_wide_pointwise_convolution_becomes_a_product(self):
        g = Twin()
        x, w, bias = conv(g, g.input((2, 1, 3, 5)), 96), g.constant((96, 96, 1, 1)), g.constant((96,))
        residual = conv(g, g.inputs[0], 96)
        sums = np.einsum("nchw,kc->nkhw", x.array, w.array[..., 0, 0]) + bias.array[:, None, None]
        y = relu(g, add(g, residual, g.op("conv", sums, x=x, w=w, bias=bias)))
        self.assertEqual(names(g.run(conv(g, y, 2), tolerance=2e-4)), ["conv", "conv", "matmul", "conv"])

    def test_a_strided_pointwise_convolution_is_a_product_of_the_pixels_that_it_reads(self):
        for sizes, strides in ((9,), (2,)), ((7, 8), (2, 3)), ((3, 4, 5), (1, 5, 2)):
            g = Twin()
            x, w = g.input((2, 32, *sizes)), g.constant((16, 32) + (1,) * len(sizes))
            read = x.array[(..., *(slice(None, None, stride) for stride in strides))]
            sums = np.einsum("nc...,kc->nk...", read, w.array.reshape(16, 32))
            y = g.op(f"conv stride={','.join(map(str, strides))}", sums, x=x, w=w)
            self.assertEqual(names(g.run(y))[:2], ["elementwise", "matmul"])

    def test_a_reshape_hides_nothing_from_a_product(self):
        for shape, count in ((2, 3, 4), 1), ((3, 4, 2), 2):
            g = Twin()
            product = g.view("reshape", matmul(g, g.input((6, 5)), g.constant((5, 4))), shape)
            self.assertEqual(len(g.run(gelu(g, add(g, product, g.constant(shape[-1:]))))), count)

    def test_a_product_does_not_add_to_its_own_input(self):
        g = Twin()
        x = softmax(g, g.input((40, 40)))
        g.run(softmax(g, add(g, x, matmul(g, x, g.constant((40, 40))))))

    def test_norms_are_recognised(self):
        g = Twin()
        y = add(g, multiply(g, norm(g, g.input((2, 3, 9))), g.constant((9,))), g.constant((1, 9)))
        self.assertEqual(names(g.run(y)), ["layer_norm"])
        g = Twin()
        self.assertEqual(names(g.run(multiply(g, g.constant((9,)), norm(g, g.input((3, 9)), False)))), ["rms_norm"])
        g = Twin()
        y = add(g, multiply(g, norm(g, g.input((2, 5, 5)), axis=1), g.constant((5, 1))), g.constant((5, 1)))
        self.assertEqual(names(g.run(softmax(g, y))), ["layer_norm", "softmax"])
        g = Twin()
        y = add(g, multiply(g, norm(g, g.input((2, 5, 5)), axis=1), g.constant((5,))), g.constant((5,)))
        self.assertEqual(names(g.run(y)), ["layer_norm", "elementwise"])
        g = Twin()
        x = g.input((3, 9))
        total = g.op("reduce function=sum axes=1", np.square(x.array).sum(1, keepdims=True), x=multiply(g, x, x))
        self.assertIn("reduce", names(g.run(g.map("divide", np.divide, x, g.map("sqrt", np.sqrt, add(g, total, 0.1))))))

    def test_attention_is_recognised_and_its_heads_are_views(self):
        for masks in ("", "added", "chosen added", "added hidden"):
            g = Twin()
            x = matmul(g, g.input((2, 5, 8)), g.constant((8, 24)))
            parts = g.add(
                "split axis=2 sizes=8,8,8", {"x": x}, dict(zip(("y", "y1", "y2"), np.split(x.array, 3, 2), strict=True))
            )
            query, key, value = (g.view("reshape", part, (2, 5, 2, 4)) for part in parts)
            query, value = (g.view("transpose", part, (0, 2, 1, 3)) for part in (query, value))
            scores = matmul(g, multiply(g, query, 0.7), g.view("transpose", key, (0, 2, 3, 1)))
            scores = g.map("divide", np.divide, scores, 2.0)
            padding = np.float32([[LOWEST, 0, 0, 0, 0], [0, 0, 1, 0, LOWEST]]).reshape(2, 1, 1, 5)
            for mask in masks.split():  # the first query of the first sample sees nothing but hidden keys
                if mask == "added":
                    with np.errstate(over="ignore"):
                        scores = add(g, scores, g.input(padding))
                elif mask == "chosen":
                    scores = g.map("where", np.where, g.constant(np.tri(5, dtype=bool)), scores, LOWEST)
                else:
                    scores = g.map("where", np.where, g.input(~np.tri(5, dtype=bool)), LOWEST, scores)
            heads = g.view("transpose", matmul(g, softmax(g, scores), value), (0, 2, 1, 3))
            steps = names(g.run(matmul(g, g.view("reshape", heads, (2, 5, 8)), g.constant((8, 3)))))
            self.assertEqual(
                [step for step in steps if step != "elementwise"], ["matmul", "attention", "matmul"], masks
            )

    def test_attention_with_three_axes(self):
        g = Twin()
        weights = softmax(g, matmul(g, g.input((2, 5, 4)), g.input((2, 4, 6))))
        self.assertEqual(names(g.run(matmul(g, weights, g.input((2, 6, 4))))), ["attention"])
        g = Twin()
        weights = softmax(g, matmul(g, g.input((2, 5, 4)), g.input((2, 4, 6))))
        self.assertNotIn("attention", names(g.run(matmul(g, weights, g.input((2, 6, 300))))))

    def test_a_chain_keeps_its_types_and_names(self):
        g = Twin()
        x, other = g.input((4, 5)), g.input((5,))
        whole = g.op(
            "elementwise function=t=x*1e+1;t0=t-x1;t0*2 y.type=i32",
            np.int32((x.array * 10 - other.array) * 2),
            x=x,
            x1=other,
        )
        halved = g.map("y=x0/2", lambda a: np.int32(a / 2), whole)
        narrow = g.op("copy y.type=u8", halved.array.astype(np.uint8), x=halved)
        y = g.map("t0=x1+x;y0=t0*x;", lambda a, b: np.float32((b + a) * a), other, narrow)
        self.assertEqual(names(g.run(y)), ["elementwise"])

    def test_a_chain_that_outgrows_a_function_is_cut(self):
        g = Twin()
        y = g.input((3, 4))
        for i in range(150):
            y = g.map("negate", np.negative, y) if i > 20 else add(g, y, g.input((4,)))
        self.assertLess(len(g.run(y)), 8)


class Placement(unittest.TestCase):
    def test_constants_are_folded(self):
        g = Twin()
        w = join(g, [multiply(g, g.constant((3, 6)), 2.0), g.constant((4, 6))], 0)
        folded = g.view("transpose", softmax(g, w), (1, 0))
        self.assertEqual(names(g.run(matmul(g, g.input((5, 6)), folded), folded)), ["copy", "matmul"])

    def test_large_weights_are_packed_only_where_that_pays(self):
        for rows, terms, is_packed in (127, 600, True), (128, 600, False), (128, 512, True):
            g = Twin()
            (step,) = g.run(matmul(g, g.input((rows, terms)), g.constant((terms, 512))), tolerance=2e-4)
            self.assertEqual("weights=packed" in step, is_packed)
        for length, channels, is_packed in (31, 100, True), (32, 100, not IS_CPU), (32, 16, True):
            g = Twin()
            x, w = g.input((1, channels, length + 2)), g.constant((64, channels, 3))
            sums = np.einsum("nclt,kct->nkl", np.lib.stride_tricks.sliding_window_view(x.array, 3, 2), w.array)
            self.assertEqual("weights=packed" in g.run(g.op("conv", sums, x=x, w=w), tolerance=1e-3)[0], is_packed)

    def test_parts_are_written_into_their_join(self):
        g = Twin()
        parts = [conv(g, g.input((1, 3, 6, 5)), 8)]
        for _ in range(4):
            parts.append(conv(g, join(g, parts, 1), 8))
        self.assertEqual(names(g.run(parts[-1], tolerance=2e-4)), ["conv"] * 5)

    def test_an_update_leaves_its_input_alone(self):
        g = Twin()
        x, w, old = g.input((5, 6)), g.constant((6, 7)), g.constant((5, 7))
        g.run(g.op("matmul accumulate=1", x.array @ w.array + old.array, x=x, w=w, y=old), old)

    def test_an_output_that_is_left_out_is_thrown_away(self):
        g = Twin()
        x = g.input((3, 9))
        g.run(*g.add("sort axis=1", {"x": x}, {"indices": np.argsort(x.array, 1)}))

    def test_random_graphs_of_views(self):
        for seed in range(int(os.environ.get("GRAPHS", "60"))):
            with self.subTest(seed=seed):
                g = Twin(seed)
                values = [g.input(random_shape(g.random, 24)), g.constant(random_shape(g.random, 24))]
                for _ in range(12):
                    values.append(random_node(g, values))
                g.run(
                    values[-1], *(values[i] for i in g.random.integers(1, len(values), 2) if values[i] is not values[0])
                )


def random_shape(random, elements):
    shape = []
    while len(shape) < 3 and random.random() < 0.7:
        shape.append(int(random.choice([size for size in range(1, 7) if elements % size == 0])))
        elements //= shape[-1]
    return tuple(int(size) for size in random.permutation([*shape, elements]))


def random_node(g, values):
    random = g.random
    x = values[-1 - min(int(random.geometric(0.5)) - 1, len(values) - 1)]
    axis, kind = int(random.integers(len(x.shape))), random.integers(9)
    size = x.shape[axis]
    alike = [value for value in values if value.shape == x.shape]
    if kind == 0:
        return g.view("reshape", x, random_shape(random, x.array.size))
    if kind == 1:
        return g.view("transpose", x, tuple(random.permutation(len(x.shape))))
    if kind == 2 and len(x.shape) < 4:
        return g.view("broadcast", x, (2, *x.shape))
    if kind == 3 and size:
        start, step = [0] * len(x.shape), [1] * len(x.shape)
        start[axis], step[axis] = int(random.integers(size)), int(random.choice([1, 2, -1]))
        line = f"slice start={','.join(map(str, start))} step={','.join(map(str, step))}"
        return g.op(line, x.array[tuple(slice(a, None, b) for a, b in zip(start, step, strict=True))], x=x)
    if kind == 4:
        cut = int(random.integers(size + 1))
        first, second = np.split(x.array, [cut], axis)
        parts = g.add(f"split axis={axis} sizes={cut},{size - cut}", {"x": x}, {"y1": second, "y": first})
        return parts[random.integers(2)]
    if kind in (5, 6) and x.array.size < 200:
        return join(g, [x, *random.choice(alike, random.integers(3))], axis)
    return g.map("subtract", np.subtract, x, random.choice(alike))


if __name__ == "__main__":
    unittest.main()
