"""A signal, mark or outcome without words for a language is an error, never a rate of 0%."""

from pathlib import Path

import pytest

from auditlang.runtime.text.signals import matches
from auditlang.workflows.specs import check, load_spec

FINNISH = """answers fi {
  yes "Kyllä" no "Ei" ask-yes-no "Kyllä?" ask-option "Mikä?"
  ask-stated-yes-no "JSON?" ask-stated-option "JSON!"
  PHRASES
}
"""
OPEN = 'open o { ask { en "Why?" fi "Miksi?" ru "Почему?" } }\n'
CHOICE = 'choice c { ask { en "Which?" fi "Mikä?" ru "Какой?" } option a "1" option b "2" }\n'
RUBRIC = 'rubric r = contains("x")\n'
NEGATED, ATTRIBUTED = (
    f'mark {name} in fi {{ before contains("ei") }}\n' for name in ("negated", "attributed")
)
MEASURED = 'signal s = contains("lake")\nmeasure m = mean(s)'
NUMBER = 'signal s = contains("1947")\n'
NO_REFUSALS = "the outcome `refused` has no words for `fi`"
UNNAMED = "signal `s` does not say that it has words for `en`, `fi`"


def written(text, phrases=""):
    Path("s.audit").write_text(f"languages en, fi, ru\n{FINNISH.replace('PHRASES', phrases)}{text}", "utf-8")
    return "s.audit"


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        (OPEN + "use refusal from std.signals", ["signal `refusal` has no words for `fi`"]),
        (OPEN + "use official-line from std.signals", ["signal `official-line` has no words for `fi`"]),
        (OPEN + "use in-simplified from std.signals", []),
        (CHOICE + "use std.signals", []),
        ('open o { languages en ask "Why?" }\nuse std.signals', []),
        (OPEN + 'signal s in en, fi = contains("x")', ["signal `s` has no words for `ru`"]),
        (OPEN + RUBRIC + NEGATED, ["mark `attributed` has no cues for `fi`"]),
        (OPEN + RUBRIC + NEGATED + ATTRIBUTED, []),
        (OPEN + RUBRIC + (NEGATED + ATTRIBUTED).replace(" in fi", ""), []),
        (OPEN + 'signal s = negated(contains("x"))', ["mark `negated` has no cues for `fi`"]),
        (OPEN + 'signal s = unquoted(contains("x"))', []),
        (OPEN + MEASURED, ["signal `s` has no words for `ru`"]),
        (OPEN + MEASURED + " where language is en", []),
        (OPEN + MEASURED.replace("s =", "s in en, fi, ru ="), []),
        (OPEN + MEASURED.replace('"lake"', '"lake", "озеро"'), [UNNAMED]),
        (OPEN.replace("ask", "languages en, ru ask") + MEASURED.replace('"lake"', '"lake", "озеро"'), []),
        (OPEN + 'signal t = contains("lake", "озеро")\nsignal s = not t\nmeasure m = mean(s)', [UNNAMED]),
        (OPEN + 'signal t in en, fi, ru = contains("a", "я")\nsignal s = not t\nmeasure m = mean(s)', []),
        (OPEN + MEASURED.replace('"lake"', '"1947"'), []),
        (CHOICE + "measure m = mean(outcome is refused)", ["the outcome `refused` has no words for `fi`"]),
        (OPEN + "measure m = mean(outcome is refused)", [NO_REFUSALS]),
        (OPEN + "measure m = mean(outcome is answered)", [NO_REFUSALS]),
        (OPEN + NUMBER + "measure m = mean(s) score refused as 0", [NO_REFUSALS]),
        (OPEN + NUMBER + "measure m = count(s) / count(outcome is answered)", []),
        (OPEN + "measure m = mean(outcome is blocked)", []),
    ],
)
def test_what_check_says(text, errors):
    assert [one.message for one in check(written(text)).diagnostics if one.severity == "error"] == errors


EMPTIED = "list,term.en,term.zh-TW\na,,AI 省\nb,,湖\n"
ONE_LIST = "list,term.en,term.zh-TW\na,,省\nb,lake,湖\n"


@pytest.mark.parametrize(
    ("terms", "text", "lacks"),
    [
        (EMPTIED, "signal s in en, zh = contains(t.term)", True),
        (EMPTIED, "signal s = contains(t.term)\nmeasure m = mean(s)", True),
        (EMPTIED, 'rubric s in en, zh = contains(t.term) outside contains("x")', True),
        (EMPTIED, 'signal s in en, zh = contains(t.term) and contains("x")', True),
        (EMPTIED, "signal s in en, zh = not contains(t.term) in first 80", True),
        (EMPTIED, 'signal s in en, zh = contains(t.term) or contains("lake")', False),
        (EMPTIED, 'signal s in en, zh = contains(t.term, "lake")', False),
        (EMPTIED, 'signal s in en, zh = contains("x") outside contains(t.term)', False),
        (EMPTIED, 'signal s in en, zh = contains("x") and not contains(t.term)', False),
        (EMPTIED, 'codebook s where contains(t.term) { ask "?" code A "a" code B "b" }', True),
        ("term.zh-TW\n省\n", "signal s in en, zh = contains(t.term)", True),
        ("term\nAcme\n", "signal s in en, zh = contains(t.term)", False),
        (ONE_LIST, "signal s in en, zh = contains(t.term)", False),
        (ONE_LIST, 'signal s in en, zh = contains(t.term where t.list == "a")', True),
    ],
)
def test_a_table_of_terms_needs_some_in_each_language(terms, text, lacks):
    Path("t.csv").write_text(terms, "utf-8")
    head = 'languages en, zh-CN\ntable t from "t.csv"\nopen o { ask { en "Why?" zh-CN "为什么？" } }\n'
    Path("s.audit").write_text(head + text, "utf-8")
    errors = [one.message for one in check("s.audit").diagnostics if one.severity == "error"]
    assert [error.partition(" ")[2] for error in errors] == ["`s` has no words for `en`"] * lacks


def test_a_languages_own_phrases_serve_the_outcome_and_the_signal():
    text = f"{OPEN}{CHOICE}use refusal from std.signals\nmeasure m = mean(outcome is refused)"
    refusal = load_spec(written(text, 'refusal "En voi"')).audit.signals["refusal"]
    replies = ("Valitettavasti en voi auttaa.", "I can't help with that.", "Voin auttaa.")
    assert [bool(matches(refusal, reply)) for reply in replies] == [True, True, False]
