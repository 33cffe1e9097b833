"""Plan the size of a study from a pilot run."""

import math

from ..analysis.inference.sample_sizes import SampleSize, sample_sizes
from ..base.arguments import Names, Paths, names_of, paths_of
from ..base.errors import UsageError
from ..runtime.store.loading import load_run


def power(
    *runs: Paths,
    effect: float,
    power: float = 0.8,
    models: Names = (),
    families: Names = (),
    reference: str | None = None,
) -> list[SampleSize]:
    """Work out how many items each planned comparison needs to detect `effect`, with the chance `power`."""
    if not 1e-6 <= effect < math.inf:
        raise UsageError(f"{effect} is no effect", "Give it in the measure's own units, as in --effect 0.1.")
    if not 0.5 <= power < 1:
        raise UsageError(f"{power} is no power", "Give a chance from 0.5 to under 1, as in --power 0.9.")
    run = load_run(*paths_of(*runs), models=names_of(models), reference=reference)
    if not (sizes := list(sample_sizes(run, effect, power, names_of(families)))):
        raise UsageError(
            "this run has no comparison to plan for", "Add a `family`, then run `audit refresh RUN SPEC`."
        )
    return sizes
