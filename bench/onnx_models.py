"""Run published models on the provider and on ONNX Runtime's CPU provider: onnx_models.py FOLDER [MODEL...]

FOLDER has what onnx_export.py made. Each measurement has a process of its own, and the providers take turns. Fails
unless the outputs agree with no fallback.
"""

from __future__ import annotations

import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from resident import resident_mib

ROUNDS, SECONDS, SENTENCES = 3, 1.5, 1000
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."  # noqa: RUF001
Feeds = dict[str, Any]


def image() -> Feeds:
    return {"pixel_values": np.random.default_rng(1).standard_normal((1, 3, 224, 224), np.float32)}


def text(length: int, *, has_types: bool = True) -> Feeds:
    ids = np.random.default_rng(length).integers(1000, 30000, (1, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)} | ({"token_type_ids": ids * 0} if has_types else {})


def speech() -> Feeds:
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", VOICE + ".json")).read_text(encoding="utf-8"))
    ids = [number for symbol in "^" + "_".join(PHONEMES) + "$" for number in config["phoneme_id_map"][symbol]]
    return {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.array([0, 1, 0], np.float32)}


class Model(NamedTuple):
    source: tuple[str, ...]  # a file of FOLDER, or a repository and its file
    feeds: Callable[[], Feeds]
    tolerance: float = 1e-4  # as a share of the largest output


MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
MODELS = {
    "resnet-50": Model(("resnet-50.onnx",), image),
    "piper": Model(("rhasspy/piper-voices", VOICE), speech, 2e-3),
    "vit": Model(("vit-base-patch16-224.onnx",), image),
    "minilm-16": Model(MINILM, lambda: text(16)),
    "minilm-128": Model(MINILM, lambda: text(128)),
    "minilm-512": Model(MINILM, lambda: text(512)),
    "distilgpt2-128": Model(("distilgpt2.onnx",), lambda: text(128, has_types=False)),
}


def open_session(path: str, provider: str) -> Any:
    if provider == "cpu":
        return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    import gradcl.onnxruntime  # here, so that its cost is counted

    options = gradcl.onnxruntime.session_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return onnxruntime.InferenceSession(path, options, enable_fallback=0)


def time_runs(path: str, provider: str, feeds: Feeds) -> dict[str, Any]:
    start = time.perf_counter()
    session = open_session(path, provider)
    outputs = session.run(None, feeds)
    times: list[float] = []
    first = time.perf_counter()
    while len(times) < 5 or time.perf_counter() < first + SECONDS:
        before = time.perf_counter()
        session.run(None, feeds)
        times.append(1e3 * (time.perf_counter() - before))
    memory = {"peak": resident_mib("VmHWM"), "held": resident_mib("VmRSS")}
    return {"outputs": outputs, "first": first - start, "ms": statistics.median(times)} | memory


def read_sentences(path: str, provider: str, _: Feeds) -> dict[str, Any]:
    session, held, start = open_session(path, provider), [], time.perf_counter()
    for count, length in enumerate(np.random.default_rng(1).integers(1, 257, SENTENCES), 1):
        session.run(None, text(int(length)))
        if count % (SENTENCES // 4) == 0:
            held.append(f"{resident_mib('VmRSS'):.0f}")
    return {"held": ", ".join(held), "seconds": time.perf_counter() - start}


def measure(task: Callable[..., Any], path: str, provider: str, feeds: Feeds, cache: str) -> Any:
    variables = os.environ | {"GRADCL_CACHE_DIR": f"{cache}/gradcl", "POCL_CACHE_DIR": f"{cache}/pocl"}
    job = pickle.dumps((task.__name__, path, provider, feeds))
    done = subprocess.run(
        [sys.executable, "-B", __file__], input=job, env=variables, stdout=subprocess.PIPE, check=True
    )
    return pickle.loads(done.stdout)


def compare(name: str, path: str, cache: str) -> bool:
    feeds = MODELS[name].feeds()
    cold = measure(time_runs, path, "gradcl", feeds, cache)
    rounds = [
        [measure(time_runs, path, provider, feeds, cache) for provider in ("gradcl", "cpu")] for _ in range(ROUNDS)
    ]
    ours, theirs = (
        {key: min(result[key] for result in results) for key in ("first", "ms", "peak", "held")}
        for results in zip(*rounds, strict=True)
    )
    pairs = zip(cold["outputs"], rounds[0][1]["outputs"], strict=True)
    error = max(float(np.abs(have - want).max() / np.abs(want).max()) for have, want in pairs)
    print(
        f"| {name} | {ours['ms']:.1f} | {theirs['ms']:.1f} | {theirs['ms'] / ours['ms']:.2f} "
        f"| {ours['peak']:.0f}, {ours['held']:.0f} | {theirs['peak']:.0f}, {theirs['held']:.0f} "
        f"| {cold['first']:.1f}, {ours['first']:.1f} | {error:.0e} |",
        flush=True,
    )
    return error <= MODELS[name].tolerance


def main(folder: str, *names: str) -> None:
    if set(names) - {*MODELS, "sentences"}:
        raise SystemExit(f"the models are {', '.join(MODELS)} and sentences")
    print("| Model | gradcl, ms | CPU provider, ms | Speed | Peak and held MiB | The CPU provider's ", end="")
    print("| First result: cold, warm, s | Error |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    agree = True
    for name in (name for name in names or MODELS if name in MODELS):
        source = MODELS[name].source
        with tempfile.TemporaryDirectory() as cache:
            agree &= compare(name, hf_hub_download(*source) if source[1:] else f"{folder}/{source[0]}", cache)
    with tempfile.TemporaryDirectory() as cache:
        for provider in ("gradcl, cold", "gradcl", "cpu") if "sentences" in names or not names else ():
            result = measure(read_sentences, hf_hub_download(*MINILM), provider, {}, cache)
            print(f"{SENTENCES} sentences on {provider}: {result['seconds']:.1f} s; MiB by quarters: {result['held']}")
    if not agree:
        raise SystemExit("the providers disagree")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    else:
        task_name, *arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[task_name](*arguments), sys.stdout.buffer)
