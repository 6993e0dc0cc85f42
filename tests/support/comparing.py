"""For comparisons with PyTorch that are run as: against_pytorch.py GRADCL [ROUNDS [CHECK...]]

A check runs once for each of its variants in each round, on a random problem that its name and the round seed.
"""

import random
import sys
import zlib

import numpy as np
import torch

CHECKS = []


def check(*variants):
    return lambda function: CHECKS.extend((function, variant) for variant in variants or [()])


def main():
    rounds, names = int(sys.argv[2]) if sys.argv[2:] else 1, sys.argv[3:]
    torch.set_num_threads(1)
    for turn in range(rounds):
        for function, variant in CHECKS:
            if names and function.__name__ not in names:
                continue
            label = f"{function.__name__} {variant} in round {turn}"
            seed = zlib.crc32(label.encode())
            random.seed(seed)
            np.random.seed(seed)
            print(label, flush=True)
            function(*variant if isinstance(variant, tuple) else [variant])
    print("all agree")


def sizes(count, most=6, least=1):
    return tuple(random.randint(least, most) for _ in range(count))


def stored(array):
    """The same values: packed, with channels last, or in a view with gaps and its axes in any order."""
    way = random.randrange(3)
    if way == 0 or array.ndim == 0:
        return array
    if way == 1 and array.ndim > 2:
        return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)
    order = np.random.permutation(array.ndim)
    whole = np.zeros([2 * array.shape[axis] + 1 for axis in order], array.dtype)
    view = whole[(slice(1, None, 2),) * array.ndim].transpose(np.argsort(order))
    view[...] = array
    return view


def draw(shape, dtype="f4"):
    """Integers use all of their bits, and float64 more than float32 has."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return stored(np.array(np.random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)))
    values = np.array(np.random.standard_normal(shape))
    return stored(np.array(values > 0) if dtype.kind == "b" else values.astype(dtype))


def small(shape, dtype="f4"):
    """Whole numbers, which tie often and add up exactly."""
    return stored(np.array(np.random.randint(-4, 5, shape)).astype(dtype))


def tensor(array):
    return torch.from_numpy(np.array(array))


def same(have, wanted):
    np.testing.assert_array_equal(have, np.asarray(wanted), strict=True)


def close(have, wanted, tolerance=1e-5):
    """Relative to each value, and to the largest for those that cancel."""
    wanted = np.asarray(wanted)
    assert have.shape == wanted.shape, (have.shape, wanted.shape)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0.1)
    np.testing.assert_allclose(have, wanted, tolerance, tolerance * largest)


def differentiated(function, *arrays, dy=draw):
    """PyTorch's result in float64, a random dy, and the gradient by each array."""
    inputs = [tensor(array).double().requires_grad_() for array in arrays]
    y = function(*inputs)
    slopes = dy(tuple(y.shape))
    gradients = torch.autograd.grad(y, inputs, tensor(slopes).double(), materialize_grads=True)
    return y.detach().numpy(), slopes, *(gradient.numpy() for gradient in gradients)


def sent_back(dy, sources, shape):
    """The gradient of a copy whose elements come from these flat positions, or from nowhere at -1."""
    dx = np.zeros(np.prod(shape, dtype=int) + 1, dy.dtype)
    np.add.at(dx, sources, dy)
    return dx[:-1].reshape(shape)


def positions(shape):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)
