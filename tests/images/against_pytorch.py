"""Grids, regions, filters, pooling, normalisation and cross-entropy, against PyTorch and torchvision in float64."""

import random
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torchvision import ops

import gradcl

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from comparing import check, close, differentiated, draw, main, same, sizes, small, stored, tensor


def image(rank=2, most=12, least=1, values=draw):
    return values((random.randint(1, 2), random.choice([1, 3, 17]), *sizes(rank, most, least)))


@check(
    ("linear", "zero", False, 2),
    ("linear", "reflect", True, 3),
    ("nearest", "border", False, 1),
    ("cubic", "reflect", False, 2),
    ("cubic", "border", True, 2),
)
def grids(mode, outside, align_corners, rank):
    x = image(rank, 9)
    grid = stored(np.random.uniform(-2.5, 2.5, (len(x), *sizes(rank, 8), rank)).astype("f4") * np.float32(0.7))
    names = {"linear": "bilinear", "cubic": "bicubic", "zero": "zeros", "reflect": "reflection"}

    def peer(a, g):
        if rank == 1:  # PyTorch has none, so it reads the middle of one row
            a, g = a[:, :, None], F.pad(g[:, None], (0, 1))
        y = F.grid_sample(a, g, names.get(mode, mode), names.get(outside, outside), align_corners)
        return y[:, :, 0] if rank == 1 else y

    y, dy, dx, dgrid = differentiated(peer, x, grid)
    options = {"mode": mode, "outside": outside, "align_corners": align_corners}
    close(gradcl.grid_sample(x, grid, **options), y)
    close(gradcl.grid_sample_grad_input(dy, grid, x.shape, **options), dx)
    close(gradcl.grid_sample_grad_grid(dy, x, grid, **options), dgrid, 1e-4)


def regions_in(x, scales):
    """Some reach outside, and the first is under a pixel wide."""
    count = random.randint(2, 6)
    starts, extents = np.random.uniform(-0.3, 0.9, (count, 2)), np.random.uniform(0, 0.8, (count, 2))
    extents[0] /= 20
    regions = np.hstack([starts, starts + extents]) * np.tile(np.divide(x.shape[:1:-1], scales), 2)
    return stored(regions.astype("f4")), np.random.randint(-len(x), len(x), count)


def boxes(x, regions, batch):
    return tensor(np.column_stack([batch % len(x), regions]))


@check((True, 0), (False, 2))
def roi_align(aligned, samples):
    x, size, scale = image(), sizes(2, 4), random.choice([1, 0.25])
    regions, batch = regions_in(x, scale)
    options = {"height_scale": scale, "width_scale": scale} | ({} if aligned else {"input_offset": 0, "min_size": 1})
    options |= {"min_samples": samples, "max_samples": samples} if samples else {}
    y, dy, dx = differentiated(lambda a: ops.roi_align(a, boxes(x, regions, batch), size, scale, samples, aligned), x)
    close(gradcl.roi_align(x, regions, batch, size, **options), y)
    close(gradcl.roi_align_grad_input(dy, x.shape, regions, batch, **options), dx)


@check(
    {"input_offset": 0, "min_size": 1},
    {"maximum": True, "align_corners": True, "output_offset": 0, "outside_value": -9},
    {"mode": "nearest", "outside_value": 2},
)
def roi_align_beyond_torchvision(options):
    """The manual's definition, on PyTorch's grid_sample. A sample number out of range gives 0."""
    x, size, samples, scales = image(least=3), sizes(2, 4), random.randint(2, 3), (0.5, 0.25)
    regions, batch = regions_in(x, scales)
    batch[-1] = len(x)

    def one_region(a, corners):
        places = []
        for i, (bins, pixels) in enumerate(zip(size[::-1], x.shape[:1:-1], strict=True)):
            start, end = corners[i::2] * scales[i]
            numbers = torch.arange(bins * samples).double() - options.get("output_offset", -0.5)
            fractions = numbers / (bins * samples - options.get("align_corners", 0))
            u = start - options.get("input_offset", 0.5) + fractions * (end - start).clamp(options.get("min_size", 0))
            places.append((2 * u + 1) / pixels - 1)
        grid = torch.stack(torch.meshgrid(*places, indexing="xy"), -1)
        values = F.grid_sample(a[None], grid[None], options.get("mode", "bilinear"), "border", False)
        inside = (grid.abs() <= 1 + 1 / torch.tensor(x.shape[:1:-1])).all(-1)
        pool = F.max_pool2d if "maximum" in options else F.avg_pool2d
        return pool(values.where(inside, options.get("outside_value", 0)), samples)

    def peer(a, r):
        return torch.cat([one_region(a[n % len(a)], own) * int(n < len(a)) for n, own in zip(batch, r, strict=True)])

    y, dy, dx, dregions = differentiated(peer, x, regions)
    keys = options | {"width_scale": 0.5, "height_scale": 0.25, "min_samples": samples, "max_samples": samples}
    close(gradcl.roi_align(x, regions, batch, size, **keys), y)
    close(gradcl.roi_align_grad_input(dy, x, regions, batch, **keys), dx)
    close(gradcl.roi_align_grad_regions(dy, x, regions, batch, **keys), dregions, 1e-4)


@check()
def roi_pool():
    """With these bins, torchvision's floating-point edges are exact."""
    x, size, scale = image(values=small), (random.choice([1, 2, 4]), 2), random.choice([1, 0.25])
    regions, batch = regions_in(x, scale)
    y, dy, dx = differentiated(lambda a: ops.roi_pool(a, boxes(x, regions, batch), size, scale), x, dy=small)
    have, indices = gradcl.roi_pool_with_indices(x, regions, batch, size, height_scale=scale, width_scale=scale)
    same(have, y.astype("f4"))
    same(gradcl.roi_pool_grad(dy, indices, x.shape), dx.astype("f4"))
    same(gradcl.roi_pool(x, regions[:0], batch[:0], size), have[:0])


@check(("cubic", False, False), ("cubic", False, True), ("linear", True, False), ("cubic", True, False))
def filters(mode, antialias, align_corners):
    x, size = image(most=30, least=2), sizes(2, 20, 2)
    options = {"mode": mode, "coords": "align_corners" if align_corners else "half_pixel"}
    options |= {"antialias": True, "exclude_outside": True, "cubic_slope": -0.5} if antialias else {}
    y, dy, dx = differentiated(lambda a: F.interpolate(a, size, None, f"bi{mode}", align_corners, None, antialias), x)
    close(gradcl.resample(x, y.shape, **options), y)
    close(gradcl.resample_grad(dy, x.shape, **options), dx)


@check()
def antialiasing_with_aligned_corners():
    """ONNX's definition, since PyTorch's leaves the corners."""
    x, outputs = draw((3, 23)), random.randint(1, 9)
    weights = np.maximum(1 - np.abs(np.arange(23)[:, None] - np.linspace(0, 22, outputs)) * outputs / 23, 0)
    y = gradcl.resample(x, (3, outputs), mode="linear", coords="align_corners", antialias=True, exclude_outside=True)
    close(y, x @ weights / weights.sum(0))


@check(1, 2, 3)
def adaptive_pools(rank):
    x, size = image(rank, values=small), sizes(rank, 9)
    y, dy, dx = differentiated(lambda a: getattr(F, f"adaptive_avg_pool{rank}d")(a, size), x)
    close(gradcl.adaptive_avg_pool(x, size), y)
    close(gradcl.adaptive_avg_pool_grad(dy, x.shape), dx)
    x[(0, 0, *[-1] * rank)] = np.nan  # only one, since of several PyTorch picks the last
    peer = getattr(F, f"adaptive_max_pool{rank}d")
    y, dy, dx = differentiated(lambda a: peer(a, size), x, dy=small)
    scope = "tensor" if rank == 1 else "plane"
    have, indices = gradcl.adaptive_max_pool_with_indices(x, size, index_scope=scope)
    same(have, y.astype("f4"))
    same(indices % x[0, 0].size, peer(tensor(x), size, True)[1])
    same(gradcl.adaptive_max_pool_grad(dy, indices, x.shape, index_scope=scope), dx.astype("f4"))


@check("plane", "tensor")
def unpooling(scope):
    whole = image(least=3)
    x, indices = (a.numpy() for a in F.max_pool2d(tensor(whole), 3, 2, return_indices=True))
    y, dy, dx = differentiated(lambda a: F.max_unpool2d(a, tensor(indices), 3, 2, output_size=whole.shape), x)
    if scope == "tensor":
        indices = indices + whole[0, 0].size * np.arange(x[..., 0, 0].size).reshape(*x.shape[:2], 1, 1)
    same(gradcl.max_unpool(x, indices, whole.shape[2:], index_scope=scope), y.astype("f4"))
    same(gradcl.max_unpool_grad(dy, indices, index_scope=scope), dx.astype("f4"))
    wild = np.random.choice([-1, whole.size], x.shape)
    same(gradcl.max_unpool(x, wild, whole.shape[2:], index_scope=scope), np.zeros_like(whole))
    same(gradcl.max_unpool_grad(dy, wild, index_scope=scope), np.zeros_like(x))


@check((2, False), (1.5, True))
def lp_pools(power, ceil):
    """PyTorch's takes no magnitudes, padding or dilation, so it gets them by other means."""
    x, window, stride = image(least=6), sizes(2, 3), sizes(2, 3)
    options = {"stride": stride} | ({"ceil": True} if ceil else {"pad": 1, "dilation": 2})

    def peer(a):
        if not ceil:
            ones = torch.ones(a.shape[1], 1, *window).double()
            return F.conv2d(a * a, ones, None, stride, 1, 2, a.shape[1]).clamp(1e-300).sqrt()
        counts = F.max_pool2d(a, window, stride, ceil_mode=True).shape
        return F.lp_pool2d(F.pad(a.abs(), (0, 3, 0, 3), value=1e-100), power, window, stride)[
            ..., : counts[2], : counts[3]
        ]

    y, dy, dx = differentiated(peer, x)
    close(gradcl.lp_pool(x, window, power, **options), y)
    close(gradcl.lp_pool_grad(dy, x, window, power, **options), dx)


@check((2, 1e-12), (3, 2.0))
def lp_normalization(power, epsilon):
    x, axes = image(least=2), random.choice([-1, (2, 3), (0, 2)])
    x[0, 0] = 0 if epsilon > 1 else x[0, 0]
    y, dy, dx = differentiated(lambda a: F.normalize(a, power, axes, epsilon), x)
    close(gradcl.lp_normalize(x, axes, power, epsilon=epsilon), y)
    close(gradcl.lp_normalize_grad(dy, x, axes, power, epsilon=epsilon), dx)


@check("both", "mean", "squares")
def mean_variance_normalization(moments):
    x, axes = image(least=3), random.choice([(0, 2, 3), (-1,), None])

    def peer(a):
        a = a if moments == "squares" else a - a.mean(axes, keepdim=True)
        return a if moments == "mean" else a / (a.square().mean(axes, keepdim=True) + 0.01).sqrt()

    y, dy, dx = differentiated(peer, x)
    close(gradcl.mean_variance_norm(x, axes, moments=moments, epsilon=0.01), y)
    close(gradcl.mean_variance_norm_grad(dy, x, axes, moments=moments, epsilon=0.01), dx)


@check((5, False), (4, False), (3, True))
def local_responses(size, spatial):
    x, options = draw((2, *sizes(3, 9, 3))), {"alpha": 0.8, "beta": 0.6, "shift": 1.5, "spatial": spatial}

    def peer(a):
        if spatial:
            return a / (1.5 + 0.8 * F.avg_pool2d(a * a, size, 1, size // 2)) ** 0.6
        return F.local_response_norm(a.flip(1), size, 0.8, 0.6, 1.5).flip(1)  # an even window leans the other way

    y, dy, dx = differentiated(peer, x)
    close(gradcl.local_response_norm(x, size, **options), y)
    close(gradcl.local_response_norm_grad(dy, x, size, **options), dx)


@check((False, True, 0.2, "mean"), (False, False, 0.1, "none"), (True, True, 0.1, "mean"), (True, False, 0, "sum"))
def cross_entropy(soft, weighted, smoothing, reduction):
    x = draw((5, *sizes(random.randint(1, 3), 7, 2)))
    w = np.random.uniform(0.1, 2, x.shape[1]).astype("f4") if weighted else None
    target = np.abs(draw(x.shape)) if soft else np.random.randint(x.shape[1], size=x[:, :1].shape)
    if not soft:
        target.flat[::4] = -100
    truth = tensor(target).double() if soft else tensor(target)[:, 0]
    options = {"reduction": reduction, "label_smoothing": smoothing}

    def peer(a):
        y = F.cross_entropy(a, truth, tensor(w).double() if weighted else None, **options)
        return y[:, None] if reduction == "none" else y

    y, dy, dx = differentiated(peer, x)
    close(gradcl.loss(x, target, "cross_entropy", w=w, soft_targets=soft, **options), y)
    close(gradcl.loss_grad(x, target, "cross_entropy", dy, w=w, soft_targets=soft, **options), dx)


main()
