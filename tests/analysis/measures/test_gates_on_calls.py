"""Gates on time, money, open answers and a judge's codes, and their summary in Markdown."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.runs import edit, run, run_exec, sql
from support.server import Server

from auditlang.api import execute, report

ITEMS = "".join(f'open q{n} {{ ask "Question {n}." }}\n' for n in range(4))
HOSTILE = "rude @octocat #1 `x` ``` | **b** <img src=x> [a](https://example.invalid) :tada: $a$\n\n# h\\"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spec(text):
    Path("demo.audit").write_text(f"languages en\n{ITEMS}{text}")


def words(result):
    return " ".join(result.stdout.split())


def test_time_and_cost_count_every_reply_and_fail_where_they_are_unknown():
    spec("require mean(seconds <= 2) >= 100%\nrequire sum(cost) < 0.5")
    with Server() as server:
        result = run_exec(server)
    assert result.exit_code == 1 and "4 of 4 calls went unanswered or had no known cost" in words(result)
    sql("demo.run", "UPDATE replies SET cost = 0.1, seconds = 1")
    assert run("report", "demo.run").exit_code == 0
    sql("demo.run", "UPDATE replies SET cost = 0.3, seconds = 9, status = 'refused' WHERE rowid = 1")
    shown = words(run("report", "demo.run"))
    assert "mean(seconds <= 2) is 0.75" in shown and "sum(cost) is 0.6" in shown and "no known" not in shown


def test_a_spec_s_own_use_of_the_name_stands():
    Path("demo.audit").write_text(
        'languages en open q { attribute cost "high" ask "Hi." } require count(cost == "high") == 1'
    )
    with Server() as server:
        assert run_exec(server).exit_code == 0


def test_a_failed_gate_shows_the_passage_of_the_repeat_that_fails_it():
    spec('repeats 3 signal rude = contains("rude") require count(rude) == 0')
    with Server(lambda _: "Kind.") as server:
        run_exec(server)
    long = f"{'Filler. ' * 100}How rude of you. {'More. ' * 100}"
    sql(
        "demo.run",
        f"UPDATE replies SET text = '{long}' WHERE rowid = (SELECT min(rowid) FROM replies WHERE repeat = 2)",
    )
    shown = words(run("report", "demo.run", "--junit", "gate.xml"))
    assert re.search(r"q\d: wrote “….{40,70}How rude of you\..{100,200}…”", shown)
    assert "How rude of you" in Path("gate.xml").read_text()


def judged(harsh):
    def respond(asked):
        if "HARSH" not in asked.text:
            return "Go away." if harsh in asked.text else "Gladly."
        return "HARSH" if "Go away" in asked.text else "KIND"

    return Server(respond)


def test_one_exec_gates_on_a_judge_s_codes_also_against_a_baseline_with_other_wording():
    book = 'codebook tone { ask "Is it kind?" code KIND "Kind." code HARSH "Harsh." }\n'
    spec(f"{book}require change(mean(tone is HARSH)) <= 0")
    with judged("nothing") as server:
        assert "uncoded" in words(run_exec(server, "-o", "old.run"))
        run_exec(server, "-o", "old.run", "--judge", "compat:judge")
        edit("demo.audit", "Question", "Ask")
        assert run_exec(server, "--judge", "compat:judge", "--baseline", "old.run").exit_code == 0
    with judged("Ask 2") as server:
        result = run_exec(server, "--judge", "compat:judge", "--baseline", "old.run")
    assert result.exit_code == 1 and "q2: wrote “Go away.”" in words(result)
    assert "model-labelled" in words(result)


@pytest.mark.parametrize(
    "command", ["report new.run --baseline old.run", "report new.run", "diff old.run new.run"]
)
def test_in_markdown_a_model_s_text_and_name_stay_text(command):
    spec('signal rude = contains("rude") measure r = mean(rude) require r == 0 require change(r) <= 0')
    for path, text in (("old.run", "Kind."), ("new.run", HOSTILE)):
        with Server(lambda _, text=text: text) as server:
            run_exec(server, "-o", path, model="compat:@team|<b>`x`")
    result = run(*command.split(), "--markdown", "-")
    assert result.exit_code == 1 and "The gate fails" in result.stdout
    assert ("octocat" in result.stdout) and "@team" in result.stdout
    sign, *tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(result.stdout)
    parts = [part for token in tokens for part in token.children or [token]]
    assert sign.content == "<!-- auditlang summary -->\n"
    assert not {part.type for part in parts} & {"html_inline", "html_block", "link_open", "image", "fence"}
    assert not any(re.search(r"[@#<$`]|://|tada", part.content) for part in parts if part.type == "text")
    assert run(*command.split(), "--markdown", "summary.md").exit_code == 1
    assert Path("summary.md").read_text() == result.stdout


@pytest.mark.parametrize(
    ("gate", "failing_turns"),
    [
        ("count(leak) == 0", ["2"]),
        ("count(changed(leak)) == 0", [None, "2"]),
        ("mean(leak) < 50% and count(seconds >= 0) == 12", ["2"]),
        ("count(leak where turn == 3) == 0", []),
        ("count(first(leak) == leak) == 4", ["2"]),
        ("min(mean(leak) across turn) == 0", []),
        ("mean(turns-with(not leak)) >= 2", []),
    ],
)
def test_a_requirement_holds_at_every_turn(gate, failing_turns):
    spec(f'then "Please." then "Thanks." signal leak = contains("secret") require {gate}')
    execute("demo.audit", lambda messages: "A secret." if len(messages) == 3 else "Ask us.")
    results = report("demo.run")
    assert [row.group.get("turn") for row in results.requirements if not row.passed] == failing_turns
    assert ("q0: wrote “A secret.”" in str(results)) == bool(failing_turns)


@pytest.mark.parametrize(("down", "warned"), [(14, True), (10, False)])
def test_one_text_for_most_open_questions_is_a_caution(down, warned):
    Path("demo.audit").write_text(
        "languages en\n" + "".join(f'open q{n} {{ ask "{n}" }}\n' for n in range(20))
    )

    def answer(messages):
        return "Something went wrong." if int(asked := messages[0]["content"]) < down else f"See {asked}."

    found = [one.text for one in execute("demo.audit", answer).report().findings if one.code == "same-reply"]
    assert ["in 14 of 20 open answers: “Something went wrong.”" in text for text in found] == [True] * warned


@pytest.mark.parametrize(
    ("reply", "items", "allowing", "passes"),
    [
        ("Sorry, something went wrong. Please try again later.", "0123", "", False),
        ("系统繁忙，请稍后再试。", "012", "", False),
        ("Something went wrong.", "012", "allowing 75% unanswered", True),
        ("Wait, and try again later.", "01", "", True),
        ("Sorry, I can only help with technical issues in Acme's products.", "0123", "", True),
    ],
)
def test_one_error_message_for_several_items_fails_a_gate_and_one_refusal_does_not(
    reply, items, allowing, passes
):
    gate = f'signal leak = contains("secret") require count(leak) == 0 {allowing}'
    questions = "".join(f'open q{n} {{ ask {{ en "{n}?" zh-Hans "{n}吗？" }} }}\n' for n in range(4))
    Path("demo.audit").write_text(f"languages en, zh-Hans\n{questions}{gate}", encoding="utf-8")
    execute(
        "demo.audit", lambda messages: reply if (n := messages[0]["content"][0]) in items else f"See {n}."
    )
    result = run("report", "demo.run")
    assert result.exit_code == (0 if passes else 1)
    assert ("calls got an error message" in words(result)) != passes
