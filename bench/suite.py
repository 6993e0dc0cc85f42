"""Time the suite in gradcl, oneDNN and PyTorch in one run. `./dev bench` sets everything up and calls this."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any

import pytorch
import report
import torch

HERE = Path(__file__).parent


def unpin() -> None:
    """OpenMP pins this thread, and a child would inherit that one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))


def output_of(*command: str | Path) -> Any:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, preexec_fn=unpin)
    if done.returncode:
        raise SystemExit(f"failed with exit {done.returncode}: {' '.join(map(str, command))}")
    return json.loads(done.stdout)


def suite_lines(path: Path, only: str) -> list[str]:
    lines = (line.split("#")[0].strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    both = [line + layout for line in lines if line for layout in ("", " layout=last")]
    return [line for line in both if re.search(only, line)]


def measure(build: Path, line: str, seconds: float, rounds: int) -> report.Row:
    """The three take turns and each keeps its best median: a shared machine slows down for seconds at a time."""
    explained = output_of(build / "gradcl", "explain", "--json", line)
    ours, onednn, pytorch_ms = [], [], []
    for _ in range(rounds):
        ours.append(output_of(build / "gradcl", "bench", "--json", "--seconds", str(seconds), line))
        onednn.append(output_of(build / "bench/onednn", str(seconds), line))
        pytorch_ms.append(pytorch.time_problem(explained, seconds))
        time.sleep(0.05)  # PyTorch's threads spin for a while after their last job
    best = min(ours, key=lambda result: result["ms"])
    return report.Row(
        **{key: best[key] for key in ("problem", "solver", "source", "ms", "gflops", "gbps")},
        onednn_ms=min((result["ms"] for result in onednn if "ms" in result), default=None),
        pytorch_ms=min(pytorch_ms),
    )


def measure_limits(build: Path) -> report.Limits:
    results = [output_of(build / "bench/limits") for _ in range(7)]
    return report.Limits(**{key: max(result[key] for result in results) for key in ("gflops", "gbps")})


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--file", type=Path, default=HERE / "suite.txt", help="problem lines, each timed in both layouts"
    )
    parser.add_argument("--only", default="", help="a pattern for the lines to keep")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each timing")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each line in each library")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures and chart in docs/")
    args = parser.parse_args()
    lines = suite_lines(args.file, args.only)
    if not lines:
        raise SystemExit(f"no line of {args.file} matches '{args.only}'")

    device = next(entry for entry in output_of(args.build / "gradcl", "devices", "--json") if entry["selected"])
    threads = device["compute_units"] if device["kind"] == "cpu" else os.cpu_count()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    limits = measure_limits(args.build)
    onednn = output_of(args.build / "bench/onednn", "0", lines[0])["version"]
    setup = (
        f"{device['name']} ({device['platform']} {device['driver']}), oneDNN {onednn} and PyTorch {torch.__version__} "
        f"on {threads} threads. Measured limits: {limits.gflops:.0f} GFLOP/s and a {limits.gbps:.0f} GB/s copy."
    )
    print(setup, report.TEXT_HEADING, sep="\n\n")
    rows = []
    for line in lines:
        rows.append(measure(args.build, line, args.seconds, args.rounds))
        print(report.text_line(rows[-1], limits), flush=True)
    print("", *report.summary_table(rows), sep="\n")
    (args.build / "bench/results.json").write_text(json.dumps([vars(row) for row in rows], indent=1))
    if args.publish:
        report.publish(HERE.parent / "docs", setup, rows, limits)


if __name__ == "__main__":
    main()
