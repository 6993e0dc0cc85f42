"""What the functions that move, index and sample add to their operators, with NumPy alone."""

import unittest

import numpy as np

import gradcl
from gradcl import _device

HUGE = np.arange(6, dtype=np.uint64).reshape(2, 3) + np.uint64(2**64 - 7)


def same(have, wanted):
    np.testing.assert_array_equal(np.asarray(have), wanted, strict=True)


class SharedMemory(unittest.TestCase):
    shares_memory = True

    def setUp(self):
        owner = _device.context()
        self.addCleanup(setattr, owner, "shares_memory", owner.shares_memory)
        owner.shares_memory &= self.shares_memory

    def test_types_are_kept(self):
        for x in (HUGE, HUGE % 2 == 0):
            same(gradcl.slice(x, step=-1), x[::-1, ::-1])
            same(gradcl.unfold(x[None], 1), x[None])
            same(gradcl.gather(x, np.array(-1), 1), x[:, -1])
            same(gradcl.fill((), x[1, 1]), np.array(x[1, 1]))
        same(gradcl.pad_axes(HUGE[0], 1, 0, value=2**64 - 1), np.append(np.uint64(2**64 - 1), HUGE[0]))
        same(gradcl.reverse(np.ones(3, "f"), type="f16"), np.ones(3, "f2"))
        same(gradcl.join([np.ones(1, "f2"), np.full(1, 0.1, "f")]), np.array([1, 0.1], "f"))
        self.assertEqual([np.signbit(gradcl.fill(1, zero)[0]) for zero in (0.0, -0.0)], [False, True])

    def test_integers_keep_their_channels_last(self):
        x = np.arange(24).reshape(1, 2, 3, 4).transpose(0, 3, 1, 2)
        self.assertEqual(gradcl.reverse(x, 2).strides[1:], x.strides[1:])

    def test_any_number_of_parts_stays_on_the_device(self):
        whole = gradcl.arange(2**60, 2**60 + 139, on_device=True)
        parts = gradcl.split(whole, 2)
        self.assertEqual([part.shape for part in parts], [(2,)] * 69 + [(1,)])
        joined = gradcl.join(parts[::-1])
        self.assertIsInstance(joined, gradcl.DeviceArray)
        same(joined, np.concatenate(np.split(np.arange(139) + 2**60, range(2, 139, 2))[::-1]))

    def test_nonzero_gives_only_the_rows_that_count(self):
        for x in (np.eye(3, dtype="f"), np.zeros((3, 3), "f")):
            rows = gradcl.nonzero(gradcl.to_device(x))
            self.assertIsInstance(rows, gradcl.DeviceArray)
            same(rows, np.argwhere(x))
            same(gradcl.nonzero(x), np.argwhere(x))
            same(gradcl.gather(x, rows, form="nd"), x[x != 0])

    def test_run_takes_step_as_a_key_where_it_is_one(self):
        same(gradcl.run("slice", x=HUGE, step=(1, 2))["y"], HUGE[:, ::2])
        y = np.zeros((2, 2), np.int64)
        gradcl.run("range", y=y, start=5, step=-2)
        same(y, np.array([[5, 3], [1, -1]]))


class DeviceMemory(SharedMemory):
    """The path that a GPU takes."""

    shares_memory = False


class Errors(unittest.TestCase):
    def test_each_says_what_is_wrong(self):
        x = np.ones((1, 2, 3, 4), "f")
        for message, function, *arguments in (
            ("parts is empty", gradcl.join, []),
            ("part 9 is", gradcl.join, [x] * 9 + [x[0]]),
            ("x1.type is u64", gradcl.join, [x[0, :, :, 0], HUGE]),
            ("must add up to 2", gradcl.split, x, [1, 2], 1),
            ("axis is 4", gradcl.split, x, 1, 4),
            ("start has 2 values", gradcl.slice, x, (0, 1)),
            ("step is 0", gradcl.slice, x, 0, 1, 0),
            ("must name different ones", gradcl.slice, x, 0, 1, 1, (3, -1)),
            ("axes is empty", gradcl.reverse, x, ()),
            ("only 4 axes", gradcl.tile, x, [2] * 5),
            ("a window has 4 taps", gradcl.fold, x[0], (4, 4), 2),
            ("u8 does not hold", gradcl.fill, 3, 256, np.uint8),
            ("step must not be 0", gradcl.arange, 0, 5, 0),
            ("whole numbers", gradcl.gather, x, x),
            ("updates has shape", gradcl.scatter, x, np.zeros(2, int), x),
            ("k is 5", gradcl.top_k, x, 5),
            ("each spatial axis", gradcl.adaptive_avg_pool, x, (1, 2, 3)),
            ("left, top", gradcl.roi_pool, x, np.ones((1, 5), "f"), np.zeros(1, int), 2),
        ):
            with self.subTest(message):
                self.assertRaisesRegex(gradcl.InvalidArgumentError, message, function, *arguments)


if __name__ == "__main__":
    unittest.main()
