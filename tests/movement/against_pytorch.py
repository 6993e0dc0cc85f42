"""Operators that move or make elements, against NumPy and PyTorch. Gradients get whole numbers, so all is exact."""

import random
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import gradcl

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from comparing import check, close, differentiated, draw, main, positions, same, sent_back, sizes, small, tensor


def compare(name, peer, x, *arguments, **options):
    """The peer also moves each element's position, which gives the gradient."""
    y = getattr(gradcl, name)(x, *arguments, **options)
    same(y, peer(x))
    dy = small(y.shape, "f8" if x.dtype == "f8" else "f4")
    shape = [x.shape] if name in ("slice", "tile", "diagonal") else []
    dx = getattr(gradcl, f"{name}_grad")(dy, *shape, *arguments, **options)
    same(dx, sent_back(dy, peer(positions(x.shape) + 1) - 1, x.shape))


@check("f4", "u8", "?")
def slices(dtype):
    x = draw(sizes(random.randint(1, 4), 20, 8), dtype)
    start, stop = ([random.choice([None, random.randint(*ends)]) for _ in x.shape] for ends in ((-22, 3), (-3, 22)))
    step = [random.choice([1, 2, 3, -1, -2]) for _ in x.shape]
    start, stop = zip(*((a, b)[:: np.sign(c)] for a, b, c in zip(start, stop, step, strict=True)), strict=True)
    compare("slice", lambda a: a[tuple(map(slice, start, stop, step))], x, start, stop, step)


@check("f4", "i2")
def reversals_and_tiles(dtype):
    x = draw(sizes(random.randint(2, 5)), dtype)
    axes = random.choice([None, -1, (0, -1)])
    compare("reverse", lambda a: np.flip(a, axes), x, axes)
    repeats = sizes(random.randint(1, x.ndim), 3)
    compare("tile", lambda a: np.tile(a, repeats), x, repeats)


@check(("constant", "i8"), ("replicate", "f2"), ("reflect", "f4"), ("symmetric", "f8"), ("wrap", "u1"))
def pads(mode, dtype):
    """A negative amount crops what has been padded."""
    x = draw(sizes(random.randint(1, 3), 7, 2), dtype)
    before, after, value = sizes(x.ndim, 15, -1), sizes(x.ndim, 15, -1), draw((), dtype)[()]

    def peer(a, value):
        options = {"constant_values": value} if mode == "constant" else {}
        whole = np.pad(a, 15, {"replicate": "edge"}.get(mode, mode), **options)
        return whole[tuple(slice(15 - b, 15 + size + e) for size, b, e in zip(a.shape, before, after, strict=True))]

    y = gradcl.pad_axes(x, before, after, mode, value)
    same(y, peer(x, value))
    dy = small(y.shape)
    same(gradcl.pad_axes_grad(dy, x.shape, before, after, mode), sent_back(dy, peer(positions(x.shape), -1), x.shape))


@check((3, "f4"), (10, "i8"))
def joins(count, dtype):
    shape, axis, lengths = list(sizes(3)), random.randint(-3, 2), sizes(count, 4, 0)
    shape[axis] = sum(lengths)
    whole = draw(shape, dtype)
    parts = np.split(whole, np.cumsum(lengths)[:-1], axis)
    same(gradcl.join(parts, axis), whole)
    for have, wanted in zip(gradcl.split(whole, lengths, axis), parts, strict=True):
        same(have, wanted)


@check(("pixel_major", "i4"), ("channel_major", "f4"))
def blocks(order, dtype):
    factor, (n, c, h, w) = random.randint(2, 3), sizes(4)
    x = draw((n, c * factor**2, h, w), dtype)

    def peer(a):
        if order == "channel_major":
            return F.pixel_shuffle(tensor(a), factor).numpy()
        return a.reshape(n, factor, factor, c, h, w).transpose(0, 3, 4, 1, 5, 2).reshape(n, c, h * factor, w * factor)

    compare("depth_to_space", peer, x, factor, order=order)
    same(gradcl.space_to_depth(peer(x), factor, order=order), x)


@check(0, 1)
def windows(uneven):
    x, window = small((*sizes(2, 4), *sizes(2, 14, 7))), sizes(2, 3)
    options = {"stride": sizes(2, 3), "dilation": sizes(2, 3)}
    begin = sizes(2, 2, 0)
    end = sizes(2, 2, 0) if uneven else begin
    amounts = (begin[1], end[1], begin[0], end[0])
    y, dy, dx = differentiated(lambda a: F.unfold(F.pad(a, amounts), window, **options), x, dy=small)
    same(gradcl.unfold(x, window, pad_begin=begin, pad_end=end, **options), y.astype("f4"))
    same(gradcl.unfold_grad(dy, x.shape, window, pad_begin=begin, pad_end=end, **options), dx.astype("f4"))
    if not uneven:
        wanted = F.fold(tensor(dy), x.shape[2:], window, padding=begin, **options)
        same(gradcl.fold(dy, x.shape[2:], window, pad=begin, **options), wanted)


@check(("f4", True), ("i8", False))
def triangles_and_diagonals(dtype, upper):
    x, offset = draw(sizes(random.randint(2, 4), 9, 3), dtype), random.randint(-2, 2)
    compare("triangle", lambda a: (np.triu if upper else np.tril)(a, offset), x, offset, upper=upper)
    compare("diagonal", lambda a: np.diagonal(a, offset, -2, -1), x, offset)
    rows, columns = np.indices(x.shape[-2:])
    kept = ((columns - rows >= offset - 1) & (columns - rows <= offset + 2)) != upper
    same(gradcl.band(x, offset - 1, offset + 2, value=-7, invert=upper), np.where(kept, x, -7))


@check("f4", "u8")
def constants_and_ranges(dtype):
    shape, value, offset = sizes(2, 40), draw((), dtype)[()], random.randint(-5, 5)
    same(gradcl.fill(shape, value), np.full(shape, value))
    same(gradcl.eye(*shape, offset, np.dtype(dtype)), np.eye(*shape, offset, dtype))
    if dtype == "f4":
        close(gradcl.arange(1.5, -70, -0.3), torch.arange(1.5, -70, -0.3), 1e-6)
    else:
        same(gradcl.arange(2**62 + 1, 2**62 - 500, -7), torch.arange(2**62 + 1, 2**62 - 500, -7, dtype=torch.int64))


@check()
def empty_tensors():
    x, full = np.ones((2, 0, 3), "f4"), small((2, 4, 3))
    same(gradcl.tile(x, (2, 2, 2)), np.tile(x, (2, 2, 2)))
    same(gradcl.reverse(x), x)
    same(gradcl.pad_axes(x, 1, 1, value=np.nan), np.pad(x, 1, constant_values=np.nan))
    same(gradcl.slice(full, 3, 1, axes=1), full[:, 3:1])
    same(gradcl.slice_grad(x, full.shape, 3, 1, axes=1), 0 * full)
    same(gradcl.diagonal(full, 9), np.diagonal(full, 9, 1, 2))
    same(gradcl.arange(5, 2), np.arange(5, 2))


def philox(counter, key):
    """Philox 4x32-10, on whole numbers with their low word first."""
    words, keys = [counter >> 32 * i & 0xFFFFFFFF for i in range(4)], [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [high1 ^ words[1] ^ keys[0], low1, high0 ^ words[3] ^ keys[1], low0]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


@check()
def philox_known_answers():
    """Random123's published vectors: a counter, a key and the result."""
    for line in (
        "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
    ):
        words = np.array([int(word, 16) for word in line.split()], "u4")
        same(gradcl.random_from_state(4, words[:6], "bits")[0], words[6:])
    # The counter carries through three words.
    bits, state = gradcl.random_from_state(201, np.array([2**32 - 9, 2**32 - 1, 2**32 - 1, 5, 6, 7], "u4"), "bits")
    same(bits, np.array([philox((6 << 96) - 9 + i, 7 << 32 | 6) for i in range(51)], "u4").ravel()[:201])
    same(state, np.array([42, 0, 0, 6, 6, 7], "u4"))


@check("first", "last")
def random_numbers(layout):
    shape, seed = (4, *sizes(3, 9)), random.getrandbits(53)
    bits = np.array([philox(i, seed) for i in range(np.prod(shape) // 4)], "u4").reshape(shape)
    uniform = (bits >> 8) / 2**24
    same(gradcl.random(shape, seed, layout=layout), uniform.astype("f4"))
    same(gradcl.dropout(np.ones(shape, "f4"), 0.5, seed, layout=layout), (bits >> 31).astype("f4") * 2)
    radii, angles = np.sqrt(-2 * np.log(uniform.ravel()[::2] + 2**-24)), 2 * np.pi * uniform.ravel()[1::2]
    normal = np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).reshape(shape)
    close(gradcl.random(shape, seed, "normal", scale=3, shift=-1, layout=layout), 3 * normal - 1)


main()
