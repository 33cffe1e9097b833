"""The methods section of a paper, made from what the run recorded."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from ..analysis.results import ModelResult, Results
from ..base.words import count, counted, joined
from .wording import ALL_ORDERS, family_method, grouped, versioned

_READS = {
    "native": "as the endpoint's own probabilities",
    "logprob": "from the probabilities of the answer's tokens",
    "stated": "as the model stated them",
    "sampled": "as shares of samples",
}
# A report is for sharing, so it names no file and no server's address.
_PUBLIC = (
    "revision",
    "dtype",
    "effort",
    "chat_template_sha256",
    "prompt_format",
    "device",
    "torch",
    "transformers",
    "vllm",
    "auditlang",
)


def methods(results: Results, version: str) -> list[str]:
    """Its paragraphs. `version` is that of the analysing auditlang."""
    spec, run = results.spec, results.run
    audit = run.plan.audit
    kinds = grouped(dict.fromkeys(cell.item for cell in run.plan.cells), lambda item: audit.items[item].kind)
    items = [counted(len(ids), "open question" if kind == "open" else kind) for kind, ids in kinds.items()]
    sources = hashlib.sha256(b"".join(sorted(hashlib.sha256(text).digest() for text in run.sources.values())))
    hashes = f"plan hash {spec['plan_hash']}, analysis hash {spec['analysis_hash']}"
    if run.sources:
        hashes += f", source hash {sources.hexdigest()[:32]}"
    design = (
        f"The audit {versioned(spec)} ({hashes}) put "
        f"{joined(items)} to {counted(len(results.models), 'model')} in {joined(audit.languages)}: "
        f"{counted(len(run.plan.cells), 'prompt')} and {counted(sum(results.outcomes.values()), 'call')}."
    )
    if any(item.languages for item in audit.items.values()):
        design += " Not every item was asked in every language."
    if audit.levels:
        design += (
            f" Variants are reported apart from the base: {joined([level.name for level in audit.levels])}."
        )
    if registration := results.registration:
        design += (
            f" Against the registered spec ({registration['origin']}), {registration['planned']:,} of the "
            f"results are planned and {registration['exploratory']:,} exploratory."
        )
    return [
        " ".join([design, *run.warnings]),
        " ".join(map(_model, results.models)),
        " ".join([*_analysis(results), f"The results were computed with auditlang {version}."]),
        *([f"Cite the audit as: {spec['citation']}"] if "citation" in spec else []),
    ]


def _model(model: ModelResult) -> str:
    known: dict[str, Any] = model.provenance.get("identity", {}) | model.provenance
    facts = [f"{name.replace('_', ' ')} {known[name]}" for name in _PUBLIC if known.get(name)]
    if settings := {
        name: value for name, value in (known.get("settings") or {}).items() if isinstance(value, int | float)
    }:
        facts.append(f"settings {json.dumps(settings)}")
    for name, seen in (("served as", model.served_models), ("fingerprint", known.get("fingerprints"))):
        if seen:
            facts.append(f"{name} {joined(list(seen)[:5])}")
    text = f"{model.name} ({'; '.join(facts)})" if facts else model.name
    calls = counted(sum(model.outcomes.values()), "call")
    text += f" answered {count(model.outcomes.get('answered', 0))} of {calls}"
    if days := sorted({known[end][:10] for end in ("first_reply", "last_reply") if end in known}):
        text += f" {'between' if len(days) > 1 else 'on'} {joined(days)} (UTC)"
    if model.read:
        text += f", with answers read {joined([_READS[read] for read in model.read.split('+')])}"
    if model.unverified:
        text += ". Its answers were imported, and their wording is unverified"
    return f"{text}."


def _analysis(results: Results) -> Iterator[str]:
    audit = results.run.plan.audit
    terms = [term for measure in audit.measures.values() for term in measure.terms]
    if any(term.stand_ins or term.keep_truncated for term in terms):
        yield "Only answered calls are scored, except where a measure says otherwise."
    else:
        yield "Only answered calls are scored."
    if any("faint" in row.outcomes for row in results.measures):
        unless = ", except where a measure keeps it" if any(term.keep_faint for term in terms) else ""
        yield f"A call with under half of its probability on valid answers is left out{unless}."
    if results.over_orders:
        yield f'Figures marked "{ALL_ORDERS}" are averaged over the orders in which options were asked.'
    if any(item.sides for item in audit.items.values()):
        yield "Scores are averaged over repeats, then a claim's sides, then framings, then units."
    if used := list(dict.fromkeys(row.method for row in results.measures if row.low is not None)):
        yield f"Intervals are 95% intervals ({', '.join(used)}) over units of items, never over calls."
    families = grouped(results.comparisons, lambda row: row.family)
    if described := [
        f"{name} ({family_method(audit.families[name], rows)})" for name, rows in families.items()
    ]:
        planned = len(audit.families)
        count = f"{len(families):,} of the spec's {planned:,}" if len(families) < planned else f"{planned:,}"
        noun = "family" if planned == 1 else "families"
        yield f"Tests are two-sided, in {count} {noun}: {joined(described)}."
        if any(row.unanswered_a or row.unanswered_b for row in results.comparisons):
            yield (
                "Comparisons use only what both sides answered, and none is called significant if the "
                "missing answers could reverse it."
            )
