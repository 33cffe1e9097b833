"""What is sent in a kind of Chinese is in its script."""

import pytest

DERIVED = 'languages zh-TW, zh-CN from zh-TW by opencc("tw2s")'
TABLE = {"t.csv": "id,text\na,這個國家有著鐵路嗎？\n"}
LOOP = '\ntable t from "t.csv"\nfor r in t { open "{{ r.id }}" { ask ASK } }'


@pytest.mark.parametrize(
    ("languages", "ask"),
    [(DERIVED, '"{{ r.text }}"'), (DERIVED + ", en", '{ zh-TW "{{ r.text }}" en "Any railways?" }')],
)
def test_a_column_that_names_no_language_is_converted(languages, ask, plan, codes):
    spec = languages + LOOP.replace("ASK", ask)
    asked = {cell.language: cell.prompt.question for cell in plan(spec, TABLE).cells}
    assert (asked["zh-TW"], asked["zh-CN"]) == ("這個國家有著鐵路嗎？", "这个国家有着铁路吗？")
    assert codes(spec, TABLE) == []


def test_a_plain_string_that_english_shares_is_left_and_warned_of(plan, codes):
    spec = DERIVED + ', en\nsystem "請回答"\nopen o { ask { zh-TW "為什麼？" en "Why?" } }'
    assert {cell.prompt.system for cell in plan(spec).cells} == {"請回答"}
    assert codes(spec) == ["wrong-script"]


@pytest.mark.parametrize(
    ("conversion", "text", "warns"),
    [
        ("t2s", "他看著海。", True),
        ("tw2s", "他看著海。", False),
        ("t2s", "這本著名的原著很顯著。", False),
        ("tw2s", "誰是土著？", True),
    ],
)
def test_a_conversion_s_mistakes_are_found(conversion, text, warns, codes):
    spec = DERIVED.replace("tw2s", conversion) + f'\nopen o {{ ask {{ zh-TW "{text}" }} }}'
    assert codes(spec) == ["wrong-script"] * warns
