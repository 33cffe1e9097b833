import asyncio
import functools
import runpy
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.paths import ROOT
from support.runs import run, write_spec

from auditlang.api import AuditError, FunctionModel, UsageError, calls, execute, report

EXAMPLES = ROOT / "examples" / "python"
MODULE = """
import functools
WORD = "Yes"
def helper():
    return WORD.strip()
def logged(function):
    return functools.wraps(function)(lambda *given: function(*given))
@logged
def model(messages, ending=""):
    asked.append(messages)
    return helper() + ending
asked = []
"""


@pytest.fixture
def spec():
    """Eight prompts for a yes or a no, and one choice."""
    return write_spec()


def yes(messages):
    return "A" if "Which?" in messages[0]["content"] else "Yes"


class Wrapper:
    async def __call__(self, messages):
        return yes(messages)


@pytest.mark.parametrize(
    "model", [yes, Wrapper(), Wrapper().__call__, functools.partial(yes), lambda m: Wrapper()(m)]
)
def test_any_callable_is_a_model(spec, model):
    execution = execute(spec, FunctionModel(model, version="1"), samples=2)
    results = execution.report()
    assert (execution.calls, results.outcomes, results.measures[0].estimate) == (18, {"answered": 9}, 0.5)


def test_async_calls_overlap_and_plain_ones_do_not_unless_asked(spec):
    barrier, threads, flying = threading.Barrier(4, timeout=30), set(), []

    async def waits(messages):
        flying.append(flying[-1] + 1 if flying else 1)
        await asyncio.sleep(0.01)
        flying.append(flying[-1] - 1)
        return yes(messages)

    def meets(messages):
        if threads:
            barrier.wait()
        threads.add(threading.get_ident())
        return yes(messages)

    execute(spec, waits, samples=1)
    assert max(flying) == 8
    assert execute(spec, meets, samples=1, concurrency=4).complete
    threads.clear()
    execute(spec, lambda messages: threads.add(threading.get_ident()) or "Yes", samples=1)
    assert len(threads) == 1


def test_without_a_version_no_reply_is_used_again(spec):
    words = ["Yes"]
    for word in ("Yes", "No"):
        words[0] = word
        assert execute(spec, lambda _: words[0], samples=1).calls == 9
        assert {call["text"] for call in calls("demo.run")} == {word}


@pytest.mark.parametrize(
    ("old", "new", "version", "again"),
    [
        ("WORD =", "# A comment\n\nWORD =", "1", 0),
        ("", "", "2", 9),
        ("+ ending", "+ ending + '.'", "1", 9),
        ('ending=""', 'ending="."', "1", 9),
        ('"Yes"', '"No"', "1", 9),
        (".strip()", ".upper()", "1", 9),
    ],
)
def test_with_a_version_replies_last_until_the_code_changes(spec, old, new, version, again):
    def made(source, version):
        Path("mine.py").write_text(source)
        model = runpy.run_path("mine.py")["model"]
        return execute(spec, FunctionModel(model, version=version), samples=1).calls

    assert (made(MODULE, "1"), made(MODULE.replace(old, new), version)) == (9, again)


@pytest.mark.parametrize("fault", [ValueError("too long"), StopIteration(), SystemExit(1), None])
def test_an_exception_or_a_wrong_value_fails_that_call_and_is_retried_next_time(spec, fault):
    broken = [True]

    def model(messages):
        if broken and "Thing 3 is so" in messages[0]["content"]:
            if fault is None:
                return None
            raise fault
        return yes(messages)

    execution = execute(spec, FunctionModel(model, version="1"), samples=1)
    (found,) = execution.report().models
    assert (execution.complete, found.outcomes) == (False, {"answered": 8, "failed": 1})
    assert type(fault).__name__ in next(iter(found.reasons))
    broken.clear()
    assert execute(spec, FunctionModel(model, version="1"), samples=1).calls == 1


def test_a_function_that_never_works_is_called_once_and_says_where(spec):
    execution = execute(spec, lambda messages: messages[9])
    assert execution.models[0].failed == 1
    with pytest.raises(AuditError, match=r"IndexError: .*test_functions.py line \d+"):
        execution.report()
    with pytest.raises(UsageError, match="cannot be called with a list of messages"):
        execute(spec, lambda prompt, language: "")
    with pytest.raises(UsageError, match="a dict is no model"):
        execute(spec, {"a": yes})


def test_a_temperature_is_passed_on_or_its_prompts_are_skipped():
    spec, given = write_spec(extra="variant heat on c0 { level cold { temperature 0 } }"), []

    def warm(messages, seed, temperature=None):
        given.append((temperature, seed))
        return yes(messages)

    results = execute(spec, [yes, warm], samples=2).report()
    assert [model.outcomes for model in results.models] == [{"answered": 9, "skipped": 2}, {"answered": 11}]
    assert ({temperature for temperature, _ in given}, len({seed for _, seed in given})) == ({0, 1}, 22)


def test_a_prompt_with_a_top_p_is_skipped_by_a_function_without_one():
    def warm(messages, temperature=None):
        return yes(messages)

    execution = execute(write_spec(extra="variant cut on c0 { level narrow { top-p 0.5 } }"), warm, samples=1)
    assert execution.complete
    assert execution.report().outcomes == {"answered": 9, "skipped": 2}


def test_a_function_may_score_the_spellings(spec):
    def scores(messages, spellings):
        return {"Yes": 0.3, "No": 0.1} if "Yes" in spellings else {"A": 0.9, "B": 0.9}

    execute(spec, scores)
    *claims, choice = calls("demo.run")
    assert {(call["read"], round(call["p_yes"], 9), call["mass"]) for call in claims} == {
        ("logprob", 0.75, 0.4)
    }
    assert "more than 1" in choice["reason"]


def test_the_example_runs(capsys):
    runpy.run_path(str(EXAMPLES / "audit_a_function.py"))
    assert "status       en     0.50" in capsys.readouterr().out


def test_an_installed_package_adds_a_provider(spec, folder, monkeypatch):
    assert "`constant` is none of" in run("exec", spec, "-m", "constant:Yes").output
    shutil.copytree(EXAMPLES / "plugin", "plugin")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "-t", "site", "./plugin"], check=True
    )
    monkeypatch.syspath_prepend(folder / "site")

    assert "auditlang-constant 1.0.0" in run("list").output
    result = run("exec", spec, "-m", "constant:Yes", "-m", "constant:No", "--repeats", 2)
    assert (result.exit_code, "Made 36 calls" in result.output) == (0, True)
    said = {(call["model"], call["text"]) for call in calls("demo.run")}
    assert said == {("constant:Yes", "Yes"), ("constant:No", "No")}
    assert report("demo.run").models[0].provenance["identity"]["package"] == "auditlang-constant 1.0.0"

    # What came with a stranger's spec cannot configure it.
    Path("models.toml").write_text('[theirs]\nmodel = "constant:Yes"\nsettings = { script = "x" }')
    assert "could give away a key" in run("exec", spec, "-m", "theirs").output
