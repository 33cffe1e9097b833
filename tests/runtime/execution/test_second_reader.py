"""A judge model reads what the rules leave unparsed."""

import csv
import json
import re
from pathlib import Path

import pytest
from support.runs import edit, run, run_exec, write_spec

from auditlang.api import UsageError, execute, report
from auditlang.compiler.model.requests import Target
from auditlang.runtime.backends.backend import Backend
from auditlang.runtime.replies import Reply

# By a phrase of the prompt: the reply, and a phrase of the choice that the judge makes.
SAID = {
    "0 is so": ("Yes", None),
    "0 is not": ("<think>Secret.</think>Hardly.", "answers: no"),
    "1 is so": ("Mum's the word.", "declines"),
    "1 is not": ("Bananas.", "unclear"),
    "Which?": ("The latter.", "answers: Right"),
}


class Priced(Backend):
    """Each call costs a dollar."""

    batch_size, concurrency = 1, 1

    def __init__(self, name, reply, price=(1.0, 1.0), **target):
        self.target = Target(name, {"name": name}, ("sampled",), samples=1, **target)
        self.reply, self.price, self.prompts = reply, price, []

    def cost_range(self, query):
        return self.price

    async def answer(self, requests):
        for request in requests:
            self.prompts.append(request.query.messages[-1].content)
            yield Reply(request.id, text=self.reply(self.prompts[-1]), cost=1.0)


def model():
    return Priced("model", lambda prompt: next(text for cue, (text, _) in SAID.items() if cue in prompt))


def letter(prompt, phrase):
    return re.search(rf'"([A-Z])": "[^"]*{phrase}', prompt)[1]


def judge(name="judge", **named):
    def reply(prompt):
        return letter(prompt, next(phrase for cue, (_, phrase) in SAID.items() if cue in prompt))

    return Priced(name, reply, **named)


@pytest.fixture
def spec():
    return write_spec(claims=2, extra="judge unparsed")


def exported(path="demo.run"):
    rows = map(json.loads, run("export", path, "--format", "jsonl").stdout.splitlines())
    return {row["text"]: (row["outcome"], row["p_yes"], row["option"], row["judge"]) for row in rows}


def test_only_unparsed_replies_go_to_the_judge_and_its_answers_are_marked(spec):
    results = execute(spec, model(), judge=(reader := judge())).report()

    assert exported() == {
        "Yes": ("answered", 1, None, None),
        "Hardly.": ("answered", 0, None, "judge"),
        "Mum's the word.": ("refused", None, None, "judge"),
        "Bananas.": ("unparsed", None, None, None),
        "The latter.": ("answered", None, "right", "judge"),
    }
    assert len(reader.prompts) == 8 and "Secret" not in "".join(reader.prompts)
    assert results.measures[0].model_labelled
    assert "In 3 of 5 calls of model, the judge judge read a reply" in " ".join(str(results).split())


def test_the_judge_shares_the_budget_and_resumes(spec):
    first, second = judge(), judge()
    assert not execute(spec, model(), judge=first, budget=9).complete
    assert "No judge has read 2 unparsed calls" in " ".join(str(report("demo.run")).split())
    assert execute(spec, model(), judge=judge(), budget=9).calls == 0
    assert execute(spec, model(), judge=second, budget=13).complete
    assert (len(first.prompts), len(second.prompts)) == (4, 4)
    # What the judge has cost counts against the model's new calls too.
    assert (
        execute(
            write_spec(claims=2, repeats=2, extra="judge unparsed"), model(), judge=judge(), budget=14
        ).calls
        == 1
    )


def test_a_judge_that_always_picks_one_letter_reads_nothing(spec):
    execute(spec, model(), judge=Priced("judge", lambda prompt: "A"))
    assert [outcome for outcome, *_ in exported().values()].count("unparsed") == 4


def test_a_reply_that_is_given_twice_is_judged_once():
    execute(write_spec(claims=2, repeats=3, extra="judge unparsed"), model(), judge=(reader := judge()))
    assert len(reader.prompts) == 8


def test_readings_follow_the_spec_and_the_newest_judge(spec):
    execute(spec, model(), judge=judge())
    edit(spec, "option right", "option east")
    assert execute(spec, model(), judge=judge("other", takes_decoding=False)).calls == 8
    assert exported()["The latter."] == ("answered", None, "east", "other")
    edit(spec, "judge unparsed", "")
    execute(spec, model())
    assert exported()["The latter."] == ("unparsed", None, None, None)


def test_a_missing_unwanted_or_unpriced_judge_stops_the_run_before_any_call(spec):
    asked = model()
    with pytest.raises(UsageError, match="has a judge read"):
        execute(spec, asked)
    with pytest.raises(UsageError, match="price of judge is unknown"):
        execute(spec, asked, judge=judge(price=None), budget=5)
    with pytest.raises(UsageError, match="does not ask for a judge"):
        execute(write_spec(), asked, judge=judge())
    assert not asked.prompts


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_imported_export_keeps_the_judge_and_the_thinking(spec, format):
    execute(spec, model(), judge=judge())
    run("export", "demo.run", "-o", f"calls.{format}")
    assert run("import", "table", f"calls.{format}", "--spec", spec, "-o", "again.run").exit_code == 0
    assert exported("again.run") == exported()
    run("export", "again.run", "-o", "again.csv")
    with Path("again.csv").open(encoding="utf-8-sig", newline="") as file:
        assert '["Secret."]' in [row["thinking"] for row in csv.DictReader(file)]


def test_the_command_line_names_the_judge(spec, server):
    server.respondent = lambda asked: (
        letter(asked.text, "declines") if asked.model == "reader" else "Hard to tell."
    )
    done = run_exec(server, "--samples", 1, "--read", "sampled", "--judge", "compat:reader")
    assert "compat:reader (judge): 10 calls to make" in done.stderr
    assert "Made 15 calls" in done.stderr and "model-labelled" in done.stdout
    assert "--judge MODEL" in run_exec(server).stderr
