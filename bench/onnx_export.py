"""Export the published models that have no ONNX file of their own: onnx_export.py FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import torch
import transformers

IMAGE = {"pixel_values": torch.zeros(1, 3, 224, 224)}
TEXT = {name: torch.ones(2, 9, dtype=torch.int64) for name in ("input_ids", "attention_mask")}
MODELS = {
    "microsoft/resnet-50": ("AutoModelForImageClassification", IMAGE),
    "google/vit-base-patch16-224": ("AutoModelForImageClassification", IMAGE),
    "distilbert/distilgpt2": ("AutoModelForCausalLM", TEXT),
}


class Logits(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, inputs: list[torch.Tensor]) -> torch.Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True))).logits


def export(name: str, path: Path) -> None:
    kind, inputs = MODELS[name]
    model = getattr(transformers, kind).from_pretrained(name)
    model.config.use_cache = False
    sizes = [[{0: "batch", 1: "length"}] * len(inputs)] if inputs is TEXT else None
    part = path.with_suffix(".part")
    torch.onnx.export(
        Logits(model, list(inputs)).eval(),
        (list(inputs.values()),),
        part,
        input_names=list(inputs),
        output_names=["logits"],
        dynamic_shapes=sizes,
        dynamo="resnet" not in name,  # the newer exporter gives its biases the wrong shape
        external_data=False,
        verbose=False,
    )
    part.rename(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        path = folder / f"{name.split('/')[1]}.onnx"
        if not path.exists():
            export(name, path)
