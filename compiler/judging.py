"""Make the plan for a judge model: one choice for each answer that it is to judge."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .model.audit import BASE, Audit, Codebook, Item, Option, Read, Setup, Text
from .model.kinds import Choice, ShownOption
from .model.plan import Cell, Plan, Prompt

# A judge's temperature is only for a model that must be sampled. Unless the ways of reading are named, and so
# differ from the default, it would rule out `logprob` and `native`.
_READS: tuple[Read, ...] = ("logprob", "native", "stated", "sampled")

# What the judge is shown, the options that it has, and the number of their rotation.
Case = tuple[tuple[tuple[str, str], ...], Choice, int]


def judging_language(audit: Audit) -> str:
    """Return the language of the instruction that tells a judge how to answer."""
    return "en" if "en" in audit.languages else audit.languages[0]


def judging_plan(
    audit: Audit,
    name: str,
    question: str,
    options: Sequence[ShownOption],
    cases: Iterable[Case],
    temperature: float | None,
) -> Plan:
    """Make a plan with one item, and a cell for each case. The JSON layout keeps an answer apart, as data."""
    language = judging_language(audit)
    cells = (
        Cell(
            item=name,
            side="",
            language=language,
            framing="",
            variant=BASE,
            rotation=rotation,
            repeats=1,
            prompt=Prompt(
                language=language,
                kind=choice,
                question=question,
                state=state,
                layout="json",
                temperature=temperature,
            ),
        )
        for state, choice, rotation in cases
    )
    item = Item(
        name, "choice", options=tuple(Option(one.key, Text({language: (one.text,)})) for one in options)
    )
    judging = replace(
        audit, items={name: item}, setup=Setup(temperature=temperature), reads=_READS, samples=1
    )
    return Plan(judging, tuple(cells))


def coding_plan(audit: Audit, codebook: Codebook, shown: Iterable[tuple[str, str]]) -> Plan:
    """Make a plan that asks for the code of each question and answer."""
    codes = Choice(tuple(ShownOption(*code) for code in codebook.codes.items()))
    cases = (((("question", question), ("answer", answer)), codes, 0) for question, answer in shown)
    task = f"{codebook.judge} {codebook.instructions}".strip()
    return judging_plan(audit, codebook.name, task, codes.options, cases, temperature=0)
