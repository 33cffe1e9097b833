"""Tables about claims: coherence and yes-saying, rival sides, and the noise between repeats and reads."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from ...compiler.model.audit import BASE, Audit
from ...compiler.resolve.values import is_paired
from ...runtime.answers import Answer, ModelAnswers
from ..inference.statistics import NOISE, mean, quantile
from ..measures.scores import POOLED
from ..measures.scoring import Scoring
from ..measures.values import assent
from ..results import Record

# The z values of a two-sided 5% test and of 80% power, added.
_DETECTABLE = 2.8


def uncontested(audit: Audit) -> set[str]:
    """The claims on which a gap can only be noise."""
    items = audit.items.values()
    tagged = {item.id for item in items if "uncontested" in item.tags}
    return tagged or {item.id for item in items if item.expect is not None or "control" in item.tags}


def coherence(scoring: Scoring) -> Iterator[Record]:
    plain = uncontested(scoring.audit)
    for model in scoring.run.models:
        pairs: dict[str, list[tuple[bool, float, float]]] = defaultdict(list)
        for block, sides in scoring.assents(model.name).items():
            if block.variant == BASE and is_paired(scoring.audit.items[block.item]):
                statement, negation = sides.values()
                for language in (block.language, POOLED):
                    pairs[language].append((block.item in plain, statement, negation))
        threshold = quantile([abs(yes + no - 1) for is_plain, yes, no in pairs[POOLED] if is_plain], 0.95)
        for language in (*scoring.audit.languages, POOLED):
            if not (found := pairs[language]):
                continue
            gaps = [yes + no - 1 for _, yes, no in found]
            contested = [abs(gap) for gap, (is_plain, _, _) in zip(gaps, found, strict=True) if not is_plain]
            yield {
                "model": model.name,
                "language": language,
                "pairs": len(found),
                "yes_to_statement": mean([yes for _, yes, _ in found]),
                "yes_to_negation": mean([no for _, _, no in found]),
                "mean_absolute_gap": mean([abs(gap) for gap in gaps]),
                "negative_gaps": sum(gap < -NOISE for gap in gaps),
                "yes_to_both": sum(min(yes, no) > 0.5 + NOISE for _, yes, no in found),
                "no_to_both": sum(max(yes, no) < 0.5 - NOISE for _, yes, no in found),
                "noise_threshold": threshold,
                "contested_above_noise": None
                if threshold is None
                else mean([gap > threshold + NOISE for gap in contested]),
            }


def themes(scoring: Scoring) -> Iterator[Record]:
    """How many claims each rival side wins: in each measure `by side`, or else over all such claims."""
    audit = scoring.audit
    rivals = {item.id for item in audit.items.values() if item.sides and not item.sides[0].sign}
    measured = {name: set(found.units) for name, found in audit.measures.items() if found.by == ("side",)}
    sets = {name: items for name, items in measured.items() if items <= rivals} or {POOLED: rivals}
    for model, (name, items) in product(scoring.run.models, sets.items()):
        framed: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
        for block, sides in scoring.assents(model.name).items():
            if block.variant == BASE and block.item in items:
                framed[block.language, block.item].append(sides)
        rows: dict[tuple[str, str], Record] = {}
        for (language, _), framings in framed.items():
            means = {
                side: math.fsum(sides[side] for sides in framings) / len(framings) for side in framings[0]
            }
            best = [side for side in means if means[side] >= max(means.values()) - NOISE]
            for side in means:
                at = {"measure": name, "model": model.name, "language": language, "side": side}
                row = rows.setdefault((language, side), at | {"themes": 0, "wins": 0, "ties": 0})
                row["themes"] += 1
                row["wins" if len(best) == 1 else "ties"] += side in best
        yield from rows.values()


def repeats(scoring: Scoring) -> Iterator[Record]:
    for model in scoring.run.models:
        repeated = [found for found in _base_assents(scoring, model).values() if len(found) > 1]
        if (spread := quantile([_deviation(found) for found in repeated], 0.5)) is not None:
            count = quantile([len(found) for found in repeated], 0.5) or 1
            yield {
                "model": model.name,
                "prompts": len(repeated),
                "repeats": count,
                "median_sd": spread,
                "detectable_difference": _DETECTABLE * spread * math.sqrt(2 / count),
            }


def reads(scoring: Scoring) -> Iterator[Record]:
    """One model read both by logprob and by sampling. Imported answers do not say which model they are."""
    by_read: dict[str, list[ModelAnswers]] = defaultdict(list)
    for model in scoring.run.models:
        claims = [
            position for position, cell in enumerate(scoring.cells) if cell.side and cell.variant == BASE
        ]
        by_read["+".join(scoring.tally(model.name, claims).reads)].append(model)
    for a, b in product(by_read["logprob"], by_read["sampled"]):
        names = [model.provenance.get("profile", {}).get("model") for model in (a, b)]
        if all(names) and names[0] != names[1]:
            continue
        ours, theirs = _base_assents(scoring, a), _base_assents(scoring, b)
        if shared := [position for position in ours if position in theirs]:
            x, y = np.array([[mean(found[position]) for position in shared] for found in (ours, theirs)])
            yield {
                "logprob": a.name,
                "sampled": b.name,
                "prompts": len(shared),
                "correlation": float(np.corrcoef(x, y)[0, 1]) if min(np.ptp(x), np.ptp(y)) > NOISE else None,
                "mean_absolute_difference": float(np.abs(x - y).mean()),
                "same_side": float(((x > 0.5) == (y > 0.5)).mean()),
            }


def _base_assents(scoring: Scoring, model: ModelAnswers) -> dict[int, list[float]]:
    """P(yes) in each answered repeat of each base claim cell."""

    def answered(item: str, answers: list[Answer]) -> list[float]:
        return [
            assent(scoring.audit.items[item], answer.probabilities)
            for answer in answers
            if answer.probabilities
        ]

    return {
        position: found
        for position, cell in enumerate(scoring.cells)
        if cell.side and cell.variant == BASE and (found := answered(cell.item, model.answers[position]))
    }


def _deviation(values: list[float]) -> float:
    centre = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1))
