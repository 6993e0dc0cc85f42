"""gradcl.torch against PyTorch. It downloads timm/resnet18.a1_in1k."""

import copy
import pickle
import re
import unittest

import torch
import torch.nn.functional as F
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

import gradcl.torch as G

# name, the shapes of its tensors, options
CALLS = [
    ("conv1d", [(2, 4, 9), (6, 2, 4), (6,)], {"padding": "same", "dilation": 3, "groups": 2}),
    ("conv2d", [(3, 9, 8), (5, 3, 3, 2)], {"stride": (2, 1), "padding": [1, 0]}),
    ("conv3d", [(1, 2, 5, 6, 7), (3, 2, 2, 3, 2)], {"padding": "valid"}),
    ("conv_transpose1d", [(2, 4, 9), (4, 3, 5), (3,)], {"stride": 3, "padding": 2, "output_padding": 1}),
    ("conv_transpose2d", [(2, 4, 5, 4), (4, 1, 3, 3)], {"stride": 2, "groups": 2, "dilation": 2}),
    ("conv_transpose3d", [(1, 2, 3, 3, 3), (2, 2, 2, 2, 2)], {"stride": 2}),
    ("max_pool1d", [(3, 11)], {"kernel_size": 3, "return_indices": True}),
    ("max_pool2d", [(2, 3, 9, 8)], {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
    ("max_pool3d", [(1, 2, 6, 7, 5)], {"kernel_size": 2, "dilation": (2, 1, 1), "return_indices": True}),
    ("avg_pool1d", [(2, 3, 10)], {"kernel_size": 3, "padding": 1, "ceil_mode": True}),
    ("avg_pool2d", [(2, 3, 9, 8)], {"kernel_size": 3, "stride": 2, "padding": 1, "count_include_pad": False}),
    ("avg_pool3d", [(1, 2, 4, 5, 6)], {"kernel_size": (2, 2, 3)}),
    ("interpolate", [(2, 3, 7)], {"scale_factor": 1.7, "mode": "linear"}),
    ("interpolate", [(2, 3, 5, 6)], {"size": (9, 4), "mode": "bilinear", "align_corners": True}),
    ("interpolate", [(2, 3, 5, 6)], {"scale_factor": (2.5, 0.5)}),
    ("interpolate", [(2, 3, 5, 6)], {"size": 13, "mode": "nearest-exact"}),
    ("interpolate", [(1, 2, 3, 4, 5)], {"scale_factor": 1.5, "mode": "trilinear", "recompute_scale_factor": True}),
]


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = ((3, 16), (16, 32), (32, 64), (64, 32), (48, 16))
        self.levels = nn.ModuleList(
            nn.Sequential(nn.Conv2d(i, o, 3, padding=1, bias=False), nn.BatchNorm2d(o), nn.ReLU(inplace=True))
            for i, o in sizes
        )
        self.max, self.average = nn.MaxPool2d(2), nn.AvgPool2d(2)
        self.up, self.resize = nn.ConvTranspose2d(64, 32, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear")
        self.last = nn.Conv2d(16, 2, 3, padding=1, padding_mode="reflect")

    def forward(self, x):
        full = self.levels[0](x)
        half = self.levels[1](self.max(full))
        x = self.up(self.levels[2](self.average(half)))
        x = self.resize(self.levels[3](torch.cat([half, x], 1)))
        return self.last(self.levels[4](torch.cat([full, x], 1)))


def results(function, tensors, parameters=()):
    y, *rest = found if isinstance(found := function(*tensors), tuple) else (found,)
    dy = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y.dtype)
    return [y, *rest, *torch.autograd.grad(y, [*tensors, *parameters], dy)]


class Torch(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_functions_and_their_gradients(self):
        for name, shapes, options in CALLS:
            tensors = [torch.randn(shape, requires_grad=True) for shape in shapes]
            ours, theirs = (results(lambda *t, m=m, n=name, o=options: getattr(m, n)(*t, **o), tensors) for m in (G, F))
            torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4, msg=lambda text, n=name: f"{n}: {text}")

    def check_network(self, network, x):
        exact, converted = copy.deepcopy(network).double(), pickle.loads(pickle.dumps(G.convert(network)))
        with torch.profiler.profile() as profile:
            ours = results(converted, [x.requires_grad_()], converted.parameters())
        leftovers = [e.key for e in profile.key_averages() if re.match(r"aten::.*(conv|pool|upsample)", e.key)]
        self.assertEqual(leftovers, [])
        theirs = results(exact, [x.double()], exact.parameters())
        errors = [float(((a - b).norm() / b.norm()).detach()) for a, b in zip(ours, theirs, strict=True)]
        print(f"{type(network).__name__}: output within {errors[0]:.1e}, gradients within {max(errors[1:]):.1e}")
        self.assertLess(errors[0], 1e-4)
        self.assertLess(max(errors), 2e-2)  # rounding flips a few ReLUs

    def test_pretrained_resnet_18(self):
        network = torchvision.models.resnet18().eval()
        network.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
        self.check_network(network, torch.randn(2, 3, 224, 224))

    def test_u_net_in_training(self):
        self.check_network(UNet(), torch.randn(2, 3, 32, 40))

    def test_an_unsupported_option_is_named(self):
        x = torch.ones(1, 1, 5, 5)
        network = nn.Sequential(nn.Conv2d(1, 1, 1), nn.Upsample(scale_factor=2, mode="bicubic"))
        for words, attempt in {
            "divisor_override": lambda: G.avg_pool2d(x, 2, divisor_override=3),
            "antialias": lambda: G.interpolate(x, 3, mode="bilinear", antialias=True),
            "float64": lambda: G.max_pool2d(x.double(), 2),
            "output_size": lambda: G.convert(nn.AdaptiveAvgPool2d(2))(x),
            "layer '1': mode is 'bicubic'": lambda: G.convert(network),
        }.items():
            self.assertRaisesRegex(NotImplementedError, words, attempt)
        self.assertIs(type(network[0]), nn.Conv2d)
        self.assertEqual([type(m).__name__ for m in G.convert(network, strict=False)], ["GradclConv2d", "Upsample"])


if __name__ == "__main__":
    unittest.main()
