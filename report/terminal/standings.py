"""A trend or a leaderboard for a terminal, in 80 columns."""

from collections.abc import Iterator, Sequence

from ...analysis.results import Results
from ...analysis.tables import LeaderboardRow, TrendRow
from ...base.words import count
from ..figures.standings import scale
from ..findings.results import merge_cautions
from ..findings.standings import kinds, order_of, ranks, subject, without_variants
from ..wording import figure, grouped, interval, label, short_names, versioned
from .layout import bar, paragraph, sentences, stacked, under

_TREND_NOTE = (
    "change: paired, from the first run. * differs from the first run, ! from the run before: sign-flip "
    "tests at 0.05, Holm corrected within each table."
)
_BOARD_NOTE = (
    "rank: the ranks that paired tests leave open, at 0.05, Holm corrected over all pairs in a table. "
    "--json lists the models that each one ties with."
)


def render(results: Results, everything: bool = False) -> str:
    trend, board = results.tables.get("trend", []), results.tables.get("leaderboard", [])
    shown = (trend, board) if everything else (without_variants(trend), without_variants(board))
    note = _TREND_NOTE if trend else _BOARD_NOTE
    if shown != (trend, board):
        note += " --all also shows each variant."
    return stacked(
        [
            paragraph(results.spec.get("title") or versioned(results.spec)),
            sentences(results.findings if everything else merge_cautions(results.findings)),
            *_trends(results, shown[0]),
            *_boards(results, shown[1]),
            paragraph(note),
        ]
    )


def _trends(results: Results, every: Sequence[TrendRow]) -> Iterator[list[str]]:
    for title, rows in grouped(every, lambda row: f"{subject(row)}: {row['model']}").items():
        kind, ends = kinds(results).get(rows[0]["measure"], "mean"), scale(results, rows)
        by_day = len({row["date"][:10] for row in rows}) == len(rows)
        table = [
            [
                row["date"][:10] if by_day else f"{row['date'][:10]} {row['run']}",
                *_figure(row, kind, ends),
                "" if row is rows[0] else figure(row["change"], kind, signed=True),
                label(
                    "*" if row["significant"] else "", "!" if row["step_significant"] else "", separator=""
                ),
            ]
            for row in rows
        ]
        header = ["", "", "95% interval", "", "answered", "change", ""]
        yield paragraph(title) + under([""] * len(rows), [header, *table], right=(1, 4, 5))


def _boards(results: Results, every: Sequence[LeaderboardRow]) -> Iterator[list[str]]:
    names = short_names(results.run.names)
    for title, rows in grouped(every, subject).items():
        kind, ends = kinds(results).get(rows[0]["measure"], "mean"), scale(results, rows)
        table = [[names[row["model"]], ranks(row), *_figure(row, kind, ends)] for row in rows]
        header = ["", "rank", "", "95% interval", "", "answered"]
        heading = paragraph(f"{title}: {order_of(results, rows[0]['measure'])} first")
        yield heading + under([""] * len(rows), [header, *table], right=(2, 5))


def _figure(row: TrendRow | LeaderboardRow, kind: str, ends: tuple[float, float]) -> list[str]:
    return [
        figure(row["estimate"], kind),
        interval(row["low"], row["high"], kind),
        bar(row["estimate"], row["low"], row["high"], ends),
        f"{count(row['answered'])}/{row['calls']:,}",
    ]
