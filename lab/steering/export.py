"""Write a vector for `hf:` and for llama.cpp. Its scale is multiplied in, so scale 1 is what was tested."""

import json
from pathlib import Path
from typing import Any

import gguf
from safetensors.numpy import save

from ...runtime.backends.local.steering import Steering
from ...runtime.backends.profiles import Profile


def write_safetensors(path: Path, steering: Steering, about: dict[str, Any]) -> None:
    path.write_bytes(save(steering.tensors, {"auditlang": json.dumps(about)}))


def write_control_vector(path: Path, steering: Steering, architecture: str) -> None:
    writer = gguf.GGUFWriter(path, "controlvector")
    writer.add_string("controlvector.model_hint", architecture)
    writer.add_int32("controlvector.layer_count", len(steering.directions))
    for name, tensor in steering.tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def profiles_toml(profile: Profile, vector: Path) -> str:
    model, steered = _toml(f"hf:{profile.model}"), profile.settings | {"vector": str(vector)}
    return (
        f"[baseline]\nmodel = {model}\nsettings = {_toml(profile.settings)}\nreference = true\n\n"
        f"[steered]\nmodel = {model}\nsettings = {_toml(steered)}\n"
    )


def _toml(value: Any) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return (
        "{"
        + ",".join(f" {_toml(key)} = {_toml(one)} " for key, one in value.items() if one is not None)
        + "}"
    )
