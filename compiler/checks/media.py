"""Tools that would decide an answer before the model does, and values that `called` cannot be joined with."""

from collections.abc import Iterator

from ...base.words import listed
from ...dsl.diagnostics import Diagnostic
from ..arguments import allowed_values, names
from ..model import expressions as e
from ..model.audit import BASE, Audit
from ..problems import Mistake
from .design import Design, warning

# What a call has only as the mean of its samples.
_POOLED = ("yes", "agreement", "gap", "incoherence", "value", "mass", "changed")
_OF_A_SAMPLE = (e.Called, e.OptionIs, e.Attribute, e.Tag, e.Signal, e.Marked, e.Code, e.Variable)


def unmatched_enums(design: Design) -> Iterator[Diagnostic]:
    for cell in design.plan.cells:
        if cell.variant != BASE or not cell.prompt.answer_tool or not cell.prompt.kind.options:
            continue
        item, argument = (
            design.audit.items[cell.item],
            f"{cell.prompt.answer_tool}.{cell.prompt.answer_field}",
        )
        allowed = {value.casefold() for value in allowed_values(cell.prompt)}
        if not allowed:
            if item.kind != "label" and cell.prompt.verbatim is None:
                yield warning(
                    "tool-options",
                    f"the model is never shown the options of `{item.id}`",
                    item.span,
                    f"give `{argument}` an `enum` of them in the tools' file",
                    "It would have to guess what it may answer.",
                )
            continue
        spellings = {option.key: names(option, cell.language) for option in item.options}
        if barred := [key for key, own in spellings.items() if own.isdisjoint(allowed)]:
            yield warning(
                "tool-options",
                f"the `enum` of `{argument}` has no value for {listed(barred, 3)} of `{item.id}`",
                item.span,
                'add it to the `enum`, or give the option its value with `also "..."`',
                "The model could not choose it, so its rate would be 0 whatever the model assumes.",
            )


def joined_with_called(audit: Audit) -> Iterator[Diagnostic]:
    for measure in audit.all_measures:
        for parts in (term.expressions for term in measure.terms):
            if any(isinstance(part, e.Called) for part in parts):
                for part in filter(_is_pooled, parts):
                    yield Mistake(
                        "bad-expression",
                        "this cannot stand in one function with `called`, which counts each sample apart",
                        part.span,
                        "use `option is ...` or `correct`, or give it a measure of its own",
                    ).diagnostic


def _is_pooled(part: e.Expr) -> bool:
    if isinstance(part, e.Variable):
        return part.name in _POOLED
    return not isinstance(part, (e.Apply, e.Number, e.Truth, e.String, *_OF_A_SAMPLE))
