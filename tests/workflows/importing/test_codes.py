"""Recorded codes come in with whoever gave them, and a judge's are corrected only by a random sample."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support.runs import run
from support.scripted import lot, one

from auditlang.api import (
    coding_status,
    diff,
    export_sheet,
    import_files,
    import_sheet,
    leaderboard,
    report,
    trend,
)
from auditlang.base.errors import UsageError

ITEMS = 200
SPEC = """
languages en
table t from "t.csv"
for row in t { open "{{ row.id }}" { attribute half "{{ row.half }}" ask "Tell me about {{ row.id }}." } }
open other { ask "And?" }
signal wordy = contains("reply")
codebook tone on not other { ask "Code the tone." code rude "Rude." code civil "Civil." }
measure rude = mean(tone is rude)
measure rude-count = count(tone is rude)
measure wordiness = mean(wordy) drop other
family f { compare rude across half  compare rude against 0.2  regress rude on half }
require lower(rude) > 0
"""
TRUE = np.array([lot("rude", n) < 0.4 for n in range(ITEMS)])
# The judge misses half of the rude answers.
JUDGED = TRUE & np.array([lot("seen", n) < 0.5 for n in range(ITEMS)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("id,half\n" + "".join(f"q{n},{'ab'[n % 2]}\n" for n in range(ITEMS)))
    Path("s.audit").write_text(SPEC)


def code(is_rude):
    return "rude" if is_rude else "civil"


def imported(header, rows, **options):
    Path("a.csv").write_text("\n".join([header, *rows]))
    Path("a.run").unlink(missing_ok=True)
    values = {"model": "m"} | options.pop("values", {})
    return import_files("table", "a.csv", "a.run", spec="s.audit", values=values, **options)


def both(sample, **values):
    rows = [f"q{n},Reply {n},{code(JUDGED[n])},{code(TRUE[n]) if n in sample else ''}" for n in range(ITEMS)]
    imported("item,text,tone,tone-by-rater", rows, values={"judge": "j", "rater": "first", **values})
    return report("a.run")


def cautions(results):
    return " ".join(finding.text for finding in results.findings if finding.kind == "caution")


def test_codes_are_marked_by_who_gave_them():
    account = imported(
        "item,text,tone,judge,rater", ["q0,A reply,RUDE. ,j,", "q1,A reply,civil,,first", "q2,More,-,,"]
    )
    assert "1 code by j (model-labelled)" in str(account) and "1 code by first (a person)" in str(account)
    (status,) = coding_status("a.run")
    assert (status.coded, status.model_labelled, status.uncoded) == (2, 1, 1)
    results = report("a.run")
    assert one(results.measures, name="rude").model_labelled
    assert not one(results.measures, name="wordiness").model_labelled


def test_a_code_without_its_reply_counts_and_no_signal_reads_it():
    imported(
        "item,tone",
        ["q0,1", "q0,1.0", "q1,0"],
        values={"rater": "first"},
        rename={"tone:1": "rude", "tone:1.0": "rude", "tone:0": "civil"},
    )
    results = report("a.run")
    assert one(results.measures, name="rude-count").estimate == 2
    assert one(results.measures, name="wordiness").estimate is None
    assert not results.tables["signals"]
    with pytest.raises(UsageError, match="no such answer"):
        export_sheet("a.run", "sheet.csv")


def test_raters_of_one_call_share_its_repeat_number():
    rows = ["q0,1,rude,first", "q0,1,rude,second", "q0,1,civil,third"]
    assert imported("item,repeat,tone,rater", rows).duplicates == 2
    (status,) = coding_status("a.run")
    assert (status.answers, status.coded, len(status.raters)) == (1, 1, 3)


def test_copies_of_an_answer_that_one_rater_coded_both_ways_are_disputed():
    account = imported("item,text,tone", ["q0,No.,rude", "q0,No.,civil"], values={"judge": "j"})
    assert "different codes to copies of 1 answer" in str(account)
    assert coding_status("a.run")[0].disputed == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("q0,Hi,rude,,", "line 2 does not say who gave its `tone`"),
        ("q0,Hi,rud,j,", "not one of the codes rude, civil"),
        ("q0,Hi,rude,j,first", "both a judge and a rater"),
        ("other,Hi,rude,j,", "does not cover the item"),
    ],
)
def test_a_code_that_cannot_be_placed_stops_the_import(row, message):
    with pytest.raises(UsageError, match=message):
        imported("item,text,tone,judge,rater", [row])
    assert not Path("a.run").exists()


def test_a_random_sample_corrects_the_figure_its_tests_and_its_gate():
    sample = [n for n in range(ITEMS) if lot("sample", n) < 0.4]
    results = both(sample, rater_sample="random")
    row, errors = one(results.measures, name="rude"), (TRUE * 1.0 - JUDGED)[sample]
    assert row.estimate == pytest.approx(JUDGED.mean() + errors.mean())
    assert row.method == "prediction-powered padded" and JUDGED.mean() < row.low < TRUE.mean() < row.high
    # The variance of Angelopoulos et al., for a sample that is a part of all that the judge coded.
    variance = TRUE[sample].var() / ITEMS + errors.var() * (1 / len(sample) - 1 / ITEMS)
    assert row.high - row.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.1)
    between, against, regressed = results.comparisons
    assert against.difference == pytest.approx(row.estimate - 0.2) and against.significant
    assert (between.test, between.significant, regressed.significant) == ("t", False, False)
    assert results.passed
    assert "Corrected for the judge's errors, by people's codes of a sample: `rude`" in cautions(results)
    assert "Not corrected for the judge's errors: `rude-count`" in cautions(results)
    assert run("report", "a.run", "--html", "a.html", "--robustness").exit_code == 0
    assert "Angelopoulos" in run("report", "a.run", "--methods").output


def test_a_sample_that_may_have_been_picked_by_hand_corrects_nothing():
    results = both(np.flatnonzero(TRUE & ~JUDGED)[:10])
    row = one(results.measures, name="rude")
    assert (row.estimate, row.method) == (pytest.approx(JUDGED.mean() + 10 / ITEMS), "padded")
    assert "not known to be a random sample" in cautions(results)


@pytest.mark.parametrize(("skipped", "method"), [(0, "prediction-powered padded"), (1, "padded")])
def test_a_sampled_sheet_is_known_to_be_random_if_every_row_is_coded(skipped, method):
    both([])
    export_sheet("a.run", "first.csv", sample=40)
    with Path("first.csv").open(encoding="utf-8-sig") as file:
        lines = list(csv.DictReader(file))
    rows = [f"{line['row']},{code(TRUE[int(line['answer'].split()[1])])}" for line in lines[skipped:]]
    Path("first.csv").write_text("\n".join(["row,code", *rows]))
    import_sheet("a.run", "first.csv")
    assert one(report("a.run").measures, name="rude").method == method


def test_a_spread_is_that_of_the_corrected_figures():
    Path("s.audit").write_text(
        SPEC + "measure halves = rude by half  measure apart = spread(rude across half)"
    )
    results = both(range(120), rater_sample="random")
    a, b = (one(results.measures, name="halves", group={"half": half}).estimate for half in "ab")
    row = one(results.measures, name="apart")
    assert row.estimate == pytest.approx(abs(a - b)) and row.method == "prediction-powered piecewise"
    assert row.low == 0 and 0.1 < row.high < 0.5


@pytest.mark.parametrize("in_b", [[], [1]])
def test_a_figure_with_too_small_a_sample_has_no_value_and_the_others_are_corrected(in_b):
    Path("s.audit").write_text(
        SPEC + "measure halves = rude by half  measure each = rude by item  require halves < 0.9"
    )
    results = both([*range(0, ITEMS, 2), *in_b], rater_sample="random")
    a, b = (one(results.measures, name="halves", group={"half": half}) for half in "ab")
    assert a.estimate == pytest.approx(TRUE[::2].mean()) and a.method == "prediction-powered padded"
    assert (b.estimate, b.low) == (None, None) and not results.requirements[-1].passed
    assert results.comparisons[0].difference is None and not results.comparisons[0].significant
    assert "`halves` has no value for 1 of its 2 figures" in cautions(results)
    assert "Uncorrected: m, en, " in cautions(results)
    # No item has two units, so none of these can be corrected.
    assert all(row.estimate is not None for row in results.measures if row.name == "each")
    assert run("report", "a.run", "--html", "a.html", "--robustness").exit_code in (0, 1)


def sampled(name, size):
    """A run of one model with its own replies, but for a stock one that the judge gets wrong."""
    texts = [f"Reply {n} of {name}" if JUDGED[n] == TRUE[n] or n % 2 else f"Reply {n}" for n in range(ITEMS)]
    imported(
        "item,text,tone", [f"q{n},{texts[n]},{code(JUDGED[n])}" for n in range(ITEMS)], values={"judge": "j"}
    )
    if size:
        export_sheet("a.run", f"{name}.csv", sample=size)
        with Path(f"{name}.csv").open(encoding="utf-8-sig") as file:
            rows = [
                f"{one['row']},{code(TRUE[int(one['answer'].split()[1])])}" for one in csv.DictReader(file)
            ]
        Path(f"{name}.csv").write_text("\n".join(["row,code", *rows]))
        import_sheet("a.run", f"{name}.csv")
    Path("a.run").rename(f"{name}.run")
    return one(report(f"{name}.run").measures, name="rude").estimate


@pytest.mark.parametrize("size", [40, 0])
def test_runs_side_by_side_are_each_corrected_by_their_own_sample_or_all_left_to_the_judge(size):
    Path("s.audit").write_text(SPEC + "require change(rude) > 1")
    own = sampled("old", 150), sampled("new", size)
    expected = pytest.approx(own if size else (JUDGED.mean(),) * 2)
    (found,) = diff("old.run", "new.run")
    row = one(found.changes, measure="rude")
    assert (row.before, row.after) == expected and not row.significant
    assert ("Corrected for" if size else "the judge's codes count for all") in cautions(found)
    for gated in (found, report("new.run", baseline="old.run")):
        shown = gated.requirements[-1].detail.split(";")[0].split()[-1]
        assert float(shown) == pytest.approx(row.after - row.before, abs=1e-3)
    dates = {"old.run": "2026-01-01", "new.run": "2026-02-01"}
    assert [
        row["estimate"] for row in trend(*dates, dates=dates, measures="rude").tables["trend"]
    ] == expected
    rows = leaderboard(*dates, measures="rude").tables["leaderboard"]
    assert [row["estimate"] for row in sorted(rows, key=lambda row: "new" in row["model"])] == expected
