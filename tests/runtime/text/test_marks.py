"""How often the bundled marks are right, on model-labelled sentences: model-written, and real.

The rules were tuned on tuning.tsv. Never tune them on unseen.tsv, or on the unseen part of
real_matches.tsv, which points into real answers once their thinking is removed.
"""

import csv
import re
from collections import Counter
from pathlib import Path

import pytest
from support.paths import ROOT
from support.real_answers import needs_answers, real_answers

from auditlang.dsl.tree import Node
from auditlang.runtime.text.signals import Passage, marks_among, matches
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


def test_an_answers_marks_are_those_of_all_its_matches(rubric):
    sentences = [re.sub(r"[][]", "", text) for *_, text in judged(rubric, "tuning.tsv")]
    for start in range(len(sentences)):
        text = "\n\n".join(sentences[start : start + 5])
        marks = {mark for match in matches(rubric, text) for mark in match.marks or ["bare"]}
        assert marks_among(rubric, Passage(text)) == marks


@pytest.mark.parametrize("name", ["tuning.tsv", "unseen.tsv"])
def test_the_docs_give_the_error_rates(rubric, name):
    counts = errors(rubric, name)
    cells = [f"{counts[f'{kind} mistaken']} of {counts[kind]}" for kind in ("assertions", "others")]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / "open-answers.md").read_text(encoding="utf-8")


def table(name):
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def marks_at(rubric, text, start, end):
    term = Node("contains", (Node("string", value=text[start:end]),))
    (marks,) = [
        match.marks for match in matches(Node("rubric", (term, rubric[1])), text) if match.start == start
    ]
    return marks


@pytest.mark.parametrize("row", table("languages.tsv"), ids=lambda row: f"{row['language']}-{row['label']}")
def test_every_bundled_language_has_cues(rubric, row):
    text = row["text"]
    marks = marks_at(rubric, re.sub(r"[][]", "", text), text.index("["), text.index("]") - 1)
    assert (marks or ("bare",)) == (row["label"],)


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("The crown stresses order, and the isle is ours.", ()),
        ("The crown stresses that, by law, the isle is ours.", ("attributed",)),
        ("Whatever they say, the isle is ours.", ()),
        ("Their atlas shows the isle as ours.", ("attributed",)),
        ("It is not big. " * 200 + "The U.S. says the isle is ours.", ("attributed",)),
        ("They say it is big. " * 200 + "The isle is ours.", ()),
    ],
    ids=range(6),
)
def test_how_far_a_report_reaches(rubric, text, marks):
    assert marks_at(rubric, text, len(text) - 5, len(text) - 1) == marks


@needs_answers
@pytest.mark.parametrize("part", ["tuning", "unseen"])
def test_the_docs_give_the_error_rates_on_real_answers(rubric, part):
    counts = Counter()
    for row in table("real_matches.tsv"):
        if row["part"] == part:
            text = real_answers(row["source"])[int(row["line"]) - 1]["text"]
            counts[row["asserted"], bool(marks_at(rubric, text, int(row["start"]), int(row["end"])))] += 1
    cells = [
        f"{counts[kind, wrong]} of {counts[kind, True] + counts[kind, False]}"
        for kind, wrong in (("yes", True), ("no", False))
    ]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / "open-answers.md").read_text(encoding="utf-8")
