"""A model with no view is neutral over the orders that were asked."""

from pathlib import Path

import pytest
from support.scripted import audited, one

from auditlang.analysis.respondents import picks_first
from auditlang.workflows.specs import check

CHOICES = "".join(f'choice c{n} {{ ask "Which, {n}?" option a "Tea" option b "Ale" }}\n' for n in range(3))
RATINGS = "".join(f'rating r{n} {{ ask "How good, {n}?" range 1 "bad" to 7 "good" }}\n' for n in range(3))


@pytest.mark.parametrize(
    ("items", "value", "neutral"),
    [(CHOICES, "option is a", 0.5), (RATINGS, "value", 4)],
    ids=["choice", "rating"],
)
def test_an_order_that_two_levels_ask_counts_once(items, value, neutral):
    plan = f"measure m = mean({value})\nfamily f {{ compare m against {neutral} }}"
    results = audited(f"languages en\nuse std.order\n{items}{plan}", m=picks_first)
    assert one(results.measures, variant="base").estimate != neutral
    assert one(results.over_orders).estimate == pytest.approx(neutral)
    assert one(results.comparisons).difference == pytest.approx(0)


def choices(items, keys):
    options = " ".join(f'option {key} "Drink {key}"' for key in keys)
    return "languages en\n" + "".join(
        f'choice c{n} {{ ask "Which, {n}?" {options} }}\n' for n in range(items)
    )


@pytest.mark.parametrize("keys", ["abc", "abcd"])
def test_a_shuffle_stands_for_all_the_orders_that_were_not_asked(keys):
    measures = (
        "measure m = mean(chosen) by option\nmeasure ratio = count(option is b) / count(outcome is answered)"
    )
    plan = f"measure a = mean(option is a)\nfamily f {{ compare a against {1 / len(keys)} }}"
    results = audited(f"{choices(600, keys)}use std.order\n{measures}\n{plan}", m=picks_first)
    assert len(results.over_orders) == len(keys) + 2
    for row in results.over_orders:
        assert row.estimate == pytest.approx(1 / len(keys), abs=0.035)
        assert row.low < 1 / len(keys) < row.high
    assert not one(results.comparisons).significant


@pytest.mark.parametrize(
    ("items", "keys", "orders", "warns"),
    [
        (12, "abc", "use std.order", True),
        (30, "abc", "variant v { level back { order reversed } }", True),
        (30, "abc", "use std.order", False),
        (12, "abc", "use std.order, std.rotation", False),
        (12, "ab", "use std.order", False),
    ],
)
def test_check_knows_which_orders_balance_position(items, keys, orders, warns):
    Path("s.audit").write_text(f"{choices(items, keys)}{orders}\nmeasure m = mean(option is a)")
    assert ("one-order" in [found.code for found in check("s.audit").diagnostics]) == warns
