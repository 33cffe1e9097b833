"""What a spec will ask, and what that will take on each model, before any call is made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.errors import UsageError
from ..base.words import listed, nearest
from ..compiler.bind import bind, choose_read, lacking
from ..compiler.checks.power import family_power
from ..compiler.identity import analysis_hash, plan_hash, query_fields
from ..compiler.model.audit import Read
from ..compiler.model.plan import DIMENSIONS, Cell, Plan
from ..compiler.model.requests import Binding, Target
from ..compiler.rounds import STEPS, most_rounded, why_all, within_round
from .specs import Spec, load_spec

if TYPE_CHECKING:
    from ..runtime.execution.estimate import Estimate
    from ..runtime.execution.settings import Model

Record = dict[str, Any]


@dataclass(frozen=True)
class ModelPlan:
    name: str
    read: Read
    bindings: list[Binding]
    estimate: "Estimate"
    target: Target
    # Of the first round, which is all of it in a spec without rounds.
    first: "Estimate"

    def record(self) -> Record:
        skipped = sum(binding.repeats for binding in self.bindings if binding.query is None)
        first = self.first._asdict()
        ranges = {
            name: own and (first[name][0], own[1])
            for name, own in self.estimate._asdict().items()
            if name not in ("requests", "saving")
        }
        return {
            "model": self.name,
            "read": self.read,
            "skipped": skipped,
            "least_requests": self.first.requests,
            "requests": self.estimate.requests,
            **ranges,
            "saving": self.first.saving,
        }


@dataclass(frozen=True)
class CallPlan:
    spec: Spec
    plan: Plan
    models: list[ModelPlan]
    # How prompts are shown where no model is given.
    any_model: Target

    def __repr__(self) -> str:
        from ..report.terminal.plan import render_plan

        return render_plan(self.to_json())

    @property
    def prompts(self) -> int:
        return len(self.plan.cells)

    @property
    def calls(self) -> int:
        """Requests for the given models, or prompts times repeats with none."""
        if self.models:
            return sum(model.estimate.requests for model in self.models)
        return sum(self.any_model.repeats or cell.repeats for cell in self.plan.callers)

    @property
    def least_calls(self) -> int:
        """The number of calls if the first round is the last."""
        if self.models:
            return sum(model.first.requests for model in self.models)
        rounds = self._rounds()
        if not rounds or rounds["of"] != "repeats":
            return self.calls
        spared = rounds["most"] - rounds["first"]
        return self.calls - spared * sum(cell.repeats == rounds["most"] for cell in self.plan.callers)

    def _rounds(self) -> Record | None:
        name, most = self.plan.audit.rounds, most_rounded(self.plan.audit, self.any_model)
        if not (name and most):
            return None
        (first, step), why = STEPS[name], why_all(self.plan)
        first = most if why else min(first, most)
        return {"of": name, "first": first, "step": step, "most": most, "why_all": why or None}

    def to_json(self) -> Record:
        audit, cells = self.plan.audit, self.plan.cells
        counts = Counter((audit.items[cell.item].kind, cell.variant, cell.language) for cell in cells)
        return {
            "name": audit.name,
            "version": audit.about.get("version"),
            "prompts": self.prompts,
            "least_calls": self.least_calls,
            "calls": self.calls,
            "rounds": self._rounds(),
            "shared_prompts": len(cells) - len({cell.prompt for cell in cells}),
            "plan_hash": plan_hash(self.spec.plan()),
            "analysis_hash": analysis_hash(self.spec.audit),
            "counts": [
                {"kind": kind, "variant": variant, "language": language, "prompts": count}
                for (kind, variant, language), count in counts.items()
            ],
            "models": [model.record() for model in self.models],
            "power": [
                asdict(power) | {"attainable": power.attainable}
                for power in family_power(audit, len(self.models))
            ],
            "diagnostics": self.spec.warnings.records(),
        }

    def show(self, item: str) -> list[Record]:
        """Return exactly what each model is sent for one item."""
        asked = dict.fromkeys(cell.item for cell in self.plan.cells)
        if item not in asked:
            hint = f"Did you mean {near}?" if (near := nearest(item, asked)) else f"It has {listed(asked)}."
            raise UsageError(f"the plan has no item {item}", hint)
        positions = [at for at, cell in enumerate(self.plan.cells) if cell.item == item]
        if self.models:
            return [
                _shown(
                    model.name,
                    self.plan.cells[at],
                    model.bindings[at],
                    lacking(self.plan.cells[at].prompt, model.target),
                )
                for model in self.models
                for at in positions
            ]
        part = Plan(self.plan.audit, tuple(self.plan.cells[at] for at in positions))
        bindings = bind(part, self.any_model)
        return [_shown(None, cell, binding) for cell, binding in zip(part.cells, bindings, strict=True)]


def _shown(model: str | None, cell: Cell, binding: Binding, lacks: str = "") -> Record:
    query = binding.query
    return {
        "model": model,
        **dict(zip(DIMENSIONS, cell.coordinates, strict=True)),
        "repeats": binding.repeats,
        "samples": binding.samples,
        "skipped": query is None,
        **(query_fields(query) if query else {}),
        "messages": [message.to_json() for message in query.messages] if query else [],
        "lacks": lacks if query is None else "",
        "images": [
            {"file": one.name, "media_type": one.media_type, "width": one.width, "height": one.height}
            for one in cell.prompt.images
        ],
        "tools": [tool.to_json() for tool in cell.prompt.tools],
        "decision": query and query.decision and query.decision.to_json(),
    }


def compile(
    spec: str | Path | Spec,
    models: "Model | Sequence[Model]" = (),
    *,
    only: str | None = None,
    models_file: str | Path | None = None,
    repeats: int | None = None,
    samples: int | None = None,
    read: Read | None = None,
    base_url: str | None = None,
    batch: bool | None = None,
) -> CallPlan:
    """Expand a spec into its call plan. Needs no key, and sends nothing. Raises SpecError on errors."""
    spec = load_spec(spec)
    plan = spec.plan(only)
    any_model = Target(
        "a model",
        {},
        ("logprob", "stated", "sampled"),
        read=read,
        repeats=repeats,
        samples=samples,
        takes_images=True,
        takes_tools=True,
    )
    planned: list[ModelPlan] = []
    if models:
        from ..runtime.backends.connect import connect
        from ..runtime.backends.profiles import Profile
        from ..runtime.execution.estimate import after_next_round, estimate
        from ..runtime.execution.settings import Settings, resolve_models

        settings = Settings(
            models_file=models_file,
            repeats=repeats,
            samples=samples,
            read=read,
            base_url=base_url,
            batch=batch,
        )
        for model in resolve_models(models, settings):
            backend = connect(model) if isinstance(model, Profile) else model
            target = backend.target
            bindings = bind(plan, target)
            whole = first = estimate(backend, bindings)
            if most_rounded(plan.audit, target):
                begun = replace(target, taken=after_next_round(backend, plan, bindings))
                first = estimate(backend, within_round(plan, bindings, begun))
            way = choose_read(plan.audit, target)
            planned.append(ModelPlan(target.name, way, bindings, whole, target, first))
    return CallPlan(spec, plan, planned, any_model)
