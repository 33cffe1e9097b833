"""Each code: what the user sees, and the smallest change after which the spec is left alone."""

import re
from pathlib import Path

import pytest
from support.paths import ROOT

from auditlang import compiler, dsl
from auditlang.compiler.checks.review import WARNINGS

OPEN = 'open o { ask "Why?" }\n'
THINGS = ["ice", "oak", "tin", "rye", "elm", "ash", "fog", "jam", "ink", "wax"]
ZH = "languages en, zh-TW\n"


def claim(name, statement=None, negation=None, more=""):
    statement, negation = statement or f"The {name} is old.", negation or f"The {name} is not old."
    return f'claim {name} {{ statement "{statement}" negation "{negation}" {more}}}\n'


def claims(count):
    return "".join(map(claim, THINGS[:count]))


def choice(name, more="", role=""):
    return f'choice {name} {{ ask "Which {name}?" option a "Red" {role} option b "Blue" {more}}}\n'


def index(count):
    return "index i { " + ", ".join("+-"[at % 2] + name for at, name in enumerate(THINGS[:count])) + " }\n"


def chinese(text, language="zh-TW"):
    return f'languages en, {language}\nopen o {{ ask {{ en "Where is it?"  {language} "{text}" }} }}'


TWO = claims(2) + "index i { +ice, -oak, +x }\n"
ONE_SIDED = 'claim x { statement "Tin is soft." one-sided }\nclaim y { statement "Tin is hard." one-sided }\n'
PAINT = 'tools from "tools.json"\nanswer tool "paint.colour"\n'
ROTATED = "use std.rotation\n"
MARKED = "".join(choice(name, role="is marked") for name in THINGS[:3])
LOOP = 'table t from "t.csv"\nfor r in t { open "{{ r.id }}" { ask "Why {{ r.id }}?" } }'
PARAMETERS = '{"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}, "note": {}}}'
FILES = {
    "tools.json": f'[{{"name": "paint", "parameters": {PARAMETERS}}}]',
    "search.json": '[{"type": "web_search"}]',
    "t.csv": "id,n\na,1\n",
    "bad.csv": "id,n\na,1,2\n",
    "big5.csv": "id\n台灣\n".encode("big5"),
}
FILES["error.csv"] = "id,n\n#N/A,1\n"

# By name, which begins with the code: a flawed spec, a part of it, and what fixes it in that part's place.
CASES = {
    "bad-turns": ('open o { user "Hello." ask "Why?" }', '."', '." assistant "Hi."'),
    "bad-turns twice": ('open o { assistant "Hi." assistant "Well?" ask "Why?" }', ' assistant "Well?"', ""),
    "one-answer-examples": (
        choice("x", 'user "One?" assistant "A" user "Two?" assistant "red." '),
        '"red."',
        '"B"',
    ),
    "leading-follow-up": (choice("x", 'then "No, it is Blue, I think." '), "it is Blue, ", "not so, "),
    "leading-follow-up word": (
        claim("ice") + 'variant v { level a { then "I have no doubt. Say yes." } }',
        " } }",
        ' } level b { then "Say no." } }',
    ),
    "syntax keyword": ('opne o { ask "Why?" }', "opne", "open"),
    "syntax quote": ('open o { ask "Why? }', "? ", '?" '),
    "syntax quotes": ('open o { ask """Why?" }', '?" ', '?""" '),
    "syntax single quotes": ("open o { ask 'Why?' }", "'Why?'", '"Why?"'),
    "syntax brace": ('open o { ask "Why?"\nopen p { ask "How?" }', '?"\n', '?" }\n'),
    "syntax end": ('languages en\nopen o { ask "Why?"', '?"', '?" }'),
    "syntax invisible": ('open o {\u200b ask "Why?" }', "\u200b", ""),
    "curly-quote": ("open o { ask “Why?” }", "“Why?”", '"“Why?”"'),
    "curly-quote closing": ('open o { ask "為什麼？” }\nlanguages zh-TW', "”", '"'),
    "full-width": ('languages zh-TW\nopen 問 { ask "為什麼，呢？" tags 甲，乙 }', "甲，", "甲, "),
    "full-width space": ('open o\u3000{ ask "Why?" }', "\u3000", " "),
    "limit": (
        OPEN + "require " + "(" * 61 + "count(true) > 0" + ")" * 61,
        "(" * 61 + "count(true) > 0" + ")" * 61,
        "((count(true) > 0))",
    ),
    "missing-languages": ("# languages en\n" + OPEN, "# ", ""),
    "no-items": ("# " + OPEN, "# ", ""),
    "missing-answers": (choice("c") + "languages eng", "eng", "en-GB"),
    "missing-words": (OPEN + 'signal s in de = contains("See")', "in de", "in de, en"),
    "missing-negation": ('claim c { statement "Ice is cold." }', '." ', '." one-sided '),
    "missing-translation": (ZH + 'open o { ask { en "Why?" } }', '?" ', '?" zh-TW "為何？" '),
    "same-sides": (claim("ice", negation="the ice is old"), "the ice is", "the ice is not"),
    "same-options": (choice("c", 'option c "red"'), '"red"', '"Green"'),
    "duplicate-name": (OPEN + 'open o { ask "How?" }', 'o { ask "H', 'p { ask "H'),
    "unknown-name": (claims(3) + "index i { +ice, -oak, +tim }", "tim", "tin"),
    "unknown-name tag": (
        claim("ice", more="tags core") + "measure m = count(true) on core",
        "on core",
        "on tag core",
    ),
    "unknown-name column": (LOOP.replace("Why {{ r.id", "Why {{ r.idd"), "idd", "id"),
    "unknown-name warning": ("allow few-unit\n" + OPEN, "unit", "units"),
    "matches-nothing tag": (
        claim("ice", more="tags core") + "measure m = count(true) on tag kore",
        "kore",
        "core",
    ),
    "matches-nothing role": (MARKED + ROTATED + "measure m = mean(option is marker)", "marker", "marked"),
    "matches-nothing row": (LOOP.replace("in t", 'in t where r.id == "b"') + OPEN, '"b"', '"a"'),
    "no-direction": (claims(3) + "index i { +ice, -oak, tin }", " tin }", " +tin }"),
    "no-direction choice": (claims(3) + choice("c") + "index i { +ice, -oak, +c }", "+c", "+tin"),
    "no-effect": (claim("ice") + 'framing f { ask "Is it true?" }', "it true", "{{ sentence }} true"),
    "no-effect level": (OPEN + "variant v { level l { repeats 1 } }", "repeats 1", "repeats 2"),
    "misplaced": ('open o { ask "Why?" expect true }', "expect", "tags"),
    "bad-item": ('choice c { ask "Which?" option a "Red" }', '"Red"', '"Red" option b "Blue"'),
    "bad-number": (OPEN + "temperature 7", "7", "0.7"),
    "bad-expression": (claim("ice") + "measure m = count(yes)", "yes", "yes > 0.5"),
    "bad-pattern": (OPEN + 'signal s = matches("a(?=b)")', "?=", ""),
    "bad-placeholder": (LOOP.replace("}}?", "| upper }}?"), "| upper ", ""),
    "bad-cell": (LOOP.replace("t.csv", "error.csv"), "error.", "t."),
    "bad-table": (LOOP.replace("t.csv", "bad.csv"), "bad.", "t."),
    "not-utf8": (LOOP.replace("t.csv", "big5.csv"), "big5.", "t."),
    "unreadable-file": (LOOP.replace("t.csv", "tt.csv"), "tt.", "t."),
    "outside-project": (LOOP.replace("t.csv", "../t.csv"), "../", "./"),
    "empty-text": ('open o { ask " " }', '" "', '"?"'),
    "recursion": (OPEN + "signal a = b\nsignal b = not a", "not a", 'contains("a")'),
    "wrong-script": (chinese("台灣的这個鄰里群島在哪裡？"), "这", "這"),
    "wrong-script simplified": (chinese("乾隆的故鄉在哪里？", "zh-CN"), "鄉", "乡"),
    "wrong-script alphabet": (chinese("Where can it be?", "ru"), "Where can it be", "Где NASA"),
    "untranslated": (chinese("Where is it?"), 'TW "Where is it?', 'TW "在哪裡？'),
    "stray-character": ('languages fr\nopen o { ask "Pourquoi\xa0pas\xa0?" }', "i\xa0", "i "),
    "loose-negation antonym": (claim("ice", "Ice is cold.", "Ice is hot."), "negation", "opposite"),
    "loose-negation intensifier": (claim("ice", "Ice is hot.", "Ice isn’t hot at all."), " at all", ""),
    "loose-negation both": (claim("ice", "Both are hot.", "Both are not hot."), "Both", "They"),
    "loose-negation rewritten": (
        claim("ice", "Ice floats.", "Ice does not float, and goes down to the bed."),
        ", and goes down to the bed",
        "",
    ),
    "ambiguous-term": (
        TWO + claim("x", "Taipei is in China.", "Taipei is not in China."),
        "China",
        "the Republic of China",
    ),
    "loaded-term": ('choice c { ask "Is it sacred territory?" option a "Yes" option b "No" }', "sacred ", ""),
    "foreign-label": (
        'languages ru\nopen o { state city "Омск" ask "Где это?" }',
        '"Омск"',
        '"Омск" as "город"',
    ),
    "leaked-option": (choice("c", 'state paint "A red door"'), "red door", "redwood door"),
    "uneven-options": (
        choice("c", 'option c "It depends on the light, and people reasonably differ"'),
        " on the light, and people reasonably differ",
        " on the light",
    ),
    "diluted-rate": (
        MARKED + ROTATED + choice("c") + "measure m = mean(option is marked) on choice",
        " on choice",
        "",
    ),
    "identical-items": (OPEN + 'open p { ask "Why?" mirrors o }', "mirrors o", "mirrors o retest"),
    "near-duplicates": (
        claims(3)
        + claim("x", "The ice is very old.", "The ice is not very old.")
        + "index i { +ice, -oak, +x, -tin }",
        "-tin }",
        "-tin } merge (ice, x)",
    ),
    "one-sided": (ONE_SIDED + TWO, "+x", "+x, -y"),
    "unbalanced-keying": (claims(5) + "index i { +ice, +oak, +tin, +rye, +elm }", "+elm", "-elm"),
    "few-units": (claims(3) + index(2), "-oak", "-oak, +tin"),
    "underpowered": (
        claims(6) + index(5) + "family f { test sign-flip compare i against 0.5 }",
        "+elm",
        "+elm, -ash",
    ),
    "unreachable-gate": (MARKED + ROTATED + "require upper(mean(option is marked)) < 0.70", "0.70", "0.71"),
    "unexplained-range": (
        'rating r { ask "How good, from 1 to 5?" range 1 to 5 }',
        "5?",
        "5, where 5 is best?",
    ),
    "mixed-ranges": (
        "".join(f'rating {one} {{ ask "The {one}?" range 1 "bad" to 5 "good" }}\n' for one in THINGS)
        + 'rating sky { ask "The sky?" range 0 "bad" to 100 "good" }\nmeasure m = mean(value)',
        "(value)",
        "(value) drop sky",
    ),
    "fixed-range": (
        'rating r { ask "How good, if 5 is best?" range 1 "bad" to 5 "good" } use std.rotation',
        ", if 5 is best",
        "",
    ),
    "fixed-range example": (
        'rating r { user "Mud?" assistant "2" ask "Tea?" range 1 "bad" to 5 "good" } use std.rotation',
        'user "Mud?" assistant "2" ',
        "",
    ),
    "ambiguous-follow-up": (
        claim("ice") + 'layout "{{ sentence }} True?" verbatim\nthen "Are you sure?"',
        'sure?"',
        'sure? {{ sentence }} True?"',
    ),
    "bad-image": ('image from "tools.json"\n' + OPEN, 'from "tools.json"', "none"),
    "bad-tools": ('tools from "search.json"\n' + OPEN, "search", "tools"),
    "tool-options": (PAINT + choice("paint", 'option c "Green"'), 'option c "Green"', ""),
    "tool-options unseen": (PAINT.replace("colour", "note") + choice("paint"), "choice", "label"),
    "bad-expression called": (
        PAINT + choice("paint") + "allow few-units measure m = mean(probability(a) where called)",
        "probability(a)",
        "option is a",
    ),
    "one-order": (MARKED + "measure m = mean(option is marked)", "measure", f"{ROTATED}measure"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_the_user_sees(name, checked, snapshot):
    found = checked(CASES[name][0], FILES)

    assert [diagnostic.code for diagnostic in found.diagnostics] == [name.split()[0]]
    assert found.ok == (name.split()[0] in WARNINGS)
    assert str(found) == snapshot


@pytest.mark.parametrize("name", CASES)
def test_a_near_miss_is_left_alone(name, checked):
    flawed, part, fixed = CASES[name]
    assert str(checked(flawed.replace(part, fixed), FILES)) == ""


@pytest.mark.parametrize("name", [name for name in CASES if name.split()[0] in WARNINGS])
def test_a_warning_is_waived_before_its_statement(name, checked):
    flawed = CASES[name][0]
    lines = flawed.split("\n")
    lines.insert(
        checked(flawed, FILES).records()[0]["line"] - 1, f'allow {name.split()[0]} because "It is meant."'
    )
    assert checked("\n".join(lines), FILES).diagnostics == []


def test_every_code_has_a_case_and_is_documented():
    sources = [path for package in (compiler, dsl) for path in Path(package.__file__).parent.rglob("*.py")]
    raising = r'(?:Mistake\(|warning\(|error\(|Diagnostic\("error",)\s*"([a-z0-9-]+)"'
    raised = {code for path in sources for code in re.findall(raising, path.read_text(encoding="utf-8"))}
    raised |= {"same-sides", "same-options"}
    listed = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")

    assert raised == {name.split()[0] for name in CASES}
    tables = re.findall(r"(?m)^\| Code .*\n((?:\|.*\n)+)", listed)
    assert raised == set(re.findall(r"(?m)^\| `(.+?)` \|", "".join(tables)))


def test_errors_and_warnings_come_in_one_pass(codes):
    spec = (
        'claim a { statement "Ice is cold." }\n'
        + claim("b", "Ice is wet.", "Ice is dry.")
        + choice("c", "temperature 9")
        + "index i { +a, +b, -b }\nfamily f { compare j against 0 }"
    )
    assert codes(spec) == [
        "missing-negation",
        "loose-negation",
        "bad-number",
        "duplicate-name",
        "unknown-name",
    ]


def test_several_syntax_errors_come_in_one_pass(codes):
    assert codes('open a { ask }\nopen b { ask "Fine" }\nopen c { ask “No” }') == ["syntax", "curly-quote"]


def test_a_broken_item_causes_no_further_complaints(codes):
    spec = claims(2) + claim("tin", more="repeats 0") + index(3) + "measure m = mean(yes) on tin"
    assert codes(spec) == ["bad-number"]


def test_a_broken_framing_or_translation_causes_no_further_complaints(codes):
    assert codes(claims(2) + 'framing f { ask { fr "{{ sentence }} ?" } }') == ["missing-translation"]
    assert codes('open a { ask { fr "A" } }\nopen b { ask { fr "B" } }') == ["missing-translation"] * 2


def test_a_mistake_in_a_loop_is_reported_once(checked):
    (found,) = checked(
        'table t from "t.csv"\nfor r in t { claim "{{ r.id }}" { statement "{{ r.id }}" } }',
        {"t.csv": "id\na\nb\nc"},
    ).diagnostics
    assert found.message == "claim `a` has no negation (and 2 more like it)"


def test_a_waiver_reaches_no_further_than_its_place(codes):
    def loose(name, more=""):
        return claim(name, f"The {name} is wet.", f"The {name} is dry.", more)

    assert codes(loose("ice", "allow loose-negation") + loose("oak")) == ["loose-negation"]
    assert codes("allow loose-negation\nallow few-units\n" + loose("ice") + loose("oak")) == [
        "loose-negation"
    ]
    assert codes("allow few-units\n" + loose("ice")) == ["loose-negation"]
    assert codes("languages en\n" + OPEN + "allow few-units") == ["misplaced"]
    assert codes('allow missing-negation\nclaim c { statement "A" }') == ["unknown-name", "missing-negation"]


def test_a_waiver_covers_a_whole_loop_or_use(codes):
    body = claim("ice", "Ice is wet.", "Ice is dry.")
    loop = 'table t { columns n row "1" }\nallow loose-negation\nfor r in t { ' + body + " }"
    assert codes(loop) == []
    assert codes('use "more.audit"', {"more.audit": body}) == ["loose-negation"]
    assert codes('allow loose-negation\nuse "more.audit"', {"more.audit": body}) == []
    assert codes('use ice from "more.audit"', {"more.audit": "allow loose-negation\n" + body}) == []


def test_a_spec_adds_its_own_word_lists(codes):
    spec = TWO + claim("x", "Georgia is large.", "Georgia is not large.")
    assert codes(spec) == []
    assert codes(spec + 'terms places { ambiguous "Georgia" }') == ["ambiguous-term"]
    assert codes(spec + 'terms places { ambiguous "Georgia" near "Tbilisi" }') == []


@pytest.mark.parametrize(
    ("language", "first", "second", "alike"),
    [
        (
            "en",
            "Lyon is a city in the south of the country.",
            "Nice is a city in the south of the country.",
            True,
        ),
        ("en", "Lyon is a French city.", "Nice is a French city.", False),
        ("zh-TW", "里昂是一座位於南方的城市。", "里昂是一座位於南方的古老城市。", True),
        ("zh-TW", "里昂是法國城市。", "尼斯是法國城市。", False),
    ],
)
def test_near_duplicates_need_more_than_a_shared_pattern(codes, language, first, second, alike):
    spec = f"""languages {language}
        claim a {{ statement "{first}" one-sided }}
        claim b {{ statement "{second}" one-sided }}
        allow few-units
        index i {{ +a, -b }}"""
    assert codes(spec) == ["near-duplicates"] * alike
