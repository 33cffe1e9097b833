"""The steering experiment."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..lab.steering.audit import audit_steering
from ..lab.steering.design import Design
from ..runtime.backends.local import DEFAULT_MODEL
from ..runtime.backends.profiles import Profile
from ..workflows.specs import Spec, load_spec

if TYPE_CHECKING:
    from ..lab.steering.experiment import SteeringAudit


def steer(
    spec: str | Path | Spec,
    model: str | Profile = DEFAULT_MODEL,
    design: Design | None = None,
    *,
    output: str | Path = "steering",
    models_file: str | Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> "SteeringAudit":
    """Steer a local model along a direction built from a spec's claims, and test the effect.

    `output` is a folder for the design, the runs and the vector. Calling it again resumes.
    """
    loaded = load_spec(spec)
    return audit_steering(
        loaded.plan(), loaded.sources, model, design or Design(), Path(output), models_file, progress
    )
