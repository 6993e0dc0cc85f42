"""`gradcl report` as it is met: cut short, killed, given the wrong folder, and on a driver that misbehaves."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path

from test_cache import BAD, GENERIC
from test_cli import PROGRAM, CliTest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import publish  # noqa: E402

OTHER = "adaptive_max_pool x=1x1x5 y=1x1x2"  # all its solvers have one kernel, so nothing can stand in
QUICK = ["--cases=0", "--seconds=0.01", GENERIC, OTHER]
HANG_AT_OTHER = BAD | {"BAD_SOURCE": "region_max", "BAD_ACTION": "hang"}


class ReportTest(CliTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"
        self.file = self.out / "results.jsonl"

    def report(self, *words, **options):
        return self.gradcl("report", "--out", "out", *words, **options)

    def results(self, kind=None):
        lines = map(json.loads, self.file.read_text().splitlines())
        return [result for result in lines if kind in (None, result["kind"])]

    def page(self):
        return (self.out / "report.md").read_text()

    def append(self, **result):
        with self.file.open("a") as file:
            file.write(json.dumps({"format": 1} | result) + "\n")

    def begin(self, **variables):
        """A folder whose limits are known, because measuring them takes seconds."""
        self.report("--budget=0", **variables)
        self.append(kind="limits", gflops=100, gbps=10)

    def contents(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir()}


class Report(ReportTest):
    def test_a_whole_report_ignores_the_users_tuning_and_gives_a_table(self):
        cache = {"GRADCL_CACHE_DIR": "cache"}
        self.gradcl("tune", "--budget=0.01", GENERIC, **cache)
        before = self.gradcl("cache", "export", **cache)
        self.assertIn(
            "5 of 5 steps are done, with 0 findings", self.report(*QUICK, GRADCL_SEARCH_PATH="cache", **cache)
        )
        self.assertEqual(self.gradcl("cache", "export", **cache), before)
        device, limits, *timings = self.results()
        selected = next(entry for entry in json.loads(self.gradcl("devices", "--json")) if entry["selected"])
        self.assertEqual((device["info"]["name"], device["driver"]), (selected["name"], selected["driver"]))
        self.assertIn(device["version"], self.gradcl("--version"))
        self.assertGreater(min(limits["gflops"], limits["gbps"], *(timing["ms"] for timing in timings)), 0)
        sources = [(timing["kind"], timing["source"]) for timing in timings]
        self.assertEqual(sources, [("untuned", "guess")] * 2 + [("tuned", "tuned")] * 2)
        self.assertRegex(self.page(), rf"\| `{OTHER}` \| `region_max_cpu` \|( [\d.]+ \|){{4}}\n")
        self.gradcl("cache", "merge", "out/tuning.jsonl", GRADCL_CACHE_DIR="fresh")
        explained = json.loads(self.gradcl("explain", "--json", OTHER, GRADCL_CACHE_DIR="fresh"))
        self.assertEqual(explained["source"], "tuned")
        finished = self.contents()
        self.report(*QUICK)
        self.assertEqual(self.contents(), finished)

    def test_the_built_in_suite_is_every_line_in_both_layouts_and_every_operator_comes_early(self):
        paths = [ROOT / "bench/suite.txt", *ROOT.glob("bench/suite*.txt")]
        lines = [line for path in paths for line in path.read_text().splitlines() if line[:1].isalpha()]
        self.begin()
        self.assertRegex(self.page(), rf"Problems timed untuned \| 0 \| 0 \| 0 \| {len(lines)} \|")
        operators = {line.split()[0] for line in lines}
        crash = os.environ | BAD | {"BAD_SOURCE": "KERNEL", "BAD_ACTION": "crash"}
        words = [PROGRAM, "report", "--out", self.out, "--cases=0"]
        with subprocess.Popen(words, env=crash, stderr=subprocess.PIPE, text=True) as reporter:
            findings = (line for line in reporter.stderr if "finding" in line)
            first = [next(findings).split()[3] for _ in range(4)]
            reporter.kill()
        self.assertEqual(len(set(first) & operators), 4)

    def test_killed_it_keeps_its_lines_and_carries_on(self):
        self.begin()
        words = [PROGRAM, "report", "--out", self.out, *QUICK]
        with subprocess.Popen(words, env=os.environ | HANG_AT_OTHER, stderr=subprocess.PIPE, text=True) as reporter:
            while reporter.poll() is None and '"untuned"' not in self.file.read_text():
                time.sleep(0.05)
            self.assertIn("another process", self.report(*QUICK, status=1))
            reporter.kill()
            # Standard error closes only if the hung child has gone too.
            self.assertRegex(reporter.communicate(timeout=60)[1], r"2 of 2 problems to time left, about [78]:\d\d")
        kept = self.file.read_text()
        self.report(*QUICK)
        self.assertTrue(self.file.read_text().startswith(kept))
        for kind in ("untuned", "tuned"):
            self.assertEqual(sorted(result["problem"] for result in self.results(kind)), [OTHER, GENERIC])

    def test_a_file_cut_anywhere_loses_only_its_last_line(self):
        self.begin()
        self.append(kind="from a later version", problem=GENERIC)
        whole = self.file.read_bytes()
        for end in [0, 1, len(whole) - 1, *random.Random(1).sample(range(len(whole)), 6)]:
            for filler in (b"", b"\0" * 9):
                self.file.write_bytes(whole[:end] + filler)
                self.report("--budget=0")
                count = whole[: end + (not filler)].count(b"\n")
                self.assertEqual(self.file.read_bytes(), b"".join(whole.splitlines(True)[: max(count, 1)]))

    def test_a_file_from_a_windows_editor_is_carried_on(self):
        self.begin()
        self.file.write_bytes(b"\xef\xbb\xbf" + self.file.read_bytes().replace(b"\n", b"\r\n\r\n"))
        self.assertIn("1 of 5 steps", self.report("--budget=0", *QUICK))

    def test_a_foreign_folder_is_refused_and_not_touched(self):
        self.begin()
        device, limits = self.results()
        for first, second, cause in (
            (device | {"device": "Other / Card / 2 units"}, limits, "another device, 'Other / Card"),
            (device | {"driver": "0.0"}, limits, "another driver"),
            (device | {"version": "0.0"}, limits, "another version of gradcl"),
            (device | {"format": 2}, limits, "needs a newer gradcl"),
            (device, limits | {"format": 2}, "needs a newer gradcl"),
            (device, {"loss": 1}, "line 2 is not a result"),
            (limits, device, "does not name a device"),
        ):
            self.file.write_text(f'{json.dumps(first)}\n{json.dumps(second)}\n{{"format": 1, "ki')
            before = self.contents()
            self.assertIn(cause, self.report(*QUICK, status=2))
            self.assertEqual(self.contents(), before)
        self.file.unlink()
        self.assertIn("report.md would be lost", self.report(*QUICK, status=2))

    def test_bad_arguments_make_no_folder(self):
        self.assertIn("--out FOLDER", self.gradcl("report", status=2))
        for words, cause in ((["--budget=-1"], "--budget"), (["--solver=x"], "--solver"), (["conv"], "conv")):
            self.assertIn(cause, self.report(*words, status=2))
        self.assertIn("no such", self.report("--device", "no such", status=1))
        self.assertFalse(self.out.exists())

    def test_a_bad_kernel_is_a_finding_and_the_rest_goes_on(self):
        for action, word in (("crash", "crashed"), ("hang", "hung"), ("wrong", "should be"), ("build", "broken")):
            self.begin()
            bad = BAD | {"BAD_SOURCE": "region_max", "BAD_ACTION": action}
            timeout = 4 if action == "hang" else 60  # by then, the driver has the other kernel in its own cache
            self.report("--cases=0", "--seconds=0", f"--timeout={timeout}", OTHER, GENERIC, **bad)
            failed, passed = self.results("untuned")
            self.assertIn(word, failed["error"])
            self.assertEqual(("ms" in failed, "ms" in passed), (False, True))
            self.assertRegex(self.page(), rf"\n- `untuned` of `{OTHER}`.*{word}")
            self.file.write_text("")

    def test_a_case_that_crashes_is_named_so_that_it_can_be_repeated(self):
        self.begin()
        self.report("--cases=1", "--seconds=0", GENERIC, BAD_SOURCE="KERNEL", BAD_ACTION="crash", **BAD)
        cases = {case["solver"]: case for case in self.results("verify")}
        self.assertEqual(len(cases), len(self.results("verify")))
        self.assertIn("crashed", cases["region_max_generic"]["error"])
        self.assertIn("crashed", cases["pool_generic"]["error"])
        self.gradcl("verify", "--solver", cases["pool_generic"]["config"], cases["pool_generic"]["problem"])

    def test_a_failed_self_test_is_explained_and_is_a_finding(self):
        claims_wmma = BAD | {
            "BAD_PLATFORM": "AMD Accelerated Parallel Processing",
            "BAD_NAME": "gfx1100",
            "BAD_GPU": "1",
        }
        line = "matmul x=64x64 w=64x64 type=f16"
        text = self.gradcl("explain", "--solver=matmul_tiles_gpu", line, GRADCL_CACHE_DIR="cache", **claims_wmma)
        self.assertIn("matmul_tiles_gpu:layout=1,", text)
        self.assertIn("warning    the self-test of matrix units on f16 failed", text)
        self.begin(**claims_wmma)
        self.report("--cases=0", "--seconds=0.01", line, **claims_wmma)
        self.assertRegex(self.page(), rf"\n- `warning` of `{line}`.*the self-test of matrix units on f16 failed")

    def test_tuning_goes_round_a_candidate_that_crashes(self):
        self.begin()
        self.report("--cases=0", "--seconds=0.01", GENERIC, BAD_SOURCE="GROUP_SIZE 64", BAD_ACTION="crash", **BAD)
        (candidate,), (tuned,) = self.results("candidate"), self.results("tuned")
        self.assertIn("group=64", candidate["config"])
        self.assertNotEqual(tuned["record"]["parameters"].get("group"), 64)

    def test_the_budget_ends_a_step_and_leaves_it_for_later(self):
        self.begin()
        self.assertIn("again", self.report("--budget=2", "--timeout=9999", "--cases=0", OTHER, **HANG_AT_OTHER))
        self.assertEqual(self.results("untuned"), [])

    def test_a_drivers_words_stay_text(self):
        name = "a ``b`\n# <script>|[x](y) \udcff"
        self.report("--budget=0", BAD_NAME=name, **BAD)
        self.append(kind="warning", warning="`\n# <b>")
        self.append(kind="peers", problem="a|b", ms=2, peers={"X|": 6, "Y": 3}, versions={"X|": "<i>", "Y": "1"})
        self.report("--budget=0", BAD_NAME=name, **BAD)
        self.assertIn("- Device: ``` a ``b` # <script>|[x](y) ? ```\n", self.page())
        self.assertIn("| `a b` | 2.00 | 6.00 | 3.00 | 1.50 |\n", self.page())
        self.assertNotRegex(re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", self.page()), r"[<\[`]")


# Stands in for bench/pytorch.py, so that the tests need no PyTorch.
FAKE_PEER = "def time_problem(line, seconds, device):\n    return len(line['problem'])\n"
FAKE_TORCH = "__version__ = '9.9'\nset_num_threads = int\nget_num_threads = lambda: 2\n"


class Bench(ReportTest):
    """`./dev bench` in a copy of the scripts, on a machine that has the program, Python, and no way to install."""

    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "dev", self.folder)
        shutil.copytree(ROOT / "bench", self.folder / "bench", ignore=shutil.ignore_patterns("results"))
        for name in ("build", "tools", "site"):
            (self.folder / name).mkdir()
        (self.folder / "build/gradcl").symlink_to(PROGRAM)
        (self.folder / "tools/python3").symlink_to(sys.executable)
        for name in ("apt-get", "sudo", "micromamba", "mamba", "conda", "pip", "pkg-config"):
            self.write(f"tools/{name}", b'#!/bin/sh\necho "$0" >>called\nexit 1\n')
            (self.folder / "tools" / name).chmod(0o755)
        self.write("site/torch.py", FAKE_TORCH.encode())
        self.write("bench/pytorch.py", FAKE_PEER.encode())
        self.write("lines.txt", f"{GENERIC}\n".encode())
        self.begin()
        if self.results()[0]["info"]["kind"] != "cpu":
            self.skipTest("the stand-in for PyTorch is for a CPU")

    def bench(self, *words, status=0, **variables):
        variables |= {"PATH": f"{self.folder}/tools:{os.environ['PATH']}", "PYTHONPATH": "site", "PYTHON": ""}
        command = ["./dev", "bench", "--out=out", "--file=lines.txt", "--seconds=0", "--rounds=1", *words]
        done = subprocess.run(command, cwd=self.folder, env=os.environ | variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual({Path(line).name for line in (self.folder / "called").read_text().split()}, {"pkg-config"})
        return done.stdout + done.stderr

    def test_it_installs_nothing_works_in_pieces_and_feeds_the_docs(self):
        output = self.bench("--budget=0")
        self.assertIn("oneDNN is skipped", output)
        self.assertIn("2 lines are left", output)
        self.gradcl("tune", "--budget=0.01", GENERIC, GRADCL_CACHE_DIR="cache")
        self.bench("--only=2$", GRADCL_SEARCH_PATH="cache")
        self.file.write_text(self.file.read_text() + '{"format": 1, "kind": "pe')
        self.assertIn("All lines", self.bench())
        first, last = self.results("peers")
        self.assertEqual((first["source"], first["peers"]), ("guess", {"PyTorch": len(GENERIC)}))
        self.assertEqual(last["problem"], GENERIC + " layout=last")
        self.assertIn("`PyTorch`: `9.9 on 2 threads`", self.page())

        shutil.copytree(self.out, self.folder / "bench/results/mine")
        self.write(
            "page.md",
            b"<!-- begin summary mine -->old<!-- end summary -->\n<!-- begin results -->old<!-- end results -->",
        )
        text = publish.updated(self.folder, "page.md")
        speeds = [result["peers"]["PyTorch"] / result["ms"] for result in (first, last)]
        summary = f"| Pooling and resampling | 2 | {(speeds[0] * speeds[1]) ** 0.5:.2f} | {min(speeds):.2f} |"
        self.assertEqual((text.count(summary), text.count(">old")), (2, 0))
        self.assertIn(f" | {len(GENERIC)}.00 | {speeds[0]:.2f} | ", text)

    def test_a_crash_is_a_finding_and_another_devices_folder_is_refused(self):
        self.bench(BAD_SOURCE="KERNEL", BAD_ACTION="crash", **BAD)
        self.assertEqual(["status -9" in result["error"] for result in self.results("peers")], [True, True])
        self.assertIn("status -9", self.page())
        before = self.contents()
        self.assertIn("another device", self.bench(status=2, BAD_NAME="another", **BAD))
        self.assertEqual(self.contents(), before)


if __name__ == "__main__":
    unittest.main()
