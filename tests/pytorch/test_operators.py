"""What the OpInfo entries do not reach: replays, aliases, promotion, layouts, optimisers and whole layers."""

import random
import unittest
from unittest import mock

import torch
from support import assert_agree, compare, compare_training
from torch import nn
from torch.nn import functional

from gradcl.torch._device import launching


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)


class Replays(Case):
    def test_new_numbers_are_used(self):
        x = torch.rand(3, 4) + 1
        for number in (0.5, 2.0, -0.0, 0.0, 3, 2.0, True):
            compare(lambda x, n=number: (x * n, x**n, x.add(x, alpha=n + 0), x.clone().fill_(n), x.long() + n), x)
            assert_agree(x.to("gradcl") * torch.tensor(number), x * number)

    def test_arguments_that_share_memory(self):
        def overlap(x):
            x[0].add_(x[1])
            x[1].add_(x[1])
            x[:, 0] += x[:, 1]
            x[:, ::2] = x[:, 1::2]
            return x[2:] * x[:2]

        compare(overlap, torch.rand(4, 4))

    def test_the_default_type_is_followed(self):
        self.addCleanup(torch.set_default_dtype, torch.float32)
        for dtype in (torch.float32, torch.float16):
            torch.set_default_dtype(dtype)
            compare(lambda x: x / 2, torch.arange(4))

    def test_in_place_and_out_forms(self):
        def forms(x, y):
            grown, products, places = x.new_empty(0), x.new_empty(3, 6), x.new_empty(0, dtype=torch.int64)
            torch.add(x, y, out=grown)
            torch.mm(x, y, out=products[:, ::2])
            torch.max(x, 1, out=(y[0], places))
            return grown, products[:, ::2], places, x.addmm_(y, y).tril_().cumsum_(0)

        compare(forms, torch.rand(3, 3), torch.rand(3, 3))


class Elementwise(Case):
    def test_random_types_promote_as_on_the_cpu(self):
        chance = random.Random(1)
        types = (torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64)
        for _ in range(10):
            a = torch.randint(1, 5, (3,)).to(chance.choice(types))
            b = chance.choice((3, 2.5, *(torch.randint(1, 5, sizes).to(chance.choice(types)) for sizes in ((), (3,)))))
            compare(chance.choice((torch.add, torch.div, torch.lt)), a, b, tolerance=1e-3)

    def test_random_layouts_give_the_cpus_strides(self):
        chance = random.Random(1)

        def operand():
            order = chance.sample(range(3), 3)
            sizes = [chance.choice((size, size, 1)) for size in (2, 3, 4)]
            return torch.empty_permuted(sizes, order).uniform_()

        for _ in range(20):
            have, want = compare(torch.mul, operand(), operand())
            self.assertEqual(have.squeeze().stride(), want.squeeze().stride())

    def test_numbers_keep_every_digit(self):
        compare(lambda x: (x + (2**40 + 1), x.int() + (2**24 + 1), x.byte() + 255, x.byte() - 3), torch.tensor([1, 2]))
        if torch.gradcl.get_device_properties().has_float64:
            compare(lambda x: (x + 0.1, x.clone().fill_(0.1), x * 1e300), torch.ones(2).double(), tolerance=0)
        compare(lambda x: (x == 0.1, x * 1e5), torch.tensor([0.1, 0.2]).half())

    def test_a_device_without_float64_rounds_it_to_float32(self):
        odd = [0, -0.0, 1 + 2**-24, 1 + 3 * 2**-24, 3.4028235e38, 1e39, -1e300, 1e-50, torch.inf, torch.nan]
        x = torch.cat([torch.tensor(odd, dtype=torch.float64), (torch.randn(99, dtype=torch.float64) * 20).sinh()])
        with mock.patch.object(launching, "has_float64", lambda _: False):
            with self.assertWarnsRegex(RuntimeWarning, "no float64"):
                narrowed, negated = x.to("gradcl").float().cpu(), x.to("gradcl").neg().cpu()
            copied = x.to("gradcl").clone().cpu()
        for have, want in ((narrowed, x.float()), (negated, -x.float().double()), (copied, x)):
            torch.testing.assert_close(have, want, rtol=0, atol=0, equal_nan=True)

    def test_edges_of_functions(self):
        x = torch.tensor([0, -1e-45, 3e-39, 0.3, 0.5, 0.7, -8, torch.inf])
        compare(lambda x: (x.frexp(), x.logit(0.6), x.nextafter(-x).view(torch.int32)), x)

    def test_large_integers_and_many_axes(self):
        compare(lambda x: (x + (2**62 + 1), x.clone().fill_(2**62 + 1), x == 2**53 + 1), torch.tensor([1, 2**53]))
        compare(lambda x: (x * x.transpose(0, 9)).sum(3), torch.rand([2, 1] * 4 + [1, 2]))


class Layers(Case):
    def test_channels_last_is_kept(self):
        model = nn.Sequential(
            nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=2)
        )
        x = torch.randn(2, 4, 6, 6).to(memory_format=torch.channels_last)
        compare_training(model, [x, x])
        self.assertEqual(model(x).stride(), model.to("gradcl")(x.to("gradcl")).stride())

    def test_second_derivatives(self):
        def penalty(x, w):
            y = functional.instance_norm(functional.leaky_relu(functional.conv1d(x, w))).tanh()
            (slopes,) = torch.autograd.grad(y.pow(3).sum(), x, create_graph=True)
            return torch.autograd.grad(slopes.norm(), w)

        compare(penalty, torch.randn(2, 2, 9, requires_grad=True), torch.randn(3, 2, 3, requires_grad=True))

    def test_recurrent_layers(self):
        for kind in (nn.LSTM, nn.GRU):
            compare_training(kind(4, 4), [torch.randn(3, 2, 4)] * 2)

    def test_a_transformer_trains_and_evaluates(self):
        model = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), 1)
        x, padding = torch.randn(2, 5, 16), torch.arange(5) >= torch.tensor([[5], [3]])
        compare_training(model, [x, x])
        with torch.no_grad():
            want = model.eval()(x, src_key_padding_mask=padding)
            have = model.to("gradcl")(x.to("gradcl"), src_key_padding_mask=padding.to("gradcl"))
        assert_agree(have[~padding], want[~padding])

    def test_fused_optimisers(self):
        for kind, options in (
            (torch.optim.Adam, {"weight_decay": 0.1, "amsgrad": True, "maximize": True}),
            (torch.optim.AdamW, {}),
            (torch.optim.Adagrad, {"lr_decay": 0.5}),
            (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ):
            with self.subTest(kind):
                optimizer = lambda weights, kind=kind, options=options: kind(weights, 0.01, fused=True, **options)  # noqa: E731
                compare_training(nn.Linear(4, 4), torch.randn(4, 3, 4), optimizer=optimizer)


if __name__ == "__main__":
    unittest.main()
