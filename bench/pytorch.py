"""Time a problem line in PyTorch, with the line's layout in and out."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytorch_dense
import pytorch_movement
import torch
from peers import GPU_QUEUE, SPATIAL, keys_of, median_ms

Shape = list[int]
aten: Any = torch.ops.aten


@dataclass(frozen=True)
class Case:
    """A canonical line, with the shapes that `gradcl explain` inferred. One spatial axis becomes two: 1 x W."""

    op: str
    keys: dict[str, str]
    shapes: dict[str, Shape]
    device: str

    @property
    def rank(self) -> int:
        return len(self.shapes["x"]) - 2

    def per_axis(self, key: str, default: int) -> Shape:
        values = [int(value) for value in self.keys.get(key, str(default)).split(",")]
        values *= self.rank // len(values)
        return [default, *values] if self.rank == 1 else values

    def memory_format(self, last: bool) -> torch.memory_format:
        if not last:
            return torch.contiguous_format
        return torch.channels_last_3d if self.rank == 3 else torch.channels_last

    def tensor(self, name: str, last: bool = False) -> torch.Tensor:
        shape = self.shapes[name]
        dtype = torch.float16 if self.keys.get("type") == "f16" else torch.float32
        values = torch.rand(shape, device=self.device).mul(2).sub(1).to(dtype)
        if len(shape) == 3:
            values = values.unsqueeze(2)
        return values.contiguous(memory_format=self.memory_format(last))


# Given a function that brings an input into the inner layout, and that layout, returns the operation to time.
Inward = Callable[[torch.Tensor], torch.Tensor]
Operation = Callable[[], torch.Tensor]


def convolution(case: Case, x: torch.Tensor, dy: torch.Tensor, inward: Inward) -> Operation:
    w = case.tensor("w")
    bias = case.tensor("bias") if "bias" in case.shapes else None
    geometry = (
        case.per_axis("stride", 1),
        case.per_axis("pad", 0),
        case.per_axis("dilation", 1),
        case.op.startswith("conv_transpose"),
        case.per_axis("output_pad", 0),
        int(case.keys.get("groups", 1)),
    )
    if "grad" not in case.op:
        packed = inward(w)
        return lambda: aten.convolution(inward(x), packed if "weights" in case.keys else w, bias, *geometry)
    if case.op.endswith("grad_input"):
        like_x = inward(x)
        return lambda: aten.convolution_backward(inward(dy), like_x, w, None, *geometry, [True, False, False])[0]
    wanted = [False, True, bias is not None]
    return lambda: aten.convolution_backward(inward(dy), inward(x), w, case.shapes.get("bias"), *geometry, wanted)[1]


def pooling(case: Case, x: torch.Tensor, dy: torch.Tensor, inward: Inward) -> Operation:
    name = f"{case.op[:8]}{max(case.rank, 2)}d"
    window = (case.per_axis("window", 1), case.per_axis("stride", 1), case.per_axis("pad", 0))
    ceil, like_x = "ceil" in case.keys, inward(x)
    if case.op.startswith("avg"):
        options = (*window, ceil, "include_pad" in case.keys, None)
        if case.op == "avg_pool":
            return lambda: getattr(aten, name)(inward(x), *options)
        return lambda: getattr(aten, f"{name}_backward")(inward(dy), like_x, *options)
    geometry = (*window, case.per_axis("dilation", 1), ceil)
    find, send = getattr(aten, f"{name}_with_indices"), getattr(aten, f"{name}_with_indices_backward")
    if case.op == "max_pool":
        return (
            lambda: find(inward(x), *geometry)[0]
            if "indices" in case.keys
            else getattr(aten, name)(inward(x), *geometry)
        )
    winners = find(like_x, *geometry)[1] if "indices" in case.keys else None
    return lambda: send(inward(dy), like_x, *geometry, find(inward(x), *geometry)[1] if winners is None else winners)


def resampling(case: Case, x: torch.Tensor, dy: torch.Tensor, inward: Inward) -> Operation:
    linear = case.keys.get("mode") == "linear"
    name = f"upsample_{('trilinear' if case.rank == 3 else 'bilinear') if linear else 'nearest'}{max(case.rank, 2)}d"
    corners = [case.keys.get("coords") == "align_corners"] if linear else []
    if case.op == "resample":
        return lambda: getattr(aten, name)(inward(x), dy.shape[2:], *corners)
    return lambda: getattr(aten, f"{name}_backward")(inward(dy), dy.shape[2:], x.shape, *corners)


def queued(run: Callable[[], object], device: str) -> Callable[[], None]:
    """GPU_QUEUE runs and a wait. With CUDA they replay from a graph, so that Python's time does not count."""

    def launch() -> None:
        for _ in range(GPU_QUEUE):
            run()

    start: Callable[[], None] = launch
    if device == "cuda":
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            run()  # cuDNN tries its algorithms now
            torch.cuda.synchronize()
            graph.capture_begin()
            launch()
            graph.capture_end()
        start = graph.replay

    def launch_and_wait() -> None:
        start()
        getattr(torch, device).synchronize()

    return launch_and_wait


def time_on(device: str, run: Callable[[], object], seconds: float, best: float) -> float:
    if device == "cpu":
        return median_ms(run, seconds, best)
    return median_ms(queued(run, device), seconds, best * GPU_QUEUE) / GPU_QUEUE


def time_in_layout(case: Case, inner_last: bool, seconds: float, best: float) -> float:
    last = case.keys.get("layout") == "last"
    outer = case.memory_format(last and "grad_weight" not in case.op)
    inner = case.memory_format(inner_last)
    x, dy = case.tensor("x", last), case.tensor("y", last)
    family = convolution if case.op.startswith("conv") else pooling if "pool" in case.op else resampling
    operation = family(case, x, dy, lambda tensor: tensor.contiguous(memory_format=inner))

    def run() -> None:
        operation().contiguous(memory_format=outer)

    return time_on(case.device, run, seconds, best)


def find_gpu(vendor: str, tf32: bool = False) -> tuple[str, str] | None:
    """PyTorch's device type and name for its first GPU, if that is from the OpenCL device's vendor."""
    maker = "Advanced Micro|AMD" if torch.version.hip else "NVIDIA"
    if torch.cuda.is_available() and re.search(maker, vendor):
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = tf32  # gradcl's arithmetic is float32
        return "cuda", torch.cuda.get_device_name()
    if "Intel" in vendor and hasattr(torch, "xpu") and torch.xpu.is_available():
        return "xpu", torch.xpu.get_device_name()
    return None


def time_problem(explained: dict[str, Any], seconds: float, device: str = "cpu") -> float:
    """The faster of computing in the line's layout, and converting to the other one and back."""
    (op, keys), best = keys_of(explained), float("inf")
    if not SPATIAL.match(explained["problem"]):
        kind = pytorch_movement if pytorch_movement.knows(op) else pytorch_dense
        return time_on(device, kind.operation(explained, device), seconds, best)
    tensors = explained["inputs"] | explained["outputs"]
    shapes = {name.removeprefix("d"): tensor["shape"] for name, tensor in tensors.items()}
    case = Case(op, keys, shapes, device)
    with torch.no_grad():
        for inner_last in (True, False):
            best = min(best, time_in_layout(case, inner_last, seconds, best))
    return best
