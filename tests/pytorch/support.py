import copy
import subprocess
import sys
import textwrap

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import gradcl.torch

gradcl.torch.register()


def on_device(value):
    return tree_map_only(torch.Tensor, lambda x: x.detach().to("gradcl").requires_grad_(x.requires_grad), value)


def assert_agree(have, want, tolerance=1e-4):
    for ours, theirs in zip(tree_leaves(have), tree_leaves(want), strict=True):
        if isinstance(theirs, torch.Tensor):
            assert ours.device.type == "gradcl", ours.device
            largest = float(theirs.detach().double().nan_to_num(0, 0, 0).abs().max()) if theirs.numel() else 0
            limits = {"rtol": 0, "atol": tolerance * max(largest, 1e-2) * theirs.is_floating_point()}
            torch.testing.assert_close(ours.cpu(), theirs, equal_nan=True, **limits)
        else:
            assert ours == theirs, (ours, theirs)


def compare(function, *inputs, tolerance=1e-4):
    """Runs it on the CPU and twice on the device, where the second call is a replay. Inputs are compared too."""
    expected = copy.deepcopy(inputs)
    want = function(*expected)
    for _ in range(2):
        given = on_device(inputs)
        have = function(*given)
        assert_agree((have, given), (want, expected), tolerance)
    return have, want


def train(model, batches, wrap=lambda model: model, optimizer=lambda weights: torch.optim.SGD(weights, 0.1)):
    """Gives the losses and the final state."""
    device, forward, descent, losses = next(model.parameters()).device, wrap(model), optimizer(model.parameters()), []
    for batch in batches:
        descent.zero_grad()
        losses.append(tree_leaves(forward(batch.to(device)))[0].square().mean())
        losses[-1].backward()
        descent.step()
    return losses, model.state_dict()


def compare_training(model, batches, wrap=lambda model: model, tolerance=1e-4, **options):
    assert_agree(
        train(copy.deepcopy(model).to("gradcl"), batches, wrap, **options), train(model, batches, **options), tolerance
    )


def run_script(text, **options):
    return subprocess.run(
        [sys.executable, "-B", "-c", textwrap.dedent(text)], capture_output=True, text=True, timeout=120, **options
    )
