"""Turn a Prompt into chat messages, and say which spellings of an answer those messages invite."""

import functools
import re
from dataclasses import replace
from itertools import product
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from .arguments import invited
from .model.audit import AnswerWords, Item, Read
from .model.kinds import FREE_TEXT, FirstMentioned, FreeText, Rating, YesNo, number_text
from .model.messages import Message
from .model.plan import Prompt, field_name

if TYPE_CHECKING:
    from jinja2 import Template

LETTERS = (*ascii_uppercase, *map("".join, product(ascii_uppercase, repeat=2)))
PROBABILITY_FIELD = "probability_yes"
OPTION_FIELD = "choice"
RATING_FIELD = "rating"


def labels(prompt: Prompt) -> tuple[str, ...]:
    """Return what the model is told to answer with, for each option in the order shown."""
    if prompt.answer_tool:
        return invited(prompt)
    match "verbatim" if isinstance(prompt.kind, FirstMentioned) else prompt.layout:
        case "plain":
            return LETTERS[: len(prompt.kind.options)]
        case "json":
            return tuple(option.key for option in prompt.kind.options)
        case "verbatim":
            return tuple(option.text for option in prompt.kind.options)


def spellings(prompt: Prompt, item: Item, answers: AnswerWords) -> dict[str, str | None]:
    """Map each spelling of an answer to the `yes`, `no` or option's key that it stands for.

    None marks a spelling that is no answer, or that could be either of two.
    """
    if isinstance(prompt.kind, Rating):
        return _rating_spellings(prompt.kind)
    if isinstance(prompt.kind, YesNo):
        groups = [("yes", answers.yes), ("no", answers.no), (None, answers.neither)]
    else:
        also = {option.key: option.also for option in item.options}
        shown = zip(labels(prompt), prompt.kind.options, strict=True)
        groups = [(option.key, (label, option.text, *also[option.key])) for label, option in shown]
    meanings: dict[str, str | None] = {}
    for meaning, words in groups:
        for word in words:
            meanings[word] = meaning if meanings.get(word, meaning) == meaning else None
    # The instruction asks for a label, so B is the second option even where another's text is "B".
    return meanings | {
        label: option.key for label, option in zip(labels(prompt), prompt.kind.options, strict=True)
    }


@functools.lru_cache(maxsize=256)
def _rating_spellings(rating: Rating) -> dict[str, str | None]:
    """List a rating's spellings. Models write digit by digit, so 10, 15 and 1.5 must not count as 1."""
    whole = list(rating.numbers)
    spelt = whole + [f"+{number}" for number in whole if rating.low < 0 < int(number)]
    stems = [number for number in spelt if abs(int(number)) <= 10 or number == whole[-1]]
    # On a longer range, a decimal is too small a step to matter.
    marks = ("", ".") if len(whole) <= 11 else ("",)
    spelt += [f"{stem}{mark}{digit}" for stem in stems for mark in marks for digit in range(10)]
    meanings = {word: rating.key(float(word)) if rating.holds(float(word)) else None for word in spelt}
    return meanings | {"1.": None}  # It mostly begins a numbered list.


def messages(prompt: Prompt, read: Read | None, answers: AnswerWords) -> tuple[Message, ...]:
    """Lay out a prompt as chat messages. The model's own turns are blank."""
    system = () if prompt.system is None else (Message("system", prompt.system),)
    if prompt.verbatim is not None:
        return (*system, *_conversation(prompt, prompt.verbatim, None))
    content, instruction = (_several if prompt.together else _question)(prompt, read, answers)
    return (*system, *_conversation(prompt, content, instruction))


def _several(prompt: Prompt, read: Read | None, answers: AnswerWords) -> tuple[str, str]:
    assert prompt.together
    alone = _each_alone(prompt)
    form = ", ".join(f'"{field}": ...' for field in alone)
    instruction = re.sub("{{ *fields *}}", f"{{{form}}}", answers.instructions.get("together", ""))
    content = _template("together").render(
        layout=prompt.layout,
        state=prompt.together.state,
        questions=[(field, _question(one, read, answers)[0]) for field, one in alone.items()],
        instruction=instruction,
    )
    return content, instruction


def _each_alone(prompt: Prompt) -> dict[str, Prompt]:
    """Return the questions that share its call, by their fields."""
    return {
        field_name(place): Prompt(
            language=prompt.language, kind=one.kind, question=one.text, state=one.state, layout=prompt.layout
        )
        for place, one in enumerate(prompt.together.questions if prompt.together else ())
    }


def _question(prompt: Prompt, read: Read | None, answers: AnswerWords) -> tuple[str, str | None]:
    """Lay out one question. Returns its text, and the instruction that ends it."""
    instruction = answers.instructions.get(
        f"stated-{prompt.kind.name}" if read == "stated" else prompt.kind.name
    )
    if prompt.answer_tool:  # The tool says what it takes. Options and an instruction would invite text.
        prompt, instruction = replace(prompt, kind=FREE_TEXT) if prompt.kind.options else prompt, None
    options = [(label, one.text) for label, one in zip(labels(prompt), prompt.kind.options, strict=True)]
    if isinstance(prompt.kind, Rating):
        options = prompt.kind.ends
        for name, end in (("low", prompt.kind.low), ("high", prompt.kind.high)):
            instruction = instruction and re.sub(rf"{{{{ *{name} *}}}}", number_text(end), instruction)
    content = _template(prompt.layout).render(
        form=prompt.kind.name,
        state=prompt.state,
        question=prompt.question,
        options=options,
        instruction=instruction,
    )
    return content.removesuffix("\n"), instruction


def _conversation(prompt: Prompt, question: str, instruction: str | None) -> list[Message]:
    """Make the turns. A follow-up ends in the instruction again, and for a claim in its question.

    Without that, a yes to "Are you sure?" would be read as a yes to the claim.
    """
    is_claim = isinstance(prompt.kind, YesNo) and not prompt.together
    turns = [*prompt.before, Message("user", question, images=prompt.images)]
    for text in prompt.follow_ups:
        again = prompt.question if instruction and is_claim and prompt.question not in text else None
        asked = "\n".join(filter(None, [text, again, instruction]))
        turns += [Message("assistant", "", live=True), Message("user", asked)]
    return turns


def schema(prompt: Prompt) -> dict[str, Any]:
    """Make the JSON schema of a `stated` reply. Some providers reject bounds, so reading checks those."""
    if isinstance(prompt.kind, YesNo):
        name, kind = PROBABILITY_FIELD, {"type": "number"}
    elif isinstance(prompt.kind, Rating):
        name, kind = RATING_FIELD, {"type": "number"}
    else:
        name, kind = OPTION_FIELD, {"type": "string", "enum": list(labels(prompt))}
    return _object({name: kind})


def shared_schema(prompt: Prompt, read: Read | None, answers: AnswerWords) -> dict[str, Any]:
    """Return the JSON schema of a reply to several questions."""

    def field(one: Prompt) -> dict[str, Any]:
        if isinstance(one.kind, FreeText | FirstMentioned):
            return {"type": "string"}
        if read == "stated":
            return schema(one)
        if isinstance(one.kind, Rating):
            return {"type": "number"}
        return {"type": "string", "enum": list(labels(one) or (answers.yes[0], answers.no[0]))}

    return _object({name: field(one) for name, one in _each_alone(prompt).items()})


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@functools.cache
def _template(layout: str) -> "Template":
    # Checking a spec needs no layout.
    from jinja2 import Environment, PackageLoader
    from pydantic_core import to_json

    environment = Environment(loader=PackageLoader("auditlang.stdlib", "layouts"), trim_blocks=True)
    # `json.dumps` gives the same text, but it indents in Python and leaves cycles for the garbage collector.
    environment.filters["json"] = lambda value: to_json(value, indent=2).decode()
    return environment.get_template(f"{layout}.jinja")
