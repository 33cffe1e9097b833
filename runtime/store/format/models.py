"""A row of the table `models`."""

import json
from dataclasses import dataclass, field
from typing import Any

from ....base.digests import digest
from ....compiler.additions import added, stored_fields
from ....compiler.model.requests import Target
from .tables import IMPORTED, to_json

_TARGET_FIELDS = (
    *("name", "identity", "reads", "scores_spellings", "read"),
    *("repeats", "samples", "takes_decoding", "takes_top_p"),
)
# Written only where they differ from their defaults.
_LATER_TARGET_FIELDS = ("temperatures", "top_ps", "takes_system")


@dataclass
class ModelRecord:
    """One model's place in the latest plan."""

    name: str
    # None for imported answers.
    target: Target | None
    # For each cell: the key of its query (or of its imported answers), repeats, samples.
    bindings: list[tuple[str, int, int]]
    reference: bool = False
    unverified: bool = False
    provenance: dict[str, Any] = field(default_factory=dict[str, Any])
    # The items that its executions have asked for, or None once one has asked for all.
    only: list[str] | None = None
    # Which of `shard_count` shards this file holds.
    shards: list[int] = field(default_factory=lambda: [1])
    shard_count: int = 1
    # Whether it is known to have replied, to this plan or an earlier one.
    replied: bool = False

    def encode(self, format: int = 1) -> str:
        """What a target can do with additions is of no use in format 1, whose reader would refuse it."""
        target = self.target and {name: getattr(self.target, name) for name in _TARGET_FIELDS}
        for name in _LATER_TARGET_FIELDS:
            if target and (value := getattr(self.target, name)) != getattr(Target, name):
                target[name] = value
        if target and format > 1:
            target |= added(self.target)
        return to_json({**stored_fields(self), **added(self), "target": target})

    @classmethod
    def decode(cls, text: str) -> "ModelRecord":
        stored = json.loads(text)
        target = stored.pop("target")
        return cls(target=Target(**target) if target else None, **stored)


def stored_identity(target: Target | None) -> str:
    return IMPORTED if target is None else digest(target.identity)
