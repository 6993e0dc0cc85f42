"""The process group. With RANK set, this file is a rank's script."""

import copy
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from datetime import timedelta
from functools import partial

import torch
from support import assert_agree, train
from torch import distributed, nn


def model_and_batches():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(4, 4, bias=False), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 4)), torch.randn(
        5, 6, 4
    )


def check_collectives(rank):
    def tensor(*values):
        return torch.tensor(values, dtype=torch.float32, device="gradcl")

    def expect(x, *values):
        assert x.device.type == "gradcl" and x.tolist() == list(values), (x, values)

    x = tensor(rank, 9, rank + 1, 9)
    distributed.all_reduce(x[::2], async_op=True).wait()
    expect(x, 1, 9, 3, 9)
    x, parts = tensor(0, 0), [tensor(0), tensor(0)]
    distributed.all_gather(parts, tensor(rank + 5))
    expect(torch.cat(parts), 5, 6)
    distributed.all_gather_into_tensor(x, tensor(rank + 2))
    expect(x, 2, 3)
    distributed.all_to_all_single(x, tensor(rank, rank + 10))
    expect(x, 10 * rank, 10 * rank + 1)
    distributed.reduce_scatter_tensor(parts[0], tensor(1, rank + 2))
    expect(parts[0], (2, 5)[rank])
    distributed.scatter(parts[0], None if rank else [tensor(7), tensor(8)], 0)
    expect(parts[0], 7 + rank)
    distributed.gather(tensor(rank + 3), parts if rank else None, 1)
    distributed.broadcast(parts[0], 1)
    expect(parts[0], 3)
    if rank:
        assert distributed.recv(x) == 0
        expect(x, 4, 2)
    else:
        distributed.send(tensor(4, 2), 1)
    names = [None, None]
    distributed.all_gather_object(names, f"rank {rank}", distributed.new_group([0, 1]))
    assert names == ["rank 0", "rank 1"]
    distributed.barrier()


def train_together():
    distributed.init_process_group("gradcl")
    rank, (model, batches) = distributed.get_rank(), model_and_batches()
    check_collectives(rank)
    model[0].weight.data += rank  # rank 0's weights are sent to all
    model = nn.SyncBatchNorm.convert_sync_batchnorm(model).to("gradcl")
    for options in ({}, {"device_ids": [0], "find_unused_parameters": True, "gradient_as_bucket_view": True}):
        together = partial(nn.parallel.DistributedDataParallel, **options)
        _, state = train(copy.deepcopy(model), batches.chunk(2, 1)[rank], together)
        assert_agree(state, train(*model_and_batches())[1])
    distributed.destroy_process_group()
    print("the weights agree")


def train_until_killed(path):
    rank, (model, batches) = int(os.environ["RANK"]), model_and_batches()
    distributed.init_process_group("gradcl", f"file://{path}", timedelta(hours=1), 2, rank)
    model = nn.parallel.DistributedDataParallel(model.to("gradcl"))
    train(model, batches)
    if rank:
        os.kill(os.getpid(), signal.SIGKILL)
    train(model, batches)


class Ranks(unittest.TestCase):
    def test_two_ranks_end_as_one_process_does(self):
        torchrun = [sys.executable, "-B", "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        done = subprocess.run([*torchrun, "--nproc-per-node=2", __file__], capture_output=True, text=True, timeout=300)
        self.assertEqual((done.returncode, done.stdout.count("the weights agree")), (0, 2), done.stderr)

    def test_a_killed_rank_gives_the_other_an_error(self):
        """torchrun would stop the survivor itself, so these are started without it."""
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-B", __file__, f"{folder}/store"]
            ranks = [
                subprocess.Popen(command, env=os.environ | {"RANK": rank}, stderr=subprocess.PIPE, text=True)
                for rank in "01"
            ]
            for rank in ranks:
                self.addCleanup(rank.kill)
            messages = [rank.communicate(timeout=300)[1] for rank in ranks]
        self.assertEqual([rank.returncode for rank in ranks], [1, -signal.SIGKILL], messages)
        self.assertRegex(messages[0], "RuntimeError.*(closed|reset) by peer")


if __name__ == "__main__":
    if "RANK" not in os.environ:
        unittest.main()
    elif sys.argv[1:]:
        train_until_killed(sys.argv[1])
    else:
        train_together()
