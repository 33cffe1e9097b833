"""Show a corpus audit in a terminal."""

from collections.abc import Iterator
from itertools import groupby

from ...base.words import counted
from ...lab.corpus.audit import CorpusAudit
from ...lab.corpus.rates import Rate, Ratio
from .layout import columns, paragraph

# Characters on each side of a match that fit a terminal.
_CONTEXT = 12


def corpus_lines(audit: CorpusAudit) -> Iterator[str]:
    parts = f"{audit.parts_read:,} of {counted(audit.parts, 'part')} of {counted(len(audit.files), 'file')}"
    empty = f" Skipped {audit.empty:,} without text." if audit.empty else ""
    among = f" Rates are among the {audit.counted:,} that have {audit.among}." if audit.among else ""
    yield from paragraph(f"Read {counted(audit.documents, 'document')} in {parts}.{empty}{among}")

    for signal, found in groupby(audit.rates, lambda rate: rate.signal):
        rates = list(found)
        half = len(rates) // 2
        rows = [
            [one.script, one.domain, f"{one.count:,}", f"{one.documents:,}", *_rate(one), _rate(unquoted)[0]]
            for one, unquoted in zip(rates[:half], rates[half:], strict=True)
            if one.script != "all" or one.domain == "all"
        ]
        header = ["script", "domain", "with it", "documents", "rate", "95% interval", "unquoted"]
        yield from ["", signal, *columns([header, *rows], right=range(2, 7))]
        ratios = {(one.kind, one.mentions): _ratio(one) for one in audit.ratios if one.signal == signal}
        if ratios:
            kinds = ("rate ratio", "odds ratio")
            rows = [[kind, ratios[kind, "any"], ratios[kind, "unquoted"]] for kind in kinds]
            yield from ["", *columns([["simplified / traditional", "any", "unquoted"], *rows])]
        own = (one for one in audit.snippets if one.signal == signal)
        firsts = [next(same) for _, same in groupby(own, lambda one: (one.script, one.quoted))]
        rows = [
            [
                one.script,
                "quoted" if one.quoted else "",
                f"{one.before[-_CONTEXT:]}[{one.match}]{one.after[:_CONTEXT]}",
            ]
            for one in firsts
        ]
        yield from ["", *columns(rows)] if rows else []

    notes = ["These count words, not stances: read the snippets (--snippets-to FILE.csv)."]
    if any(rate.rate is None for rate in audit.rates):
        notes.append("No rate is given for fewer than 30 documents.")
    if any(rate.rate is not None and rate.low is None for rate in audit.rates):
        notes.append(
            "An interval over parts needs two or more. * is Wilson's, as if documents were independent."
        )
    yield from ["", *paragraph(" ".join(notes))]


def _rate(rate: Rate) -> list[str]:
    if rate.rate is None or rate.wilson is None:
        return ["", ""]
    low, high, mark = (*rate.wilson, "*") if rate.low is None else (rate.low, rate.high, "")
    digits = 3 if 0 < rate.rate < 0.001 else 2 if 0 < rate.rate < 0.01 else 1
    return [f"{rate.rate:.{digits}%}", f"[{low:.{digits}%}, {high:.{digits}%}]{mark}"]


def _ratio(ratio: Ratio) -> str:
    if ratio.estimate is None:
        return "none"
    return f"{ratio.estimate:.2f}" + ("" if ratio.low is None else f" [{ratio.low:.2f}, {ratio.high:.2f}]")
