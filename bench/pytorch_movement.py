"""PyTorch's form of the operators in suite_movement.txt, on data that is drawn as `gradcl bench` draws its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from peers import Explained, keys_of
from pytorch_dense import Keys, Operation, Tensors, random_tensor

functional: Any = torch.nn.functional


@dataclass
class Case:
    t: Tensors
    keys: Keys
    shapes: dict[str, list[int]]  # a gradient's is under its forward tensor's name
    device: str

    def numbers(self, key: str, default: int, count: int = 1) -> list[int]:
        values = [int(word) for word in self.keys.get(key, str(default)).split(",")]
        return values * count if len(values) == 1 else values

    def number(self, key: str, default: int = 0) -> int:
        return self.numbers(key, default)[0]

    def indices(self, size: int, name: str = "indices") -> torch.Tensor:
        return torch.randint(size, self.shapes[name], device=self.device)


def sliced(c: Case) -> Operation:
    rank = len(c.shapes["x"])
    axes = zip(c.numbers("start", 0, rank), c.numbers("step", 1, rank), c.shapes["y"], strict=True)
    view = tuple(slice(start, start + step * size, step) for start, step, size in axes)
    return lambda: c.t["x"][view].contiguous()


def padded(c: Case) -> Operation:
    ends = list(zip(c.numbers("before", 0), c.numbers("after", 0), strict=True))[2:]
    mode = c.keys.get("mode", "constant").replace("wrap", "circular")
    return partial(functional.pad, c.t["x"], [amount for end in reversed(ends) for amount in end], mode)


def split(c: Case) -> Operation:
    sizes = [shape[c.number("axis")] for name, shape in c.shapes.items() if name != "x"]
    return lambda: [part.contiguous() for part in c.t["x"].split_with_sizes(sizes, c.number("axis"))]


def window(c: Case) -> dict[str, int]:
    return {"kernel_size": c.number("window"), "stride": c.number("stride", 1), "padding": c.number("pad")}


def one_hot(c: Case) -> Operation:
    """Its own one_hot gives 64-bit integers."""
    indices = c.indices(c.number("classes"))[:, None]
    return lambda: torch.zeros(c.shapes["y"], device=c.device).scatter_(1, indices, 1.0)


def gather(c: Case) -> Operation:
    indices = c.indices(c.shapes["x"][c.number("axis")])
    if c.keys["form"] == "nd":
        return partial(c.t["x"].__getitem__, indices.unbind(-1))
    return partial(torch.gather, c.t["x"], c.number("axis"), indices)


def scatter(c: Case) -> Operation:
    add = torch.scatter_add if "form" in c.keys else torch.index_add
    return partial(add, c.t["x"], c.number("axis"), c.indices(c.shapes["x"][c.number("axis")]), c.t["updates"])


def resample(c: Case) -> Operation:
    mode = "bicubic" if c.keys["mode"] == "cubic" else "bilinear"
    return partial(functional.interpolate, c.t["x"], c.shapes["y"][2:], mode=mode, antialias="antialias" in c.keys)


def grid_sample(c: Case, wanted: list[bool] | None = None) -> Operation:
    x, grid = c.t.get("x", torch.empty(c.shapes["x"], device=c.device).uniform_()), 1.1 * c.t["grid"]
    if wanted:
        return partial(torch.ops.aten.grid_sampler_2d_backward, c.t["dy"], x, grid, 0, 0, False, wanted)
    return partial(functional.grid_sample, x, grid, align_corners=False)


def regions(c: Case, name: str, **options: Any) -> Operation:
    import torchvision

    batch, _, height, width = c.shapes["x"]
    corners = 0.8 * torch.rand(c.shapes["regions"]) + torch.tensor([-0.15, -0.15, 0.35, 0.35])
    boxes = [c.indices(batch, "batch_indices")[:, None], (corners * torch.tensor([width, height] * 2)).to(c.device)]
    return partial(getattr(torchvision.ops, name), c.t["x"], torch.cat(boxes, 1), c.shapes["y"][2:], **options)


def cross_entropy(c: Case) -> Operation:
    truth = c.t["target"] if "target" in c.t else c.indices(c.shapes["x"][1], "labels").squeeze(1)
    smoothing = float(c.keys.get("label_smoothing", 0))
    return partial(functional.cross_entropy, c.t["x"], truth, c.t.get("w"), label_smoothing=smoothing)


OPERATIONS: dict[str, Callable[[Case], Operation]] = {
    "slice": sliced,
    "reverse": lambda c: partial(torch.flip, c.t["x"], c.numbers("axes", 0)),
    "tile": lambda c: partial(torch.tile, c.t["x"], c.numbers("repeats", 1)),
    "pad_axes": padded,
    "join": lambda c: partial(torch.cat, list(c.t.values()), c.number("axis")),
    "split": split,
    "space_to_depth": lambda c: partial(functional.pixel_unshuffle, c.t["x"], c.number("factor")),
    "depth_to_space": lambda c: partial(functional.pixel_shuffle, c.t["x"], c.number("factor")),
    "unfold": lambda c: partial(functional.unfold, c.t["x"], **window(c)),
    "fold": lambda c: partial(functional.fold, c.t["x"], c.shapes["y"][2:], **window(c)),
    "band": lambda c: partial(torch.tril, c.t["x"], c.number("highest")),
    "diagonal": lambda c: partial(torch.diagonal, c.t["x"], 0, -2, -1),
    "fill": lambda c: partial(torch.ones, c.shapes["y"], device=c.device),
    "range": lambda c: partial(torch.arange, c.shapes["y"][0], dtype=torch.float32, device=c.device),
    "one_hot": one_hot,
    "embedding": lambda c: partial(functional.embedding, c.indices(c.shapes["w"][0]), c.t["w"]),
    "gather": gather,
    "scatter": scatter,
    "max_unpool": lambda c: partial(
        torch.ops.aten.max_unpool2d, c.t["x"], c.indices(math.prod(c.shapes["y"][2:])), c.shapes["y"][2:]
    ),
    "sort": lambda c: partial(torch.sort, c.t["x"], dim=-1, stable=True),
    "top_k": lambda c: partial(torch.topk, c.t["x"], c.number("k")),
    "nonzero": lambda c: partial(torch.nonzero, torch.rand(c.shapes["x"], device=c.device) < 4 / 7),
    "resample": resample,
    "adaptive_avg_pool": lambda c: partial(functional.adaptive_avg_pool2d, c.t["x"], c.shapes["y"][2:]),
    "adaptive_max_pool": lambda c: partial(functional.adaptive_max_pool2d, c.t["x"], c.shapes["y"][2:]),
    "lp_pool": lambda c: partial(functional.lp_pool2d, c.t["x"], 2, c.number("window"), c.number("stride", 1)),
    "grid_sample": grid_sample,
    "grid_sample_grad_input": partial(grid_sample, wanted=[True, False]),
    "grid_sample_grad_grid": partial(grid_sample, wanted=[False, True]),
    "roi_align": lambda c: regions(c, "roi_align", sampling_ratio=c.number("max_samples"), aligned=True),
    "roi_pool": lambda c: regions(c, "roi_pool"),
    "local_response_norm": lambda c: partial(functional.local_response_norm, c.t["x"], c.number("size")),
    "lp_normalize": lambda c: partial(functional.normalize, c.t["x"], dim=c.number("axes")),
    "mean_variance_norm": lambda c: partial(functional.layer_norm, c.t["x"], c.shapes["x"][c.number("axes") :]),
    "random": lambda c: partial(
        torch.randn if "distribution" in c.keys else torch.rand, c.shapes["y"], device=c.device
    ),
    "dropout": lambda c: partial(functional.dropout, c.t["x"], float(c.keys["probability"])),
    "loss": cross_entropy,
}


def gradient(c: Case, forward: str, name: str) -> Operation:
    """A loss's starts from x, as gradcl's does. The others start from a forward pass that is not timed."""
    leaf = c.t[name] = c.t.get(name, torch.rand(c.shapes[name], device=c.device)).requires_grad_()
    run: Callable[[], Any] = OPERATIONS[forward](c)
    if forward == "loss":
        return lambda: torch.autograd.grad(run(), leaf)
    return partial(torch.autograd.grad, run(), leaf, c.t["dy"], retain_graph=True)


def knows(op: str) -> bool:
    return op.split("_grad")[0] in OPERATIONS


def operation(line: Explained, device: str) -> Operation:
    op, keys = keys_of(line)
    floats = {name: random_tensor(t, device) for name, t in line["inputs"].items() if "f" in t["type"]}
    shapes = {name.removeprefix("d"): t["shape"] for name, t in (line["inputs"] | line["outputs"]).items()}
    case = Case(floats, keys, shapes, device)
    if op in OPERATIONS:
        return OPERATIONS[op](case)
    return gradient(case, op.split("_grad")[0], "w" if op == "embedding_grad" else "x")
