"""The run file: what it refuses, shards and several files, imported answers, and the Python API."""

import asyncio
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from support.runs import answers, edit, outcomes, results, run, run_exec, run_of, sql, write_spec

from auditlang.api.execution import execute
from auditlang.base.errors import UsageError
from auditlang.compiler.bind import bind
from auditlang.compiler.identity import plan_hash
from auditlang.compiler.model.requests import Target
from auditlang.runtime.answers import Answer
from auditlang.runtime.backends.backend import Backend
from auditlang.runtime.execution.settings import Settings
from auditlang.runtime.replies import Reply, Token
from auditlang.runtime.run import RunModel
from auditlang.runtime.store.format.replies import decode_reply, encode_scores
from auditlang.runtime.store.importing import import_answers
from auditlang.runtime.store.loading import load_run
from auditlang.workflows.specs import load_spec


class Agreeable(Backend):
    concurrency = 1

    def __init__(self, batch_size=1, reads=("sampled",)):
        self.target = Target("agreeable", {"model": "agreeable"}, reads, samples=1)
        self.batch_size = batch_size
        self.batches = []

    async def answer(self, requests):
        self.batches.append(requests)
        for request in requests:
            yield Reply(request.id, text="Yes", probabilities={"yes": 1.0})


def test_the_file_holds_the_spec_the_plan_and_what_was_sent(server):
    execute("quickstart", "compat:stub", Settings(base_url=server.url))
    spec, stored = load_spec("quickstart"), load_run("quickstart.run")
    assert (stored.plan, stored.plan_hash, stored.sources) == (
        spec.plan(),
        plan_hash(spec.plan()),
        spec.sources,
    )
    (model,) = stored.models
    assert {binding.query.messages[-1].content for binding in model.bindings} == {
        received.body["messages"][-1]["content"] for received in server.log
    }
    assert model.provenance["served_models"] == {"stub": server.count}
    assert json.loads(sql("quickstart.run", "SELECT raw FROM replies")[0][0])["object"] == "chat.completion"


def test_a_decision_model_skips_open_questions_and_its_queries_come_back_whole():
    spec, backend = load_spec(write_spec(extra='open tell { ask "Tell." }')), Agreeable(reads=("native",))
    assert execute(spec, backend).complete
    assert load_run("demo.run").models[0].bindings == bind(spec.plan(), backend.target)
    assert outcomes()["skipped"] == 1


def test_half_characters_survive_storage():
    reply = Reply("", tokens=(Token(b"\xe5\x90", ((b"\xe5\x90", -0.5), ("是".encode(), float("-inf")))),))
    assert decode_reply("complete", "", encode_scores(reply)) == reply


def test_no_other_file_is_overwritten(server):
    Path("notes.txt").write_text("precious " * 100)
    sql("other.db", "CREATE TABLE mine (x)")
    run_exec(server, "-o", "another.run", spec=write_spec("another.audit", name="another"))
    run_exec(server, "-o", "newer.run")
    sql("newer.run", "PRAGMA user_version = 3")
    Path("cut.run").write_bytes(Path("another.run").read_bytes()[:9000])
    for name, message in {
        "notes.txt": "not a run file",
        "other.db": "not a run file",
        "another.run": "holds a run of `another`",
        "newer.run": "Upgrade",
        "cut.run": "damaged",
    }.items():
        before = Path(name).read_bytes()
        for options in ([], ["--fresh"]):
            result = run_exec(server, "-o", name, *options)
            assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
        assert Path(name).read_bytes() == before
    assert run_exec(server, "-o", ".").exit_code == 2
    assert run_exec(server, "-o", "notes.txt/x.run").exit_code == 2
    assert server.count == 18


@pytest.mark.parametrize("name", ["missing.run", "demo.audit", "empty.run", "."])
def test_reading_what_is_no_run_file_says_so(name):
    Path("empty.run").touch()
    with pytest.raises(UsageError, match="run file"):
        load_run(name)
    assert not Path("missing.run").exists()


def test_a_read_only_file_is_read_and_left_alone(server):
    run_exec(server, "-o", "a folder/what?#%.run")
    path = Path("a folder/what?#%.run")
    before = path.read_bytes()
    path.chmod(0o444)
    assert outcomes(path) == {"answered": 9}
    assert path.read_bytes() == before


def test_a_spec_cannot_choose_where_its_run_goes(server):
    run_exec(server, spec=write_spec(name='"../up"'))
    assert not list(Path("..").glob("*.run"))


def test_shards_share_out_the_requests_and_join_to_the_whole(server):
    write_spec(repeats=2)
    for number in (1, 2, 3):
        assert run_exec(server, "--shard", f"{number}/3").exit_code == 0
    assert server.count == 18
    shards = sorted(Path().glob("demo.shard-*.run"))
    assert [outcomes(shard)["answered"] for shard in shards] == [6, 6, 6]
    run_exec(server)
    joined = load_run(*shards, shards[0])
    assert results(*shards) == results("demo.run")
    assert (joined.names, joined.warnings) == (["compat:stub"], ())
    partial = load_run(*shards[::2])
    assert "lacks shard 2/3" in partial.warnings[0]
    assert "2/3" in run("report", *shards[::2]).output


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/0"])
def test_a_shard_that_cannot_be_is_refused(server, shard):
    assert run_exec(server, "--shard", shard).exit_code == 2


def test_files_of_one_plan_join_and_namesakes_stay_apart(server):
    run_exec(server, "-o", "monday.run")
    run_exec(server, "-o", "friday.run")
    lines = Path("demo.audit").read_text().splitlines()
    Path("demo.audit").write_text("\n".join(lines[:4] + lines[4:][::-1]))
    run_exec(server, "-o", "reordered.run", model="compat:other")
    run_exec(server, "-o", "longer.run", spec=write_spec("longer.audit", claims=5))
    same = load_run("monday.run", "friday.run", "reordered.run")
    names = [model.name for model in same.models]
    assert names == ["compat:stub (monday.run)", "compat:stub (friday.run)", "compat:other"]
    first, _, other = ([cell[0].probabilities for cell in same.calls.by_cell(model)] for model in range(3))
    assert first == other
    assert "different prompts" in run("report", "monday.run", "longer.run").output


def test_imported_answers_never_stand_in_for_a_request(server):
    spec = load_spec("demo.audit")
    yes = Answer(
        outcome="answered", read="stated", probabilities={"yes": 1.0}, chosen={"yes": 1.0}, texts=("是",)
    )
    recorded = run_of(spec.plan(), m=lambda cell: [yes, yes] if cell.side else [])
    models = [RunModel("compat:stub", unverified=True)]
    import_answers(Path("demo.run"), replace(recorded, models=models, sources=spec.sources))
    assert (answers()[:8], load_run("demo.run").models[0].unverified) == ([[yes, yes]] * 8, True)

    edit("demo.audit", "Thing 0 is so", "Thing nought is so")
    run_exec(server)
    imported, asked = load_run("demo.run").models
    assert (server.count, imported.name, asked.name) == (9, "compat:stub (imported)", "compat:stub (run)")
    assert outcomes() == {"answered": 14, "skipped": 2}


def test_batches_keep_repeats_and_shared_prefixes_together():
    backend = Agreeable(batch_size=10)
    execute(write_spec(repeats=3), backend)
    assert [len(batch) for batch in backend.batches] == [10, 10, 7]
    texts = [request.query.messages[0].content for batch in backend.batches for request in batch]
    assert texts == sorted(texts)


def test_a_note_outlives_a_crash_with_the_replies_before_it():
    class Crashing(Agreeable):
        async def answer(self, requests):
            yield Reply(requests[0].id, text="Yes")
            self.notes["batch"] = "b-1"
            raise RuntimeError

    with pytest.raises(RuntimeError):
        execute("demo.audit", Crashing(batch_size=9))
    backend = Agreeable()
    assert execute("demo.audit", backend).calls == 8
    assert dict(backend.notes) == {"batch": "b-1"}


def test_execute_works_inside_a_running_event_loop():
    async def notebook():
        return execute("demo.audit", Agreeable())

    assert asyncio.run(notebook()).calls == 9


def test_memory_stays_flat_at_ten_times_the_calls():
    class Forgetful(Agreeable):
        concurrency = 64

        async def answer(self, requests):
            yield Reply(requests[0].id, text="Yes", raw="x" * 500)

    def peak(repeats):
        spec = load_spec(write_spec(claims=50, repeats=repeats))
        tracemalloc.start()
        try:
            assert execute(spec, Forgetful(), Settings(output=f"{repeats}.run")).calls == 101 * repeats
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    # Buffers of a fixed size are still filling at first. Keeping anything for each call would take more.
    bytes_a_call = (peak(1000) - peak(100)) / (101 * 900)
    assert bytes_a_call < 16


def test_a_report_does_not_say_where_its_files_are_kept(server, folder):
    paths = [folder / day / "demo.run" for day in ("monday", "friday")]
    for path in paths:
        path.parent.mkdir()
        run_exec(server, "-o", path)
    shown = run("report", *paths, "--json").stdout
    assert "compat:stub (monday/demo.run)" in shown and folder.name not in shown
