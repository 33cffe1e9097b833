"""Apply an edited analysis to the replies that a run holds."""

from pathlib import Path

from ..base.errors import UsageError
from ..base.words import listed
from ..runtime.store.writer import write_run
from ..workflows.specs import Spec, load_spec
from .reports import load


def refresh(run: str | Path, spec: str | Path | Spec) -> None:
    """Have a run follow an edited spec that asks the same prompts: new signals, codebooks or measures."""
    spec, stored = load_spec(spec), load([run])
    plan = spec.plan()
    if plan.hash != stored.plan_hash:
        raise UsageError(
            f"this spec asks other prompts than {run} holds",
            f"Run `audit exec` with it and {listed(model.name for model in stored.models)}: "
            "only the new prompts are sent.",
        )
    with write_run(Path(run), stored.plan.audit.name) as writer:
        writer.set_plan(plan, spec.sources)
