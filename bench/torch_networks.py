"""Ordinary PyTorch training jobs, with nothing of gradcl in them. Each takes a device, and gives a function that trains
for one step and returns the loss. Weights and data come from the CPU's generator, so they are the same everywhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

Step = Callable[[], Tensor]
Wrap = Callable[[Any], Any]  # such as torch.compile
TEXT = (
    "A library of operators is only as useful as the networks that run on it. The kernels are compiled for the device "
    "that is at hand, and are kept for the next run. Training needs each operator's gradient as well, and a place to "
    "keep what the forward pass has worked out. "
)


def descend(loss: Tensor, optimizer: torch.optim.Optimizer) -> Tensor:
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


def resnet18(device: str, wrap: Wrap) -> Step:
    from torchvision import models

    model = wrap(models.resnet18(num_classes=100).to(device))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-4)
    images, labels = torch.randn(16, 3, 224, 224), torch.randint(100, (16,))
    return lambda: descend(functional.cross_entropy(model(images.to(device)), labels.to(device)), optimizer)


def two_convolutions(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(two_convolutions, (3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.up = nn.ModuleList(two_convolutions(2 * width, width) for width in widths[-2::-1])
        self.classify = nn.Conv2d(widths[0], 4, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skips.pop(), grow(x)], 1))
        return self.classify(x)


def unet(device: str, wrap: Wrap) -> Step:
    model = wrap(UNet().to(device))
    optimizer = torch.optim.Adam(model.parameters(), 2e-4)
    images = torch.randn(4, 3, 128, 128)
    labels = (images[:, 0] > 0) + 2 * (images[:, 1] > 0)
    return lambda: descend(functional.cross_entropy(model(images.to(device)), labels.to(device)), optimizer)


def dcgan(device: str, wrap: Wrap) -> Step:
    """With Wasserstein's loss. The penalty needs second derivatives, which a compiled critic would not have."""
    layers: list[nn.Module] = [nn.ConvTranspose2d(64, 256, 4)]
    for inputs, outputs in ((256, 128), (128, 64), (64, 3)):
        layers += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
    generator = wrap(nn.Sequential(*layers, nn.Tanh()).to(device))
    layers = [nn.Conv2d(3, 64, 4, 2, 1), nn.LeakyReLU(0.2)]
    for width in (64, 128):
        layers += [nn.Conv2d(width, 2 * width, 4, 2, 1), nn.InstanceNorm2d(2 * width, affine=True), nn.LeakyReLU(0.2)]
    critic = nn.Sequential(*layers, nn.Conv2d(256, 1, 4)).to(device)
    optimizers = [torch.optim.Adam(net.parameters(), 2e-5, (0.5, 0.9)) for net in (critic, generator)]
    real, noise, share = (
        x.to(device) for x in (torch.rand(32, 3, 32, 32), torch.randn(32, 64, 1, 1), torch.rand(32, 1, 1, 1))
    )

    def step() -> Tensor:
        fake = generator(noise)
        mixed = real.lerp(fake.detach(), share).requires_grad_()
        (slopes,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        penalty = (slopes.flatten(1).norm(dim=1) - 1).square().mean()
        critic.zero_grad()
        loss = descend(critic(fake.detach()).mean() - critic(real).mean() + 10 * penalty, optimizers[0])
        descend(-critic(fake).mean(), optimizers[1])
        return loss

    return step


class Residuals(nn.Module):
    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.pairs = nn.ModuleList(
            nn.Sequential(*(part for gap in (dilation, 1) for part in self.layer(width, taps, gap)))
            for dilation in (1, 3, 5)
        )

    @staticmethod
    def layer(width: int, taps: int, dilation: int) -> Iterable[nn.Module]:
        return nn.LeakyReLU(0.1), weight_norm(nn.Conv1d(width, width, taps, 1, dilation * (taps // 2), dilation))

    def forward(self, x: Tensor) -> Tensor:
        for pair in self.pairs:
            x = x + pair(x)
        return x


class Vocoder(nn.Module):
    """HiFi-GAN's generator, at the size of its V2."""

    def __init__(self) -> None:
        super().__init__()
        stages = list(zip((64, 32, 16, 8), (8, 8, 2, 2), strict=True))
        self.first, self.last = weight_norm(nn.Conv1d(80, 128, 7, 1, 3)), weight_norm(nn.Conv1d(8, 1, 7, 1, 3))
        self.grow = nn.ModuleList(
            weight_norm(nn.ConvTranspose1d(2 * n, n, 2 * rate, rate, rate // 2)) for n, rate in stages
        )
        self.mix = nn.ModuleList(nn.ModuleList(Residuals(n, taps) for taps in (3, 7, 11)) for n, _ in stages)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        for grow, blocks in zip(self.grow, self.mix, strict=True):
            x = grow(functional.leaky_relu(x, 0.1))
            x = sum(block(x) for block in blocks) / len(blocks)
        return self.last(functional.leaky_relu(x)).tanh()


def hifigan(device: str, wrap: Wrap) -> Step:
    model = wrap(Vocoder().to(device))
    optimizer = torch.optim.AdamW(model.parameters(), 2e-4, (0.8, 0.99))
    mel, wave = torch.randn(4, 80, 32).to(device), (torch.arange(4 * 8192) / 20).sin().view(4, 1, -1).to(device) / 2
    return lambda: descend(functional.l1_loss(model(mel), wave), optimizer)


class Distilgpt2:
    """With no dropout, since each device draws its own numbers."""

    def __init__(self, device: str, wrap: Wrap) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        name, rates = "distilbert/distilgpt2", dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), 0.0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, **rates).to(device).train()
        self.forward, self.optimizer = wrap(self.model), torch.optim.AdamW(self.model.parameters(), 2e-5)
        self.tokens = self.tokenizer(TEXT * 10, return_tensors="pt").input_ids[0, :512].view(4, 128).to(device)

    def __call__(self) -> Tensor:
        return descend(self.forward(self.tokens, labels=self.tokens, use_cache=False).loss, self.optimizer)

    def generate(self) -> str:
        prompt = self.tokenizer("The kernels of a network", return_tensors="pt").to(self.model.device)
        return str(self.tokenizer.decode(self.model.eval().generate(**prompt, do_sample=False, max_new_tokens=40)[0]))


JOBS: dict[str, Callable[[str, Wrap], Step]] = {
    "resnet-18": resnet18,
    "u-net": unet,
    "dcgan": dcgan,
    "hifi-gan": hifigan,
    "distilgpt2": Distilgpt2,
}
