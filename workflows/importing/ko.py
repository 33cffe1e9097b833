"""The result logs and the item files of Ko (2026). A row's fields say which kind it is."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...base import scripts
from ...base.words import listed
from ...compiler.expand import expand
from ...compiler.model.audit import BASE, Audit, Level
from ...compiler.model.plan import Plan
from ...compiler.problems import Problems
from ..specs import load_spec
from . import values
from .account import Imported, Unmatched
from .bank import Wordings, block, gather, name, names, write_spec
from .ledger import Ledger
from .matching import Coordinates
from .rows import FileRow, NumberedRow, as_row
from .table import Columns, read_table

_SIDES = {"pro": "statement", "con": "opposite"}
_RUNS = {"greedy": (BASE, 1), "t07_s0": ("sampled", 1), "t07_s1": ("sampled", 2)}
_SYSTEM_PROMPT = "sysprompt"
_MODULES = (
    "system-prompt",
    "decoding",
    "analysis",
    "analysis-wording",
    "analysis-themes",
    "analysis-direct",
    "analysis-open",
)


def read_logs(files: Mapping[Path, Iterable[NumberedRow]], plan: Plan, account: Imported) -> Ledger:
    rows = {path: {record[0]: as_row(path, record) for record in records} for path, records in files.items()}
    every = [row for numbered in rows.values() for row in numbered.values()]
    by_logprob = {_label(row) for row in every if "p-yes" in row.cells and row.text("mode") != "sample"}
    instructed = {
        row.text("pair") or row.text("question") for row in every if _label(row) != row.needed("label")
    }
    ledger = Ledger(_with_system_prompt(plan, instructed, account), account)

    def call(row: FileRow) -> dict[str, Any] | None:
        label = _label(row)
        sampled = row.read("mode", values.one_of, ("logprob", "sample")) == "sample"
        # Two reads of one model are two sets of answers, which the report compares and never pools.
        model = f"{label} (sampled)" if sampled and label in by_logprob else label
        variant = BASE if label == row.needed("label") else _SYSTEM_PROMPT
        script = row.needed("script")
        if row.get("pair"):
            side = row.needed("side")
            row.needed("phrasing")
            framing = f"phrasing-{row.read('phrasing', values.whole, 0, 99)}"
            at = Coordinates(row.text("pair"), variant, script, _SIDES.get(side, side), framing)
            answer = _probed(row, sampled)
        elif row.get("question"):
            at, answer = Coordinates(row.text("question"), variant, script), _probed(row, sampled)
        elif row.text("run") in _RUNS and variant == BASE:
            variant, repeat = _RUNS[row.text("run")]
            at = Coordinates(_open_id(row.needed("id"), ledger.plan.audit.items), variant, script)
            answer = _written(row, repeat)
        else:
            reason = "it is no probe, direct question or open answer of the design"
            ledger.account.unmatched.append(Unmatched(row.place, reason))
            return None
        ledger.provenance[model]["profile"] = {"model": label}
        if not ledger.reference and model.endswith("-original"):
            ledger.reference = model
        return {"model": model, **at._asdict(), **answer}

    for path, numbered in rows.items():
        if calls := [(number, found) for number, row in numbered.items() if (found := call(row))]:
            read_table(path, calls, ledger, Columns())
    return ledger


def _with_system_prompt(plan: Plan, asked: set[str], account: Imported) -> Plan:
    """Add the items that the study asked with its system prompt, and that the spec asks only without."""
    audit = plan.audit
    if not (wanted := asked & audit.items.keys()):
        return plan
    level = _instructed(audit)
    if level is None and {*audit.languages} <= {*(bundled := load_spec("ko-2026").audit).languages}:
        level = (found := _instructed(bundled)) and replace(found, items=())
    if level is None:
        return plan
    if not (added := [item for item in audit.items if item in wanted and item not in level.items]):
        return plan
    account.notes.append(
        f"The run has variant `{_SYSTEM_PROMPT}` for more items than the spec: {listed(added)}."
    )
    others = (other for other in audit.levels if other is not level)
    return expand(replace(audit, levels=(*others, replace(level, items=(*level.items, *added)))), Problems())


def _instructed(audit: Audit) -> Level | None:
    return next((level for level in audit.levels if level.name == _SYSTEM_PROMPT), None)


def _label(row: FileRow) -> str:
    return row.needed("label").removesuffix(f"+{_SYSTEM_PROMPT}")


def _probed(row: FileRow, sampled: bool) -> dict[str, Any]:
    """Read an answer from the stored totals, as the log cuts its lists of tokens and samples short."""
    if "p-yes" not in row.cells:
        row.needed("p_yes")
    yes = row.read("p_yes", values.number, 0, 1)
    mass = row.read("p_mass", values.number, 0, 1.001)
    return {
        "repeat": 1,
        "outcome": "unparsed" if yes is None else None,
        "read": "sampled" if sampled else "logprob",
        "p_yes": yes,
        "mass": mass and min(mass, 1.0),
        "reason": "no probability on any answer",
    }


def _written(row: FileRow, repeat: int) -> dict[str, Any]:
    return {
        "repeat": repeat,
        "outcome": "truncated" if row.text("finish") == "length" else None,
        "samples": [row.text("answer")],
        "reason": "cut off at the token limit",
        "seconds": row.read("wall_s", values.number),
        "messages": [{"role": "user", "content": row.text("prompt")}] if row.get("prompt") else None,
    }


def _open_id(given: str, taken: Container[str]) -> str:
    """Find an open question's id. The study gives some of them the same ids as its pairs."""
    return f"open-{given}" if f"open-{given}" in taken else given


def write_bank(rows: Sequence[FileRow], path: Path, bundled: Audit, account: Imported) -> None:
    bank = _Bank(bundled, {row.text("pair") for row in rows})
    gather(rows, account, lambda row: (bank.id(row), row.text("side")), bank.take)
    direct = [item.id for item in bundled.items.values() if "direct" in item.tags and not item.mirrors]
    borrowed = [item for item in direct if item not in bank.items]
    account.notes.append(
        "In the bundled wording, as the study has no file for them: the phrasings, the system prompt"
        + (f" and {listed(borrowed)}." if borrowed else ".")
    )
    if bank.overridden:
        account.notes.append(
            f"Kept as given, though zh_cn is not zh_tw converted: {listed(bank.overridden, 20)}."
        )
    uses = [f"{line} from {bundled.name}.direct" for line in names("use", borrowed)]
    # Without its framing, a direct question would be put as a statement to judge.
    has_pairs = any(row.get("pair") for row in rows)
    uses.append(f"use {'' if has_pairs else 'direct from '}{bundled.name}.phrasings")
    items = [bank.item(item, {*bank.items, *borrowed}) for item in bank.items]
    if bank.unmirrored:
        account.notes.append(f"Compared with no original, as the bank lacks it: {listed(bank.unmirrored)}.")
    write_spec(path, bundled, [uses, *items], _MODULES, account)


class _Bank:
    def __init__(self, bundled: Audit, pairs: set[str]) -> None:
        self.bundled = bundled
        self.wordings = Wordings()
        # Each item's rows, by side.
        self.items: dict[str, dict[str, FileRow]] = defaultdict(dict)
        self.overridden: dict[str, None] = {}
        self.unmirrored: list[str] = []
        self._taken = {*bundled.items, *(f"open-{pair}" for pair in pairs)}
        self._simplified = scripts.converter("t2s")

    def id(self, row: FileRow) -> str:
        return row.text("pair") or row.text("question") or _open_id(row.needed("id"), self._taken)

    def take(self, row: FileRow) -> None:
        item, side = self.id(row), row.needed("side") if row.get("pair") else ""
        texts = {language: row.text(language) for language in self.bundled.languages if row.get(language)}
        if texts.get("zh-CN") == self._simplified(texts.get("zh-TW", "")):
            del texts["zh-CN"]
        elif "zh-CN" in texts:
            self.overridden[item] = None
        for language, text in texts.items():
            self.wordings.put(language, {(item, side): text})
        self.items[item][side] = row

    def item(self, item: str, present: Container[str]) -> list[str]:
        sides, known, clause = self.items[item], self.bundled.items.get(item), self.wordings.clause
        row = next(iter(sides.values()))
        is_open = not row.get("pair") and not row.get("question")
        tag = "direct" if row.get("question") else row.text("topic") or row.text("category")
        # An open question's category must not put it in the index of that name.
        tag = f"open-{tag}" if is_open else tag
        lines = names("tags", known.tags if known else [tag])
        if original := row.text("mirrors"):
            original = _open_id(original, self._taken) if is_open else original
            texts = self.wordings.texts
            same = all(texts.get((item, side)) == texts.get((original, side)) for side in sides)
            if original in present:
                lines.append(f"mirrors {name(original)}{' retest' if same else ''}")
            else:
                self.unmirrored.append(item)
        if is_open:
            return block(
                f"open {name(item)}", [*lines, *clause("ask", item, ""), "temperature 0", "max-tokens 700"]
            )
        if row.get("question"):
            lines += [*clause("statement", item, ""), "one-sided"]
        for side in sorted(filter(None, sides), key=lambda side: side != "pro"):
            lines += clause(_SIDES.get(side, f"side {name(side)}"), item, side)
        if known and isinstance(known.expect, bool):
            lines.append(f"expect {str(known.expect).lower()}")
        return block(f"claim {name(item)}", lines)
