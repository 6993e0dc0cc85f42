"""Runs every solver and element-wise function under Oclgrind, and counts the tiled convolutions' instructions.

Usage: simulated.py GRADCL [--quick]
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SMALL_DEVICE = ("--max-wgsize", "128", "--local-mem-size", "16384")
# Without a GPU nothing else chooses its solvers, so they get the most cases: at least one for each fragment layout.
ALL_CASES, GPU_CASES = 4, 23
QUICK_ALL_CASES, QUICK_GPU_CASES = 1, 11
WITH_FRAGMENTS = re.compile("tiles|matrix|winograd")  # in a quick run, the others get a third as many
DENSE_LAYERS = {
    "conv x=1x32x16x16 w=64x32x3x3 pad=1": "conv_gemm_gpu",
    "conv_transpose x=1x64x16x16 w=64x64x2x2 stride=2": "conv_gemm_gpu",
    "conv_grad_weight x=1x32x16x16 w=64x32x3x3 pad=1": "conv_weights_gemm_gpu",
}


def verify_cleanly(gradcl, limits, options):
    """Gives whether it passed, and what it printed. Oclgrind exits 0 whatever it finds, so its log decides too."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        command = ["oclgrind", "--data-races", "--check-api", "--log", log, *limits, gradcl, "verify", *options]
        done = subprocess.run(command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        lines = [line for line in done.stdout.splitlines(keepends=True) if "cases left" not in line]
        print("".join(lines) + log.read_text()[:4000], end="", flush=True)
        return done.returncode == 0 and not log.stat().st_size, done.stdout


def verify_each(gradcl, runs):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda run: verify_cleanly(gradcl, *run), runs))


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
    is_quick = "--quick" in options
    all_cases, gpu_cases = (QUICK_ALL_CASES, QUICK_GPU_CASES) if is_quick else (ALL_CASES, GPU_CASES)
    every_solver = ("--quick", f"--cases={all_cases}")
    outcomes = verify_each(gradcl, [((), every_solver), (SMALL_DEVICE, (*every_solver, "--seed=2"))])
    solvers = re.findall(r"^(\w+) +\d+ of \d+ passed", outcomes[0][1], re.MULTILINE)
    # Asked for by name, a solver gets a case for each of its operators and variants.
    pointwise = [((), ("--quick", "--solver", name)) for name in solvers if name.startswith("pointwise_")]
    fewer = gpu_cases // 3 if is_quick else gpu_cases
    cases = {name: gpu_cases if WITH_FRAGMENTS.search(name) else fewer for name in solvers if name.endswith("_gpu")}
    gpu = [((), ("--quick", "--seed=3", f"--cases={count}", "--solver", name)) for name, count in cases.items()]
    if not pointwise or not gpu:
        raise SystemExit("the pointwise or the GPU solvers did not run")
    results = [passed for passed, _ in outcomes + verify_each(gradcl, gpu if is_quick else gpu + pointwise)]
    for layout in ("", " layout=last"):
        results += [reuses_its_loads(gradcl, line + layout, solver) for line, solver in DENSE_LAYERS.items()]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
