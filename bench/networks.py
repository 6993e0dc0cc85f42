"""The networks of the training benchmark as lists of layers, and the same in PyTorch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn


@dataclass
class Network:
    input_shape: tuple[int, ...]
    target_shape: tuple[int, ...]
    layers: list[tuple[str, str, list[str], dict[str, Any]]] = field(default_factory=list)  # name, type, inputs, keys

    def add(self, kind: str, *inputs: str, **parameters: Any) -> str:
        name = f"{kind}{len(self.layers)}"
        self.layers.append((name, kind, list(inputs), parameters))
        return name

    def block(self, kind: str, x: str, channels: int, **window: int) -> str:
        x = self.add(kind, x, kernel_depth=channels, bias_term="false", **window)
        return self.add("relu", self.add("batch_norm", x))


def unet() -> Network:
    """Ronneberger's five levels from 32 channels, padded and with batch normalisation."""
    net = Network((4, 3, 128, 128), (4, 3, 128, 128))

    def level(x: str, channels: int) -> str:
        return net.block(
            "conv", net.block("conv", x, channels, kernel_size=3, padding=1), channels, kernel_size=3, padding=1
        )

    x, skips = "x", []
    for channels in (32, 64, 128, 256):
        skips.append(level(x, channels))
        x = net.add("max_pool", skips[-1])
    x = level(x, 512)
    for channels in (256, 128, 64, 32):
        x = net.add("conv_transpose", x, kernel_depth=channels, kernel_size=2, stride=2)
        x = level(net.add("concat", skips.pop(), x), channels)
    net.add("conv", x, kernel_depth=3, kernel_size=1)
    return net


def dcgan() -> Network:
    """Radford's generator of 64x64 images, fitted to fixed ones."""
    net = Network((32, 100, 1, 1), (32, 3, 64, 64))
    x = net.block("conv_transpose", "x", 512, kernel_size=4)
    for channels in (256, 128, 64):
        x = net.block("conv_transpose", x, channels, kernel_size=4, stride=2, padding=1)
    net.add("tanh", net.add("conv_transpose", x, kernel_depth=3, kernel_size=4, stride=2, padding=1, bias_term="false"))
    return net


NETWORKS = {"U-Net": unet, "DCGAN": dcgan}


def module_for(kind: str, channels: int, keys: dict[str, Any]) -> Any:
    if kind.startswith("conv"):
        window = (keys["kernel_size"], keys.get("stride", 1), keys.get("padding", 0))
        convolution = nn.Conv2d if kind == "conv" else nn.ConvTranspose2d
        return convolution(channels, keys["kernel_depth"], *window, bias="bias_term" not in keys)
    simple = {"relu": nn.ReLU(inplace=True), "tanh": nn.Tanh(), "max_pool": nn.MaxPool2d(2), "concat": nn.Identity()}
    return simple.get(kind) or nn.BatchNorm2d(channels)


def modules_of(net: Network) -> Any:
    modules, channels = nn.ModuleDict(), {"x": net.input_shape[1]}
    for name, kind, inputs, keys in net.layers:
        incoming = sum(channels[source] for source in inputs)
        modules[name] = module_for(kind, incoming, keys)
        channels[name] = keys.get("kernel_depth", incoming)
    return modules


def run_modules(net: Network, modules: Any, x: torch.Tensor) -> torch.Tensor:
    """Drops each tensor after its last use, as a hand-written forward method would."""
    last_user = {source: name for name, _, inputs, _ in net.layers for source in inputs}
    values = {"x": x}
    for name, _, inputs, _ in net.layers:
        given = [values.pop(source) if last_user[source] == name else values[source] for source in inputs]
        values[name] = modules[name](torch.cat(given, 1) if len(given) > 1 else given[0])
    return values[net.layers[-1][0]]
