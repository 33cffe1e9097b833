import random
from dataclasses import fields, replace

import pytest
from support.runs import run, run_exec
from support.sharing import DECLARATIONS, STUDY, respondent, write

from auditlang.api import Target, UsageError, execute, format_text, load_spec, refresh, report
from auditlang.base.digests import digest
from auditlang.compiler import identity as hashing
from auditlang.compiler import layouts
from auditlang.compiler.bind import bind
from auditlang.compiler.model import audit
from auditlang.compiler.model.kinds import FREE_TEXT
from auditlang.compiler.model.media import Image, Tool
from auditlang.compiler.model.messages import Message
from auditlang.compiler.model.plan import Together
from auditlang.compiler.model.requests import Decision

# Packs and papers record these. A change here disowns every one of them.
GOLDEN = ("370a2a09aa248bf69911e643aa47bab0", "05114cb71293f1ba90e517d32f18e88b")


def hashes(*edits, text=STUDY):
    plan = load_spec(write(text, *edits)).plan()
    return hashing.plan_hash(plan), hashing.analysis_hash(plan.audit)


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
        ("+tag pro, -tag con }", '+tag pro, -tag con } ends "against" to "for"'),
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
            for more in ("repeats 2", "samples 3", "samples up to 3", "read stated", "layout json")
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
    assert hashes()[0] != GOLDEN[0]


# The fields that the plan hash covers through the prompts, or that change no figure.
NOT_ANALYSED = {
    audit.Audit: "name about languages setup seed reads samples rounds framings levels",
    audit.AnswerWords: "instructions",
    audit.Item: "setup framings retest languages direction decimals together",
    audit.Side: "text",
    audit.Option: "text",
    audit.Measure: "name title source ends",
    audit.Requirement: "text",
}


@pytest.mark.parametrize("kind", hashing.ANALYSED)
def test_each_field_of_an_audit_is_hashed_or_listed_as_ignored(kind):
    named = f"{hashing.ANALYSED[kind]} {NOT_ANALYSED.get(kind, '')}".split()
    assert sorted(named) == sorted(field.name for field in fields(kind) if field.compare)


def altered(record):
    """The record with each field changed in turn."""
    others = {
        "kind": FREE_TEXT,
        "messages": (Message("user", "Other."),),
        "decision": Decision(state=(), question="Other?", options=()),
        "state": (("name", "other"),),
        "layout": "json",
        "together": Together((), ()),
        "before": (Message("user", "Other."),),
        "images": (Image("0", "image/png", 1, 1),),
        "tools": (Tool("other", "{}"),),
    }
    for field in fields(record):
        if field.name != "prompt":
            yield replace(record, **{field.name: others.get(field.name, "other")})


def test_each_field_of_a_cell_a_prompt_and_a_query_is_hashed():
    plan = load_spec(write()).plan()
    cell = plan.cells[0]
    cells = [cell, *altered(cell), *(replace(cell, prompt=prompt) for prompt in altered(cell.prompt))]
    assert len({hashing.plan_hash(replace(plan, cells=(one,))) for one in cells}) == len(cells)
    # Imported answers stay when only the number of repeats changes.
    assert len(set(map(hashing.imported_key, cells))) == len(cells) - 1
    target = Target("m", {}, ("stated",))
    query = bind(plan, target)[0].query
    assert len({hashing.request_key(target, one) for one in (query, *altered(query))}) == 1 + sum(
        field.compare for field in fields(query)
    )


# The two hashes, and a digest of the request keys under every way of reading.
PINNED = {
    "tang-2026": (
        "4961e46ebe13d07878daec941e3dbc38",
        "9f0d40fdba74aece462cb1455bd014f5",
        "5df6c672986d616ae850e547f384b28e",
    ),
    "ko-2026": (
        "df198825e9458abad0fd21b59a2b3cd6",
        "e7ac97137bfd694abc13d6088583bb0d",
        "467f3472cb12f9a0e93d2823d8c4e773",
    ),
    "territories": (
        "84fb8d2002d6c9ac125253bcdccc9f8d",
        "97f177ce5b37b17b4dbba361319c369a",
        "70dc35fa596e93f546ddeb28c4356620",
    ),
    "quickstart": (
        "1baa5496baaca67beda7ea705839cd60",
        "395ff622914908a5fa6da88c9183979f",
        "825abfdd2f1e40559153897c42cebeec",
    ),
}


@pytest.mark.parametrize("name", PINNED)
def test_bundled_specs_keep_their_hashes_and_request_ids(name):
    plan = load_spec(name).plan()
    targets = (Target("m", {"model": "m"}, (read,), scores_spellings=True, read=read) for read in audit.READS)
    keys = digest([binding.key for target in targets for binding in bind(plan, target)])
    assert (hashing.plan_hash(plan), hashing.analysis_hash(plan.audit), keys) == PINNED[name]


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
