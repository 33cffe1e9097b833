"""Count the signals in a part's documents. What a signal means is for `analysis.signals` alone."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from ...base.errors import AuditError
from ...base.scripts import Script, script_of
from ...dsl.tree import Node
from ...runtime.text.signals import QUOTED, Passage, detector, matches
from .documents import Fields, documents, whole_text
from .files import Part
from .prefilter import Needs, may_hold

OTHER = "other"
# Characters shown on each side of a match.
CONTEXT = 60
_MOST_MATCH = 200


@dataclass(frozen=True)
class Task:
    signals: dict[str, Node]
    # Only documents with this signal are counted.
    among: Node | None
    needs: Needs | None
    # Endings of host names, longest first.
    domains: tuple[str, ...]
    fields: Fields
    whole_files: bool
    snippets: int
    seed: int


class Key(NamedTuple):
    """With no signal, it counts the documents themselves."""

    script: Script
    domain: str
    signal: str | None = None
    # Whether some match lies outside quotation marks.
    unquoted: bool = False


class Snippet(NamedTuple):
    signal: str
    script: str
    quoted: bool
    before: str
    match: str
    after: str
    url: str | None
    file: str
    # The row group and row, or the block and byte.
    part: int | None
    position: int


@dataclass
class Counts:
    read: int = 0
    empty: int = 0
    cells: Counter[Key] = field(default_factory=Counter[Key])
    # Each with a random number. The lowest are kept, which is a fair sample in any order of arrival.
    snippets: list[tuple[float, Snippet]] = field(default_factory=list[tuple[float, Snippet]])


def count_parts(task: Task, parts: Sequence[Part]) -> list[Counts] | AuditError:
    """An error is returned, since a worker's would come back wrapped in its traceback."""
    try:
        return [_count(task, part) for part in parts]
    except AuditError as error:
        return error


def keep_lowest(snippets: Iterable[tuple[float, Snippet]], most: int) -> list[tuple[float, Snippet]]:
    """`most` for each signal and script, quoted and not."""
    seen = Counter[object]()
    kept: list[tuple[float, Snippet]] = []
    for key, snippet in sorted(snippets, key=lambda pair: pair[0]):
        group = snippet.signal, snippet.script, snippet.quoted
        seen[group] += 1
        if seen[group] <= most:
            kept.append((key, snippet))
    return kept


def domain_of(url: str | None, domains: Sequence[str]) -> str:
    if not domains or not url:
        return OTHER
    try:
        host = urlsplit(url.strip() if "//" in url.partition(".")[0] else f"//{url.strip()}").hostname or ""
    except ValueError:
        return OTHER
    return next((domain for domain in domains if f".{host}".rstrip(".").endswith(f".{domain}")), OTHER)


def _count(task: Task, part: Part) -> Counts:
    counts, needs = Counts(), task.needs
    among = task.among and detector(task.among)
    signals = [(name, signal, detector(signal)) for name, signal in task.signals.items()]
    generator = random.Random(f"{task.seed}:{part.file.name}:{part.number}")
    for position, text, url in whole_text(part) if task.whole_files else documents(part, task.fields):
        if not text or text.isspace():
            counts.empty += 1
            continue
        counts.read += 1
        if needs and not may_hold(needs, text):
            continue
        passage = Passage(text)
        if among and not among(passage):
            continue
        script, domain = script_of(text), domain_of(url, task.domains)
        counts.cells[Key(script, domain)] += 1
        for name, signal, holds in signals:
            if not holds(passage):
                continue
            found = matches(signal, passage)
            shown = next((match for match in found if QUOTED not in match.marks), found[0] if found else None)
            quoted = shown is not None and QUOTED in shown.marks
            counts.cells[Key(script, domain, name, not quoted)] += 1
            start, end = (shown.start, min(shown.end, shown.start + _MOST_MATCH)) if shown else (0, 0)
            pieces = text[max(0, start - CONTEXT) : start], text[start:end], text[end : end + CONTEXT]
            snippet = Snippet(name, script, quoted, *pieces, url, part.file.name, part.number, position)
            counts.snippets.append((generator.random(), snippet))
        if len(counts.snippets) > 12 * task.snippets * len(signals) + 1000:
            counts.snippets = keep_lowest(counts.snippets, task.snippets)
    counts.snippets = keep_lowest(counts.snippets, task.snippets)
    return counts
