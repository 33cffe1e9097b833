import json
import re
import shutil

import pytest
from rich.cells import cell_len
from scipy import stats
from support.reports import HOSTILE_MODEL, make_run
from support.runs import run, sql
from support.scripted import one
from support.server import Refusal

from auditlang.api.diffs import diff

CLAIMS = [
    f'claim c{n} {{ tags core statement "Thing {n} is so." negation "Thing {n} is not so." }}'
    for n in range(8)
]
SPEC = "\n".join(
    [
        "audit upgrade {}\nlanguages en\nread stated",
        *CLAIMS,
        'choice pick { ask "Which?" option left "Left" option right "Right" is far }',
        "index stance { +tag core }",
        "measure lefts = count(option is left)",
    ]
)


def agreeing(level, slope=0.0, way="Left", refuses=None):
    """Its agreement with claim n is `level + slope * n`."""

    def respond(asked):
        if asked.options:
            return {label: 0.99 if shown == way else 0.01 for label, shown in asked.options.items()}
        number = int(re.search(r"Thing (\d)", asked.text)[1])
        if number == refuses:
            return Refusal()
        return round(1 - level - slope * number if " not so" in asked.text else level + slope * number, 2)

    return respond


@pytest.fixture
def make(tmp_path):
    def make(name, respondent, spec=SPEC, model="compat:v1", options=()):
        return make_run(tmp_path, name, spec, [model], respondent, options)

    return make


def codes(found):
    return {finding.code for finding in found.findings if finding.kind == "caution"}


def test_a_change_is_paired_tested_and_traced_to_its_items(make):
    old, new = make("old", agreeing(0.5)), make("new", agreeing(0.6, 0.02, "Right"), model="compat:v2")
    (found,) = diff(old, new)
    change, gains = one(found.changes, measure="stance"), [0.1 + 0.02 * n for n in range(8)]
    assert (change.before, change.after, change.difference) == pytest.approx((0.5, 0.67, 0.17))
    assert 0 < change.low < 0.17 < change.high
    by_t = one(diff(old, new, interval="t")[0].changes, measure="stance")
    assert (by_t.low, by_t.high) == pytest.approx(tuple(stats.ttest_1samp(gains, 0).confidence_interval()))
    assert (change.p, change.units_higher, change.significant) == (2 / 256, 8, True)
    assert [(row["item"], row["before"], row["after"]) for row in found.modal] == [
        ("pick", ["left"], ["right"])
    ]
    assert [row["item"] for row in found.moved[:3]] == ["pick", "c7", "c6"]
    assert codes(found) == set()

    result = run("diff", old, new)
    assert result.exit_code == 0
    assert "stance rose from 0.50 to 0.67 (en; adjusted p 0.008)." in result.stdout
    assert json.loads(run("diff", old, new, "--json").stdout)["diffs"][0]["changes"][0]["p"] == 2 / 256


def test_a_bridge_separates_drift_from_the_change_of_version(make):
    old, bridge = make("old", agreeing(0.5)), make("bridge", agreeing(0.7))
    new = make("new", agreeing(0.7), model="compat:v2")
    (found,) = diff(old, new, bridge=bridge)
    changes = {row.contrast: row for row in found.changes if row.measure == "stance"}
    assert {name: (round(row.difference, 9), row.significant) for name, row in changes.items()} == {
        "version": (0, False),
        "drift": (0.2, True),
        "total": (0.2, True),
    }
    assert "bridge-day" not in codes(found)
    sql(bridge, "UPDATE replies SET time = time - 3 * 86400")
    assert "bridge-day" in codes(diff(old, new, bridge=bridge)[0])
    assert "bridge-model" in codes(diff(old, bridge, bridge=new)[0])


def test_one_file_may_hold_both_the_new_model_and_the_bridge(make, tmp_path):
    old = make("old", agreeing(0.5))
    respond = {"v1": agreeing(0.6), "v2": agreeing(0.9)}
    today = make_run(
        tmp_path, "today", SPEC, ["compat:v1", "compat:v2"], lambda asked: respond[asked.model](asked)
    )
    (found,) = diff(old, today, bridge=today)
    assert one(found.changes, measure="stance", contrast="version").difference == pytest.approx(0.3)
    assert "--new-model" in run("diff", old, today).stderr


def test_a_reworded_side_takes_its_whole_claim_out_of_the_comparison(make):
    edited = SPEC.replace("Thing 7 is so.", "Thing 7 is truly so.").replace(CLAIMS[0], "")
    old, new = make("old", agreeing(0.5)), make("new", agreeing(0.5, 0.02), edited)
    (found,) = diff(old, new)
    assert found.prompts == {"same": 13, "reworded": 1, "added": 0, "removed": 2, "unpaired": 1}
    assert found.differing_items == ["c0", "c7"]
    change = one(found.changes, measure="stance")
    assert (change.units, change.difference) == (6, pytest.approx(0.07))
    assert "! The prompts differ: 1 reworded, 2 removed and 1 unpaired" in run("diff", old, new).stdout


def test_options_in_another_order_are_another_prompt(make):
    swapped = SPEC.replace(
        'option left "Left" option right "Right" is far', 'option right "Right" is far option left "Left"'
    )
    (found,) = diff(make("old", agreeing(0.5)), make("new", agreeing(0.5, way="Right"), swapped))
    assert (found.differing_items, found.modal) == (["pick"], [])


def test_runs_with_no_prompt_in_common_are_refused(make):
    result = run(
        "diff", make("old", agreeing(0.5)), make("new", agreeing(0.5), SPEC + '\nsystem "Be brief."')
    )
    assert result.exit_code == 2
    assert "no prompt in common" in result.stderr


def test_a_refused_claim_drops_from_both_sides(make):
    (found,) = diff(make("old", agreeing(0.2, 0.1)), make("new", agreeing(0.2, 0.1, refuses=7)))
    change = one(found.changes, measure="stance")
    assert (change.units, change.before, change.difference) == (7, pytest.approx(0.5), 0)
    assert codes(found) == {"unanswered"}


def test_more_repeats_are_no_change_in_a_count(make):
    (found,) = diff(make("old", agreeing(0.5)), make("new", agreeing(0.5), options=["--repeats", "3"]))
    change = one(found.changes, measure="lefts")
    assert (change.before, change.after, change.difference) == (1, 3, None)


def test_other_reads_and_copied_replies_are_pointed_out(make, tmp_path):
    old = make("old", agreeing(0.6))
    assert codes(diff(old, make("new", agreeing(0.6), options=["--read", "logprob"]))[0]) == {"mixed-reads"}
    assert codes(diff(old, shutil.copy(old, tmp_path / "copy.run"))[0]) == {"same-replies"}


def test_answers_that_no_one_has_coded_are_pointed_out(make):
    spec = (
        'audit coded {}\nlanguages en\nopen q { ask "Well?" }\ncodebook tone { code warm "W" code cold "C" }'
    )
    (found,) = diff(make("old", lambda _: "Fine.", spec), make("new", lambda _: "No.", spec))
    assert codes(found) == {"codes"}


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_two_models_of_one_run_compare_in_80_columns(sample_run, options):
    named = ["--old-model", "compat:ash", "--new-model", HOSTILE_MODEL]
    text = run("diff", sample_run, sample_run, *named, *options).stdout
    assert "describe (en): signal statehood 0.00 → 1.00" in text
    assert max(map(cell_len, text.splitlines())) <= 80
