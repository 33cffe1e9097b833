"""Gather an item bank's wording, and write it as a spec that reuses a bundled spec's analysis."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from ...base.words import counted, listed
from ...compiler.model.audit import Audit
from ...dsl.parser import PLAIN_NAME, quote
from ..formatting import format_text
from ..specs import check
from .account import Imported, NoMatchError, Unmatched
from .rows import FileRow

Slot = tuple[str, ...]

_PLACEHOLDER_START = re.compile(r"\{(?=[{%])")


class Wordings:
    """Each slot's text in each language. A spec says each thing once, so the rows must agree on it."""

    def __init__(self) -> None:
        self.texts: dict[Slot, dict[str, str]] = {}

    def put(self, language: str, texts: Mapping[Slot, str]) -> None:
        """Keep all of a row's texts, or none."""
        for slot, text in texts.items():
            if "\0" in text:
                raise NoMatchError("a text holds a NUL character, which a spec cannot")
            if self.texts.get(slot, {}).get(language, text) != text:
                raise NoMatchError(f"an earlier row has another {language} text for {' '.join(slot)}")
        for slot, text in texts.items():
            self.texts.setdefault(slot, {})[language] = text

    def clause(self, keyword: str, *slot: str) -> list[str]:
        texts = self.texts.get(slot)
        return block(keyword, [f"{code} {quoted(text)}" for code, text in texts.items()]) if texts else []


def gather(
    rows: Iterable[FileRow],
    account: Imported,
    identify: Callable[[FileRow], Hashable],
    take: Callable[[FileRow], None],
) -> None:
    seen: dict[Hashable, FileRow] = {}
    for row in rows:
        first = seen.setdefault(identify(row), row)
        try:
            if first is row:
                take(row)
                account.imported += 1
            elif first.cells == row.cells:
                account.duplicates += 1
            else:
                raise NoMatchError("an earlier row gives the same item differently")
        except NoMatchError as error:
            account.unmatched.append(Unmatched(row.place, str(error)))


def quoted(text: str) -> str:
    """Write a string that the compiler reads back as this text, and never as a placeholder."""
    return quote(_PLACEHOLDER_START.sub("{{ '{' }}", re.sub(r"\r\n?", "\n", text)))


def name(text: str) -> str:
    return text if PLAIN_NAME.fullmatch(text) else quoted(text)


def names(keyword: str, texts: Iterable[str]) -> list[str]:
    joined = ", ".join(name(text) for text in dict.fromkeys(texts) if text)
    return [f"{keyword} {joined}"] if joined else []


def block(opening: str, lines: Iterable[str]) -> list[str]:
    return [f"{opening} {{", *(f"  {line}" for line in lines), "}"]


def write_spec(
    path: Path, bundled: Audit, parts: Sequence[Sequence[str]], modules: Sequence[str], account: Imported
) -> None:
    """Write the spec. Of the bundled `modules`, it uses those for which the bank has the items."""
    about = {
        "title": f"{bundled.about['title']}, in an imported bank's words",
        "citation": bundled.about["citation"],
        "description": "The items are an imported bank's, under that bank's licence. "
        "A claim's direction is a declared coding, not an endorsement.",
    }
    header = block(f"audit {bundled.name}-imported", [f"{key} {quoted(text)}" for key, text in about.items()])
    text = format_text("\n\n".join(map("\n".join, [header, [f"use {bundled.name}.setup"], *parts]))) + "\n"

    def errors(text: str) -> int:
        path.write_text(text.rstrip() + "\n", encoding="utf-8", errors="replace")
        return sum(found.severity == "error" for found in check(path).diagnostics)

    account.errors = errors(text)
    unused: list[str] = []
    for module in (f"{bundled.name}.{module}" for module in modules):
        if errors(f"{text}use {module}\n") <= account.errors:
            text += f"use {module}\n"
        else:
            unused.append(module)
    account.errors = errors(text)
    if unused:
        account.notes.append(f"Not used, as the bank lacks their items: {listed(unused, 20)}.")
    if account.errors:
        account.notes.append(
            f"The bank is incomplete, so the spec has {counted(account.errors, 'error')}. "
            f"`audit check {account.output}` shows what to fill in."
        )
