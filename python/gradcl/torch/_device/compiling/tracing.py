"""Building one gradcl graph from a stretch of ATen calls. The device's own lowerings run on meta tensors, and what they
would launch is added to the graph."""

from __future__ import annotations

import logging
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ...._run import option_texts
from ...._signatures import signature_of
from ..doubles import has_float64
from ..launching import destination, type_name
from ..registry import LOWERINGS, call, has_kernel, is_composite
from .graphs import Graph
from .views import Value, is_whole, memory_order, view_of

aten = torch.ops.aten
logger = logging.getLogger("gradcl.torch.compile")
ALLOCATING = (aten.empty, aten.empty_strided, aten.empty_like, aten.new_empty, aten.new_empty_strided)
COMPOSITE_KEYS = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "CompositeImplicitAutograd")


class Lowering(TorchDispatchMode):
    def __torch_dispatch__(self, op: OpOverload, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        places = [getattr(leaf, "device", leaf) for leaf in tree_leaves((args, kwargs))]
        is_traced = any(isinstance(place, torch.device) and place.type == "meta" for place in places)
        if op.namespace != "aten" or op is aten.view.dtype:
            raise NotImplementedError(f"{op.name()} has no place in a graph")
        # A composite view, such as reshape, may copy.
        is_view = (op.is_view and not is_composite(op)) or op is aten._unsafe_view.default
        if not is_traced or is_view or op.overloadpacket in ALLOCATING:
            return op(*args, **kwargs)
        with self:
            if op is aten.copy_.default:
                return call(aten._copy_from.default, args[1], args[0])
            if op in LOWERINGS:
                return call(op, *args, **kwargs)
            for key in COMPOSITE_KEYS:
                if has_kernel(op.name(), key):
                    return op._op_dk(getattr(torch.DispatchKey, key), *args, **kwargs)
        raise NotImplementedError(f"{op.name()} has no place in a graph")


class Shape(NamedTuple):
    """A tensor in one of a segment's storages."""

    storage: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int  # from the given tensor, or in a new storage
    dtype: torch.dtype


class Segment(NamedTuple):
    """Its storages are those of the given tensors, and then the new ones."""

    graph: Graph
    new: list[Shape]
    places: list[tuple[int, int]]  # each bound value, and its offset in bytes
    bound: list[int]  # and their storages

    def run(self, given: list[Tensor]) -> list[Tensor]:
        device = self.graph.device
        tensors = given + [
            torch.empty_strided(new.sizes, new.strides, dtype=new.dtype, device=device) for new in self.new
        ]
        if any(storage >= len(given) for storage in self.bound):
            is_profiled = logger.isEnabledFor(logging.DEBUG)
            logger.debug("%s", self.graph.run(self.places, [tensors[storage] for storage in self.bound], is_profiled))
        return tensors


def storage_of(x: Tensor) -> int:
    return int(x.untyped_storage()._cdata)


class Tracer:
    def __init__(self, device: torch.device) -> None:
        self.segment = Segment(Graph(device), [], [], [])
        self.twins: dict[int, tuple[int, Tensor]] = {}  # by storage: each kept tensor's position, and its meta tensor
        self.given_count = 0
        self.written: dict[int, tuple[Tensor, Value]] = {}  # by storage

    def twin(self, given: Tensor) -> Tensor:
        """A meta tensor that stands for the next given one."""
        count = given.untyped_storage().nbytes() // given.element_size()
        twin = torch.empty(count, dtype=given.dtype, device="meta").as_strided(
            given.shape, given.stride(), given.storage_offset()
        )
        self.twins[storage_of(twin)] = self.given_count, twin
        self.given_count += 1
        return twin

    def trace(self, op: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("meta"), (args, kwargs))
        destination.graph, before = self, dict(self.written)
        try:
            with Lowering():
                return op(*args, **kwargs)
        except BaseException:
            self.written = before
            raise
        finally:
            destination.graph = None

    def bind(self, value: int, storage: int, offset: int = 0) -> int:
        self.segment.places.append((value, offset))
        self.segment.bound.append(storage)
        return value

    def read(self, x: Tensor) -> int:
        if storage_of(x) in self.written:
            return view_of(*self.written[storage_of(x)], x).number
        if storage_of(x) not in self.twins:
            raise NotImplementedError("a tensor is read before it is written")
        position, twin = self.twins[storage_of(x)]
        offset = x.storage_offset() * x.element_size() - twin.storage_offset() * twin.element_size()
        return self.bind(self.segment.graph.input(x), position, offset)

    def add(self, op: str, inputs: dict[str, Tensor], outputs: dict[str, Tensor], options: dict[str, Any]) -> None:
        """What `launching.run` calls."""
        if "seed" in options:
            raise NotImplementedError("a graph gives all its operators the same seed")
        signature, graph = signature_of(op), self.segment.graph
        if any(x.dtype == torch.float64 for x in (inputs | outputs).values()) and not has_float64(graph.device):
            raise NotImplementedError("the device has no float64")
        keys, stated = option_texts(signature, options), {signature.tensors[name].shape_key for name in inputs}
        for name, y in outputs.items():
            if storage_of(y) in self.twins or not is_whole(y):
                raise NotImplementedError("a graph writes only new tensors, and each as a whole")
            keys[f"{name}.type"], shape_key = type_name(y.dtype), signature.tensors[name].shape_key
            if shape_key and shape_key not in stated:
                keys[shape_key] = "x".join(map(str, y.shape)) or "scalar"
        if op == "join":  # a graph's own takes no other key
            keys = {"axis": keys["axis"]}
        values = graph.add(op, keys, {name: self.read(x) for name, x in inputs.items()}, list(outputs))
        for y, value in zip(outputs.values(), values, strict=True):
            # An alias, since y's own strides may be changed in place.
            self.written[storage_of(y)] = y.as_strided(y.shape, y.stride()), Value(graph, value, y.shape)

    def keep(self, x: Tensor) -> Shape:
        """Makes it outlast the graph. No more tensors are given after this."""
        if storage_of(x) not in self.twins:
            position = self.given_count + len(self.segment.new)
            whole, value = self.written.get(storage_of(x), (None, None))
            if whole is None or value is None:
                whole = x.as_strided([x.untyped_storage().nbytes() // x.element_size()], [1], 0)
            else:
                self.bind(self.segment.graph.output(value.transposed(memory_order(whole)).number), position)
            self.segment.new.append(Shape(position, tuple(whole.shape), whole.stride(), 0, whole.dtype))
            self.twins[storage_of(x)] = position, whole
        position, whole = self.twins[storage_of(x)]
        return Shape(position, tuple(x.shape), x.stride(), x.storage_offset() - whole.storage_offset(), x.dtype)


def tensors_at(shape: Any, storages: list[Tensor]) -> Any:
    """A tensor for a shape, or for each in a list."""
    if not isinstance(shape, Shape):
        return [tensors_at(part, storages) for part in shape] if isinstance(shape, list) else shape
    whole = storages[shape.storage]
    if (whole.shape, whole.stride(), 0) == shape[1:4]:
        return whole
    return whole.as_strided(shape.sizes, shape.strides, whole.storage_offset() + shape.offset)
