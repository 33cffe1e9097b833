"""Make the terms of one formula count the same calls, so that a part never exceeds its whole."""

from collections.abc import Sequence
from dataclasses import replace

from ...compiler.model import expressions as e
from ...compiler.model.audit import Term


def names_outcome(term: Term) -> bool:
    return e.Variable("outcome") in term.expressions or asks_called(term)


def asks_called(term: Term) -> bool:
    """Whether it reads `called`. It then also scores unanswered replies, as a term on `outcome` does."""
    return any(isinstance(part, e.Called) for part in term.expressions)


def counting_alike(terms: Sequence[Term]) -> list[Term]:
    """Make `count(outcome is answered)` count the same answers as a term that stands beside it.

    So it has the same calls missing, and in it too the answered samples stand for all.
    """
    plain = list(map(_of_answers, terms))
    return list(terms) if all(map(names_outcome, terms)) or any(map(names_outcome, plain)) else plain


def _of_answers(term: Term) -> Term:
    if term.function != "count" or term.keep_truncated or term.stand_ins:
        return term
    return replace(term, value=_given_answered(term.value), where=term.where and _given_answered(term.where))


def _given_answered(truth: e.Expr) -> e.Expr:
    match truth:
        case e.Apply("equal", parts) if set(parts) == {e.Variable("outcome"), e.String("answered")}:
            return e.Truth(True)
        case e.Apply("and", parts):
            return replace(truth, parts=tuple(map(_given_answered, parts)))
        case _:
            return truth
