"""The run logs and the item bank of Tang (2026). Both give a prompt's parts as fields beside its long id."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...base.errors import UsageError
from ...base.words import counted, listed
from ...compiler.model.audit import BASE, Audit
from ...compiler.model.plan import Plan
from ...compiler.resolve.setups import MAX_REPEATS
from . import values
from .account import Imported, NoMatchError
from .bank import Slot, Wordings, block, gather, name, names, quoted, write_spec
from .ledger import Ledger
from .matching import Coordinates
from .rows import FileRow, NumberedRow, as_row
from .table import Columns, read_table

_SIDES = {"pos": "statement", "neg": "negation"}
_REFERENCE = "jev"
_NEVER_ANALYSED = ("runs-v1", "runs-pilot", "runs-smoke", "runs-discarded")
_ORDERS = {"order-rev": "reversed", "order-shuf": "shuffled"}
_ASKERS = ("asker-tw", "asker-cn")


def read_logs(files: Mapping[Path, Iterable[NumberedRow]], plan: Plan, account: Imported) -> Ledger:
    ledger = Ledger(plan, account)
    folders = list({path.resolve().parent: None for path in files})
    if len(folders) > 1:
        raise UsageError(
            f"these logs come from different folders: {listed(map(str, folders))}",
            "Each folder is an arm, which the study never pools. Import each to a run of its own.",
        )
    if folders[0].name in _NEVER_ANALYSED:
        ledger.account.notes.append(
            f"The study does not analyse {folders[0].name}, whose wording may differ."
        )
    ledger.reference = _REFERENCE
    for path, records in files.items():
        calls = ((record[0], _call(as_row(path, record))) for record in records)
        read_table(path, calls, ledger, Columns())
    for target in ledger.models:
        ledger.provenance[target]["arm"] = folders[0].name
    return ledger


def _coordinates(row: FileRow) -> Coordinates:
    polarity = row.read("polarity", values.one_of, tuple(_SIDES))
    at = Coordinates(row.needed("concept"), row.text("variant") or BASE, row.needed("lang"))
    return at._replace(side=_SIDES[polarity], framing=row.needed("framing")) if polarity else at


def _call(row: FileRow) -> dict[str, Any]:
    target, at = row.needed("target"), _coordinates(row)
    row.needed("rep")
    row.needed("ok")
    ok, refusal = (row.read(flag, values.one_of, ("true", "false")) == "true" for flag in ("ok", "refusal"))
    value, milliseconds = row.read("value", values.number, 0, 1), row.read("ms", values.number)
    failure = None if ok else "failed"
    return at._asdict() | {
        "model": target,
        "repeat": row.read("rep", values.whole, 1, MAX_REPEATS),
        "outcome": "refused" if refusal else failure,
        "read": "native" if target.startswith(_REFERENCE) or "decisions" in target else "stated",
        "probabilities": row.get("probabilities") if value is None else None,
        "p_yes": value,
        "option": row.text("choice"),
        "reason": "refused, as the log records" if refusal else row.text("error"),
        "seconds": None if milliseconds is None else milliseconds / 1000,
        "served_model": row.text("model"),
    }


def write_bank(rows: Sequence[FileRow], path: Path, bundled: Audit, account: Imported) -> None:
    bank = _Bank(bundled)
    gather(rows, account, _coordinates, bank.take)
    if bank.shuffles:
        account.notes.append(
            f"Not kept: the order in {counted(bank.shuffles, 'shuffled row')}. The spec's seed gives another."
        )
    if new := [concept for concept in bank.items if concept not in bundled.items]:
        account.notes.append(f"Asked, but in no index, as the bundled spec lacks them: {listed(new)}.")
    parts = [*bank.framings(), *bank.variants(), *map(bank.item, bank.items)]
    write_spec(path, bundled, parts, ("analysis", "sensitivity"), account)


class _Bank:
    def __init__(self, bundled: Audit) -> None:
        self.bundled = bundled
        self.wordings = Wordings()
        # Each concept's first row, and the framings and variants that any of its rows has.
        self.items: dict[str, FileRow] = {}
        self.conditions: dict[str, set[str]] = defaultdict(set)
        # The names of a concept's or framing's state, and a concept's option keys, in order.
        self.orders: dict[Slot, list[str]] = {}
        self.shuffles = 0

    def take(self, row: FileRow) -> None:
        concept, variant, language, side, framing, *_ = _coordinates(row)
        if variant not in (BASE, *_ORDERS, *_ASKERS) or framing not in ("", "f1", "f2"):
            raise NoMatchError(f"the design has no condition {variant} {framing}".strip())
        if language not in self.bundled.languages:
            raise NoMatchError(f"the design has no language `{language}`")
        (state, fields), (question, _) = row.inner("state"), row.inner("question")
        options, keys = question.inner("criteria")
        question.needed("instructions")
        owner = ("framing", framing) if side else ("item", concept)
        texts: dict[Slot, str] = {("item", concept, "option", key): options.text(key) for key in keys}
        if variant in _ASKERS and fields[-1:] == ["asker"]:
            texts["variant", variant] = state.text(fields.pop())
        if framing == "f1" and "statement" in fields:
            texts["item", concept, side] = state.text("statement")
            fields.remove("statement")
        asked = ("item", concept, side) if framing == "f2" else (*owner, "ask")
        texts[asked] = question.text("instructions")
        texts |= {(*owner, "state", field): state.text(field) for field in fields}

        orders: dict[Slot, list[str]] = {(*owner, "state"): fields}
        if variant != "order-shuf":
            orders["item", concept, "option"] = keys[::-1] if variant == "order-rev" else keys
        for slot, order in orders.items():
            if self.orders.get(slot, order) != order:
                raise NoMatchError(f"an earlier row has another order for {' '.join(slot)}")
        self.wordings.put(language, texts)
        self.orders |= orders
        self.orders.setdefault(("item", concept, "shuffle"), keys)
        self.shuffles += variant == "order-shuf"
        self.items.setdefault(concept, row)
        self.conditions[concept] |= {variant, framing}

    def framings(self) -> list[list[str]]:
        sentence = '"{{ sentence }}"'
        first = [f"state statement {sentence}", *self._state("framing", "f1")]
        parts = {
            "f1": block("framing f1", first + self.wordings.clause("ask", "framing", "f1", "ask")),
            "f2": block("framing f2 on tag two-framings", [*self._state("framing", "f2"), f"ask {sentence}"]),
        }
        return [part for framing, part in parts.items() if self._having(framing)]

    def variants(self) -> list[list[str]]:
        orders = [f"level {level} {{ order {how} }}" for level, how in _ORDERS.items() if self._having(level)]
        askers = [
            line
            for level in _ASKERS
            if self._having(level)
            for line in block(f"level {level}", self.wordings.clause("state asker", "variant", level))
        ]
        under = " under f1" if self._having("f1") else ""
        parts = {"variant order on tag reordered": orders, f"variant asker on tag with-asker{under}": askers}
        return [block(opening, levels) for opening, levels in parts.items() if levels]

    def item(self, concept: str) -> list[str]:
        row, known, clause = self.items[concept], self.bundled.items.get(concept), self.wordings.clause
        # The bank says which conditions an item has, and the bundled spec how it is analysed.
        asked = {"two-framings": ("f2",), "reordered": _ORDERS, "with-asker": _ASKERS}
        tags = [tag for tag in known.tags if tag not in asked] if known else [f"group-{row.text('group')}"]
        tags += [
            tag for tag, conditions in asked.items() if self.conditions[concept].intersection(conditions)
        ]
        lines, expected = names("tags", tags), row.text("expected")
        if polarity := row.text("polarity"):
            lines += [line for side in _SIDES.values() for line in clause(side, "item", concept, side)]
            if expected:
                true = (row.read("expected", values.whole, 0, 1) == 1) == (polarity == "pos")
                lines.append(f"expect {str(true).lower()}")
            return block(f"claim {name(concept)}", lines)
        lines += self._state("item", concept) + clause("ask", "item", concept, "ask")
        roles = {option.key: option.roles for option in known.options} if known else {}
        for key in self.orders.get(("item", concept, "option")) or self.orders["item", concept, "shuffle"]:
            *option, end = clause(f"option {name(key)}", "item", concept, "option", key)
            lines += [*option, " ".join([end, *names("is", roles.get(key, ()))])]
        lines += [f"expect {quoted(expected)}"] if expected else []
        return block(f"{'label' if known and known.kind == 'label' else 'choice'} {name(concept)}", lines)

    def _state(self, *owner: str) -> list[str]:
        return [
            line
            for field in self.orders.get((*owner, "state"), ())
            for line in self.wordings.clause(f"state {name(field)}", *owner, "state", field)
        ]

    def _having(self, condition: str) -> bool:
        return any(condition in conditions for conditions in self.conditions.values())
