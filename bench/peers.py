"""The libraries that gradcl is timed beside. Each has a function that gives a Peer, or raises Absent."""

from __future__ import annotations

import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

GPU_QUEUE = 8  # runs for each wait
TIMEOUT = 90  # seconds for one process, so that a hang cannot take a piece past ten minutes
# The lines of suite.txt, which are timed with channels first and last.
SPATIAL = re.compile(r"conv|(max|avg)_pool|resample(?!.*(cubic|antialias))")

Explained = dict[str, Any]  # what `gradcl explain` says of a line


@dataclass(frozen=True)
class Peer:
    version: str
    # Gives each line's time in milliseconds, or None if the peer has no such operator.
    time: Callable[[list[Explained]], list[float | None]]


@dataclass(frozen=True)
class Setup:
    build: Path
    device: dict[str, Any]  # from `gradcl devices`
    seconds: float
    queue: int
    tf32: bool


class Absent(Exception):
    """Why a peer cannot be timed here."""


class Failed(Exception):
    """How a program failed."""


def keys_of(line: Explained) -> tuple[str, dict[str, str]]:
    op, *pairs = line["problem"].split()
    return op, dict(pair.split("=", 1) for pair in pairs)


def median_ms(run: Callable[[], object], seconds: float, best: float = math.inf) -> float:
    """Gives up after the warm-up if that is far slower than `best`."""

    def times(duration: float, at_least: int) -> list[float]:
        found: list[float] = []
        start = time.perf_counter()
        while len(found) < at_least or time.perf_counter() - start < duration:
            before = time.perf_counter()
            run()
            found.append(1e3 * (time.perf_counter() - before))
        return found

    fastest = min(times(seconds / 4, 2))
    return fastest if fastest > 1.5 * best else statistics.median(times(seconds, 3))


def unpin() -> None:
    """OpenMP pins this thread, and a child would inherit that one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))


@contextmanager
def untuned() -> Iterator[None]:
    """gradcl has to be as it comes, whatever this user's cache and settings hold."""
    for variable in [name for name in os.environ if name.startswith("GRADCL_") and name != "GRADCL_DEVICE"]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GRADCL_CACHE_DIR"] = cache
        yield


def outputs_of(*command: str | Path) -> list[Any]:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, check=False, preexec_fn=unpin, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise Failed(f"{name} hung for {TIMEOUT} s") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Failed(f"{name} ended with status {done.returncode}: {last_words}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def program(version: str, *command: str | Path) -> Peer:
    return Peer(version, lambda lines: [r.get("ms") for r in outputs_of(*command, *(e["problem"] for e in lines))])


def only_for(spatial: bool, peer: Peer) -> Peer:
    def time_lines(lines: list[Explained]) -> list[float | None]:
        known = [line for line in lines if bool(SPATIAL.match(line["problem"])) == spatial]
        times = iter(peer.time(known) if known else [])
        return [next(times) if line in known else None for line in lines]

    return Peer(peer.version, time_lines)


def onednn(setup: Setup) -> Peer:
    path, threads = setup.build / "bench/onednn", setup.device["compute_units"]
    if not path.exists():
        raise Absent("configure the build with -Donednn=PREFIX")
    os.environ["OMP_NUM_THREADS"] = str(threads)
    version = outputs_of(path, "0", "avg_pool x=1x1x2x2 window=2")[0]["version"]
    return only_for(True, program(f"{version} on {threads} threads", path, str(setup.seconds)))


def onnx_runtime(setup: Setup) -> Peer:
    """It has a process of its own, because its threads spin while they wait."""
    python, threads = Path(__file__).parents[1] / ".cache/onnxruntime/bin/python", setup.device["compute_units"]
    if not python.exists():
        raise Absent("./dev bench peers installs it")
    command = (python, "-B", Path(__file__).with_name("onnx_runtime.py"), str(setup.seconds), str(threads))

    def time_lines(lines: list[Explained]) -> list[float | None]:
        return [result["ms"] for result in outputs_of(*command, *map(json.dumps, lines))[1:]]

    return only_for(False, Peer(f"{outputs_of(*command)[0]['version']} on {threads} threads", time_lines))


def clblast(setup: Setup) -> Peer:
    path = setup.build / "bench/clblast"
    if not path.exists():
        raise Absent("install it (Debian's libclblast-dev)")
    return only_for(True, program("SGEMM", path, str(setup.seconds / 4), str(setup.queue)))


def torch_peer(setup: Setup) -> Peer:
    if not find_spec("torch"):
        raise Absent(f"{sys.executable} cannot import it")
    import pytorch
    import torch

    if setup.device["kind"] == "cpu":
        torch.set_num_threads(setup.device["compute_units"])
        device, manner = "cpu", f"on {torch.get_num_threads()} threads"
    elif found := pytorch.find_gpu(setup.device["vendor"], setup.tf32):
        device, manner = found[0], f"on {found[1]}, {'TF32 allowed' if setup.tf32 else 'in float32'}"
    else:
        raise Absent(f"version {torch.__version__} finds no GPU from this vendor")

    def time_one(line: Explained) -> float | None:
        try:
            return pytorch.time_problem(line, setup.seconds, device)
        except (RuntimeError, AttributeError, KeyError) as error:
            print(f"PyTorch cannot run {line['problem']}: {error!r:.200}", file=sys.stderr)
            return None

    return Peer(f"{torch.__version__} {manner}", lambda lines: [time_one(line) for line in lines])


Finder = Callable[[Setup], Peer]
ON_CPU: dict[str, Finder] = {"oneDNN": onednn, "ONNX Runtime": onnx_runtime, "PyTorch": torch_peer}
ON_GPU: dict[str, Finder] = {"CLBlast": clblast, "PyTorch": torch_peer}
AS_GPU: dict[str, Finder] = {"CLBlast": clblast}


def find(finders: dict[str, Finder], setup: Setup) -> dict[str, Peer]:
    found = {}
    for name, finder in finders.items():
        try:
            found[name] = finder(setup)
        except (Absent, Failed) as reason:
            print(f"{name} is skipped: {reason}", file=sys.stderr)
    return found
