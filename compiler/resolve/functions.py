"""Check `abs`, `log`, `logit`, `min` and `max`, and the numbers that options and attributes bring."""

import math
from collections.abc import Collection, Iterable, Sequence

from ...dsl.tree import Node, Span
from ..model.audit import Item
from ..model.expressions import (
    RESOURCES,
    AttributeNumber,
    Bounds,
    Expr,
    NamedValue,
    Variable,
    Wasserstein,
    combined_bounds,
)
from ..problems import Mistake
from ..project.cells import cell_number, point_for_thousands

_DOMAINS = {"log": (0.0, math.inf, "above 0"), "logit": (0.0, 1.0, "between 0 and 1")}


def arguments(call: Node) -> Sequence[Node]:
    name, parts = call[0].value, call.children[1:]
    if (name in ("min", "max")) != (len(parts) > 1) or call.find("where", "over"):
        if name in ("min", "max"):
            fix = f"write `{name}(a, b)` or, in a measure, `{name}(MEASURE across DIMENSION)`"
            raise Mistake("bad-expression", f"`{name}` takes two or more numbers", call.span, fix)
        raise Mistake("bad-expression", f"`{name}` takes one number", call.span)
    return parts


def function_bounds(call: Node, parts: list[Bounds]) -> Bounds:
    name, (low, high) = call[0].value, parts[0]
    if name in _DOMAINS:
        least, most, words = _DOMAINS[name]
        if -math.inf < low < least or most < high < math.inf or high == least:
            message = f"`{name}` takes numbers {words}, and this runs from {low:g} to {high:g}"
            raise Mistake("bad-expression", message, call.span, "shift or scale it first")
    return combined_bounds(name, parts)


def leaf_bounds(leaf: Expr, items: Iterable[Item]) -> Bounds:
    """Return the least and the most that a name can stand for, in one call of these items."""
    match leaf:
        case Variable("value"):
            found = [option.value for item in items for option in item.points]
        case NamedValue(name):
            found = [option.values.get(name) for item in items for option in item.options]
        case AttributeNumber(name):
            found = [cell_number(text) for item in items if (text := item.attributes.get(name))]
        case Variable(name) if name in RESOURCES:
            return 0.0, math.inf
        case _:
            return (-1.0, 1.0) if leaf == Variable("gap") else (0.0, 1.0)
    numbers = [number for number in found if number is not None]
    return min(numbers, default=0.0), max(numbers, default=0.0)


def check_numeric(name: str, texts: dict[str, str], span: Span) -> None:
    for item, text in texts.items():
        try:
            cell_number(text)
        except ValueError as error:
            message = f"attribute `{name}` of `{item}` is used as a number, but {error}"
            fix = f'correct it, or compare the attribute with text, as in `{name} == "{text}"`'
            raise Mistake("bad-expression", message, span, fix) from None
    if doubtful := point_for_thousands(texts.values()):
        message = f"attribute `{name}` has `{doubtful}`, whose point could mark decimals or thousands"
        raise Mistake("bad-expression", message, span, "write 1.200 as 1200 or as 1.2")


def check_shares(
    distance: type[Expr], name: str, item: Item, emptied: Collection[tuple[str, Span]], span: Span
) -> None:
    """Check that the named values make a distribution over the options that the distance looks at.

    An empty cell among shares may mean that nobody chose the option, or that it is to be left out.
    """
    shares = [
        option.values.get(name)
        for option in item.options
        if (
            option.value is not None
            if distance is Wasserstein
            else name in option.values or (name, option.span) in emptied
        )
    ]
    known = [share for share in shares if share is not None]
    if len(known) < max(2, len(shares)):
        fault, fix = "lacks it on some options", "give it to each of them, with 0 where nobody chose one"
    elif min(known) < 0 or not any(known):
        fault, fix = "has none above 0, or one below", "give counts, shares or percentages"
    else:
        return
    raise Mistake("bad-item", f"a distance needs shares under `{name}`, and `{item.id}` {fault}", span, fix)
