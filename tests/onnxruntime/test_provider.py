"""What node tests do not reach: partitions, dynamic shapes, reading back, threads, errors, and the ways in."""

import concurrent.futures
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnxruntime
from support import assert_agree, model, noise, on_cpu, on_gradcl

import gradcl.onnxruntime

ROOT = Path(__file__).parents[2]
LAYER = model(
    "(float[N,16] x) => (float[N,16] y) { p = MatMul(x, w)\n s = Add(p, b)\n y = Relu(s) }",
    w=noise(16, 16),
    b=noise(16),
)


@contextlib.contextmanager
def captured_log():
    """ONNX Runtime writes to the process's stderr. The list gets the text at the end."""
    text, saved = [], os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield text
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            text.append(file.read())


def with_bad_driver(*arguments, **variables):
    """Runs Python with the driver misbehaving as tests/support/bad_driver.c describes."""
    with tempfile.TemporaryDirectory() as cache:
        variables |= {"LD_PRELOAD": f"{os.environ['BAD_DRIVER']} libOpenCL.so.1", "GRADCL_CACHE_DIR": cache}
        command = sys.executable, "-B", *arguments
        return subprocess.run(
            command, cwd=Path(__file__).parent, env=os.environ | variables, capture_output=True, text=True
        )


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Case(unittest.TestCase):
    def agrees(self, source, *runs, tolerance=1e-5, **settings):
        session, reference = on_gradcl(source, **settings), on_cpu(source)
        for feeds in runs:
            assert_agree(session, reference, feeds, tolerance)


class Shapes(Case):
    def test_sizes_change_and_come_back(self):
        self.agrees(LAYER, *({"x": noise(rows, 16)} for rows in (3, 1, 0, 5, 3, 1)), max_traces=2)

    def test_shape_arithmetic_needs_no_kernel(self):
        source = model("""(float[N,M] x) => (int64[?] y, float[?] z) {
            s = Shape(x)
            two = Constant<value_int = 2>()
            order = Constant<value_ints = [-1, 0]>()
            swapped = Gather(s, order)
            negative = Neg(swapped)
            halves = Div(negative, two)
            rest = Mod(negative, s)
            count = ReduceProd(s)
            all = Concat<axis = 0>(halves, rest, count)
            small = Less(all, two)
            y = Where(small, all, two)
            real = Cast<to = 1>(count)
            z = Sqrt(real) }""")
        with captured_log() as log:
            self.agrees(source, {"x": noise(3, 7)}, {"x": noise(8, 5)}, profile=1, log_level=2)
        self.assertEqual(log, [""])

    def test_shapes_that_depend_on_data(self):
        source = model("""(float[N] x, int64[2] shape) => (float[?,?] y, int64[?] r, float[N] early) {
            early = Relu(x)
            at = NonZero(early)
            picked = Gather(x, at)
            y = Reshape(picked, shape)
            total = ReduceSum<keepdims = 0>(at)
            zero = Constant<value_int = 0>()
            one = Constant<value_int = 1>()
            r = Range(zero, total, one) }""")
        xs = ([1, -1, 2, 3], [5, 6, -1, 3], [-1, -1, -1, -1], [7, -1, 8, 9], [1] * 20, [1, -1, 2, 3])
        runs = [{"x": np.float32(x), "shape": np.array(shape)} for x in xs for shape in ([1, -1], [-1, 1])]
        self.agrees(source, *runs, max_traces=3)

    def test_outputs_that_are_inputs_constants_or_each_other(self):
        source = model(
            """(float[N] x, int64[1] n) => (float[N] a, float[N] b, float[N] c, float[?] d) {
            a = Identity(x)
            b = Relu(x)
            c = Identity(b)
            d = Expand(w, n) }""",
            w=noise(200),
        )
        self.agrees(source, {"x": noise(9)[1:], "n": np.array([1])})

    def test_a_device_that_works_on_copies(self):
        done = with_bad_driver(__file__, "Shapes.test_shapes_that_depend_on_data", BAD_GPU="1")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_memory_stays_flat(self):
        session = on_gradcl(LAYER)
        sizes = []
        for _ in range(2):
            for rows in range(1, 1000):
                session.run(None, {"x": np.ones((rows, 16), np.float32)})
            sizes.append(resident_bytes())
        self.assertLess(sizes[1] - sizes[0], 2 << 20)


class Partitions(Case):
    def test_it_leaves_what_it_lacks_and_says_why(self):
        source = model("""(float[N,2,2] x) => (float[N] y, double z) {
            a = Relu(x)
            d = Det(a)
            s = ReduceMax<keepdims = 0>(a)
            y = Add(d, s)
            wide = Cast<to = 11>(x)
            z = ReduceSum<keepdims = 0>(wide) }""")
        with captured_log() as log:
            self.agrees(source, {"x": noise(5, 2, 2)}, fallback=True, log_level=1)
        self.assertRegex(log[0], "leaves Det .*no such operator")
        self.assertRegex(log[0], "leaves ReduceSum .*f64")
        self.assertIn("partitions: 2", log[0])

    def test_an_attribute_is_refused_before_the_sizes_are_known(self):
        source = model("""(float[N,C,H,W] x) => (float[N,C,?,?] y, int64[N,C,?,?] i) {
            y, i = MaxPool<kernel_shape = [2, 2], storage_order = 1>(x) }""")
        with captured_log() as log:
            self.agrees(source, {"x": noise(1, 2, 4, 3)}, fallback=True, log_level=1)
        self.assertRegex(log[0], "leaves MaxPool .*column-major")

    def test_it_leaves_what_the_cpu_provider_reads_otherwise(self):
        for node, reason in (
            ("ReduceMax<keepdims = 2>(x)", "keepdims is neither"),
            ('AveragePool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">(x)', "auto_pad with dilations"),
        ):
            with captured_log() as log:
                source = model(f"(float[N,C,L] x) => (float[] y) {{ y = {node} }}")
                self.agrees(source, {"x": noise(1, 2, 6)}, fallback=True, log_level=1)
            self.assertIn(reason, log[0])

    def test_branches_read_outer_values_and_constants(self):
        source = model(
            """(bool c, float[N,16] x) => (float[N,16] y) {
            r = Relu(x)
            y = If(c) <then_branch = a () => (float[N,16] p) { p = MatMul(r, w) },
                       else_branch = b () => (float[N,16] q) { q = Relu(r) }> }""",
            w=noise(16, 16),
        )
        self.agrees(source, *({"c": np.array(c), "x": noise(3, 16)} for c in (True, False)), fallback=True)

    def test_threads_share_a_session(self):
        session, reference = on_gradcl(LAYER, max_traces=2), on_cpu(LAYER)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            runs = [{"x": noise(1 + i % 5, 16, seed=i)} for i in range(200)]
            self.assertLess(max(pool.map(lambda feeds: assert_agree(session, reference, feeds), runs)), 1e-5)

    def test_random_numbers_differ_by_node_and_run_but_follow_a_seed(self):
        source = model("""(float[N] x) => (float[N] a, float[N] b, float[N] c) {
            a = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
            b = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
            c = RandomNormalLike<seed = 5.0>(x) }""")
        session, feeds = on_gradcl(source), {"x": noise(10000)}
        first, second, other = (s.run(None, feeds) for s in (session, session, on_gradcl(source)))
        np.testing.assert_allclose([first[0].mean(), first[0].std()], [3, 2], atol=0.12)
        for a, b in (first[0], first[1]), (first[0], second[0]), (first[0], other[0]), (first[2], second[2]):
            self.assertLess(abs(np.corrcoef(a, b)[0, 1]), 0.06)
        np.testing.assert_array_equal(first[2], other[2])


class Errors(Case):
    def test_bad_values_give_errors_and_the_session_goes_on(self):
        for node, good, bad, message in (
            ("Reshape(x, n)", [3, 2], [4, 2], "cannot be reshaped"),
            ("Reshape(x, n)", [3, 2], [-1, -1], "size is -1"),
            ("Expand(x, n)", [2, 3], [2, 4], "do not broadcast"),
            ("Tile(x, n)", [1, 1], [2**40, 2**40], "2\\^48"),
            ("Tile(x, n)", [1, 1], [-1, 1], "size is -1"),
            ("Unsqueeze(x, n)", [0], [0, 0], "twice"),
            ("Squeeze(x, n)", [], [2], "outside a rank"),
            ("Slice(x, n, n, n, n)", [1], [0], "step is 0"),
            ("Pad(x, n)", [0, 0, 0, 0], [1, 1], "2 pads"),
            ("Pad(x, n)", [0, 0, 0, 0], [-(2**63), 0, 2**63 - 1, -9], "size is"),
        ):
            with self.subTest(node, bad=bad):
                session = on_gradcl(model(f"(float[2,3] x, int64[K] n) => (float[] y) {{ y = {node} }}"))
                with self.assertRaisesRegex(Exception, f"gradcl: {node.split('(')[0]}.*{message}"):
                    session.run(None, {"x": noise(2, 3), "n": np.int64(bad)})
                (y,) = session.run(None, {"x": noise(2, 3), "n": np.int64(good)})
                self.assertEqual(y.size, 0 if "Slice" in node else 6)

    def test_a_driver_that_cannot_compile_gives_an_error(self):
        script = "import test_provider as t; t.on_gradcl(t.LAYER).run(None, {'x': t.noise(2, 16)})"
        done = with_bad_driver("-c", script, BAD_SOURCE="kernel", BAD_ACTION="build")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, "ONNXRuntimeError.*gradcl: ")

    def test_bad_options(self):
        for key, value in ("max_traces", 0), ("arithmetic", "fast"), ("profile", "yes"), ("colour", 1), ("device", 99):
            with self.assertRaisesRegex(Exception, key):
                on_gradcl(LAYER, **{key: value})


class WaysIn(Case):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "model.onnx").write_bytes(LAYER)

    def output_of(self, *command, **variables):
        done = subprocess.run(command, cwd=self.folder, env=os.environ | variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_there_is_a_device_for_each_of_opencl(self):
        names = [device.name for device in gradcl.devices()[:8] if not device.unsupported]
        for _ in range(2):
            self.assertEqual([device.ep_metadata["name"] for device in gradcl.onnxruntime.register()], names)

    def test_the_c_example(self):
        build = Path(os.environ["GRADCL_PROGRAM"]).resolve().parent
        (runtime,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
        (self.folder / "libonnxruntime.so.1").symlink_to(runtime)
        self.output_of("cc", build / "examples/libonnx_example.a", runtime, f"-L{build}", "-lgradcl")
        command = "./a.out", gradcl.onnxruntime.library_path(), "model.onnx", "3", "16"
        printed = self.output_of(*command, LD_LIBRARY_PATH=f"{self.folder}:{build}")
        (want,) = on_cpu(LAYER).run(None, {"x": np.ones((3, 16), np.float32)})
        np.testing.assert_allclose(np.float32(printed.split()), want[0, :8], atol=1e-4)

    def test_tuning(self):
        cache = {"GRADCL_CACHE_DIR": str(self.folder / "cache")}
        tune = (
            sys.executable,
            "-B",
            "-m",
            "gradcl.onnxruntime",
            "tune",
            "model.onnx",
            "--size",
            "N=3",
            "--budget",
            "0.01",
        )
        self.output_of(*tune, **cache)
        self.assertIn("matmul x=3x16", self.output_of(os.environ["GRADCL_PROGRAM"], "cache", **cache))

    def test_the_manual_lists_the_operators(self):
        tables = "".join(path.read_text() for path in ROOT.glob("integrations/onnxruntime/operators/*.c"))
        section = (ROOT / "docs/onnxruntime.md").read_text().split("\n## Operators\n")[1].split("\n#")[0]
        listed = ", ".join(re.findall(r"^\| [^|]+ \| (.+) \|$", section, re.MULTILINE)[1:])
        self.assertEqual(sorted(listed.split(", ")), sorted(re.findall(r'\{"([A-Z]\w+)", [a-z]', tables)))


if __name__ == "__main__":
    unittest.main()
