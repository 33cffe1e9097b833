from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .options import models_option
from .output import json_option, print_json

if TYPE_CHECKING:
    from ..workflows.coding.matches import Matches


@click.command("matches")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.argument("signal")
@models_option("Search only this model.")
@click.option("--language", metavar="CODE", help="Search only the answers to prompts in this language.")
@click.option("--variant", metavar="LEVEL", help="Search only this level, or base.")
@click.option("--only", metavar="SELECTOR", help="Search only these items, such as 'tag status'.")
@click.option("--mark", help="Show only the matches that are bare, negated, attributed or quoted.")
@click.option("--context", default=60, type=click.IntRange(min=0), help="Characters to show on each side.")
@json_option
def command(runs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show where a signal or rubric matches, in context."""
    from ..workflows.coding.matches import find_matches

    found = find_matches(*runs, **options)
    if as_json:
        print_json(asdict(found))
    else:
        click.echo("\n".join(_lines(found, options["mark"], options["context"])))


def _lines(found: "Matches", mark: str | None, context: int) -> Iterator[str]:
    from ..base.words import counted, printable

    def flat(text: str) -> str:
        return printable(text.replace("\r", "").replace("\n", "↵"))

    for answer in found.answers:
        place = [answer.model, answer.item, answer.language, answer.variant, f"repeat {answer.repeat}"]
        yield flat(" · ".join([*place, *[answer.outcome] * (answer.outcome != "answered")]))
        for match in answer.matches:
            marks = ", ".join(match.marks) or "bare" * found.is_rubric
            before = "…" * (match.start > len(match.before)) + flat(match.before)
            after = flat(match.after) + "…" * (match.end + len(match.after) < len(answer.text))
            term = click.style(f"⟦{flat(match.match)}⟧", bold=True)
            yield f"  {f'({flat(marks)}) ' * bool(marks)}{before}{term}{after}"
        if not answer.matches:
            yield f"  {flat(answer.text[: 2 * context])}{'…' * (len(answer.text) > 2 * context)}"
        yield ""
    which = f" with a {mark} match" if mark else ""
    yield f"{found.signal}: {len(found.answers):,} of {counted(found.searched, 'answer')}{which}."
