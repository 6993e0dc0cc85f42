"""Random numbers."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ..expressions import compute, compute_into, empty_for, is_number
from ..faults import raise_later
from ..launching import require, run, seed_for
from ..registry import lowers, prepare_out

Generator: TypeAlias = torch.Generator | None


def draw(like: Tensor, generator: Generator, distribution: str = "uniform") -> Tensor:
    """float32, or for "bits" uint32."""
    y = like.new_empty(like.numel(), dtype=torch.uint32 if distribution == "bits" else torch.float32)
    return run("random", {"y": y}, distribution=distribution, seed=seed_for(like, generator)).view(like.shape)


def fill_drawn(x: Tensor, generator: Generator, formula: str, distribution: str = "uniform", **operands: Any) -> Tensor:
    """`formula` is of the drawn number u."""
    dtype = torch.float64 if x.dtype == torch.float64 else torch.float32
    return compute_into([x], formula, dtype, u=draw(x, generator, distribution), **operands)


def require_real(x: Tensor) -> None:
    require(
        x.is_floating_point() or x.is_complex(), f"this distribution needs a floating point tensor, but got {x.dtype}"
    )


@lowers("uniform_")
def uniform(x: Tensor, low: float, high: float, generator: Generator) -> Tensor:
    require_real(x)
    require(low <= high, f"uniform_ expects to return a [from, to) range, but found from={low} > to={high}")
    fill_drawn(x, generator, "low + u * (high - low)", low=low, high=high)
    return x.masked_fill_(x >= high, low)  # rounding can reach the end


@lowers("normal_")
def normal(x: Tensor, mean: Any, deviation: Any, generator: Generator) -> Tensor:
    require_real(x)
    require(
        not is_number(deviation) or deviation >= 0,
        f"normal expects std >= 0.0, but found std {deviation if is_number(deviation) else ''}",
    )
    return fill_drawn(x, generator, "mean + u * deviation", "normal", mean=mean, deviation=deviation)


@lowers("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def normal_like(mean: Any, deviation: Any, generator: Generator) -> Tensor:
    return normal(empty_for([mean, deviation], torch.result_type(mean, deviation)), mean, deviation, generator)


@lowers("log_normal_")
def log_normal(x: Tensor, mean: float, deviation: float, generator: Generator) -> Tensor:
    return normal(x, mean, deviation, generator).exp_()


@lowers("exponential_")
def exponential(x: Tensor, rate: float, generator: Generator) -> Tensor:
    require_real(x)
    require(rate > 0, f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    return fill_drawn(x, generator, f"-log1p(-maximum(u, {2**-25})) / rate", rate=rate)


@lowers("cauchy_")
def cauchy(x: Tensor, median: float, scale: float, generator: Generator) -> Tensor:
    require_real(x)
    return fill_drawn(x, generator, f"median + scale * tan({math.pi} * (u - 0.5))", median=median, scale=scale)


@lowers("geometric_")
def geometric(x: Tensor, chance: float, generator: Generator) -> Tensor:
    require(0 < chance < 1, f"geometric_ expects p to be in (0, 1), but got p={chance}")
    return fill_drawn(x, generator, "floor(log1p(-u) / step) + 1", step=math.log1p(-chance))


@lowers("bernoulli_")
def bernoulli(x: Tensor, chance: Any, generator: Generator) -> Tensor:
    if is_number(chance):
        require(0 <= chance <= 1, f"bernoulli_ expects p to be in [0, 1], but got p={chance}")
    else:
        chance = chance.to(x.device)
        raise_later(
            "bernoulli expects p to be in [0, 1]", "logical_not(holds)", holds=((chance >= 0) & (chance <= 1)).all()
        )
    return fill_drawn(x, generator, "less(u, chance)", chance=chance)


lowers("bernoulli.out")(lambda x, generator, out: bernoulli(prepare_out(out, x.shape, out.dtype, True), x, generator))


def whole_words(like: Tensor, generator: Generator) -> Tensor:
    high, low = (draw(like, generator, "bits") for _ in range(2))
    return compute_into(
        [like.new_empty(like.shape, dtype=torch.uint64)], "shift_left(high, 32) + low", torch.uint64, high=high, low=low
    )


@lowers("random_.from")
def whole_numbers(x: Tensor, low: int, end: int | None, generator: Generator) -> Tensor:
    if end is None:
        end = (
            2
            if x.dtype == torch.bool
            else int(2 / torch.finfo(x.dtype).eps) + 1
            if x.is_floating_point()
            else torch.iinfo(x.dtype).max + 1
        )
    require(low < end, f"random_ expects 'from' to be less than 'to', but got from={low} >= to={end}")
    formula = f"i64({'word' if end - low == 2**64 else 'remainder(word, count)'} + low)"
    return compute_into([x], formula, torch.uint64, word=whole_words(x, generator), count=end - low, low=low % 2**64)


lowers("random_.to")(lambda x, end, generator: whole_numbers(x, 0, end, generator))
lowers("random_.default")(lambda x, generator: whole_numbers(x, 0, None, generator))


@lowers("randperm.generator_out")
def permutation(count: int, generator: Generator, out: Tensor) -> Tensor:
    return prepare_out(out, [count], out.dtype, may_resize=True).copy_(whole_words(out, generator).argsort())


@lowers("multinomial")
def multinomial(weights: Tensor, count: int, replaces: bool, generator: Generator) -> Tensor:
    require(
        weights.dim() in (1, 2) and weights.is_floating_point(),
        "multinomial needs floating point weights of 1 or 2 dimensions",
    )
    require(
        count > 0 and (replaces or count <= weights.shape[-1]), f"cannot draw {count} of {weights.shape[-1]} categories"
    )
    holds = ((weights >= 0) & weights.isfinite()).all() & (weights > 0).any(-1).all()
    raise_later(
        "multinomial: the probabilities contain inf, nan or an element < 0, or are all 0",
        "logical_not(holds)",
        holds=holds,
    )
    if replaces and count > 1:
        ends = weights.float().cumsum(-1)
        targets = draw(ends[..., :1].expand(*ends.shape[:-1], count), generator) * ends[..., -1:]
        return torch.searchsorted(ends, targets, right=True).minimum(ends.argmax(-1, keepdim=True))
    waits = exponential(torch.empty_like(weights, dtype=torch.float32), 1, generator)
    return (weights / waits).topk(count).indices


@lowers("native_dropout")
def dropout(x: Tensor, chance: float, is_training: bool | None) -> tuple[Tensor, Tensor]:
    y, kept = torch.empty_like(x), torch.empty_like(x, dtype=torch.bool)
    if is_training is False:
        return y.copy_(x), kept.fill_(True)
    formula = "y1 = greater_equal(u, chance); y = x * where(y1, scale, 0)"
    compute_into(
        [y, kept], formula, x.dtype, x=x, u=draw(x, None), chance=chance, scale=1 / (1 - chance) if chance < 1 else 0
    )
    return y, kept


@lowers("rrelu_with_noise.default")
def random_leaky_relu(
    x: Tensor, slopes: Tensor, low: Any, high: Any, is_training: bool, generator: Generator
) -> Tensor:
    if not is_training:
        return compute("leaky_relu(x, slope)", x=x, slope=(low + high) / 2)
    return x * fill_drawn(slopes, generator, "where(greater(a, 0), 1, low + u * (high - low))", a=x, low=low, high=high)
