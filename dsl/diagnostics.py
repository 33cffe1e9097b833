"""The one way that a mistake in a spec is described, for the terminal, JSON and editors alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ..base.errors import AuditError
from ..base.words import counted, printable
from .source import Source
from .tree import Span

EXCERPT_BEFORE, EXCERPT_AFTER = 60, 100


@dataclass(frozen=True)
class Diagnostic:
    severity: Literal["error", "warning"]
    code: str
    message: str
    span: Span
    fix: str = ""
    # What would go wrong with the results.
    harm: str = ""

    def record(self, sources: Mapping[str, Source]) -> dict[str, str | int]:
        source = sources[self.span.file]
        line, column = source.position(self.span.start)
        end_line, end_column = source.position(self.span.end)
        return {
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            "harm": self.harm,
            "fix": self.fix,
            "file": source.path,
            "line": line,
            "column": column,
            "end_line": end_line,
            "end_column": end_column,
        }

    def render(self, sources: Mapping[str, Source]) -> str:
        source = sources[self.span.file]
        line, column = source.position(self.span.start)
        excerpt, carets = _excerpt(
            source.line_at(self.span.start), column - 1, self.span.end - self.span.start
        )
        margin = " " * len(str(line))
        lines = [
            f"{self.severity}[{self.code}]: {self.message}",
            f"{margin}--> {source.path}:{line}:{column}",
            f"{margin} |",
            f"{line} | {excerpt}".rstrip(),
            f"{margin} | {carets}",
        ]
        if self.harm:
            lines.append(f"{margin} = {self.harm}")
        if self.fix:
            lines.append(f"{margin} = help: {self.fix}")
        return printable("\n".join(lines))


class SpecError(AuditError):
    """A spec has errors. Its message shows them all."""

    def __init__(self, diagnostics: list[Diagnostic], sources: Mapping[str, Source]) -> None:
        errors = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
        super().__init__(f"the spec has {counted(len(errors), 'error')}\n\n{render(errors, sources)}")
        self.diagnostics = diagnostics
        self.sources = sources


def render(diagnostics: Iterable[Diagnostic], sources: Mapping[str, Source]) -> str:
    return "\n\n".join(diagnostic.render(sources) for diagnostic in diagnostics)


def _excerpt(line: str, start: int, length: int) -> tuple[str, str]:
    """Return the line around a span, and carets to put under it. Wide characters get two."""
    from rich.cells import cell_len

    before = line[:start] if start <= 2 * EXCERPT_BEFORE else "…" + line[start - EXCERPT_BEFORE : start]
    rest = line[start:] if len(line) - start <= EXCERPT_AFTER else line[start : start + EXCERPT_AFTER] + "…"
    before, marked, after = (
        printable(part).replace("\t", "    ") for part in (before, rest[:length], rest[length:])
    )
    return before + marked + after, " " * cell_len(before) + "^" * max(1, cell_len(marked))
