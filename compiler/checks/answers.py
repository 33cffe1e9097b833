"""Each language must have the answer words and instructions that its own prompts use, and needs no others."""

from collections.abc import Iterator

from ...base.words import listed, nearest
from ...dsl.diagnostics import Diagnostic
from ..judging import judging_language
from ..model.plan import Plan
from ..problems import Mistake
from ..resolve.answer_words import INSTRUCTIONS
from ..resolve.statements import Statements


def missing_answers(plan: Plan, statements: Statements) -> Iterator[Diagnostic]:
    audit = plan.audit
    asked = {
        (cell.language, cell.prompt.kind.name, cell.prompt.verbatim is None and not cell.prompt.answer_tool)
        for cell in plan.cells
    }
    shared = (cell for cell in plan.cells if cell.prompt.together)
    asked |= {(cell.language, "together", cell.prompt.verbatim is None) for cell in shared}
    if audit.codebooks or audit.judges_unparsed:
        asked.add((judging_language(audit), "option", True))
    for code, words in audit.answers.items():
        given = {f"ask-{name}": text for name, text in words.instructions.items()}
        given |= {"yes": words.yes, "no": words.no}
        needed = ["yes", "no"] if {(code, "yes-no", True), (code, "yes-no", False)} & asked else []
        needed += [
            name
            for name in INSTRUCTIONS
            if (code, name.removeprefix("ask-").removeprefix("stated-"), True) in asked
        ]
        if not (missing := [name for name in needed if not given.get(name)]):
            continue
        message, fix = (
            f"{listed(missing)} is missing",
            f"add `answers {code} {{ ... }}` with {listed(missing)}",
        )
        if not any(given.values()):
            message = f"language `{code}` has no answer words"
            if meant := nearest(code, statements.project.bundled("answers.audit", statements.start)):
                fix = f"did you mean `{meant}`? If not, {fix}"
        why = "Replies in this language could not be asked for or read."
        yield Mistake("missing-answers", message, words.span, fix, why).diagnostic
