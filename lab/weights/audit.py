"""Compare two checkpoints tensor by tensor."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.errors import UsageError
from ...base.extras import require
from ...base.writing import replacing_text

if TYPE_CHECKING:
    from .comparison import WeightAudit
    from .manifest import Manifest

_HUB_ID = re.compile(r"(hf:)?\w[\w.-]*/[\w.-]+(?<!\.json)(?<!\.gguf)(?<!\.safetensors)([@:].+)?")


def weight_manifest(checkpoint: str | Path, output: str | Path | None = None) -> "Manifest":
    """Hash a file, a folder or ORG/NAME[@REVISION][:FILE] on the Hub, or read a saved manifest."""
    require("`audit lab weights`", "lab", "gguf", "safetensors", "huggingface_hub")
    from .checkpoints import INDEX, download, find_checkpoint
    from .manifest import make_manifest, read_manifest

    name, path = str(checkpoint), Path(str(checkpoint).removeprefix("hf:")).expanduser()
    if output is not None and Path(output).suffix != ".json":
        raise UsageError(f"{output} cannot name a manifest", "End its name with .json.")
    try:
        if not path.exists():
            if isinstance(checkpoint, Path) or not _HUB_ID.fullmatch(name) or Path(path.parts[0]).is_dir():
                raise UsageError(f"there is no {name}", "Give a file, a folder, a manifest or ORG/NAME.")
            path = download(name)
        if path.suffix == ".json" and path.is_file() and not path.name.endswith(INDEX):
            manifest = read_manifest(path)
        else:
            manifest = make_manifest(name, find_checkpoint(path))
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or name}: {error.strerror or error}") from None
    if output is not None:
        with replacing_text(output) as file:
            file.write(manifest.model_dump_json(indent=1) + "\n")
    return manifest


def compare_weights(a: str | Path, b: str | Path, declared: Sequence[str] = ()) -> "WeightAudit":
    """What changed from `a` to `b`. With `declared`, it passes only if those patterns cover every change."""
    first, second = weight_manifest(a), weight_manifest(b)
    from .comparison import compare

    return compare(first, second, [declared] if isinstance(declared, str) else declared)
