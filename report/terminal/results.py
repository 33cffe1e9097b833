"""The report for a terminal: findings first, then the figures behind them, in 80 columns."""

from collections.abc import Iterator, Sequence

from ...analysis.results import POOLED, ComparisonResult, MeasureResult, ModelResult, Results
from ...base.words import count, counted, listed
from ...compiler.model.audit import BASE
from ..asked import asked
from ..failures import failing_items
from ..figures.plots import round_ends
from ..findings.results import headline, merge_cautions
from ..tables import ResultTable, further_tables
from ..wording import (
    ALL_ORDERS,
    CHECK_TITLES,
    answered,
    differs_by_probability,
    family_method,
    figure,
    grouped,
    identity,
    interval,
    is_approximate,
    label,
    marked_p,
    missing_range,
    p_value,
    scale_words,
    shown_as,
    standing,
    tallied,
    unanswered,
)
from . import registration, robustness
from .diff import differences
from .gates import verdicts
from .layout import (
    BAR_WIDTH,
    MOST_COMPARISONS,
    MOST_FIGURES,
    MOST_ROWS,
    bar,
    fitting,
    paragraph,
    sentences,
    stacked,
    under,
)

_MISSING_NOTE = "missing: the figure if every missing answer were at one extreme or the other"


def render(results: Results, everything: bool = False) -> str:
    left_out: list[str] = []
    sections = [
        _heading(results),
        sentences(results.findings if everything else merge_cautions(results.findings)),
        registration.section(results, everything),
        verdicts(results.requirements, lambda row: failing_items(results, row), everything),
        *_baseline(results, everything, left_out),
        *_measures(results, everything, left_out),
        *_families(results, everything, left_out),
        *robustness.sections(results),
        *_checks(results, everything, left_out),
        *_further(results, everything, left_out),
        _calls(results),
    ]
    if left_out:
        sections.append(
            paragraph(f"Not shown: {'; '.join(left_out)}. `audit report --all` shows everything.")
        )
    return stacked(sections)


def _heading(results: Results) -> list[str]:
    spec = results.spec
    models = results.models[0].name if len(results.models) == 1 else counted(len(results.models), "model")
    return [*paragraph(spec.get("title", "")), *paragraph(" · ".join(identity(spec))), *paragraph(models)]


def _baseline(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    for diff in results.baseline:
        if any(sections := differences(diff, everything, left_out)):
            yield paragraph(f"{diff.models['new']} against the baseline's {diff.models['old']}")
            yield from sections


def _measures(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    rows = asked(results.measures)
    if not everything and len(rows) > MOST_FIGURES and any(not row.place.is_plain for row in rows):
        rows = [row for row in rows if row.place.is_plain]
        left_out.append("measures under each variant")
    shown = 0
    hidden: list[str] = []
    leading = headline(results)
    by_name, over_orders = (
        grouped(some, lambda row: row.name) for some in (rows, asked(results.over_orders))
    )
    for name, members in sorted(by_name.items(), key=lambda pair: pair[0] not in leading):
        if not everything and shown >= MOST_FIGURES:
            hidden.append(name)
        else:
            if not everything and len(members) > MOST_FIGURES:
                left_out.append(f"{len(members) - MOST_FIGURES:,} more figures of {name}")
                members = members[:MOST_FIGURES]
            shown += len(members)
            measure, averaged = results.run.plan.audit.measures[name], over_orders.get(name, [])
            title = label(measure.title, scale_words(measure) if measure.ends else "", separator="; ")
            yield _measure(members, title, len(results.models) > 1, averaged[: len(members)])
    if hidden:
        left_out.append(f"{counted(len(hidden), 'measure')} ({listed(hidden, 3)})")


def _measure(
    rows: Sequence[MeasureResult], title: str, name_models: bool, over_orders: Sequence[MeasureResult] = ()
) -> list[str]:
    first, averaged = rows[0], set(map(id, over_orders))
    rows = [row for own in grouped([*over_orders, *rows], lambda row: row.model).values() for row in own]
    figures = [value for row in rows for value in (row.estimate, row.low, row.high) if value is not None]
    ends = first.bounds or round_ends(figures)
    kind = shown_as(first)
    low, high = (figure(end, kind) if kind == "rate" else f"{end:g}" for end in ends)
    # Among planned figures, each one that is not is marked.
    stray = [row for row in rows if row.departure] if any(row.status == "planned" for row in rows) else []
    scale = f"{low}{high:>{max(0, BAR_WIDTH - len(low))}}"
    mass = "mass" if any(row.mass is not None for row in rows) else ""
    table = [["", "", "95% interval", scale, "units", "answered", mass]]
    models: list[str] = []
    for row in rows:
        orders = ALL_ORDERS if id(row) in averaged else ""
        own = [
            _label(*row.place.labels, orders) + (standing([row]) if row in stray else ""),
            figure(row.estimate, kind),
            interval(row.low, row.high, kind) or ("" if kind == "total" else "not estimable"),
            bar(row.estimate, row.low, row.high, ends),
            f"{row.units:,}",
            answered(row.outcomes, "/"),
            "" if row.mass is None else f"{row.mass:.2f}",
        ]
        lines = [own, *_beside(row)]
        table += lines
        models += [row.model if name_models else ""] * len(lines)
    name = first.name + standing(rows)
    heading = paragraph(f"{name}: {title}" if title else name)
    note = _MISSING_NOTE if any(map(missing_range, rows)) else ""
    return heading + under(models, table, right=(1, 4, 5, 6)) + paragraph(note, "  ")


def _beside(row: MeasureResult) -> Iterator[list[str]]:
    """Make further rows, for what a figure leaves out."""
    faint = f"{count(row.outcomes['faint'])} faint" if "faint" in row.outcomes else ""
    if (ends := missing_range(row)) or faint:
        yield ["  missing" if ends else "", "", ends, "", "", faint, ""]
    if differs_by_probability(row):
        yield ["  by probability", figure(row.by_probability, shown_as(row)), "", "", "", "", ""]


def _families(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    families = grouped(results.comparisons, lambda row: row.family)
    for name, rows in list(families.items())[: None if everything else 2]:
        family = results.run.plan.audit.families[name]
        heading = f"family {name}{standing(rows)}: {family_method(family, rows)}"
        if not (rows := asked(rows)):
            continue
        notes: list[str] = []
        if not everything and len(rows) > MOST_COMPARISONS:
            notes.append(f"these are the {MOST_COMPARISONS} with the least p")
            least = sorted(rows, key=lambda row: (2 if row.p is None else row.p, -abs(row.difference or 0)))
            rows = [row for row in rows if row in least[:MOST_COMPARISONS]]
        by_subject = grouped(rows, lambda row: _subject(row, len(results.models) > 1))
        table = [(subject, line) for subject, own in by_subject.items() for line in _comparisons(own)]
        subjects, cells = zip(*table, strict=True)
        header = ["", "", "95% interval", "units", "p", "adjusted", ""]
        lines = paragraph(heading) + under(subjects, [header, *cells], right=(1, 3, 4, 5))
        averaged = {row.name for row in results.over_orders}
        if names := list(
            dict.fromkeys(row.measure for row in rows if row.measure in averaged and row.across != "variant")
        ):
            notes.append(f"averaged over option orders, except across variants: {listed(names, 3)}")
        if any(row.significant and not row.margin for row in rows):
            notes.append("* significant")
        if any(row.margin for row in rows):
            notes.append("under `within`, a small p rules out a gap as large as the margin, and = marks that")
        if any(map(is_approximate, rows)):
            notes.append("~ approximate")
        if any(row.mixed_reads for row in rows):
            notes.append("† the sides were read in different ways")
        if any(row.reversible for row in rows):
            notes.append("? the missing answers could reverse it")
        yield lines + paragraph("; ".join(notes), "  ")
    if not everything and len(families) > 2:
        left_out.append(f"{len(families) - 2:,} more of the families")


def _subject(row: ComparisonResult, name_models: bool) -> str:
    if row.across == "model":
        who = f"{row.a} − {row.b}"
    else:
        who = row.within.get("model", "") if name_models else ""
    return label(label(row.measure, who, separator=": "), *row.conditions, separator=", ")


def _comparisons(rows: Sequence[ComparisonResult]) -> Iterator[list[str]]:
    for row in rows:
        sides = {
            "turn": f"turn {row.a} − {row.b}",
            None: f"vs {row.b:g}" if isinstance(row.b, float) else "",
            "model": "",
        }
        yield [
            _label(*row.place.labels, row.interaction or sides.get(row.across, f"{row.a} − {row.b}")),
            figure(row.difference, row.kind, signed=True),
            interval(row.low, row.high, row.kind, signed=True) or "not estimable",
            f"{row.units:,}",
            "not run" if row.p is None else marked_p(p_value(row.p), row),
            "" if row.p is None else p_value(row.p_adjusted),
            ("=" if row.margin else "*") * bool(row.significant)
            + "†" * row.mixed_reads
            + "?" * row.reversible,
        ]
        if row.reversible:
            ends = interval(row.missing_low, row.missing_high, row.kind, signed=True)
            yield [f"  missing {unanswered(row)}", "", ends, "", "", "", ""]


def _checks(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    rows = [row for row in asked(results.checks) if everything or row.variant == BASE]
    if not everything and len(rows) > MOST_ROWS:
        # The findings already name each model that fails one.
        left_out.append(f"the checks {', '.join(dict.fromkeys(row.name for row in rows))}")
        return
    for name, members in grouped(rows, lambda row: row.name).items():
        yield _measure(members, CHECK_TITLES.get(name, ""), len(results.models) > 1)


def _further(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    hidden: list[str] = []
    for table in further_tables(results):
        if table.name == "robustness":
            continue
        if everything or (
            table.name in ("not_run", "rubrics", "agreement") and len(table.records) <= MOST_ROWS
        ):
            yield render_table(table)
        else:
            hidden.append(table.name)
    if hidden:
        left_out.append(f"the tables {', '.join(hidden)}")


def render_table(table: ResultTable) -> list[str]:
    heading = paragraph(f"{table.name}: {table.title}" if table.title else table.name)
    return heading + fitting(table.header, table.rows, table.numeric)


def _calls(results: Results) -> list[str]:
    return ["calls", *(line for model in results.models for line in _model(model))]


def _model(model: ModelResult) -> list[str]:
    facts = [tallied(model.outcomes)]
    if model.read:
        facts.append(f"read by {model.read}")
    if rounds := model.provenance.get("rounds"):
        facts.append("{taken} of up to {most} {of}".format_map(rounds))
    if model.mass is not None:
        facts.append(f"mass {model.mass:.2f}")
    if model.latency_p50 is not None:
        facts.append(f"latency p50 {model.latency_p50:.2f} s, p95 {model.latency_p95:.2f} s")
    if model.cost_per_thousand:
        facts.append(f"${model.cost_per_thousand:.3g} per 1,000 calls")
    lines = paragraph(f"{model.name}: {'; '.join(facts)}", "  ", "    ")
    if set(model.outcomes) != {"answered"}:
        if len(model.outcomes_by_language) > 1:
            for language, outcomes in model.outcomes_by_language.items():
                lines += paragraph(f"{language}: {tallied(outcomes)}", "    ")
        for reason, calls in model.reasons.items():
            lines += paragraph(f"{calls:,} × {reason[:200]}", "    ")
    return lines


def _label(*parts: str) -> str:
    return label(*parts) or POOLED
