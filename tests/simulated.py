"""Runs every solver under Oclgrind, and counts the tiled convolutions' instructions.

Usage: simulated.py GRADCL [OPTION of gradcl verify...]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SMALL_DEVICE = ("--max-wgsize", "128", "--local-mem-size", "16384")
DENSE_LAYERS = {
    "conv x=1x32x16x16 w=64x32x3x3 pad=1": "conv_gemm_gpu",
    "conv_transpose x=1x64x16x16 w=64x64x2x2 stride=2": "conv_gemm_gpu",
    "conv_grad_weight x=1x32x16x16 w=64x32x3x3 pad=1": "conv_weights_gemm_gpu",
}


def verify_cleanly(gradcl, limits, options):
    """Oclgrind exits 0 whatever it finds, so its log decides."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        command = ["oclgrind", "--data-races", "--check-api", "--log", log, *limits, gradcl, "verify", *options]
        passed = subprocess.run(command, check=False).returncode == 0
        print(log.read_text()[:4000], end="", flush=True)
        return passed and not log.stat().st_size


def reuses_its_loads(gradcl, line, solver):
    command = ["oclgrind", "--inst-counts", gradcl, "bench", "--seconds=0", "--solver", solver, line]
    output = subprocess.check_output(command, text=True)
    counts = output.split(f"kernel '{solver}':")[-1].split("\n\n")[0].replace(",", "")
    calls = re.findall(r"(\d+) - call (?:_Z3fmaDv|llvm.fmuladd.v)(\d+)", counts)
    multiply_adds = sum(int(count) * int(width) for count, width in calls)
    # Sizes and tables count as floats too. Vector loads from global memory are calls.
    loaded = {space: int(re.search(rf"load {space} \((\d+) bytes", counts)[1]) / 4 for space in ("global", "local")}
    loaded["global"] += 4 * sum(map(int, re.findall(r"(\d+) - call _Z6vload4mPU3AS1", counts)))
    ratios = {space: multiply_adds / floats for space, floats in loaded.items()}
    print(
        f"{ratios['global']:5.1f} multiply-adds a global float, {ratios['local']:.1f} a local one: {line}", flush=True
    )
    return ratios["global"] >= 16 and ratios["local"] >= 2


def main(gradcl, *options):
    results = [verify_cleanly(gradcl, (), options), verify_cleanly(gradcl, SMALL_DEVICE, (*options, "--seed=2"))]
    for layout in ("", " layout=last"):
        results += [reuses_its_loads(gradcl, line + layout, solver) for line, solver in DENSE_LAYERS.items()]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
