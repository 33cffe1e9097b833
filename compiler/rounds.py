"""`samples up to N` and `repeats up to N`: how much of a plan each round asks."""

from dataclasses import replace

from .model.audit import Audit
from .model.expressions import Figure, Variable
from .model.plan import Plan
from .model.requests import Binding, Target

# How many the first round asks, and how many each later one adds.
STEPS = {"samples": (4, 2), "repeats": (2, 1)}


def most_rounded(audit: Audit, target: Target) -> int | None:
    """Return the N of `up to N`, unless the spec has none or the model has a fixed number of its own."""
    if audit.rounds == "samples" and not target.samples:
        return audit.samples
    return audit.setup.repeats if audit.rounds == "repeats" and not target.repeats else None


def why_all(plan: Plan) -> str:
    """Name what the spec has, if anything, that takes all N however the answers fall."""
    audit, of_samples = plan.audit, plan.audit.rounds == "samples"
    measures, comparisons = audit.all_measures, audit.comparisons
    gated = [part for gate in audit.requirements for part in gate.condition.walk()]
    reasons = {
        "no measure to judge the rounds by": not measures,
        "a count or a sum": any(one.is_total for one in measures),
        "a gate on a change": any(gate.changes for gate in audit.requirements),
        # It speaks of these items alone, so the luck of the draws is all of its error.
        "a gate without `lower` or `upper`": any(
            isinstance(part, Figure) and part.end == "estimate" for part in gated
        ),
        "a regression": any(one.terms for one in comparisons),
        "a figure across models or repeats": any(one.spans & {"model", "repeat"} for one in measures)
        or any(axis.across == "model" for one in comparisons for axis in one.axes),
        "a figure on cost": of_samples and any(Variable("cost") in one.expressions for one in measures),
        "conversations": of_samples and any(cell.turn > 1 for cell in plan.cells),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def within_round(plan: Plan, bindings: list[Binding], target: Target) -> list[Binding]:
    """Cut the bindings of all N to what the model has been asked so far. An item's own `repeats` stands."""
    most, name = most_rounded(plan.audit, target), plan.audit.rounds
    if not (most and name and target.taken and target.taken < most):
        return bindings
    return [replace(one, **{name: target.taken}) if getattr(one, name) == most else one for one in bindings]


def rounds_taken(audit: Audit, target: Target | None) -> dict[str, object]:
    """Describe the rounds that were asked, for a model's provenance."""
    if not (target and target.taken and (most := most_rounded(audit, target))):
        return {}
    return {"rounds": {"of": audit.rounds, "taken": min(target.taken, most), "most": most}}
