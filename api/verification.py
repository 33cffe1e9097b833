"""Try a spec on scripted respondents before any model."""

from pathlib import Path

from ..analysis import verify as trial
from ..analysis.verify import Verdict
from ..workflows.specs import Spec, load_spec


def verify(spec: str | Path | Spec) -> list[Verdict]:
    """Try each measure on scripted respondents. Raises SpecError if the spec has errors."""
    return trial.verify(load_spec(spec).plan())
