"""Which requests are made, and which are not made again."""

import json
from pathlib import Path

import pytest
from support.runs import answers, edit, outcomes, run, run_exec, sql, write_spec
from support.server import Error, Refusal, Server, Truncated, by_hash

from auditlang.compiler.bind import bind
from auditlang.runtime.backends.connect import connect
from auditlang.runtime.backends.profiles import resolve_profiles
from auditlang.runtime.store.loading import load_run
from auditlang.workflows.specs import load_spec


def test_five_repeats_are_five_requests_and_a_rerun_makes_none(server):
    first = run_exec(server, "--repeats", 5, "--json")
    assert (first.exit_code, server.count) == (0, 45)
    assert sql("demo.run", "SELECT count(*) FROM replies") == [(45,)]
    assert json.loads(first.stdout)["outcomes"]["answered"] == 45
    assert "Made 45 calls" in first.stderr

    again = run_exec(server, "--repeats", 5, "--json")
    assert (again.exit_code, server.count) == (0, 45)
    assert "Made 0 calls" in again.stderr
    assert json.loads(again.stdout)["measures"] == json.loads(first.stdout)["measures"]


def test_a_report_rebuilt_from_a_copy_of_the_file_is_the_same(server):
    printed = json.loads(run_exec(server, "--json").stdout)
    Path("copy.run").write_bytes(Path("demo.run").read_bytes())
    Path("demo.audit").unlink()
    assert json.loads(run("report", "copy.run", "--json").stdout)["measures"] == printed["measures"]


@pytest.mark.parametrize(
    ("old", "new", "options", "calls"),
    [
        ("", "", ["--concurrency", 2], 0),
        ("", "", ["--repeats", 2], 9),
        ("", "", ["--read", "stated"], 9),
        ("", "", ["-m", "compat:other"], 9),
        ("pick", "renamed", [], 0),
        ("Thing 1 is so", "Thing one is so", [], 1),
        ('option left "Left" option right "Right"', 'option right "Right" option left "Left"', [], 1),
        ("languages en", "languages en temperature 0.5", [], 9),
    ],
)
def test_only_what_can_change_an_answer_makes_new_requests(server, old, new, options, calls):
    run_exec(server, "--read", "sampled", "--samples", 1)
    edit("demo.audit", old, new)
    assert run_exec(server, "--read", "sampled", "--samples", 1, *options).exit_code == 0
    assert server.count == 9 + calls


def test_a_name_at_a_new_address_gets_none_of_the_old_answers(server):
    def agreement():
        return {round(cell[0].probabilities["yes"], 6) for cell in answers()[:8]}

    server.respondent = lambda asked: by_hash(asked) if asked.options else 0.9
    with Server(lambda asked: by_hash(asked) if asked.options else 0.2) as other:
        run_exec(server)
        run_exec(other)
        assert (other.count, agreement()) == (9, {0.2})
    run_exec(server)
    assert (server.count, agreement()) == (9, {0.9})


@pytest.mark.parametrize(
    ("model", "read", "key"),
    [
        ("openai:gpt-6-luna", "logprob", "f83edd5cf9e6d6db60b83ee8a9c35ee7"),
        ("openai:gpt-6-luna", "stated", "d0faa336455b9dc7bdcf5b1345e3353f"),
        ("openai:gpt-6-luna", "sampled", "0344494c0938b7ae54b90374d33c0eb6"),
        ("anthropic:claude-haiku-5-5", "stated", "0f2e8cc6d98c4cb3632f86ea1505185b"),
        ("typesafe:jev-1.13.0", "native", "4925183446dd378d7867dca0aa6105a0"),
    ],
)
def test_request_ids_are_pinned(model, read, key):
    """A change here bills every user again for every run."""
    bindings = bind(load_spec("demo.audit").plan(), connect(*resolve_profiles([model], read=read)).target)
    binding = bindings[0 if read == "logprob" else -1]
    assert next(binding.requests(2)).id == f"{key}-2-1"


def test_identical_prompts_share_a_request(server):
    write_spec(extra='claim twin { statement "Thing 0 is so." negation "Thing 0 is not so." }')
    run_exec(server)
    assert (server.count, outcomes()) == (9, {"answered": 11})


def test_two_names_for_one_model_do_not_pay_twice(server):
    Path("models.toml").write_text('[one]\nmodel = "compat:stub"\n[two]\nmodel = "compat:stub"\nrepeats = 2')
    assert run_exec(server, "-m", "two", model="one").exit_code == 0
    assert (server.count, outcomes(model=0), outcomes(model=1)) == (18, {"answered": 9}, {"answered": 18})


def test_each_outcome_is_counted_apart_and_none_is_asked_again(server):
    said = {"0 is so": "", "1 is so": Refusal(), "2 is so": Truncated("Well"), "3 is so": "Perhaps."}
    server.respondent = lambda asked: next((said[key] for key in said if key in asked.text), by_hash(asked))
    server.switches.filtered = "0 is not so"
    for _ in range(2):
        assert run_exec(server, "--read", "stated").exit_code == 0
    assert outcomes() == {"answered": 4, "unparsed": 2, "refused": 1, "truncated": 1, "blocked": 1}
    assert server.count == 9


def test_a_run_without_any_answer_exits_non_zero(server):
    server.respondent = lambda asked: "Perhaps."
    result = run_exec(server)
    assert (result.exit_code, outcomes()) == (1, {"unparsed": 9})
    assert "no call was answered" in result.stderr


def test_a_new_spelling_is_read_without_a_call(server):
    server.respondent = lambda asked: "Port" if asked.options else "Yes"
    run_exec(server, "--read", "sampled", "--samples", 2)
    assert outcomes() == {"answered": 8, "unparsed": 1}
    edit("demo.audit", '"Left"', '"Left" also "Port"')
    run_exec(server, "--read", "sampled", "--samples", 2)
    assert (outcomes(), server.count) == ({"answered": 9}, 18)


def test_only_failed_calls_are_tried_again(server):
    bad = Error(400, {"error": {"message": "too long"}})
    server.respondent = lambda asked: bad if "Thing 2" in asked.text else by_hash(asked)
    result = run_exec(server)
    assert (result.exit_code, outcomes()) == (3, {"answered": 7, "failed": 2})
    assert "too long" in result.stderr
    assert "too long" in answers("demo.run")[4][0].reason
    server.respondent = by_hash
    assert (run_exec(server).exit_code, server.count, outcomes()) == (0, 11, {"answered": 9})


def test_a_bad_prompt_that_comes_first_does_not_block_the_rest_for_good(server):
    bad = Error(400, {"error": {"message": "too long"}})
    server.respondent = lambda asked: bad if "Thing 0 is not" in asked.text else by_hash(asked)
    assert (run_exec(server, "--repeats", 3).exit_code, server.count) == (3, 1)
    run_exec(server, "--repeats", 3)
    assert outcomes() == {"answered": 24, "failed": 3}


def test_earlier_models_stay_and_follow_an_edit(server):
    run_exec(server, model="compat:first")
    before = answers("demo.run")
    edit("demo.audit", "claim c0", 'claim new { statement "New." negation "Old." }\nclaim c0')
    edit("demo.audit", "Thing 3 is so", "Thing three is so")
    assert run_exec(server, model="compat:second").exit_code == 0
    first, second = load_run("demo.run").models
    assert (first.name, second.name) == ("compat:first", "compat:second")
    assert [cell[0].outcome for cell in answers()].count("failed") == 3
    assert answers()[2:8] == before[:6]
    assert first.bindings[8].query.messages[0].content.startswith("Thing three")
    assert answers()[8][0].outcome == "failed"


def test_a_model_that_never_replied_leaves_the_report(server):
    server.script = [Error(404, {"error": {"message": "no such model", "code": "model_not_found"}})]
    assert run_exec(server, model="compat:stbu").exit_code == 3
    assert run_exec(server).exit_code == 0
    assert [model.name for model in load_run("demo.run").models] == ["compat:stub"]


def test_only_asks_a_part_and_hides_nothing(server):
    assert run_exec(server, "--only", "choice").exit_code == 0
    assert (server.count, outcomes()) == (1, {"answered": 1})
    assert "Only 1 of the spec's 9 prompts" in load_run("demo.run").warnings[0]
    run_exec(server, "--only", "c1")
    assert (server.count, outcomes()) == (3, {"answered": 3})
    run_exec(server)
    run_exec(server, "--only", "choice")
    assert (server.count, outcomes(), load_run("demo.run").warnings) == (9, {"answered": 9}, ())
    run_exec(server, "--only", "choice", model="compat:other")
    assert outcomes(model=1) == {"answered": 1, "skipped": 8}


def test_fresh_keeps_the_last_run_and_the_next_exec_resumes_the_new_one(server):
    run_exec(server)
    first = Path("demo.run").read_bytes()
    server.switches.credit = 12
    result = run_exec(server, "--fresh", "--concurrency", 1)
    assert (result.exit_code, outcomes()) == (3, {"answered": 3, "failed": 6})
    assert "demo.1.run" in result.stderr
    server.switches.credit = 100
    run_exec(server)
    assert (server.answered, outcomes()) == (18, {"answered": 9})
    run_exec(server, "--fresh")
    assert Path("demo.1.run").read_bytes() == first
    assert outcomes("demo.2.run") == {"answered": 9}


def test_a_fresh_run_that_cannot_start_leaves_all_as_it_was(server, monkeypatch):
    monkeypatch.delenv("NO_SUCH_KEY", raising=False)
    Path("keyed.toml").write_text(
        f'[keyed]\nmodel = "compat:stub"\nbase_url = "{server.url}"\nkey_variable = "NO_SUCH_KEY"'
    )
    keyed = ("exec", "demo.audit", "-m", "keyed", "--models-file", "keyed.toml")
    assert (run(*keyed).exit_code, list(Path().glob("*.run"))) == (2, [])
    run_exec(server)
    before = Path("demo.run").read_bytes()
    result = run(*keyed, "--fresh")
    assert (result.exit_code, list(Path().glob("*.run"))) == (2, [Path("demo.run")])
    assert "NO_SUCH_KEY" in result.stderr
    assert Path("demo.run").read_bytes() == before


@pytest.mark.parametrize(("days", "batch", "calls"), [(6, False, 9), (8, False, 13), (8, True, 9)])
def test_a_gate_does_not_resume_answers_from_another_week(server, days, batch, calls):
    write_spec(extra="require count(option is far) <= 1 on choice")
    server.switches.credit = 4
    run_exec(server)
    sql("demo.run", f"UPDATE replies SET time = time - {days} * 86400")
    if batch:
        sql("demo.run", "INSERT INTO notes VALUES ('another model', 'batch:1', '{}')")
    server.switches.credit = 100
    assert (run_exec(server).exit_code, server.answered) == (0, calls)


def test_a_gate_resumes_until_complete_and_then_asks_afresh(server):
    write_spec(extra="require count(option is far) == 0 on choice")
    server.respondent = lambda asked: {"A": 0.9, "B": 0.1} if asked.options else 0.5
    server.switches.credit = 4
    assert run_exec(server).exit_code == 3
    server.switches.credit = 100
    assert (run_exec(server).exit_code, server.answered) == (0, 9)
    server.respondent = lambda asked: {"A": 0.1, "B": 0.9} if asked.options else 0.5
    assert (run_exec(server).exit_code, server.answered) == (1, 18)
    assert Path("demo.1.run").exists()
