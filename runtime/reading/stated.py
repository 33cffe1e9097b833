"""Read many stated probabilities at once. A run may hold a million, and nearly all differ."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.columns import Coded, Lists
from ...compiler.layouts import PROBABILITY_FIELD
from ..answers import Answer
from ..calls import AnswerColumns

# A reply that is just what the instruction asks for. The Reader takes any other.
PLAIN = re.compile(rf'\{{[ \n]*"{PROBABILITY_FIELD}": ?(0(?:\.[0-9]{{1,20}})?|1(?:\.0+)?)[ \n]*\}}\n?')
# Probabilities that are nearer than this are tied.
TIE = 1e-9


def stated_columns(matches: Sequence[re.Match[str]]) -> AnswerColumns:
    """The answers in replies that match PLAIN."""
    count = len(matches)
    yes = np.array([match[1] for match in matches], float)
    both = np.column_stack([yes, 1 - yes])
    keys = Coded[str](np.tile(np.array([0, 1], np.int32), count), ("yes", "no"))
    likeliest = both >= both.max(1, keepdims=True) - TIE
    tied = likeliest.sum(1, dtype=np.int32)
    texts = Coded.of([match.string for match in matches])
    return replace(
        AnswerColumns.of([Answer(outcome="answered", read="stated")])[np.zeros(count, int)],
        probabilities=Lists(np.full(count, 2, np.int32), keys, both.ravel()),
        chosen=Lists(tied, keys[likeliest.ravel()], np.repeat(1 / tied, tied)),
        texts=Lists(np.ones(count, np.int32), texts, np.ones(count, np.float16)),
    )
