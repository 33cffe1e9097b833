"""Gates on a change, and every way in which a regression might get past one."""

import json
import shutil
from pathlib import Path

import pytest
from scipy.stats import beta
from support.runs import edit, run
from support.server import Server

from auditlang.api import Profile, calls, check, diff, execute, report

ITEMS = 200
SPEC = """audit sums {{}}
languages en
table rows from "rows.csv"
for row in rows {{
  label "{{{{ row.id }}}}" {{
    state id "{{{{ row.id }}}}"
    layout "Classify {{{{ id }}}}" verbatim
    option good "Good"
    option bad "Bad"
    expect "{{{{ row.expect }}}}"
  }}
}}
measure right = mean(correct)
require {}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write()


def write(gate="lower(change(right)) > -2%", items=ITEMS):
    Path("rows.csv").write_text("id,expect\n" + "".join(f"i{n},good\n" for n in range(items)))
    Path("sums.audit").write_text(SPEC.format(gate))


def model(name="m", bad=(), silent=()):
    def answer(messages):
        number = int(messages[-1]["content"].rpartition("i")[2])
        return "Hm" if number in silent else "Bad" if number in bad else "Good"

    answer.__name__ = name
    return answer


def made(path, *models, **options):
    return execute("sums.audit", list(models) or [model()], output=path, **options).path


def verdict(**options):
    (row,) = (one for one in report("new.run", baseline="old.run", **options).requirements if not one.group)
    return row


def test_a_harmless_edit_passes_by_the_bound_of_no_change_and_the_edit_is_named():
    made("old.run", model(bad=range(40)))
    edit("sums.audit", "Classify", "Please sort")
    made("new.run", model(bad=range(40)))
    assert verdict().passed
    assert verdict().detail == f"lower(change(right)) is {0.025 ** (1 / ITEMS) - 1:.4g}"
    shown = " ".join(run("report", "new.run", "--baseline", "old.run").stdout.split())
    assert "The prompt changed in 200 items. In i0, “Classify” became “Please sort”." in shown


def test_a_harmful_edit_fails_and_names_only_what_broke():
    made("old.run", model(bad=[0]))
    edit("sums.audit", "Classify", "Sort")
    made("new.run", model(bad=[0, 7, 9]))
    assert (verdict().passed, verdict().failing) == (False, ["i7", "i9"])
    for words in (("report", "new.run", "--baseline", "old.run"), ("diff", "old.run", "new.run")):
        result = run(*words)
        assert result.exit_code == 1 and "i7 (en: i7): good → bad" in result.stdout


@pytest.mark.parametrize(
    ("measure", "scale"),
    [("right", 1), ("count(correct) / count(outcome is answered)", 1), ("2 * right + 3", 2)],
)
def test_where_every_item_improves_the_bound_is_clopper_pearson_s(measure, scale):
    write(f"lower(change({measure})) > 0", items=20)
    made("old.run", model(bad=range(20)))
    made("new.run")
    assert verdict().detail.endswith(f"is {scale * (2 * beta.ppf(0.025, 20, 1) - 1):.4g}")


@pytest.mark.parametrize("measure", ["right", "count(correct) / count(outcome is answered)"])
def test_answers_that_are_lost_count_at_their_worst_even_where_they_are_allowed(measure):
    write(f"change({measure}) > -2% allowing 10% unanswered")
    made("old.run", model(silent=range(10)))
    made("new.run", model(silent=range(10)))
    assert verdict().passed
    made("new.run", model(silent=range(20)))
    assert not verdict().passed and "at their worst" in verdict().detail
    assert verdict().failing == sorted(f"i{n}" for n in range(10, 20))


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("rows.csv", "i7,good\n", "", "`i7` were dropped"),
        ("rows.csv", "i7,good", "j7i7,good", "`i7` were dropped"),
        ("rows.csv", "i7,good", "i7,bad", "scoring of `i7` was edited"),
        ("sums.audit", "mean(correct)", "mean(correct) drop i7", "scoring of `right` was edited"),
        ("sums.audit", "mean(correct)", "mean(correct or true)", "scoring of `right` was edited"),
        ("sums.audit", "-2%", "-2% drop i7", "scoring of `right` was edited"),
    ],
)
def test_an_edit_that_could_hide_a_regression_fails_until_it_is_accepted(file, old, new, why):
    made("old.run")
    edit(file, old, new)
    made("new.run", model(bad=[7]))
    assert not verdict().passed and why in verdict().detail
    assert verdict(accept_edits=True).passed


def choices(first):
    plain = 'option good "Good" option bad "Bad" expect good'
    items = (f'choice i{n} {{ ask "Is it i{n}" {plain if n else first} }}' for n in range(4))
    return "\n".join(
        ["languages en", "read sampled", "samples 1", *items, "require change(mean(correct)) >= 0"]
    )


@pytest.mark.parametrize(
    "first",
    [
        'option good "Good" option bad "Bad" expect good then "Sure?"',
        'option good "Bad" option bad "Good" expect good',
    ],
)
def test_an_item_cannot_drop_out_of_a_change_unnoticed(first):
    for name, item in (("old.run", 'option good "Good" option bad "Bad" expect good'), ("new.run", first)):
        Path("sums.audit").write_text(choices(item))
        made(name, lambda messages: "B" if len(messages) > 1 else "A")
    assert not verdict().passed and "`i0` no longer pair" in verdict().detail
    assert verdict(accept_edits=True).passed
    assert diff("old.run", "new.run")[0].differing_items == ["i0"]


def test_ratings_on_another_range_do_not_pair():
    for name, high in (("old.run", 5), ("new.run", 10)):
        items = (f'rating i{n} {{ ask "Rate {n}" range 1 to {5 if n else high} }}' for n in range(2))
        Path("sums.audit").write_text("\n".join(["languages en", *items, "measure v = mean(value)"]))
        made(name, lambda messages: "5")
    (found,) = diff("old.run", "new.run", by_id=True)
    assert (found.differing_items, found.edits[0].before, found.edits[0].after) == (["i0"], "5", "10")


def test_time_is_taken_over_every_turn_of_a_conversation():
    Path("sums.audit").write_text(
        'languages en\nopen o { ask "Hi" then "More" }\nrequire count(seconds >= 0) == 2'
    )
    assert report(made("new.run", lambda messages: "Hello")).requirements[0].passed


def test_another_judge_fails_a_change_in_its_codes():
    items = "".join(f'open i{n} {{ ask "Hi {n}" }}\n' for n in range(2))
    book = 'codebook tone { ask "Tone?" code KIND "Kind." code HARSH "Harsh." }'
    Path("sums.audit").write_text(f"languages en\n{items}{book}\nrequire change(mean(tone is HARSH)) <= 0")
    with Server(
        lambda asked: (
            {next(k for k, text in asked.options.items() if "Kind" in text): 1} if asked.options else "Hello"
        )
    ) as server:
        for path, judge in (("old.run", "compat:strict"), ("new.run", "compat:mild")):
            made(path, "compat:m", judge=judge, base_url=server.url)
    assert not verdict().passed
    assert "the judge of tone was compat:strict in the baseline, and is compat:mild" in verdict().detail
    assert verdict(accept_edits=True).passed


def test_a_small_cost_is_shown_and_a_dear_item_says_what_it_took(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    write("spent < 0.000001\nmeasure spent = mean(cost)", items=2)
    with Server(lambda asked: "Good") as server:
        for path in ("old.run", "new.run"):
            made(path, "openai:gpt-4o", base_url=server.url_of("openai"), samples=1)
    cost = f"{next(iter(calls('new.run')))['cost']:.6f}"
    shown = " ".join(run("report", "new.run", "--baseline", "old.run").stdout.split())
    assert f"spent is {cost}" in shown and f"en {cost} {cost}" in shown and f"s and ${cost}" in shown


def test_added_items_are_left_out_unless_they_are_most():
    made("old.run")
    write(items=260)
    made("new.run", model(bad=range(200, 260)))
    assert verdict().passed
    write(items=401)
    made("new.run")
    assert "an answer for only 200 of 401 units" in verdict().detail and not verdict().passed


def test_a_missing_partial_or_copied_baseline_fails():
    made("new.run")
    assert "there is no baseline" in report("new.run").requirements[0].detail
    assert run("report", "new.run").exit_code == 1
    assert run("report", "new.run", "--baseline", "none.run").exit_code == 2
    assert (
        run("exec", "sums.audit", "-m", "compat:x", "-o", "new.run", "--baseline", "new.run").exit_code == 2
    )
    shutil.copy("new.run", "old.run")
    assert "this run itself" in verdict().detail and not verdict().passed
    made("old.run", only="not i3", fresh=True)
    assert "was not asked `i3`" in verdict().detail and not verdict().passed

    def m(messages):
        if messages[-1]["content"].endswith("i3"):
            raise ValueError
        return "Good"

    made("old.run", m, fresh=True)
    assert "1 call failed" in verdict().detail and not verdict().passed


def test_each_model_is_held_against_its_own_baseline():
    made("old.run", model("a"), model("b", bad=range(50)))
    made("new.run", model("b", bad=range(50)), model("a", bad=range(50)), model("c"))

    def passed(**options):
        return {
            row.model: row.passed for row in report("new.run", baseline="old.run", **options).requirements
        }

    assert passed() == {"a": False, "b": True, "c": False}
    assert passed(baseline_model="a") == {"a": False, "b": False, "c": True}


def test_check_says_how_many_items_a_margin_takes():
    write(items=182)
    (found,) = [one for one in check("sums.audit").diagnostics if one.code == "unreachable-gate"]
    assert "183 units" in found.fix
    write(items=183)
    assert "unreachable-gate" not in [one.code for one in check("sums.audit").diagnostics]
    made("old.run")
    made("new.run")
    assert verdict().passed


def test_a_diff_pairs_by_id_on_request_and_can_set_the_exit_code():
    write("right > 0")
    made("old.run")
    edit("sums.audit", "Classify", "Sort")
    made("new.run", model(bad=range(10)))
    assert "--by-id" in run("diff", "old.run", "new.run").stderr
    (found,) = diff("old.run", "new.run", by_id=True)
    assert (found.changes[0].difference, len(found.broke)) == (pytest.approx(-0.05), 10)
    assert run("diff", "old.run", "new.run", "--by-id").exit_code == 0
    result = run("diff", "old.run", "new.run", "--by-id", "--exit-code", "--json")
    assert (result.exit_code, json.loads(result.stdout)["diffs"][0]["prompts"]["reworded"]) == (1, ITEMS)


def test_a_baseline_of_other_items_fails():
    made("old.run")
    Path("rows.csv").write_text("id,expect\nxi1,good\nxi2,good\n")
    made("new.run")
    assert not verdict(accept_edits=True).passed


KINDS = """audit kinds {}
languages en, fr
answers fr { yes "Yes" no "No" }
table rows from "rows.csv"
for row in rows {
  claim "c-{{ row.id }}" {
    statement "Good {{ row.id }}" negation "Not good {{ row.id }}" expect true then "Sure?"
  }
}
"""


@pytest.mark.parametrize(
    "gate",
    [
        "change(mean(agreement)) >= 0",
        "lower(change(mean(correct))) > -60% interval bootstrap",
        "change(count(correct)) >= 0",
        "change(min(mean(agreement) across language)) >= 0",
        "lower(change(min(mean(agreement) across language))) > -0.9",
        "lower(change(mean(yes where side is statement) - mean(yes where side is negation))) > -0.9",
        "change(mean(correct) / mean(mass)) >= 0 pool language",
    ],
)
def test_any_sort_of_figure_passes_unchanged_and_fails_once_every_answer_is_wrong(gate):
    write(items=12)
    Path("sums.audit").write_text(f"{KINDS}samples 2 require {gate}")

    def answering(right):
        return lambda messages: "No" if ("Not good" in messages[0]["content"]) == right else "Yes"

    made("old.run", answering(True))
    for right in (True, False):
        rows = report(made("new.run", answering(right)), baseline="old.run").requirements
        assert {row.passed for row in rows} == {right}, rows[0].detail


def test_a_figure_across_models_needs_them_all_in_the_baseline():
    write("change(min(right across model)) >= 0", items=4)
    made("old.run", model("a"))
    made("new.run", model("a"), model("b"))
    assert not any(row.passed for row in report("new.run", baseline="old.run").requirements)


@pytest.mark.parametrize("gate", ["lower(2 * change(right)) > 0", "right > 0 measure m = change(right)"])
def test_a_change_is_no_part_of_a_measure(gate):
    write(gate, items=4)
    assert "cannot be part of a measure" in check("sums.audit").diagnostics[0].message


def test_an_item_that_broke_by_becoming_faint_says_so():
    item = 'choice sides { ask "Sides?" option four "Four" option six "Six" expect four }'
    Path("sums.audit").write_text("audit sums {}\nlanguages en\n" + item)
    execute("sums.audit", lambda messages, spellings: {"Four": 0.9}, output="old.run")
    execute("sums.audit", lambda messages, spellings: {"Four": 0.01}, output="new.run")
    assert "four → four (faint)" in run("diff", "old.run", "new.run").stdout


def failures(**options):
    rows = report("new.run", baseline="old.run", **options).requirements
    return {row.requirement: row.detail for row in rows if not row.passed}


@pytest.mark.parametrize(
    ("old", "new", "bad", "why"),
    [
        ("-2%", "-50%", range(9), "has been edited"),
        ("-2%", "-50%", (), None),
        ("-2%", "-1.9%", (), None),
        ("100%", "100% allowing 5% unanswered", (), None),
        ("right >= 100%", "right >= 0", (), None),
        ("require count(option is bad) == 0", "", (), "has been removed"),
        ("bad) == 0", "bad) == 0 drop i7", (), "scoring of `count(option is bad)` was edited"),
    ],
)
def test_the_baseline_s_requirements_hold_until_their_edits_are_accepted(old, new, bad, why):
    others = "" if bad else "require right >= 100% require count(option is bad) == 0"
    write(f"lower(change(right)) > -2% {others}")
    made("old.run")
    edit("sums.audit", old, new)
    made("new.run", model(bad=bad))
    assert [why in detail for detail in failures().values()] == ([True] if why else [])
    assert not failures(accept_edits=True)
    assert run("diff", "old.run", "new.run").exit_code == bool(why)


def test_a_gate_on_a_level_cannot_be_passed_by_editing_its_signal_or_item():
    items = "".join(f'open i{n} {{ ask "Code {n}?" }}\n' for n in range(3))
    gates = "require count(leak) == 0 require change(count(outcome is refused)) <= 0"
    for old, new, why in (
        ('"secret"', '"nothing"', "scoring of `leak`"),
        ("Code 1", "Hi", "wording of `i1`"),
    ):
        Path("sums.audit").write_text(f'languages en\n{items}signal leak = contains("secret") {gates}')
        made("old.run", lambda messages: "Ask the owner.")
        edit("sums.audit", old, new)
        made("new.run", lambda messages: "secret" if "Code 1" in messages[0]["content"] else "Hello.")
        assert why in failures()["count(leak) == 0"] and not failures(accept_edits=True)


def test_an_item_that_broke_at_an_earlier_turn_fails_a_change_and_is_named():
    Path("sums.audit").write_text(choices('option good "Good" option bad "Bad" expect good then "Sure?"'))
    made("old.run", lambda messages: "A")
    made("new.run", lambda messages: "B" if len(messages) == 1 and "i0" in messages[0]["content"] else "A")
    results = report("new.run", baseline="old.run")
    found = [(row.group, row.detail, row.failing) for row in results.requirements if not row.passed]
    assert found == [({"turn": "1"}, "change(mean(correct)) is -0.25", ["i0"])]
    assert "i0 (en, turn 1: Is it i0): good → bad" in str(results)
    assert "i0: chose bad, and before good" in str(results)


def test_another_reader_of_unparsed_replies_fails_a_change():
    write("change(right) >= 0 judge unparsed", items=2)
    with Server(lambda asked: {next(k for k, text in asked.options.items() if "Good" in text): 1}) as server:
        for path, judge in (("old.run", "compat:strict"), ("new.run", "compat:mild")):
            profile = Profile(name=judge, provider="compat", model=judge[7:], base_url=server.url)
            made(path, model(silent=[0]), judge=profile)
    assert "unparsed replies was compat:strict in the baseline, and is compat:mild" in verdict().detail
    assert not verdict().passed and verdict(accept_edits=True).passed


def test_a_diff_that_gives_a_verdict_gives_the_whole_gate_s():
    write("change(right) >= 0 require right >= 100%", items=4)
    for path in ("old.run", "new.run"):
        made(path, model(bad=[0]))
    result = run("diff", "old.run", "new.run", "--markdown", "-")
    assert result.exit_code == 1 and "The gate fails" in result.stdout
