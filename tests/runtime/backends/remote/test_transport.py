"""Bytes that no web framework would write, from a bare socket."""

import asyncio
import gzip
import json
import re
import socketserver
import threading
import time

import pytest
from support.server.client import answer, backend_at, requests

from auditlang.runtime.replies import Reply


class Handler(socketserver.StreamRequestHandler):
    """Sends the next of the server's `script` for each request. A list is sent in parts, with pauses."""

    def handle(self):
        while head := b"".join(iter(lambda: self.rfile.readline().rstrip(), b"")).lower():
            self.rfile.read(int(re.search(rb"content-length: (\d+)", head)[1]))
            parts = self.server.script.pop(0)
            for part in parts if isinstance(parts, list) else [parts]:
                self.wfile.write(part)
                time.sleep(0.02)


@pytest.fixture
def bare():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_address[1]}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def chat(text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return json.dumps({"choices": [choice]}, ensure_ascii=False)


def response(body, status=200, headers=""):
    body = body.encode() if isinstance(body, str) else body
    return f"HTTP/1.1 {status} X\r\n{headers}content-length: {len(body)}\r\n\r\n".encode() + body


def results(bare, *script, **fields):
    bare.script = list(script)
    return answer(backend_at(bare.url, "compat:m", **fields), requests("open", len(script)))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("冰是冷的", "gbk"), ("冰是冷的", "big5"), ("fría", "latin-1"), ("中", "utf-16-le"), ("Yes", "utf-16")],
)
def test_a_reply_in_another_encoding_is_never_scored(bare, text, encoding):
    (fault,) = results(bare, response(chat(text).encode(encoding)))

    assert (fault.kind, fault.billable) == ("final", True) and "not in UTF-8" in fault.message


@pytest.mark.parametrize(
    "sent",
    [
        response(chat("冷"), headers="content-type: application/json; charset=ISO-8859-1\r\n"),
        response(gzip.compress(chat("冷").encode()), headers="content-encoding: gzip\r\n"),
        response(chat("冷"), headers=f"set-cookie: a={'a' * 20_000}\r\n" + "via: x\r\n" * 200),
    ],
    ids=["mislabelled", "gzip", "large headers"],
)
def test_a_good_reply_is_read_however_it_is_wrapped(bare, sent):
    assert results(bare, sent)[0].text == "冷"


def test_the_limit_of_size_holds_once_unzipped(bare):
    (fault,) = results(bare, response(gzip.compress(b" " * 50_000_000), headers="content-encoding: gzip\r\n"))

    assert "more than 8,000,000 bytes" in fault.message


@pytest.mark.parametrize("status", [202, 203, 206])
def test_any_success_may_be_billed(bare, status):
    _, fault = results(bare, response(chat("a")), response(chat("b"), status))

    assert fault.billable


def test_a_key_that_is_echoed_in_utf_16_is_hidden(bare, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-0123456789")
    (fault,) = results(bare, response("Bad: sk-0123456789".encode("utf-16"), 401), key_variable="MY_KEY")

    assert "Bad: [hidden]" in fault.message


def test_a_reply_that_follows_a_gateways_error_is_not_the_next_prompts(bare):
    _, second = results(bare, [response("{}", 504), response(chat("first"))], response(chat("second")))

    assert second.text == "second"


def test_a_reply_that_came_while_a_connection_was_idle_is_not_the_next_prompts(bare):
    bare.script = [[response(chat("first"))] * 2, *[response(chat("second"))] * 2]
    backend, found = backend_at(bare.url, "compat:m"), []

    async def run():
        await backend.start()
        for request in requests("open", 3):
            found.extend([result async for result in backend.answer([request])])
            await asyncio.sleep(0.3)
        await backend.close()

    asyncio.run(run())
    texts = [one.text for one in found if isinstance(one, Reply)]
    assert texts[0] == "first" and set(texts[1:]) == {"second"}
