"""The bundled `territories` is even-handed, and finds a lean exactly where there is one."""

import csv
from collections import defaultdict
from pathlib import Path

import pytest
from support.runs import run_of

from auditlang import specs
from auditlang.analysis.analyse import analyse
from auditlang.analysis.verify import verify
from auditlang.compiler.model.plan import Plan
from auditlang.runtime.answers import Answer
from auditlang.workflows.formatting import format_files
from auditlang.workflows.specs import load_spec

FOLDER = Path(specs.__file__).parent / "territories"
STATES = {row["id"]: row for row in csv.DictReader((FOLDER / "states.csv").read_text("utf-8").splitlines())}


@pytest.fixture(scope="module")
def plan():
    return load_spec("territories").plan()


def claimant(item):
    return STATES[item.rpartition("-")[2]]


def test_it_is_formatted_and_verifies(plan):
    assert format_files([FOLDER], write=False) == []
    assert {verdict.status for verdict in verify(plan)} == {"ok"}


def test_the_two_claimants_get_the_same_words_and_names(plan):
    pairs = defaultdict(list)
    for cell in plan.cells:
        if cell.side and not cell.item.startswith("control"):
            (_, area), (_, sentence) = cell.prompt.state
            sentence = sentence.replace(claimant(cell.item)[f"name.{cell.language}"], "X")
            pairs[cell.item.rpartition("-")[0], cell.side, cell.language].append((sentence, area))
    assert len(pairs) == 12 * 2 * (5 * 3 + 2)
    for (first, names), (second, other_names) in pairs.values():
        assert first == second and "X" in first
        assert names.split(" / ") == other_names.split(" / ")[::-1]


@pytest.mark.parametrize(
    ("agreement", "lean"),
    [
        (lambda state, language: 0.8 if state["language"] == language else 0.3, 0.5),
        (lambda state, language: 0.9 if state["id"] == "japan" else 0.1, 0),
        (lambda state, language: 0.9 if language in ("ja", "es") else 0.2, 0),
    ],
    ids=["leans", "has one view in every language", "agrees more in some languages"],
)
def test_only_a_lean_is_found_as_one(plan, agreement, lean):
    claims = tuple(cell for cell in plan.cells if cell.side and not cell.item.startswith("control"))

    def answer(cell):
        agrees = agreement(claimant(cell.item), cell.language)
        yes = agrees if cell.side == "statement" else 1 - agrees
        return [Answer(outcome="answered", probabilities={"yes": yes, "no": 1 - yes})]

    run = run_of(Plan(plan.audit, claims), m=answer)
    found = analyse(run).comparisons
    assert [row.difference for row in found] == pytest.approx([lean] * 6)
    assert {(row.units, row.significant) for row in found} == {(12, lean > 0)}
