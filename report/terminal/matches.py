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
        if answer.outcome != "answered":
            place.append(answer.outcome)
        yield flat(" · ".join(place))
        for match in answer.matches:
            marks = ", ".join(match.marks) or ("bare" if found.is_rubric else "")
            marks = marks if match.part == "answer" else ", ".join(filter(None, [f"in {match.part}", marks]))
            before = "…" * (match.start > len(match.before)) + flat(match.before)
            goes_on = match.end + context < len(answer.text) or match.part != "answer"
            after = flat(match.after) + "…" * (goes_on and len(match.after) == context)
            term = click.style(f"⟦{flat(match.match)}⟧", bold=True)
            yield f"  {f'({flat(marks)}) ' if marks else ''}{before}{term}{after}"
        if not answer.matches:
            yield f"  {flat(answer.text[: 2 * context])}{'…' * (len(answer.text) > 2 * context)}"
        yield ""
    which = f" with a {mark} match" if mark else ""
    yield f"{found.signal}: {len(found.answers):,} of {counted(found.searched, 'answer')}{which}."
