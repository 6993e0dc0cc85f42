"""PyTorch's OpInfo entries on the device, against the CPU: `./dev test opinfo [--all | PATTERN]`.

An entry passes if every sample agrees, with its gradients and its in-place and `out=` forms. One that needs a missing
operator lowers the share that passes. A wrong answer, or any other error, fails the run.
"""

import argparse
import collections
import random
import re
import sys
import traceback
import warnings
from functools import partial
from itertools import product

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

import gradcl.torch

SAMPLE, SAMPLES_OF_EACH = 24, 3
REQUIRED_SHARE = 0.8
LEFT_OUT = {
    "linear algebra": r"linalg\..*|cholesky.*|.*svd.*|pca_lowrank|qr|lu(_.*)?"
    "|geqrf|ormqr|pinverse|logdet|matrix_exp|triangular_solve",
    "transforms": r"fft\..*|i?stft",
    "special functions": r"special\..*|.*gamma.*|i0",
    "sparse": r"sparse\..*|to_sparse",
    "complex": r"c(float|double|half)|complex|polar|view_as_complex",
    "random": r"rand.*|bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal.*|uniform"
    "|.*dropout.*|.*rrelu|.*fractional_max_pool.*",
    "uninitialised": r"(new_)?empty.*|resize_|resize_as_",
    "CUDA's alone": r"jiterator.*",
}


def name_of(entry):
    return ".".join(filter(None, (entry.name, entry.variant_test_name)))


def counts(entry):
    return torch.float32 in entry.supported_dtypes("cpu") and not re.fullmatch(
        "|".join(LEFT_OUT.values()), name_of(entry)
    )


def moved(value, device):
    """A copy with the same strides and storage offset, since some samples read past their own elements."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return device
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided:
        raise NotImplementedError("a sparse tensor")
    whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).to(device, copy=True)
    return whole.as_strided(value.shape, value.stride(), value.storage_offset()).requires_grad_(value.requires_grad)


def in_float64(value):
    is_real = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.double().requires_grad_(value.requires_grad) if is_real else value


def arguments(entry, sample, device):
    x, args, kwargs = tree_map(lambda value: moved(value, device), (sample.input, sample.args, sample.kwargs))
    return x, sample.args if entry.name == "tensor_split" else args, kwargs  # PyTorch wants those indices on the CPU


@torch.no_grad()
def in_place(entry, sample, device):
    x, args, kwargs = arguments(entry, sample, device)
    if not sample.broadcasts_input:
        entry.inplace_variant(x, *args, **kwargs)
    return [x]


@torch.no_grad()
def into_out(entry, sample, device):
    """The first output has gaps, and any others have to be resized."""
    x, args, kwargs = arguments(entry, sample, device)
    results = entry.op(x, *args, **kwargs)
    first, *others = tree_leaves(results)
    outs = [first.new_zeros(*first.shape, 2)[..., 0], *(other.new_empty(0) for other in others)]
    entry.op(x, *args, **kwargs, out=outs[0] if isinstance(results, torch.Tensor) else outs)
    return [first, *others] if device == "cpu" else outs  # some of the CPU's kernels mishandle the gaps


def with_derivatives(order, entry, sample, device, is_compiled=False):
    """The results, and their derivatives up to `order` for fixed random slopes."""
    x, args, kwargs = arguments(entry, sample, device)
    function = partial(entry.op, x, *args, **kwargs)
    if is_compiled:
        torch.compiler.reset()
        function = torch.compile(function, backend="gradcl" if device == "gradcl" else "aot_eager")
    found = [function()]
    leaves = [leaf for leaf in tree_leaves((x, args, kwargs)) if getattr(leaf, "requires_grad", False)]
    outputs = sample.output_process_fn_grad(found[0])
    slopes = torch.Generator().manual_seed(0)
    for more in reversed(range(order)):
        outputs = [y for y in tree_leaves(outputs) if getattr(y, "requires_grad", False)]
        if not outputs or not leaves:
            break
        dys = [torch.randn(y.shape, generator=slopes).to(y) for y in outputs]
        outputs = torch.autograd.grad(outputs, leaves, dys, create_graph=bool(more), materialize_grads=True)
        found.append(outputs)
    return tree_leaves(found)


def compare(have, want, find_exact):
    """Where terms cancel, the CPU's own result is mostly rounding, so its distance from float64's is allowed too."""
    assert len(have) == len(want), f"{len(have)} results, not {len(want)}"
    for position, (ours, theirs) in enumerate(zip(have, want, strict=True)):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs, f"result {position} is {ours}, not {theirs}"
            continue
        ours, limits = ours.cpu(), {"rtol": 0, "atol": 0}
        if theirs.is_floating_point() and theirs.numel():
            step = max(torch.finfo(theirs.dtype).eps, torch.finfo(torch.float32).eps * 16)
            limits = {"rtol": 1e-4 + 2 * step, "atol": 4 * step * max(largest(theirs), 1)}
            if ours.shape == theirs.shape and not torch.allclose(ours.to(theirs), theirs, equal_nan=True, **limits):
                limits["atol"] += 2 * largest(find_exact()[position] - theirs)
        torch.testing.assert_close(ours, theirs, equal_nan=True, **limits, msg=f"result {position}: {{}}".format)


def largest(x):
    return float(x.detach().nan_to_num(0, 0, 0).abs().max())


def is_random(entry, sample):
    return bool(
        sample.args[9] if entry.name.endswith("multi_head_attention_forward") else sample.kwargs.get("dropout_p")
    )


def brief(sample):
    return re.sub(r'Tensor\[size=|, device="cpu"|dtype=torch\.|SampleInput|, broadcasts_input.*', "", sample.summary())


def check(entry, options):
    """Gives the verdict, and its reason."""
    torch.manual_seed(options.seed)
    dtype = getattr(torch, options.dtype)
    order = options.order if entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu") else 0
    order = min(order, 2 if entry.supports_gradgrad else 1)
    samples = [
        sample
        for sample in entry.sample_inputs("cpu", dtype, requires_grad=bool(order))
        if not is_random(entry, sample)
    ]
    if options.samples and len(samples) > options.samples:
        samples = random.Random(options.seed).sample(samples, options.samples)
    forms = [partial(with_derivatives, order)] * 2  # the second is a replay
    forms += [in_place] * bool(entry.inplace_variant) + [into_out] * entry.supports_out
    if options.compiled:
        forms = [partial(with_derivatives, order, is_compiled=True)]
    for sample, form in product([sample.noncontiguous() if options.strided else sample for sample in samples], forms):
        try:
            want = form(entry, sample, "cpu")
        except (RuntimeError, TypeError, AttributeError):  # the CPU has no such call
            continue
        try:
            compare(form(entry, sample, "gradcl"), want, lambda: form(entry, sample.transform(in_float64), "cpu"))  # noqa: B023
        except NotImplementedError as error:
            return "missing", str(error).partition(". With")[0]
        except Exception as error:
            details = traceback.format_exc(-3) if options.verbose else " ".join(str(error).split())[:300]
            return "wrong" if isinstance(
                error, AssertionError
            ) else "error", f"{getattr(form, '__name__', '')} {details}\n    {brief(sample)}"
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", help="the entries whose whole names match")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--samples", type=int, default=0, help="the most samples of each entry")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--order", type=int, default=1, help="of the derivatives")
    parser.add_argument("--strided", action="store_true", help="give the inputs gaps")
    parser.add_argument("--compiled", action="store_true", help="through torch.compile")
    parser.add_argument("--part", default="0/1", help="such as 1/2, for the second of two processes")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    gradcl.torch.register()
    entries = [entry for entry in op_db if counts(entry) and re.fullmatch(options.pattern or ".*", name_of(entry))]
    entries = [entry for entry in entries if getattr(torch, options.dtype) in entry.supported_dtypes("cpu")]
    if not (options.all or options.pattern):
        entries, options.samples = random.Random(options.seed).sample(entries, SAMPLE), SAMPLES_OF_EACH
    part, parts = map(int, options.part.split("/"))
    verdicts = collections.Counter()
    for entry in entries[part::parts]:
        verdict, reason = check(entry, options)
        verdicts[verdict] += 1
        if reason or options.verbose:
            print(f"{verdict} {name_of(entry)}: {reason}", flush=True)
    share = verdicts["passed"] / max(verdicts.total(), 1)
    print(f"OpInfo: {dict(verdicts)}; {share:.1%} of {verdicts.total()} pass")
    return bool(verdicts["wrong"] or verdicts["error"] or share < REQUIRED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
