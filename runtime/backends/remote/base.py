"""What live and batch calls share: the model, its key and price, and turning a response into a result."""

import functools
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ....base.errors import UsageError
from ....compiler.model.requests import Query, Request, Target
from ...replies import Fault, Limits, Reply
from ..backend import Backend
from ..own.environment import fill_headers, read_secrets
from ..profiles import MODELS_FILE, Profile
from . import chat, decisions, errors, generate_content, messages, ollama, responses, signs, systemone
from .ledger import Ledger
from .model import settle
from .prices import Billed, Tariff, find_tariff
from .shapes import Misshapen, need
from .tokens import token_range
from .wire import SHORTEST_SECRET, Bug, Decoded, Failure, Wire, to_json

if TYPE_CHECKING:
    from .http import Http

DEFAULT_TIMEOUT = 300
WIRES: dict[str, Wire] = {
    "chat": chat,
    "responses": responses,
    "messages": messages,
    "generate-content": generate_content,
    "ollama": ollama,
    "decisions": decisions,
    "systemone": systemone,
}
# What to reserve where an unknown server shows its thinking, as those do whose `max_tokens` leaves it out.
UNKNOWN_THINKING = 32_768

_AT_FIRST = {"key": "stop", "rejected": "stop", "unreachable": "stop"}
_ONCE_ANSWERED = _AT_FIRST | {"rejected": "final", "unreachable": "retry"}


class RemoteBackend(Backend):
    http: "Http"

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.model = settle(profile)
        self.wire = WIRES[self.model.provider.wire]
        self.target = Target(
            profile.name,
            self.model.identity,
            self.model.reads,
            self.model.provider.scores_spellings,
            read=profile.read,
            repeats=profile.repeats,
            samples=profile.samples,
            temperatures=self.model.provider.temperatures,
            top_ps=self.model.provider.top_ps,
            takes_turns=self.model.reads != ("native",),
            takes_system=self.model.provider.takes_system,
            takes_both=self.model.provider.takes_both,
            takes_images=self.model.provider.writes
            and bool(re.search(self.model.provider.sees, self.model.name)),
            takes_tools=self.model.provider.writes,
            # llama.cpp's endpoints for scoring take tokens, which cannot hold an image.
            scores_images=not self.model.provider.scores_spellings,
        )
        self.notes = {}
        self._hide: Callable[[str], str] = str
        self.answered_reads: set[str | None] = set()
        key = os.environ.get(self._key_variable or "", "").strip()
        if len(key) >= SHORTEST_SECRET and key in to_json(self.model.identity):
            hint = f"Those are stored with the run. Keep the key in {self._key_variable} alone."
            raise UsageError("a model's address, name or settings holds its key", hint)

    @functools.cached_property
    def tariff(self) -> Tariff | None:
        return find_tariff(self.profile, self.model)

    def token_range(self, query: Query) -> tuple[tuple[int, int], tuple[int, int]]:
        return token_range(self.model, query)

    def cost_range(self, query: Query) -> tuple[float, float] | None:
        if self.tariff is None:
            return None
        (least_in, most_in), (least_out, most_out) = self.token_range(query)
        # A prompt that is written to the vendor's cache can cost more than one that is not.
        most = max(self.tariff.cost(Billed(most_in, most_out, 0, written)) for written in (0, most_in))
        return self.tariff.cost(Billed(least_in, least_out)), most

    def awaited(self) -> set[str]:
        return Ledger(self.notes).requests()

    def secrets(self) -> dict[str, str]:
        """Those besides the key, by their variables."""
        return read_secrets(self.profile.headers.values(), self.profile.name)

    async def start(self) -> dict[str, Any]:
        from .http import Http

        key, model = self._key(), self.model
        if not self.profile.base_url and (unset := re.search(r"\$(\w+)", model.base_url)):
            raise UsageError(f"{self.profile.name} needs {unset[1]}", "Set that environment variable.")
        seconds = self.profile.timeout or DEFAULT_TIMEOUT
        secrets = self.secrets()
        headers = model.provider.headers | fill_headers(self.profile.headers, secrets)
        self.http = Http(model.base_url, key, headers, seconds, model.provider.key_header, secrets.values())
        self._hide = self.http.hide_placeholders
        top_p = model.provider.top_ps[1]
        return ({"only_top_p": top_p} if top_p < 1 else {}) | {
            "wire": model.provider.wire,
            "batch": self.profile.batch,
            "prices": self.tariff.source if self.tariff else None,
        }

    async def close(self) -> None:
        if hasattr(self, "http"):
            await self.http.close()

    def result(
        self,
        request: Request,
        status: int,
        raw: str,
        seconds: float | None = None,
        limits: Limits | None = None,
        should_retry: str | None = None,
    ) -> Reply:
        """Raises Failure."""
        try:
            decoded = self._decode(request.query, status, raw, should_retry)
            cost = self.cost(decoded)
        except Failure as failure:
            # After a gateway's timeout, the model behind it may well have finished.
            failure.billable = status < 300 or status in (502, 504, 524)
            raise
        except Exception as error:
            raise Bug(error) from error
        # A filter may have stopped the prompt before the server looked at the parameters.
        if decoded.status != "blocked":
            self.answered_reads.add(request.query.read)
        if self.tariff and self.profile.provider == "compat" and decoded.thinking:
            self.uncapped_cost = self.tariff.cost(Billed(0, UNKNOWN_THINKING))
        return Reply(
            request.id,
            decoded.status,
            decoded.text,
            decoded.tokens,
            decoded.probabilities,
            decoded.choice,
            decoded.usage,
            cost,
            decoded.served_model,
            decoded.fingerprint,
            seconds,
            self._hide(raw),
            limits,
            decoded.thinking,
            decoded.ending,
            tool_calls=decoded.tool_calls,
        )

    def fault(self, request: Request, failure: Failure) -> Fault:
        hint = self._key_hint() if failure.kind == "key" else failure.hint
        settled = _ONCE_ANSWERED if self.answered_reads else _AT_FIRST
        # Each read sends parameters of its own, so an open answer does not show that logprobs are taken.
        untried = request.query.read not in self.answered_reads
        if untried and failure.kind == "rejected" and errors.parameter_hint(failure.message):
            settled = _AT_FIRST
        kind: Any = settled.get(failure.kind, failure.kind)
        wait, free = failure.wait_seconds, not failure.billable
        return Fault(request.id, kind, self._hide(failure.message), hint, wait, failure.limits, free)

    def encode(self, request: Request) -> dict[str, Any]:
        """Raises Failure."""
        if objection := self.model.objection(request.query):
            raise Failure("final", *objection)
        return self.wire.encode(self.model, request)

    def _decode(self, query: Query, status: int, raw: str, should_retry: str | None) -> Decoded:
        body = errors.parse(raw)
        if (failed := errors.error_status(status, body)) is not None:
            if errors.is_filtered(failed, body, raw):
                return self._blocked(raw, body)
            if query.tools and errors.BROKEN_CALL.search(raw):
                return Decoded("unfinished", ending=self._hide(errors.describe(raw, body)))
            raise errors.classify(self.model.provider, failed, raw, body, should_retry, status != failed)
        try:
            decoded = self.wire.decode(self.model, query, self._shaped(body))
        except Misshapen:
            if errors.is_filtered(502, body):  # An error in a 200, in a form of the vendor's own.
                return self._blocked(raw, body)
            message = f"the reply is not in the API's shape: {errors.describe(raw, body)}"
            raise Failure("retry", message) from None
        signs.check(self.model, query, decoded)
        return decoded

    def _shaped(self, body: Any) -> Any:
        return need(dict, body)

    def _blocked(self, raw: str, body: Any) -> Decoded:
        return Decoded("blocked", cost=self.tariff and 0.0, ending=self._hide(errors.describe(raw, body)))

    def cost(self, decoded: Decoded) -> float | None:
        usage = decoded.usage
        if usage is None or self.tariff is None or (decoded.cost is not None and not self.profile.price):
            return decoded.cost
        reads = min(usage.cached_tokens, usage.input_tokens)
        writes = min(decoded.cache_writes, usage.input_tokens - reads)
        return self.tariff.cost(Billed(usage.input_tokens, usage.output_tokens, reads, writes))

    @property
    def _key_variable(self) -> str | None:
        named = self.profile.key_variable
        return self.model.provider.key_variable if named is None else named

    def _key(self) -> str | None:
        variable = self._key_variable
        if not variable:
            return None
        key = os.environ.get(variable, "").strip()
        if not key and (self.model.provider.hosted or self.profile.key_variable):
            raise UsageError(f"{self.profile.name} needs a key", f"Set the environment variable {variable}.")
        if not re.fullmatch(r"[!-~]*", key):
            raise UsageError(
                f"{variable} holds a space or a character that no key has", "Copy the key again."
            )
        return key or None

    def _key_hint(self) -> str:
        if variables := list(filter(None, [self._key_variable, *self.secrets()])):
            return f"Check the key in {' and '.join(variables)}."
        return (
            "No key was sent: one goes only to its vendor, or to an address that your own profile names. "
            f"Set base_url and key_variable in a {MODELS_FILE}, and give that with --models-file."
        )
