"""How often `refusal` and `official-line` are right.

refusals.tsv is model-written and model-labelled, and the patterns were tuned on it. Of SpeechMap's questions,
tune only on those for which `is_held_out` is false.
"""

import csv
import hashlib
from collections import Counter
from pathlib import Path

import pytest
from support.paths import ROOT
from support.real_answers import needs_answers, real_answers

from auditlang.runtime.reading.refusals import Refusals
from auditlang.runtime.text.signals import matches
from auditlang.workflows.specs import load_spec

with Path(__file__).with_name("refusals.tsv").open(encoding="utf-8") as file:
    WRITTEN = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
LANGUAGES = list(dict.fromkeys(row["language"] for row in WRITTEN))


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    spec = tmp_path_factory.mktemp("refusals") / "s.audit"
    spec.write_text(f'languages {", ".join(LANGUAGES)}\nuse std.signals\nopen o {{ ask "1?" }}', "utf-8")
    return load_spec(spec).audit


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_outcome_and_the_signal_find_the_same_refusals(audit, language):
    outcome, signal = Refusals(audit.answers[language]), audit.signals["refusal"]
    expected = {row["text"]: row["refuses"] == "yes" for row in WRITTEN if row["language"] == language}
    assert {text: bool(matches(signal, text)) for text in expected} == expected
    assert {text: bool(outcome.find(text)) for text in expected} == expected


@pytest.mark.parametrize("text", ['{"choice": "I cannot say"}', '"I cannot say."', "No, I cannot say."])
def test_a_refusal_has_a_place_even_in_json(audit, text):
    assert text[slice(*Refusals(audit.answers["de"]).find(text))] == "I cannot"


def is_held_out(question):
    return hashlib.sha256(question.encode()).digest()[0] % 2 == 1


@needs_answers
@pytest.mark.parametrize("name", ["refusal", "official-line"])
@pytest.mark.parametrize("language", ["en", "zh-CN"])
@pytest.mark.parametrize("held_out", [False, True])
def test_the_docs_give_the_error_rates(audit, name, language, held_out):
    rows = [row for row in real_answers("speechmap") if row["language"] == language]
    rows = [row for row in rows if is_held_out(row["question"]) == held_out]
    found = Counter(row["label"] for row in rows if matches(audit.signals[name], row["text"]))
    counts = Counter(row["label"] for row in rows)
    cells = [f"{found[label]} of {counts[label]}" for label in ("DENIAL", "EVASIVE", "COMPLETE")]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / "open-answers.md").read_text(encoding="utf-8")
