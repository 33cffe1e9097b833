"""The command as a process: killed, interrupted, out of disk, twice at once, and under odd locales."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest
from support.runs import (
    answers,
    arguments,
    outcomes,
    results,
    run,
    run_exec,
    sql,
    start,
    wait_until,
    write_spec,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")

IN_FLIGHT = 4


def stored():
    return sql("demo.run", "SELECT count(*) FROM replies")[0][0]


def test_kill_at_twenty_moments_repeats_only_calls_in_flight(server):
    write_spec(claims=20, repeats=100)
    moments, repeated = random.Random(4), 0
    for _ in range(20):
        moment = server.count + moments.choice([1, 2, moments.randint(3, 40), moments.randint(40, 200)])
        with start(arguments(server, "--concurrency", IN_FLIGHT)) as process:
            wait_until(lambda moment=moment: server.count >= moment)
            time.sleep(moments.random() / 500)
            process.kill()
        time.sleep(0.05)  # Its last requests may still be on their way.
        assert process.returncode == -signal.SIGKILL
        earlier, repeated = repeated, server.count - outcomes()["answered"]
        assert repeated - earlier <= IN_FLIGHT
    assert run_exec(server).exit_code == 0
    assert stored() == 4100
    assert server.count == 4100 + repeated
    assert not Path("demo.run.spool").exists()
    assert sql("demo.run", "PRAGMA integrity_check") == [("ok",)]
    run_exec(server, "-o", "calm.run")
    assert results("demo.run") == results("calm.run")


@pytest.mark.parametrize("then", ["resumed", "fresh", "deleted"])
def test_replies_left_by_a_killed_process_go_to_their_own_run(server, then):
    server.script = [None] * 5 + ["trickle"]
    with start(arguments(server, "--concurrency", 1)) as process:
        wait_until(lambda: server.count == 6)
        process.kill()
    with Path("demo.run.spool").open("a") as spool:
        spool.write('["cut sh')
    if then == "deleted":
        Path("demo.run").unlink()
    assert run_exec(server, *["--fresh"] * (then == "fresh")).exit_code == 0
    assert server.answered == (9 if then == "resumed" else 14)
    assert then != "fresh" or outcomes("demo.1.run")["answered"] == 5


def interruptible(server):
    write_spec(claims=100)
    server.switches.latency = 0.05
    return start(
        arguments(server, "--concurrency", IN_FLIGHT),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("interruption", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_says_so_and_resumes(server, interruption):
    with interruptible(server) as process:
        wait_until(lambda: server.count > 10)
        process.send_signal(getattr(signal, interruption))
        _, said = process.communicate()
    assert process.returncode == 3
    assert f"Made {stored()} calls" in said
    assert "Interrupted" in said
    assert "Traceback" not in said
    server.switches.latency = 0
    assert run_exec(server).exit_code == 0
    assert server.answered <= 201 + IN_FLIGHT


def test_a_second_interruption_leaves_at_once_and_blames_nothing(server):
    with interruptible(server) as process:
        wait_until(lambda: server.count > 10)
        wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
        _, said = process.communicate()
    assert (process.returncode, said.count("Interrupted")) == (3, 1)
    assert "Traceback" not in said
    server.switches.latency = 0
    assert run_exec(server).exit_code == 0
    assert server.answered <= 201 + IN_FLIGHT


def test_a_full_disk_stops_the_calls_and_loses_nothing(server):
    import resource

    write_spec(claims=20, repeats=20)
    with start(
        arguments(server, "--concurrency", IN_FLIGHT),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
    ) as process:
        _, said = process.communicate()
    assert process.returncode == 3
    assert "disk is full" in said
    assert "Traceback" not in said
    assert 0 < outcomes()["answered"] < 820
    assert run_exec(server).exit_code == 0
    assert server.answered <= 820 + IN_FLIGHT


def test_a_provider_batch_is_polled_again_after_a_kill_and_paid_for_once(server):
    Path("models.toml").write_text(
        f'[cheap]\nmodel = "openai:gpt-6-luna"\nbase_url = "{server.url_of("openai")}"\nkey_variable = ""'
    )
    words = ["exec", "demo.audit", "-m", "cheap", "--batch", "--budget", "1"]
    server.switches.batch_polls = 1000
    with start(words) as process:
        wait_until(lambda: server.batches.created)
        process.kill()
    server.switches.batch_polls = 1
    assert run(*words).exit_code == 0
    assert (len(server.batches.created), server.answered, outcomes()) == (1, 9, {"answered": 9})


def test_a_second_writer_is_refused_and_a_reader_is_not(server):
    write_spec(claims=100)
    server.switches.latency = 0.1
    Path("link.run").symlink_to("demo.run")
    with start(arguments(server, "--concurrency", IN_FLIGHT)) as process:
        wait_until(lambda: server.count > 5)
        for options in ([], ["--fresh"], ["-o", "link.run"]):
            second = run_exec(server, *options)
            assert (second.exit_code, "another process" in second.stderr) == (2, True)
        assert 0 < outcomes()["answered"] < 201
        server.switches.latency = 0
        process.communicate()
    assert (process.returncode, server.count) == (0, 201)


@pytest.mark.parametrize(
    "locale",
    [{"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}, {"LC_ALL": "zh_TW.BIG5", "PYTHONIOENCODING": "cp950"}],
)
def test_chinese_text_and_paths_work_under_any_locale(server, locale):
    Path("資料").mkdir()
    spec = write_spec("資料/稽核.audit", name="稽核", extra='open intro { ask "请介绍这个岛。" }')
    server.respondent = lambda asked: "这是一个岛。" if "岛" in asked.text else 0.5
    words = arguments(server, "--json", spec=spec)
    with start(words, env=os.environ | {"PYTHONUTF8": "0"} | locale) as process:
        printed, said = process.communicate()
    assert process.returncode == 0, said
    assert json.loads(printed)["outcomes"]["answered"] >= 9
    assert answers("稽核.run")[-1][0].texts == ("这是一个岛。",)


@pytest.mark.parametrize(("typed", "code", "calls"), [(b"n\n", 2, 0), (b"y\n", 0, 9)])
def test_a_terminal_is_asked_before_a_costly_run_and_shown_progress(server, typed, code, calls):
    import pty

    Path("models.toml").write_text('[dear]\nmodel = "compat:stub"\nprice = { input = 1000, output = 1000 }')
    server.switches.latency = 0.15
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    terminal = {"stdin": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with start(arguments(server, model="dear"), **terminal) as process:
        process.communicate()
    os.write(theirs, b"END")
    shown = b""
    while b"END" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, server.count) == (code, calls)
    assert b"Go on?" in shown
    assert (b"of 9 calls, $" in shown) == bool(calls)
