"""Load run files, offline: nothing is compiled or sent.

Reports follow each file's latest plan. A file may be read-only, or still being written.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress, groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ...base.columns import Floats, Ints
from ...base.errors import UsageError
from ...base.forking import map_on_cores
from ...base.words import listed
from ...compiler.identity import analysis_hash
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Query
from ...compiler.rounds import rounds_taken
from ..calls import Calls
from ..run import Run, RunModel
from .cache import Gathered, cached, is_large
from .codes import newest_codings
from .database import damaged, decoding
from .format.models import ModelRecord
from .format.plans import decode_query
from .gathering import LEFT_OUT, Gatherer
from .lifecycle import together
from .snapshot import Snapshot, open_snapshot
from .usage import load_usage


@dataclass
class _Model:
    """One model of a report, with the file that holds it, or a file for each of its shards."""

    record: ModelRecord
    files: list[Snapshot]


def load_run(*paths: str | Path, models: Sequence[str] = (), reference: str | None = None) -> Run:
    """One Run from files that ask and analyse the same, with shards joined. `models` keeps only those."""
    given = {Path(path).resolve(): Path(path) for path in paths}
    if not given:
        raise UsageError("no run file was given", "Name one that `audit exec` has made.")
    levels = zip(*(path.parent.parts for path in given), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    with ExitStack() as stack:
        # Reports are passed on, so they name a file only by what tells it from the others.
        files = [
            stack.enter_context(open_snapshot(path, Path(*resolved.parts[shared:]).as_posix()))
            for resolved, path in given.items()
        ]
        _check_alike(files)
        run = _join(files)
    for name in (*models, *filter(None, [reference])):
        if name not in run.names:
            raise UsageError(f"the run has no model {name}", f"It has {listed(run.names, 20)}.")
    if reference:
        run = replace(run, models=[replace(model, reference=model.name == reference) for model in run.models])
    return run.of_models([name for name in run.names if not models or name in (*models, reference)])


def _check_alike(files: list[Snapshot]) -> None:
    plans = {(file.plan.audit.name, file.plan_hash): None for file in files}
    if len(plans) > 1:
        raise UsageError(
            f"these runs ask different prompts: {listed(f'{name} {hash[:12]}' for name, hash in plans)}",
            "Their numbers do not compare. Report on each plan's runs apart.",
        )
    analyses: dict[str, list[str]] = {}
    for file in files if len(files) > 1 else ():
        analyses.setdefault(analysis_hash(file.plan.audit), []).append(file.name)
    if len(analyses) > 1:
        differing = listed(f"{hash[:12]} in {', '.join(names)}" for hash, names in analyses.items())
        raise UsageError(
            f"these runs ask the same prompts, but their analyses differ: {differing}",
            "Choose one spec, and apply it to a copy of each other run with `audit refresh RUN SPEC`.",
        )
    if not any(file.records for file in files):
        raise UsageError(f"{files[0].path} holds no model's answers", "Run `audit exec` again.")


def _join(files: list[Snapshot]) -> Run:
    # The files ask and analyse the same, but may list it in another order.
    newest = max(files, key=lambda file: file.time)
    plan = newest.plan
    found = _join_shards(_aligned(file, record, plan) for file in files for record in file.records)
    names = _distinct_names(found)
    calls, totals = _gather_by_run(newest, found)
    warnings = [
        f"{name} lacks shard {', '.join(missing)}. Its calls count as failed."
        for name, model in zip(names, found, strict=True)
        if (missing := _missing_shards(model.record))
    ]
    asked = np.array(~calls.answers.reason.holds(LEFT_OUT.reason)[calls.starts].all(0))
    if not asked.all():
        warnings.append(f"Only {asked.sum():,} of the spec's {len(asked):,} prompts were asked (--only).")
        plan, calls = Plan(plan.audit, tuple(compress(plan.cells, asked))), calls.select(cells=asked)
    models: list[RunModel] = []
    decode = functools.cache(decode_query)  # Most models were sent the same.
    for name, model, own, repeats in zip(names, found, totals, calls.repeats, strict=True):
        record, queries = model.record, model.files[0].queries
        provenance = record.provenance | {"files": [file.name for file in model.files]} | own
        provenance |= rounds_taken(plan.audit, record.target)
        kept = list(compress(record.bindings, asked))
        bindings = functools.partial(_bindings, model.files[0].path, kept, repeats, queries, decode)
        paths = [file.path for file in model.files]
        usage = functools.partial(load_usage, paths, kept, repeats) if record.target else dict[str, Floats]
        models.append(RunModel(name, record.reference, record.unverified, provenance, bindings, usage))
    codings = newest_codings(coding for file in files for coding in file.codings)
    return Run(plan, models, calls, newest.plan_hash, newest.sources, tuple(warnings), codings)


def _gather_by_run(newest: Snapshot, models: list[_Model]) -> Gathered:
    """Each run has a cache of its own, so that no run's replies are left beside another."""
    parts: list[Gathered] = []
    for files, group in groupby(models, lambda model: model.files):
        own = list(group)
        records = [model.record for model in own]
        if is_large(records):
            parts.append(cached(files, records, newest, functools.partial(_gather, newest.plan, own, files)))
        else:
            parts.append(_gather(newest.plan, own))
    if len(parts) == 1:
        return parts[0]
    return Calls.joined([calls for calls, _ in parts]), [own for _, totals in parts for own in totals]


def _gather(plan: Plan, models: list[_Model], large: Sequence[Snapshot] = ()) -> Gathered:
    """The models of a run whose files are `large` are read on several cores."""
    gatherer = Gatherer(plan)

    def gather(model: _Model) -> tuple[Calls, dict[str, Any]]:
        if model.record.target:
            return gatherer.gather(model.record, model.files)
        return gatherer.imported(model.record, model.files[0]), {}

    def reconnect() -> None:
        for file in large:
            file.reconnect()

    parts = map_on_cores(gather, models, reconnect) if large else list(map(gather, models))
    return Calls.joined([calls for calls, _ in parts]), [totals for _, totals in parts]


def _bindings(
    path: Path,
    stored: list[tuple[str, int, int]],
    repeats: Ints,
    queries: Mapping[str, str],
    decode: Callable[[str], Query],
) -> list[Binding]:
    with decoding(path):
        return [
            Binding(key=key, repeats=count, samples=samples, query=decode(queries[key]) if samples else None)
            for (key, _, samples), count in zip(stored, repeats.tolist(), strict=True)
        ]


def _aligned(file: Snapshot, record: ModelRecord, plan: Plan) -> _Model:
    sent = {key for key, _, samples in record.bindings if samples}
    if len(record.bindings) != len(file.plan.cells) or not sent <= file.queries.keys():
        raise damaged(file.path, f"it lacks some of what was sent to {record.name}")
    if file.plan is not plan:
        bindings = dict(zip(file.plan.cells, record.bindings, strict=True))
        record = replace(record, bindings=[bindings[cell] for cell in plan.cells])
    return _Model(record, [file])


def _join_shards(parts: Iterable[_Model]) -> list[_Model]:
    models: list[_Model] = []
    for part in parts:
        new = part.record
        for model in models:
            known = model.record
            same = (known.name, known.shard_count, known.bindings) == (
                new.name,
                new.shard_count,
                new.bindings,
            )
            if same and set(known.shards).isdisjoint(new.shards):
                only = together(known.only, new.only)
                model.record = replace(known, shards=known.shards + new.shards, only=only)
                model.files += part.files
                break
        else:
            models.append(part)
    return models


def _missing_shards(record: ModelRecord) -> list[str]:
    count = record.shard_count
    return [f"{shard}/{count}" for shard in range(1, count + 1) if shard not in record.shards]


def _distinct_names(models: list[_Model]) -> list[str]:
    names = [model.record.name for model in models]
    marks = (
        [model.files[0].name for model in models],
        ["run" if model.record.target else "imported" for model in models],
    )
    for mark in marks:
        bearers, kinds = Counter(names), Counter(name for name, _ in set(zip(names, mark, strict=True)))
        names = [
            f"{name} ({own})" if bearers[name] > 1 and kinds[name] > 1 else name
            for name, own in zip(names, mark, strict=True)
        ]
    return names
