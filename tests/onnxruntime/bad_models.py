"""Node tests with their sizes, attributes and small inputs spoiled. Each must give a result or an error, and no crash.

Under a bundle of one kernel, a run ends after its trace and nothing is compiled. Usage: bad_models.py [COUNT [SEED]]
"""

import collections
import os
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from node_tests import as_array, is_plain
from onnx.backend.test.case.node import collect_testcases

import gradcl.onnxruntime

WILD = [0, 0, 1, -1, -2, 2, 3, 7, -9, 100, 2**50, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def spoiled_array(array, dice):
    if array.dtype == np.int64 and 0 < array.size < 9 and dice.random() < 0.7:
        array = array.copy()
        array.flat[dice.randrange(array.size)] = dice.choice(WILD)
        return array
    shape, axis = list(array.shape), dice.randrange(array.ndim + 1)
    shape[axis : axis + dice.randrange(2)] = dice.choice([[], [0], [1], [2], [5]])
    return np.resize(array, shape)


def spoil_attribute(attribute, dice):
    if attribute.type == attribute.INT:
        attribute.i = dice.choice(WILD)
    elif attribute.type == attribute.FLOAT:
        attribute.f = dice.choice([0, -1, 1e38, np.inf, np.nan])
    elif attribute.type == attribute.STRING:
        attribute.s = bytes(dice.sample(attribute.s, len(attribute.s)))
    elif attribute.ints:
        at = dice.randrange(len(attribute.ints))
        attribute.ints[at : at + 1] = dice.choices(WILD, k=dice.choice([0, 1, 1, 2]))


def spoiled(case, dice):
    """With no declared shapes, ONNX Runtime's own checks catch little."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    feeds = {value.name: as_array(array) for value, array in zip(model.graph.input, case.data_sets[0][0], strict=True)}
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.ClearField("shape")
    parts = [*feeds, *model.graph.node[0].attribute]
    for part in dice.sample(parts, min(len(parts), dice.choice([1, 1, 2]))):
        if isinstance(part, str):
            feeds[part] = spoiled_array(feeds[part], dice)
        else:
            spoil_attribute(part, dice)
    return model.SerializeToString(), feeds


def main(note, count=2000, seed=1):
    onnxruntime.set_default_logger_severity(4)
    warnings.simplefilter("ignore")
    by_operator = collections.defaultdict(list)
    for case in filter(is_plain, collect_testcases(None)):
        by_operator[case.model.graph.node[0].op_type].append(case)
    dice, outcomes = random.Random(seed), collections.Counter()
    for _ in range(count):
        case = dice.choice(by_operator[dice.choice(sorted(by_operator))])
        source, feeds = spoiled(case, dice)
        options = gradcl.onnxruntime.session_options()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.intra_op_num_threads = 1
        note.write_bytes(source)
        try:
            onnxruntime.InferenceSession(source, options, enable_fallback=0).run(None, feeds)
            outcomes["ran"] += 1
        except Exception as error:
            stage = "refused by the trace" if "INVALID_ARGUMENT" in str(error) else "reached the device"
            outcomes[stage if "gradcl: " in str(error) else "left"] += 1
    print(dict(outcomes))
    assert outcomes["refused by the trace"] > count / 20 and outcomes["reached the device"] > count / 20


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="gradcl-bad-models-") as folder:  # a crash leaves last.onnx there
        export = os.environ["GRADCL_PROGRAM"], "export", "--binaries", "copy x=1", f"{folder}/bundle"
        subprocess.run(export, check=True, capture_output=True)
        os.environ["GRADCL_BUNDLE"] = f"{folder}/bundle"
        main(Path(folder, "last.onnx"), *map(int, sys.argv[1:]))
