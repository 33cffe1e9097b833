"""Servers that fail, limit and run out, through the real command."""

import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.runs import outcomes, results, run, run_exec, sql, write_spec
from support.server import Error, Server

from auditlang.runtime.execution import executor

pytestmark = pytest.mark.usefixtures("impatient")


def profiles(**tables):
    """Returns the command that runs these profiles."""
    text = "".join(f'[{name}]\nmodel = "compat:{name}"\n{table}\n' for name, table in tables.items())
    Path("own.toml").write_text(text)
    return [
        "exec",
        "demo.audit",
        "--models-file",
        "own.toml",
        *(word for name in tables for word in ("-m", name)),
    ]


@pytest.mark.parametrize("fault", ["drop", "html", "cut", "garbage", "500", "503", "429"])
def test_a_passing_fault_is_retried_and_never_stored_as_a_reply(server, fault):
    server.script = [fault, None, fault, fault]
    assert run_exec(server).exit_code == 0
    assert (outcomes(), server.answered, server.count) == ({"answered": 9}, 9, 12)


def test_a_trickle_of_bytes_times_out_and_is_retried(server):
    server.script, server.switches.trickle = [None, "trickle"], 0.05
    assert run(*profiles(slow=f'base_url = "{server.url}"\ntimeout = 0.5')).exit_code == 0
    assert (outcomes(), server.faults) == ({"answered": 9}, 1)


def test_thirty_percent_of_random_faults_change_nothing(server):
    write_spec(claims=20, repeats=3)
    run_exec(server, "-o", "calm.run")
    server.switches.fault_rate = 0.3
    assert run_exec(server).exit_code == 0
    assert server.faults > 30
    assert server.answered == 2 * 123
    assert results("demo.run") == results("calm.run")


def test_one_call_goes_first(server):
    server.switches.latency = 0.1
    run_exec(server)
    assert server.log[1].time - server.log[0].time >= 0.1
    assert server.most_in_flight == 8


def test_a_bad_key_costs_one_call_and_no_key_is_stored_or_shown(server, monkeypatch):
    command = profiles(keyed=f'base_url = "{server.url}"\nkey_variable = "OWN_KEY"')
    server.switches.key = "sk-right-0123456789"
    monkeypatch.setenv("OWN_KEY", "sk-wrong-0123456789")
    refused = run(*command)
    assert (refused.exit_code, server.count, refused.stdout) == (3, 1, "")
    assert "OWN_KEY" in refused.stderr
    stored = Path("demo.run").read_bytes()

    monkeypatch.setenv("OWN_KEY", server.switches.key)
    server.respondent = lambda asked: f"Your key is {server.switches.key}"
    accepted = run(*command, "--read", "stated", "--json")
    assert server.answered == 9
    assert b"0123456789" not in stored + Path("demo.run").read_bytes()
    assert "0123456789" not in refused.output + accepted.output


def test_an_unreachable_server_fails_at_once_with_a_short_message():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = run_exec(SimpleNamespace(url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
    assert (result.exit_code, result.stdout) == (3, "")
    assert "cannot reach 127.0.0.1" in result.stderr
    assert len(result.stderr.splitlines()) <= 6


def test_a_server_that_only_fails_is_given_up_on(server):
    server.switches.fault_rate, server.switches.fault_kinds = 1, ("html",)
    result = run_exec(server)
    assert (result.exit_code, server.count) == (3, executor.FIRST_CALL_ATTEMPTS)
    assert "502" in result.stderr


def test_a_server_that_dies_midway_stops_the_run_without_trying_every_call(server):
    write_spec(claims=50)
    server.script = [None] * 5 + ["drop"] * 1000
    assert run_exec(server, "--concurrency", 2).exit_code == 3
    assert server.count < 50
    server.script = []
    assert (run_exec(server).exit_code, server.answered) == (0, 101)


def test_spent_credit_stops_that_model_alone_and_can_be_resumed(server):
    with Server(credit=3) as poor:
        command = profiles(
            rich=f'base_url = "{server.url}"', poor=f'base_url = "{poor.url}"\nconcurrency = 1'
        )
        result = run(*command)
        assert (result.exit_code, poor.count) == (3, 4)
        assert "poor stopped with 6 calls left" in result.stderr
        assert "quota" in result.stderr
        assert (outcomes(model=0), outcomes(model=1)) == ({"answered": 9}, {"answered": 3, "failed": 6})
        poor.switches.credit = 100
        assert (run(*command).exit_code, server.count, poor.answered) == (0, 9, 9)


def test_a_rate_limit_that_never_lifts_is_not_retried_for_ever(server, monkeypatch):
    monkeypatch.setattr(executor, "PATIENCE_SECONDS", 0.5)
    server.script = [None] + ["429"] * 10_000
    result = run_exec(server)
    assert result.exit_code == 3
    assert "nothing has got through" in result.stderr


def throttle(seconds):
    return Error(429, {"error": {"message": "slow down"}}, {"retry-after": str(seconds)})


def test_a_wait_is_honoured_and_one_of_hours_stops_the_run(server):
    server.script = [throttle(0.6), None, throttle(7200)]
    result = run_exec(server, "--concurrency", 1)
    assert server.log[1].time - server.log[0].time >= 0.6
    assert (result.exit_code, server.count) == (3, 3)
    assert "120 minutes" in result.stderr


@pytest.mark.parametrize(("headers", "most_refused"), [(True, 5), (False, 50)])
def test_a_rate_limit_is_found_without_tuning(headers, most_refused):
    write_spec(claims=20, repeats=10)
    with Server(rate=200, burst=100, rate_headers=headers) as server:
        assert run_exec(server, "--concurrency", 32).exit_code == 0
    assert server.answered == 410
    assert server.throttled <= most_refused


def test_each_model_keeps_its_own_rate_and_concurrency():
    with Server() as paced, Server(latency=0.02) as narrow:
        run(
            *profiles(
                a=f'base_url = "{paced.url}"\nrate = 10', b=f'base_url = "{narrow.url}"\nconcurrency = 2'
            )
        )
    assert paced.log[-1].time - paced.log[0].time > 0.6
    assert narrow.most_in_flight == 2
    assert narrow.log[1].time < paced.log[-1].time
    assert paced.log[0].time < narrow.log[-1].time


PRICED = "price = { input = 1, output = 10 }\nread = 'stated'"


def billed(path="demo.run"):
    return sql(path, "SELECT sum(input_tokens * 1 + output_tokens * 10) / 1e6 FROM replies")[0][0]


def test_a_budget_holds_with_hidden_tokens_calls_in_flight_and_resuming():
    write_spec(claims=30)
    with Server(reasoning_tokens=200, latency=0.005) as server:
        address = f'base_url = "{server.url}"\n{PRICED}'
        command = profiles(a=address, b=address)
        result = run(*command, "--budget", 0.1)
        assert result.exit_code == 3
        assert "budget of $0.1" in result.stderr
        assert 0.07 < billed() <= 0.1
        assert server.most_in_flight > 2
        assert (run(*command, "--budget", 0.1).exit_code, billed() <= 0.1) == (3, True)
        assert (run(*command, "--budget", 1).exit_code, server.count) == (0, 122)


def test_a_call_that_broke_off_counts_against_the_budget(server):
    server.script = [None] + ["cut"] * 100
    assert run(*profiles(a=f'base_url = "{server.url}"\n{PRICED}'), "--budget", 0.1).exit_code == 3
    assert 2 <= (sent := server.count) <= 6
    assert run(*profiles(a=f'base_url = "{server.url}"\n{PRICED}'), "--budget", 0.1).exit_code == 3
    assert server.count == sent


def test_a_budget_is_refused_when_the_price_is_unknown(server):
    result = run_exec(server, "--budget", 5)
    assert (result.exit_code, server.count) == (2, 0)
    assert "price of compat:stub is unknown" in result.stderr


def test_text_that_is_not_unicode_is_stored(server):
    message = {"role": "assistant", "content": "Yes. \ud83d \x00"}
    server.respondent = lambda asked: Error(200, {"choices": [{"finish_reason": "stop", "message": message}]})
    assert run_exec(server, "--read", "sampled", "--samples", 1).exit_code == 0
    assert outcomes() == {"answered": 8, "unparsed": 1}


def test_a_server_cannot_write_to_the_terminal(server):
    server.script = [Error(400, {"error": {"message": "\x1b]0;title\x07bad"}})]
    assert "\x1b" not in run_exec(server).stderr
