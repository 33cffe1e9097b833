"""Run a spec on models, into a run file that can be resumed and reported on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ..base.errors import AuditError, UsageError
from ..compiler.model.audit import Audit
from ..runtime.execution import session
from ..runtime.execution.session import Observer
from ..runtime.execution.settings import Model, Options, Settings
from ..workflows.specs import Spec, load_spec

if TYPE_CHECKING:
    from .reports import Report


class Execution(session.Execution):
    """What one `execute` has done."""

    def report(self, **options: Any) -> "Report":
        """Return the results, with the options of `report`, such as `baseline`.

        Raises if a model was stopped, as by a bad key, before it had answered at all.
        """
        from .reports import report

        for model in self.models:
            if model.stopped and not (model.stored or model.replies):
                raise AuditError(f"{model.model} gave no reply: {model.stopped}")
        return report(self.path, **options)


def execute(
    spec: str | Path | Spec,
    models: Model | Sequence[Model] = (),
    settings: Settings | None = None,
    observer: Observer | None = None,
    **options: Unpack[Options],
) -> Execution:
    """Make the calls that the run file lacks. With no model, use the small local default.

    A model that fails or runs out of budget raises nothing: see `Execution.complete`. It works where an
    event loop is already running, as in a notebook.
    """
    spec, settings = load_spec(spec), replace(settings or Settings(), **options)
    selected = spec.plan(settings.only) if settings.only is not None else None
    running = _kind_of_session(spec.audit, settings)(spec.plan(), models, settings, observer, selected)
    if spec.audit.rounds:
        from ..analysis.inference.settling import is_settled

        running.is_settled = is_settled
    return Execution(**vars(running.run(spec.sources)))


def _kind_of_session(audit: Audit, settings: Settings) -> type[session.Session]:
    if settings.judge is None:
        if audit.judges_unparsed:
            hint = "Name the model with --judge MODEL."
            raise UsageError("this spec has a judge read its unparsed replies", hint)
        return session.Session
    if audit.codebooks:
        from ..workflows.coding.with_execution import CodingSession

        return CodingSession
    if not audit.judges_unparsed:
        hint = "Add `judge unparsed` or a codebook, so that all who run it get their figures in the same way."
        raise UsageError("this spec does not ask for a judge", hint)
    from ..runtime.execution.second_reader import JudgedSession

    return JudgedSession
