"""A batch costs half, and is never paid for twice."""

import asyncio
import contextlib
import math
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.runs import answers
from support.server import Error, Filtered
from support.server.client import QUERIES, answer, ask, backend_at, requests

from auditlang.runtime.backends.remote import batches
from auditlang.runtime.replies import Reply

pytestmark = pytest.mark.parametrize("name", ["openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])

SPEC = """
audit small { title "Small" }
languages en
repeats 3
claim ice { statement "Ice is cold."  negation "Ice is not cold." }
"""


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(batches, "FIRST_WAIT", 0.001)


@pytest.fixture
def backend(server, name):
    """Each call is a new process on the same run file."""
    notes = {}

    def restarted(batch=True, notes=notes):
        made = backend_at(server.url, name, batch=batch)
        made.notes = notes
        return made

    return restarted


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def interrupt_while_polling(server, backend, asked):
    async def run():
        await backend.start()
        task = asyncio.ensure_future(anext(backend.answer(asked)))
        await asyncio.to_thread(until, lambda: any(server.batches.polls.values()))
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task
        await backend.close()

    server.switches.batch_polls = math.inf
    asyncio.run(run())
    server.switches.batch_polls = 0


def answered(results):
    return sorted(result.request for result in results if isinstance(result, Reply))


def ids(asked):
    return sorted(request.id for request in asked)


def test_a_batch_gives_the_live_replies_at_half_price(server, backend, name):
    server.respondent = lambda asked: "是\u2028的"
    results, live = answer(backend(), requests(count=4)), ask(server, name)

    assert answered(results) == ids(requests(count=4)) and not backend().notes
    assert {(reply.text, reply.usage, reply.cost * 2) for reply in results} == {
        (live.text, live.usage, live.cost)
    }
    assert backend().cost_range(QUERIES["open"])[1] * 2 == backend(batch=False).cost_range(QUERIES["open"])[1]


def test_a_restart_polls_the_same_batch_however_the_work_is_split(server, backend):
    asked = requests(count=6)
    interrupt_while_polling(server, backend(), asked[:4])
    results = answer(backend(), asked[:2]) + answer(backend(), asked[2:])

    assert answered(results) == ids(asked)
    assert (server.answered, len(server.batches.created), backend().notes) == (6, 2, {})


def test_live_calls_do_not_repeat_an_outstanding_batch(server, backend):
    interrupt_while_polling(server, backend(), requests())
    (fault,) = answer(backend(batch=False), requests())

    assert (fault.kind, server.count) == ("stop", 0) and "--batch" in fault.hint


def test_a_batch_whose_id_was_lost_is_found_among_others_like_it(server, backend):
    asked = requests(count=3)
    server.respondent, server.switches.batch_page = lambda asked: "another run's", 1
    answer(backend(notes={}), asked)
    server.respondent, server.switches.batch_reply_lost = lambda asked: "ours", True
    assert {fault.kind for fault in answer(backend(), asked)} == {"retry"}
    server.respondent, server.switches.batch_reply_lost = lambda asked: "another run's", False
    answer(backend(notes={}), asked)

    assert [reply.text for reply in answer(backend(), asked)] == ["ours"] * 3
    assert len(server.batches.created) == 3


def test_a_submission_that_never_arrived_is_made_again(server, backend, name):
    server.script = [None, "drop"] if name.startswith("openai") else ["drop"]
    attempts = [answer(backend(), requests())[0] for _ in range(3)]

    assert [getattr(result, "kind", "reply") for result in attempts] == ["retry", "retry", "reply"]
    assert server.answered == 1


def test_an_expired_batch_keeps_what_it_finished(server, backend):
    server.switches.batch_expires_after = 3
    asked = requests(count=5)
    results = answer(backend(), asked)

    assert answered(results) == ids(asked[:3]) and [fault.kind for fault in results[3:]] == ["retry"] * 2
    assert answered(answer(backend(), asked[3:])) == ids(asked[3:]) and server.answered == 5


def test_each_line_is_classified_as_a_live_call_would_be(server, backend):
    rejection = Error(400, {"error": {"type": "invalid_request_error", "message": "Bad prompt."}})
    said = iter([0.5, Filtered(), rejection])
    server.respondent = lambda asked: next(said)
    results = answer(backend(), requests(count=3))

    assert [getattr(result, "kind", None) or result.status for result in results] == [
        "blocked",
        "complete",
        "final",
    ]


def test_spent_credit_leaves_nothing_stuck(server, backend):
    server.switches.credit = 0
    assert answer(backend(), requests())[0].kind == "stop"

    server.switches.credit = math.inf
    assert isinstance(answer(backend(), requests())[0], Reply)


def test_polling_outlasts_an_outage(server, backend):
    interrupt_while_polling(server, backend(), requests())
    server.script = ["500", "html", "cut", "429", "garbage", None, "cut"]

    assert isinstance(answer(backend(), requests())[0], Reply) and server.answered == 1


@pytest.mark.parametrize("kept", [0, 2])
def test_results_that_end_early_are_fetched_again_and_not_paid_for_again(server, backend, monkeypatch, kept):
    monkeypatch.setattr(batches, "READ_ATTEMPTS", 2)
    asked, files = requests(count=3), server.batches.files
    interrupt_while_polling(server, backend(), asked)
    name, whole = [*files.items()][-1]
    files[name] = "".join(whole.splitlines(keepends=True)[:kept])
    assert {fault.kind for fault in answer(backend(), asked)} == {"stop"}

    files[name] = whole
    assert answered(answer(backend(), asked)) == ids(asked) and server.answered == 3


@pytest.mark.parametrize("reply", [Error(202, {"status": "accepted"}), Error(200, "{\0}\0")])
def test_a_submission_that_was_accepted_in_other_words_stays_in_the_ledger(server, backend, name, reply):
    server.script = [None] * name.startswith("openai") + [reply]
    answer(backend(), requests())

    assert backend().awaited() == {*ids(requests())}


def test_a_large_batch_is_split(server, backend, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_BYTES", 1000)

    assert answered(answer(backend(), requests(count=7))) == ids(requests(count=7))
    assert len(server.batches.created) > 1


def test_kill_between_submitting_and_recording(server, name):
    Path("small.audit").write_text(SPEC)
    audit = Path(sys.executable).with_name("audit")
    command = [
        audit,
        "exec",
        "small.audit",
        "-m",
        name,
        "--base-url",
        server.url,
        "--batch",
        "-o",
        "small.run",
    ]
    server.switches.batch_reply_lost, server.switches.latency = True, 60
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
        try:
            until(lambda: server.batches.created or first.poll() is not None)
        finally:
            first.kill()
    server.switches.batch_reply_lost = False
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert second.returncode == 0, second.stderr
    assert (len(server.batches.created), server.answered) == (1, 6)
    assert [call.outcome for cell in answers("small.run") for call in cell] == ["answered"] * 6
