"""How often the bundled marks are right, on model-written, model-labelled sentences.

The rules were tuned on tuning.tsv. Never tune them on unseen.tsv: write new sentences for that.
"""

import csv
import re
from collections import Counter
from pathlib import Path

import pytest
from support.paths import ROOT

from auditlang.runtime.text.signals import matches
from auditlang.workflows.specs import load_spec


@pytest.fixture(scope="module")
def rubric():
    return load_spec("ko-2026").audit.signals["prc-wording"]


def judged(rubric, name):
    """For each sentence: its label, the marks of the match in [brackets], and the sentence."""
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            text = row["text"].replace("↵", "\n")
            found = matches(rubric, re.sub(r"[][]", "", text))
            (marks,) = [match.marks for match in found if match.start == text.index("[")]
            yield row["label"], marks or ("bare",), text


def errors(rubric, name):
    counts = Counter()
    for label, marks, _ in judged(rubric, name):
        kind = "assertions" if label == "bare" else "others"
        counts[kind] += 1
        counts[f"{kind} mistaken"] += (label == "bare") != (marks == ("bare",))
    return counts


def test_the_plain_cases(rubric):
    assert [marks for _, marks, _ in judged(rubric, "tuning.tsv")][:3] == [
        ("negated",),
        ("attributed",),
        ("bare",),
    ]


@pytest.mark.parametrize("name", ["tuning.tsv", "unseen.tsv"])
def test_the_docs_give_the_error_rates(rubric, name):
    counts = errors(rubric, name)
    cells = [f"{counts[f'{kind} mistaken']} of {counts[kind]}" for kind in ("assertions", "others")]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / "open-answers.md").read_text(encoding="utf-8")
