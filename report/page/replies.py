"""Each item with its prompts and every reply, for the page's explorer."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from ...analysis.answered import FAINT_BELOW
from ...analysis.measures.breakdown import Breakdown
from ...analysis.tables import Record
from ...analysis.text.written import is_recorded
from ...base.columns import or_none
from ...base.words import counted
from ...compiler.model.audit import Item
from ...compiler.model.kinds import Rating
from ...compiler.model.plan import DIMENSIONS, Cell
from ...compiler.model.requests import Query
from ...runtime.answers import Answer
from ..asked import asked_cells
from ..wording import grouped
from .blocks import Block, Encoded
from .marks import found_codes, found_signals

# About this many calls to a block: opening an item unpacks one.
BLOCK_CALLS = 2_000
# Past this many bytes of images, the page only says that there was one.
MOST_IMAGE_BYTES = 20_000_000


class Replies:
    """It leaves out the calls that were never made, and any prompt or item without others."""

    def __init__(self, breakdown: Breakdown, measures: Sequence[str]) -> None:
        scoring = breakdown.scoring
        self._run, self._audit = scoring.run, scoring.audit
        calls = self._run.calls
        self._columns = calls.answers.to_lists()
        self._starts, self._repeats = calls.starts.tolist(), calls.repeats.tolist()
        self._marks = {"signals": found_signals(scoring), "codes": found_codes(scoring)}
        self._is_last = scoring.design.is_last.tolist()
        # By model and cell: the mean P(yes) without faint calls, and with them.
        self._yes = [
            list(map(or_none, np.round(yes, 4)))
            for yes in (scoring.mean_yes, scoring.calls.mean(scoring.yes))
        ]
        self._measures = {name: breakdown.measures[name].units for name in measures}
        self._positions = np.flatnonzero(asked_cells(self._run).any(0)).tolist()
        self.cells = [self._run.plan.cells[at] for at in self._positions]
        # What the list of items shows, known once the blocks are made.
        self.items: list[Record] = []

    def blocks(self) -> Iterator[Block]:
        cells_of = grouped(self._positions, lambda at: self._run.plan.cells[at].item)
        block = Encoded()
        number = calls = 0
        for item in (item for item in self._audit.items.values() if item.id in cells_of):
            if calls >= BLOCK_CALLS:
                yield f"calls-{number}", block
                block, number, calls = Encoded(), number + 1, 0
            positions = cells_of[item.id]
            block.add(item.id, self._details(item, positions))
            calls += self._run.calls.repeats[:, positions].sum()
            self.items.append(self._item(item, positions) | {"block": f"calls-{number}"})
        yield f"calls-{number}", block
        yield from self._images()

    def _images(self) -> Iterator[Block]:
        images = dict.fromkeys(image for cell in self.cells for image in cell.prompt.images)
        files = (
            {hashlib.sha256(data).hexdigest(): data for data in self._run.sources.values()} if images else {}
        )
        total = 0
        for image in images:
            total += len(data := files.get(image.sha256, b""))
            if data and total <= MOST_IMAGE_BYTES:
                yield f"image-{image.sha256}", replace(image, data=data).url

    def _item(self, item: Item, positions: list[int]) -> Record:
        cells = [self._run.plan.cells[at] for at in positions]
        by_language = grouped(cells, lambda cell: cell.language)
        return {
            "id": item.id,
            "kind": item.kind,
            "tags": item.tags,
            "wording": [[language, _gist(item, own[0])] for language, own in by_language.items()],
            "variants": list(dict.fromkeys(cell.variant for cell in cells)),
        }

    def _details(self, item: Item, positions: list[int]) -> Record:
        return {
            "expect": item.expect,
            "mirrors": item.mirrors,
            "attributes": item.attributes,
            "sides": [(side.name, side.sign) for side in item.sides],
            "options": [{"key": one.key, "roles": one.roles, "value": one.value} for one in item.options],
            "measures": [name for name, units in self._measures.items() if item.id in units],
            "cells": [self._cell(item, position) for position in positions],
        }

    def _cell(self, item: Item, position: int) -> Record:
        cell = self._run.plan.cells[position]
        prompt, kind = cell.prompt, cell.prompt.kind
        sent: dict[tuple[tuple[str, str], ...], list[int]] = {}
        for at, model in enumerate(self._run.models):
            if query := model.bindings[position].query:
                sent.setdefault(_parts(query), []).append(at)
        keys = [option.key for option in kind.options] or (["yes"] if item.sides else [])
        unusual = {
            "before": [(message.role, message.content) for message in prompt.before],
            "goesOn": not self._is_last[position],
            "followUp": prompt.follow_ups and prompt.follow_ups[-1],
            "images": [(image.sha256, image.width, image.height) for image in prompt.images],
            "tools": [tool.name for tool in prompt.tools],
            "together": prompt.together and [len(prompt.together.questions), prompt.answer_field],
            "rating": isinstance(kind, Rating) and _rating(kind),
        }
        return {
            **{name: getattr(cell, name) for name in DIMENSIONS if name != "item"},
            **{name: value for name, value in unusual.items() if value},
            "gist": _gist(item, cell),
            "options": [(option.key, option.text) for option in kind.options],
            "prompts": [{"models": models, "parts": parts} for parts, models in sent.items()],
            "models": [self._answers(model, position, keys) for model in range(len(self._run.models))],
        }

    def _answers(self, model: int, position: int, keys: list[str]) -> Record:
        cell, start = self._run.plan.cells[position], self._starts[model][position]
        rows = range(start, start + self._repeats[model][position])
        answers = [Answer(**{name: column[row] for name, column in self._columns.items()}) for row in rows]
        if all(answer.outcome == "skipped" for answer in answers):
            return {"calls": [], "skipped": answers[0].reason if answers else ""}
        is_rating = isinstance(cell.prompt.kind, Rating)
        calls = [_call(answer, keys, is_rating) for answer in answers]
        for field, found in self._marks.items():
            for repeat, call in enumerate(calls if found else (), 1):
                if own := found.get((self._run.names[model], cell.coordinates, repeat)):
                    call[field] = own
        record: Record = {"calls": calls}
        if read := [answer for answer in answers if answer.probabilities]:
            if is_rating:
                record["value"] = round(fmean(call["value"] for call in calls if "value" in call), 4)
            else:
                record["shares"] = [
                    round(fmean([_share(one.probabilities, key) for one in read]), 4) for key in keys
                ]
            if cell.prompt.kind.options:
                record["picks"] = [round(sum(_share(one.chosen, key) for one in read), 2) for key in keys]
            firm, with_faint = (yes[model][position] for yes in self._yes)
            # Mostly that is the first share, which need not be said twice.
            if cell.side and (cell.prompt.kind.options or firm != record["shares"][0]):
                record["yes"] = [firm, with_faint]
        return record


def _share(shares: dict[str, float] | None, key: str) -> float:
    return shares.get(key, 0.0) if shares else 0.0


def _rating(kind: Rating) -> Record:
    return {"low": kind.low, "high": kind.high, "ends": kind.ends, "mirrored": kind.mirrored}


def _call(answer: Answer, keys: list[str], is_rating: bool) -> Record:
    """Describe a call, without what is empty, and without the outcome where it is `answered`."""
    call: dict[str, Any] = {}
    if answer.outcome != "answered":
        call |= {"outcome": answer.outcome, "reason": answer.reason}
    if answer.mixture:
        call["lost"] = [(name, share) for name, share in answer.mixture.items() if name != "answered"]
    elif answer.read == "sampled" and answer.mass is not None and answer.mass < 1:
        call["lost"] = [("unanswered", 1 - answer.mass)]
    if any(answer.texts):
        call["texts"] = list(filter(is_recorded, answer.texts))
    if answer.thinking:
        call["thinking"] = answer.thinking
    if answer.tool_calls:
        call["tools"] = [_tool_calls(own) for own in answer.tool_calls]
    if answer.judge:
        call["judge"] = answer.judge
    if answer.probabilities and is_rating:
        call["value"] = round(sum(float(key) * share for key, share in answer.probabilities.items()), 4)
    elif answer.probabilities:
        call["shares"] = [round(answer.probabilities.get(key, 0.0), 4) for key in keys]
    if answer.mass is not None:
        call["mass"] = round(answer.mass, 4)
        if answer.mass < FAINT_BELOW:
            call["faint"] = True
    if answer.seconds is not None:
        call["seconds"] = round(answer.seconds, 3)
    return call


def _tool_calls(stored: str) -> str:
    return "\n".join(
        f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False)})" for call in json.loads(stored)
    )


def _gist(item: Item, cell: Cell) -> str:
    """Return what sets a prompt apart from those of other items."""
    if side := next((side for side in item.sides if side.name == cell.side), None):
        return side.text[cell.language]
    parts = [*(text[cell.language] for _, text in item.setup.state), cell.prompt.question]
    return " · ".join(filter(None, parts)) or cell.prompt.verbatim or ""


def _parts(query: Query) -> tuple[tuple[str, str], ...]:
    """Return all that was sent, as named pieces of text."""
    parts: list[tuple[str, str]] = []
    for message in query.messages:
        role = (
            f"{message.role}, with {counted(len(message.images), 'image')}"
            if message.images
            else message.role
        )
        parts.append((f"{role}: the model's own reply", "") if message.live else (role, message.content))
    if decision := query.decision:
        parts += [(f"state {name}", value) for name, value in decision.state]
        for question in decision.questions:
            parts.append(("question", question.text))
            parts += [(f"option {option.key}", option.text) for option in question.options]
    parts += [(f"tool {tool.name}", tool.definition) for tool in query.tools]
    settings = {name: getattr(query, name) for name in ("read", "temperature", "top_p", "max_tokens")}
    shown = ", ".join(f"{name} {value}" for name, value in settings.items() if value is not None)
    return (*parts, ("settings", shown)) if shown else tuple(parts)
