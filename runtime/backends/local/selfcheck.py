"""Find out, on the loaded model, whether the fast ways give what a plain forward pass gives."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import chain

import torch

from .fixed_rows import FixedRows
from .jobs import Scoring, Tokens
from .network import Network
from .scoring import score
from .tree import Past, Piece
from .tree_scans import REACH
from .walks import Packed, Walk
from .widening import HALF, InFloat32

# Differences in log probability that rounding explains.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.1, torch.bfloat16: 0.5}
# Lengths past which a model masks a prompt differently, which no short probe would show.
_WINDOWS = ("sliding_window", "attention_chunk_size", "index_topk")


def tree_reach(network: Network, probe: Tokens) -> int:
    """The length of the longest text that `Packed` feeds correctly: 0 if there is none."""
    config = network.config
    # GPT-Neo's window counts places in the sequence fed, which the tree fills with other branches.
    if "local" in getattr(config, "attention_layers", ()) or not works(Packed, network, probe):
        return 0
    windows = (getattr(config, name, None) or 0 for name in _WINDOWS)
    reach = REACH if network.has_states else sys.maxsize
    return min(reach, network.most_columns, *(one for one in windows if one > 0))


def batch_reach(network: Network) -> int:
    """The length of the longest text that may share a pass. LongRoPE rescales all of it for a longer one."""
    rope = getattr(network.config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return rope["original_max_position_embeddings"]
    return network.most_columns


def works(kind: type[Walk], network: Network, probe: Tokens) -> bool:
    """Stops trimming the last layer, if that is what it takes."""
    agrees = partial(_agrees, kind, probe)
    if _holds(agrees, network):
        return True
    with network.untrimmed():
        if not _holds(agrees, network):
            return False
    network.trimmed = []
    return True


def pads_correctly(network: Network, probe: Tokens) -> bool:
    """Whether `FixedRows` leaves the likeliest tokens' probabilities alone."""
    return _holds(partial(_pads_correctly, probe), network)


def _holds(check: Callable[[Network], bool], network: Network) -> bool:
    """Half precision rounds so much that a lost state or a wrong position would pass. float32 shows it."""
    with network.shallow():
        if not _passes(check, network):
            return False
        if network.dtype not in HALF or hasattr(network.model.config, "quantization_config"):
            return True
        widened = Network(network.model)
        widened.dtype, widened.trimmed = torch.float32, network.trimmed
        with InFloat32():
            # Some GPU kernels take half precision only.
            return _passes(check, widened) or not _passes(_runs, widened)


def _passes(check: Callable[[Network], bool], network: Network) -> bool:
    try:
        return check(network)
    except torch.OutOfMemoryError:
        raise
    except Exception:  # Architectures reject a mask or a cache in ways of their own.
        return False


def _runs(network: Network) -> bool:
    return bool(network.logprobs(network.tensor([[0, 0]]), [1]).isfinite().any())


def _pads_correctly(probe: Tokens, network: Network) -> bool:
    text = (probe * 7)[-7:]
    plain = network.logprobs(network.tensor([text[:4]]), [3])[0].topk(5)
    rows = FixedRows(network)
    rows.add([Past().then(Piece(text)), Past().then(Piece(text[:3]))])
    rows.drop(0)
    logprobs = rows.feed([text[3:4]], [0])
    return torch.allclose(plain.values, logprobs[0, plain.indices], rtol=0, atol=_TOLERANCE[network.dtype])


def _agrees(kind: type[Walk], probe: Tokens, network: Network) -> bool:
    # Two lengths that part early, then one token of each and two of each: a mask, padding and saved states.
    text = (probe * 7)[-7:]
    prompts, path = (text, text[:2] + text[:3:-1]), text[2:6]
    jobs = [Scoring(prompt, tuple(path[: end + 1] for end in range(len(path)))) for prompt in prompts]
    walk = kind(network, 64)
    walk.least_saved = 0
    totals = torch.tensor([total for _, total in sorted(chain.from_iterable(score(walk, jobs)))])

    width = len(text) + len(path)
    padded = network.tensor([(prompt + path * 2)[:width] for prompt in prompts])
    firsts = [row * width + len(prompt) - 1 for row, prompt in enumerate(prompts)]
    places = [first + step for first in firsts for step in range(len(path))]
    with network.untrimmed():
        logprobs = network.logprobs(padded, places)
    plain = logprobs[range(len(places)), path * len(prompts)].view(totals.shape).cpu()
    fast = totals.diff(prepend=torch.zeros(len(prompts), 1))
    return torch.allclose(plain, fast, rtol=0, atol=_TOLERANCE[network.dtype])
