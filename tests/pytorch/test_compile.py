"""torch.compile(backend="gradcl")."""

import random
import unittest
from functools import partial
from unittest import mock

import torch
from support import assert_agree, compare_training, on_device
from torch import nn
from torch.nn import functional

compiled = partial(torch.compile, backend="gradcl")


class Compile(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        torch.compiler.reset()

    def test_a_chain_is_one_kernel(self):
        def chain(x, y):
            return torch.cat([(x * 2 + y).relu() - y, x])

        inputs = torch.randn(5, 3), torch.randn(3)
        with self.assertLogs("gradcl.torch.compile", "DEBUG") as logs:
            assert_agree(compiled(chain)(*on_device(inputs)), chain(*inputs))
        self.assertEqual("".join(logs.output).count("elementwise"), 1)
        self.assertNotIn("outside", "".join(logs.output))

    def test_training_with_new_sizes_keeps_statistics_and_layouts(self):
        model = nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(2), nn.Linear(4, 4))
        compare_training(model, [torch.randn(size, 8, 4, 4) for size in (2, 2, 3, 4)], compiled)
        x = torch.randn(2, 8, 4, 4, device="gradcl")
        self.assertTrue(compiled(model[0].to("gradcl"))(x).is_contiguous())

    def test_what_a_graph_lacks_runs_between_graphs(self):
        def mixed(table, places, total):
            rows = functional.embedding(places, table) * 2
            rows[0] += 1
            total.add_(rows.sum())
            return rows.cpu().sum().to(rows.device) + rows, rows[1], table.T, rows.rot90() + 1

        function = compiled(mixed)
        for _ in range(2):
            inputs = torch.randn(4, 3), torch.randint(4, (5,)), torch.zeros(())
            given = on_device(inputs)
            assert_agree((function(*given), given), (mixed(*inputs), inputs))

    def test_a_graph_break_runs_its_operator_eagerly(self):
        def broken(x):
            return x[x > 0].unique() * (x + 1).nonzero().sum().item()

        x = torch.randn(7)
        with mock.patch("torch._dynamo.config.fail_on_recompile_limit_hit", True):
            assert_agree(compiled(broken)(x.to("gradcl")), broken(x))

    def test_numbers_and_sizes_that_come_from_data_are_not_kept(self):
        def function(x, factor):
            return (x[x > 0] * 2).sum() + x * x.argmax().item() + x * factor

        with torch._dynamo.config.patch(capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True):
            whole = compiled(function, fullgraph=True)
            for number, x in enumerate(torch.randn(4, 9)):
                assert_agree(whole(x.to("gradcl"), number / 3), function(x, number / 3))

    def test_views_that_have_to_copy(self):
        def shuffled(x):
            return functional.channel_shuffle(x + 1, 2), torch.bucketize(x, x[0, 0].abs().cumsum(0), out_int32=True)

        x = torch.randn(1, 4, 3)
        assert_agree(compiled(shuffled)(x.to("gradcl")), shuffled(x))

    def test_each_dropout_draws_anew(self):
        function = compiled(lambda x: (functional.dropout(x), functional.dropout(x)))
        masks = [tuple(y.tolist()) for _ in range(2) for y in function(torch.ones(64, device="gradcl"))]
        self.assertEqual(len(set(masks)), 4)

    def test_random_views_of_a_result(self):
        chance = random.Random(1)

        def random_view():
            axis, other, start, step = (
                chance.randrange(3),
                chance.randrange(3),
                chance.randrange(2),
                chance.randint(1, 2),
            )
            return chance.choice(
                (
                    lambda x: x.transpose(axis, other),
                    lambda x: x[(slice(None),) * axis + (slice(min(start, x.shape[axis] - 1), None, step),)],
                    lambda x: x.reshape(x.shape[::-1]),
                    lambda x: x.select(axis, -1).expand(2, -1, -1),
                )
            )

        chains = [[random_view() for _ in range(3)] for _ in range(12)]

        def function(x):
            y = x + 1
            return [third(second(first(y))) + 1 for first, second, third in chains]

        x = torch.randn(4, 6, 2)
        assert_agree(compiled(function, fullgraph=True)(x.to("gradcl")), function(x))


if __name__ == "__main__":
    unittest.main()
