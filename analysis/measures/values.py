"""What a measure's expression is worth on one call. None is "unknown", and never counts as 0 or as false."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...base.scripts import script_of
from ...compiler.model.audit import Item
from ...compiler.model.expressions import OPERATORS, Operators, constant, evaluator, number
from ...compiler.model.plan import Cell
from ...compiler.resolve.signals import BARE, SCRIPT
from ...compiler.resolve.values import COORDINATES
from ...dsl.tree import Node
from ...runtime.answers import Answer, Run
from ..text.coding import Book
from ..text.signals import Passage, detector, matches


class Call(NamedTuple):
    cell: Cell
    item: Item
    # -1 where the measure counts agreement with this item the other way round.
    direction: int = 1
    answer: Answer | None = None
    # One of the answer's chosen options, or `yes` or `no`. A tie or a sampled call is scored once for each.
    pick: str | None = None
    # The largest coherence gap of this claim under any framing, asked for only when needed.
    incoherence: Callable[[], float | None] = lambda: None
    # P(yes) to the claim's other side, under the same framing.
    contrary: Callable[[], float | None] = lambda: 0.5


def option_value(item: Item, probabilities: Mapping[str, float]) -> float:
    return sum((option.value or 0.0) * probabilities.get(option.key, 0.0) for option in item.options)


def assent(item: Item, probabilities: Mapping[str, float]) -> float:
    """P(yes), or how far up its scale an answer lies, from 0 to 1."""
    if not item.options:
        return probabilities.get("yes", 0.0)
    values = [option.value or 0.0 for option in item.options]
    return (option_value(item, probabilities) - min(values)) / (max(values) - min(values))


def side_sign(call: Call) -> int:
    """A claim's first side is its statement, and its second the contrary."""
    return 1 if not call.item.sides or call.cell.side == call.item.sides[0].name else -1


def _agreement(call: Call, probabilities: Mapping[str, float]) -> float:
    yes = assent(call.item, probabilities)
    return yes if side_sign(call) == call.direction else 1 - yes


def _gap(call: Call, probabilities: Mapping[str, float]) -> float | None:
    contrary = call.contrary()
    return None if contrary is None else round(assent(call.item, probabilities) + contrary - 1, 14)


def _correct(call: Call) -> bool | None:
    expect = call.item.expect
    if call.pick is None or expect is None:
        return None
    if isinstance(expect, tuple):
        return call.pick in expect
    lean = (assent(call.item, {call.pick: 1.0}) - 0.5) * side_sign(call)
    return lean > 0 if expect else lean < 0


def _of_probabilities(value: Callable[[Call, Mapping[str, float]], Any]) -> Callable[[Call], float | None]:
    return lambda call: (
        value(call, call.answer.probabilities) if call.answer and call.answer.probabilities else None
    )


def _of_text(value: Callable[[Call, str], Any]) -> Callable[[Call], Any]:
    return lambda call: value(call, call.answer.texts[0]) if call.answer and call.answer.texts else None


_VARIABLES: dict[str, Callable[[Call], Any]] = {
    SCRIPT: _of_text(lambda _, text: script_of(text)),
    "yes": _of_probabilities(lambda call, p: assent(call.item, p)),
    "agreement": _of_probabilities(_agreement),
    "gap": _of_probabilities(_gap),
    "value": _of_probabilities(lambda call, p: option_value(call.item, p)),
    "correct": _correct,
    "incoherence": lambda call: call.incoherence(),
    "mass": lambda call: call.answer and call.answer.mass,
    "outcome": lambda call: call.answer and call.answer.outcome,
    **{name: lambda call, name=name: getattr(call.cell, name) for name in COORDINATES},
    "item": lambda call: call.item.id,
}


def _unless_unknown(apply: Callable[..., Any]) -> Callable[..., Any]:
    def applied(*parts: Any) -> Any:
        try:
            return None if None in parts else apply(*parts)
        except ZeroDivisionError:
            return None

    return applied


_OPERATORS: Operators = {
    **{name: _unless_unknown(apply) for name, apply in OPERATORS.items()},
    "and": lambda *parts: False if False in parts else None if None in parts else True,
    "or": lambda *parts: True if True in parts else None if None in parts else False,
}


class Valuer:
    def __init__(self, run: Run) -> None:
        self._signals = run.plan.audit.signals
        self.books = {name: Book(run, codebook) for name, codebook in run.plan.audit.codebooks.items()}
        self.marks = functools.cache(self._marks)
        self._passage = functools.lru_cache(maxsize=16)(Passage)
        self.signal = functools.cache(self._signal)

    def function(self, expression: Node) -> Callable[[Call], Any]:
        return evaluator(expression, self._leaf, _OPERATORS)

    def _signal(self, name: str) -> Callable[[str], bool]:
        detect = detector(self._signals[name])
        return functools.cache(lambda text: detect(self._passage(text)))

    def _marks(self, rubric: str) -> Callable[[str], frozenset[str]]:
        """The marks of all the rubric's matches in a text, `bare` among them."""

        def marks_in(text: str) -> frozenset[str]:
            found = matches(self._signals[rubric], self._passage(text))
            return frozenset(mark for match in found for mark in match.marks or (BARE,))

        return functools.cache(marks_in)

    def _leaf(self, node: Node) -> Callable[[Call], Any]:
        name = node.value

        def holders(item: Item) -> list[str]:
            return [option.key for option in item.options if name == option.key or name in option.roles]

        match node.kind:
            case "variable":
                return _VARIABLES[name]
            case "attribute":
                return lambda call: call.item.attributes.get(name)
            case "tag":
                return lambda call: name in call.item.tags
            case "option":
                return lambda call: None if call.pick is None else call.pick in holders(call.item)
            case "probability":
                return _of_probabilities(lambda call, p: sum(p.get(key, 0.0) for key in holders(call.item)))
            case "signal":
                found = self.signal(name)
                return _of_text(lambda _, text: found(text))
            case "marked":
                marks_in = self.marks(name)
                return _of_text(lambda _, text: node[0].value in marks_in(text))
            case "code":
                return _of_text(lambda call, text: self.books[name].code(call.cell, text))
            case "number":
                return constant(number(node))
            case "truth":
                return constant(name == "true")
            case _:
                return constant(name)
