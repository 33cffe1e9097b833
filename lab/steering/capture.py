"""Read the residual stream. Prompts go through the engine's prefix tree wherever that is right."""

from collections import deque
from collections.abc import Sequence

import torch
from torch import Tensor

from ...runtime.backends.local.hf import HfEngine
from ...runtime.backends.local.jobs import Scoring, Tokens
from ...runtime.backends.local.steering import Vector, hooked
from ...runtime.backends.local.tree import Tree, score_tree


def capture(engine: HfEngine, texts: Sequence[Tokens], layers: Sequence[int], mean: bool = False) -> Vector:
    """By text and layer, the layer's output at the last token, or its mean over all the tokens."""
    found = torch.zeros(len(texts), len(layers), engine.network.config.hidden_size)
    near = [at for at, text in enumerate(texts) if len(text) <= engine.tree_reach]
    far = [[at] for at, text in enumerate(texts) if len(text) > engine.tree_reach]
    for group in filter(None, [near, *far]):
        found[group] = _capture(engine, [texts[at] for at in group], layers, mean, group is near)
    return found.numpy()


def _capture(
    engine: HfEngine, texts: list[Tokens], layers: Sequence[int], mean: bool, branch: bool
) -> Tensor:
    network = engine.network
    # Scoring any one token after a text feeds all of the text.
    jobs = [Scoring(text, ((0,),)) for text in texts]
    tree = Tree(jobs)
    leaves = torch.tensor([read.node for read in sorted(tree.reads, key=lambda read: read.job)])[:, None]
    ends = torch.tensor(tree.ends)
    totals = torch.zeros(len(texts), len(layers), network.config.hidden_size)
    fed = dict.fromkeys(layers, 0)

    def record(layer: int, stream: Tensor) -> Tensor:
        nodes = torch.arange(fed[layer], fed[layer] + stream.shape[1])
        fed[layer] += len(nodes)
        counted = (nodes <= leaves) & (leaves < ends[nodes]) if mean else nodes == leaves
        rows = counted.any(1)
        totals[rows, layers.index(layer)] += counted[rows].float() @ stream[0].float().cpu()
        return stream

    with hooked(network, layers, record):
        if branch:
            deque(score_tree(network, jobs, engine.chunk_tokens), 0)
        else:
            network.logprobs(network.tensor(texts), [0])
    return totals / torch.tensor([len(text) if mean else 1 for text in texts])[:, None, None]
