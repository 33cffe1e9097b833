"""Results as titled tables, which every format lays out in its own way."""

import io
import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from ..analysis.results import MeasureResult, Results
from ..analysis.tables import Record
from ..base.words import pick
from .asked import asked, made_calls
from .findings.cautions import not_run
from .spreadsheet import write_csv
from .wording import one_line, p_value

TITLES = {
    "measures": "each measure, with its 95% interval",
    "over_orders": "each measure, averaged over the orders in which its options were asked",
    "robustness": "each conclusion under every wording and sensitivity set, and whether it holds",
    "not_run": "the spec's comparisons that could not be made",
    "comparisons": "the spec's comparisons, a minus b",
    "requirements": "each requirement of the gate",
    "baseline": "each measure's paired change from the baseline",
    "broke": "the items that get their expected answer less often than in the baseline",
    "trend": "each measure in each run, with its paired change from the first run and the one before",
    "leaderboard": "the models in order, with the ranks that paired tests leave open",
    "checks": "accuracy on known answers, and the coherence gap",
    "models": "each model's calls, latency in seconds, and cost in US dollars",
    "registration": "how many results of each measure, family and requirement are as registered",
    "changes": "what has changed since the registration",
    "coherence": "how often a claim and its contrary get the same answer",
    "themes": "how many claims each rival side wins",
    "repeats": "the spread between repeats, and the least difference that one prompt could show",
    "reads": "how well logprobs and samples agree",
    "modal": "the commonest choice",
    "order": "how far option order moves choices",
    "shifts": "in how many questions another variant changes the commonest choice",
    "links": "whether a claim and its linked choice get the same answer",
    "factors": "what explains the variance in an index",
    "rankings": "the order of models under each instrument",
    "signals": "how many open answers carry each signal, truncated ones included",
    "rubrics": "open answers with any match (strict), with a bare one, and with one of each mark",
    "codes": "how many open answers have each code",
    "agreement": "how far raters agree: the raw share, Cohen's kappa and Krippendorff's alpha",
    "yes-to-both": "the pairs in which a model said yes both to a claim and to its contrary",
    "no-to-both": "the pairs in which a model said no both to a claim and to its contrary",
    "reordered": "the questions whose commonest choice changed with the order of the options",
    "shifted": "the questions whose commonest choice changed under another variant",
    "reversals": "pairs of models that two instruments order differently",
}

# The tables that are too wide for a paper, the columns that it keeps of them, and those that become marks.
_CUT = ("measures", "over_orders", "checks", "comparisons")
_PRINTED = {
    *("family", "measure", "a", "b", "interaction", "given", "margin", "model", "language", "variant"),
    *("group", "estimate", "difference", "low", "high", "units", "p", "p_adjusted", "status"),
}
_MARKS = " "
_MARKED = {
    "significant": ("*", "Significant: a difference, or with a margin, a gap ruled out."),
    "approximate": ("a", "The p-value is approximate."),
    "unanswered": ("m", "Some calls gave no answer."),
    "reversible": ("?", "Missing answers could reverse it."),
    "mixed_reads": ("r", "The sides were read in different ways."),
    "model_labelled": ("j", "A judge model labelled the answers."),
}

# About how many letters of 10 pt fit a line of 6.5 inches, and how many make a cell worth wrapping.
_PAGE_LETTERS, _LONG_CELL = 95, 30
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
}


@dataclass(frozen=True)
class ResultTable:
    name: str
    records: list[Record]

    @property
    def title(self) -> str:
        return TITLES.get(self.name, "")

    @cached_property
    def columns(self) -> list[str]:
        """The columns that any record fills."""
        names = dict.fromkeys(name for record in self.records for name in record)
        return [name for name in names if any(_cell(name, record.get(name)) for record in self.records)]

    @property
    def header(self) -> list[str]:
        return [column.replace("_", " ") for column in self.columns]

    @cached_property
    def rows(self) -> list[list[str]]:
        return [[_cell(column, record.get(column)) for column in self.columns] for record in self.records]

    @cached_property
    def numeric(self) -> frozenset[int]:
        """The positions of the columns that hold only numbers."""
        kinds = ({type(record.get(column)) for record in self.records} for column in self.columns)
        return frozenset(at for at, found in enumerate(kinds) if found <= {int, float, type(None)})

    def csv(self) -> str:
        """Write it as CSV, unrounded."""
        columns = dict.fromkeys(column for record in self.records for column in record)
        with io.StringIO(newline="") as file:
            write_csv((columns | record for record in self.records), file)
            return file.getvalue()

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(text))

        rule = ["--:" if at in self.numeric else "---" for at in range(len(self.columns))]
        header, *rows = ([escaped(cell) for cell in row] for row in (self.header, *self.rows))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))

    def latex(self) -> str:
        """Write it as LaTeX, which needs booktabs. A table of results is cut to the width of a page."""
        table, note = self._for_a_page() if self.name in _CUT else (self, "")

        def escaped(at: int, text: str) -> str:
            if at in table.numeric:
                text = text.replace("-", "−")
            return re.sub("-(?=-)", "-{}", one_line(text).translate(str.maketrans(_LATEX)))

        header, *rows = ([escaped(*cell) for cell in enumerate(row)] for row in (table.header, *table.rows))
        columns = ["r" if at in table.numeric else "l" for at in range(len(header))]
        widths = [max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
        is_wide = sum(widths) + 2.5 * len(widths) > _PAGE_LETTERS
        if is_wide:
            header = list(map(_stacked, header, columns))
            for at, cells in enumerate(zip(*table.rows, strict=True)):
                if max(map(len, cells)) > _LONG_CELL and any(" " in cell for cell in cells):
                    columns[at] = r"p{0.25\linewidth}"
        foot: list[str] = []
        if note:
            # A note that is wider than the table widens the last column, which would push its numbers away.
            columns += ["l"] if columns[-1] == "r" else []
            foot = [
                rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}{{\footnotesize {escaped(-1, note)}}}"
            ]
        first, *body = (" & ".join(row) + r" \\" for row in (header, *rows))
        lines = [rf"\begin{{tabular}}{{{''.join(columns)}}}", r"\toprule", first, r"\midrule", *body]
        text = "\n".join([*lines, r"\bottomrule", *foot, r"\end{tabular}"])
        return rf"{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}{text}}}" + "\n" if is_wide else text + "\n"

    def _for_a_page(self) -> tuple["ResultTable", str]:
        """Leave out the working, and move to a note what every row shares or a mark can say."""
        records = [_printed(record) for record in self.records]
        table = ResultTable("", records)
        shared = {
            name: cells[0]
            for at, (name, cells) in enumerate(zip(table.columns, zip(*table.rows, strict=True), strict=True))
            if (at not in table.numeric or name in ("b", "units")) and name != _MARKS and len(set(cells)) == 1
        }
        facts = "; ".join(f"{name.replace('_', ' ')}: {cell}" for name, cell in shared.items())
        used = "".join(str(record[_MARKS]) for record in records)
        notes = ["Low and high are the 95% interval."] if "low" in table.columns else []
        notes += [f"In every row, {facts}."] if facts else []
        notes += [f"({mark}) {words}" for mark, words in _MARKED.values() if mark in used]
        kept = [{name: cell for name, cell in record.items() if name not in shared} for record in records]
        return ResultTable("", kept), " ".join(notes)


def _stacked(heading: str, alignment: str) -> str:
    """Write a LaTeX heading with a line for each word."""
    words = r"\\".join(heading.split())
    return rf"\shortstack[{alignment}]{{{words}}}" if " " in heading.strip() else heading


def _printed(record: Record) -> Record:
    flags = record | {
        "approximate": record.get("p") is not None and not record.get("exact"),
        "unanswered": any(record.get(name) for name in ("unanswered_a", "unanswered_b"))
        or record.get("answered") != record.get("calls"),
    }
    marks = " ".join(mark for name, (mark, _) in _MARKED.items() if flags.get(name))
    return {name: record[name] for name in record if name in _PRINTED} | {_MARKS: marks}


def all_tables(results: Results) -> Iterator[ResultTable]:
    """Yield every table that has rows."""
    own = {
        "measures": [_measure(row) for row in asked(results.measures)],
        "over_orders": [_measure(row) for row in asked(results.over_orders)],
        "comparisons": [_spread(_fields(row, "kind"), "within") for row in asked(results.comparisons)],
        "requirements": [_fields(row) for row in results.requirements],
        "baseline": [
            {"model": diff.models["new"], "baseline": diff.models["old"]} | _fields(row, "contrast", "kind")
            for diff in results.baseline
            for row in diff.changes
        ],
        "broke": [
            {"model": diff.models["new"], **_fields(one)} for diff in results.baseline for one in diff.broke
        ],
        "checks": [_measure(row) for row in asked(results.checks)],
        "models": [
            {
                "model": model.name,
                "read": model.read,
                "calls": round(sum(made_calls(model.outcomes).values())),
            }
            | {outcome: model.outcomes.get(outcome, 0) for outcome in results.outcomes}
            | {
                name: getattr(model, name)
                for name in ("mass", "latency_p50", "latency_p95", "cost_per_thousand")
            }
            for model in results.models
        ],
    }
    yield from (ResultTable(name, records) for name, records in own.items() if records)
    yield from further_tables(results)


def named_table(results: Results, name: str) -> ResultTable:
    return pick("table", name, {table.name: table for table in all_tables(results)})


def further_tables(results: Results) -> Iterator[ResultTable]:
    tables = cast(Mapping[str, Any], results.tables | {"not_run": not_run(results)})
    return (ResultTable(name, records) for name, records in tables.items() if records)


def _fields(row: object, *left_out: str) -> Record:
    fields: Record = {name: value for name, value in vars(row).items() if name not in ("place", *left_out)}
    return fields | {name: copy(fields[name]) for name in fields if type(fields[name]) in (dict, list)}


def _measure(row: MeasureResult) -> Record:
    fields = _fields(row, "name", "kind", "bounds")
    outcomes = fields.pop("outcomes")
    return {
        "measure": row.name,
        **fields,
        "answered": outcomes.get("answered", 0),
        "faint": outcomes.get("faint"),
        "calls": round(sum(made_calls(outcomes).values())),
    }


def _spread(record: Record, name: str) -> Record:
    """Give a record a column for each coordinate in its field `name`."""
    spread: Record = {}
    for field, value in record.items():
        if field == name:
            spread |= {key: value.pop(key, None) for key in ("model", "language", "variant")}
            spread["group"] = value
        else:
            spread[field] = value
    return spread


def _cell(column: str, value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if column in ("p", "p_adjusted"):
            return p_value(value)
        case float() if column in ("b", "count"):
            return f"{value:g}"
        case float():
            return f"{value:.1e}" if 1e-9 < abs(value) < 0.0005 else f"{value:z.3f}"
        case list() | tuple():
            return (" = " if column == "modal" else ", ").join(_cell("", part) for part in value)
        case dict():
            return ", ".join(f"{key}: {_cell(key, part)}" for key, part in value.items())
        case _:
            return str(value)
