"""Show a signal's matches in a terminal."""

from collections.abc import Iterator

import click

from ...analysis.text.flagged import Matches
from ...base.words import counted, printable


def matches_lines(found: Matches, mark: str | None, context: int) -> Iterator[str]:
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
