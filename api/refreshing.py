"""Apply an edited analysis to the replies that a run holds."""

from pathlib import Path

from ..base.errors import UsageError
from ..base.words import listed
from ..compiler.identity import plan_hash
from ..runtime.store.snapshot import open_snapshot
from ..runtime.store.writer import write_run
from ..workflows.specs import Spec, load_spec


def refresh(run: str | Path, spec: str | Path | Spec) -> None:
    """Have a run follow an edited spec that asks the same prompts: new signals, codebooks or measures."""
    spec = load_spec(spec)
    with open_snapshot(Path(run)) as stored:
        name, hash, models = stored.audit_name, stored.plan_hash, stored.records
    if plan_hash(spec.plan()) != hash:
        raise UsageError(
            f"this spec asks other prompts than {run} holds",
            f"Run `audit exec` with it and {listed(model.name for model in models)}: "
            "only the new prompts are sent.",
        )
    with write_run(Path(run), name) as writer:
        writer.set_plan(spec.plan(), spec.sources)
