"""Which open answers have which signals and codes. It counts as the report's tables do."""

from dataclasses import replace
from typing import Any

from ...analysis.measures.scoring import Scoring
from ...analysis.text.coding import MODEL_LABELLED
from ...analysis.text.written import Written, written
from ...compiler.model.audit import Audit
from ...compiler.model.signals import BARE, possible_marks
from ...dsl.tree import Node
from ...runtime.text.searcher import Searcher

# A model, a cell's coordinates and a repeat.
Call = tuple[str, object, int]


def signal_marks(audit: Audit) -> dict[str, list[str]]:
    """List the marks that each signal's matches can have. Only a rubric has any."""
    return {
        name: possible_marks(signal) if name in audit.rubrics else []
        for name, signal in audit.signals.items()
    }


def found_signals(scoring: Scoring) -> dict[Call, list[Any]]:
    """Find each answer's signals: their names, with each match's start, end, part and marks."""
    audit, searcher = scoring.audit, scoring.valuer.searcher
    items = {name: set(own) for name, own in audit.rubrics.items()}
    of_script = {
        name: _without_script_matches(node)
        for name, node in audit.signals.items()
        if any(one.kind == "script" for one in node.walk())
    }
    # The report's own searcher has found much of the rest already.
    finders = dict.fromkeys(audit.signals, searcher)
    finders |= dict.fromkeys(of_script, Searcher(replace(audit, signals=of_script)))

    def spans(name: str, answer: Written) -> list[Any]:
        return [
            (start, end, part, *((marks or (BARE,)) if name in items else ()))
            for part, (start, end, marks) in finders[name].matches(name, answer.cell, answer.said)
        ]

    found: dict[Call, list[Any]] = {}
    for answer in written(scoring.run, any_part=True) if audit.signals else ():
        if carried := [
            (name, spans(name, answer))
            for name in audit.signals
            if (name not in items or answer.cell.item in items[name])
            and searcher.holds(name, answer.cell, answer.said)
        ]:
            found[answer.model, answer.cell.coordinates, answer.repeat] = carried
    return found


def _without_script_matches(signal: Node) -> Node:
    """A script is a fact about the whole answer, and marking its characters would only speckle it."""
    if signal.kind == "script":
        # What holds by `not` has no matches.
        return Node("not", (Node("not", (signal,)),))
    # Masks and the rules of marks stay as they are.
    own = len(signal.children) if signal.kind in ("and", "or") else 1
    return replace(
        signal, children=(*map(_without_script_matches, signal.children[:own]), *signal.children[own:])
    )


def found_codes(scoring: Scoring) -> dict[Call, list[str]]:
    """Find for each answer the code that counts under each codebook, if it has any."""
    found: dict[Call, list[str]] = {}
    for name, book in scoring.valuer.books.items():
        for answer in written(scoring.run, set(book.codebook.items)) if book.verdicts else ():
            if code := book.code(answer.cell, answer.text):
                source = "" if book.is_checked(answer.cell, answer.text) else f" ({MODEL_LABELLED})"
                call = answer.model, answer.cell.coordinates, answer.repeat
                found.setdefault(call, []).append(f"{name}: {code}{source}")
    return found
