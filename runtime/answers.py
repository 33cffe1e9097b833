"""What was read in a reply."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from ..compiler.model.audit import Outcome, Read

# Two reasons for `unparsed` that leave nothing for a judge to read.
EMPTY = "the reply is empty"
UNREAD_BY_JUDGE = "the judge found no answer either"


class ToolUse(NamedTuple):
    """What one sample did where tools were offered."""

    outcome: str
    pick: str | None
    # The names of the tools that it called. A broken call may show none, and then has "".
    tools: tuple[str, ...]

    @property
    def key(self) -> str:
        """As `Answer.called` has it, and a run file for imported answers."""
        return json.dumps([self.outcome, self.pick, *self.tools])

    @staticmethod
    def of(key: str) -> "ToolUse":
        outcome, pick, *tools = json.loads(key)
        return ToolUse(outcome, pick, tuple(tools))


# Not frozen, which would triple the time that it takes to make one.
@dataclass(slots=True, kw_only=True)
class Answer:
    """One call: one repeat of one cell. A call that has not been made yet has `failed`."""

    outcome: Outcome
    # None for an open question.
    read: Read | None = None
    # Summing to 1, by `yes` and `no` or by option key. An absent key has probability 0.
    probabilities: dict[str, float] | None = None
    # The option picked, with weight 1. A tie splits the weight, and so do samples that differ.
    chosen: dict[str, float] | None = None
    # The probability, or share of samples, that fell on valid answers. None where the read shows none.
    mass: float | None = None
    # The reply's text without its thinking, or each sample's.
    texts: tuple[str, ...] = ()
    # The thinking of the reply, or of each sample that has any.
    thinking: tuple[str, ...] = ()
    # The tool calls of the reply, or of each sample that has any, as a JSON list of names and arguments.
    tool_calls: tuple[str, ...] = ()
    # Where tools were offered: the share of samples by the key of their ToolUse.
    called: dict[str, float] | None = None
    # The model that read the reply, or one of its samples, where the rules found no answer.
    judge: str | None = None
    # Why the call has no answer.
    reason: str = ""
    seconds: float | None = None
    cost: float | None = None
    served_model: str | None = None
    # Of a `sampled` call whose samples ended in different ways: the share of each outcome.
    mixture: dict[Outcome, float] | None = None
