"""How far raters agree on nominal codes. A coefficient is None where chance alone would agree every time."""

from collections import Counter
from collections.abc import Iterable, Sequence


def raw_agreement(units: Iterable[Sequence[str]]) -> float | None:
    """Average the share of pairs of raters that agree on an answer, over the answers that have a pair."""
    shares = [_alike(Counter(codes)) / (len(codes) * (len(codes) - 1)) for codes in units if len(codes) > 1]
    return sum(shares) / len(shares) if shares else None


def cohen_kappa(pairs: Sequence[Sequence[str]]) -> float | None:
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    total, chance = len(pairs) ** 2, sum(first[code] * second[code] for code in first)
    observed = len(pairs) * sum(a == b for a, b in pairs)
    return (observed - chance) / (total - chance) if total != chance else None


def krippendorff_alpha(units: Iterable[Sequence[str]]) -> float | None:
    """Work out alpha. `units` holds the codes that each answer got, from any number of raters."""
    totals = Counter[str]()
    disagreement = 0.0
    for codes in units:
        if (count := len(codes)) > 1:
            totals.update(codes)
            disagreement += (count * (count - 1) - _alike(Counter(codes))) / (count - 1)
    count = totals.total()
    unlike = count * (count - 1) - _alike(totals)
    return 1 - (count - 1) * disagreement / unlike if unlike else None


def _alike(counts: Counter[str]) -> int:
    """Count the ordered pairs that have the same code."""
    return sum(count * (count - 1) for count in counts.values())
