"""Small models from ONNX's text format, and sessions on both providers."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import gradcl.onnxruntime

onnxruntime.set_default_logger_severity(4)


def model(text, opset=21, **constants):
    """`text` is a graph without its name: (float[N] x) => (float[N] y) { y = Relu(x) }"""
    made = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> main {text}')
    made.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(a), name) for name, a in constants.items())
    return made.SerializeToString()


def on_gradcl(source, fallback=False, log_level=4, **settings):
    options = gradcl.onnxruntime.session_options(**settings)
    options.log_severity_level = log_level
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(not fallback)))
    return onnxruntime.InferenceSession(source, options, enable_fallback=0)


def on_cpu(source):
    return onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def assert_agree(session, reference, feeds, tolerance=1e-5):
    """Returns the largest error, as a share of its output's largest value."""
    worst = 0
    for have, want in zip(session.run(None, feeds), reference.run(None, feeds), strict=True):
        assert (have.shape, have.dtype) == (want.shape, want.dtype), f"{have.shape} {have.dtype}, not {want.shape}"
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(have, want)
        elif want.size:
            largest = max(float(np.abs(want).max()), 1e-30)
            np.testing.assert_allclose(have, want, rtol=0, atol=tolerance * largest)
            worst = max(worst, float(np.abs(have - want).max()) / largest)
    return worst
