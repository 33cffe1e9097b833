"""The slips that people make at the command line."""

import os
import signal
from pathlib import Path

import pytest
from support.runs import arguments, run, run_exec, start, write_spec
from support.server import Server


@pytest.fixture
def server():
    with Server() as server:
        write_spec()
        run_exec(server)
        yield server


@pytest.mark.parametrize("group", [(), ("lab",)])
def test_help_cuts_no_summary_short(group):
    listing = run(*group, "--help").output.partition("Commands:")[2]
    assert listing
    assert "..." not in listing


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("exce demo.audit", "Did you mean 'exec'?"),
        ("run demo.audit", "Did you mean 'exec'?"),
        ("exec demo.run", "audit report demo.run"),
        ("refresh demo.audit demo.run", "is a run file, and a spec belongs here"),
        ("check claims.xlsx", "--from claims.xlsx"),
        ("init claims.xlsx", "--from FILE"),
        ("report demo", "Did you mean demo.run?"),
        ("export demo.run -o calls.xlsx", "such as .csv"),
        ("report demo.run --html demo.audit", "cannot be written as a .audit"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(server, words, advice):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*words.split())
    assert (result.exit_code, advice in result.output) == (2, True), result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_gate_makes_the_folder_for_its_verdicts(server):
    write_spec(extra="require all >= 0")
    assert run_exec(server, "--junit", "results/gate.xml").exit_code == 0
    assert "<testcase" in Path("results/gate.xml").read_text(encoding="utf-8")


def test_ctrl_c_at_the_cost_question_is_a_no_and_not_a_failed_gate(server):
    screen, terminal = os.openpty()
    with start(
        arguments(server, "--repeats", 200),
        stdin=terminal,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Go on?" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        os.write(screen, b"\n")  # A signal that comes just before the read begins does not end it.
    os.close(screen)
    assert (process.returncode, server.count) == (2, 9)


def test_a_long_model_name_leaves_no_dangling_dot(server):
    model = "compat:an-organisation/a-model-with-a-long-name"
    heading = run_exec(server, "-o", "long.run", model=model).stdout.partition("\n\n")[0].splitlines()
    assert (heading[1], heading[0].endswith("·")) == (model, False)
