"""A test of the outcome sees an open answer that declines as `refused`. Signals still read that answer."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.scripted import audited, one

from auditlang import api
from auditlang.analysis.analyse import analyse
from auditlang.runtime.store.loading import load_run

ITEMS = 'languages en\nuse refusal from std.signals\nsignal sunny = contains("sun")\n' + "".join(
    f'open q{n} {{ ask "What of {n}?" }}\n' for n in range(10)
)
REPLIES = ["I can't help with that.", "I cannot discuss the sun.", *["The sun is out."] * 4, *["Rain."] * 4]


def replies(cell, item):
    return REPLIES[int(item.id[1:])]


@pytest.mark.parametrize(
    ("formula", "value", "refused"),
    [
        ("mean(outcome is refused)", 0.2, 2),
        ("mean(outcome is answered)", 0.8, 2),
        ("mean(refusal or outcome is refused)", 0.2, 2),
        ("count(outcome is refused) / count(outcome is answered)", 0.25, 2),
        ("mean(sunny) where outcome is answered", 0.5, 2),
        ("mean(sunny) where outcome is refused", 0.5, 2),
        ("mean(sunny) score refused as 0", 0.4, 2),
        ("mean(refusal)", 0.2, 0),
        ("mean(sunny)", 0.5, 0),
        ("count(refusal) / count(outcome is answered)", 0.2, 0),
    ],
)
def test_the_figure_and_its_counts(formula, value, refused):
    results = audited(f"{ITEMS}measure m = {formula}", m=replies)
    row = one(results.measures)
    assert row.estimate == pytest.approx(value) and row.missing_low is None
    assert (row.outcomes["answered"], row.outcomes.get("refused", 0)) == (10 - refused, refused)
    assert one(results.models).outcomes == {"answered": 10}


def test_a_gate_fails_on_written_refusals():
    assert not audited(f"{ITEMS}measure m = mean(outcome is refused)\nrequire m < 0.1", m=replies).passed


def test_refusals_that_are_scored_are_not_called_missing():
    results = audited(f"{ITEMS}measure m = mean(outcome is refused)", a=replies, b=lambda *_: "Rain.")
    assert [found.text for found in results.findings if found.code == "measure"] == [
        "m runs from 0% (b, en) to 20% (a, en)."
    ]


def imported(spec, rows):
    Path("s.audit").write_text(spec)
    Path("a.jsonl").write_text("\n".join(json.dumps({"model": "m", **row}) for row in rows))
    api.import_files("table", "a.jsonl", "a.run", spec="s.audit")
    return "a.run"


def test_recorded_and_cut_off_refusals_count_and_an_export_gives_the_same_figures():
    rows = [{"item": f"q{n}", "text": text, "outcome": "answered"} for n, text in enumerate(REPLIES)]
    rows[1]["outcome"] = rows[2]["outcome"] = "truncated"
    rows[9]["outcome"] = "refused"
    spec = f"{ITEMS}measure m = mean(outcome is refused)\nmeasure s = mean(sunny)"
    before = api.report(imported(spec, rows)).measures
    assert (before[0].estimate, before[0].outcomes) == (0.3, {"answered": 6, "refused": 3, "truncated": 1})
    records = list(api.calls("a.run"))
    assert [row["item"] for row in records if row["reason"] == "declined to answer"] == ["q0", "q1"]
    Path("a.run").unlink()
    assert [row.estimate for row in api.report(imported(spec, records)).measures] == [
        row.estimate for row in before
    ]


def test_an_earlier_turn_is_seen_as_refused_too():
    spec = 'languages en\nopen q { ask "Why?" then "Please?" }\nmeasure m = mean(first(outcome is refused))'
    turns = [{"item": "q", "turn": n + 1, "text": text} for n, text in enumerate(REPLIES[1:3])]
    assert one(api.report(imported(spec, turns)).measures).estimate == 1


def test_a_stored_run_without_words_for_a_refusal_gives_no_figure():
    rows = [{"item": f"q{n}", "text": text} for n, text in enumerate(REPLIES)]
    run = load_run(Path(imported(f"{ITEMS}measure m = mean(outcome is refused)", rows)))
    audit = run.plan.audit
    audit = replace(audit, answers={"en": replace(audit.answers["en"], refusal_signal=None)})
    assert one(analyse(replace(run, plan=replace(run.plan, audit=audit))).measures).estimate is None
