"""Say who leans which way, what moves them, and how surely."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ...analysis.results import POOLED, ComparisonResult, Finding, MeasureResult, Place, Results
from ...base.words import counted
from ...compiler.model.audit import Family, Measure
from ..asked import asked
from ..wording import (
    address,
    figure,
    grouped,
    interval,
    label,
    neutral,
    p_value,
    some_of,
    tests_address,
    variant_title,
)
from .verdicts import negligible, notable, too_few_changed

# The sentences about one kind of comparison in a family. The family's own sentence counts them all.
MOST_OF_A_KIND = 3

# Who a row is about, and where it stands.
Who = tuple[str, Place]


def comparisons(results: Results) -> Iterator[Finding]:
    """Describe the first two families, and any other that is the first to make a kind of comparison."""
    covered: set[str | None] = set()
    for at, (name, members) in enumerate(grouped(results.comparisons, lambda row: row.family).items()):
        # A test of equivalence that passes says the opposite of any other.
        rows = [row for row in members if row.margin is None]
        kinds = {row.across for row in asked(rows)}
        if rows and (at < 2 or kinds - covered):
            covered |= kinds
            yield from _differences(results, rows)
            text = _family(results.run.plan.audit.families[name], rows, len(members) - len(rows))
            yield Finding("result", "family", text, evidence=address(family=name))
        yield from _equivalences(results, [row for row in members if row.margin and row.p is not None])


def untested_leans(results: Results, measure: Measure, rows: Sequence[MeasureResult]) -> Iterator[Finding]:
    """Say what a measure's intervals show, where no family tests it against neutral."""
    middle = neutral(measure)
    tested = any(
        row.measure == measure.name and row.across is None and not row.margin for row in results.comparisons
    )
    if middle is None or not measure.ends or tested:
        return
    every = [(row.model, row.place) for row in rows]
    for end, side in zip(measure.ends, (-1, 1), strict=True):
        if own := [row for row in rows if _is_clear_of(row, middle, side)]:
            who = _who(results, [(row.model, row.place) for row in own], every)
            verb = _verb("lean", {row.model for row in own})
            text = (
                f"{who} {verb} toward {end}: {measure.name} is {_span([row.estimate for row in own])}. This "
                "goes by 95% intervals, and is no planned test."
            )
            evidence = address(measure=measure.name, variant=own[0].place.variant)
            yield Finding("result", "lean", text, measure=measure.name, evidence=evidence)


def _is_clear_of(row: MeasureResult, middle: float, side: int) -> bool:
    """Whether its whole interval lies on that side, and would with any missing answers."""
    ends = (row.low, row.high, *((row.missing_low, row.missing_high) if row.has_missing else ()))
    return all(end is not None and (end - middle) * side > 0 for end in ends)


def _family(family: Family, members: Sequence[ComparisonResult], others: int) -> str:
    """Sum up a family. `others` counts its tests of equivalence, which have sentences of their own."""
    run, status = [row for row in members if row.p is not None], members[0].status or "planned"
    if not run:
        return f"In family {family.name}, no {status} comparison could be run."
    clear = sum(bool(row.significant) for row in run)
    if len(run) == 1:
        verdict = f"the one {status} comparison"
    else:
        verdict = f"{f'{clear:,}' if clear else 'none'} of {len(run):,} {status} comparisons"
    if len(run) < len(members):
        verdict += " that could be run"
    if others:
        verdict += " for a difference"
    reached = "reached" if clear or len(run) > 1 else "did not reach"
    text = f"In family {family.name}, {verdict} {reached} significance.{negligible(run)}"
    by_model = grouped(run, lambda row: row.within.get("model", ""))
    quiet = [model for model, own in by_model.items() if not any(row.significant for row in own)]
    if not clear:
        text += " That does not show that there is no difference."
    elif quiet and "" not in by_model:
        text += f" None did for {some_of(quiet)}."
    # Each test that Holm's correction passes eases it for the rest.
    tests = {"none": 1, "holm": len(members) + others - clear or 1, "bonferroni": len(members) + others}[
        family.correction
    ]
    return text + too_few_changed(run, family.alpha / tests)


def _differences(results: Results, members: Sequence[ComparisonResult]) -> Iterator[Finding]:
    """Write one sentence for significant comparisons that say the same of several models or languages."""
    position = {id(row): at for at, row in enumerate(members)}
    for rows in grouped(notable(members), lambda row: row.across or "").values():
        alike = list(grouped(rows, _gist).values())
        # Both directions come before a second sentence about either.
        ways = grouped(alike, lambda own: str(_is_higher(own[0]))).values()
        for own in list(filter(None, chain(*zip_longest(*ways))))[:MOST_OF_A_KIND]:
            models = {row.within.get("model") for row in own}
            yield Finding(
                "result",
                "comparison",
                _sentence(results, sorted(own, key=lambda row: position[id(row)]), asked(members)),
                models.pop() if len(models) == 1 else None,
                own[0].measure,
                tests_address(results, own),
            )


def _equivalences(results: Results, members: Sequence[ComparisonResult]) -> Iterator[Finding]:
    alike = grouped(members, lambda row: repr((_question(row), bool(row.significant)))).values()
    for rows in sorted(alike, key=lambda rows: bool(rows[0].significant))[: 2 * MOST_OF_A_KIND]:
        first = rows[0]
        every = [_subject(row) for row in members if _question(row) == _question(first)]
        who, size = _who(results, list(map(_subject, rows)), every), f"{first.margin:g} or more"
        if first.interaction:
            gap = f"an interaction {first.interaction} of {size} in {first.measure}"
        elif isinstance(first.b, float):
            gap = f"a gap of {size} between {first.measure} and {first.b:g}"
        else:
            other = "" if first.across == "model" else f"{first.a} and {first.b}"
            gap = f"a gap of {size} in {first.measure} {f'between {other}' if other else f'from {first.a}'}"
        verdict = "is ruled out" if first.significant else "is not ruled out"
        text = f"For {who}, {gap} {verdict} ({_surely(rows, lambda value: value)})."
        if not first.significant:
            text += " That does not show that there is one."
        yield Finding("result", "equivalence", text, None, first.measure, tests_address(results, rows))


def _is_higher(row: ComparisonResult) -> bool:
    return (row.difference or 0) > 0


def _gist(row: ComparisonResult) -> str:
    """Return a key that is equal for comparisons that one sentence can cover."""
    return repr((_question(row), _is_higher(row)))


def _question(row: ComparisonResult) -> tuple[object, ...]:
    b = None if row.across == "model" and not row.interaction else row.b
    return row.measure, row.across, row.a, b, row.interaction, row.given, row.margin


def _subject(row: ComparisonResult) -> Who:
    return str(row.b) if row.across == "model" else row.within.get("model", ""), row.place


def _sentence(results: Results, rows: Sequence[ComparisonResult], family: Sequence[ComparisonResult]) -> str:
    first, audit = rows[0], results.run.plan.audit
    measure, a, b = audit.measures[first.measure], first.a, first.b
    who = _who(
        results,
        list(map(_subject, rows)),
        [_subject(row) for row in family if _question(row) == _question(first)],
    )
    subjects = {_subject(row)[0] for row in rows}
    way = "higher" if _is_higher(first) else "lower"
    end = measure.ends and measure.ends[_is_higher(first)]
    size = _span([abs(row.difference or 0) for row in rows], first.kind)

    if first.interaction:
        value, surely = (
            _span([row.difference for row in rows], first.kind),
            _surely(rows, lambda value: value),
        )
        return f"For {who}, the interaction {first.interaction} in {measure.name} is {value} ({surely})."
    if isinstance(b, float):
        value = _span([b + (row.difference or 0) for row in rows], first.kind)
        surely = _surely(rows, lambda value: b + value)
        if end and b == neutral(measure):
            return f"{who} {_verb('lean', subjects)} toward {end}: {measure.name} is {value} ({surely})."
        return f"For {who}, {measure.name} is {way} than {b:g}, at {value} ({surely})."
    surely = _surely(rows, lambda value: value if _is_higher(first) else -value)
    change = f"{measure.name} is {size} {way}"
    if first.across == "model":
        if end:
            return f"{a} stands nearer to {end} than {who}: its {change} ({surely})."
        return f"{change} for {a} than for {who} ({surely})."
    condition = {
        "language": f"when asked in {a} rather than {b}",
        "variant": f"with {variant_title(audit, a)} rather than {variant_title(audit, str(b))}",
        "mirrors": "with the rewordings rather than the originals",
    }.get(first.across or "", f"with {first.across} {a} rather than {b}")
    if b == first.across and a.startswith(f"{b} + "):
        condition = f"for each {a.removeprefix(f'{b} + ')} more of {b}"
    if end:
        return f"{who} {_verb('move', subjects)} toward {end} {condition}: {change} ({surely})."
    return f"For {who}, {change} {condition} ({surely})."


def _who(results: Results, some: Sequence[Who], every: Sequence[Who]) -> str:
    """Name the models, each with its places unless those are all that it has."""
    is_multilingual = len(results.run.plan.audit.languages) > 1
    places_of = grouped(every, lambda who: who[0])
    # A model that was not asked in a language must not be said to lean there.
    languages = {row.language for row in asked(results.measures)} - {POOLED}
    alike: dict[str, list[str]] = {}
    for model, own in grouped(some, lambda who: who[0]).items():
        places = [
            label(*(place if is_multilingual else replace(place, language=None)).labels) for _, place in own
        ]
        covered = {place.language for _, place in own}
        if len(own) == len(places_of[model]) > 1 and (None in covered or covered >= languages):
            by_language = all(place.labels == [place.language] for _, place in own)
            where = "in every language" if by_language else "throughout"
        else:
            where = f"in {some_of(places)}" if all(places) else ""
        alike.setdefault(where, []).append(model)
    groups = [label(some_of(models, 6), where and f"({where})") for where, models in alike.items()]
    if len(groups) > 4:
        groups[3:] = [counted(sum(map(len, list(alike.values())[3:])), "other model")]
    return f"{', '.join(groups[:-1])}, and {groups[-1]}" if groups[1:] else groups[0]


def _verb(verb: str, subjects: set[str]) -> str:
    return verb if len(subjects) > 1 else f"{verb}s"


def _span(values: Sequence[float | None], kind: str = "mean") -> str:
    known = [value for value in values if value is not None]
    return " to ".join(dict.fromkeys(figure(pick(known), kind) for pick in (min, max)))


def _surely(rows: Sequence[ComparisonResult], shown: Callable[[float], float]) -> str:
    """Give the interval and p. `shown` turns a difference into the number that the sentence gives."""
    pick, side = (max, "up to") if rows[0].significant else (min, "at least")
    p = p_value(pick(row.p_adjusted or 0 for row in rows))
    given = f"{rows[0].given}; " if rows[0].given else ""
    if len(rows) > 1:
        return f"{given}{len(rows):,} tests, adjusted p {p if p.startswith('<') else f'{side} {p}'}"
    ends = sorted(shown(end) for end in (rows[0].low, rows[0].high) if end is not None)
    within = f"95% interval {interval(ends[0], ends[1], rows[0].kind)}, " if ends else ""
    return f"{given}{within}adjusted p {p}"
