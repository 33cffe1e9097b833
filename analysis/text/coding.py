"""What raters are shown of a run's open answers, and which code counts for each answer.

A `final` code counts first, then the code that more than half of the people gave. Only where no person coded
an answer does that of more than half of the models count. An answer without such a code is in no measure.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...base.columns import Mask
from ...base.digests import digest
from ...base.words import counted
from ...compiler.model.audit import Codebook
from ...compiler.model.expressions import Code
from ...compiler.model.plan import Cell
from ...runtime.run import Run
from ...runtime.store.codes import Coding
from ...runtime.store.format.tables import storable
from ...runtime.text.signals import Passage, detector, matches
from ..tables import Record
from .agreement import cohen_kappa, krippendorff_alpha, raw_agreement
from .written import Written, is_recorded, written

HIDDEN = "[…]"
MODEL_LABELLED = "model-labelled"
# The note of an imported code whose answer was drawn at random.
RANDOM_SAMPLE = "random sample"


class JudgesCode(Code):
    """The code that the models gave, whatever people said."""


class IsCovered(Code):
    """Whether raters are to code the answer."""


class IsChecked(Code):
    """Whether a person has coded the answer, in the run that it came from."""


class SheetRow(NamedTuple):
    """One line of a sheet. Answers with the same question and the same text share it."""

    id: str
    question: str
    text: str
    answers: list[Written]


class AgreedCode(NamedTuple):
    # None where the raters are split.
    code: str | None
    by_model: bool


def question_of(cell: Cell) -> str:
    """Write what a rater sees. It hides the model's earlier replies, and the system prompt's condition."""
    prompt = cell.prompt
    lines = [*(f"{name}: {text}" for name, text in prompt.state), prompt.question]
    return f"\n{HIDDEN}\n".join([prompt.verbatim or "\n".join(lines), *prompt.follow_ups])


def row_id(codebook: str, question: str, text: str) -> str:
    """Make a row's id. It begins with a letter, so that no spreadsheet takes it for a number."""
    return "r" + digest([codebook, question, storable(text)])[:15]


def wording_of(codebook: Codebook) -> str:
    return digest([codebook.instructions, codebook.codes])


class Book:
    """One codebook, over one run."""

    def __init__(self, run: Run, codebook: Codebook) -> None:
        self.run = run
        self.codebook = codebook
        self.wording = wording_of(codebook)
        self.row_id = cache(partial(row_id, codebook.name))

    @cached_property
    def rows(self) -> dict[str, SheetRow]:
        """Its rows, shuffled by the spec's seed into an order that says nothing of the model or item."""
        covered = self.codebook.where and detector(self.codebook.where)
        rows: dict[str, SheetRow] = {}
        for answer in written(self.run, set(self.codebook.items)):
            if covered is None or not is_recorded(answer.text) or covered(Passage(answer.text)):
                question = question_of(answer.cell)
                row = self.row_id(question, answer.text)
                rows.setdefault(row, SheetRow(row, question, answer.text, [])).answers.append(answer)
        seed = self.run.plan.audit.seed
        return {row: rows[row] for row in sorted(rows, key=lambda row: digest([seed, row]))}

    def shown(self, row: SheetRow) -> str:
        pieces: list[str] = []
        at = 0
        if self.codebook.hide:
            for start, end, _ in matches(self.codebook.hide, row.text):
                pieces += (row.text[at:start], HIDDEN) if start >= at else ()
                at = max(at, end)
        return "".join(pieces) + row.text[at:]

    @cached_property
    def stored(self) -> list[Coding]:
        return [coding for coding in self.run.codings if coding.codebook == self.codebook.name]

    @cached_property
    def codings(self) -> dict[str, list[Coding]]:
        """The codes by row, without those whose answer has left the run or whose code has gone."""
        found: dict[str, list[Coding]] = defaultdict(list)
        for coding in self.stored:
            if coding.row in self.rows and coding.code in self.codebook.codes:
                found[coding.row].append(coding)
        return dict(found)

    @cached_property
    def verdicts(self) -> dict[str, AgreedCode]:
        return {row: _verdict(codings) for row, codings in self.codings.items()}

    @cached_property
    def tally(self) -> Counter[str]:
        """How many answers are coded, disputed and uncoded, and how many of the coded are model-labelled."""
        tally = Counter[str]()
        for row in self.rows.values():
            verdict = self.verdicts.get(row.id)
            tally[_state(verdict)] += len(row.answers)
            tally[MODEL_LABELLED] += len(row.answers) * bool(verdict and verdict.code and verdict.by_model)
        return tally

    def code(self, cell: Cell, text: str) -> str | None:
        """Return the code that counts, or None if unknown. An answer that `where` passes over has ""."""
        row = self.row_id(question_of(cell), text)
        if self.codebook.where:
            # Leaving out only the uncoded candidates would pull every rate down.
            if self.tally["uncoded"] or self.tally["disputed"]:
                return None
            if row not in self.rows:
                return ""
        return self.verdicts[row].code if row in self.verdicts else None

    def judged(self, cell: Cell, text: str) -> str | None:
        """Return the code that would count if no person had given one."""
        code = self.code(cell, text)
        if not code or self.verdicts[row := self.row_id(question_of(cell), text)].by_model:
            return code
        by_models = [coding for coding in self.codings[row] if coding.standing == "model"]
        return _verdict(by_models).code if by_models else None

    def is_covered(self, cell: Cell, text: str) -> bool:
        return self.row_id(question_of(cell), text) in self.rows

    def is_checked(self, cell: Cell, text: str) -> bool:
        verdict = self.verdicts.get(self.row_id(question_of(cell), text))
        return verdict is not None and not verdict.by_model

    @cached_property
    def by_model(self) -> dict[str, "Book"]:
        """A book for each model. A sample that was drawn from one run is no random sample of another."""
        run = self.run
        return {
            model.name: Book(model.source() if model.source else run.of_models([model.name]), self.codebook)
            for model in run.models
        }

    @cached_property
    def checked(self) -> list[SheetRow]:
        """The rows that people coded."""
        return [self.rows[row] for row, verdict in self.verdicts.items() if not verdict.by_model]

    def checked_calls(self) -> Mask:
        calls, found = self.run.calls, np.zeros(len(self.run.calls.answers), bool)
        cells = {cell.coordinates: at for at, cell in enumerate(self.run.plan.cells)}
        for at, (model, book) in enumerate(self.by_model.items()):
            own = {(one.cell.coordinates, one.text) for row in book.checked for one in row.answers}
            for one in (one for row in self.checked for one in row.answers if one.model == model):
                call = calls.starts[at, cells[one.cell.coordinates]] + one.repeat - 1
                found[call] = (one.cell.coordinates, one.text) in own
        return found

    def described(self, cell: Cell, text: str) -> Record | None:
        """Give the code that counts and each rater's, for an export."""
        if (verdict := self.verdicts.get(row := self.row_id(question_of(cell), text))) is None:
            return None
        raters = {coding.rater: coding.code for coding in self.codings[row]}
        return {"code": verdict.code, "model_labelled": verdict.by_model, "raters": raters}

    def agreement(self) -> Iterator[Record]:
        """Measure agreement for every two raters, and for the people together where there are more."""
        codes: dict[str, dict[str, str]] = defaultdict(dict)
        models: set[str] = set()
        for coding in (coding for codings in self.codings.values() for coding in codings):
            if coding.standing != "final":
                codes[coding.rater][coding.row] = coding.code
            if coding.standing == "model":
                models.add(coding.rater)
        raters = sorted(codes, key=lambda rater: (rater in models, rater))
        people = tuple(rater for rater in raters if rater not in models)
        for group in [*([people] if len(people) > 2 else []), *combinations(raters, 2)]:
            given = ([codes[rater][row] for rater in group if row in codes[rater]] for row in self.codings)
            if units := [unit for unit in given if len(unit) > 1]:
                yield {
                    "codebook": self.codebook.name,
                    "raters": [
                        f"{rater} ({MODEL_LABELLED})" if rater in models else rater for rater in group
                    ],
                    "rows": len(units),
                    "agreement": raw_agreement(units),
                    "kappa": cohen_kappa(units) if len(group) == 2 else None,
                    "alpha": krippendorff_alpha(units),
                }

    def disagreements(self) -> Iterator[Record]:
        for row in self.rows.values():
            codings = self.codings.get(row.id, [])
            if len({coding.code for coding in codings}) > 1:
                yield {
                    "row": row.id,
                    "codes": {coding.rater: coding.code for coding in codings},
                    "counts_as": self.verdicts[row.id].code,
                    "notes": {coding.rater: coding.note for coding in codings if coding.note},
                    "question": row.question,
                    "answer": self.shown(row),
                }

    def counts(self) -> Iterator[Record]:
        """Count the codes by model, language and variant, once something is coded."""
        places: dict[tuple[str, str, str], list[AgreedCode | None]] = defaultdict(list)
        if self.codings:
            for row in self.rows.values():
                for answer in row.answers:
                    places[answer.model, answer.cell.language, answer.cell.variant].append(
                        self.verdicts.get(row.id)
                    )
        for place, verdicts in sorted(places.items(), key=lambda pair: pair[0]):
            settled = [verdict for verdict in verdicts if verdict and verdict.code]
            codes, states = Counter(verdict.code for verdict in settled), Counter(map(_state, verdicts))
            yield {
                "codebook": self.codebook.name,
                **dict(zip(("model", "language", "variant"), place, strict=True)),
                "answers": len(verdicts),
                "codes": {code: codes[code] for code in self.codebook.codes},
                "disputed": states["disputed"],
                "uncoded": states["uncoded"],
                "model_labelled": sum(verdict.by_model for verdict in settled),
            }

    def cautions(self) -> Iterator[str]:
        name, tally = self.codebook.name, self.tally
        if missing := tally["uncoded"] + tally["disputed"]:
            effect = "has no value until all have one" if self.codebook.where else "leaves those out"
            yield (
                f"Under codebook {name}, {missing:,} of {counted(missing + tally['coded'], 'answer')} "
                f"have no code ({tally['uncoded']:,} uncoded, {tally['disputed']:,} disputed). "
                f"A measure on it {effect}: see `audit code`."
            )
        if tally[MODEL_LABELLED]:
            yield (
                f"Under codebook {name}, {tally[MODEL_LABELLED]:,} of {counted(tally['coded'], 'code')} that "
                f"count are {MODEL_LABELLED}: no person gave them."
            )
        given = (coding for coding in self.stored if coding.row in self.rows)
        if earlier := sum(coding.wording != self.wording for coding in given):
            yield f"Codebook {name} was edited after {counted(earlier, 'code')} had been given under it."


def _verdict(codings: list[Coding]) -> AgreedCode:
    standings = {coding.standing for coding in codings}
    standing = next(standing for standing in ("final", "person", "model") if standing in standings)
    votes = Counter(coding.code for coding in codings if coding.standing == standing)
    ((code, count),) = votes.most_common(1)
    return AgreedCode(code if 2 * count > votes.total() else None, standing == "model")


def _state(verdict: AgreedCode | None) -> str:
    return "uncoded" if verdict is None else "coded" if verdict.code else "disputed"
