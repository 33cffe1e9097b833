"""`http:`: a web service with a protocol of its own. Errors, retries and pacing are as for `compat:`."""

import re
import uuid
from dataclasses import replace
from typing import Any

from ....base.digests import digest
from ....compiler.model.audit import Read
from ....compiler.model.requests import Query, Request
from ...replies import ToolCall
from ..profiles import Profile
from ..remote import errors
from ..remote.endings import REASON_FIELDS, ending_with, reason_of
from ..remote.live import LiveBackend
from ..remote.model import Model
from ..remote.shapes import text
from ..remote.wire import Decoded, Failure, to_json
from .body import fill, follow, parse_path, placeholders, texts_in
from .environment import read_secrets

# A team's service is seldom built for the load that a vendor's takes.
CONCURRENCY = 8
# Where services put an HTTP status inside a response whose own status is 200.
_STATUS_FIELDS = ("code", "status", "status_code", "statusCode")


class ServiceWire:
    def __init__(self, profile: Profile) -> None:
        assert profile.reply is not None
        self._profile = profile
        self._reply = parse_path(profile.reply)
        self._finish = parse_path(profile.finish) if profile.finish else None
        self._calls = parse_path(profile.tool_calls) if profile.tool_calls else None
        self.secrets: dict[str, str] = {}

    def encode(self, model: Model, request: Request) -> Any:
        query = request.query
        values = {
            "prompt": query.messages[-1].content,
            "system": next((one.content for one in query.messages if one.role == "system"), None),
            "messages": [message.to_json() for message in query.messages],
            "images": [image.url for image in query.images] or None,
            "tools": [tool.to_json() for tool in query.tools] or None,
            "model": self._profile.model,
            # New each time, so that no call goes on with an earlier one's conversation.
            "id": str(uuid.uuid4()),
            "seed": request.seed,
            **{name: getattr(query, name) for name in ("temperature", "max_tokens", "schema")},
            # Left out, the service's own top-p would keep rare answers out of samples.
            "top_p": 1 if query.top_p is None and query.temperature is not None else query.top_p,
        }
        return fill(self._profile.body, values, self.secrets)

    def decode(self, model: Model, query: Query, body: Any) -> Decoded:
        if failed := self._error_status(body):
            raise errors.classify(model.provider, failed, to_json(body), body, inside=True)
        reasons, called = self._reasons(body) or ["stop"], self._called(body, query)
        status, words, calls = ending_with(query, reasons, (), called)
        said = follow(body, self._reply)
        if not isinstance(said, str) and status == "complete" and not calls:
            message = f"the response has no text at `{self._profile.reply}`: {to_json(body)[:300]}"
            raise Failure("rejected", message, "Check `reply` in the profile.")
        return Decoded(status, text(said) if isinstance(said, str) else "", ending=words, tool_calls=calls)

    def _called(self, body: Any, query: Query) -> list[ToolCall]:
        """A response may lack the list if it has no call. But a mistyped path must not count as none."""
        if self._calls is None:
            return []
        found = follow(body, self._calls) or []
        entries = found if isinstance(found, list) else [found]
        calls = [ToolCall.of(entry if isinstance(entry, dict) else {}) for entry in entries]
        is_elsewhere = not calls and _holds_call(body, {tool.name for tool in query.tools})
        if is_elsewhere or follow(body, self._calls[:-1]) is None or not all(call.name for call in calls):
            message = f"the response has no tool calls at `{self._profile.tool_calls}`: {to_json(body)[:300]}"
            raise Failure("rejected", message, "Check `tool_calls` in the profile.")
        return calls

    def _reasons(self, body: Any) -> list[str]:
        if self._profile.finish is not None:
            return [reason_of(follow(body, self._finish))] if self._finish is not None else []
        found = (part.get(name) for part in self._around_reply(body) for name in REASON_FIELDS)
        return [reason_of(reason) for reason in found if reason][:1]

    def _around_reply(self, body: Any) -> list[dict[str, Any]]:
        """The objects on the way to the reply, innermost first."""
        parts = (follow(body, self._reply[:depth]) for depth in reversed(range(len(self._reply))))
        return [part for part in parts if isinstance(part, dict)]

    def _error_status(self, body: Any) -> int | None:
        """Of an error that is reported beside the reply. The text is then an apology, and no answer."""
        for part in self._around_reply(body):
            for code in (str(part.get(name)) for name in _STATUS_FIELDS):
                if re.fullmatch(r"[45]\d\d", code):
                    return int(code)
            if status := errors.error_status(200, part):
                return status
            if str(part.get("status")).lower() in ("error", "fail", "failed", "failure"):
                return 502
        return None


def _holds_call(body: Any, tools: set[str]) -> bool:
    """Whether any part of a response is a call to one of these tools."""
    parts = [body] if tools else []
    for part in parts:
        if isinstance(part, dict):
            # A service may echo the tools' definitions.
            if (call := ToolCall.of(part)).name in tools and '"type": "object"' not in call.arguments:
                return True
            parts += part.values()
        elif isinstance(part, list):
            parts += part
    return False


class ServiceBackend(LiveBackend):
    def __init__(self, profile: Profile) -> None:
        assert profile.base_url is not None
        key_variable = profile.key_variable or ""
        super().__init__(profile.model_copy(update={"provider": "compat", "key_variable": key_variable}))
        self.concurrency = profile.concurrency or CONCURRENCY
        self.wire = self._service = ServiceWire(profile)
        self._url = profile.base_url
        sent = placeholders(profile.body)
        identity = {
            "provider": profile.provider,
            "endpoint": profile.base_url,
            "model": profile.model,
            # Some services choose the assistant by the key.
            "request": digest([profile.body, profile.reply, profile.finish, key_variable]),
        }
        if profile.tool_calls:
            identity["tool_calls"] = profile.tool_calls
        reads: tuple[Read, ...] = ("stated", "sampled") if profile.read == "stated" else ("sampled",)
        self.target = replace(
            self.target,
            identity=identity,
            reads=reads,
            takes_decoding="temperature" in sent,
            takes_top_p="top_p" in sent,
            takes_turns="messages" in sent,
            takes_system=bool(sent & {"system", "messages"}),
            takes_images="images" in sent,
            takes_tools="tools" in sent and bool(profile.tool_calls),
        )

    def cost_range(self, query: Query) -> None:
        return None

    def _shaped(self, body: Any) -> Any:
        return body

    def secrets(self) -> dict[str, str]:
        self._service.secrets = read_secrets(texts_in(self.profile.body), self.profile.name)
        return super().secrets() | self._service.secrets

    async def start(self) -> dict[str, Any]:
        await super().start()
        return {"wire": "http"}
