"""Find rows for one prompt that only look like repeats, and differ in a column such as `temperature`."""

import re

import numpy as np

from ...base.columns import Coded, Groups, Ints, Mask
from ...compiler.project.cells import typed_number

# Begins the name of a batch's column that must not differ between unnumbered repeats.
CONDITION = "condition:"
_COUNTS = ("count", "n", "times")
# The usual names of such columns.
CONDITION_NAMES = re.compile(
    "|".join(_COUNTS)
    + "|freq(uency)?|weight|lang(uage)?|locale|temp(erature)?|top-p|system(-prompt)?|persona|condition"
    "|template|prompt-id|order|model(-name|-id|-version)?|checkpoint"
)
# In fewer prompts, counts of merged rows could run 1, 2 by chance.
_LEAST_NUMBERED = 3


def condition(cell: object) -> str | float:
    """Give one value to the ways of writing it, such as 1 and 1.0, or `en` and `EN`."""
    text = "" if cell is None else str(cell).strip().casefold()
    number = typed_number(text)
    return text if number is None else number


def differing(name: str, column: Coded[str | float], prompts: Ints, is_made: Mask) -> Ints | None:
    """Return two rows for one prompt whose values differ, if there are any. A failed call may lack them."""
    rows = np.flatnonzero(is_made)
    same = Groups(prompts[rows])
    pairs = np.stack([rows[same.first[same.of]], rows])
    differs = column.codes[pairs[0]] != column.codes[pairs[1]]
    if not differs.any() or (name in _COUNTS and _numbers_rows(column, prompts)):
        return None
    return pairs[:, differs.argmax()]


def _numbers_rows(column: Coded[str | float], prompts: Ints) -> bool:
    """Whether it counts up from 0 or 1, through the whole table or anew for each prompt."""
    numbers = column.map(lambda value: np.nan if isinstance(value, str) else value)
    order = np.argsort(prompts, kind="stable")
    _, starts, sizes = np.unique(prompts[order], return_index=True, return_counts=True)
    within = np.arange(len(order)) - np.repeat(starts, sizes)
    if (sizes > 1).sum() < _LEAST_NUMBERED or numbers[0] not in (0, 1):
        return False
    return bool((numbers[order] - within == numbers[0]).all() or (np.diff(numbers) == 1).all())
