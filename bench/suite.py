"""Time the suite in gradcl and its peers in one run. `./dev bench` sets everything up and calls this.

On a CPU the peers are oneDNN and PyTorch. On a GPU they are PyTorch, if it can use the same GPU, and CLBlast's SGEMM.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytorch
import report
import torch

HERE = Path(__file__).parent

# Given a line and its explanation, gives a time in milliseconds, or None if the peer has no such operator.
Peer = Callable[[str, dict[str, Any]], float | None]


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


def program_peer(program: Path, seconds: float) -> Peer:
    return lambda line, _: output_of(program, str(seconds), line).get("ms")


def pytorch_peer(device: str, seconds: float) -> Peer:
    return lambda _, explained: pytorch.time_problem(explained, seconds, device)


def cpu_peers(build: Path, threads: int, seconds: float, line: str) -> tuple[dict[str, Peer], str]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    version = output_of(build / "bench/onednn", "0", line)["version"]
    peers = {"oneDNN": program_peer(build / "bench/onednn", seconds), "PyTorch": pytorch_peer("cpu", seconds)}
    return peers, f"oneDNN {version} and PyTorch {torch.__version__} on {threads} threads"


def gpu_peers(build: Path, vendor: str, seconds: float) -> tuple[dict[str, Peer], str]:
    peers = {"CLBlast": program_peer(build / "bench/clblast", seconds)}
    found = pytorch.find_gpu(vendor)
    if not found:
        return peers, f"CLBlast; PyTorch {torch.__version__} finds no GPU from this vendor"
    device, name = found
    return peers | {"PyTorch": pytorch_peer(device, seconds)}, f"CLBlast, and PyTorch {torch.__version__} on {name}"


def gpu_solver(build: Path, line: str) -> str:
    """The solver that a GPU would get. Its parameters are still guessed for the device at hand."""
    return str(output_of(build / "gradcl", "explain", "--json", "--profile=amd", line)["solver"])


def measure(args: argparse.Namespace, line: str, peers: dict[str, Peer]) -> report.Row:
    """All take turns and each keeps its best median: a shared machine slows down for seconds at a time."""
    explained = output_of(args.build / "gradcl", "explain", "--json", line)
    forced = [f"--solver={gpu_solver(args.build, line)}"] if args.as_gpu else []
    ours = []
    theirs: dict[str, list[float | None]] = {name: [] for name in peers}
    for _ in range(args.rounds):
        ours.append(output_of(args.build / "gradcl", "bench", "--json", f"--seconds={args.seconds}", *forced, line))
        for name, peer in peers.items():
            theirs[name].append(peer(line, explained))
        time.sleep(0.05)  # PyTorch's threads spin for a while after their last job
    best = min(ours, key=lambda result: result["ms"])
    return report.Row(
        **{key: best[key] for key in ("problem", "solver", "source", "ms", "gflops", "gbps")},
        peers={name: min(filter(None, times), default=None) for name, times in theirs.items()},
    )


def measure_limits(build: Path) -> report.Limits:
    results = [output_of(build / "bench/limits") for _ in range(7)]
    return report.Limits(**{key: max(result[key] for result in results) for key in ("gflops", "gbps")})


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--file", type=Path, default=HERE / "suite.txt", help="problem lines, each timed in both layouts"
    )
    parser.add_argument("--only", default="", help="a pattern for the lines to keep")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each timing")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each line in each library")
    parser.add_argument("--as-gpu", action="store_true", help="use the GPU solvers and peers, whatever the device")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures and chart in docs/")
    return parser.parse_args()


def main() -> None:
    args = read_arguments()
    lines = suite_lines(args.file, args.only)
    if not lines:
        raise SystemExit(f"no line of {args.file} matches '{args.only}'")
    device = next(entry for entry in output_of(args.build / "gradcl", "devices", "--json") if entry["selected"])
    if device["kind"] == "cpu" and not args.as_gpu:
        peers, versions = cpu_peers(args.build, device["compute_units"], args.seconds, lines[0])
    elif args.publish:
        raise SystemExit("--publish rewrites the CPU figures; a GPU's table is written to build/bench/results.md")
    else:
        peers, versions = gpu_peers(args.build, device["vendor"], args.seconds)
    limits = measure_limits(args.build)
    setup = (
        f"{device['name']} ({device['platform']} {device['driver']}), {versions}. "
        f"Measured limits: {limits.gflops:.0f} GFLOP/s and a {limits.gbps:.0f} GB/s copy."
    )
    print(setup, report.text_heading(list(peers)), sep="\n\n")
    rows = []
    for line in lines:
        rows.append(measure(args, line, peers))
        print(report.text_line(rows[-1], limits), flush=True)
    print("", *report.summary_table(rows), sep="\n")
    (args.build / "bench/results.json").write_text(json.dumps([vars(row) for row in rows], indent=1))
    tables = [setup, "", *report.summary_table(rows), *report.family_tables(rows, limits), ""]
    (args.build / "bench/results.md").write_text("\n".join(tables), encoding="utf-8")
    if args.publish:
        report.publish(HERE.parent / "docs", setup, rows, limits)


if __name__ == "__main__":
    main()
