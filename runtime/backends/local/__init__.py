"""Models that run in this process or on a Ray cluster: `hf:` on transformers, and `vllm:`.

    backend.py    what the executor sees; cluster.py is the same on Ray
    engine.py     requests to token jobs and back, for both engines
    chat.py       text to tokens and back, with template.py and tokenizer.py
    hf.py         transformers: scoring.py and writing.py feed tree.py by one of walks.py, into rows.py
    mapped.py     loading for a CPU, within what memory.py finds
    cpu.py        quicker matrix products on x86, and gated.py joins the steps of a feed-forward layer
    vllm.py       vLLM
    images.py     what both add for images; vision.py is that for transformers

Nothing heavy is imported until a backend is started.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..backend import Backend
    from ..profiles import Profile

DEFAULT_MODEL = "hf:ibm-granite/granite-4.0-350m"


def connect(profile: "Profile") -> "Backend":
    from .source import pin

    if profile.ray or profile.replicas > 1:
        from .cluster import OnRay

        return OnRay(profile, pin(profile))
    from .backend import InProcess

    return InProcess(profile, pin(profile))
