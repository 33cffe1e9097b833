"""What the commands write over, what they let reach a terminal, and how they end when writing fails."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support.runs import arguments, run, run_exec, start, write_spec
from support.server import Error

from auditlang.base.extras import install_command

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, and file names in any bytes")

OUTPUTS = [
    ["report", "demo.run", "--table", "measures", "-o", "out.csv"],
    ["report", "demo.run", "--table", "measures", "-o", "out.md"],
    ["report", "demo.run", "--methods", "-o", "out.txt"],
    ["report", "demo.run", "--html", "out.html"],
    ["report", "demo.run", "--junit", "out.xml"],
    ["report", "demo.run", "--figure", "all", "-o", "out.svg"],
    ["report", "demo.run", "--figure", "all", "-o", "out.pdf"],
    ["report", "demo.run", "--figure", "all", "-o", "out.png"],
    ["export", "demo.run", "-o", "out.csv"],
    ["export", "demo.run", "-o", "out.jsonl"],
]


@pytest.fixture
def demo_run(server):
    write_spec(extra="require mean(yes) >= 0")
    run_exec(server)


@pytest.mark.parametrize("words", OUTPUTS, ids=" ".join)
def test_an_output_replaces_an_earlier_one_and_nothing_else(demo_run, words):
    path = Path(words[-1])
    mine = b'<!doctype html>\n<html lang="en">\nMy own notes.\n'
    path.write_bytes(mine)
    result = run(*words)
    assert (result.exit_code, path.read_bytes()) == (2, mine)
    assert "is not known to be an earlier output" in result.stderr
    path.write_bytes(b"")
    assert run(*words).exit_code == 0
    shutil.rmtree(os.environ["XDG_STATE_HOME"])  # As on another machine.
    assert run(*words).exit_code == 0


RELEASED = (
    "model,item,side,language,framing,variant,rotation,repeat,messages,decision,outcome,read,p_yes,option,"
    "probabilities,mass,text,samples,signals,codes,reason,seconds,cost,served_model"
)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("columns", "exit_code"), [(RELEASED, 0), (RELEASED + ",my_notes", 2), ("model,item,text", 2)]
)
def test_an_export_replaces_one_with_fewer_columns_but_no_table_of_the_users(
    demo_run, ending, columns, exit_code
):
    first = "\ufeff" + columns if ending == "csv" else json.dumps(dict.fromkeys(columns.split(",")))
    Path(f"out.{ending}").write_text(first + "\r\n", "utf-8")
    assert run("export", "demo.run", "-o", f"out.{ending}").exit_code == exit_code


def test_an_output_replaces_another_kind_of_output_until_that_is_edited(demo_run):
    table, export = OUTPUTS[0], OUTPUTS[-2]
    assert [run(*words).exit_code for words in (table, export, table)] == [0, 0, 0]
    Path("out.csv").write_bytes(b"my column," + Path("out.csv").read_bytes())
    assert run(*table).exit_code == 2


def test_an_output_that_a_spec_has_come_to_read_is_kept(demo_run):
    Path("data").mkdir()
    words = ["export", "demo.run", "-o", "data/calls.csv"]
    run(*words)
    write_spec("next.audit", extra='table calls from "data/calls.csv"')
    Path("link.csv").symlink_to("data/calls.csv")
    for name in ("data/calls.csv", "link.csv"):
        assert "is read by next.audit" in run(*words[:-1], name).stderr


@linux
@pytest.mark.parametrize(
    "words",
    [
        ["report", "--all"],
        ["report", "--methods"],
        ["report", "--json"],
        ["export"],
        ["export", "--format", "jsonl"],
    ],
)
def test_escapes_from_a_server_never_reach_a_terminal(server, words):
    import pty

    escapes = "\x1b]0;title\x07\x9b2J"
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": escapes}}
    server.respondent = lambda asked: Error(200, {"model": escapes, "choices": [choice]})
    Path("demo.audit").write_text('languages en open why { ask "Why?" }')
    run_exec(server)
    screen, terminal = pty.openpty()
    shown = b""
    with start([*words, "demo.run"], stdout=terminal, stderr=terminal), suppress(OSError):
        os.close(terminal)
        while data := os.read(screen, 65536):
            shown += data
    os.close(screen)
    assert b"compat:stub" in shown and not set(shown.decode()) & set("\x1b\x07\x9b")
    assert escapes in run("export", "demo.run").stdout


@linux
def test_an_output_that_fails_never_looks_like_a_failed_gate(demo_run):
    closed, pipe = os.pipe()
    os.close(closed)
    with Path("/dev/full").open("w") as full:
        for output, code, said in ((full, 2, "error: No space left on device\n"), (pipe, 141, "")):
            with start(["report", "demo.run"], stdout=output) as process:
                assert (process.communicate()[1], process.returncode) == (said, code)
    os.close(pipe)


def test_ctrl_c_never_looks_like_a_failed_gate(demo_run, monkeypatch):
    monkeypatch.setattr("auditlang.api.reports.analyse", lambda *_: signal.default_int_handler(2, None))
    result = run("report", "demo.run")
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")


@linux
def test_odd_file_names_work_or_give_a_message(server):
    odd = os.fsdecode("審計".encode("big5"))
    Path(f"{odd}.audit").write_text('languages en open why { ask "Why?" }')
    assert run_exec(server, "-o", f"{odd}.run", spec=f"{odd}.audit").exit_code == 0
    shutil.copy(f"{odd}.run", "other.run")
    for options in (["--html", f"{odd}.html"], ["--methods", "-o", f"{odd}.md"], ["--json"]):
        with start(["report", f"{odd}.run", "other.run", *options], errors="replace") as process:
            assert "Traceback" not in process.communicate()[1] and process.returncode == 0
    for words in (["report", "n" * 300], arguments(server, "-o", "n" * 252, spec=f"{odd}.audit")):
        assert run(*words).exit_code == 2


def test_the_command_for_an_extra_works_for_this_installation():
    words = shlex.split(install_command("editor"))
    assert sys.executable in words and words[-1].startswith("pygls")
    pytest.importorskip("pygls")
    subprocess.run([*words, "--dry-run", "--no-index"], check=True, capture_output=True)


def test_an_edit_that_keeps_the_size_is_noticed_and_a_new_date_is_no_edit(demo_run):
    words, path = OUTPUTS[-2], Path("out.csv")
    run(*words)
    os.utime(path, (0, 0))
    assert run(*words).exit_code == 0
    path.write_bytes(path.read_bytes().replace(b"answered", b"reviewed"))
    assert "has been edited" in run(*words).stderr and b"reviewed" in path.read_bytes()


@pytest.mark.parametrize(
    "words",
    [["exec", "none.audit"], ["report", "none.run"], ["report", "demo.run", "--baseline", "none.run"]],
)
def test_a_command_that_gives_no_verdict_leaves_no_earlier_one(demo_run, words):
    files = ["--markdown", "gate.md", "--junit", "gate.xml"]
    assert run("report", "demo.run", *files).exit_code == 0
    assert run(*words, *files).exit_code == 2
    assert not list(Path().glob("gate.*"))
    Path("gate.md").write_text("My notes.")
    assert run(*words, *files).exit_code == 2 and Path("gate.md").exists()
