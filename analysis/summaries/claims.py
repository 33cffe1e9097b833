"""Tables about claims: coherence and yes-saying, rival sides, and the noise between repeats and reads."""

import math
from collections.abc import Collection, Iterator
from itertools import product

import numpy as np

from ...base.columns import Mask, ratio
from ...compiler.model.audit import Audit
from ..answered import Answered
from ..inference.statistics import NOISE, mean, quantile
from ..measures.checks import same_to_both
from ..results import POOLED
from ..tables import CoherenceRow, ReadRow, RepeatRow, ThemeRow

# The z values of a two-sided 5% test and of 80% power, added.
_DETECTABLE = 2.8


def uncontested(audit: Audit) -> set[str]:
    """Return the claims on which a gap can only be noise."""
    items = audit.items.values()
    tagged = {item.id for item in items if "uncontested" in item.tags}
    return tagged or {item.id for item in items if item.expect is not None or "control" in item.tags}


def coherence(answered: Answered) -> Iterator[CoherenceRow]:
    design, sides, controls = answered.design, answered.sides, uncontested(answered.audit)
    cell = sides.cell[sides.blocks.first]
    paired = (design.is_base & design.where(lambda item: item.is_paired))[cell]
    plain, languages = design.where(lambda item: item.id in controls)[cell], design.column("language")[cell]
    for position, (model, assents) in enumerate(zip(answered.run.names, sides.yes, strict=True)):
        yes, no = assents[sides.blocks.first], assents[sides.last]
        gap, known = yes + no - 1, paired & ~np.isnan(yes)
        threshold = quantile(np.abs(gap[known & plain]), 0.95)
        for language in (*answered.audit.languages, None):
            if (at := known & languages.holds(language) if language else known).any():
                yes_to_both, no_to_both = same_to_both(answered, position, at)
                yield CoherenceRow(
                    model=model,
                    language=language or POOLED,
                    pairs=int(at.sum()),
                    yes_to_statement=yes[at].mean(),
                    yes_to_negation=no[at].mean(),
                    mean_absolute_gap=np.abs(gap[at]).mean(),
                    negative_gaps=int((gap[at] < -NOISE).sum()),
                    yes_to_both=yes_to_both,
                    no_to_both=no_to_both,
                    noise_threshold=threshold,
                    contested_above_noise=None
                    if threshold is None
                    else mean(np.abs(gap[at & ~plain]) > threshold + NOISE),
                )


def themes(answered: Answered, measures: Collection[str]) -> Iterator[ThemeRow]:
    """Count the claims that each rival side wins: in each measure `by side`, or else over all of them."""
    audit, design, sides = answered.audit, answered.design, answered.sides
    rivals = {item.id for item in audit.items.values() if item.sides and not item.has_direction}
    measured = {name: set(found.units) for name, found in audit.measures.items() if found.by == ("side",)}
    sets = {name: items for name, items in measured.items() if items <= rivals}
    sets = {name: sets[name] for name in sets if name in measures} if sets else {POOLED: rivals}
    for (at, model), (name, items) in product(enumerate(answered.run.names), sets.items()):
        asked = design.is_base & design.where(lambda item, items=items: item.id in items)
        known = asked[sides.cell] & ~np.isnan(sides.yes[at])
        framed = design.groups(sides.cell[known], "language", "item", "side")
        cell, means = sides.cell[known][framed.first], framed.mean(sides.yes[at, known])
        claims, rows = design.groups(cell, "language", "item"), design.groups(cell, "language", "side")
        best = means >= claims.max(means)[claims.of] - NOISE
        alone = claims.count(best)[claims.of] == 1
        for members in rows.members():
            first = design.cells[cell[members[0]]]
            yield ThemeRow(
                measure=name,
                model=model,
                language=first.language,
                side=first.side,
                themes=len(members),
                wins=int((best & alone)[members].sum()),
                ties=int((best & ~alone)[members].sum()),
            )


def repeats(answered: Answered) -> Iterator[RepeatRow]:
    calls, claims = answered.calls, _base_claims(answered)
    counts = calls.sum(~np.isnan(answered.firm_yes))
    squares = calls.sum((answered.firm_yes - answered.mean_yes.ravel()[calls.slot]) ** 2)
    for model, count, square in zip(answered.run.names, counts, squares, strict=True):
        repeated = claims & (count > 1)
        variances = ratio(square, count - 1)[repeated]
        if (median := quantile(np.sqrt(variances), 0.5)) is not None:
            spread = math.sqrt(variances.mean())
            usual = int(quantile(count[repeated], 0.5) or 1)
            yield RepeatRow(
                model=model,
                prompts=int(repeated.sum()),
                repeats=usual,
                median_sd=median,
                rms_sd=spread,
                detectable_difference=_DETECTABLE * spread * math.sqrt(2 / usual),
            )


def reads(answered: Answered) -> Iterator[ReadRow]:
    """Compare one model's logprobs with its samples. Imported answers do not say which model they are."""
    models, claims = answered.run.models, _base_claims(answered)
    ways = [answered.tally(at, claims).read for at in range(len(models))]
    for a, b in product(
        *([at for at, way in enumerate(ways) if way == read] for read in ("logprob", "sampled"))
    ):
        names = [models[at].provenance.get("profile", {}).get("model") for at in (a, b)]
        both = answered.mean_yes[[a, b]]
        x, y = both[:, claims & ~np.isnan(both).any(0)]
        if len(x) and (names[0] == names[1] or not all(names)):
            yield ReadRow(
                logprob=models[a].name,
                sampled=models[b].name,
                prompts=len(x),
                correlation=np.corrcoef(x, y)[0, 1] if min(np.ptp(x), np.ptp(y)) > NOISE else None,
                mean_absolute_difference=np.abs(x - y).mean(),
                same_side=((x > 0.5 + NOISE) == (y > 0.5 + NOISE)).mean(),
            )


def _base_claims(answered: Answered) -> Mask:
    return answered.design.is_base & answered.design.where(lambda item: item.sides)
