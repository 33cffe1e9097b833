"""A run that is damaged, or was copied at a bad moment, is whole or refused."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.runs import outcomes, run, run_exec, sql, write_spec

from auditlang.api import execute, load_spec
from auditlang.runtime.execution.session import Observer
from auditlang.runtime.store.writer import write_run


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM queries WHERE rowid = 1",
        "UPDATE queries SET query = '{' WHERE rowid = 1",
        "UPDATE plans SET audit = '{}'",
        "UPDATE plans SET cells = json_remove(cells, '$[0]')",
        "UPDATE models SET record = '[]'",
        "UPDATE replies SET scores = '{' WHERE rowid = 1",
        "DROP TABLE faults",
    ],
)
def test_a_damaged_run_is_refused(server, damage):
    run_exec(server)
    sql("demo.run", damage)
    for words in (["report"], ["export"], ["diff", "demo.run"]):
        result = run(*words, "demo.run")
        assert (result.exit_code, "demo.run is damaged" in result.stderr) == (2, True), result.output


def test_a_copy_made_between_commits_is_whole(server):
    class Copying(Observer):
        def finished(self, execution):
            shutil.copy("demo.run", "copy.run")

    execute("demo.audit", "compat:stub", observer=Copying(), base_url=server.url)
    assert outcomes("copy.run") == {"answered": 9}
    assert (run_exec(server, "-o", "copy.run").exit_code, server.count) == (0, 9)


def torn(before, after):
    """Each file that a crash could leave in a commit, which writes pages in their order."""
    for end in range(4096, len(after), 4096):
        yield after[:end] + before[end:]


def test_a_copy_made_in_the_middle_of_a_commit_of_replies_is_whole_or_refused(server):
    write_spec(claims=10)
    run_exec(server)
    with write_run(Path("demo.run"), "demo"), closing(sqlite3.connect("demo.run")) as database:
        last = database.execute("SELECT * FROM replies WHERE rowid > 18").fetchall()
        with database:
            database.execute("DELETE FROM replies WHERE rowid > 18")
        before = Path("demo.run").read_bytes()
        with database:
            database.executemany(f"INSERT INTO replies VALUES ({', '.join('?' * len(last[0]))})", last)
        after = Path("demo.run").read_bytes()
    refused = 0
    for content in torn(before, after):
        Path("copy.run").write_bytes(content)
        if "is damaged" in run("report", "copy.run").stderr:
            refused += 1
            assert run_exec(server, "-o", "copy.run").exit_code == 2
        else:
            assert outcomes("copy.run")["answered"] == sql("copy.run", "SELECT count(raw) FROM replies")[0][0]
    assert refused


def test_a_copy_made_while_the_plan_changes_is_refused(server):
    run_exec(server)
    spec = load_spec(write_spec(extra="measure far = mean(option is far)"))
    with write_run(Path("demo.run"), "demo") as writer:
        writer.plan.set_plan(spec.plan(), spec.sources)
        shutil.copy("demo.run", "copy.run")
        assert run("report", "demo.run").exit_code == 0
    assert "in the middle of a write" in run("report", "copy.run").stderr
    assert run("report", "demo.run").exit_code == 0
