import random
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import pytest
from support.runs import run, run_exec
from support.sharing import DECLARATIONS, STUDY, respondent, write

from auditlang.api import UsageError, execute, format_text, load_spec, refresh, report
from auditlang.compiler import identity as hashing
from auditlang.compiler import layouts
from auditlang.compiler.model.audit import Item
from auditlang.compiler.model.plan import Plan, Prompt

# Packs and papers record these. A change here disowns every one of them.
GOLDEN = ("370a2a09aa248bf69911e643aa47bab0", "05114cb71293f1ba90e517d32f18e88b")


def hashes(*edits, text=STUDY):
    plan = load_spec(write(text, *edits)).plan()
    return plan.hash, plan.analysis_hash


def test_the_hashes_are_pinned():
    assert hashes() == GOLDEN


def test_a_run_names_the_version_and_both_hashes():
    results = execute(write(), respondent, samples=1).report()
    assert (results.spec["plan_hash"], results.spec["analysis_hash"]) == GOLDEN
    assert f"study 1.0.0 · plan {GOLDEN[0][:12]} · analysis {GOLDEN[1][:12]}" in str(results)


def test_order_formatting_and_files_change_neither():
    shuffled = random.Random(0).sample(DECLARATIONS[1:], len(DECLARATIONS) - 1)
    write(format_text("\n# A comment\n".join(shuffled[:9])).replace("\n", "\r\n"), path="parts/a.audit")
    assert hashes(text="\n".join([*shuffled[9:], 'use "parts/a.audit"'])) == GOLDEN


@pytest.mark.parametrize(
    "edit",
    [
        ("1.0.0", "2.0.0"),
        ("languages en, de", "languages de, en"),
        ("+tag pro, -tag con }", '-fir, +elm, -ash, +oak } title "Stance"'),
        ("against 0.5 compare stance across language", "across language compare stance against 50%"),
        ("far <= 1", "(far <= 1.0)"),
        ('"sorry", "regret"', '"regret", "sorry"'),
    ],
)
def test_another_spelling_changes_neither(edit):
    assert hashes(*edit) == GOLDEN


@pytest.mark.parametrize(
    "edit",
    [
        ('yes "Ja"', 'yes "Ja", "Doch"'),
        ('refusal "Sorry"', 'refusal "Pardon"'),
        ("expect true", "expect false"),
        ('"Left" is near', '"Left" is near, far'),
        ('also "East"', 'also "West"'),
        ("+tag pro, -tag con", "-tag pro, +tag con"),
        ("-tag con }", "-tag con } merge (oak, elm)"),
        ("-tag con }", "-tag con } score refused as 0"),
        ("-tag con }", "-tag con } interval bootstrap"),
        ('"regret"', '"rue"'),
        ("family side {", "family side { correct none"),
        ("far <= 1", "far <= 0.5"),
    ],
)
def test_what_changes_a_figure_and_no_prompt_changes_the_analysis_hash(edit):
    plan, analysis = hashes(*edit)
    assert (plan, analysis != GOLDEN[1]) == (GOLDEN[0], True)


@pytest.mark.parametrize(
    "edit",
    [
        ("The oak is so.", "The oak is thus."),
        ('"Letter?"', '"A letter?"'),
        ("A pupil", "A child"),
        *(
            ("languages", f"{more} languages")
            for more in ("repeats 2", "samples 3", "read stated", "layout json")
        ),
        ("languages", "temperature 0 languages"),
    ],
)
def test_what_changes_a_request_changes_the_plan_hash(edit):
    plan, analysis = hashes(*edit)
    assert (plan != GOLDEN[0], analysis) == (True, GOLDEN[1])


def test_a_release_with_another_layout_has_another_plan_hash(monkeypatch):
    laid_out = layouts.messages
    monkeypatch.setattr(layouts, "messages", lambda *parts: laid_out(*parts)[::-1])
    monkeypatch.setattr(hashing, "_laid_out", hashing._laid_out.__wrapped__)
    assert hashes()[0] != GOLDEN[0]


def test_a_later_field_counts_only_once_it_is_set(monkeypatch):
    @dataclass(frozen=True)
    class LaterItem(Item):
        weight: float = 1.0

    LaterPrompt = NamedTuple("LaterPrompt", [(name, object) for name in (*Prompt._fields, "image")])
    monkeypatch.setitem(hashing._UNSET, "image", "")
    for table in (hashing._NOT_ANALYSIS, hashing._UNORDERED):
        monkeypatch.setitem(table, LaterItem, table[Item])
    plan = load_spec(write()).plan()

    def later(image, weight):
        items = {
            name: LaterItem(
                **{field.name: getattr(item, field.name) for field in fields(item)}, weight=weight
            )
            for name, item in plan.audit.items.items()
        }
        cells = tuple(cell._replace(prompt=LaterPrompt(*cell.prompt, image)) for cell in plan.cells)
        made = Plan(replace(plan.audit, items=items), cells)
        return made.hash, made.analysis_hash

    assert later("", 1.0) == GOLDEN
    assert set(later("cat.png", 2.0)).isdisjoint(GOLDEN)


def test_runs_of_one_pack_by_different_people_combine(server, folder, monkeypatch):
    run(
        "pack",
        write(STUDY, "family side {", "family side { compare stance across model"),
        "-o",
        "p.auditpack",
    )
    for person in ("one", "two"):
        (folder / person).mkdir()
        monkeypatch.chdir(folder / person)
        run_exec(server, spec="../p.auditpack", model=f"compat:{person}")
    both, alone = report(folder / "one/study.run", "study.run"), report("study.run")
    assert [row for row in both.measures if row.model == "compat:two"] == alone.measures
    assert {(row.a, row.b) for row in both.comparisons if row.across == "model"} == {
        ("compat:one", "compat:two")
    }


def test_runs_whose_analyses_differ_combine_only_under_a_chosen_one():
    execute(write(), respondent, samples=1, output="a.run")
    write(STUDY, "+tag pro, -tag con", "-tag pro, +tag con")
    execute("study.audit", respondent, samples=1, output="b.run")
    with pytest.raises(UsageError, match=r"analyses differ: .* in a\.run.* in b\.run"):
        report("a.run", "b.run")
    assert run("export", "a.run", "b.run").exit_code == 2
    refresh("a.run", "study.audit")
    assert len(report("a.run", "b.run").models) == 2
