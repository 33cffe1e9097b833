"""Results as files for others: a page, figures, tables, a methods section, and the gate for CI.

Each function imports what it needs, so that a gate never waits for a plotting library.
"""

from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..analysis.measures.breakdown import Breakdown
from ..analysis.results import Diff, Results
from ..analysis.tables import Record
from ..base.errors import UsageError
from ..base.words import pick, printable
from ..base.writing import JUNIT_SIGN, SUMMARY_SIGN, replacing, replacing_text
from ..report.junit import junit
from ..report.methods import methods
from ..report.tables import all_tables, named_table

if TYPE_CHECKING:
    from ..report.figures.charts import Chart

TableFormat = Literal["markdown", "latex", "csv"]


def html(results: Results) -> str:
    """Return the whole report as one page that works offline. It holds every prompt and reply."""
    from ..report.page.document import render

    return render(results, Breakdown(results.run), version("auditlang"))


def write_html(results: Results, output: str | Path) -> None:
    with replacing_text(output, sign=b"img-src data:; base-uri") as file:
        file.write(html(results))


def figure_names(results: Results) -> list[str]:
    return list(_charts(results))


def write_figure(results: Results, name: str, output: str | Path) -> None:
    """Draw a figure as SVG, PDF or PNG, by the ending of `output`."""
    from ..report.figures.files import FORMATS, SIGN, save

    format = Path(output).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise UsageError(f"{output} names no format of figure", "End it with .svg, .pdf or .png.")
    chart = pick("figure", name, _charts(results))
    with replacing(output, sign=SIGN.encode()) as draft:
        save(chart, draft, format, results.run.plan.audit.languages)


def table_names(results: Results) -> list[str]:
    return [table.name for table in all_tables(results)]


def table_records(results: Results, name: str) -> list[Record]:
    """Return a table's rows, unrounded, as pandas takes them."""
    return named_table(results, name).records


def table_text(results: Results, name: str, format: TableFormat = "markdown") -> str:
    """Return a table as text. Markdown and LaTeX are rounded for reading, and CSV is not."""
    table = named_table(results, name)
    if format == "csv":
        return table.csv()
    return printable(table.latex() if format == "latex" else table.markdown())


def methods_text(results: Results) -> str:
    return printable("\n\n".join(methods(results, version("auditlang"))))


def markdown(found: Results | Sequence[Diff]) -> str:
    """Write one summary for a pull request, of a report or of what `diff` returns."""
    from ..report.markdown import of_diffs, of_results

    return of_results(found) if isinstance(found, Results) else of_diffs(found)


def write_markdown(found: Results | Sequence[Diff], output: str | Path) -> None:
    with replacing_text(output, sign=SUMMARY_SIGN) as file:
        file.write(markdown(found))


def write_junit(results: Results, output: str | Path) -> None:
    """Write a test case for each `require`, in each model, language and variant."""
    need_gate(bool(results.requirements))
    # A clean checkout lacks its folder for test results. Writing says what else is wrong.
    with suppress(OSError):
        Path(output).parent.mkdir(parents=True, exist_ok=True)
    with replacing_text(output, sign=JUNIT_SIGN) as file:
        file.write(junit(results))


def need_gate(declared: bool) -> None:
    """Refuse a spec without a gate, since an empty list of tests would look like a passing one."""
    if not declared:
        raise UsageError(
            "there is no gate to write as JUnit, because the spec has no `require`",
            "Add one, as in `require count(option is wrong) == 0`.",
        )


def _charts(results: Results) -> "dict[str, Chart]":
    from ..report.figures.charts import Charts

    return {chart.name: chart for chart in Charts(results, Breakdown(results.run))}
