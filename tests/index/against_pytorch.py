"""Operators that read or write indices, against PyTorch and NumPy. Most sums are of whole numbers, and so exact."""

import random
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import gradcl

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from comparing import check, differentiated, draw, main, positions, same, sent_back, sizes, small, stored, tensor

COMBINE = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


@check((5, 3, (7,), None), (300, 70, (4, 3, 50), 0), (3, 8, (30000,), -1))
def embeddings(rows, depth, shape, padding):
    w, indices = small((rows, depth)), np.random.randint(rows, size=shape)
    y, dy, dw = differentiated(lambda a: F.embedding(tensor(indices), a, padding), w, dy=small)
    same(gradcl.embedding(w, indices), y.astype("f4"))
    same(gradcl.embedding_grad(dy, indices, w.shape, padding), dw.astype("f4"))


def lookups(form, index_type, wild):
    """x's shape, the axis, indices, and the flat position that each pick stands for, or -1 if it is out of range."""
    shape = sizes(random.randint(2, 4), 9)
    axis = random.randrange(len(shape))
    depth = random.randint(1, len(shape) - axis) if form == "nd" else 1
    limits = np.array(shape[axis : axis + depth])
    if form == "elements":
        own = tuple(12 if i == axis else random.randint(1, size) for i, size in enumerate(shape))
    else:
        own = (*shape[:axis], 11, depth) if form == "nd" else sizes(random.randint(1, 2))
    reach = limits + 2 * bool(wild)
    indices = np.random.randint(0 if index_type[0] == "u" else -reach, reach, own).astype(index_type)
    if wild:  # in range only if its high bits are lost, or it is read as signed
        indices.flat[0] = {"i8": -(2**32), "u8": 2**64 - 1, "i4": -(2**31), "u4": 2**32 - 1}[index_type]
    exact = indices.astype(object)
    inside = ((exact >= -limits) & (exact < limits)) | (wild == "clamp")
    places = np.clip(np.where(exact < 0, exact + limits, exact), 0, limits - 1).astype(int)
    table = positions(shape)
    if form == "elements":
        sources = np.where(inside, torch.gather(tensor(table), axis, tensor(places)), -1)
    elif form == "axis":
        sources = np.take(np.insert(table, shape[axis], -1, axis), np.where(inside, places, shape[axis]), axis)
    else:
        sources = table[(*np.indices(own[:-1])[:axis], *np.moveaxis(places, -1, 0))]
        sources[~inside.all(-1)] = -1
    return shape, random.choice([axis, axis - len(shape)]), stored(indices), sources


@check(
    ("axis", "f4", "i8", None),
    ("axis", "u8", "u8", "wild"),
    ("elements", "f8", "i4", "clamp"),
    ("elements", "?", "i8", "wild"),
    ("nd", "i2", "i8", "wild"),
    ("nd", "f4", "u4", "clamp"),
)
def gathers(form, dtype, index_type, wild):
    shape, axis, indices, sources = lookups(form, index_type, wild)
    x, dy, options = draw(shape, dtype), small(sources.shape), {"form": form, "clamp": wild == "clamp"}
    same(gradcl.gather(x, indices, axis, **options), np.append(x, np.zeros(1, dtype))[sources])
    same(gradcl.gather_grad(dy, indices, shape, axis, **options), sent_back(dy, sources, shape))


@check(
    ("axis", "replace", "i8", "wild"),
    ("elements", "add", "f4", None),
    ("nd", "multiply", "i4", "clamp"),
    ("nd", "add", "f8", "wild"),
    ("axis", "min", "u8", None),
    ("elements", "max", "f4", "wild"),
)
def scatters(form, combine, dtype, wild):
    """NumPy also applies updates one after another, so even sums of fractions have the same bits."""
    shape, axis, indices, sources = lookups(form, "i8", wild)
    x, updates = draw(shape, dtype), draw(sources.shape, dtype)
    if combine == "max":
        x.flat[::7] = updates.flat[::5] = np.nan
    wanted = np.append(x, np.zeros(1, dtype))
    with np.errstate(invalid="ignore"):
        (np.put if combine == "replace" else COMBINE[combine].at)(wanted, sources.ravel(), updates.ravel())
    y = gradcl.scatter(x, indices, updates, axis, form=form, combine=combine, clamp=wild == "clamp")
    same(y, wanted[:-1].reshape(shape))


@check("replace", "add")
def scatter_gradients(combine):
    x, indices = small((5, 7, 3)), np.random.randint(7, size=(4, 9, 3))
    updates, peer = small(indices.shape), torch.scatter if combine == "replace" else torch.scatter_add
    _, dy, dx, dupdates = differentiated(lambda a, b: peer(a, 1, tensor(indices), b), x, updates, dy=small)
    have = gradcl.scatter_grad(dy, indices, 1, form="elements", combine=combine)
    same(have[0], dx.astype("f4"))
    same(have[1], dupdates.astype("f4"))


@check()
def repeated_indices_give_the_same_bits():
    x, indices, updates = draw((5, 16)), np.random.randint(-5, 5, 50000), draw((50000, 16))
    wanted = x.copy()
    np.add.at(wanted, indices, updates)
    for _ in range(5):
        same(gradcl.scatter(x, indices, updates, combine="add"), wanted)


@check("f4", "?")
def one_hot(dtype):
    classes, axis = random.randint(1, 20), random.randint(-3, 2)
    indices = stored(np.random.randint(-classes - 2, classes + 2, sizes(2, 9)))
    inside = (indices >= -classes) & (indices < classes)
    wanted = F.one_hot(tensor(indices % classes), classes).numpy() * inside[..., None]
    same(gradcl.one_hot(indices, classes, axis, dtype), np.moveaxis(wanted, -1, axis).astype(dtype))


@check(
    ("f4", 30, False), ("f4", 9000, True), ("i8", 300, True), ("f8", 70, False), ("f2", 20, True), ("u1", 600, False)
)
def sorts(dtype, length, descending):
    shape, axis = list(sizes(3, 3)), random.randint(-3, 2)
    shape[axis] = length = random.randint(length // 2, length)
    x, k = draw(shape, dtype), random.randint(1, random.choice([5, length]))
    x.flat[::3] = x.flat[1]
    if dtype[0] == "f":
        x.flat[::2] = np.random.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1], x.size)
    wanted = torch.sort(tensor(x), dim=axis, descending=descending, stable=True)
    top = gradcl.top_k(x, k, axis, smallest=not descending)
    for whole, first, peer in zip(gradcl.sort(x, axis, descending), top, wanted, strict=True):
        same(whole, peer)
        same(first, peer.narrow(axis, 0, k))


@check()
def sort_gradients():
    x = draw((3, 20, 4))
    _, dy, dx = differentiated(lambda a: a.topk(5, 1).values, x)
    same(gradcl.top_k_grad(dy, gradcl.top_k(x, 5, 1)[1], x.shape, 1), dx.astype("f4"))
    _, dy, dx = differentiated(lambda a: a.sort(1).values, x)
    same(gradcl.sort_grad(dy, gradcl.sort(x, 1)[1], 1), dx.astype("f4"))


@check("f4", "?", "i8")
def nonzero(dtype):
    x = small(sizes(random.randint(1, 4), 20), dtype)
    if dtype != "?":
        x.flat[::5], x.flat[::7] = (np.nan, -0.0) if dtype == "f4" else (2**40, 0)
    same(gradcl.nonzero(x), torch.nonzero(tensor(x)))


@check()
def empty_tensors():
    x, none, nothing = small((4, 3)), np.zeros(0, int), np.zeros((0, 3), "f4")
    same(gradcl.gather(x, none), nothing)
    same(gradcl.gather(nothing, np.array([0, -1]), clamp=True), np.zeros((2, 3), "f4"))
    same(gradcl.gather_grad(nothing, none, x.shape), 0 * x)
    same(gradcl.scatter(x, none, nothing), x)
    same(gradcl.sort(nothing, 0)[0], nothing)
    same(gradcl.one_hot(none, 3), nothing)
    same(gradcl.nonzero(nothing), np.zeros((0, 2), int))


main()
