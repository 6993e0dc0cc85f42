"""An FX graph for one set of input shapes: stretches of it are gradcl's graphs, and the nodes between run eagerly."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map_only

from ..launching import empty_in_order
from .tracing import Tracer, logger, tensors_at

aten = torch.ops.aten
Values = dict[Node, Any]
Step = tuple[Callable[[Values], None], list[Node]]  # with the values that it is the last to need


def signature(inputs: list[Any]) -> tuple[Any, ...]:
    return tuple((x.shape, x.stride(), x.dtype, x.device) if isinstance(x, Tensor) else x for x in inputs)


def laid_out_as(x: Any, example: Any) -> Any:
    """With its axes in the order that PyTorch traced."""
    if not isinstance(x, Tensor) or not x.numel():
        return x
    strides = [stride if isinstance(stride, int) else stride.node.hint or 0 for stride in example.stride()]
    order = sorted(reversed(range(x.dim())), key=strides.__getitem__)
    own = [x.stride(axis) for axis in order if x.shape[axis] > 1 and strides[axis]]
    return x if own == sorted(own) else empty_in_order(x, x.shape, order).copy_(x)


def call_node(node: Node, *args: Any, **kwargs: Any) -> Any:
    """Tensors may lie otherwise than PyTorch traced them, so whatever depends on strides is amended."""
    if node.target in (aten.view.default, aten._unsafe_view.default):  # the graph is functional, so a copy will do
        return args[0].reshape(args[1])
    if any(word in str(node.target) for word in ("as_strided", "view_as_complex", "view.dtype")):
        args = (laid_out_as(args[0], node.all_input_nodes[0].meta["val"]), *args[1:])
    return node.target(*args, **kwargs)


def examples_around(node: Node) -> list[Any]:
    return list(tree_leaves([near.meta.get("val") for near in (node, *node.all_input_nodes)]))


def depends_on_data(node: Node) -> bool:
    """Whether it has a number or a size that may change while the inputs' shapes do not."""
    examples = examples_around(node)
    symbolic = [example for example in examples if isinstance(example, Tensor | torch.SymInt)]
    is_real = any(isinstance(example, torch.SymFloat | torch.SymBool) for example in examples)
    return is_real or bool(free_unbacked_symbols(symbolic))


def device_of(node: Node) -> torch.device | None:
    """The gradcl device that all its tensors are on, if there is one."""
    examples = examples_around(node)
    devices = {example.device for example in examples if isinstance(example, Tensor)}
    is_aten = isinstance(node.target, OpOverload) or node.target is operator.getitem
    return devices.pop() if is_aten and [device.type for device in devices] == ["gradcl"] else None


def parts_of(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple | list) else [value]


class Program:
    """Its first run builds it."""

    def __init__(self, module: GraphModule, seen_outputs: int | None) -> None:
        nodes = list(module.graph.nodes)
        self.inputs = [node for node in nodes if node.op == "placeholder"]
        self.constants = {node: operator.attrgetter(node.target)(module) for node in nodes if node.op == "get_attr"}
        self.calls = [node for node in nodes if node.op == "call_function"]
        self.outputs = list(nodes[-1].args[0])
        self.seen = {node for node in self.outputs[:seen_outputs] if isinstance(node, Node)}
        self.steps: list[Step] | None = None

    def run(self, inputs: list[Any]) -> list[Any]:
        values = self.constants | dict(zip(self.inputs, inputs, strict=True))
        inputs.clear()  # so that each is freed after its last use
        if self.steps is None:
            self.steps = Builder(self, values).build()
        else:
            for step, spent in self.steps:
                step(values)
                for node in spent:
                    del values[node]
        return list(map_arg(self.outputs, values.__getitem__))


class Builder:
    def __init__(self, program: Program, values: Values) -> None:
        self.program, self.values = program, values
        self.steps: list[Step] = []
        self.done: set[Node] = set()
        self.tracer: Tracer | None = None
        self.traced: Values = {}  # meta tensors
        self.given: list[Node] = []

    def build(self) -> list[Step]:
        for node in self.program.calls:
            if not self.trace(node):
                self.add_eager_step(node)
        self.end_segment()
        return self.steps

    def evaluate(self, node: Node) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            result = call_node(node, *args, **kwargs)
            return laid_out_as(result, node.meta.get("val")) if is_seen else result

        is_seen = node in self.program.seen
        return function

    def is_needed(self, node: Node) -> bool:
        return not self.done.issuperset(node.users)

    def add_step(self, step: Callable[[Values], None]) -> None:
        step(self.values)
        spent = [node for node in self.values if not self.is_needed(node)]
        for node in spent:
            del self.values[node]
        self.steps.append((step, spent))

    def add_eager_step(self, node: Node) -> None:
        def step(values: Values) -> None:
            args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
            values[node] = function(*args, **kwargs)

        self.end_segment()
        function = self.evaluate(node)
        self.done.add(node)
        self.add_step(step)

    def traced_value(self, node: Node) -> Any:
        if node not in self.traced and self.tracer:
            self.given.append(node)
            self.traced[node] = tree_map_only(Tensor, self.tracer.twin, self.values[node])
        return self.traced[node]

    def trace(self, node: Node) -> bool:
        device = device_of(node)
        is_arithmetic = self.tracer and isinstance(node.meta.get("val"), torch.SymInt)
        if (
            not (device or is_arithmetic)
            or depends_on_data(node)
            or any(map(self.has_host_tensor, node.all_input_nodes))
        ):
            return False
        if device and self.tracer and self.tracer.segment.graph.device != device:
            self.end_segment()
        self.tracer = self.tracer or Tracer(device)
        try:
            self.traced[node] = self.tracer.trace(
                self.evaluate(node), *map_arg((node.args, node.kwargs), self.traced_value)
            )
        except RuntimeError as error:  # if the call is at fault, running it says so
            logger.info("%s runs outside gradcl's graph: %s", node.target, error)
            return False
        self.done.add(node)
        return True

    def has_host_tensor(self, node: Node) -> bool:
        return any(isinstance(leaf, Tensor) and leaf.is_cpu for leaf in tree_leaves(self.values.get(node)))

    def end_segment(self) -> None:
        def step(values: Values) -> None:
            storages = segment.run([x for node in given for x in parts_of(values[node]) if isinstance(x, Tensor)])
            for node, kept in results.items():
                values[node] = tensors_at(kept, storages)

        if not self.tracer:
            return
        segment, given, keep = self.tracer.segment, self.given, self.tracer.keep
        results = {}
        for node, value in self.traced.items():
            if node not in self.values and self.is_needed(node):
                results[node] = tree_map_only(Tensor, keep, list(value) if isinstance(value, tuple) else value)
        self.tracer, self.traced, self.given = None, {}, []
        self.add_step(step)
