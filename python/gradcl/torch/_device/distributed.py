"""The process group `gradcl`: gloo's collectives, on copies in the host's memory."""

from __future__ import annotations

import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils._pytree import tree_leaves, tree_map_only

UPDATING = ("allreduce", "allreduce_coalesced", "broadcast", "reduce")  # their first argument; the others only write it
# As NCCL does, these take any shapes with the right numbers of elements.
FLAT = ("_allgather_base", "all_gather_single", "_reduce_scatter_base", "reduce_scatter_single")
WRITING = (
    *FLAT,
    *("allgather", "allgather_into_tensor_coalesced", "reduce_scatter", "reduce_scatter_tensor_coalesced"),
    *("gather", "scatter", "alltoall", "alltoall_base", "all_to_all_single", "recv", "recv_anysource"),
)


class StagedWork(distributed.Work):
    """The results go back to the device when someone waits for them."""

    def __init__(self, work: distributed.Work, targets: list[Tensor], copies: list[Tensor]) -> None:
        super().__init__()
        self.work, self.targets, self.copies, self.lock = work, targets, copies, threading.Lock()

    def deliver(self) -> list[Tensor]:
        with self.lock:
            for target, copy in zip(self.targets, self.copies, strict=False):
                target.data.copy_(copy)
            self.copies = []
        return self.targets

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        self.work.wait(timeout)
        self.deliver()
        return True

    def is_completed(self) -> bool:
        return bool(self.work.is_completed()) and self.wait()

    def result(self) -> list[Tensor]:
        return self.targets

    def _source_rank(self) -> int:
        return int(self.work._source_rank())

    def get_future(self) -> torch.futures.Future[list[Tensor]]:
        def finish(done: torch.futures.Future[Any]) -> list[Tensor]:
            done.value()  # raises gloo's error
            return self.deliver()

        return self.work.get_future().then(finish)


def staged(name: str) -> Callable[..., StagedWork]:
    def collective(self: StagingGroup, first: Any, *rest: Any, **options: Any) -> StagedWork:
        def stand_in(x: Tensor) -> Tensor:
            return x if x.is_cpu else torch.empty(x.shape, dtype=x.dtype, device="cpu")

        copies = tree_map_only(Tensor, stand_in if name in WRITING else on_host, first)
        arguments = copies, *tree_map_only(Tensor, on_host, rest)
        if name in FLAT:
            arguments = tree_map_only(Tensor, lambda x: x.view(-1), arguments)
        work = getattr(self.gloo, name)(*arguments, **options)
        return StagedWork(work, [] if name == "send" else tree_leaves(first), tree_leaves(copies))

    return collective


def on_host(x: Tensor) -> Tensor:
    return x if x.is_cpu else x.detach().contiguous().cpu()


class StagingGroup(distributed.ProcessGroup):
    def __init__(self, store: distributed.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        gloo = distributed.ProcessGroup.BackendType.GLOO
        self.backend = distributed.ProcessGroupGloo(store, rank, size, timeout)
        self.gloo = distributed.ProcessGroup(store, rank, size)
        for group in (self, self.gloo):  # this group's own serves barriers, and pickled objects
            group._set_default_backend(gloo)
            group._register_backend(torch.device("cpu"), gloo, self.backend)

    def getBackendName(self) -> str:
        return "gradcl"

    def barrier(self, *_: Any, **__: Any) -> distributed.Work:
        return self.backend.barrier()


for name in (*UPDATING, *WRITING, "send"):
    if hasattr(distributed.ProcessGroup, name):  # PyTorch's versions differ
        setattr(StagingGroup, name, staged(name))
