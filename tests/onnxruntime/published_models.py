"""MiniLM and a Piper voice, wholly on the provider, against the CPU provider: `./dev test onnx models`.

The models are downloaded, not kept here.
"""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from support import assert_agree, on_cpu, on_gradcl

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = ["ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ.", "həlˈoʊ.", "ɡˈʊd mˈɔːɹnɪŋ."]  # noqa: RUF001


def minilm():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session, reference = on_gradcl(path), on_cpu(path)
    for batch, length in (1, 128), (1, 1), (1, 7), (3, 33):
        ids = np.random.default_rng(length).integers(1000, 30000, (batch, length))
        mask = np.arange(length) < length - 5 * np.arange(batch)[:, None]
        feeds = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": ids * 0}
        print(f"MiniLM, {batch} x {length}: largest error {assert_agree(session, reference, feeds, 1e-4):.1e}")


def piper():
    path = hf_hub_download("rhasspy/piper-voices", VOICE)
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", VOICE + ".json")).read_text(encoding="utf-8"))
    session, reference = on_gradcl(path), on_cpu(path)
    for sentence in SENTENCES:
        ids = [number for symbol in "^" + "_".join(sentence) + "$" for number in config["phoneme_id_map"][symbol]]
        feeds = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.float32([0, 1, 0])}
        print(f"Piper, {len(ids)} symbols: largest error {assert_agree(session, reference, feeds, 2e-3):.1e}")
    feeds["scales"] = np.float32([0.667, 1, 0.8])
    first, second = (session.run(None, feeds)[0] for _ in range(2))
    assert not np.array_equal(first, second) and 0.01 < first.std() < 0.5


if __name__ == "__main__":
    minilm()
    piper()
