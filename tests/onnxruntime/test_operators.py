"""Forms of operators that the node tests lack or have only at newer opsets, against the CPU provider.

Each row is an opset, nodes that end in y, and the inputs. A list or a tuple is a constant, of int64 or float32.
"""

import unittest

import numpy as np
import onnx
from support import assert_agree, model, noise, on_cpu, on_gradcl

IMAGE, MATRIX, CUBE = noise(2, 4, 6, 5), noise(3, 4), noise(2, 3, 4)
REGIONS = np.float32([[0.5, 1, 4, 5], [2, 2, 2, 4], [-1, 0, 3, 9]])
STEPS = {"x": noise(3, 2, 4), "w": noise(2, 9, 4), "r": noise(2, 9, 3), "b": noise(2, 18)}

CASES = [
    (13, "y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(a, b, c)", {"a": MATRIX, "b": noise(5, 3), "c": noise(5)}),
    (13, "y = MatMul(a, b)", {"a": noise(3, 0), "b": noise(0, 2)}),
    (13, "y = GatherND<batch_dims=1>(x, i)", {"x": CUBE, "i": np.array([[[1], [-1]], [[0], [2]]])}),
    (18, 'y = ScatterND<reduction="add">(x, i, u)', {"x": MATRIX, "i": [[1], [1]], "u": noise(2, 4)}),
    (18, "y = ScatterElements<axis=-1>(x, i, u)", {"x": MATRIX, "i": [[1, -1]], "u": noise(1, 2)}),
    (13, "y = Gather<axis=1>(x, i)", {"x": CUBE, "i": np.array(-2)}),
    (13, "y = MeanVarianceNormalization(x)", {"x": IMAGE}),
    (11, "y = Softmax<axis=1>(x)", {"x": CUBE}),
    (9, "y = Slice<starts=[1, -9], ends=[9, -1], axes=[2, 1]>(x)", {"x": CUBE}),
    (9, "y = Pad<pads=[1, -1, 0, 2], value=1.5>(x)", {"x": MATRIX}),
    (13, 'y = Pad<mode="reflect">(x, p)', {"x": MATRIX, "p": [0, -1, 0, 2]}),
    (9, "y = Clip<min=0.0, max=0.5>(x)", {"x": MATRIX}),
    (13, "y = Clip(x, low, high)", {"x": MATRIX, "low": (-1,), "high": (0,)}),
    (13, "y = LeakyRelu<alpha=0.0>(x)", {"x": MATRIX}),
    (13, "y = ThresholdedRelu<alpha=0.0>(x)", {"x": MATRIX}),
    (13, "y = HardSigmoid<alpha=0.5, beta=0.0>(x)", {"x": MATRIX}),
    (13, "y = CumSum<reverse=1>(x, axis)", {"x": MATRIX, "axis": [1]}),
    (10, "y = Resize(x, s)", {"x": IMAGE, "s": (1, 1, 0.6, 1.5)}),
    (9, 'y = Upsample<mode="linear">(x, s)', {"x": IMAGE, "s": (1, 1, 2, 3)}),
    (16, "y = RoiAlign<output_height=2, output_width=3>(x, r, i)", {"x": IMAGE, "r": REGIONS, "i": [0, 1, 1]}),
    (10, "y = RoiAlign<output_height=2, sampling_ratio=2>(x, r, i)", {"x": IMAGE, "r": REGIONS, "i": [0, 1, 1]}),
    (11, "y = GlobalLpPool<p=3>(x)", {"x": IMAGE}),
    (11, 'y = ConvTranspose<auto_pad="SAME_LOWER", strides=[2, 3]>(x, w)', {"x": IMAGE, "w": noise(4, 2, 3, 4)}),
    (12, 'y = Einsum<equation="b...ij, ...jk -> ...kb">(a, b)', {"a": noise(5, 2, 3, 4), "b": noise(1, 4, 2)}),
    (12, 'y = Einsum<equation="iij,jk,kl">(a, b, c)', {"a": noise(2, 2, 3), "b": MATRIX, "c": noise(4, 5)}),
    (14, 'y = GRU<hidden_size=3, direction="bidirectional", linear_before_reset=1>(x, w, r, b)', STEPS),
    (17, "y = LayerNormalization(x, w)", {"x": CUBE, "w": noise(4)}),
    (13, "c = Cast<to=10>(k)\n y = Mul(x, c)", {"x": MATRIX.astype(np.float16), "k": (0.1, -3e-6, 1000.3, 0)}),
]


def declaration(name, array):
    """With no sizes, so that the provider has to take the node before it knows them."""
    element = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(array.dtype)).lower()
    return f"{element}[{','.join('?' * array.ndim)}] {name}".replace("[]", "")


class Operators(unittest.TestCase):
    def test_they_agree_with_the_cpu_provider(self):
        for opset, nodes, inputs in CASES:
            with self.subTest(nodes, opset=opset):
                feeds = {name: a for name, a in inputs.items() if isinstance(a, np.ndarray)}
                constants = {
                    name: np.array(a, np.int64 if isinstance(a, list) else np.float32)
                    for name, a in inputs.items()
                    if name not in feeds
                }
                declared = ", ".join(declaration(*item) for item in feeds.items())
                is_half = next(iter(feeds.values())).dtype == np.float16
                output = "float16" if is_half else "float"
                source = model(f"({declared}) => ({output}[] y) {{ {nodes} }}", opset, **constants)
                assert_agree(on_gradcl(source), on_cpu(source), feeds, 1e-3 if is_half else 1e-5)


if __name__ == "__main__":
    unittest.main()
