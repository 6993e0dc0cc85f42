"""Float64 on a device that has none. PyTorch uses it in passing, in GradScaler for one. Such tensors are stored as they
should be, and are converted by their bits, so that operators can compute in float32."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

REBIAS = (1023 - 127) << 52
# Denormal floats become 0. Rounding is to the nearest, with ties to even.
NARROW = (
    f"size=bit_and(x,{2**63 - 1});moved=size-{REBIAS};"
    f"rounded=shift_right(moved+{2**28 - 1}+bit_and(shift_right(moved,29),1),29);"
    f"number=where(less(rounded,{1 << 23}),0,minimum(rounded,{0xFF << 23}));"
    f"bits=where(greater(size,{0x7FF << 52}),{0x7FC << 20},number);"
    f"i32(where(less(x,0),bits+{1 << 31},bits))"
)
WIDEN = (
    f"size=bit_and(x,{2**31 - 1});moved=shift_left(i64(size),29)+{REBIAS};"
    f"bits=where(less(size,{1 << 23}),0,where(less(size,{0xFF << 23}),moved,moved+{REBIAS}));"
    "bit_or(bits,shift_left(i64(less(x,0)),63))"
)


def has_float64(device: torch.device) -> bool:
    return bool(torch.gradcl.get_device_properties(device).has_float64)


def run_in_float32(
    run: Callable[..., Any], op: str, inputs: dict[str, Tensor], outputs: dict[str, Tensor], options: dict[str, Any]
) -> None:
    def stand_in(x: Tensor) -> Tensor:
        return x.new_empty(x.shape, dtype=torch.float32) if x.dtype == torch.float64 else x

    if op == "copy" and inputs["x"].dtype == outputs["y"].dtype:
        run(op, {"y": outputs["y"].view(torch.int64)}, x=inputs["x"].view(torch.int64))
        return
    warnings.warn("this gradcl device has no float64, so it computes in float32", RuntimeWarning, stacklevel=1)
    reads, writes = ({name: stand_in(x) for name, x in side.items()} for side in (inputs, outputs))
    for name, x in inputs.items():
        if reads[name] is not x:
            run("elementwise", {"y": reads[name].view(torch.int32)}, x=x.view(torch.int64), function=NARROW)
    options = {key: value.replace("f64", "f32") if isinstance(value, str) else value for key, value in options.items()}
    run(op, writes, **reads, **options)
    for name, y in outputs.items():
        if writes[name] is not y:
            run("elementwise", {"y": y.view(torch.int64)}, x=writes[name].view(torch.int32), function=WIDEN)
