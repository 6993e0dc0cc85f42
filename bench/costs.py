"""Measure what creation, a tenfold batch and strided views cost. `./dev bench costs` calls this."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SUITE = [line for line in (Path(__file__).parent / "suite.txt").read_text().splitlines() if line[:1].isalpha()]
LAYOUTS = ("", " layout=last")
ROUNDS = 4


def ask(gradcl: str, *words: str, **variables: str) -> list[Any]:
    output = subprocess.check_output([gradcl, *words, "--json"], text=True, env=os.environ | variables)
    return [json.loads(line) for line in output.splitlines()]


def time_ratio(gradcl: str, base: str, other: str) -> float:
    """The two take turns, and each keeps its best median."""
    times = [result["ms"] for result in ask(gradcl, "bench", "--seconds=0.1", *[base, other] * ROUNDS)]
    return float(min(times[1::2]) / min(times[::2]))


def summarise(title: str, ratios: dict[str, float], bar: float) -> None:
    print(f"{title}: median {statistics.median(ratios.values()):.2f} of {len(ratios)}, most {max(ratios.values()):.2f}")
    print(f"Above {bar}:")
    for line, ratio in ratios.items():
        if ratio > bar:
            print(f"  {ratio:5.2f}  {line}")


def creation(gradcl: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for process in ("first", "second"):
            start = time.perf_counter()
            ask(gradcl, "bench", "--seconds=0", SUITE[1], GRADCL_CACHE_DIR=cache, POCL_KERNEL_CACHE="0")
            print(f"The {process} process ends after {time.perf_counter() - start:.2f} s")
        results = ask(gradcl, "bench", "--seconds=0", *SUITE[2:11], GRADCL_CACHE_DIR=cache, POCL_KERNEL_CACHE="0")
    print(
        f"A later operator is created cold in a median of {statistics.median(r['create_ms'] for r in results):.0f} ms"
    )


def tenfold_batch(gradcl: str) -> None:
    lines = [line + layout for line in SUITE if line.startswith("conv_transpose ") for layout in LAYOUTS]
    ratios = {line: time_ratio(gradcl, line, re.sub(r" x=(\d+)", r" x=\g<1>0", line)) for line in lines}
    summarise("Time at ten times the batch", ratios, 11)


def tenfold_input(gradcl: str) -> None:
    """Both sizes are too large for the caches, but for the long sort's."""
    lines = {
        "pad_axes x={n}x64x112x112 before=0,0,1,1 after=0,0,1,1": 16,
        "fold y={n}x64x56x56 window=3 pad=1": 8,
        "gather x={n}x1024 indices={n}x1024 form=elements axis=1": 4096,
        "scatter x={n}x1024 indices={n}x1024 form=elements axis=1 combine=add": 4096,
        "embedding_grad w={n}x768 indices={n}": 16384,
        "embedding_grad w=1000x64 indices={n}": 200000,
        "top_k x=8x{n} k=50": 2000000,
        "nonzero x={n}x2048 type=bool": 2048,
        "grid_sample_grad_input x={n}x32x128x128 grid={n}x128x128x2": 8,
        "roi_align_grad_input x=2x256x100x152 y={n}x256x7x7 min_samples=2 max_samples=2": 128,
        "random y={n}": 10000000,
    }
    sorts = {"sort x={n}x1024": 1024, "sort x={n}": 1000000}
    for title, sizes, bar in (("Time at ten times the input", lines, 12), ("The same for sorting", sorts, 15)):
        ratios = {line: time_ratio(gradcl, line.format(n=n), line.format(n=10 * n)) for line, n in sizes.items()}
        summarise(title, ratios, bar)


def views(gradcl: str) -> None:
    slices, broadcasts = {}, {}
    for line in (line + layout for line in SUITE if re.match(r"conv\w*_grad", line) for layout in LAYOUTS):
        strides = ask(gradcl, "explain", line)[0]["inputs"]["dy"]["strides"]
        # Half the channels of a tensor with twice as many.
        sliced = [stride * (2 if axis == 0 or stride > strides[1] else 1) for axis, stride in enumerate(strides)]
        slices[line] = time_ratio(gradcl, line, f"{line} dy.strides={','.join(map(str, sliced))}")
        broadcasts[line] = time_ratio(gradcl, line, f"{line} dy.strides=0")
    summarise("Time with dy as a channel slice", slices, 1.3)
    summarise("Time with a zero-stride dy", broadcasts, 1.3)


if __name__ == "__main__":
    for measurement in (creation, tenfold_batch, tenfold_input, views):
        measurement(sys.argv[1])
