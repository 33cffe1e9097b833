"""How OpenAI and Anthropic each take a batch and give it back. Its lines are in the live wire formats."""

from collections.abc import Awaitable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

from . import errors
from .http import Http, Response
from .ledger import Entry
from .model import Model
from .provider import Json
from .shapes import convert, find, need, required, text
from .wire import Failure, to_json

TRANSFER_SECONDS = 1800
_MAX_RESULT_BYTES = 2_000_000_000
# For an error that comes without a status.
_ANTHROPIC_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


class Line(NamedTuple):
    """A request that the batch got to, as a live call would have ended."""

    status: int
    body: Json


class Client:
    """Raises Failure for anything but success."""

    def __init__(self, http: Http, model: Model) -> None:
        self._http = http
        self._model = model

    async def get(self, path: str, **params: str) -> Json:
        return await self._json(self._http.get(self._model.url(path), params))

    async def post(self, path: str, content: str) -> Json:
        return await self._json(self._http.post(self._model.url(path), content.encode(), TRANSFER_SECONDS))

    async def upload(self, path: str, purpose: str, content: str) -> Json:
        file = "batch.jsonl", content.encode()
        return await self._json(
            self._http.upload(self._model.url(path), {"purpose": purpose}, file, TRANSFER_SECONDS)
        )

    async def download(self, path: str) -> Iterator[Json]:
        status, _, raw = await self._http.get(self._model.url(path), {}, TRANSFER_SECONDS, _MAX_RESULT_BYTES)
        if status != 200:
            raise errors.classify(self._model.provider, status, raw, errors.parse(raw))
        # Not splitlines, which would also break at a U+2028 inside a reply.
        return (errors.parse(line) for line in raw.split("\n") if line.strip())

    async def _json(self, pending: Awaitable[Response]) -> Json:
        status, _, raw = await pending
        body = errors.parse(raw)
        if status != 200 or not isinstance(body, dict):
            raise errors.classify(self._model.provider, status, raw, body)
        return body


class BatchApi(Protocol):
    path: str
    # The parameter that asks for the next page of a listing.
    cursor: str
    # Which of a batch's `request_counts` is that of its replies.
    succeeded: str

    def line(self, custom_id: str, body: Json) -> str: ...

    async def stage(self, client: Client, tag: str, lines: list[str]) -> str:
        """Do what is free, and return the body of the request that creates the batch."""
        ...

    def created_at(self, batch: Json) -> float: ...

    def could_be(self, batch: Json, entry: Entry) -> bool: ...

    def has_ended(self, batch: Json) -> bool: ...

    async def results(self, client: Client, batch: Json) -> dict[str, Line | None]:
        """By custom id. None is a request that expired or was cancelled."""
        ...

    def refusal(self, batch: Json) -> Failure | None:
        """Why a whole batch was turned down after it had been created."""
        ...


class OpenAIBatches:
    path = "/batches"
    cursor = "after"
    succeeded = "completed"
    _ENDPOINT = "/v1/chat/completions"

    def line(self, custom_id: str, body: Json) -> str:
        return to_json({"custom_id": custom_id, "method": "POST", "url": self._ENDPOINT, "body": body})

    async def stage(self, client: Client, tag: str, lines: list[str]) -> str:
        file = await client.upload("/files", "batch", "\n".join(lines) + "\n")
        fields = {
            "input_file_id": need(str, file, "id"),
            "endpoint": self._ENDPOINT,
            "completion_window": "24h",
        }
        return to_json(fields | {"metadata": {"auditlang": tag}})

    def created_at(self, batch: Json) -> float:
        return convert(float, batch.get("created_at"))

    def could_be(self, batch: Json, entry: Entry) -> bool:
        return find(batch, "metadata", "auditlang") == entry.tag

    def has_ended(self, batch: Json) -> bool:
        return need(str, batch, "status") in ("completed", "failed", "expired", "cancelled")

    async def results(self, client: Client, batch: Json) -> dict[str, Line | None]:
        results: dict[str, Line | None] = {}
        for file in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            for line in await client.download(f"/files/{quote(text(file), safe='')}/content"):
                results[need(str, line, "custom_id")] = self._line(find(line, "response"))
        return results

    def _line(self, response: Any) -> Line | None:
        return Line(need(int, response, "status_code"), required(response, "body")) if response else None

    def refusal(self, batch: Json) -> Failure | None:
        if batch["status"] != "failed":
            return None
        reason = errors.describe("no reason given", find(batch, "errors", "data") or [])
        hint = "If it is over your account's queue limit, send a part at a time with --only."
        return Failure("stop", f"the batch {text(batch.get('id'))} failed: {reason}", hint)


class AnthropicBatches:
    path = "/messages/batches"
    cursor = "after_id"
    succeeded = "succeeded"

    def line(self, custom_id: str, body: Json) -> str:
        return to_json({"custom_id": custom_id, "params": body})

    async def stage(self, client: Client, tag: str, lines: list[str]) -> str:
        return f'{{"requests":[{",".join(lines)}]}}'

    def created_at(self, batch: Json) -> float:
        return convert(datetime.fromisoformat, batch.get("created_at")).timestamp()

    def could_be(self, batch: Json, entry: Entry) -> bool:
        """A batch carries no label here: only its results can prove whose it is."""
        return sum(need(int, size) for size in need(dict, batch, "request_counts").values()) == entry.size

    def has_ended(self, batch: Json) -> bool:
        return need(str, batch, "processing_status") == "ended"

    async def results(self, client: Client, batch: Json) -> dict[str, Line | None]:
        # This is where `results_url` points. Following that field would let a reply redirect the key.
        lines = await client.download(f"{self.path}/{quote(text(need(str, batch, 'id')), safe='')}/results")
        return {need(str, line, "custom_id"): self._line(need(dict, line, "result")) for line in lines}

    def refusal(self, batch: Json) -> Failure | None:
        return None

    def _line(self, result: Json) -> Line | None:
        if need(str, result, "type") == "succeeded":
            return Line(200, required(result, "message"))
        if result["type"] == "errored":
            kind = need(str, result, "error", "error", "type")
            return Line(_ANTHROPIC_STATUS.get(kind, 500), result["error"])
        return None


APIS: dict[str, BatchApi] = {"chat": OpenAIBatches(), "messages": AnthropicBatches()}
