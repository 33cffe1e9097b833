"""Count a spec's signals over a corpus, by script and by domain."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...base.errors import UsageError
from ...base.extras import require
from ...base.words import listed
from ...compiler.model.audit import Audit
from ...compiler.resolve import signals

if TYPE_CHECKING:
    from .counting import Snippet
    from .rates import Rate, Ratio

MOST_DOMAINS = 100


@dataclass(frozen=True, kw_only=True)
class Counting:
    """The options of `audit lab corpus`."""

    # By default, all of the spec's but `among`.
    signals: Sequence[str] = ()
    # Count only in documents that have this signal.
    among: str | None = None
    # Endings of host names, such as `tw` or `gov.cn`. Every other host is `other`.
    domains: Sequence[str] = ()
    # How many parts to draw. By default all are read.
    sample: int | None = None
    # By default, the spec's.
    seed: int | None = None
    # For each signal and script, quoted and not.
    snippets: int = 5
    interval: Literal["bootstrap"] | None = None
    text_field: str = "text"
    url_field: str = "url"
    # Whether a text file is one document, and not one on each line.
    whole_files: bool = False
    workers: int | None = None
    ray: str | None = None


@dataclass(frozen=True)
class CorpusAudit:
    spec: str
    among: str | None
    seed: int
    # A Hub file's address holds its commit.
    files: list[str]
    parts: int
    parts_read: int
    # Documents read, those skipped for having no text, and those that have the signal `among`.
    documents: int
    empty: int
    counted: int
    rates: list["Rate"]
    ratios: list["Ratio"]
    snippets: list["Snippet"]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"snippets": [snippet._asdict() for snippet in self.snippets]}


def audit_corpus(
    audit: Audit,
    corpus: str | Path | Sequence[str | Path],
    counting: Counting,
    progress: Callable[[int, int], None],
) -> CorpusAudit:
    require("`audit lab corpus`", "lab", "pyarrow", "huggingface_hub")
    from .counting import OTHER, Task, keep_lowest
    from .documents import Fields
    from .files import find_files, find_parts, sample_parts
    from .prefilter import needs_of
    from .rates import DocumentCounts
    from .workers import count_all

    # A document has no item, no thinking and no tool calls.
    plain = [name for name, signal in audit.signals.items() if signals.needs_of(signal) == signals.PLAIN]
    names, domains = _signals(plain, counting), _domains(counting)
    seed = audit.seed if counting.seed is None else counting.seed
    if any(count is not None and count < 1 for count in (counting.sample, counting.workers)):
        raise UsageError("the sample and the workers must number at least 1")
    files = find_files([corpus] if isinstance(corpus, str | Path) else corpus)
    everything = find_parts(files, counting.whole_files)
    parts = sample_parts(everything, counting.sample, seed) if counting.sample else everything
    among = audit.signals[counting.among] if counting.among else None
    task = Task(
        signals={name: audit.signals[name] for name in names},
        among=among,
        needs=among and needs_of(among),
        domains=tuple(sorted(domains, key=len, reverse=True)),
        fields=Fields(counting.text_field, counting.url_field, needs_url=bool(domains)),
        whole_files=counting.whole_files,
        snippets=counting.snippets,
        seed=seed,
    )

    table = DocumentCounts(len(parts), names, [*domains, OTHER])
    read = empty = 0
    snippets: list[tuple[float, Snippet]] = []
    for at, counts in enumerate(count_all(task, parts, counting.workers, counting.ray)):
        table.add(at, counts)
        read, empty = read + counts.read, empty + counts.empty
        snippets = keep_lowest([*snippets, *counts.snippets], counting.snippets)
        progress(at + 1, len(parts))
    if not read:
        raise UsageError("the corpus has no document with any text", "Check the files, and --text-field.")
    kept = (snippet for _, snippet in snippets)
    return CorpusAudit(
        spec=audit.name,
        among=counting.among,
        seed=seed,
        files=[file.location for file in files],
        parts=len(everything),
        parts_read=len(parts),
        documents=read,
        empty=empty,
        counted=int(table.documents.sum()),
        rates=list(table.rates(counting.interval)),
        ratios=list(table.ratios(counting.interval)),
        snippets=sorted(kept, key=lambda one: (names.index(one.signal), one.script, one.quoted)),
    )


def _signals(known: list[str], counting: Counting) -> list[str]:
    for name in (*counting.signals, *filter(None, [counting.among])):
        if name not in known:
            raise UsageError(
                f"the spec has no signal {name} for plain text", f"It has {listed(known, 20) or 'none'}."
            )
    names = list(dict.fromkeys(counting.signals)) or [name for name in known if name != counting.among]
    if not names:
        raise UsageError(
            "the spec has no signal to count", 'Declare one, as in: signal tea = contains("tea")'
        )
    return names


def _domains(counting: Counting) -> list[str]:
    domains = list(dict.fromkeys(domain.strip().strip(".").lower() for domain in counting.domains))
    for domain in domains:
        if domain in ("all", "other") or not domain.replace(".", "").replace("-", "").isalnum():
            raise UsageError(f"`{domain}` is no ending of a host name", "Write them as in cn,tw,gov.hk.")
    if len(domains) > MOST_DOMAINS:
        raise UsageError(f"there are more domains than the limit of {MOST_DOMAINS}")
    if domains and counting.whole_files:
        raise UsageError("a text file has no address, so it has no domain", "Leave out --domains.")
    return domains
