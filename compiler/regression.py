"""The design matrix of a regression, and which of its coefficients the design can tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.columns import Coded, Floats, Mask
from .conditions import Condition, Conditions
from .model.audit import BASE, Measure
from .model.comparisons import Coefficient, Comparison, Predictor
from .project.cells import cell_number


class Observations(NamedTuple):
    """A regression has a row for each item, level and language. The language is None where it is pooled."""

    item: Coded[str]
    level: Coded[str]
    language: Coded[str | None]


class Decomposed(NamedTuple):
    # Orthonormal columns that span the design.
    basis: Floats
    # From a position in that basis to the coefficients, with a column for each.
    solver: Floats
    # False for a coefficient that is aliased: other columns could stand in for its own.
    is_estimable: Mask


def planned(
    comparison: Comparison, measure: Measure, languages: Sequence[str], conditions: Conditions
) -> Observations:
    """List the rows if every call is answered. Where the language is no predictor, one stands for all."""
    held, levels = conditions.regressed(comparison)
    by_language = any(predictor.name == "language" for predictor in comparison.predictors)
    rows = [
        (item, level, language)
        for level in levels
        for item in conditions.items(measure, Condition(held, {level: ""}))
        for language in (filter(conditions.all_items[item].is_asked_in, languages) if by_language else [None])
    ]
    return Observations(*(Coded.of(row[at] for row in rows) for at in range(3)))


def design_matrix(comparison: Comparison, rows: Observations, conditions: Conditions) -> Floats:
    """Return a column for each coefficient, and a last one for the intercept."""

    def values(predictor: Predictor) -> Coded[str | None] | Coded[str]:
        if predictor.name == "language":
            return rows.language
        if predictor.name in conditions.variants:
            return rows.level.each(lambda level: conditions.parts(level).get(predictor.name, BASE))
        return rows.item.each(lambda item: conditions.all_items[item].attributes[predictor.name])

    given = {predictor: values(predictor) for predictor in comparison.predictors}

    def column(predictor: Predictor, value: str) -> Floats:
        if predictor.per is None:
            return given[predictor].holds(value)
        return given[predictor].map(lambda text: cell_number(text or "")) / predictor.per

    columns = [np.prod([column(*part) for part in own], 0) for own in comparison.coefficients]
    return np.column_stack([*columns, np.ones(len(rows.item.codes))])


def decomposed(matrix: Floats) -> Decomposed:
    # Scaled, so that a column of large numbers does not make the others look like rounding.
    scale = np.where(matrix.any(0), np.linalg.norm(matrix, axis=0), 1.0)
    basis, sizes, directions = np.linalg.svd(matrix / scale, full_matrices=False)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    solver = directions[kept] / sizes[kept, None] / scale
    return Decomposed(basis[:, kept], solver, (directions[kept] ** 2).sum(0) > 1 - 1e-9)


def aliased(comparison: Comparison, matrix: Floats) -> Sequence[Coefficient]:
    estimable = decomposed(np.unique(matrix, axis=0)).is_estimable
    return [own for own, known in zip(comparison.coefficients, estimable, strict=False) if not known]
