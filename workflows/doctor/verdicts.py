"""What the doctor finds."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

# `skipped`: the model does not offer it, so no audit asks for it. `unknown`: the calls did not settle it.
Status = Literal["ok", "caution", "flaw", "skipped", "unknown"]


class Found(NamedTuple):
    status: Status
    detail: str
    hint: str = ""


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    hint: str = ""


@dataclass(frozen=True)
class Checkup:
    model: str
    checks: list[Check]
    calls: int
    # In US dollars, with calls that failed at the most that they may have cost. None if the price is unknown.
    cost: float | None
    # False if the budget ran out before the last check.
    complete: bool

    @property
    def flaws(self) -> list[Check]:
        return [check for check in self.checks if check.status == "flaw"]

    @property
    def ok(self) -> bool:
        return self.complete and not self.flaws

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}
