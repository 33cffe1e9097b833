"""Evaluate a measure's expression on many calls at once.

Every value is a float: true is 1, and a text is its number in a list of words. NaN is "unknown", and never
counts as 0 or as false.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from ...base.columns import Coded, Floats, Mask, ratio
from ...base.scripts import script_of
from ...compiler.model import expressions as e
from ...compiler.model.audit import OUTCOMES
from ...compiler.model.plan import DIMENSIONS, Cell
from ...compiler.model.signals import SCRIPT
from ...compiler.project.cells import cell_number
from ...runtime.text.searcher import Said, Searcher
from ..answered import Answered
from ..inference.samples import FORMULA_OPERATORS
from ..text.coding import Book, IsChecked, IsCovered, JudgesCode
from ..text.refusals import WrittenRefusals
from ..text.written import is_recorded, said_in
from .consistency import Among, Peers
from .distances import Distributions, Floor
from .subjects import Subjects
from .tool_calls import called
from .turns import Turns


def _unless_unknown(apply: Callable[..., Any]) -> Callable[..., Floats]:
    return lambda *parts: np.where(np.isnan(sum(map(np.abs, parts))), np.nan, apply(*parts))


def _decided_by(decisive: float) -> Callable[..., Floats]:
    """Make `and` or `or`. One false part decides `and`, and one true part `or`, whatever is unknown."""

    def joined(first: Floats, second: Floats) -> Floats:
        otherwise = np.where(np.isnan(first + second), np.nan, 1 - decisive)
        return np.where((first == decisive) | (second == decisive), decisive, otherwise)

    return lambda *parts: functools.reduce(joined, parts)


_OPERATORS: e.Operators = {
    **FORMULA_OPERATORS,
    **{name: _unless_unknown(apply) for name, apply in e.COMPARISONS.items()},
    "divide": ratio,
    "not": lambda part: 1 - part,
    "and": _decided_by(0.0),
    "or": _decided_by(1.0),
}


def _padded(values: Floats | Mask) -> Floats:
    """Add NaN at position -1 of each axis."""
    return np.pad(values.astype(float), (0, 1), constant_values=np.nan)


class Valuer:
    def __init__(self, answered: Answered) -> None:
        self.answered, self._design = answered, answered.design
        self.searcher = Searcher(answered.audit)
        self.refusals = WrittenRefusals(answered)
        self.books = {name: Book(answered.run, book) for name, book in answered.audit.codebooks.items()}
        self._words: dict[str | None, float] = defaultdict(count().__next__, {None: np.nan})
        self._leaf = functools.cache(self._function)
        self.peers = functools.cache(self._peers)

    def evaluate(self, expression: e.Expr, subjects: Subjects) -> Floats:
        with np.errstate(all="ignore"):
            values = expression.evaluate(lambda leaf: self._leaf(leaf)(subjects), _OPERATORS)
        # Or `a or b` would count only the answers that have `a`, on a model that shows no thinking.
        if isinstance(expression, e.Apply):
            for leaf in expression.walk():
                if isinstance(leaf, e.Signal) and "thinking" in self.searcher.needs[leaf.name].parts:
                    values = np.where(np.isnan(self._leaf(leaf)(subjects)), np.nan, values)
        return np.broadcast_to(np.asarray(values, float), subjects.cell.shape)

    def _function(self, leaf: e.Expr) -> Callable[[Subjects], Any]:
        design, words = self._design, self._words
        match leaf:
            case e.Number(value) | e.Truth(value):
                return lambda _: np.float64(value)
            case e.String(text):
                return lambda _: np.float64(words[text])
            case e.Attribute(name):
                return _at("item", design.of_items(lambda item: words[item.attributes.get(name)], float))
            case e.AttributeNumber(name):
                texts = Coded.of(item.attributes.get(name) for item in design.items)
                return _at("item", texts.map(lambda text: cell_number(text) if text else None))
            case e.NamedValue(name):
                return _at("call", self.answered.expected(design.named_values(name)))
            case e.Distance() | Floor():
                return _at_cell(self._distributions.by_cell(leaf))
            case e.Consistency():
                return _at_cell(self.peers(leaf).agreement)
            case e.Tag(name):
                return _at("item", design.of_items(lambda item: name in item.tags))
            case e.OptionIs(name):
                return _at("pick", self._holders(name))
            case e.Probability(name):
                return _at("call", self.answered.expected(self._holders(name)))
            case e.Signal(name):
                return self._of_reply(functools.partial(self.searcher.holds, name))
            case e.Marked(name, mark):
                return self._of_reply(functools.partial(self._has_mark, name, mark))
            case e.Called(name):
                return called(self.answered, name)
            case e.LookBack():
                return functools.partial(Turns(self.answered, self.evaluate, self.refusals).value, leaf)
            case IsChecked(name):
                checked = _at("call", self.books[name].checked_calls())
                return lambda at: np.nan_to_num(checked(at))
            case IsCovered(name):
                covers = self.books[name].is_covered
                holds = self._of_text(lambda cell, text: covers(design.cells[cell], text), for_codes=True)
                return lambda at: np.nan_to_num(holds(at))
            case e.Code(name):
                code = self.books[name].judged if isinstance(leaf, JudgesCode) else self.books[name].code
                return self._of_text(lambda cell, text: words[code(design.cells[cell], text)], for_codes=True)
            case _:
                assert isinstance(leaf, e.Variable)
                return self._variable(leaf.name)

    def _variable(self, name: str) -> Callable[[Subjects], Any]:
        answered, design, words = self.answered, self._design, self._words
        match name:
            case "yes":
                return _at("call", answered.yes)
            case "agreement":
                yes = self._leaf(e.Variable("yes"))
                return lambda at: np.where(design.sign[at.cell] == at.direction, said := yes(at), 1 - said)
            case "gap":
                yes, contrary = self._leaf(e.Variable("yes")), _padded(self._contrary())
                return lambda at: np.round(
                    yes(at) + contrary[at.model, answered.sides.of_cell[at.cell]] - 1, 14
                )
            case "incoherence":
                largest = _padded(self._largest_gaps())
                return lambda at: largest[at.model, answered.sides.of_cell[at.cell]]
            case "value":
                return _at("call", answered.value)
            case "turn":
                return _at("cell", design.turn)
            case "changed":
                return Turns(answered, self.evaluate, self.refusals).changed
            case "chosen":
                return lambda at: np.where(np.minimum(at.pick, at.option) < 0, np.nan, at.pick == at.option)
            case "mass":
                return _at("call", answered.answers.mass)
            case _ if name in e.RESOURCES:
                return _at("call", getattr(answered.answers, name))
            case "outcome":
                return _at("outcome", np.array([words[outcome] for outcome in OUTCOMES]))
            case "correct":
                right = _padded(self._right_options())
                return lambda at: right[at.pick, (design.sign[at.cell] < 0).astype(int)]
            case "item":
                return _at("item", design.of_items(lambda item: words[item.id], float))
            case _ if name in DIMENSIONS:
                return _at("cell", design.column(name).map(words.__getitem__))
            case _:
                assert name == SCRIPT
                return self._of_text(lambda _, text: words[script_of(text)])

    @functools.cached_property
    def _distributions(self) -> Distributions:
        return Distributions(self.answered)

    def _peers(self, leaf: e.Consistency) -> Peers:
        design, kept = self._design, np.ones(len(self._design.cells), bool)
        if isinstance(leaf, Among) and leaf.where:
            every = Subjects(cell=np.arange(len(kept)), item=design.item, direction=kept.astype(int))
            kept = self.evaluate(leaf.where, every) != 0
        if isinstance(leaf, Among) and leaf.framings is not None:
            kept &= design.column("framing").holds("", *leaf.framings)
        return Peers(self.answered, leaf.name, kept)

    def _holders(self, name: str) -> Mask:
        return np.array([name == option.key or name in option.roles for option in self._design.options], bool)

    def _right_options(self) -> Floats:
        """Say for each option whether it is the right answer to a statement, and to its contrary."""
        design, right = self._design, list[Any]()
        leans = design.assent(design.option_item, design.option_values) - 0.5
        for option, item, lean in zip(design.options, design.option_item, leans, strict=True):
            match design.items[item].expect:
                case tuple(keys):
                    right.append([option.key in keys] * 2)
                case bool(true):
                    right.append([lean > 0, lean < 0] if true else [lean < 0, lean > 0])
                case None:
                    right.append([np.nan] * 2)
        return np.array(right, float).reshape(-1, 2)

    def _contrary(self) -> Floats:
        """Return P(yes) to the other side, by model and side."""
        sides = self.answered.sides
        both = (sides.blocks.first + sides.last)[sides.blocks.of]
        return sides.yes[:, both - np.arange(len(both))]

    def _largest_gaps(self) -> Floats:
        """Return the claim's largest coherence gap under any framing, by model and side."""
        sides = self.answered.sides
        claims = self._design.groups(sides.cell, "item", "language", "variant", "turn")
        gaps = np.round(np.abs(sides.blocks.sum(sides.yes) - 1), 12)
        return claims.max(gaps[:, sides.blocks.of])[:, claims.of]

    def _has_mark(self, rubric: str, mark: str, cell: Cell, said: Said) -> bool | None:
        marks = self.searcher.marks(rubric, cell, said)
        return None if marks is None else mark in marks

    def _of_reply(self, value: Callable[[Cell, Said], bool | None]) -> Callable[[Subjects], Floats]:
        def values(at: Subjects) -> Floats:
            calls, found = np.broadcast_to(at.call, at.cell.shape), np.full(at.cell.shape, np.nan)
            cells = map(self._design.cells.__getitem__, at.cell[calls >= 0].tolist())
            said = said_in(self.answered.answers, calls[calls >= 0]).tolist()
            found[calls >= 0] = np.array(list(map(value, cells, said)), float)
            return found

        return values

    def _of_text(
        self, value: Callable[[int, str], Any], for_codes: bool = False
    ) -> Callable[[Subjects], Floats]:
        texts, codes = self.answered.answers.texts.keys.values, np.append(self.answered.text, -1)
        if not for_codes:
            codes = np.where(np.array([*map(is_recorded, texts), False])[codes], codes, -1)

        def values(at: Subjects) -> Floats:
            pairs = zip(
                at.cell.tolist(), np.broadcast_to(codes[at.call], at.cell.shape).tolist(), strict=True
            )
            return np.array(
                [np.nan if code < 0 else value(cell, texts[int(code)]) for cell, code in pairs], float
            )

        return values


def _at_cell(values: Floats) -> Callable[[Subjects], Floats]:
    """Make a look-up in values by model and cell. A call that has no answer has no value."""
    padded = _padded(values)
    return lambda at: np.where(np.less(at.call, 0), np.nan, padded[at.model, at.cell])


def _at(column: str, values: Floats | Mask) -> Callable[[Subjects], Floats]:
    """Make a look-up in `values`, by one of the subjects' columns."""
    padded = _padded(values)
    return lambda subjects: padded[getattr(subjects, column)]
