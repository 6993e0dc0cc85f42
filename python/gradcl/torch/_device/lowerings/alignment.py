"""Connectionist temporal classification. Its states are the labels with blanks around them, and it takes a launch for
each frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from ..expressions import compute, compute_into
from ..launching import require
from ..registry import lowers
from .creation import counted
from .indexing import pick

Lengths: TypeAlias = Tensor | Sequence[int]
ADVANCE = (
    "over = leap + allowed; top = maximum(maximum(stay, move), maximum(over, start));"
    "sum = exp(stay - top) + exp(move - top) + exp(over - top) + exp(start - top);"
    "where(is_negative_inf(top), top, top + log(sum) + emitted)"
)


class Lattice(NamedTuple):
    """Each is frames x samples x states, or broadcasts to that. All but the first two are logarithms."""

    labels: Tensor
    is_frame: Tensor
    emitted: Tensor
    may_leap: Tensor  # to this state, over a blank
    ends: Tensor


def logarithm(holds: Tensor, like: Tensor) -> Tensor:
    return holds.to(like.dtype).log()


def lay_lattice(x: Tensor, targets: Tensor, frame_counts: Lengths, label_counts: Lengths, blank: int) -> Lattice:
    frames, lengths = (
        torch.as_tensor(counts, device="cpu").long().view(-1, 1) for counts in (frame_counts, label_counts)
    )
    require(x.dim() == 3 and len(frames) == len(lengths) == x.shape[1], "ctc_loss needs two lengths for each sample")
    require(0 <= blank < x.shape[2], f"blank is {blank}, and there are {x.shape[2]} classes")
    require(0 <= frames.min() <= frames.max() <= len(x), f"input_lengths must be from 0 to {len(x)}")
    longest, room = int(lengths.max()), int(lengths.sum() if targets.dim() == 1 else lengths.max())
    require(lengths.min() >= 0 and room <= targets.shape[-1], "target_lengths do not fit the targets")
    frames, lengths, targets = frames.to(x.device), lengths.to(x.device), targets.to(x.device)
    states, times = counted(x, 2 * longest + 1), counted(x, len(x)).view(-1, 1, 1)
    labels = states.new_full((len(lengths), len(states)), blank)
    if longest:
        places = counted(x, longest)
        listed = targets[:, :longest] if targets.dim() == 2 else pick(targets, 0, lengths.cumsum(0) - lengths + places)
        labels[:, 1::2] = listed.where(places < lengths, blank)
    emitted = x.gather(2, labels.expand(len(x), -1, -1)).where(states <= 2 * lengths, -torch.inf)
    is_end = (times == frames - 1) & (states >= 2 * lengths - 1) & (states <= 2 * lengths)
    return Lattice(labels, times < frames, emitted, logarithm(labels != labels.roll(2, 1), x), logarithm(is_end, x))


def sum_paths(emitted: Tensor, may_leap: Tensor, starts: Tensor) -> Tensor:
    sums = functional.pad(emitted, (2, 0, 0, 0, 1, 0), value=-torch.inf)
    for frame, start in enumerate(starts):
        before = {"stay": sums[frame, :, 2:], "move": sums[frame, :, 1:-1], "leap": sums[frame, :, :-2]}
        operands = {"emitted": emitted[frame], "allowed": may_leap, "start": start, **before}
        compute_into([sums[frame + 1, :, 2:]], ADVANCE, emitted.dtype, **operands)
    return sums[1:, :, 2:]


@lowers("_ctc_loss")
def ctc_loss(
    x: Tensor, targets: Tensor, frames: Lengths, lengths: Lengths, blank: int, _: bool
) -> tuple[Tensor, Tensor]:
    lattice = lay_lattice(x, targets, frames, lengths, blank)
    starts = torch.full_like(lattice.emitted, -torch.inf)
    starts[0, :, :2] = 0
    forward = sum_paths(lattice.emitted, lattice.may_leap, starts)
    is_empty = ~lattice.is_frame[0, :, 0] & (lattice.labels == blank).all(1)
    return -(forward + lattice.ends).logsumexp((0, 2)).masked_fill(is_empty, 0), forward.transpose(0, 1).contiguous()


@lowers("_ctc_loss_backward")
def ctc_loss_backward(
    dy: Tensor,
    x: Tensor,
    targets: Tensor,
    frames: Lengths,
    lengths: Lengths,
    loss: Tensor,
    forward: Tensor,
    blank: int,
    drops_infinite: bool,
) -> Tensor:
    labels, is_frame, emitted, may_leap, ends = lay_lattice(x, targets, frames, lengths, blank)
    backward = sum_paths(emitted.flip(0, 2), may_leap.roll(-2, 1).flip(1), ends.flip(0, 2)).flip(0, 2)
    operands = {"forward": forward.transpose(0, 1), "backward": backward, "emitted": emitted, "loss": loss[:, None]}
    shares = compute("where(is_negative_inf(emitted), 0, exp(forward + backward - emitted + loss))", **operands)
    counts = is_frame & ~(loss.isinf() & drops_infinite)[:, None]
    used = torch.zeros_like(x).scatter_add(2, labels.expand_as(shares), shares)
    formula = "where(counts, (exp(x) - used + (loss - loss)) * dy, 0)"  # NaN where no path exists
    return compute(formula, raw=["counts"], x=x, used=used, loss=loss[:, None], dy=dy[:, None], counts=counts)
