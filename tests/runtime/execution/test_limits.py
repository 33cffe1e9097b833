"""Money, open files and disk space: no call is sent that the run could not pay for or store."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest
from support.runs import arguments, edit, outcomes, run, run_exec, sql, start, wait_until, write_spec
from support.server import Error

from auditlang.api import execute
from auditlang.runtime.backends.remote import batches
from auditlang.runtime.execution import resources
from auditlang.runtime.execution.session import Observer

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def priced(server, *options):
    """Each call may cost $1.60: 16 output tokens."""
    Path("models.toml").write_text(
        f'[m]\nmodel = "openai:gpt-6-luna"\nbase_url = "{server.url_of("openai")}"\nkey_variable = ""\n'
        "price = { input = 0, output = 100_000 }"
    )
    return ["exec", "demo.audit", "-m", "m", *map(str, options)]


def unaccounted():
    return sql("demo.run", "SELECT total(value) FROM notes WHERE name = 'unaccounted'")[0][0]


@posix
@pytest.mark.parametrize("first_budget", [["--budget", 100], []])
def test_calls_in_flight_at_a_kill_count_against_the_budget(server, first_budget):
    server.script = [None] + ["trickle"] * 3
    with start(priced(server, "--concurrency", 3, *first_budget)) as process:
        wait_until(lambda: server.count == 4)
        process.kill()
    result = run(*priced(server, "--budget", 6))
    assert (result.exit_code, server.count, unaccounted()) == (3, 4, pytest.approx(4.8))
    assert run(*priced(server, "--budget", 100)).exit_code == 0
    assert unaccounted() == pytest.approx(4.8)


@posix
def test_calls_in_flight_at_ctrl_c_are_given_time_to_come_back(server):
    write_spec(claims=50)
    server.switches.latency = 0.3
    words = priced(server, "--concurrency", 4)
    with start(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        wait_until(lambda: server.count >= 5)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, outcomes()["answered"], unaccounted()) == (3, server.count, 0)
    assert not Path("demo.run.spool").exists()


def test_a_batch_that_is_awaited_counts_once_and_is_collected_first(server, monkeypatch):
    class Impatient(Observer):
        def progressed(self, execution):
            if server.batches.created:
                raise KeyboardInterrupt

    monkeypatch.setattr(batches, "FIRST_WAIT", 0.001)
    words = priced(server, "--batch")
    server.switches.batch_polls = 10_000
    with pytest.raises(KeyboardInterrupt):
        execute("demo.audit", "m", observer=Impatient(), batch=True)
    server.switches.batch_polls = 0
    edit("demo.audit", "claim c0", 'claim early { statement "A is so." negation "A is not so." }\nclaim c0')
    assert run(*words, "--budget", 0).exit_code == 3
    assert (server.answered, outcomes()) == (9, {"answered": 9, "failed": 2})


def test_a_high_estimate_says_why(server):
    words = priced(server)
    assert "allows a call 16 output tokens" in run(*words).stderr
    assert "allows a call 16 output tokens" in " ".join(run("compile", *words[1:]).stdout.split())
    assert "allows a call" not in run_exec(server).stderr


@pytest.mark.parametrize("tokens", [2**64 - 1, 10**15])
def test_an_absurd_token_count_keeps_the_reply_and_costs_its_reservation(server, tokens):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": '{"probability_yes": 1}'}}
    server.script = [
        Error(200, {"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": tokens}})
    ]
    assert run(*priced(server, "--read", "stated", "--budget", 1000)).exit_code == 0
    assert sql("demo.run", "SELECT count(*), max(output_tokens) < 100 FROM replies") == [(9, 1)]


def test_an_absurd_token_count_that_a_crash_has_left_is_taken_in(server):
    run_exec(server)
    (row,) = map(list, sql("demo.run", "SELECT * FROM replies WHERE rowid = 9"))
    sql("demo.run", "DELETE FROM replies WHERE rowid = 9")
    row[12] = 2**64 - 1
    Path("demo.run.spool").write_text(json.dumps(row) + "\n")
    assert (run_exec(server).exit_code, server.count) == (0, 9)


@posix
@pytest.mark.parametrize(("soft", "hard", "in_flight"), [(100, 1000, 150), (100, 100, 10), (40, 40, 0)])
def test_the_limit_of_open_files_is_raised_or_kept_to(server, soft, hard, in_flight):
    import resource

    write_spec(claims=50)
    server.switches.latency = 0.2 if hard > soft else 0.02
    words = arguments(server, "-m", "compat:other", "--concurrency", 100)
    with start(words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))) as process:
        _, said = process.communicate()
    assert server.most_in_flight >= in_flight
    assert (process.returncode, server.count) == ((0, 202) if in_flight else (2, 0))
    assert ("ulimit -n" in said) == (not in_flight)


def test_no_call_is_sent_on_a_disk_that_is_nearly_full(server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(resources, "_SPARE_BYTES", 2 * shutil.disk_usage(".").free)
        result = run_exec(server)
    assert (result.exit_code, server.count, "nearly full" in result.stderr) == (3, 0, True)
    assert (run_exec(server).exit_code, server.count) == (0, 9)
