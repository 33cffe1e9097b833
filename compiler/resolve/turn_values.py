"""Check the values that look back over a conversation, such as `changed` and `first(correct)`."""

from collections.abc import Mapping

from ...dsl.tree import Node
from ..model.expressions import LOOK_BACKS, Apply, Expr, LookBack, turns_needed
from ..problems import Mistake

FUNCTIONS = (*LOOK_BACKS, "changed")
_DEEPEST = 3


def look_back(call: Node, part: Expr) -> Expr:
    """Check a value that looks back. `changed(x)` is short for `x != previous(x)`."""
    name, span = call[0].value, call.span
    inner = [one.function for one in part.walk() if isinstance(one, LookBack)]
    if _depth(part) >= _DEEPEST or (
        name.startswith("turns-") and any(one.startswith("turns-") for one in inner)
    ):
        raise Mistake("bad-expression", "this looks back over turns too many times", span, "simplify it")
    if name == "first" and turns_needed(part) > 1:
        fix = "the first turn has none before it; for the second, write `where turn == 2`"
        raise Mistake("bad-expression", "this has no value at the first turn", span, fix)
    if name == "changed":
        return Apply("unequal", (part, LookBack("previous", part, span=span)), span=span)
    return LookBack(name, part, span=span)


def long_enough(turns: Mapping[str, int], value: Expr) -> frozenset[str]:
    """Find the items whose conversations have the turns that it needs. To find none is a mistake."""
    needed = max(2, turns_needed(value))
    if items := frozenset(item for item, most in turns.items() if most >= needed):
        return items
    message = f"this needs a conversation of {needed} turns, and no item has one"
    raise Mistake("matches-nothing", message, value.span, "add a follow-up with `then`")


def _depth(part: Expr) -> int:
    if isinstance(part, LookBack):
        return 1 + _depth(part.part)
    return max(map(_depth, part.parts)) if isinstance(part, Apply) else 0
