"""The device as scripts use it: memory, generators, autocast, files, loaders and errors."""

import copy
import io
import os
import pickle
import random
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import torch
from support import assert_agree, run_script
from torch import nn

import gradcl.torch


class Module(unittest.TestCase):
    def test_released_names_are_there(self):
        for name in (Path(__file__).parents[1] / "released/pytorch.txt").read_text().split():
            self.assertTrue(callable(getattr(torch.gradcl, name.removeprefix("torch.gradcl."))), name)

    def test_events_follow_the_work(self):
        start, end = (torch.gradcl.Event(enable_timing=True) for _ in range(2))
        with torch.gradcl.stream(torch.gradcl.Stream()):
            start.record()
            torch.ones(8, device="gradcl").sum()
            end.record()
        self.assertTrue(end.query())
        self.assertGreater(start.elapsed_time(end), 0)


class Memory(unittest.TestCase):
    def setUp(self):
        torch.gradcl.empty_cache()
        self.addCleanup(torch.gradcl.set_per_process_memory_fraction, 1.0)

    def test_tensors_of_random_sizes_and_lives_keep_their_values(self):
        chance, living, before = random.Random(1), {}, torch.gradcl.memory_allocated()
        for number in range(400):
            living[number] = torch.empty(int(2 ** chance.uniform(0, 19)), device="gradcl").fill_(number % 7)
            while len(living) > chance.randint(1, 30):
                number = chance.choice(list(living))
                self.assertTrue((living.pop(number).cpu() == number % 7).all())
        living.clear()
        self.assertEqual(torch.gradcl.memory_allocated(), before)

    def test_memory_is_kept_and_then_given_back(self):
        before = torch.gradcl.memory_reserved()
        address = torch.empty(1 << 24, device="gradcl").data_ptr()
        self.assertGreaterEqual(torch.gradcl.memory_reserved(), 1 << 26)
        self.assertEqual(torch.empty(1 << 24, device="gradcl").data_ptr(), address)
        torch.gradcl.empty_cache()
        self.assertEqual(torch.gradcl.memory_reserved(), before)

    def test_it_frees_its_cache_before_it_reports_that_nothing_is_left(self):
        total = torch.gradcl.mem_get_info()[1]
        torch.gradcl.set_per_process_memory_fraction((torch.gradcl.memory_reserved() + (100 << 20)) / total)
        torch.empty(60 << 20, dtype=torch.uint8, device="gradcl")
        held = torch.empty(80 << 20, dtype=torch.uint8, device="gradcl")
        with self.assertRaisesRegex(torch.OutOfMemoryError, "a tensor needs 83886080 bytes"):
            torch.empty_like(held)
        with self.assertRaisesRegex(torch.OutOfMemoryError, "its largest buffer"):
            held.resize_(1 << 45)
        self.assertEqual(len(held), 80 << 20)

    def test_resizing_keeps_the_elements(self):
        x = torch.arange(4.0, device="gradcl").resize_(1000)
        self.assertEqual(x[:4].tolist(), [0, 1, 2, 3])

    def test_an_upload_takes_the_values_as_they_were(self):
        host = torch.ones(1000)
        x = host.to("gradcl", non_blocking=True)
        host.zero_()
        self.assertEqual(x.sum().item(), 1000)

    def test_copies_take_any_strides_types_and_flags(self):
        host = torch.arange(24.0).view(2, 3, 4)
        x = torch.zeros(4, 3, 4, dtype=torch.int64, device="gradcl")
        x[::2].copy_(torch._neg_view(host).permute(0, 2, 1).contiguous().mT)
        self.assertEqual(x[::2].cpu().tolist(), (-host).tolist())
        self.assertEqual(torch._neg_view(x)[::2].to("cpu", torch.float32).tolist(), host.tolist())
        waves = torch.randn(3, 2, dtype=torch.complex64)
        self.assertTrue(torch.equal(waves.to("gradcl").T.conj().contiguous().cpu(), waves.T.conj()))


class Generators(unittest.TestCase):
    def test_a_seed_or_a_state_gives_the_same_numbers_again(self):
        def draw(**options):
            return [torch.rand(5, device="gradcl", **options).tolist() for _ in range(3)]

        torch.manual_seed(3)
        state, first = torch.gradcl.get_rng_state(), draw()
        self.assertEqual(len(set(map(tuple, first + draw()))), 6)
        torch.manual_seed(3)
        self.assertEqual(draw(), first)
        torch.gradcl.set_rng_state(state)
        self.assertEqual(draw(), first)
        self.assertEqual(draw(generator=torch.Generator("gradcl").manual_seed(3)), first)
        with self.assertRaisesRegex(RuntimeError, "not the state of a gradcl generator"):
            torch.gradcl.set_rng_state(torch.get_rng_state())
        with self.assertRaisesRegex(RuntimeError, "generator of the gradcl device"):
            draw(generator=torch.Generator())

    def test_a_stored_state_keeps_its_meaning(self):
        generator = torch.Generator("gradcl").set_state(torch.tensor([1, 5, 9]).view(torch.uint8))
        self.assertEqual((generator.initial_seed(), generator.get_offset()), (5, 9))

    def test_distributions_have_their_means_and_deviations(self):
        torch.manual_seed(1)
        weights = torch.tensor([1.0, 0, 3], device="gradcl")
        for draw, mean, deviation in (
            (lambda x: x.uniform_(2, 8), 5, 3**0.5),
            (lambda x: x.normal_(1, 2), 1, 2),
            (lambda x: x.exponential_(4), 0.25, 0.25),
            (lambda x: x.bernoulli_(0.2), 0.2, 0.4),
            (lambda x: x.geometric_(0.25), 4, 12**0.5),
            (lambda x: x.random_(-3, 4), 0, 2),
            (lambda x: nn.functional.dropout(x.fill_(1), 0.2), 1, 0.5),
            (lambda x: nn.init.trunc_normal_(x), 0, 0.8796),
            (lambda x: weights.multinomial(len(x), True), 1.5, 0.75**0.5),
            (lambda x: weights.expand(len(x), 3).multinomial(1), 1.5, 0.75**0.5),
        ):
            drawn = draw(torch.empty(40000, device="gradcl")).cpu().double()
            self.assertAlmostEqual(drawn.mean(), mean, delta=deviation / 40)
            self.assertAlmostEqual(drawn.std(), deviation, delta=deviation / 25)
        order = torch.randperm(100, device="gradcl").tolist()
        self.assertNotEqual(order, sorted(order))
        self.assertEqual(sorted(order), list(range(100)))

    def test_checkpointing_drops_the_same_elements_again(self):
        def attend(x):
            return nn.functional.dropout(nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5))

        x, slopes = torch.randn(1, 2, 8, 16, device="gradcl", requires_grad=True), []
        for function in (attend, lambda x: torch.utils.checkpoint.checkpoint(attend, x, use_reentrant=False)):
            torch.manual_seed(1)
            slopes += torch.autograd.grad(function(x).sum(), x)
        self.assertTrue(torch.equal(*slopes))


class Autocast(unittest.TestCase):
    def test_types_and_skipped_steps(self):
        torch.manual_seed(1)
        model, x = nn.Linear(16, 16).to("gradcl"), torch.randn(4, 16, device="gradcl")
        for fused in (False, True):
            optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=fused)
            scaler, moves = torch.amp.GradScaler("gradcl", 2.0**22, backoff_factor=2**-12, growth_interval=2), []
            for _ in range(3):
                before = model.weight.detach().clone()
                optimizer.zero_grad()
                with torch.autocast("gradcl"):
                    y = model(x)
                    loss = nn.functional.mse_loss(y, x)
                scaler.scale(loss).backward()
                scaler.step(optimizer)
                scaler.update()
                moves.append((not torch.equal(before, model.weight), scaler.get_scale()))
            self.assertEqual((y.dtype, loss.dtype), (torch.float16, torch.float32))
            self.assertEqual(moves, [(False, 1024), (True, 1024), (True, 2048)])
        with torch.autocast("gradcl", torch.bfloat16):
            self.assertEqual((model(x).dtype, model(x).softmax(1).dtype), (torch.bfloat16, torch.float32))


class Files(unittest.TestCase):
    def test_checkpoints_load_on_either_device_with_their_sharing(self):
        host = torch.arange(12.0).view(3, 4)
        x, saved = host.to("gradcl"), io.BytesIO()
        torch.save({"whole": x, "part": x.T[1:], "none": x[:0].long(), "weight": nn.Parameter(x.bfloat16())}, saved)
        for place, kind in ((None, "gradcl"), ("cpu", "cpu"), ("gradcl", "gradcl"), ({str(x.device): "cpu"}, "cpu")):
            loaded = torch.load(io.BytesIO(saved.getvalue()), map_location=place)
            self.assertEqual({value.device.type for value in loaded.values()}, {kind})
            loaded["whole"] += 1
            self.assertEqual(loaded["part"].tolist(), (host.T[1:] + 1).tolist())
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saved.pt")
            path.write_bytes(saved.getvalue())
            done = run_script(
                f"import torch; print(torch.load({str(path)!r}, map_location='cpu')['part'].sum().item())"
            )
            self.assertEqual(done.stdout, "54.0\n", done.stderr)
            torch.save(host, path)
            assert_agree(torch.load(path, map_location="gradcl"), host)

    def test_moving_a_model_keeps_its_parameters_and_their_ties(self):
        model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        weight = model[1].weight = model[0].weight
        for device in ("gradcl", "cpu"):
            model.to(device)(torch.ones(2, device=device)).sum().backward()
            self.assertTrue(model[0].weight is weight and model[1].weight is weight)
            self.assertEqual((weight.device.type, weight.grad.device.type), (device, device))

    def test_copies_are_apart_from_their_originals(self):
        model = nn.Linear(2, 3).to("gradcl")
        for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            assert_agree(twin.weight, model.weight.cpu())
            twin.weight.data.zero_()
            self.assertTrue(model.weight.any())


class Processes(unittest.TestCase):
    def test_loaders_with_workers(self):
        data = torch.utils.data.TensorDataset(torch.arange(20.0))
        total = torch.zeros((), device="gradcl")
        for (batch,) in torch.utils.data.DataLoader(data, 4, shuffle=True, num_workers=2, pin_memory=True):
            self.assertTrue(batch.is_pinned())
            total += batch.to("gradcl", non_blocking=True).sum()
        self.assertEqual(total.item(), 190)
        loader = torch.utils.data.DataLoader(data, num_workers=1, collate_fn=lambda _: total + 1, timeout=60)
        with self.assertRaisesRegex(RuntimeError, "forked"):
            next(iter(loader))

    def test_two_devices(self):
        script = """
            import torch, gradcl.torch
            gradcl.torch.register()
            x = torch.ones(2, device="gradcl:0", requires_grad=True)
            with torch.gradcl.device(1):
                y = x.to("gradcl") * torch.full((2,), 3.0, device="gradcl")
            y.sum().backward()
            print(y.device, x.grad.device, x.grad.tolist(), torch.gradcl.current_device())
            x * y
        """
        drivers = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_DEVICES": "pthread pthread", "GRADCL_DEVICE": "0"}
        done = run_script(script, env=os.environ | drivers)
        self.assertEqual(done.stdout, "gradcl:1 gradcl:0 [3.0, 3.0] 0\n", done.stderr)
        self.assertIn("same device, but found gradcl:0 and gradcl:1", done.stderr)

    def test_importing_adds_no_device_and_another_pytorch_is_told_to_rebuild(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "libgradcl_torch-2.9.9.so").touch()
            script = "import torch, gradcl.torch; assert not hasattr(torch, 'gradcl'); gradcl.torch.register()"
            done = run_script(script, env=os.environ | {"GRADCL_TORCH_FOLDER": folder})
        self.assertRegex(done.stderr, r"built for PyTorch 2.9.9, and this is PyTorch .*`./dev install`")

    def test_registering_late_and_leaving_with_work_in_flight(self):
        done = run_script("""
            import torch, gradcl.torch
            torch.ones(2, requires_grad=True).sum().backward()
            gradcl.torch.register()
            x = torch.ones(2, device="gradcl", requires_grad=True)
            (x * 3).sum().backward()
            print(x.grad.tolist())
            (x * 3).sum().backward()
        """)
        self.assertEqual((done.returncode, done.stdout), (0, "[3.0, 3.0]\n"), done.stderr)


class Errors(unittest.TestCase):
    def test_a_missing_operator_is_named_or_runs_on_the_cpu_with_one_warning(self):
        host = torch.eye(3) * 2
        with self.assertRaisesRegex(NotImplementedError, "aten::linalg_inv_ex"):
            host.to("gradcl").inverse()
        with mock.patch.dict(os.environ, GRADCL_TORCH_FALLBACK="1"), warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            for scale in (1, 3):
                assert_agree((host * scale).to("gradcl").inverse(), (host * scale).inverse())
        self.assertEqual([note.category for note in notes], [gradcl.torch.FallbackWarning])

    def test_an_index_out_of_range_is_raised_by_the_next_wait(self):
        table, places = torch.ones(3, 2, device="gradcl"), torch.tensor([0, 3], device="gradcl")
        for read in (
            table.__getitem__,
            lambda i: nn.functional.embedding(i, table),
            lambda i: nn.functional.nll_loss(table.T, i),
        ):
            for _ in range(2):
                read(places)
                with self.assertRaisesRegex(IndexError, "out of range"):
                    torch.gradcl.synchronize()
                read(places // 2).cpu()

    def test_bad_calls_name_their_cause(self):
        x = torch.ones(2, 3, device="gradcl")
        for call, cause in (
            (lambda: x + torch.ones(2, 3), "same device"),
            (lambda: x + x.T, "must match the size"),
            (lambda: x @ x, "cannot be multiplied"),
            (lambda: x @ x.T.half(), "same dtype"),
            (lambda: x.long().mul_(0.5), "can't be cast"),
            (lambda: x[0].add_(x), "broadcast shape"),
            (lambda: x.sum(2), "out of range"),
            (lambda: x.to("gradcl:63"), "no device gradcl:63"),
        ):
            with self.subTest(cause), self.assertRaisesRegex((RuntimeError, IndexError), cause):
                call()


if __name__ == "__main__":
    unittest.main()
