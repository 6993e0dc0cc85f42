"""Train on the device and on PyTorch's own back end: torch_device.py [JOB... | enqueue | memory]

Each measurement has a process of its own, and the back ends take turns. Fails unless 20 steps' losses agree. If PyTorch
has a GPU, that is the peer.
"""

from __future__ import annotations

import ctypes
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from resident import resident_mib
from torch_networks import JOBS, Distilgpt2, UNet, descend

STEPS, WARM_STEPS, ROUNDS = 20, 8, 2
# As a share of the largest loss. Rounding flips a few ReLUs, and Adam turns a gradient near 0 into a whole step.
TOLERANCE = 1e-2
PEER = "cuda" if torch.cuda.is_available() else "cpu"
MODES = ("eager", PEER, "compiled")


def open_device() -> str:
    import gradcl.torch  # here, so that its cost is counted

    gradcl.torch.register()
    return "gradcl"


def train(job: str, mode: str, steps: int) -> dict[str, Any]:
    device = mode if mode == PEER else open_device()
    torch.manual_seed(1)
    step = JOBS[job](device, partial(torch.compile, backend="gradcl") if mode == "compiled" else lambda model: model)
    losses, times = [], []
    for _ in range(steps):
        start = time.perf_counter()
        losses.append(step().item())
        times.append(1e3 * (time.perf_counter() - start))
    figures = {
        "losses": losses,
        "ms": statistics.median(times[2:]),
        "first": times[0] / 1e3,
        "peak": resident_mib("VmHWM"),
    }
    return figures | {"text": step.generate() if isinstance(step, Distilgpt2) and steps == STEPS else ""}


def measure(*arguments: Any) -> Any:
    return json.loads(subprocess.check_output([sys.executable, "-B", __file__, "--train", json.dumps(arguments)]))


def compare(job: str) -> bool:
    """The first round compiles kernels, which takes memory of its own, so only its results count."""
    first = {mode: measure(job, mode, STEPS) for mode in MODES}
    rounds = [{mode: measure(job, mode, WARM_STEPS) for mode in MODES} for _ in range(ROUNDS)]
    ms, peak = ({mode: min(results[mode][key] for results in rounds) for mode in MODES} for key in ("ms", "peak"))
    want = torch.tensor(first[PEER]["losses"])
    error = max(float((torch.tensor(first[mode]["losses"]) - want).abs().max() / want.abs().max()) for mode in MODES)
    print(
        f"| {job} | {ms['eager']:.0f} | {ms[PEER]:.0f} | {ms[PEER] / ms['eager']:.2f} | {ms['compiled']:.0f} "
        f"| {peak['eager']:.0f}, {peak[PEER]:.0f}, {peak['compiled']:.0f} "
        f"| {first['eager']['first']:.0f}, {rounds[0]['eager']['first']:.1f} | {error:.0e} |",
        flush=True,
    )
    return error <= TOLERANCE and len({first[mode]["text"] for mode in MODES}) == 1


def microseconds(enqueue: Callable[[], Any], calls: int = 200) -> float:
    times = []
    for _ in range(100):
        start = time.perf_counter()
        for _ in range(calls):
            enqueue()
        times.append(1e6 * (time.perf_counter() - start) / calls)
        torch.accelerator.synchronize()
    return statistics.median(times)


def time_enqueueing() -> None:
    """The C function is called through ctypes, whose own cost is timed on a call that fails at once, and taken off."""
    from gradcl import _library as c

    a, b, y = (torch.ones(8, 8, device=open_device()) for _ in range(3))
    calls = {"elementwise x=8x8 x1=8x8 function=add": lambda: a + b, "matmul x=8x8 w=8x8": lambda: a.mm(b)}
    for line, call in calls.items():
        op = c.Handle(c.op_create, c.op_release, torch.ops.gradcl.context(a.device), line.encode())
        ports = [c.op_operand(op.pointer, i).contents for i in range(3)]
        places = [torch.ops.gradcl.locate([y if port.access == c.WRITE else a]) for port in ports]
        bindings = (c.Binding * 3)(
            *((port.role, port.index, buffer, None, at) for port, (buffer, at) in zip(ports, places, strict=True))
        )
        args = ctypes.byref(c.RunArgs(ctypes.sizeof(c.RunArgs), 3, ctypes.addressof(bindings)))
        c.check(c.op_run(op.pointer, None, args))
        from_c = microseconds(partial(c.op_run, op.pointer, None, args)) - microseconds(
            partial(c.op_run, None, None, args)
        )
        print(f"Enqueueing {line}: {from_c:.1f} microseconds from C, and {microseconds(call):.1f} from PyTorch")


def watch_memory() -> None:
    """Nothing is read back, so the host runs as far ahead as it may."""
    model, held = UNet((8, 16)).to(open_device()), []
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.999)
    for step in range(1, 1001):
        descend(model(torch.randn(2, 3, 32, 32).to("gradcl")).square().mean(), optimizer)
        schedule.step()
        if step % 250 == 0:
            held.append(f"{resident_mib('VmRSS'):.0f}")
    print(f"1000 steps of a small U-Net; MiB by quarters: {', '.join(held)}")


def main(names: list[str]) -> None:
    others = {"enqueue": time_enqueueing, "memory": watch_memory}
    if set(names) - {*JOBS, *others}:
        raise SystemExit(f"the jobs are {', '.join([*JOBS, *others])}")
    print(f"| Network | Eager, ms | PyTorch's {PEER}, ms | Speed | Compiled, ms | Peak MiB of the three ", end="")
    print("| First step: cold, warm, s | Error |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    verdicts = [compare(name) for name in names or JOBS if name in JOBS]
    for name, function in others.items():
        if name in names or not names:
            function()
    if not all(verdicts):
        raise SystemExit("the losses, or the generated texts, differ")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--train"]:
        json.dump(train(*json.loads(sys.argv[2])), sys.stdout)
    else:
        main(sys.argv[1:])
