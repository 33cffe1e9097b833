"""Make an edited copy of a small model, with one edit that its editor admits to and one that they do not.

python examples/weights/edit.py edited
audit lab weights HuggingFaceTB/SmolLM2-135M-Instruct edited --declared down_proj
"""

import shutil
import sys
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

folder = Path(sys.argv[1])
original = snapshot_download(
    MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"], ignore_patterns="*/*"
)
shutil.copytree(original, folder, copy_function=shutil.copyfile)
tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}

# As abliteration does, keep some layers from writing along one direction. Here it is a random one.
direction = torch.nn.functional.normalize(torch.randn(576, generator=torch.Generator().manual_seed(0)), dim=0)
for layer in range(10, 20):
    weight = tensors[f"model.layers.{layer}.mlp.down_proj.weight"]
    weight -= torch.outer(direction, direction @ weight.float()).to(weight.dtype)

tensors["model.layers.3.self_attn.o_proj.weight"][0, 0] += 0.5
save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
