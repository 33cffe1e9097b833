"""One model, bound to a plan: what it is asked, and its record in the run file."""

import time
from dataclasses import replace
from importlib.metadata import version

from ...base.digests import digest
from ...compiler.bind import bind, choose_read
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Target
from ...compiler.rounds import most_rounded
from ..backends.backend import Backend
from ..backends.connect import connect
from ..backends.profiles import LOCAL_PROVIDERS, OWN_PROVIDERS, Profile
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
        self.job = Job(backend, [], Progress(backend.target.name))
        self.job.progress.is_release = bool(
            plan.audit.requirements and profile and profile.provider in OWN_PROVIDERS
        )
        # In a spec with rounds: how many samples or repeats it has been asked so far.
        self.taken: int | None = None
        self.ask(bind(plan, backend.target))
        # Two names for one model share their requests, so they take turns.
        self.job.lane = digest(backend.target.identity)
        if profile and profile.provider in LOCAL_PROVIDERS:
            self.job.lane = LOCAL_LANE
        elif profile and not profile.batch:
            self.job.concurrency, self.job.rate = profile.concurrency, profile.rate

    @property
    def target(self) -> Target:
        return replace(self.job.backend.target, taken=self.taken)

    def ask(self, bindings: list[Binding]) -> None:
        """One for each of the plan's cells. `asked` has those of this execution, each once."""
        self.bindings = bindings
        self.asked = self.job.bindings = arrange(self.plan, bindings, self.only, self.shard)
        self.job.follow_ups = FollowUps(self.plan, bindings, self.asked)

    def has_rounds(self) -> bool:
        """A shard sees too little to judge by, and asks all."""
        most, name = most_rounded(self.plan.audit, self.target), self.plan.audit.rounds
        grows = most and name and any(getattr(one, name) == most > 1 for one in self.job.bindings)
        return bool(grows) and self.shard.total == 1

    def record(self, writer: RunWriter) -> ModelRecord:
        """Also stores its queries."""
        target, profile = self.target, self._profile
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
