"""A record for each call of a run, for export."""

from collections.abc import Iterator

from ..runtime.answers import Run
from .measures.values import Valuer, assent
from .results import Record


def call_records(run: Run) -> Iterator[Record]:
    audit = run.plan.audit
    valuer = Valuer(run)
    for model in run.models:
        for cell, binding, answers in zip(run.plan.cells, model.bindings, model.answers, strict=True):
            item, query = audit.items[cell.item], binding.query
            for repeat, answer in enumerate(answers, 1):
                chosen = answer.chosen if item.options else None
                best = [key for key in chosen or () if chosen and chosen[key] == max(chosen.values())]
                text = answer.texts[0] if len(answer.texts) == 1 else None
                signals = audit.signals if item.kind == "open" else {}
                yield {
                    "model": model.name,
                    "item": cell.item,
                    "side": cell.side or None,
                    "language": cell.language,
                    "framing": cell.framing or None,
                    "variant": cell.variant,
                    "rotation": cell.rotation,
                    "repeat": repeat,
                    "messages": [message._asdict() for message in query.messages] if query else [],
                    "decision": query and query.decision and query.decision._asdict(),
                    "outcome": answer.outcome,
                    "read": answer.read,
                    "p_yes": assent(item, answer.probabilities)
                    if item.sides and answer.probabilities
                    else None,
                    "option": best[0] if len(best) == 1 else None,
                    "probabilities": answer.probabilities,
                    "mass": answer.mass,
                    "text": text,
                    "samples": list(answer.texts) if len(answer.texts) > 1 else [],
                    "signals": {name: valuer.signal(name)(text) for name in signals if text},
                    "codes": {
                        name: code
                        for name, book in valuer.books.items()
                        if text and item.kind == "open" and (code := book.described(cell, text))
                    },
                    "reason": answer.reason or None,
                    "seconds": answer.seconds,
                    "cost": answer.cost,
                    "served_model": answer.served_model,
                }
