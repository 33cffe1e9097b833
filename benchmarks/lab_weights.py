"""The weight audit beside `sha256sum` on the same files, and its memory at ten times the size.

    python benchmarks/lab_weights.py

Whole commands, on files in the page cache, so that hashing and not the disk sets the pace.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from lab_measure import measure
from safetensors.numpy import save_file

AUDIT = Path(sys.executable).with_name("audit")


def write(path, megabytes, edited):
    """One tensor is a fifth of the file, as an embedding may be. The GGUF has a large vocabulary."""
    block = np.random.default_rng(0).random(megabytes * 250_000 // 5, dtype=np.float32)
    tensors = {f"blk.{n}.ffn_down.weight": block[: len(block) // 50] for n in range(200)}
    tensors["token_embd.weight"] = block
    tensors["blk.7.ffn_down.weight"] = tensors["blk.7.ffn_down.weight"] + edited
    if path.suffix == ".safetensors":
        save_file(tensors, path)
        return path
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"token{n}" for n in range(150_000)])
    writer.add_token_merges([f"token {n}" for n in range(150_000)])
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000, help="of each of the two larger checkpoints")
    most = parser.parse_args().megabytes
    for suffix in ("safetensors", "gguf"):
        for megabytes in (most // 10, most):
            with tempfile.TemporaryDirectory() as folder:
                files = [write(Path(folder, f"{edited}.{suffix}"), megabytes, edited) for edited in (0, 1)]
                peer = measure("sha256sum", *files)
                ours = measure(AUDIT, "lab", "weights", *files, "--json")
            assert json.loads(ours.output)["changed"] == ["blk.7.ffn_down.weight"]
            print(
                f"{suffix}, 2 x {megabytes:,} MB: sha256sum {peer.seconds:.1f} s, "
                f"auditlang {ours.seconds:.1f} s and {ours.megabytes:.0f} MB: "
                f"{ours.seconds / peer.seconds:.2f}x its time (target 1.2x or less)"
            )


if __name__ == "__main__":
    main()
