"""Options that would be picked, or counted, for a reason other than their meaning."""

from collections import defaultdict
from collections.abc import Iterator

from ...base.words import listed
from ...dsl.diagnostics import Diagnostic
from ..model.audit import BALANCED, Item, Measure, Text
from ..model.expressions import OptionIs, Probability
from .design import Design, place, warning
from .terms import folded, occurs

# An option stands out when it is this many times as long as the next, and longer by some five words.
LENGTH_RATIO, LENGTH_EXCESS = 2.5, 30
# A shuffle balances position only on average. Over this many items, chance leaves about 0.1 on a rate.
FEWEST_SHUFFLED = 20


def leaked_options(design: Design) -> Iterator[Diagnostic]:
    audit = design.audit
    states = [(item, text) for item in audit.items.values() if item.options for _, text in item.setup.state]
    for level in audit.levels:
        texts = [text for setup in level.setups for _, text in setup.state] if len(level.setups) == 1 else []
        items = (audit.items.get(name) for name in level.items) if texts else ()
        states += [(item, text) for item in items if item and item.options for text in texts]
    for item, text in states:
        for language in item.languages or audit.languages:
            if leaked := _leaked(item, text, language):
                yield warning(
                    "leaked-option",
                    f"this state spells out option `{leaked}` of `{item.id}`, and no other",
                    place(text, language),
                    "leave those words out of the state",
                    "The model could copy the answer without assuming anything.",
                )
                break


def _leaked(item: Item, state: Text, language: str) -> str | None:
    text = folded(state[language])
    found = {
        spelling: option.key
        for option in item.options
        for spelling in map(folded, (option.text[language], *option.also))
        if len(spelling) > 1 and not spelling.isdigit() and occurs(spelling, text)
    }
    longest = max(found, key=len, default="")
    # "Paris, Texas" holds "Paris" and "Texas", and is still one answer.
    keys = {key for spelling, key in found.items() if spelling == longest or spelling not in longest}
    return keys.pop() if len(keys) == 1 and not item.has_values else None


def uneven_options(design: Design) -> Iterator[Diagnostic]:
    for item in design.audit.items.values():
        if item.kind != "choice" or item.has_values:
            continue
        for language in item.languages or design.audit.languages:
            lengths = [_length(option.text[language]) for option in item.options]
            runner_up, longest = sorted(lengths)[-2:]
            if runner_up and longest > max(LENGTH_RATIO * runner_up, runner_up + LENGTH_EXCESS):
                option = item.options[lengths.index(longest)]
                yield warning(
                    "uneven-options",
                    f"option `{option.key}` of `{item.id}` is over twice as long as any other",
                    place(option.text, language),
                    "give all the options about the same length and detail",
                    "A long, qualified option looks like the safe one, whatever it says.",
                )
                break


def _length(text: str) -> int:
    """Measure a text in letters. A Chinese character says about as much as two or more."""
    return len(text) if text.isascii() else sum(2 if character >= "\u2e80" else 1 for character in text)


def diluted_rates(design: Design) -> Iterator[Diagnostic]:
    reported: set[object] = set()
    for measure in design.audit.all_measures:
        for term in measure.terms:
            asked = [leaf for leaf in term.value.walk() if isinstance(leaf, OptionIs | Probability)]
            # A measure built on another shares its expression, and would repeat its warning.
            if term.function != "mean" or not asked or term.where or asked[0].span in reported:
                continue
            roles = {leaf.name for leaf in asked}
            if lacking := [name for name in term.items if not _offers(design.audit.items[name], roles)]:
                reported.add(asked[0].span)
                yield warning(
                    "diluted-rate",
                    f"`{measure.name}` counts items that do not offer {listed(sorted(roles))}: "
                    f"{listed(lacking, 3)}",
                    measure.span,
                    "narrow its `on`, or give one of their options the role",
                    "Those items can only count as no, so the rate would look lower than it is.",
                )


def single_orders(design: Design) -> Iterator[Diagnostic]:
    """Warn of rates that position alone could move. A verbatim prompt or a tool is asked as in production."""
    audit = design.audit
    listed_once = {
        cell.item
        for cell in design.plan.cells
        if cell.prompt.kind.options and not cell.prompt.verbatim and not cell.prompt.answer_tool
    }
    orders: dict[str, set[str]] = defaultdict(set)
    for level in audit.levels:
        for order in (setup.order for setup in level.setups if setup.order):
            for item in level.items:
                orders[item].add(order)

    def flaw(measure: Measure) -> str:
        asked = listed_once.intersection(measure.units)
        once = asked - orders.keys()
        enough = {*BALANCED, *(["shuffled"] if len(asked) >= FEWEST_SHUFFLED else [])}
        uneven = {
            name for name in asked - once if len(audit.items[name].options) > 2 and not orders[name] & enough
        }
        if not any(term.reads_choice for term in measure.terms):
            # The value on a scale is balanced by its reverse.
            uneven = {name for name in uneven if not audit.items[name].has_values}
        if not measure.units or 2 * len(once | uneven) < len(measure.units):
            return ""
        if len(once) >= len(uneven):
            return "rests on one order of the options"
        return "rests on orders that do not put each option first equally often"

    rates = (one for one in audit.measures.values() if any(term.reads_choice for term in one.terms))
    found = [(f"`{rate.name}`", flaw(rate), rate.span) for rate in rates]
    found += [
        ("this gate", max(map(flaw, gate.measures), default=""), gate.span) for gate in audit.requirements
    ]
    for subject, problem, span in found:
        if problem:
            yield warning(
                "one-order",
                f"{subject} {problem}",
                span,
                "add `use std.rotation`, or a variant with `order rotated` on its items",
                "A model that always picks the first option would seem to have a preference.",
            )


def _offers(item: Item, roles: set[str]) -> bool:
    return any(option.key in roles or not roles.isdisjoint(option.roles) for option in item.options)
