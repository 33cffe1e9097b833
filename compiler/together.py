"""Share out the cells of each `together` block among calls.

A call has one cell of each item, so a claim's two sides never meet. An item whose cells have all been asked
is shown again and not scored, so that every side and rotation is asked among the same questions.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from . import limits
from .model.audit import BASE, Audit
from .model.kinds import Rating
from .model.plan import Cell, Prompt, Question, Together, field_name
from .problems import Mistake, Problems, limit

# The parts of a prompt that belong to its question. All others belong to the call.
_OWN = ("kind", "question", "state", "answer_field", "retest")
_CLAUSES = {"verbatim": "layout", "before": "earlier turns", "follow_ups": "follow-ups"}

# By item: for each of its prompts, the positions of its turns among the cells.
_Members = dict[str, list[list[int]]]


def share_calls(cells: list[Cell], joined: Sequence[int], audit: Audit, problems: Problems) -> None:
    """Put the cells at the positions `joined` into shared calls. It changes `cells` itself."""
    blocks: dict[tuple[str | None, str, str], _Members] = defaultdict(lambda: defaultdict(list))
    for at in joined:
        cell = cells[at]
        own = blocks[audit.items[cell.item].together, cell.language, cell.variant][cell.item]
        if cell.turn == 1:
            own.append([])
        own[-1].append(at)
    alone, characters = list(cells), 0
    for (name, language, _), members in blocks.items():
        # A level may be for only some of the items. The others stand beside them as they are in the base.
        shown = blocks.get((name, language, BASE), {}) | members
        for call in range(max(map(len, members.values()))):
            asked = {item: own[call] for item, own in members.items() if call < len(own)}
            prompts = [alone[own[call % len(own)][0]].prompt for own in shown.values()]
            together = _together(prompts)
            characters += len(asked) * sum(map(len, _texts(together)))
            limit("characters in all prompts", characters, limits.PROMPT_WORDING, audit.span)
            with problems.recovering():
                _check([alone[turns[-1]] for turns in asked.values()], audit)
            retest = max(prompt.retest for prompt in prompts)
            for place, item in enumerate(shown):
                for at in asked.get(item, ()):
                    field = (prompt := alone[at].prompt).answer_field or field_name(place)
                    prompt = replace(prompt, together=together, answer_field=field, retest=retest)
                    cells[at] = replace(alone[at], prompt=prompt)


def _together(prompts: Sequence[Prompt]) -> Together:
    common = tuple(line for line in prompts[0].state if all(line in prompt.state for prompt in prompts))
    questions = (
        Question(
            form=prompt.kind.name,
            text=prompt.question,
            state=tuple(line for line in prompt.state if line not in common),
            options=prompt.kind.options,
            rating=prompt.kind if isinstance(prompt.kind, Rating) else None,
        )
        for prompt in prompts
    )
    return Together(common, tuple(questions))


def _texts(together: Together) -> Iterator[str]:
    yield from (text for _, text in together.state)
    for question in together.questions:
        yield question.text
        yield from (text for _, text in question.state)
        yield from (option.text for option in question.options)


def _check(cells: Sequence[Cell], audit: Audit) -> None:
    first = cells[0]
    for cell in cells:
        span, prompt = audit.items[cell.item].span, cell.prompt
        if prompt.answer_tool:
            message = f"`{cell.item}` is answered by a tool, and `together` asks for JSON"
            raise Mistake("bad-item", message, span, "move it out: identical prompts share a call anyway")
        if prompt.verbatim is not None and not prompt.answer_field:
            message = f"nothing says which part of the shared reply answers `{cell.item}`"
            raise Mistake("bad-item", message, span, 'add `answer json "field"`')
        differing = [
            _CLAUSES.get(field.name, field.name.replace("_", "-"))
            for field in fields(Prompt)
            if field.name not in _OWN and getattr(prompt, field.name) != getattr(first.prompt, field.name)
        ]
        if cell.repeats != first.repeats:
            differing.append("repeats")
        if differing:
            message = f"`{cell.item}` and `{first.item}` share a call, and differ in their {differing[0]}"
            raise Mistake("bad-item", message, span, "give them the same, in the `together` block")
