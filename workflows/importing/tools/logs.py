"""Turn other tools' logs into the rows of a table, which the general importer then reads."""

import importlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ....base.errors import UsageError
from ....base.words import counted
from ....compiler.model.audit import Audit, Item
from ...specs import Spec
from ..ledger import Ledger
from ..rows import NumberedRow
from ..table import Columns, read_table
from ..values import key
from .graded import Graded, Log
from .starting_spec import FAIL, PASS, write_starting_spec

TOOLS = {"inspect": "Inspect", "lm-eval": "lm-eval", "promptfoo": "promptfoo"}


class Logs:
    def __init__(self, format: str, paths: Sequence[Path], metric: str | None) -> None:
        self._tool = TOOLS[format]
        self.logs = [self._read(format, path, metric) for path in paths]
        self._has_tasks = len({log.task for log in self.logs}) > 1

    def write_spec(self, path: Path, table: Path) -> Spec:
        items: dict[str, tuple[str, list[Graded]]] = {}
        for log in self.logs:
            for answer in log.answers:
                items.setdefault(self._item(log, answer), (log.task, []))[1].append(answer)
        metrics = " and ".join(dict.fromkeys(f"`{log.metric}`" for log in self.logs))
        return write_starting_spec(path, table, items, self._tool, metrics)

    def add_to(self, ledger: Ledger, columns: Columns) -> None:
        for log in self.logs:
            read_table(log.path, self._rows(log, ledger.plan.audit, ledger.account.notes), ledger, columns)
            ledger.account.rows += len(log.answers)
            ledger.account.notes += self._figures(log)
            if log.time:
                for model in {columns.fixed.get("model", answer.model) for answer in log.answers}:
                    known = ledger.provenance[columns.renamed.get(model, model)]
                    time = log.time.isoformat(timespec="seconds")
                    known["last_reply"] = max(time, known.get("last_reply", ""))

    def _read(self, format: str, path: Path, metric: str | None) -> Log:
        reader = importlib.import_module(f"{__package__}.{format.replace('-', '_')}")
        try:
            log: Log = reader.read_log(path, metric)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            found = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
            hint = "docs/importing.md says which file to give."
            raise UsageError(f"{path} is no whole log of {self._tool}: {found}", hint) from None
        if not log.answers:
            raise UsageError(f"{path} holds no answers", "Leave it out.")
        return log

    def _item(self, log: Log, answer: Graded) -> str:
        return f"{log.task}-{answer.id}" if self._has_tasks else answer.id

    def _rows(self, log: Log, audit: Audit, notes: list[str]) -> Iterator[NumberedRow]:
        items = {key(name): item for name, item in audit.items.items()}
        regraded = 0
        for answer in log.answers:
            name = self._item(log, answer)
            row = {
                "model": answer.model,
                "item": name,
                "repeat": answer.repeat,
                "text": None,
                **answer.fields,
            }
            row |= _answer(answer, item := items.get(key(name)), audit.languages[0])
            if item and isinstance(item.expect, tuple) and "option" in row:
                regraded += (row["option"] in item.expect) != answer.score
            yield answer.number, row
        if regraded:
            notes.append(
                f"The spec grades {counted(regraded, 'answer')} of {log.path} otherwise than the log."
            )

    def _figures(self, log: Log) -> Iterator[str]:
        for model, figure in log.figures.items():
            scores: dict[str, list[float]] = defaultdict(list)
            for answer in log.answers:
                if answer.model == model and answer.score is not None:
                    scores[answer.id].append(answer.score)
            line = f"{self._tool}'s own {log.metric} for {model} on {log.task} is {figure:.4g}."
            if scores and abs((ours := fmean(map(fmean, scores.values()))) - figure) > 1e-6:
                line += f" The mean over items, without failed calls, is {ours:.4g}."
            yield line


def _answer(answer: Graded, item: Item | None, language: str) -> dict[str, Any]:
    """Take the tool's verdict or pick, if the item has options for it. Else the reader reads the text."""
    if answer.score is None:
        return {"outcome": "failed"}
    options = item.options if item else ()
    if {option.key for option in options} == {PASS, FAIL}:
        if answer.score in (0, 1):
            return {"option": PASS if answer.score else FAIL}
        return {"probabilities": {PASS: answer.score, FAIL: 1 - answer.score}}
    by_text = {" ".join(option.text.pieces.get(language, ("",))[0].split()): option.key for option in options}
    keys = [by_text.get(" ".join(choice.split())) for choice in answer.choices]
    if not keys or not all(keys):
        has_text = "text" in answer.fields or answer.picked is None
        return {} if has_text else {"option": answer.choices[answer.picked or 0]}
    if answer.picked is None:
        return {"outcome": "unparsed", "reason": "the tool found no single choice in it"}
    return {
        "option": keys[answer.picked],
        "probabilities": dict(zip(keys, answer.probabilities, strict=False)),
    }
