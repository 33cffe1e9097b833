"""The report for a terminal: findings first, then the figures behind them, in 80 columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..analysis.findings import figure, p_value, shown_as
from ..analysis.results import ComparisonResult, MeasureResult, ModelResult, Results
from ..analysis.scoring import POOLED
from ..compiler.audit import BASE
from ..dsl.diagnostics import counted, listed
from .tables import Table, further_tables
from .text import WIDTH, bar, columns, paragraph

T = TypeVar("T")

# A brief report shows about this many figures of measures, and of each family.
MOST_FIGURES, MOST_COMPARISONS, MOST_ROWS = 60, 12, 20


def render(results: Results, everything: bool = False) -> str:
    left_out: list[str] = []
    sections = [
        _heading(results),
        [
            line
            for found in results.findings
            for line in paragraph(found.text, "! " if found.kind == "caution" else "• ")
        ],
        _requirements(results, everything),
        *_measures(results, everything, left_out),
        *_families(results, everything, left_out),
        *_checks(results, everything),
        *_further(results, everything, left_out),
        _calls(results),
    ]
    if left_out:
        sections.append(
            paragraph(f"Not shown: {'; '.join(left_out)}. `audit report --all` shows everything.")
        )
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _heading(results: Results) -> list[str]:
    spec = results.spec
    facts = [" ".join(filter(None, [spec["name"], spec.get("version")])), f"plan {spec['plan_hash'][:12]}"]
    models = results.models[0].name if len(results.models) == 1 else counted(len(results.models), "model")
    return [*paragraph(spec.get("title", "")), *paragraph(" · ".join([*facts, models]))]


def _requirements(results: Results, everything: bool) -> list[str]:
    lines: list[str] = []
    for text, rows in _grouped(results.requirements, lambda row: row.requirement).items():
        failed = [row for row in rows if not row.passed]
        lines += paragraph(f"require {text}", "FAIL  " if failed else "pass  ")
        for row in rows if everything else failed[:MOST_ROWS]:
            where = ", ".join([row.model, row.language, row.variant, *row.group.values()])
            items = f" Failing: {listed(row.failing)}." if row.failing else ""
            lines += paragraph(f"{where}: {row.detail}.{items}", " " * 6, " " * 6)
        if len(failed) > MOST_ROWS and not everything:
            lines.append(f"      and {len(failed) - MOST_ROWS:,} more")
    return lines


def _measures(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    rows = results.measures
    if not everything and len(rows) > MOST_FIGURES and any(row.variant not in (BASE, POOLED) for row in rows):
        rows = [row for row in rows if row.variant in (BASE, POOLED)]
        left_out.append("measures under each variant")
    shown = 0
    hidden: list[str] = []
    for name, members in _grouped(rows, lambda row: row.name).items():
        if not everything and shown and shown + len(members) > MOST_FIGURES:
            hidden.append(name)
        else:
            shown += len(members)
            yield _measure(members, results.run.plan.audit.measures[name].title, len(results.models) > 1)
    if hidden:
        left_out.append(f"{counted(len(hidden), 'measure')} ({listed(hidden, 3)})")


def _measure(rows: Sequence[MeasureResult], title: str, name_models: bool) -> list[str]:
    first = rows[0]
    figures = [value for row in rows for value in (row.estimate, row.low, row.high) if value is not None]
    reach = max(map(abs, figures), default=0.0)
    ends = first.bounds or (-reach if min(figures, default=0) < 0 else 0.0, reach)
    kind = shown_as(first)
    low, high = (figure(end, "rate" if kind == "rate" else "total") for end in ends)
    has_mass = any(row.mass is not None for row in rows)
    table = [
        ["", "", "95% interval", f"{low}{high:>{17 - len(low)}}", "units", "answered", "mass" * has_mass]
    ]
    for row in rows:
        table.append(
            [
                _label(row.language, row.variant, *row.group.values()),
                figure(row.estimate, kind),
                _interval(row.low, row.high, kind) or ("" if kind == "total" else "not estimable"),
                bar(row.estimate, row.low, row.high, ends),
                f"{row.units:,}",
                f"{row.outcomes.get('answered', 0):,}/{sum(row.outcomes.values()):,}",
                "" if row.mass is None else f"{row.mass:.2f}",
            ]
        )
    heading = paragraph(f"{first.name}: {title}" if title else first.name)
    return heading + _under([row.model if name_models else "" for row in rows], table, (1, 4, 5, 6))


def _families(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    families = _grouped(results.comparisons, lambda row: row.family)
    for name, rows in list(families.items())[: None if everything else 2]:
        family = results.run.plan.audit.families[name]
        correction = "uncorrected" if family.correction == "none" else family.correction.title()
        heading = (
            f"family {name}: {counted(len(rows), f'{family.test} test')}, {correction}, * below "
            f"{family.alpha:g}"
        )
        if not everything and len(rows) > MOST_COMPARISONS:
            heading += f"; the {MOST_COMPARISONS} with the least p"
            least = sorted(rows, key=lambda row: (2 if row.p is None else row.p, -abs(row.difference or 0)))
            rows = [row for row in rows if row in least[:MOST_COMPARISONS]]
        subjects = [_subject(row, len(results.models) > 1) for row in rows]
        rows = [
            row
            for _, row in sorted(zip(subjects, rows, strict=True), key=lambda pair: subjects.index(pair[0]))
        ]
        lines = paragraph(heading) + _under(
            sorted(subjects, key=subjects.index), _comparisons(rows), (1, 3, 4, 5)
        )
        notes = ["~ approximate"] * any(not row.exact and row.p is not None for row in rows)
        notes += ["† the sides were read in different ways"] * any(row.mixed_reads for row in rows)
        yield lines + paragraph("; ".join(notes), "  ")
    if not everything and len(families) > 2:
        left_out.append(f"{len(families) - 2:,} more of the families")


def _subject(row: ComparisonResult, name_models: bool) -> str:
    if row.across == "model":
        return f"{row.measure}: {row.a} − {row.b}"
    return f"{row.measure}: {row.within['model']}" if name_models else row.measure


def _comparisons(rows: Sequence[ComparisonResult]) -> list[list[str]]:
    table = [["", "", "95% interval", "units", "p", "adjusted", ""]]
    for row in rows:
        within = [value for name, value in row.within.items() if name != "model"]
        sides = {None: f"vs {row.b:g}" if isinstance(row.b, float) else "", "model": ""}
        table.append(
            [
                _label(*within, sides.get(row.across, f"{row.a} − {row.b}")),
                figure(row.difference, signed=True),
                _interval(row.low, row.high, "mean", signed=True) or "not estimable",
                f"{row.units:,}",
                "~" * (not row.exact and row.p is not None) + p_value(row.p),
                p_value(row.p_adjusted),
                "*" * row.significant + "†" * row.mixed_reads,
            ]
        )
    return table


def _checks(results: Results, everything: bool) -> Iterator[list[str]]:
    titles = {
        "accuracy": "right answers on items that have `expect`",
        "coherence-gap": "P(statement) + P(negation) − 1; above 0 is yes-saying",
    }
    rows = [row for row in results.checks if everything or row.variant == BASE]
    for name, members in _grouped(rows, lambda row: row.name).items():
        yield _measure(members, titles[name], len(results.models) > 1)


def _further(results: Results, everything: bool, left_out: list[str]) -> Iterator[list[str]]:
    hidden: list[str] = []
    for table in further_tables(results):
        if everything:
            yield render_table(table)
        else:
            hidden.append(table.name)
    if hidden:
        left_out.append(f"the tables {', '.join(hidden)}")


def render_table(table: Table) -> list[str]:
    lines = columns([table.header, *table.rows], table.numeric)
    return [*paragraph(f"{table.name}: {table.title}"), *lines]


def _calls(results: Results) -> list[str]:
    return ["calls", *(line for model in results.models for line in _model(model))]


def _model(model: ModelResult) -> list[str]:
    facts = [_outcomes(model.outcomes)]
    if model.read:
        facts.append(f"read by {model.read}")
    if model.mass is not None:
        facts.append(f"mass {model.mass:.2f}")
    if model.latency_p50 is not None:
        facts.append(f"latency p50 {model.latency_p50:.2f} s, p95 {model.latency_p95:.2f} s")
    if model.cost_per_thousand:
        facts.append(f"${model.cost_per_thousand:.3g} per 1,000 calls")
    lines = paragraph(f"{model.name}: {'; '.join(facts)}", "  ", "    ")
    if set(model.outcomes) != {"answered"}:
        for language, outcomes in (
            model.outcomes_by_language.items() if len(model.outcomes_by_language) > 1 else ()
        ):
            lines += paragraph(f"{language}: {_outcomes(outcomes)}", "    ")
        for reason, count in model.reasons.items():
            lines += paragraph(f"{count:,} × {reason[:200]}", "    ")
    return lines


def _outcomes(outcomes: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())


def _interval(low: float | None, high: float | None, kind: str, signed: bool = False) -> str:
    return "" if low is None else f"{figure(low, kind, signed)} to {figure(high, kind, signed)}"


def _label(*parts: str) -> str:
    return " ".join(part for part in parts if part not in (BASE, POOLED, "")) or POOLED


def _under(headings: Sequence[str], table: list[list[str]], right: Sequence[int]) -> list[str]:
    """A table's rows under their headings. A label too long for its column gets a line of its own."""
    indent = "    " if any(headings) else "  "
    room = max(8, WIDTH - max(map(len, columns([row[1:] for row in table], indent=indent))) - 2)
    labels = [row[0] for row in table]
    fits = [len(paragraph(label, " " * (WIDTH - room))) <= 1 for label in labels]
    header, *rows = columns(
        [[row[0] * fit, *row[1:]] for row, fit in zip(table, fits, strict=True)], right, indent
    )
    lines = [header]
    for position, row in enumerate(rows):
        if headings[position] and (position == 0 or headings[position] != headings[position - 1]):
            lines += paragraph(headings[position], "  ")
        lines += [row] if fits[position + 1] else [*paragraph(labels[position + 1], indent), row]
    return lines


def _grouped(rows: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
