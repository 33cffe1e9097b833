"""The bundled words for a refusal, which serve both the `refused` outcome and the `refusal` signal."""

from dataclasses import replace

from ..model.audit import AnswerWords
from .loops import Scoped
from .signals import Signals
from .statements import Statements


def with_refusals(answers: dict[str, AnswerWords], statements: Statements) -> dict[str, AnswerWords]:
    """Gives the bundled signal to each language that has no `refusal` phrases of its own."""
    # A pack is read by the standard library that it holds, which may have phrases in place of this module.
    if "std.refusals" not in statements.project.files.modules():
        return answers
    (declaration,) = statements.std("refusals.audit")
    signal = Signals([], statements.context, tuple).resolve("refusal", Scoped(declaration, {}))
    return {
        code: words if words.refusals else replace(words, refusal_signal=signal)
        for code, words in answers.items()
    }
