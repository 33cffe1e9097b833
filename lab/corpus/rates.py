"""Rates and ratios of documents, with intervals over parts: neighbours in a crawl are not independent."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np

from ...analysis.inference.estimates import Estimate, estimate
from ...analysis.inference.samples import IntervalMethod, Sample, Statistic
from ...base.columns import Floats
from ...base.scripts import SCRIPTS
from .counting import Counts
from .intervals import estimate_share, wilson

ALL = "all"
# A rate of fewer documents is not shown. They still count in the totals and the odds ratio.
FEWEST_DOCUMENTS = 30
COMPARED = ("simplified", "traditional")
Mentions = Literal["any", "unquoted"]


@dataclass(frozen=True)
class Rate:
    signal: str
    mentions: Mentions
    script: str
    domain: str
    count: int
    documents: int
    rate: float | None
    low: float | None
    high: float | None
    clusters: int
    method: str
    # As if the documents were independent.
    wilson: tuple[float, float] | None


@dataclass(frozen=True)
class Ratio:
    """Simplified over Traditional. The odds ratio is Mantel and Haenszel's, within domains."""

    signal: str
    mentions: Mentions
    kind: Literal["rate ratio", "odds ratio"]
    estimate: float | None
    low: float | None
    high: float | None
    clusters: int
    method: str


class DocumentCounts:
    """Documents by part, script and domain: all of them, and those with each signal."""

    def __init__(self, parts: int, signals: Sequence[str], domains: Sequence[str]) -> None:
        self._signals, self._domains = list(signals), list(domains)
        self.documents = np.zeros((parts, len(SCRIPTS), len(domains)), np.int64)
        # By signal, then any mention or an unquoted one.
        self._hits = np.zeros((len(signals), 2, *self.documents.shape), np.int32)

    def add(self, part: int, counts: Counts) -> None:
        for key, count in counts.cells.items():
            at = part, SCRIPTS.index(key.script), self._domains.index(key.domain)
            if key.signal is None:
                self.documents[at] += count
            else:
                any_mention, unquoted = self._hits[self._signals.index(key.signal)]
                any_mention[at] += count
                if key.unquoted:
                    unquoted[at] += count

    def rates(self, method: IntervalMethod | None) -> Iterator[Rate]:
        scripts = {ALL: slice(None)} | {name: slice(at, at + 1) for at, name in enumerate(SCRIPTS)}
        domains = {ALL: slice(None)}
        if len(self._domains) > 1:
            domains |= {name: slice(at, at + 1) for at, name in enumerate(self._domains)}
        for signal, mentions, hits in self._each():
            for script in (ALL, *COMPARED, "none"):
                for domain, within in domains.items():
                    pair = np.stack(
                        [one[:, scripts[script], within].sum((1, 2)) for one in (hits, self.documents)], 1
                    )
                    count, documents = pair.sum(0).tolist()
                    if documents >= FEWEST_DOCUMENTS:
                        found = estimate_share(_sample(pair, _share), method)
                        plain = wilson(count / documents, documents)
                    else:
                        found = Estimate(None, None, None, int(pair.any(1).sum()), "too few documents")
                        plain = None
                    if documents:
                        figures = astuple(found)
                        yield Rate(signal, mentions, script, domain, count, documents, *figures, wilson=plain)

    def ratios(self, method: IntervalMethod | None) -> Iterator[Ratio]:
        compared = [SCRIPTS.index(script) for script in COMPARED]
        documents = self.documents[:, compared]
        if documents.sum((0, 2)).min() < FEWEST_DOCUMENTS:
            return
        for signal, mentions, hits in self._each():
            cells = np.stack([hits[:, compared], documents - hits[:, compared]], 2).reshape(
                len(documents), -1
            )
            yield Ratio(signal, mentions, "rate ratio", *astuple(_ratio(cells, _rate_ratio, method)))
            yield Ratio(signal, mentions, "odds ratio", *astuple(_ratio(cells, _mantel_haenszel, method)))

    def _each(self) -> Iterator[tuple[str, Mentions, np.ndarray]]:
        for signal, both in zip(self._signals, self._hits, strict=True):
            yield signal, "any", both[0]
            yield signal, "unquoted", both[1]


def _share(totals: Floats) -> Floats:
    return totals[..., 0] / totals[..., 1]


def _cells(totals: Floats) -> Floats:
    """a, b, c and d for each domain: Simplified with and without the signal, then Traditional."""
    return np.moveaxis(totals.reshape(*totals.shape[:-1], 4, -1), -2, 0)


def _rate_ratio(totals: Floats) -> Floats:
    a, b, c, d = _cells(totals).sum(-1)
    return a / (a + b) / (c / (c + d))


def _mantel_haenszel(totals: Floats) -> Floats:
    a, b, c, d = _cells(totals)
    n = np.maximum(a + b + c + d, 1)
    return (a * d / n).sum(-1) / (b * c / n).sum(-1)


def _ratio(cells: np.ndarray, ratio: Callable[[Floats], Floats], method: IntervalMethod | None) -> Estimate:
    """The jackknife works on the logarithm, whose spread is even on both sides."""
    plain = estimate(_sample(cells, ratio), method)
    if method == "bootstrap":
        return plain
    logged = estimate(_sample(cells, lambda totals: np.log(ratio(totals))), method)
    low, high = (None if end is None else math.exp(min(end, 700)) for end in (logged.low, logged.high))
    return replace(plain, low=low, high=high, method=logged.method if low is None else "log jackknife")


def _sample(counts: np.ndarray, function: Callable[[Floats], Floats]) -> Sample:
    return Sample(Statistic(function), counts[counts.any(1)].astype(float))
