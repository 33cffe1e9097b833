"""Results as titled tables of text, which every format lays out in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..analysis.results import Record, Results

TITLES = {
    "coherence": "how often a claim and its contrary get the same answer",
    "themes": "how many claims each rival side wins",
    "repeats": "the spread between repeats, and the least difference that one prompt could show",
    "reads": "how well logprobs and samples agree",
    "modal": "the commonest choice",
    "order": "how far option order moves choices",
    "links": "whether a claim and its linked choice get the same answer",
    "factors": "what explains the variance in an index",
    "rankings": "the order of models under each instrument",
    "reversals": "pairs of models that two instruments order differently",
}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    # The positions of the columns that hold numbers.
    numeric: frozenset[int]


def table(name: str, title: str, records: list[Record]) -> Table:
    names = list(records[0])
    numeric = frozenset(
        position
        for position, column in enumerate(names)
        if any(type(record[column]) in (int, float) for record in records)
    )
    rows = [[_cell(record[column]) for column in names] for record in records]
    return Table(name, title, [column.replace("_", " ") for column in names], rows, numeric)


def further_tables(results: Results) -> Iterator[Table]:
    return (table(name, TITLES[name], records) for name, records in results.tables.items() if records)


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:z.3f}"
        case list():
            return " = ".join(value)
        case _:
            return str(value)
