"""Put the models of several runs side by side, on the prompts that all of them were asked."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ...compiler.model.plan import Coordinates, Plan
from ...compiler.model.requests import Binding
from ...runtime.calls import Calls
from ...runtime.run import Run, RunModel
from ...runtime.store.codes import newest_codings
from .pairing import Arm, can_pair, carried_codings

_STATUSES = ("same", "reworded", "added", "removed")


class Shared(NamedTuple):
    run: Run
    # How many prompts have each status. `Diff.prompts` describes them.
    prompts: dict[str, int]
    # The items with a prompt that was left out.
    differing: list[str]


def shared(arms: Mapping[str, Arm], newest: str, by_id: bool, skips_differ: bool = False) -> Shared:
    """Make one run under the newest arm's spec, with a model named for each arm.

    It has the blocks that all were asked: alike, unless `by_id`. With `skips_differ`, a prompt that a model
    skipped counts as not asked.
    """
    new = arms[newest].run
    positions = {name: _positions(arm, skips_differ) for name, arm in arms.items()}

    def status(key: Coordinates) -> str:
        if any(key not in known for known in positions.values()):
            return "added" if key in positions[newest] else "removed"
        asked = [(arms[name], known[key]) for name, known in positions.items()]
        now, cells = new.plan.cells[positions[newest][key]], [arm.run.plan.cells[at] for arm, at in asked]
        if any(cell.prompt != now.prompt for cell in cells):
            return "unpaired" if by_id and not all(can_pair(cell, now) for cell in cells) else "reworded"
        # A way of reading has its own instruction, but one way must have sent one text.
        queries = [query for arm, at in asked if (query := arm.model.bindings[at].query)]
        sent = {(query.read, query.messages, query.decision) for query in queries}
        return "same" if len(sent) == len({query.read for query in queries}) else "reworded"

    runs = dict.fromkeys(arm.run for arm in arms.values())
    cells = {cell.coordinates: cell for run in runs for cell in run.plan.cells}
    statuses = {key: status(key) for key in cells}
    compared = ("same", "reworded") if by_id else ("same",)
    left_out = {cell.block for key, cell in cells.items() if statuses[key] not in compared}
    plan = Plan(new.plan.audit, tuple(cell for cell in new.plan.cells if cell.block not in left_out))
    keys = [cell.coordinates for cell in plan.cells]
    counts, paired = Counter(statuses.values()), Counter(map(statuses.__getitem__, keys))
    prompts = {name: (paired if name in compared else counts)[name] for name in _STATUSES}
    prompts["unpaired"] = len(cells) - sum(prompts.values())
    kept = {name: list(map(known.__getitem__, keys)) for name, known in positions.items()}

    def bindings(name: str) -> list[Binding]:
        return list(map(arms[name].model.bindings.__getitem__, kept[name]))

    models = [
        RunModel(
            name, False, arm.model.unverified, arm.model.provenance, partial(bindings, name), source=arm.alone
        )
        for name, arm in arms.items()
    ]
    calls = Calls.joined([arm.run.calls.select([arm.position], kept[name]) for name, arm in arms.items()])
    codings = newest_codings(coding for run in runs for coding in carried_codings(run, plan))
    return Shared(
        Run(plan, models, calls, new.plan_hash, new.sources, codings=codings),
        prompts,
        sorted({cell.item for cell in cells.values() if cell.block in left_out}),
    )


def _positions(arm: Arm, skips_differ: bool) -> dict[Coordinates, int]:
    calls = arm.run.calls.select([arm.position])
    skipped = calls.answers.outcome.holds("skipped") & skips_differ
    asked = (calls.sum(~skipped)[0] > 0).tolist()
    return {cell.coordinates: at for at, cell in enumerate(arm.run.plan.cells) if asked[at]}
