"""A planned comparison, and the conditions that it sets against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from ...dsl.tree import Located

# What `compare ... across` means by these, whatever a variant is called. Any other name is a grouping: an
# attribute, or something else that `by` takes.
BUILT_IN_AXES = ("language", "model", "mirrors", "variant")

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Axis:
    """`a` minus `b`, for each pair of values of a dimension or a grouping."""

    across: str
    pairs: tuple[Pair, ...]


@dataclass(frozen=True, slots=True)
class Predictor:
    """In a regression: a variant, an attribute or the language."""

    name: str
    # The reference, and then the others. An attribute that is read as a number has none.
    values: tuple[str, ...] = ()
    # For a number: the step to which its slope refers.
    per: float | None = None


# A column of a regression: the product of some predictors, each at one value ("" for a number).
Coefficient = tuple[tuple[Predictor, str], ...]


@dataclass(frozen=True, slots=True)
class Comparison(Located):
    """Against the number `against`; `a` minus `b` for each pair along `across`; or a regression on `terms`.

    Model pairs are `reference` against `each`, or none for every two models, because a spec never names a
    model.
    """

    measure: str
    against: float | None = None
    across: str | None = None
    pairs: tuple[Pair, ...] = ()
    # For an interaction: the difference is itself compared along this.
    second: Axis | None = None
    # A variant, a grouping or `language`, and the value at which it is held.
    at: tuple[Pair, ...] = ()
    # Variants, or `language`, over which each unit is averaged.
    pool: tuple[str, ...] = ()
    # Makes it a test that the difference is smaller than this.
    margin: float | None = None
    terms: tuple[tuple[Predictor, ...], ...] = ()

    @property
    def axes(self) -> list[Axis]:
        first = [Axis(self.across, self.pairs)] if self.across else []
        return first + ([self.second] if self.second else [])

    @property
    def predictors(self) -> list[Predictor]:
        return list(dict.fromkeys(predictor for term in self.terms for predictor in term))

    @property
    def varied(self) -> list[str]:
        return [*(axis.across for axis in self.axes), *(one.name for one in self.predictors)]

    @property
    def names(self) -> list[str]:
        """All that it varies, holds or pools."""
        return [*self.varied, *(name for name, _ in self.at), *self.pool]

    @property
    def coefficients(self) -> list[Coefficient]:
        return [
            tuple(zip(term, values, strict=True))
            for term in self.terms
            for values in product(*(predictor.values[1:] or ("",) for predictor in term))
        ]


def corners(axes: Sequence[Axis], pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """Yield the one, two or four conditions of a test, given a pair for each axis. The last runs fastest."""
    for values in product(*pairs):
        yield [(axis.across, value) for axis, value in zip(axes, values, strict=True)]
