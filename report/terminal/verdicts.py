"""What `audit verify` found, for a terminal."""

from ...analysis.verify import RESPONDENTS, Verdict
from ...base.words import counted
from ..wording import figure
from .layout import columns, paragraph


def render_verdicts(verdicts: list[Verdict]) -> str:
    if not verdicts:
        return "The spec declares no index or measure, so there is nothing to verify."
    rows = [
        [
            verdict.status.replace("fail", "FAIL"),
            verdict.measure,
            *(_scores(verdict, name) for name in RESPONDENTS),
        ]
        for verdict in verdicts
    ]
    headings = [["", "", *words] for words in zip(*(name.split() for name in RESPONDENTS), strict=True)]
    table = columns([*headings, *rows], range(2, 6), "")
    lines = table[: len(headings)]
    for verdict, row in zip(verdicts, table[len(headings) :], strict=True):
        lines += [row, *(line for remark in verdict.remarks for line in paragraph(remark, " " * 6))]
    failed = sum(verdict.status == "fail" for verdict in verdicts)
    summary = f"{failed} of {counted(len(verdicts), 'measure')} failed." if failed else "No measure failed."
    return "\n".join([*lines, "", f"{summary} A range runs over languages and variants."])


def _scores(verdict: Verdict, respondent: str) -> str:
    ends = verdict.scores[respondent] or (None,)
    return " to ".join(dict.fromkeys(figure(end, verdict.kind) for end in ends))
