"""Say in plain sentences what a trend or a leaderboard shows."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ...analysis.changes.sharing import Shared
from ...analysis.changes.standings import leading_end
from ...analysis.results import POOLED, Finding, Results, group_labels
from ...analysis.tables import LeaderboardRow, TrendRow
from ...base.words import counted, joined, listed
from ...compiler.model.audit import BASE
from ..wording import figure, grouped, interval, label, shown_as, some_of

Row = TypeVar("Row", TrendRow, LeaderboardRow)
MOST_NAMED = 6


def without_variants(rows: Sequence[Row]) -> list[Row]:
    """Keep the rows that are under no one variant, if there are any."""
    return [row for row in rows if row["variant"] in (BASE, POOLED)] or list(rows)


def place_of(row: Row) -> str:
    names = (row["language"], row["variant"])
    return label(*(name for name in names if name not in (BASE, POOLED)), *group_labels(row["group"].items()))


def subject(row: Row) -> str:
    return f"{row['measure']} ({place})" if (place := place_of(row)) else row["measure"]


def kinds(results: Results) -> dict[str, str]:
    return {row.name: shown_as(row) for row in results.measures}


def order_of(results: Results, measure: str) -> str:
    return "highest" if leading_end(results.run.plan.audit.rankings, measure) > 0 else "lowest"


def standing_findings(results: Results, shared: Shared) -> list[Finding]:
    items = len({cell.item for cell in shared.run.plan.cells})
    text = f"Only the prompts that all were asked are used, from {counted(items, 'item')}."
    if shared.differing:
        text += f" Some or all prompts of {listed(shared.differing, 5)} are left out."
    found = [Finding("result", "shared", text), *_trends(results), *_leaders(results)][: 1 + MOST_NAMED]
    if reworded := shared.prompts["reworded"]:
        paired = sum(shared.prompts[name] for name in ("same", "reworded")) == len(shared.run.plan.cells)
        effect = "That alone can move a figure." if paired else "--by-id compares them too."
        found.append(
            Finding("caution", "shared", f"The wording differs in {counted(reworded, 'prompt')}. {effect}")
        )
    return found


def _trends(results: Results) -> Iterator[Finding]:
    lines = grouped(
        without_variants(results.tables.get("trend", [])), lambda row: f"{subject(row)} of {row['model']}"
    )
    for name, rows in sorted(lines.items(), key=lambda line: not line[1][-1]["significant"]):
        first, last, kind = rows[0], rows[-1], kinds(results).get(rows[0]["measure"], "mean")
        by_day = len({row["date"][:10] for row in rows}) == len(rows)
        when = [f"on {row['date'][:10]}" if by_day else f"in {row['run']}" for row in rows]
        text = (
            f"{name} went from {figure(first['estimate'], kind)} {when[0]} "
            f"to {figure(last['estimate'], kind)} {when[-1]}"
        )
        if ends := interval(last["change_low"], last["change_high"], kind, signed=True):
            verdict = "significant" if last["significant"] else "not significant"
            change = f"{figure(last['change'], kind, signed=True)} ({ends})"
            # From 50% to 25% is no change of -25%.
            change = change.replace("%", " percentage points", 1).replace("%", "")
            text += f": a change of {change}, which is {verdict}"
        if steps := [then for then, row in zip(when, rows, strict=True) if row["step_significant"]]:
            text += f". It differs significantly from the run before {joined(steps)}"
        if len(rows) > 1:
            yield Finding("result", "trend", f"{text}.")


def _leaders(results: Results) -> Iterator[Finding]:
    for name, rows in grouped(without_variants(results.tables.get("leaderboard", [])), subject).items():
        ranked, end = [row for row in rows if row["rank"]], order_of(results, rows[0]["measure"])
        leaders = [row["model"] for row in ranked if row["rank"] == 1]
        ends = results.run.plan.audit.measures[rows[0]["measure"]].ends
        first = f"the {end} figure" + (f" (the nearest to {ends[end == 'highest']})" if ends else "")
        if len(leaders) == len(ranked) > 1:
            text = f"On {name}, no two models can be told apart. That does not show that they are equal."
        elif len(leaders) > 1:
            text = f"On {name}, {some_of([f'`{one}`' for one in leaders], 8)} tie for {first}."
        elif len(ranked) > 1 and leaders:
            tied = next(row["tied_with"] for row in ranked if row["rank"] == 1)
            rest = f"but cannot be told from {listed(tied)}" if tied else "and differs from every other model"
            text = f"On {name}, `{leaders[0]}` has {first}, {rest}."
        else:
            continue
        yield Finding("result", "leaderboard", text)


def ranks(row: LeaderboardRow) -> str:
    return "–".join(dict.fromkeys(str(rank) for rank in (row["rank"], row["lowest_rank"]) if rank))
