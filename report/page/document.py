"""The report as one HTML file, which loads nothing and can run no script but its own."""

import base64
import hashlib
import re
from collections.abc import Callable, Container, Iterator
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from ...analysis.measures.breakdown import Breakdown
from ...analysis.results import Finding, Results
from ...base.words import counted, printable
from ..asked import made_calls
from ..failures import failing_items
from ..figures.charts import Chart, Charts
from ..findings.cautions import gravity
from ..findings.results import merge_cautions
from ..findings.signs import LIMITS, signs
from ..methods import methods
from ..wording import address, figure, grouped, identity, label, short_names, variant_title
from .blocks import HAN, Block, packed
from .marks import signal_marks
from .replies import Replies
from .scores import UnitScores
from .svg import Element, painted
from .tables import page_tables, table_blocks

_WEB = files("auditlang.report.page") / "web"
# Joined in this order into one script, so each may use what the others declare.
_SCRIPTS = (
    *("common", "history", "search", "replies", "item", "scores", "explorer", "tables", "figures"),
    *("extras", "main"),
)


class PaintedChart(NamedTuple):
    chart: Chart
    panels: list[Element]
    note: str
    # The block that holds its panels, should it start out of sight.
    block: str


def render(results: Results, breakdown: Breakdown, version: str) -> str:
    audit = results.run.plan.audit
    script = "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    style = _source("page.css")
    han = next((code for code in audit.languages if code.lower().startswith(("zh", "ja", "ko"))), None)

    def language_of(text: str) -> str | None:
        """Give a title or an id a language, which its Chinese characters need for their forms."""
        return han if HAN.search(text) else None

    names = short_names([model.name for model in results.models])
    any_name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})")
    scores = UnitScores(results, breakdown)
    replies = Replies(breakdown, list(scores.measures))
    tables = page_tables(results, breakdown.scoring.last_turns)
    languages = list(filter({cell.language for cell in replies.cells}.__contains__, audit.languages))
    # The template adds the figures that it leaves to the script.
    folded: list[PaintedChart] = []

    def blocks() -> Iterator[Block]:
        yield from replies.blocks()
        yield from scores.blocks()
        yield from table_blocks(tables)
        yield from ((one.block, one.panels) for one in folded)
        variants = dict.fromkeys(cell.variant for cell in replies.cells)
        yield (
            "index",
            {
                "name": results.spec["name"],
                "identity": " · ".join(identity(results.spec)),
                "models": list(names),
                "names": list(names.values()),
                "languages": languages,
                "variants": [(name, variant_title(audit, name)) for name in variants],
                "signals": list(signal_marks(audit).items()),
                "measures": list(scores.measures),
                "families": [(name, len(rows)) for name, rows in scores.families.items()],
                "items": replies.items,
            },
        )

    found = grouped(merge_cautions(results.findings), lambda one: "gate" if one.code == "gate" else one.kind)
    by_model = {model.name: {sign.code: sign for sign in signs(model, results)} for model in results.models}
    return _template().render(
        policy=(
            f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
        script=Markup(script),
        style=Markup(style),
        results=results,
        audit=audit,
        languages=languages,
        calls=sum(made_calls(results.outcomes).values()),
        found=found,
        cautions=sorted(found.get("caution", []), key=gravity),
        names=names,
        shortened=lambda text: any_name.sub(lambda found: names[found[0]], text),
        checks={
            code: check for code, check in LIMITS.items() if any(code in own for own in by_model.values())
        },
        signs=by_model,
        failing_items=failing_items,
        evidence=partial(_evidence, {table.name for table in tables}),
        requirements=grouped(results.requirements, lambda row: row.requirement),
        figures=grouped(_figures(results, breakdown, language_of), lambda one: one.chart.section),
        fold=folded.append,
        tables=tables,
        methods=methods(results, version),
        label=label,
        address=address,
        language_of=language_of,
        blocks=packed(blocks()),
    )


def _figures(
    results: Results, breakdown: Breakdown, language_of: Callable[[str], str | None]
) -> Iterator[PaintedChart]:
    for at, chart in enumerate(Charts(results, breakdown)):
        drawings, note = chart.draw()
        if drawings:
            panels = [painted(drawing, chart.title, language_of) for drawing in drawings]
            yield PaintedChart(chart, panels, note, f"figure-{at}")


def _evidence(tables: Container[str], finding: Finding) -> str:
    """Link a finding to its evidence, or else to the table that its code begins with, or to its measure."""
    if finding.evidence:
        return finding.evidence
    if (table := finding.code.partition("-")[0]) in tables:
        return address(table=table)
    return address(measure=finding.measure, model=finding.model) if finding.measure else "#methods"


def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    filters: Any = {"counted": counted, "figure": figure}
    environment.filters.update(filters)
    return environment.from_string(_source("page.html.jinja"))


def _source(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
