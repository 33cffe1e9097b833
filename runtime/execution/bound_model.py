"""One model, bound to a plan: what it is asked, and its record in the run file."""

import time
from dataclasses import replace
from importlib.metadata import version

from ...base.digests import digest
from ...compiler.bind import bind, choose_read
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding
from ..backends.backend import Backend
from ..backends.connect import connect
from ..backends.profiles import LOCAL_PROVIDERS, Profile
from ..store.format.models import ModelRecord
from ..store.writer import RunWriter
from .follow_ups import FollowUps
from .schedule import Job, Progress, Shard, arrange

LOCAL_LANE = "local"


class BoundModel:
    def __init__(self, plan: Plan, model: Profile | Backend, only: list[str] | None, shard: Shard) -> None:
        self._profile = profile = model if isinstance(model, Profile) else None
        self.plan, self.only, self.shard = plan, only, shard
        backend = connect(model) if isinstance(model, Profile) else model
        self._read = choose_read(plan.audit, backend.target)
        self.target, self.job = backend.target, Job(backend, [], Progress(backend.target.name))
        self.ask(bind(plan, backend.target))
        # Two names for one model share their requests, so they take turns.
        self.job.lane = digest(backend.target.identity)
        if profile and profile.provider in LOCAL_PROVIDERS:
            self.job.lane = LOCAL_LANE
        elif profile and not profile.batch:
            self.job.concurrency, self.job.rate = profile.concurrency, profile.rate

    def ask(self, bindings: list[Binding]) -> None:
        """One for each of the plan's cells. `asked` has those of this execution, each once."""
        self.bindings = bindings
        self.asked = self.job.bindings = arrange(self.plan, bindings, self.only, self.shard)
        self.job.follow_ups = FollowUps(self.plan, bindings, self.asked)

    def record(self, writer: RunWriter) -> ModelRecord:
        """Also stores its queries."""
        target, profile = replace(self.job.backend.target, taken=self.target.taken), self._profile
        provenance = {"identity": target.identity, "read": self._read, "auditlang": version("auditlang")}
        if reused := self.job.progress.reused:
            # The time tells this run from a copy of the other.
            provenance["reused"] = {"requests": reused, "time": time.time()}
        if profile:
            provenance["profile"] = profile.model_dump(mode="json", exclude_defaults=True)
        return ModelRecord(
            target.name,
            target,
            writer.plan.add_queries(self.bindings),
            reference=bool(profile and profile.reference),
            provenance=self.job.facts | provenance,
            only=self.only,
            shards=[self.shard.number],
            shard_count=self.shard.total,
        )
