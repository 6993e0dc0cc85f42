"""What a repeated call costs from Python, beyond its cost from C: python_overhead.py GRADCL"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from typing import Any

import numpy as np

import gradcl

LINE = "conv_transpose x=1x8x8x8 w=8x8x2x2 stride=2 bias=1"


def from_python(x: Any, w: Any, b: Any) -> float:
    times = []
    for _ in range(3000):
        start = time.perf_counter()
        gradcl.deconvolution_nd(x, w, b, stride=2)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def from_c(program: str) -> float:
    return 1e3 * float(json.loads(subprocess.check_output([program, "bench", "--json", LINE]))["ms"])


def main(program: str) -> None:
    arrays = [np.ones(shape, "f") for shape in ((1, 8, 8, 8), (8, 8, 2, 2), (8,))]
    c, python = map(min, zip(*[(from_c(program), from_python(*arrays)) for _ in range(7)], strict=True))
    print(f"{LINE}: {c:.0f} microseconds from C, and {python:.0f} from Python")


if __name__ == "__main__":
    main(sys.argv[1])
