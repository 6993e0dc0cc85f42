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

Explained = dict[str, Any]  # what `gradcl explain` says of a line
# Gives each line's time in milliseconds, or None if the peer has no such operator.
Peer = Callable[[list[Explained]], list[float | None]]


def unpin() -> None:
    """OpenMP pins this thread, and a child would inherit that one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))


def outputs_of(*command: str | Path) -> list[Any]:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, preexec_fn=unpin)
    if done.returncode:
        raise SystemExit(f"failed with exit {done.returncode}: {' '.join(map(str, command))}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def output_of(*command: str | Path) -> Any:
    return outputs_of(*command)[0]


def suite_lines(path: Path, only: str) -> list[str]:
    lines = (line.split("#")[0].strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    both = [line + layout for line in lines if line for layout in ("", " layout=last")]
    return [line for line in both if re.search(only, line)]


def program_peer(*command: str | Path) -> Peer:
    return lambda lines: [result.get("ms") for result in outputs_of(*command, *(line["problem"] for line in lines))]


def pytorch_peer(device: str, seconds: float) -> Peer:
    return lambda lines: [pytorch.time_problem(line, seconds, device) for line in lines]


def cpu_peers(build: Path, threads: int, seconds: float, line: str) -> tuple[dict[str, Peer], str]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    version = output_of(build / "bench/onednn", "0", line)["version"]
    peers = {"oneDNN": program_peer(build / "bench/onednn", str(seconds)), "PyTorch": pytorch_peer("cpu", seconds)}
    return peers, f"oneDNN {version} and PyTorch {torch.__version__} on {threads} threads"


def gpu_peers(args: argparse.Namespace, vendor: str, queue: int) -> tuple[dict[str, Peer], str]:
    peers = {"CLBlast": program_peer(args.build / "bench/clblast", str(args.seconds / 4), str(queue))}
    found = pytorch.find_gpu(vendor, args.tf32)
    if not found:
        return peers, f"CLBlast; PyTorch {torch.__version__} finds no GPU from this vendor"
    arithmetic = "TF32 allowed" if args.tf32 else "in float32"
    peers["PyTorch"] = pytorch_peer(found[0], args.seconds)
    return peers, f"CLBlast, and PyTorch {torch.__version__} {arithmetic}"


def gpu_solver(build: Path, line: str) -> str:
    """The solver that a GPU would get. Its parameters are still guessed for the device at hand."""
    return str(output_of(build / "gradcl", "explain", "--json", "--profile=amd", line)["solver"])


def measure(args: argparse.Namespace, lines: list[str], peers: dict[str, Peer], queue: int) -> list[report.Row]:
    """All take turns and each keeps its best median: a shared machine slows down for seconds at a time."""
    explained = outputs_of(args.build / "gradcl", "explain", "--json", *lines)
    options = ["--json", f"--seconds={args.seconds}", f"--queue={queue}"]
    options += [f"--solver={gpu_solver(args.build, lines[0])}"] if args.as_gpu else []
    ours = []
    theirs: dict[str, list[list[float | None]]] = {name: [] for name in peers}
    for _ in range(args.rounds):
        ours.append(outputs_of(args.build / "gradcl", "bench", *options, *lines))
        for name, peer in peers.items():
            theirs[name].append(peer(explained))
        time.sleep(0.05)  # PyTorch's threads spin for a while after their last job

    def row(i: int) -> report.Row:
        best = min((results[i] for results in ours), key=lambda result: result["ms"])
        return report.Row(
            **{key: best[key] for key in ("problem", "solver", "source", "ms", "gflops", "gbps")},
            peers={name: min(filter(None, (ms[i] for ms in rounds)), default=None) for name, rounds in theirs.items()},
        )

    return [row(i) for i in range(len(lines))]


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
    parser.add_argument("--tf32", action="store_true", help="let cuDNN round its inputs for the tensor cores")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures and chart in docs/")
    return parser.parse_args()


def main() -> None:
    args = read_arguments()
    lines = suite_lines(args.file, args.only)
    if not lines:
        raise SystemExit(f"no line of {args.file} matches '{args.only}'")
    device = next(entry for entry in output_of(args.build / "gradcl", "devices", "--json") if entry["selected"])
    on_cpu = device["kind"] == "cpu"
    queue = 1 if on_cpu else pytorch.GPU_QUEUE
    if on_cpu and not args.as_gpu:
        peers, versions = cpu_peers(args.build, device["compute_units"], args.seconds, lines[0])
    elif args.publish:
        raise SystemExit("--publish rewrites the CPU figures; a GPU's table is written to build/bench/results.md")
    else:
        peers, versions = gpu_peers(args, device["vendor"], queue)
    limits = measure_limits(args.build)
    setup = (
        f"{device['name']} ({device['platform']} {device['driver']}), {versions}. "
        f"Measured limits: {limits.gflops:.0f} GFLOP/s and a {limits.gbps:.0f} GB/s copy."
    )
    print(setup, report.text_heading(list(peers)), sep="\n\n")
    rows = []
    # A GPU's speed is steady and its contexts are slow to make, so there a turn takes in every line.
    for turn in [[line] for line in lines] if on_cpu or args.as_gpu else [lines]:
        found = measure(args, turn, peers, queue)
        print(*(report.text_line(row, limits) for row in found), sep="\n", flush=True)
        rows += found
    print("", *report.summary_table(rows), sep="\n")
    (args.build / "bench/results.json").write_text(json.dumps([vars(row) for row in rows], indent=1))
    tables = [setup, "", *report.summary_table(rows), *report.family_tables(rows, limits), ""]
    (args.build / "bench/results.md").write_text("\n".join(tables), encoding="utf-8")
    if args.publish:
        report.publish(HERE.parent / "docs", setup, rows, limits)


if __name__ == "__main__":
    main()
