"""Find out, on the loaded model, whether the fast ways give what a plain forward pass gives."""

import sys
from itertools import chain
from typing import Any

import torch

from .batches import score_batches
from .jobs import Scoring, Tokens
from .network import Network
from .tree import score_tree
from .writing import Rows

# Differences in log probability that rounding explains.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.1, torch.bfloat16: 0.5}
# Layers that look at other tokens only through the mask. Recurrent and convolutional ones do not.
_MASKED_LAYERS = {"attention", "full_attention", "sliding_attention", "chunked_attention"}
# Lengths past which a model treats a prompt differently, which no short probe would show.
_WINDOWS = ("sliding_window", "attention_chunk_size", "index_topk")


def tree_reach(network: Network, probe: Tokens) -> int:
    """The length of the longest prompt that the prefix tree scores correctly: 0 if there is none."""
    config = network.config
    layers = set(getattr(config, "layer_types", None) or ())
    # GPT-Neo's window counts places in the sequence fed, which the tree fills with other branches.
    if layers - _MASKED_LAYERS or "local" in getattr(config, "attention_layers", ()):
        return 0
    reach = min(_windows(config), default=sys.maxsize)
    text = probe[-min(reach, 12) :]
    # Branches that part early, and so lie far from their root and across chunks.
    prompts = (text[:-1], text[:2] + text[:2:-1], text[:2] + text[3:])
    jobs = [Scoring(prompt, ((text[0],), (text[-1], text[1]))) for prompt in prompts]
    plain = dict(chain.from_iterable(score_batches(network, jobs, 64)))
    try:
        fast = dict(chain.from_iterable(score_tree(network, jobs, 20)))
    except torch.OutOfMemoryError:
        raise
    except Exception:  # Architectures reject a tree's mask or cache in ways of their own.
        return 0
    results = (torch.tensor([result[index] for index in plain]) for result in (plain, fast))
    return reach if _agree(network, *results) else 0


def writes_correctly(network: Network, probe: Tokens) -> bool:
    """Whether padding, caching and regrouping rows leave the likeliest tokens' probabilities alone."""
    short = probe[-5:-1]
    plain = network.logprobs(network.tensor([(*short, probe[-1])]), [len(short)])[0].topk(5)
    try:
        rows = Rows(network, [probe[-12:], short])
        rows.extend([(1, probe[-1]), (0, probe[-1]), (1, probe[0])])
    except torch.OutOfMemoryError:
        raise
    except Exception:
        return False
    return _agree(network, plain.values, rows.logprobs[0, plain.indices])


def _windows(config: Any) -> list[int]:
    windows = [getattr(config, name, None) for name in _WINDOWS]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # It rescales all of a batch when any of it is long.
        windows.append(rope["original_max_position_embeddings"])
    return [window for window in windows if window and window > 0]


def _agree(network: Network, plain: torch.Tensor, fast: torch.Tensor) -> bool:
    # Output that is not a number is reported where it is read.
    return torch.allclose(plain, fast, rtol=0, atol=_TOLERANCE[network.dtype], equal_nan=True)
