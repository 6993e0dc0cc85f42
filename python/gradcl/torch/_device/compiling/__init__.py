"""The backend of torch.compile. AOTAutograd gives the forward and backward graphs, and each becomes a `Program`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from .programs import Program, signature

MOST_PROGRAMS = 32  # for one graph with dynamic shapes


def compile_graph(module: GraphModule, seen_outputs: int | None) -> Callable[[list[Any]], Any]:
    """The first `seen_outputs` keep PyTorch's layouts. The others are only saved for the backward graph."""
    programs: dict[Any, Program] = {}

    def run(inputs: list[Any]) -> Any:
        key = signature(inputs)
        program = programs.pop(key, None) or Program(module, seen_outputs)
        outputs = program.run(inputs)
        programs[key] = program
        if len(programs) > MOST_PROGRAMS:
            del programs[next(iter(programs))]
        return outputs

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def compile_forward(module: GraphModule, _: Any) -> Callable[[list[Any]], Any]:
    return compile_graph(module, torch._guards.TracingContext.get().fw_metadata.num_forward)


def compile_whole(module: GraphModule, _: Any) -> Callable[[list[Any]], Any]:
    return compile_graph(module, None)


def backend(module: GraphModule, examples: list[Any], **_: Any) -> Any:
    compilers = {"fw_compiler": compile_forward, "bw_compiler": compile_whole, "inference_compiler": compile_whole}
    return aot_autograd(**compilers, partition_fn=min_cut_rematerialization_partition)(module, examples)
