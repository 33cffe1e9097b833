"""Each call's tokens and time. Only an export wants them, so they are no part of the table of calls."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...base.columns import Floats, Ints, offsets
from .format.tables import USAGE_COLUMNS
from .snapshot import open_snapshot


def load_usage(
    paths: Sequence[Path], bindings: Sequence[tuple[str, int, int]], repeats: Ints
) -> dict[str, Floats]:
    """By call of one model: its samples' tokens together, and the time of the last. NaN where unknown."""
    keys, samples = [key for key, _, _ in bindings], np.array([samples for _, _, samples in bindings])
    starts = offsets(repeats * samples)
    # One more row takes the replies that the plan no longer asks for.
    found = {name: np.full((repeats * samples).sum() + 1, np.nan) for name in (*USAGE_COLUMNS, "time")}
    for path in paths:
        with open_snapshot(path) as file:
            for replies in file.replies(keys, list(found)):
                cell, repeat, sample = replies["key"], replies["repeat"], replies["sample"]
                rows = starts[cell] + (repeat - 1) * samples[cell] + sample - 1
                rows[(repeat > repeats[cell]) | (sample > samples[cell])] = -1
                for name, column in found.items():
                    column[rows] = replies[name]
    sizes = np.repeat(samples, repeats)

    def by_call(name: str) -> Floats:
        # Where samples share a call, one of them has its tokens.
        given = ~np.isnan(found[name])
        values = np.where(given, found[name], 0)
        values[-1], given[-1] = 0, False
        joined = (np.maximum if name == "time" else np.add).reduceat(values, offsets(sizes))
        return np.where(np.logical_or.reduceat(given, offsets(sizes)) & (sizes > 0), joined, np.nan)

    return {name: by_call(name) for name in found}
