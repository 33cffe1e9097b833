"""Pair another run's answers with a plan's cells by their ids, whatever the wording, and say what differs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from difflib import SequenceMatcher

import numpy as np

from ...base.columns import Ints, stretches
from ...compiler.model.kinds import AnswerKind, Rating
from ...compiler.model.media import Image, Tool
from ...compiler.model.messages import Message
from ...compiler.model.plan import Cell, Plan, Prompt
from ...runtime.answers import Answer
from ...runtime.calls import AnswerColumns, Calls
from ...runtime.run import Run, RunModel
from ...runtime.store.codes import Coding
from ..results import Edit
from ..text.coding import Book, question_of

_ABSENT = Answer(outcome="skipped", reason="not in this run")
# What users call a prompt's fields, where that is not the field's name.
_PARTS = {
    "verbatim": "prompt",
    "kind": "options",
    "system": "system prompt",
    "answer_tool": "answer tool",
    "answer_field": "answer field",
    "before": "fixed turns",
    "follow_ups": "follow-up",
}
_MOST_WORDS_COMPARED = 2_000


@dataclass(frozen=True)
class Arm:
    """One model, in the run that it was part of."""

    run: Run
    position: int

    @property
    def model(self) -> RunModel:
        return self.run.models[self.position]

    def alone(self) -> Run:
        return self.run.of_models([self.model.name])

    def is_copy_of(self, other: "Arm") -> bool:
        """Whether the two hold the very same replies, as a file and its copy do."""
        ours, theirs = (arm.model.provenance | {"files": None} for arm in (self, other))
        return bool(ours == theirs and len(ours) > 1 and self._has_replies_of(other))

    def judges(self, codebook: str) -> str:
        """Return the models that coded its run's answers."""
        own = (one for one in self.run.codings if (one.codebook, one.standing) == (codebook, "model"))
        return ", ".join(sorted({one.rater for one in own}))

    def second_readers(self) -> str:
        """Return the models that read its run's unparsed replies."""
        return ", ".join(sorted(filter(None, self.run.calls.answers.judge.counts())))

    def _has_replies_of(self, other: "Arm") -> bool:
        ours, theirs = (arm.run.calls.select([arm.position]).answers for arm in (self, other))
        return (
            np.array_equal(ours.seconds, theirs.seconds, equal_nan=True)
            and np.array_equal(ours.probabilities.weights, theirs.probabilities.weights)
            and ours.texts.keys.tolist() == theirs.texts.keys.tolist()
        )


def can_pair(old: Cell, new: Cell) -> bool:
    """Whether every answer to the old prompt is also an answer to the new one."""
    was, now = old.prompt.kind, new.prompt.kind
    if was is now or was.name != now.name:
        return was is now
    if isinstance(was, Rating) and isinstance(now, Rating):
        return (was.low, was.high) == (now.low, now.high)
    # Where options have changed keys, as when a tool shuffles them, an old key means another answer.
    keys, texts = {one.key for one in now.options}, {one.text for one in now.options}
    return all(one.key in keys and one.text not in texts for one in set(was.options) - set(now.options))


def aligned(run: Run, plan: Plan) -> Run:
    """Put a run's answers on this plan's cells. A cell that the run lacks has one skipped call."""
    cells = run.plan.cells
    known = {cell.coordinates: at for at, cell in enumerate(cells)}
    found = np.array(
        [
            at if (at := known.get(cell.coordinates, -1)) >= 0 and can_pair(cells[at], cell) else -1
            for cell in plan.cells
        ],
        int,
    )
    return Run(
        plan,
        [
            RunModel(one.name, provenance=one.provenance, source=Arm(run, at).alone)
            for at, one in enumerate(run.models)
        ],
        _at_cells(run.calls, found),
        codings=tuple(carried_codings(run, plan)),
    )


def _at_cells(calls: Calls, found: Ints) -> Calls:
    repeats = np.where(found >= 0, calls.repeats[:, found], 1)
    starts = np.where(found >= 0, calls.starts[:, found], len(calls.answers))
    answers = AnswerColumns.joined([calls.answers, AnswerColumns.of([_ABSENT])])
    samples = calls.samples and _at_cells(calls.samples, found)
    return Calls(repeats, answers[stretches(starts.ravel(), repeats.ravel())[0]], samples)


def carried_codings(run: Run, plan: Plan) -> Iterator[Coding]:
    """Carry a run's codes to this plan. A code is stored under its question, which may be new."""
    cells = {cell.coordinates: cell for cell in plan.cells} if run.codings else {}
    for codebook in run.plan.audit.codebooks.values():
        book = Book(run, codebook)
        if not book.stored:
            continue
        for row, codings in book.codings.items():
            answers, text = book.rows[row].answers, book.rows[row].text
            places = filter(None, (cells.get(answer.cell.coordinates) for answer in answers))
            for question in set(map(question_of, places)):
                yield from (coding._replace(row=book.row_id(question, text)) for coding in codings)


def edits(old: Arm, new: Arm) -> list[Edit]:
    """List what is not as it was, in the model and in the items that both runs have."""
    found = [*_model_edits(old.model, new.model), *_prompt_edits(old, new)]
    found += judge_edits(old, new, new.run.plan.audit.codebooks)
    then, now = old.run.plan.audit.items, new.run.plan.audit.items
    if items := [name for name in now if name in then and then[name].expect != now[name].expect]:
        found.append(Edit("expected answer", items, *(_text(own[items[0]].expect) for own in (then, now))))
    return found


def judge_edits(old: Arm, new: Arm, codebooks: Iterable[str]) -> Iterator[Edit]:
    judges = [(name, old.judges(name), new.judges(name)) for name in codebooks]
    if new.run.plan.audit.judges_unparsed:
        judges.append(("unparsed replies", old.second_readers(), new.second_readers()))
    yield from (
        Edit(f"judge of {name}", [], was, now) for name, was, now in judges if was and now and was != now
    )


def _model_edits(old: RunModel, new: RunModel) -> Iterator[Edit]:
    if old.name != new.name:
        yield Edit("model", [], old.name, new.name)
        return
    was, now = (model.provenance.get("identity") or {} for model in (old, new))
    # Only their names: a setting may hold a private address. A function has a new session in every run.
    names = [name for name in was | now if was.get(name) != now.get(name) and name != "session"]
    if was and now and names:
        yield Edit(f"model's {', '.join(names)}", [])
    served = [", ".join(sorted(model.provenance.get("served_models", ()))) for model in (old, new)]
    if all(served) and served[0] != served[1]:
        yield Edit("served model", [], *served)


def _prompt_edits(old: Arm, new: Arm) -> Iterator[Edit]:
    known = {cell.coordinates: at for at, cell in enumerate(old.run.plan.cells)}
    items: dict[str, dict[str, None]] = defaultdict(dict)
    examples: dict[str, tuple[str, str]] = {}
    for cell, binding in zip(new.run.plan.cells, new.model.bindings, strict=True):
        if (at := known.get(cell.coordinates)) is None:
            continue
        parts = _differing_parts(old.run.plan.cells[at].prompt, cell.prompt)
        sent, query = old.model.bindings[at].query, binding.query
        if not parts and sent and query and sent.read == query.read and sent.messages != query.messages:
            parts = {"instruction": (sent.messages[-1].content, query.messages[-1].content)}
        for part, (was, now) in parts.items():
            items[part][cell.item] = None
            if part not in examples:
                examples[part] = _first_difference(_text(was), _text(now))
    yield from (Edit(part, list(items[part]), *examples[part]) for part in items)


def _differing_parts(old: Prompt, new: Prompt) -> dict[str, tuple[object, object]]:
    if old == new:
        return {}
    pairs = ((field.name, getattr(old, field.name), getattr(new, field.name)) for field in fields(Prompt))
    found = {name: (was, now) for name, was, now in pairs if was != now}
    if "kind" in found:
        found["kind"] = _answers(old.kind), _answers(new.kind)
    return {_PARTS.get(name, name.replace("_", "-")): pair for name, pair in found.items()}


def _answers(kind: AnswerKind) -> str:
    if isinstance(kind, Rating):
        return ", ".join([f"{kind.low:g} to {kind.high:g}", *kind.meanings])
    return ", ".join(one.text for one in kind.options)


def _text(part: object) -> str:
    if isinstance(part, Message):
        return part.content
    if isinstance(part, Image | Tool):
        return part.definition if isinstance(part, Tool) else f"sha256:{part.sha256[:12]}"
    if isinstance(part, tuple):
        return " ".join(map(_text, part))
    return str(part) if isinstance(part, str | int | float) else ""


def _first_difference(old: str, new: str) -> tuple[str, str]:
    """Return the words from where two texts first differ to where they last do."""
    was, now = (text.split()[:_MOST_WORDS_COMPARED] for text in (old, new))
    spans = [span for kind, *span in SequenceMatcher(None, was, now).get_opcodes() if kind != "equal"]
    if not spans:
        return "", ""
    return " ".join(was[spans[0][0] : spans[-1][1]]), " ".join(now[spans[0][2] : spans[-1][3]])
