"""What comes back from a model, before anyone has read an answer in it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# `unfinished` is any ending that is not known to be one of the others, such as a tool call.
Status = Literal["complete", "truncated", "refused", "blocked", "unfinished"]


class Token(NamedTuple):
    """A generated token, and the likeliest at its place with their logprobs. It may be half a character."""

    text: bytes
    top: tuple[tuple[bytes, float], ...]


class Usage(NamedTuple):
    input_tokens: int = 0
    # All that is billed as output, reasoning included.
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0


class Limits(NamedTuple):
    """What a response's headers say of the rate limit that is nearest to running out."""

    limit: float
    remaining: float
    reset_seconds: float


@dataclass(frozen=True, slots=True)
class Reply:
    """`status` is what the provider said. Whether `text` holds an answer is decided by reading it."""

    request: str
    status: Status = "complete"
    text: str = ""
    # From an API's `logprob` read.
    tokens: tuple[Token, ...] = ()
    # From a `native` read, by `yes` and `no` or by option key. From a local `logprob` read, by spelling,
    # where no probability is counted under two spellings.
    probabilities: dict[str, float] | None = None
    # The option key that a decision endpoint picked.
    choice: str | None = None
    usage: Usage | None = None
    # In US dollars, or None where the price is unknown.
    cost: float | None = None
    served_model: str | None = None
    fingerprint: str | None = None
    seconds: float | None = None
    # The response body as it came. From a local engine, the prompt as its chat template rendered it.
    raw: str = ""
    limits: Limits | None = None
    # The thinking that came apart from the text. Thinking that is marked inside the text may stay there.
    thinking: str = ""
    # The provider's own words for why it is `blocked` or `unfinished`.
    ending: str = ""


@dataclass(frozen=True, slots=True)
class Fault:
    """A request without a reply.

    `throttled` and `retry` are worth another attempt, and `throttled` also says to slow down. `final` fails
    this request alone. `stop` would fail every request, as a bad key or spent credit does.
    """

    request: str
    kind: Literal["throttled", "retry", "final", "stop"]
    message: str
    hint: str = ""
    wait_seconds: float | None = None
    limits: Limits | None = None
    # True where the provider is known to charge nothing for it, as for an HTTP error status.
    free: bool = False

    @property
    def billable(self) -> bool:
        return self.kind in ("retry", "final") and not self.free
