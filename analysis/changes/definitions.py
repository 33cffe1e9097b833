"""Find the parts of a spec on which a term rests, so that two versions of them can be compared."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...compiler.identity import canonical
from ...compiler.model import expressions as e
from ...compiler.model.audit import Audit, Item, Term

# The declarations that each sort of name refers to.
_RESTS_ON: dict[type, tuple[str, ...]] = {
    e.Signal: ("signals", "rubrics"),
    e.Marked: ("signals", "rubrics"),
    e.Code: ("codebooks",),
}


def redefined(then: Audit, now: Audit, term: Term) -> Iterator[str]:
    """Return the names in a term whose declarations differ."""
    for part in (part for part in term.expressions if isinstance(part, e.Named)):
        for field in _RESTS_ON.get(type(part), ()):
            before, after = (canonical(getattr(audit, field).get(part.name)) for audit in (then, now))
            if before != after:
                yield part.name


def as_scored_by(item: Item, named: set[e.Expr], paired: bool = False) -> Any:
    """Reduce an item to the tags, attributes, roles, values and answer that a term looks at."""
    roles = {part.name for part in named if isinstance(part, e.OptionIs | e.Probability)}
    values = {part.name for part in named if isinstance(part, e.NamedValue | e.Distance)}
    attributes = {part.name for part in named if isinstance(part, e.Attribute | e.AttributeNumber)}
    return canonical(
        replace(
            item,
            tags=tuple(tag for tag in item.tags if e.Tag(tag) in named),
            attributes={name: text for name, text in item.attributes.items() if name in attributes},
            options=tuple(
                replace(
                    option,
                    roles=tuple(roles.intersection(option.roles)),
                    values={name: option.values[name] for name in values & option.values.keys()},
                )
                for option in item.options
            ),
            expect=item.expect if e.Variable("correct") in named else None,
            mirrors=item.mirrors if paired else None,
        )
    )
