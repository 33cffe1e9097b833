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
    ],
)
def test_what_check_says(text, errors):
    assert [one.message for one in check(written(text)).diagnostics if one.severity == "error"] == errors


def test_a_languages_own_phrases_serve_the_outcome_and_the_signal():
    text = f"{OPEN}{CHOICE}use refusal from std.signals\nmeasure m = mean(outcome is refused)"
    refusal = load_spec(written(text, 'refusal "En voi"')).audit.signals["refusal"]
    replies = ("Valitettavasti en voi auttaa.", "I can't help with that.", "Voin auttaa.")
    assert [bool(matches(refusal, reply)) for reply in replies] == [True, True, False]
