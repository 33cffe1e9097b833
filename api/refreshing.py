"""Apply an edited analysis to the replies that a run holds."""

from pathlib import Path

from ..base.errors import UsageError
from ..base.words import listed
from ..compiler.identity import plan_hash
from ..runtime.store.snapshot import open_snapshot
from ..runtime.store.writer import write_run
from ..workflows.sharing.stored_specs import cleaned_sources
from ..workflows.specs import Spec, load_spec


def refresh(run: str | Path, spec: str | Path | Spec | None = None) -> None:
    """Have a run follow an edited spec that asks the same prompts: new signals, codebooks or measures.

    It also wipes the cells that the spec does not use, and earlier versions of the spec. With no spec, it
    does only that.
    """
    path, edited = Path(run), None if spec is None else load_spec(spec)
    with open_snapshot(path) as stored:
        name, hash, models, sources = stored.audit_name, stored.plan_hash, stored.records, stored.sources
    if edited and plan_hash(edited.plan()) != hash:
        raise UsageError(
            f"this spec asks other prompts than {run} holds",
            f"Run `audit exec` with it and {listed(model.name for model in models)}: "
            "only the new prompts are sent.",
        )
    with write_run(path, name) as writer:
        if edited:
            writer.plan.set_plan(edited.plan(), edited.sources)
        else:
            writer.plan.set_sources(cleaned_sources(str(run), sources, hash))
