"""OpenAI's and Anthropic's batch APIs. A batch is answered when it is created, and ends after some polls."""

import json
import re
import time
from datetime import UTC, datetime

from .respondents import Error
from .rules import error, need


class Batches:
    def __init__(self, server):
        self.server = server
        self.files = {}
        # By id, oldest first.
        self.created = {}
        self.polls = {}

    async def handle(self, request, vendor, parts):
        """A str is a file's content."""
        match request.method, parts:
            case "POST", ["files"]:
                form = await request.post()
                need(form["purpose"] == "batch" and form["file"].filename.endswith(".jsonl"), "Invalid file.")
                with form["file"].file as file:
                    content = file.read().decode()
                fields = {"object": "file", "bytes": len(content), "created_at": 1, "status": "processed"}
                return fields | {"id": self._store(content), "filename": "batch.jsonl", "purpose": "batch"}
            case "GET", ["files", name, "content"] | ["messages", "batches", name, "results"] if (
                name in self.files
            ):
                return self.files[name]
            case "POST", ["batches"]:
                return self._create_openai(await request.json(), request.headers)
            case "POST", ["messages", "batches"]:
                return self._create_anthropic(await request.json(), request)
            case "GET", ["batches"] | ["messages", "batches"]:
                return self._list(request.query)
            case "GET", ["batches", name] | ["messages", "batches", name] if name in self.created:
                self.polls[name] += 1
                return self._show(name)
        raise error(vendor, 404, "Not found.")

    def _store(self, content):
        name = f"file-{len(self.files)}"
        self.files[name] = content
        return name

    def _answers(self, vendor, path, headers, lines):
        """Unordered, and None for each line that the batch expired before."""
        need(len(dict(lines)) == len(lines), "Duplicate custom_id.")
        for position, (custom_id, body) in reversed(list(enumerate(lines))):
            if position < self.server.switches.batch_expires_after:
                try:
                    yield custom_id, 200, self.server.respond(vendor, path, headers, body)
                except Error as failure:
                    yield custom_id, failure.status, failure.body
            else:
                yield custom_id, None, None

    def _create_openai(self, body, headers):
        need(
            body["completion_window"] == "24h" and body["endpoint"] == "/v1/chat/completions",
            "Invalid batch.",
        )
        lines = [json.loads(line) for line in self.files[body["input_file_id"]].split("\n") if line]
        need(
            all(line["method"] == "POST" and line["url"] == body["endpoint"] for line in lines),
            "Invalid line.",
        )
        good, bad, expired = [], [], False
        pairs = [(line["custom_id"], line["body"]) for line in lines]
        for custom_id, status, reply in self._answers("openai", body["endpoint"], headers, pairs):
            line = {"custom_id": custom_id, "response": {"status_code": status, "body": reply}, "error": None}
            if status is None:
                line |= {"response": None, "error": {"code": "batch_expired", "message": "It expired."}}
                expired = True
            (good if status == 200 else bad).append(line)
        ended = {
            "status": "expired" if expired else "completed",
            "output_file_id": self._store(_jsonl(good)) if good else None,
            "error_file_id": self._store(_jsonl(bad)) if bad else None,
            "request_counts": {"total": len(lines), "completed": len(good), "failed": len(bad)},
        }
        name = f"batch_{len(self.created)}"
        batch = body | {
            "id": name,
            "object": "batch",
            "created_at": int(time.time()),
            "status": "in_progress",
        }
        return self._add(name, batch, ended)

    def _create_anthropic(self, body, request):
        pairs = [(line["custom_id"], line["params"]) for line in body["requests"]]
        need(
            all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", custom_id) for custom_id, _ in pairs),
            "Invalid custom_id.",
        )
        lines, counts = [], dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        waiting = counts | {"processing": len(pairs)}
        for custom_id, status, reply in self._answers("anthropic", "/v1/messages", request.headers, pairs):
            result = {"type": "errored", "error": reply} if status else {"type": "expired"}
            if status == 200:
                result = {"type": "succeeded", "message": reply}
            counts[result["type"]] += 1
            lines.append({"custom_id": custom_id, "result": result})
        name, now = f"msgbatch_{len(self.created)}", datetime.now(UTC).isoformat()
        self.files[name] = _jsonl(lines)
        batch = {"id": name, "type": "message_batch", "created_at": now, "expires_at": now}
        batch |= {"processing_status": "in_progress", "request_counts": waiting, "results_url": None}
        ended = {"processing_status": "ended", "request_counts": counts}
        return self._add(name, batch, ended | {"results_url": f"{request.url}/{name}/results"})

    def _add(self, name, batch, ended):
        self.created[name], self.polls[name] = (batch, ended), 0
        return batch

    def _show(self, name):
        batch, ended = self.created[name]
        return batch | ended if self.polls[name] > self.server.switches.batch_polls else batch

    def _list(self, query):
        names = list(reversed(self.created))
        if after := query.get("after") or query.get("after_id"):
            names = names[names.index(after) + 1 :]
        page = names[: min(int(query.get("limit", 20)), self.server.switches.batch_page)]
        ends = {"first_id": page[0], "last_id": page[-1]} if page else {"first_id": None, "last_id": None}
        return ends | {
            "object": "list",
            "data": [self._show(name) for name in page],
            "has_more": page != names,
        }


def _jsonl(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
