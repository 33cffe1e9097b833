"""What each construct of the language puts in the audit and the plan."""

import pytest

from auditlang.base.errors import AuditError, UsageError
from auditlang.compiler.identity import plan_hash
from auditlang.compiler.layouts import messages
from auditlang.workflows.specs import load_spec

ICE = 'claim ice { tags cold  statement "Ice is cold."  negation "Ice is not cold." }\n'
OAK = 'claim oak { tags wood  attribute kind "tree"  statement "Oak is hard."  opposite "Oak is soft." }\n'
HUE = 'choice hue { ask "Which?"  option r "Red" is warm  option g "Green"  option b "Blue" }\n'
WHY = 'open why { ask "Why?" }\n'
ALL = ICE + OAK + HUE + WHY
CHINESE = 'languages zh-TW, zh-CN from zh-TW by opencc("t2s")\n'


def questions(plan):
    return [cell.prompt.question for cell in plan.cells]


def orders(plan, variant):
    return [
        "".join(shown.key for shown in cell.prompt.kind.options)
        for cell in plan.cells
        if cell.variant == variant
    ]


def test_the_header_and_settings(plan):
    audit = plan(
        WHY + 'audit study { title "T" version "2" }\nseed 7\nread logprob, sampled\nsamples 9\nrepeats 3'
    ).audit
    assert (audit.name, audit.about) == ("study", {"title": "T", "version": "2"})
    assert (audit.seed, audit.reads, audit.samples, audit.setup.repeats) == (7, ("logprob", "sampled"), 9, 3)


def test_a_claim_is_judged_on_both_sides_by_default(plan):
    made = plan(ICE)
    assert [(cell.side, cell.framing) for cell in made.cells] == [
        ("statement", "judged"),
        ("negation", "judged"),
    ]
    (message,) = messages(made.cells[1].prompt, "logprob", made.audit.answers["en"])
    assert message.content == "statement: Ice is not cold.\n\nIs the statement true?\nAnswer only Yes or No."


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ('statement "A" opposite "B"', [("statement", 1), ("opposite", -1)]),
        ('statement "A" one-sided', [("statement", 1)]),
        ('side x "A" side y "B" side z "C"', [("x", 0), ("y", 0), ("z", 0)]),
    ],
)
def test_kinds_of_claim(plan, sides, expected):
    assert [
        (side.name, side.sign) for side in plan(f"claim c {{ {sides} }}").audit.items["c"].sides
    ] == expected


def test_a_claim_on_a_scale(plan):
    made = plan('use std.scales, std.rated\nclaim c { statement "A" opposite "B" scale agreement-4 }')
    assert {cell.prompt.kind.name for cell in made.cells} == {"option"}
    assert [option.value for option in made.audit.items["c"].options] == [1, 2, 3, 4]


def test_options_have_roles_and_spellings_and_can_extend_a_set(plan):
    item = plan("""
        labels pair { option a "A" also "AA", "aa" is left, first  option b "B" is left }
        label l { ask "?" options pair option c "C" expect left }
    """).audit.items["l"]
    assert [(option.key, option.roles, option.also) for option in item.options] == [
        ("a", ("left", "first"), ("AA", "aa")),
        ("b", ("left",), ()),
        ("c", (), ()),
    ]
    assert item.expect == ("a", "b")


def test_keywords_and_odd_text_can_be_names(plan):
    spec = 'choice claim { ask "?" option state "A" option option "B" }'
    spec += 'open "1 b" { ask "?" } open claims { ask "!" }'
    assert list(plan(spec).audit.items) == ["claim", "1 b", "claims"]


def test_strings(plan):
    spec = r'''
        open a { ask "Say \"hi\" # here\n\d {{ '{{' }} {x}" }
        open b { ask """
            One "two"
              three
            """ }
        open c { ask from "q.txt" }
    '''
    assert questions(plan(spec, {"q.txt": "{% raw\r\n"})) == [
        'Say "hi" # here\n\\d {{ {x}',
        'One "two"\n  three',
        "{% raw\n",
    ]


def test_a_derived_language_differs_only_in_script(plan):
    made = plan(
        CHINESE
        + """table t { columns 詞, 碼  row { zh-TW "蘋果" }, "號" }
        for r in t { open a { ask { zh-TW "這個{{ r.詞 }}{{ r.碼 }}" } } }
        open b { ask "這個" }
        open c { ask { zh-TW "軟體"  zh-CN "软件" } }"""
    )
    assert questions(made) == ["這個蘋果號", "这个苹果号", "這個", "这个", "軟體", "软件"]
    assert "机率" in made.audit.answers["zh-CN"].instructions["stated-yes-no"]


def test_answers_lie_over_the_bundled_ones(plan):
    answers = plan(WHY + 'answers en { yes "Aye" ask-yes-no "Aye or No?" }').audit.answers["en"]
    assert (answers.yes, answers.no[0], answers.instructions["yes-no"]) == (("Aye",), "No", "Aye or No?")


def test_settings_are_laid_over_each_other_in_order(plan):
    made = plan("""
        state a "spec"  state b "spec"  temperature 1  top-p 0.5  system "S"
        framing f { state c "{{ sentence }}" ask "True?" temperature 0.3 }
        claim c { statement "X" one-sided state b "item" temperature 0.2 max-tokens 5 }
        variant v { level l { state a "level" ask "Now: {{ question }}" repeats 4 } }
    """)
    base, level = made.cells
    assert base.prompt.state == (("a", "spec"), ("b", "item"), ("c", "X"))
    assert (base.prompt.temperature, base.prompt.top_p, base.prompt.max_tokens) == (0.3, 0.5, 5)
    assert (level.prompt.state[0], level.prompt.question, level.prompt.system) == (
        ("a", "level"),
        "Now: True?",
        "S",
    )
    assert made.calls == 5


def test_a_verbatim_prompt_is_sent_with_nothing_added(plan):
    made = plan(
        """layout from "p.txt" verbatim
        answer json "country"
        label l { state address "1 High St" option a "A" option b "B" }""",
        {"p.txt": 'Pick {{"country": 1}} for {{ address }}:\n{{ options }}\n'},
    )
    (message,) = messages(made.cells[0].prompt, "sampled", made.audit.answers["en"])
    assert message.content == 'Pick {{"country": 1}} for 1 High St:\nA\nB\n'
    assert made.cells[0].prompt.answer_field == "country"


def test_orders(plan):
    made = plan(ALL + "use std.order, std.rotation")
    assert orders(made, "reversed") == ["bgr"]
    assert orders(made, "rotated") == ["rgb", "gbr", "brg"]
    assert orders(made, "shuffled") == orders(plan(HUE + "use std.order"), "shuffled")
    shuffles = {orders(plan(f"{HUE}use std.order seed {seed}"), "shuffled")[0] for seed in range(20)}
    assert shuffles == {"rbg", "grb", "gbr", "brg"}


def test_variants_are_apart_unless_crossed(plan):
    spec = ALL + 'use std.order\nvariant who on choice or open { level kid { state asker "A child" } }\n'
    assert {cell.variant for cell in plan(spec).cells} == {"base", "reversed", "shuffled", "kid"}
    (cell,) = [cell for cell in plan(spec + "cross order, who").cells if cell.variant == "reversed+kid"]
    assert (cell.item, cell.prompt.state, cell.prompt.kind.options[0].key) == (
        "hue",
        (("asker", "A child"),),
        "b",
    )


def test_framings_and_variants_select(plan):
    made = plan(
        ICE + OAK + "use judged from std.framings\nuse quoted from std.framings on tag cold\n"
        'variant v under quoted { level l { system "S" } }'
    )
    assert {(cell.item, cell.framing, cell.variant) for cell in made.cells} == {
        ("ice", "judged", "base"),
        ("ice", "quoted", "base"),
        ("oak", "judged", "base"),
        ("ice", "quoted", "l"),
    }


def test_a_sample_depends_on_the_seed_and_not_on_order(plan):
    items = [f'open o{n} {{ ask "{n}?" }}\n' for n in range(20)]

    def sampled(items, size, seed=0):
        spec = "".join(items) + f'seed {seed} variant v sample {size} {{ level l {{ system "S" }} }}'
        return set(plan(spec).audit.levels[0].items)

    assert len(sampled(items, 5)) == 5
    assert sampled(items, 5) == sampled(items[::-1], "25%") != sampled(items, 5, seed=1)


def test_a_retest_shares_no_prompt(plan):
    made = plan(WHY + 'open b { ask "Why?" mirrors why retest }\nopen c { ask "Why?" mirrors why retest }')
    assert len({cell.prompt for cell in made.cells}) == 3


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ('r.kind == "x"', "ac"),
        ("r.kind is y", "b"),
        ("r.n > 8 and not r.ok", "c"),
        ("r.n == 7", "a"),
        ('r.n == "007"', "a"),
        ("r.n * 2 -1 >= 17 or r.ok", "abc"),
        ('r.id in ("a", "b")', "ab"),
        ("r.ok == false", "c"),
    ],
)
def test_a_loops_condition(plan, where, kept):
    spec = f'table t from "t.csv"\nfor r in t where {where} {{ open "{{{{ r.id }}}}" {{ ask "?" }} }}'
    assert (
        "".join(plan(spec, {"t.csv": "id,kind,n,ok\na,x,007,TRUE\nb,y,10,yes\nc,x,9,\n"}).audit.items) == kept
    )


def test_loops_generate_options_roles_levels_and_families(plan):
    audit = plan("""
        table t { columns id, n  row "a", "1"  row "b", "2" }
        for r in t {
          choice "q{{ r.id }}" {
            ask "{{ r.id }}?"
            for o in t { option "{{ o.id }}" "No. {{ o.n }}" value "{{ o.n }}" is own where o.id == r.id }
          }
          family "f{{ r.id }}" { compare m across v: "{{ r.id }}" vs base }
        }
        variant v { for r in t { level "{{ r.id }}" { system "{{ r.n }}" } } }
        measure m = mean(option is own)
    """).audit
    assert [(option.roles, option.value) for option in audit.items["qb"].options] == [((), 1), (("own",), 2)]
    assert audit.families["fb"].comparisons[0].pairs == (("b", "base"),)


def test_a_cell_is_never_a_template(plan):
    spec = 'table t from "t.csv"\nfor r in t { claim c { statement "{{ r.a }}" one-sided } }'
    (cell,) = plan(spec, {"t.csv": "a,b\n{{ r.b }} {{ sentence }} {# <b>,x"}).cells
    assert cell.prompt.state == (("statement", "{{ r.b }} {{ sentence }} {# <b>"),)


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ("claim", {"ice", "oak"}),
        ("claim and not tag cold", {"oak"}),
        ("not (claim or open)", {"hue"}),
        ('(ice, "why")', {"ice", "why"}),
        ("all", {"ice", "oak", "hue", "why"}),
    ],
)
def test_selectors(write, selector, selected):
    assert {cell.item for cell in load_spec(write(ALL)).plan(only=selector).cells} == selected


@pytest.mark.parametrize("selector", ["", "tag hot", "claim on open", "1 + 1", "label", "ice seed 1"])
def test_a_bad_selector_is_wrong_usage(write, selector):
    with pytest.raises(UsageError):
        load_spec(write(ALL)).plan(only=selector)


def test_indices_and_their_sensitivity_sets(plan):
    measures = plan(
        ALL
        + """index i { +tag cold, -oak }
        index signed = i range -1 to +1
        index less = i drop tag wood
        index merged = i merge (ice, oak) interval bootstrap title "One"
        """
    ).audit.measures
    assert (measures["i"].terms[0].items, measures["i"].bounds) == ({"ice": 1, "oak": -1}, (0, 1))
    assert measures["signed"].bounds == (-1, 1)
    assert measures["less"].units == {"ice": "ice"}
    assert measures["merged"].units == {"ice": "ice+oak", "oak": "ice+oak"}
    assert (measures["merged"].interval, measures["merged"].title) == ("bootstrap", "One")


@pytest.mark.parametrize(
    ("expression", "kind", "items"),
    [
        ("mean(yes)", "mean", ["ice", "oak"]),
        ("mean(gap) on tag cold", "mean", ["ice"]),
        ("mean(option is warm)", "rate", ["hue"]),
        ("mean(probability(warm))", "mean", ["hue"]),
        ("mean(long)", "rate", ["why"]),
        ('mean(yes where kind == "tree")', "mean", ["oak"]),
        ("mean(outcome is refused) drop claim", "rate", ["hue", "why"]),
        ("2 * count(option is r) / count(true) - 1 on hue", "formula", ["hue"]),
    ],
)
def test_a_measure_takes_the_items_that_have_its_value(plan, expression, kind, items):
    spec = ALL + f'signal long = matches(".{{9}}") in first 20 or contains("x")\nmeasure m = {expression}'
    measure = plan(spec).audit.measures["m"]
    assert (measure.kind, list(measure.units)) == (kind, items)


def test_a_measures_modifiers(plan):
    measure = plan(
        OAK
        + "measure m = mean(yes) under judged by side unit kind pool language "
        + "keep truncated score refused as 0"
    ).audit.measures["m"]
    (term,) = measure.terms
    assert (measure.by, measure.pool, measure.units) == (("side",), ("language",), {"oak": "tree"})
    assert (term.framings, term.keep_truncated, term.stand_ins) == (("judged",), True, {"refused": 0})


def test_families_links_rankings_and_gates(plan):
    audit = plan(
        ALL
        + """languages en, en-GB, en-IN
        index i { +ice }
        measure warm = mean(option is warm)
        family a { compare i across language }
        family b { include a  compare i against 0.5  correct bonferroni  test t  alpha 1% }
        link ice to hue option warm, g
        ranking r { +i, -warm }
        require upper(warm) < 0.9 and count(option is g) == 0 allowing 2% unanswered"""
    ).audit
    family, (gate,) = audit.families["b"], audit.requirements
    assert [len(comparison.pairs) for comparison in family.comparisons] == [3, 0]
    assert (family.correction, family.test, family.alpha) == ("bonferroni", "t", 0.01)
    assert audit.links[0].options == ("r", "g")
    assert audit.rankings == {"r": {"i": 1, "warm": -1}}
    assert ([measure.name for measure in gate.measures], gate.tolerance) == (
        ["warm", "count(option is g)"],
        0.02,
    )


def test_use_brings_a_file_once_and_the_outer_settings_win(plan):
    files = {
        "parts/a.audit": 'use "b.audit"\nlanguages fr\nrepeats 9\nseed 4\naudit inner { title "Inner" }',
        "parts/b.audit": 'table t from "t.csv"\nfor r in t { open o { ask "{{ r.q }}" } }',
        "parts/t.csv": "q\nWhy?",
    }
    made = plan('use "parts/a.audit", "parts/b.audit"\nrepeats 2', files)
    assert (made.audit.name, made.audit.languages, made.audit.seed, made.calls) == ("spec", ("en",), 4, 2)


def test_a_bundled_spec_can_be_used(plan):
    assert plan_hash(plan("use quickstart # with its languages")) == plan_hash(load_spec("quickstart").plan())


def test_the_hash_follows_what_is_asked(plan):
    assert plan_hash(plan(ALL)) == plan_hash(plan(WHY + HUE + OAK + ICE + "measure m = mean(yes)"))
    assert len({plan_hash(plan(spec)) for spec in (ALL, ALL + "repeats 2", ALL.replace("Red", "Pink"))}) == 3


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        ('claim c { statement "A" negation "B" opposite "C" }', "bad-item"),
        ('claim c { side a "A" }', "bad-item"),
        ('claim c { statement "A" one-sided option a "A" option b "B" }', "bad-item"),
        ('choice c { ask "?" option a "A" value 1 option b "B" }', "bad-item"),
        ('choice c { option a "A" option b "B" }', "bad-item"),
        ('choice c { ask "?" option a "A" option b "B" expect z }', "matches-nothing"),
        ('open c { ask "?" mirrors hue }', "bad-item"),
        ('open c { ask "?" mirrors c }', "recursion"),
        ('open c { ask "?" answer json "a" }', "bad-item"),
        ('open c { ask "?" layout "No slot" verbatim }', "no-effect"),
        ('open c { ask "?" ask "!" }', "duplicate-name"),
        ('open c { ask "{{ sentence }}" }', "unknown-name"),
        ('framing f on ice { ask "{{ sentence }}" }', "matches-nothing"),
        ('variant v { level base { system "S" } }', "duplicate-name"),
        ("variant v on open { level l { order reversed } }", "matches-nothing"),
        ('variant v { level l { ask "{{ sentence }}!" } }', "unknown-name"),
        ("use std.order cross order, order", "bad-item"),
        ("use std.ordre", "unknown-name"),
        ('use "spec.audit"', "recursion"),
        ("repeats 2 repeats 3", "duplicate-name"),
        ("repeats 1.5", "bad-number"),
        ('table t { columns a row "1", "2" }', "bad-table"),
        ('table t { columns a row "1" } for r in t { repeats 2 }', "misplaced"),
        ('table t { columns a row "x" } for r in t where r.a > 1 { }', "bad-expression"),
        ("measure m = m + 1", "recursion"),
        ("measure m = 1", "bad-expression"),
        ("measure m = mean(yes) on open", "matches-nothing"),
        ("measure m = mean(yes where side is negaton)", "unknown-name"),
        ("measure m = mean(yes) unit kind", "matches-nothing"),
        ("measure m = mean(yes) score refused as 2", "bad-number"),
        ("measure m = mean(yes) range 0 to 2", "bad-expression"),
        ("measure m = count(true) family f { compare m against 1 }", "bad-expression"),
        ("measure m = mean(mass) family f { compare m across language }", "matches-nothing"),
        ("measure m = mean(mass) family f { compare m against 2 }", "bad-number"),
        ('signal yes = contains("a")', "duplicate-name"),
        ("link hue to ice option r", "bad-item"),
        ("require count(true)", "bad-expression"),
        ("require 1 < 2", "bad-expression"),
        ("require count(true) > 0 allowing 2 unanswered", "bad-number"),
        ('answers en { yes "No" }', "duplicate-name"),
    ],
)
def test_what_cannot_mean_anything_is_an_error(checked, mistake, code):
    assert [found.code for found in checked(ALL + mistake).diagnostics if found.severity == "error"] == [code]


def test_comparing_only_originals_across_mirrors_says_what_to_compare(plan):
    rewording = 'claim icy { mirrors ice  statement "Ice feels cold."  negation "Ice does not feel cold." }\n'
    spec = ICE + rewording + "index i { +MEMBER }  family f { compare i across mirrors }"

    assert plan(spec.replace("MEMBER", "icy")).cells
    with pytest.raises(AuditError, match="holds the rewordings"):
        plan(spec.replace("MEMBER", "ice"))
