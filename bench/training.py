"""Train networks in gradcl and in PyTorch from the same weights and data: training.py BUILD_FOLDER [NETWORK...]

Fails unless the first step's gradients and ten steps' losses agree. Each measurement has a process of its own.
If gradcl chooses a GPU that PyTorch can use, both train there.
"""

from __future__ import annotations

import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pytorch
import torch
from networks import NETWORKS, Network, modules_of, run_modules
from resident import resident_mib
from safetensors.torch import load_file, save_file

STEPS, ROUNDS, LEARNING_RATE = 10, 5, 2e-4
# Rounding flips a few ReLUs and pooling winners, which moves a gradient far more than the rounding itself.
GRADIENT_TOLERANCE, LOSS_TOLERANCE = 2e-2, 1e-3
ROLES = {"y": 2, "weight": 8, "bias": 9}  # GRADCL_Y, GRADCL_DW and GRADCL_DBIAS
# glibc keeps what PyTorch frees, so that it pays for no page faults. Memory is measured without this.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}


class InPytorch:
    def __init__(self, net: Network, folder: Path, layout: str, device: str) -> None:
        memory_format = torch.channels_last if layout == "last" else torch.contiguous_format
        self.net, self.modules = net, modules_of(net)
        self.modules.load_state_dict(load_file(folder / "weights.safetensors"))
        dtype = torch.float64 if layout == "double" else torch.float32
        self.modules.to(device, dtype, memory_format=memory_format)
        self.data = {
            k: v.to(device, dtype, memory_format=memory_format)
            for k, v in load_file(folder / "data.safetensors").items()
        }
        self.optimizer = torch.optim.Adam(self.modules.parameters(), LEARNING_RATE, fused=True)

    def step(self) -> float:
        self.optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(run_modules(self.net, self.modules, self.data["x"]), self.data["target"])
        loss.backward()
        self.optimizer.step()
        return float(loss.item())

    def gradient(self, name: str, _: torch.Size) -> torch.Tensor:
        return self.modules.get_parameter(name).grad.contiguous().cpu()


class InGradcl:
    def __init__(self, build: Path) -> None:
        self.library = ctypes.CDLL(str(build / "libgradcl.so"))
        self.library.gradcl_last_error.restype = ctypes.c_char_p
        self.context = self.create("context", None)

    def call(self, name: str, *arguments: Any) -> None:
        converted = [argument.encode() if isinstance(argument, str) else argument for argument in arguments]
        if getattr(self.library, f"gradcl_{name}")(*converted):
            raise SystemExit(self.library.gradcl_last_error().decode())

    def create(self, kind: str, *arguments: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(f"{kind}_create", *arguments, ctypes.byref(made))
        return made

    def move(self, direction: str, layer: str, role: str, tensor: torch.Tensor) -> torch.Tensor:
        values = (ctypes.c_void_p(tensor.data_ptr()), ctypes.c_uint64(tensor.numel()))
        self.call(f"model_{direction}", self.model, layer, ROLES[role], *values)
        return tensor

    def load(self, net: Network, folder: Path) -> InGradcl:
        data = load_file(folder / "data.safetensors")
        inputs: Any = [(name, "input", [], {"shape": "x".join(map(str, x.shape))}) for name, x in data.items()]
        layers: dict[str, ctypes.c_void_p] = {}
        loss: Any = ("loss", "squared_error", [net.layers[-1][0], "target"], {})
        for name, kind, sources, keys in [*inputs, *net.layers, loss]:
            handles = (ctypes.c_void_p * len(sources))(*(layers[source] for source in sources))
            words = " ".join(f"{key}={value}" for key, value in keys.items())
            layers[name] = self.create("layer", kind, name, handles, len(sources), words)
        self.model = self.create("model", self.context, None, ctypes.byref(layers["loss"]), 1, "optimizer=adam")
        self.call("model_load_weights", self.model, str(folder / "weights.safetensors"), 0)
        for name, tensor in data.items():
            self.move("write", name, "y", tensor)
        return self

    def step(self) -> float:
        self.call("model_forward", self.model, None)
        self.call("model_backward", self.model, None)
        self.call("model_update", self.model, ctypes.c_double(LEARNING_RATE))
        return float(self.move("read", "loss", "y", torch.empty(1)))

    def gradient(self, name: str, shape: torch.Size) -> torch.Tensor:
        layer, role = name.split(".")
        return self.move("read", layer, role, torch.empty(shape))


def pytorch_device(build: Path) -> str:
    listed = subprocess.run([build / "gradcl", "devices", "--json"], stdout=subprocess.PIPE, check=True).stdout
    device = next(entry for entry in json.loads(listed) if entry["selected"])
    if device["kind"] == "cpu":
        return "cpu"
    found = pytorch.find_gpu(device["vendor"])
    if not found:
        raise SystemExit(f"this PyTorch cannot use {device['name']}; set PYTHON, or GRADCL_DEVICE to a CPU")
    return found[0]


def work(build: Path, folder: Path, network: str, library: str, task: str) -> None:
    """Memory is the growth of the peak from when the library has started up."""
    net = NETWORKS[network]()
    torch.optim.Adam([torch.zeros(1)])  # imports a great deal, which is no part of a network's cost
    if library == "gradcl":
        os.sched_setaffinity(0, range(os.cpu_count() or 1))  # OpenMP has pinned this thread
    ours = InGradcl(build) if library == "gradcl" else None
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_mib("VmRSS")
    trainer = ours.load(net, folder) if ours else InPytorch(net, folder, library, pytorch_device(build))
    losses, times = [trainer.step()], []
    names = modules_of(net).named_parameters() if task == "compare" else ()
    gradients = {name: trainer.gradient(name, parameter.shape) for name, parameter in names}
    for _ in range(STEPS - 1):
        start = time.perf_counter()
        losses.append(trainer.step())
        times.append(1e3 * (time.perf_counter() - start))
    result = {"losses": losses, "ms": statistics.median(times), "mib": resident_mib("VmHWM") - before}
    torch.save(result | {"gradients": gradients}, folder / "result.pt")


def measure(build: Path, folder: Path, network: str, library: str, task: str) -> Any:
    variables = {"OMP_PROC_BIND": "true", "POCL_AFFINITY": "1"} | (KEEP_MEMORY if task == "time" else {})
    command = [sys.executable, "-B", __file__, "--work", str(build), str(folder), network, library, task]
    subprocess.run(command, check=True, env=os.environ | variables)
    return torch.load(folder / "result.pt")


def differences(ours: Any, theirs: Any) -> tuple[float, float]:
    """The largest of the gradients' relative differences in norm, and of the losses'."""
    errors = [(ours["gradients"][name] - want).norm() / want.norm() for name, want in theirs["gradients"].items()]
    losses = torch.tensor(ours["losses"]) / torch.tensor(theirs["losses"]) - 1
    return float(torch.stack(errors).max()), float(losses.abs().max())


def compare(build: Path, folder: Path, network: str) -> bool:
    torch.manual_seed(1)
    net = NETWORKS[network]()
    save_file(modules_of(net).state_dict(), folder / "weights.safetensors")
    save_file({"x": torch.randn(net.input_shape), "target": torch.rand(net.target_shape)}, folder / "data.safetensors")
    libraries = ("gradcl", "first", "last")
    exact = measure(build, folder, network, "double", "compare")
    compared = [measure(build, folder, network, library, "compare") for library in libraries]
    gradients, losses = zip(*(differences(result, exact) for result in compared), strict=True)
    on_cpu = pytorch_device(build) == "cpu"
    rounds = [[result["ms"] for result in compared]]
    for _ in range(ROUNDS if on_cpu else 0):  # a GPU's speed is steady
        rounds.append([measure(build, folder, network, library, "time")["ms"] for library in libraries])
    ours, first, last = map(min, zip(*rounds, strict=True))
    print(f"{network}: a step takes {ours:.3g} ms; PyTorch's {first:.3g} with channels first and {last:.3g} last")
    print(f"  speed        {min(first, last) / ours:.2f} times the better layout's")
    if on_cpu:
        memory = [measure(build, folder, network, library, "memory")["mib"] for library in libraries]
        print("  peak memory  {:.0f} MiB; PyTorch's {:.0f} and {:.0f}".format(*memory))
    print("  gradients    within {:.1e} of float64's; PyTorch's {:.1e} and {:.1e}".format(*gradients))
    print("  losses       within {:.1e} of float64's; PyTorch's {:.1e} and {:.1e}".format(*losses), flush=True)
    return bool(gradients[0] <= GRADIENT_TOLERANCE and losses[0] <= LOSS_TOLERANCE)


def main(build: str, *networks: str) -> None:
    if set(networks) - set(NETWORKS):
        raise SystemExit(f"the networks are {' and '.join(NETWORKS)}")
    with tempfile.TemporaryDirectory() as folder:
        if not all([compare(Path(build).resolve(), Path(folder), network) for network in networks or NETWORKS]):
            raise SystemExit("gradcl and PyTorch disagree")


if __name__ == "__main__":
    if sys.argv[1] == "--work":
        work(Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:])
    else:
        main(*sys.argv[1:])
