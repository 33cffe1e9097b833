"""The bundled words for a refusal, which serve both the `refused` outcome and the `refusal` signal."""

from dataclasses import replace

from ..model.audit import AnswerWords
from .loops import Scoped
from .signals import REFUSALS, Signals
from .statements import Statements


def with_refusals(answers: dict[str, AnswerWords], statements: Statements) -> dict[str, AnswerWords]:
    """Give the bundled signal to each language that has no `refusal` phrases of its own."""
    if not has_words_by_language(statements):
        return answers
    (declaration,) = statements.std(REFUSALS)
    signals = Signals([], statements.context, tuple, trusted=statements.project.files.installed_std)
    signal = signals.resolve("refusal", Scoped(declaration, {}))
    return {
        code: words if words.refusals else replace(words, refusal_signal=signal)
        for code, words in answers.items()
    }


def has_words_by_language(statements: Statements) -> bool:
    """Whether the standard library has refusals. A pack holds its own, and that of 0.1.0 has none."""
    return "std.refusals" in statements.project.files.modules()
