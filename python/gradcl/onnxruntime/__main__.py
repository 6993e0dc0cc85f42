"""Tunes the kernels that an ONNX model uses: it runs the model once, and hands its problems to `gradcl tune`."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from . import session_options


def named_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    return name, int(size)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m gradcl.onnxruntime", description=__doc__)
    parser.add_argument("command", choices=["tune"])
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--size", type=named_size, action="append", default=[], metavar="NAME=N", help="a dynamic axis's size (1)"
    )
    parser.add_argument("--inputs", type=Path, metavar="FILE.npz", help="inputs by name; any other is all ones")
    parser.add_argument("--budget", default="10", metavar="SECONDS", help="for each problem (10)")
    parser.add_argument("--device", help="an index, or part of a name")
    return parser.parse_args()


def make_inputs(session: onnxruntime.InferenceSession, sizes: dict[str, int], given: dict[str, Any]) -> dict[str, Any]:
    axes = {size for tensor in session.get_inputs() for size in tensor.shape if isinstance(size, str)}
    if unknown := sizes.keys() - axes:
        raise ValueError(f"the model has no axis {min(unknown)!r}; it has {sorted(axes)}")
    for tensor in session.get_inputs():
        if tensor.name not in given:
            element = tensor.type.removeprefix("tensor(").removesuffix(")")
            shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in tensor.shape]
            given[tensor.name] = np.ones(shape, "float32" if element == "float" else element)
            print(f"{tensor.name}: ones of shape {shape}", flush=True)
    return given


def find_program() -> str:
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    if found := os.environ.get("GRADCL_PROGRAM") or shutil.which("gradcl", path=os.pathsep.join(folders)):
        return found
    raise FileNotFoundError("the gradcl program is not on the path")


def tune(arguments: argparse.Namespace) -> int:
    command = [find_program(), "tune", "--budget", arguments.budget]
    command += ["--device", arguments.device] if arguments.device else []
    with tempfile.TemporaryDirectory() as folder:
        problems = Path(folder, "problems.txt")
        os.environ["GRADCL_TRACE"] = str(problems)
        session = onnxruntime.InferenceSession(arguments.model, session_options(arguments.device), enable_fallback=0)
        given = dict(np.load(arguments.inputs)) if arguments.inputs else {}
        session.run(None, make_inputs(session, dict(arguments.size), given))
        del session, os.environ["GRADCL_TRACE"]
        if not problems.exists() or not problems.read_text().strip():
            raise ValueError("none of the model runs on gradcl")
        return subprocess.run([*command, "--file", problems], check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(tune(parse_arguments()))
    except Exception as error:  # ONNX Runtime's errors share no other base
        sys.exit(f"error: {error}")
