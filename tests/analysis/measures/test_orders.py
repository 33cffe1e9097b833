"""A model with no view is neutral over the orders of two options, however many levels reverse them."""

import pytest
from support.scripted import audited, one

from auditlang.analysis.respondents import picks_first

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
