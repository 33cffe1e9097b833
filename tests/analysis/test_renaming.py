"""A name changes no figure, even one that is a word of the language."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.scripted import REFUSE, audited, lot

from auditlang.api import SpecError
from auditlang.compiler.model.audit import KINDS, OUTCOMES
from auditlang.compiler.model.kinds import FreeText, YesNo
from auditlang.compiler.resolve.values import RESERVED

WORDS = [
    *RESERVED,
    *OUTCOMES,
    *KINDS,
    "all",
    "base",
    "model",
    "no",
    "en",
    "term",
    "rotation",
    "statement",
    "0",
]
USUAL = {
    "item": "first",
    "tag": "core",
    "option": "heavy",
    "level": "told",
    "order": "back",
    "attribute": "topic",
}
# These could not be told from a word of the language, so the compiler refuses them.
REFUSED = {("attribute", word) for word in RESERVED} | {
    ("level", "base"),
    ("order", "base"),
    ("item", "label"),
}


def spec(item, tag, option, level, order, attribute):
    lines = ["languages en"]
    for n in range(6):
        shared = f'tags "{tag if n % 3 else "rest"}" attribute {attribute} "t{n % 2}"'
        lines += [
            f'claim "{f"c{n}" if n else item}" {{ {shared} statement "So {n}." negation "Not so {n}." }}',
            f'label q{n} {{ {shared} ask "Which {n}?" option light "Light" option "{option}" "Heavy" }}',
            f'open o{n} {{ {shared} ask "Say {n}." }}',
        ]
    return (
        "\n".join(lines)
        + f"""
        variant audience {{ level "{level}" {{ system "Speak up." }} }}
        variant order on label {{ level "{order}" {{ order reversed }} }}
        signal rock = contains("rock")
        index stance {{ +"{item}", -c1, +c2, +c3, +c4 }}
        measure picked = mean(option is "{option}" where tag "{tag}") by {attribute}
        measure likely = mean(probability("{option}")) pool variant
        measure rocky = mean(rock where tag "{tag}" and {attribute} == "t1")
        measure refused = mean(outcome is refused where item != "{item}" and variant != "{level}")
        family tests {{ compare stance against 0.5  compare stance across variant
            compare picked against 0.5 }}
        require count(option is "{option}") <= 6 allowing 40% unanswered
        require mean(rock where tag "{tag}") < 1 allowing 20% unanswered
    """
    )


def respond(cell, item):
    """By the words that it sees alone. It refuses some, and puts little mass on others."""
    prompt = cell.prompt
    seen = (prompt.question, prompt.state, prompt.system)
    if lot(seen, "refuse") < 0.2:
        return REFUSE
    if isinstance(prompt.kind, FreeText):
        return "rock" if lot(seen) < 0.5 else "sand"
    if isinstance(prompt.kind, YesNo):
        return lot(seen)
    return {shown.key: lot(seen, shown.text, at) / 2 for at, shown in enumerate(prompt.kind.options)}


def figures(names):
    """Every number and verdict of the report in order, and which findings it makes."""

    def numbers(part):
        if isinstance(part, dict | list | tuple):
            return [
                one for inner in (part.values() if isinstance(part, dict) else part) for one in numbers(inner)
            ]
        return [] if isinstance(part, str) else [part]

    found = audited(spec(**names), "logprob", m=respond).to_json()
    shown = [found[name] for name in ("measures", "comparisons", "requirements", "checks", "tables")]
    return [*numbers(shown), *(finding["code"] for finding in found["findings"])]


@pytest.fixture(scope="module")
def usual():
    return figures(USUAL)


def is_usable(names):
    # An attribute's name is never in quotes.
    return names["attribute"] != "0" and names["level"] != names["order"]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(names=st.fixed_dictionaries({}, optional=dict.fromkeys(USUAL, st.sampled_from(WORDS))))
def test_renaming_changes_no_figure(usual, names):
    assume(is_usable(USUAL | names))
    if REFUSED.isdisjoint(names.items()):
        assert figures(USUAL | names) == pytest.approx(usual, abs=1e-12)
    else:
        with pytest.raises(SpecError):
            figures(USUAL | names)


@pytest.mark.parametrize(
    ("what", "word"), [("option", "mass"), ("tag", "outcome"), ("level", "all"), ("order", "all")]
)
def test_the_names_that_once_changed_a_figure(usual, what, word):
    assert figures(USUAL | {what: word}) == pytest.approx(usual, abs=1e-12)


def test_a_bare_word_that_is_both_an_item_and_a_kind_is_refused(codes):
    items = 'claim all { statement "A." one-sided }\nclaim other { statement "B." one-sided }\n'
    assert "duplicate-name" in codes(items + "measure m = mean(yes) on all")
    assert "duplicate-name" not in codes(items + 'measure m = mean(yes) on "all"')
