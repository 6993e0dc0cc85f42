"""The onnx package's node tests, with no fallback to the CPU provider: `./dev test onnx [--all] [PATTERN]`.

Those count that are on plain tensors and that the CPU provider passes. A test that the provider leaves lowers the
share that passes. A wrong answer, or an error from a node that it took, fails the run.
"""

import argparse
import collections
import random
import re
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases

import gradcl.onnxruntime

SAMPLE = 40
REQUIRED_SHARE = 0.85
# A sample of 40 from a set of which 85% pass falls below this about once in 700.
REQUIRED_SHARE_OF_SAMPLE = 0.675
LEFT_OUT = re.compile("If$|Loop|Scan$|.*Quantize|Dequantize|Quantize|QLinear|.*Integer$")


def is_plain(case):
    graph = case.model.graph
    types = [value.type for value in (*graph.input, *graph.output)]
    return (
        "_expanded" not in case.name
        and all(t.HasField("tensor_type") and t.tensor_type.elem_type != onnx.TensorProto.STRING for t in types)
        and not any(LEFT_OUT.match(node.op_type) for node in graph.node)
    )


def as_array(tensor):
    return onnx.numpy_helper.to_array(tensor) if isinstance(tensor, onnx.TensorProto) else np.asarray(tensor)


def check(case, session):
    for inputs, outputs in case.data_sets:
        feeds = {value.name: as_array(array) for value, array in zip(case.model.graph.input, inputs, strict=True)}
        for have, want in zip(session.run(None, feeds), map(as_array, outputs), strict=True):
            assert (have.shape, have.dtype) == (want.shape, want.dtype), f"{have.shape} {have.dtype}, not {want.shape}"
            if want.dtype.kind in "biu":
                np.testing.assert_array_equal(have, want)
            else:
                np.testing.assert_allclose(have, want, rtol=case.rtol, atol=case.atol)


def passes_on_cpu(case):
    try:
        check(case, onnxruntime.InferenceSession(case.model.SerializeToString(), providers=["CPUExecutionProvider"]))
    except Exception:
        return False
    return True


def outcome_of(case):
    options = gradcl.onnxruntime.session_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        check(case, onnxruntime.InferenceSession(case.model.SerializeToString(), options, enable_fallback=0))
    except AssertionError as error:
        return "wrong", " ".join(str(error).split())[:300]
    except Exception as error:
        return ("left", "") if "fallback to CPU EP has been explicitly disabled" in str(error) else ("error", error)
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help=f"and not a sample of {SAMPLE}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("pattern", nargs="?", help="run all the tests whose names have this regular expression")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    warnings.simplefilter("ignore")
    cases = [
        case for case in collect_testcases(None) if is_plain(case) and re.search(arguments.pattern or "", case.name)
    ]
    cases.sort(key=lambda case: case.name)
    is_sample = not arguments.all and not arguments.pattern
    if is_sample:
        random.Random(arguments.seed).shuffle(cases)

    counts = collections.Counter()
    for case in filter(passes_on_cpu, cases):
        outcome, detail = outcome_of(case)
        counts[outcome] += 1
        if outcome != "passed":
            print(f"{outcome}: {case.name} {detail}", flush=True)
        if is_sample and counts.total() == SAMPLE:
            break
    share = counts["passed"] / max(counts.total(), 1)
    print(f"{counts['passed']} of {counts.total()} passed ({share:.1%}); ", end="")
    print(f"{counts['left']} left, {counts['wrong']} wrong, {counts['error']} errors")
    required = REQUIRED_SHARE_OF_SAMPLE if is_sample else 0 if arguments.pattern else REQUIRED_SHARE
    return bool(counts["wrong"] or counts["error"] or not counts.total() or share < required)


if __name__ == "__main__":
    sys.exit(main())
