"""The Python package, with NumPy alone."""

import contextlib
import ctypes
import itertools
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chainer_examples
import numpy as np

import gradcl
from gradcl import _device, _library, _run, _signatures, _types

RANDOM = np.random.default_rng(0)


def draw(*shape):
    return RANDOM.uniform(0.5, 1, shape).astype("f")


def dot(a, b):
    return np.vdot(np.asarray(a, float), np.asarray(b, float))


def opencl(name, *arguments):
    function = getattr(_library._library, name)
    function.restype, function.argtypes = ctypes.c_void_p, [ctypes.c_void_p] * len(arguments)
    return function(*arguments)


@contextlib.contextmanager
def stalled_device(at_most=10):
    """Holds up the stream's later work. It yields a function that says whether it still does."""
    owner = _device.context()
    home = opencl("gradcl_context_cl", owner.handle.pointer)
    gate = ctypes.c_void_p(opencl("clCreateUserEvent", home, None))
    queue = opencl("gradcl_stream_cl", _library.context_stream(owner.handle.pointer))
    opencl("clEnqueueBarrierWithWaitList", queue, 1, ctypes.byref(gate), None)
    ended = threading.Event()

    def open_gate():
        ended.wait(at_most)
        ended.set()
        opencl("clSetUserEventStatus", gate, 0)

    opener = threading.Thread(target=open_gate, daemon=True)
    opener.start()
    try:
        yield lambda: not ended.is_set()
    finally:
        ended.set()
        opener.join()


def press_ctrl_c_soon():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


class SharedMemory(unittest.TestCase):
    shares_memory = True

    def setUp(self):
        owner = _device.context()
        self.addCleanup(setattr, owner, "shares_memory", owner.shares_memory)
        owner.shares_memory &= self.shares_memory

    def test_chainers_examples(self):
        chainer_examples.main()

    def test_any_strides_and_types_give_the_same_values(self):
        x = RANDOM.integers(-9, 9, (2, 4, 6, 10)).astype("f")
        odd = np.ndarray(x.shape, "f", np.zeros(x.nbytes + 1, "u1"), 1)
        odd[...] = x
        views = [x, x[:, 1:3, :, ::2], x[::-1, :, ::-1], np.asfortranarray(x), np.broadcast_to(x[:1, :, :1], x.shape)]
        for view in [*views, odd, x[:0], x.astype(">f4"), x.astype(float), x.astype(int), x.astype("f2"), x.tolist()]:
            y = gradcl.add(view, view)
            self.assertEqual(y.dtype, "f2" if np.asarray(view).dtype == "f2" else "f4")
            np.testing.assert_array_equal(y, 2 * np.asarray(view))

    def test_channels_last_stays_last(self):
        x = draw(2, 6, 6, 4).transpose(0, 3, 1, 2)
        y = gradcl.max_pool(x, 2, stride=[2, 2])
        np.testing.assert_array_equal(y, x.reshape(2, 4, 3, 2, 3, 2).max((3, 5)))
        self.assertEqual(y.strides[1], 4)

    def test_device_arrays_chain(self):
        x = draw(3, 5)
        y = gradcl.add(gradcl.multiply(gradcl.to_device(x), x), gradcl.to_device(x[0]))
        self.assertEqual((type(y), y.shape, y.dtype), (gradcl.DeviceArray, (3, 5), "f4"))
        np.testing.assert_allclose(y, x * x + x[0], rtol=1e-6)

    def test_updates_happen_in_place_or_are_refused(self):
        base, moment = np.ones(6, "f"), gradcl.to_device(np.zeros(3, "f"))
        for _ in range(2):
            gradcl.sgd(base[::2], np.ones(3), 0.5, moment, momentum=0.5)
        np.testing.assert_array_equal(base, [-0.25, 1] * 3)
        gradcl.run("copy_grad", dy=np.ones(6, "f"), dx=base, accumulate=True)
        np.testing.assert_array_equal(base, [0.75, 2] * 3)
        for x, dx in ((np.ones(6), base), (base[::-1], base.copy()), (base, base)):
            self.assertRaisesRegex(gradcl.InvalidArgumentError, "in place", gradcl.sgd, x, dx, 0.1)

    def test_ctrl_c_ends_each_wait_and_the_work_keeps_its_memory(self):
        size = 5000 + 64 * self.shares_memory
        small, ones = draw(3), gradcl.to_device(np.ones(size, "f"))
        for _ in range(3):  # these are now known to be quick
            gradcl.copy(small)
            gradcl.sgd(np.ones(size + 32, "f"), np.ones(size + 32, "f"), 1)
        x = gradcl.to_device(np.full(size, 5, "f"))
        with stalled_device() as is_stalled:
            if self.shares_memory and gradcl.get_device().kind == "cpu":
                step = np.full(size, 2, "f")
                kept = weakref.ref(step)
                press_ctrl_c_soon()
                self.assertRaises(KeyboardInterrupt, gradcl.sgd, x, step, 1)
                del step
                self.assertIsNotNone(kept())
            else:
                gradcl.sgd(x, ones, 2)
            for wait in (x.numpy, gradcl.synchronize, lambda: gradcl.copy(small)):
                press_ctrl_c_soon()
                self.assertRaises(KeyboardInterrupt, wait)
                self.assertTrue(is_stalled())
        np.testing.assert_array_equal(x.numpy(), 3)
        np.testing.assert_array_equal(gradcl.copy(small), small)

    def test_ctrl_c_ends_the_wait_for_an_operator_that_was_slow_before(self):
        gradcl.copy(draw(6000))
        x = gradcl.to_device(draw(6001 + self.shares_memory))
        with stalled_device(at_most=0.5):
            gradcl.copy(x).numpy()
        with stalled_device() as is_stalled:
            press_ctrl_c_soon()
            self.assertRaises(KeyboardInterrupt, lambda: gradcl.copy(x).numpy())
            self.assertTrue(is_stalled())
        gradcl.synchronize()


class DeviceMemory(SharedMemory):
    """The path that a GPU takes."""

    shares_memory = False


class Package(unittest.TestCase):
    def test_each_gradient_function_is_the_adjoint_of_its_operator(self):
        x, w, slopes, other = draw(2, 4, 6, 5), draw(4, 4, 3, 2), draw(4), draw(6, 1)
        indices = gradcl.max_pool_with_indices(x, 2)[1]
        cases = [
            (gradcl.conv(x, w, stride=2), x, lambda dy: gradcl.conv_grad_input(dy, w, x.shape, stride=2)),
            (gradcl.conv(x, w), w, lambda dy: gradcl.conv_grad_weight(x, dy, w.shape)[0]),
            (gradcl.conv_transpose(x, w), x, lambda dy: gradcl.conv_transpose_grad_input(dy, w, x.shape)),
            (gradcl.conv_transpose(x, w), w, lambda dy: gradcl.conv_transpose_grad_weight(x, dy, w.shape)[0]),
            (gradcl.max_pool(x, 2), x, lambda dy: gradcl.max_pool_grad(dy, x, 2)),
            (gradcl.max_pool(x, 2), x, lambda dy: gradcl.max_pool_grad_from_indices(dy, indices, x.shape, 2)),
            (gradcl.avg_pool(x, 3), x, lambda dy: gradcl.avg_pool_grad(dy, x.shape, 3)),
            (gradcl.resample(x, (2, 4, 9, 9)), x, lambda dy: gradcl.resample_grad(dy, x.shape)),
            (gradcl.activation(x, "relu"), x, lambda dy: gradcl.activation_grad(dy, "relu", y=x)),
            (gradcl.prelu(-x, slopes), -x, lambda dy: gradcl.prelu_grad_input(dy, -x, slopes)),
            (gradcl.prelu(-x, slopes), slopes, lambda dy: gradcl.prelu_grad_weight(-x, dy, (4,))),
            (gradcl.add(other, 0 * x), other, lambda dy: gradcl.add_grad(dy, other.shape)),
            (gradcl.multiply(x, other), other, lambda dy: gradcl.multiply_grad(dy, x, other.shape)),
            (gradcl.copy(x), x, gradcl.copy_grad),
            (gradcl.pad(x, pad=(2, -1)), x, lambda dy: gradcl.pad_grad(dy, x.shape, pad=(2, -1))),
            (gradcl.pixel_shuffle(x, 2), x, lambda dy: gradcl.pixel_shuffle_grad(dy, x.shape, 2)),
        ]
        for number, (y, argument, gradient) in enumerate(cases):
            dy = draw(*y.shape)
            self.assertAlmostEqual(dot(argument, gradient(dy)) / dot(y, dy), 1, 4, number)

    def test_norms_losses_and_adam(self):
        x, dy, ones, running = draw(3, 4, 5), draw(3, 4, 5), np.ones(4, "f"), np.zeros((2, 4), "f")
        y, mean, variance = gradcl.batch_norm(x, ones, 0 * ones, *running, momentum=1)
        np.testing.assert_allclose(running, [x.mean((0, 2)), x.var((0, 2), ddof=1)], 1e-5)
        np.testing.assert_allclose(y, gradcl.batch_norm_inference(x, mean, variance, ones, 0 * ones), 0, 2e-6)
        np.testing.assert_allclose(gradcl.batch_norm_grad_weight(x, dy, mean, variance)[1], dy.sum((0, 2)), 1e-5)
        np.testing.assert_allclose(gradcl.batch_norm_grad_input(dy, x, mean, variance).sum((0, 2)), 0, atol=1e-4)
        y, mean, variance = gradcl.group_norm(x, 2)
        np.testing.assert_allclose(
            gradcl.group_norm_grad_weight(x, dy, mean, variance)[0], (dy * y).sum((0, 2)), 0, 1e-4
        )
        np.testing.assert_allclose(gradcl.group_norm_grad_input(dy, x, mean, variance).sum((1, 2)), 0, atol=1e-4)
        self.assertAlmostEqual(float(gradcl.loss(np.zeros((2, 4)), [[1], [3]], "cross_entropy")), np.log(4), 6)
        np.testing.assert_allclose(gradcl.loss_grad(x, dy, "squared_error", reduction="sum"), 2 * (x - dy), 1e-6)
        gradcl.adam(ones, draw(4), 0.25, *np.zeros((2, 4), "f"), step=1)
        np.testing.assert_allclose(ones, 0.75, 1e-5)

    def test_errors_carry_the_librarys_message(self):
        x, w = draw(1, 2, 4), draw(2, 1, 3)
        for words, attempt in {
            "w has 3 input channels but x has 2": lambda: gradcl.deconvolution_nd(x, draw(3, 1, 3)),
            "allow 8 to 10": lambda: gradcl.deconvolution_nd(x, w, stride=2, outsize=(11,)),
            "outsize is": lambda: gradcl.deconvolution_nd(x, w, outsize=(6, 6)),
            "bias has shape": lambda: gradcl.deconvolution_nd(x, w, draw(2)),
            "unknown key 'strid'": lambda: gradcl.conv_transpose(x, w, strid=2),
            "a number, a word": lambda: gradcl.conv_transpose(x, w, stride="2 pad=1"),
            "real numbers": lambda: gradcl.copy(x.astype(complex)),
            "dx is missing": lambda: gradcl.copy_grad(x, accumulate=True),
        }.items():
            self.assertRaisesRegex(ValueError, words, attempt)
        self.assertRaisesRegex(gradcl.Error, "abacus", gradcl.set_device, "abacus")
        self.assertIn(gradcl.get_device(), gradcl.devices())

    def test_transformers_operators_and_their_gradients(self):
        rng = np.random.default_rng(5)
        x, dy, w = (rng.standard_normal(shape, "f") for shape in ((2, 3, 5), (2, 3, 5), (5, 5)))
        tokens = np.array([[0, -1, 0], [7, 2, 2]])

        def same(have, want):
            np.testing.assert_allclose(have, want, 1e-4, 1e-5)

        same(gradcl.matmul(x, w.T, w[0], activation="relu"), np.maximum(x @ w.T + w[0], 0))
        same(gradcl.matmul_grad_input(dy, w, x.shape), dy @ w.T)
        same(gradcl.matmul_grad_weight(x, dy, w.shape, bias=True)[1], dy.sum((0, 1)))
        p = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        same(gradcl.softmax(x, 1), p)
        same(gradcl.log_softmax(x, 1), np.log(p))
        same(gradcl.softmax_grad(dy, p, 1), p * (dy - (dy * p).sum(1, keepdims=True)))
        same(gradcl.log_softmax_grad(dy, np.log(p), 1), dy - p * dy.sum(1, keepdims=True))
        y, mean, variance = gradcl.layer_norm(x)
        same(y, (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5))
        same(gradcl.layer_norm_grad_input(dy, x, mean, variance).sum(-1), 0)
        same(gradcl.layer_norm_grad_weight(x, dy, mean, variance)[0], (y * dy).sum((0, 1)))
        y, squares = gradcl.rms_norm(x)
        same(
            gradcl.rms_norm_grad_input(dy, x, squares),
            (dy - y * (dy * y).mean(-1, keepdims=True)) / np.sqrt(squares + 1e-5),
        )
        same(gradcl.rms_norm_grad_weight(x, dy, squares), (y * dy).sum((0, 1)))
        same(gradcl.reduce(x, "argmax", -1), x.argmax(-1, keepdims=True))
        same(gradcl.reduce_grad(dy[:, :1], x.shape, "mean", 1), np.repeat(dy[:, :1] / 3, 3, 1))
        same(gradcl.scan(x, "product"), x.cumprod(-1))
        same(gradcl.scan_grad(dy), dy[..., ::-1].cumsum(-1)[..., ::-1])
        same(gradcl.embedding(w, tokens), np.where(tokens[..., None] < 5, w[tokens % 5], 0))
        same(gradcl.embedding_grad(dy, tokens, w.shape, 2)[:3], [dy[0, 0] + dy[0, 2], [0] * 5, [0] * 5])
        seen = np.tri(3, dtype=bool)
        p = np.exp(x @ x.mT) * seen / (np.exp(x @ x.mT) * seen).sum(-1, keepdims=True)
        y, log_sum = gradcl.attention_with_log_sum(x[None], x[None], dy[None], seen, scale=1)
        same(y[0], p @ dy)
        same(gradcl.attention(x[None], x[None], dy[None], causal=True, scale=1), y)
        same(gradcl.attention_grad(x[None], x[None], x[None], dy[None], y, log_sum, seen, scale=1)[2][0], p.mT @ x)
        factors = gradcl.dropout(np.ones_like(x), 0.5, seed=3)
        self.assertEqual(set(factors.flat), {0, 2})
        same(gradcl.dropout_grad(np.asfortranarray(dy), 0.5, seed=3), dy * factors)

    def test_the_library_describes_the_types_and_keys_that_its_lines_take(self):
        def is_valid(line):
            return not _library._library.gradcl_problem_canonicalize(line.encode(), text, ctypes.c_size_t(len(text)))

        text, checked = ctypes.create_string_buffer(4096), set()
        lines = (Path(__file__).parents[1] / "released/problems.txt").read_text().splitlines()
        for line in filter(is_valid, [*lines, "elementwise_grad x=3 x1=3 function=f32(x)*f32(x1)"]):
            op = line.split()[0]
            if op in checked or ".type" in line or op == "random":  # its types depend on its distribution
                continue
            checked.add(op)
            signature = _signatures.signature_of(op)
            for key in signature.shape_keys:
                is_valid(f"{op} {key}=?")
                self.assertIn(f"{key} is '?'", _library.last_error().decode())
            for (name, tensor), type_name in itertools.product(signature.tensors.items(), _types.TYPES):
                is_refused = not is_valid(f"{line} {name}.type={type_name}")
                if is_refused and re.search(
                    f"type is {type_name}; it must (?!be that of)", _library.last_error().decode()
                ):
                    self.assertNotIn(type_name, tensor.types, f"{line}: {name}")
                elif not is_refused and op.startswith(("copy", "add", "elementwise")) and name in ("x", "dy"):
                    self.assertIn(type_name, tensor.types, f"{line}: {name}")
        self.assertGreater(len(checked), 10)
        with self.assertRaisesRegex(gradcl.InvalidArgumentError, "position is 9, but copy has 2 tensors"):
            _library.filled(_library.TensorInfo, _library.operator_get_tensor_info, b"copy", 9)

    def test_operators_are_cached_within_a_limit(self):
        operators = _device.context().operators
        for size in range(1, _run.MAX_CACHED_OPERATORS + 9):
            gradcl.copy(np.ones(size, "f"))
        before = list(operators.values())
        gradcl.copy(np.zeros(size, "f"))
        self.assertEqual((len(before), before), (_run.MAX_CACHED_OPERATORS, list(operators.values())))

    def test_a_large_array_is_not_copied_on_a_cpu(self):
        if gradcl.get_device().kind != "cpu":
            self.skipTest("the device is not a CPU")
        gradcl.add_grad(np.ones((9, 1 << 14), "f"), (1, 1 << 14))
        x = np.ones((1 << 27) + 1, "f")[1:].reshape(-1, 1 << 14)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        on_device = gradcl.to_device(x)
        self.assertEqual(gradcl.add_grad(on_device, (1, 1 << 14)).numpy().tolist(), [[1 << 13] * (1 << 14)])
        self.assertTrue(np.shares_memory(on_device.numpy(), x))
        self.assertLess(1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before), x.nbytes / 4)

    def test_threads_share_operators_and_run_while_one_waits(self):
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda i: gradcl.add(np.full(99, i, "f"), np.ones(99, "f"))[98], range(200)))
        self.assertEqual(results, list(range(1, 201)))
        x, w = np.ones((4, 128, 96, 96), "f"), np.ones((128, 128, 5, 5), "f")
        gradcl.conv(x[:1, :, :9], w)
        worker, turns = threading.Thread(target=gradcl.conv, args=(x, w)), 0
        worker.start()
        while worker.is_alive():
            turns += 1
            time.sleep(0)
        self.assertGreater(turns, 50)

    def test_ctrl_c_ends_a_program_whose_device_hangs(self):
        program = """
import gradcl, test_python as t
gradcl.copy(t.draw(9))
stall = t.stalled_device(at_most=600)
stall.__enter__()
t.press_ctrl_c_soon()
gradcl.copy(t.draw(10))
"""
        ended = subprocess.run([sys.executable, "-c", program], cwd=sys.path[0], capture_output=True, timeout=120)
        self.assertEqual(ended.returncode, -signal.SIGINT, ended.stderr)

    def test_long_compiling_is_announced_once(self):
        program = """
import logging, gradcl, numpy as np
seen = []
logging.getLogger("gradcl").addFilter(lambda record: seen.append(record) or True)
for window in range(1, 999):
    was_seen = bool(seen)
    gradcl.conv(np.ones((1, 1, 999), "f"), np.ones((1, 1, window), "f"))
    if was_seen:
        break
"""
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"GRADCL_CACHE_DIR": empty, "POCL_CACHE_DIR": empty}
            ended = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
        self.assertEqual((ended.stdout, ended.stderr.count(b"gradcl: compiling kernels")), (b"", 1), ended.stderr)

    def test_direct_arithmetic_keeps_a_nan_to_its_own_windows(self):
        self.addCleanup(setattr, _device.Context, "current", _device.context())
        x, w = draw(1, 64, 32, 32), draw(64, 64, 3, 3)
        x[0, 0, 13, 13] = np.nan
        gradcl.set_device(None, arithmetic="direct")
        self.assertEqual(np.isnan(gradcl.conv(x, w, pad=1)).sum(), 64 * 9)
        self.assertRaisesRegex(ValueError, "arithmetic is 'exact'", gradcl.set_device, None, arithmetic="exact")

    def test_use_after_fork_raises(self):
        gradcl.copy(draw(3))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            with multiprocessing.get_context("fork").Pool(1) as pool:
                self.assertRaisesRegex(gradcl.Error, "forked", pool.apply_async(gradcl.copy, (draw(3),)).get, 60)


class Drivers(unittest.TestCase):
    def test_preparing_them_keeps_the_users_settings_and_mask_of_cpus(self):
        names = ("POCL_AFFINITY", "POCL_WORK_GROUP_SPECIALIZATION")
        show = f"import gradcl; gradcl.devices(); os.system('echo ${{{names[0]}:--}} ${names[1]}')"
        others = {name: value for name, value in os.environ.items() if name not in names}
        cases = [
            ("", {}, "1 0"),
            ("", dict(zip(names, "01", strict=True)), "0 1"),
            ("os.sched_setaffinity(0, [0]);", {}, "- 0"),
        ]
        if len(os.sched_getaffinity(0)) < max(os.cpu_count(), 2):
            cases = cases[1:2]
        for first, given, wanted in cases:
            output = subprocess.check_output([sys.executable, "-c", f"import os; {first} {show}"], env=others | given)
            self.assertEqual(output.decode().strip(), wanted)


if __name__ == "__main__":
    unittest.main()
