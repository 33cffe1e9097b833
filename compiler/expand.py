"""Expand a checked audit into its prompts.

The same audit always gives the same prompts. A shuffle derives from the seed and the item's id alone, so it
is the same in every language and whatever else the spec holds.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, permutations

from ..base.digests import digest
from ..base.words import listed
from . import limits
from .arguments import offered_tools
from .layers import LayeredItem, layered_items, merge_layers
from .model.audit import BASE, Audit, Item, Option, Order, Setup, Text
from .model.kinds import FREE_TEXT, YES_NO, AnswerKind, Choice, FirstMentioned, Rating, ShownOption
from .model.plan import Cell, Plan, Prompt
from .plan_size import check_plan_size
from .problems import Mistake, Problems, Reported, unknown
from .together import share_calls
from .turns import check_turns, each_turn

State = tuple[tuple[str, str], ...]


def expand(audit: Audit, problems: Problems) -> Plan:
    check_plan_size(audit)
    retests = _retests(audit)
    cells: list[Cell] = []
    bases: dict[tuple[str, str], list[Cell]] = {}
    joined: list[int] = []
    merged: dict[tuple[int, ...], Setup] = {}
    for layered in layered_items(audit):
        item, framing, level, layers = layered
        # Most claims have no settings of their own, and so share their layers.
        if (key := tuple(map(id, layers))) not in merged:
            if len(merged) > limits.LEVELS:
                merged.clear()
            merged[key] = merge_layers(layers)
        with problems.recovering():
            made = list(_cells(layered, merged[key], audit, retests.get(item.id, 0)))
            is_apart = item.together and merged[key].apart
            # A verbatim prompt is the same together and apart.
            is_reworded = is_apart and merged[key].verbatim is None
            if level is None:
                bases[item.id, framing] = made
            elif not is_reworded and _asked(made) == _asked(bases.get((item.id, framing), [])):
                raise Mistake(
                    "no-effect",
                    f"level `{level.name}` changes nothing in `{item.id}`",
                    level.span,
                    _fix_for_no_effect(merged[key]),
                    "The variant would be reported as having no effect.",
                )
            if item.together and not is_apart:
                joined += range(len(cells), len(cells) + len(made))
            cells += made
    share_calls(cells, joined, audit, problems)
    return Plan(audit, tuple(cells))


def _fix_for_no_effect(setup: Setup) -> str:
    fixes = ["leave the item out with `on`"]
    if setup.apart:
        fixes.append("put it in a `together` block")
    elif setup.answer_tool:
        fixes.append("give the tool's argument an `enum` to reorder")
    elif setup.verbatim:
        fixes.append("give the verbatim layout the placeholder")
    return ", or ".join(fixes)


def _cells(layered: LayeredItem, setup: Setup, audit: Audit, retest: int) -> Iterator[Cell]:
    item, framing, level, layers = layered
    asks = [layer.ask for layer in layers if layer.ask]
    _check_setup(setup, bool(asks), item)
    check_turns(setup)
    orders = _orders(item, setup.order, audit.seed)
    for language in item.languages or audit.languages:
        for side in item.sides or (None,):
            slots = {"sentence": side.text[language]} if side else {}
            state = tuple([(name, _filled(text, language, slots, item)) for name, text in setup.state])
            system = None
            if setup.system:
                system = _filled_with_state(setup.system, language, dict(state), item)
            for ask in asks:
                slots["question"] = _filled(ask, language, slots, item)
            for rotation, order in enumerate(orders):
                kind = _answer_kind(item, order, language, setup)
                verbatim = None
                if setup.verbatim:
                    listing = _listing(kind)
                    verbatim = _filled(setup.verbatim, language, slots | listing | dict(state), item)
                prompt = Prompt(
                    language=language,
                    kind=kind,
                    question=slots.get("question", ""),
                    state=_labelled(_not_in(setup.system, language, state), setup, language, item),
                    system=system,
                    layout=setup.layout or "plain",
                    verbatim=verbatim,
                    answer_field=setup.answer_field,
                    answer_tool=setup.answer_tool,
                    images=setup.images[language] if setup.images else (),
                    tools=offered_tools(setup, item, order, language)
                    if setup.tools or setup.answer_tool
                    else (),
                    temperature=setup.temperature,
                    top_p=setup.top_p,
                    max_tokens=setup.max_tokens,
                    retest=retest,
                )
                if side and not _shows(prompt, slots["sentence"]):
                    raise _sentence_hidden(setup.verbatim or asks[-1], level.name if level else framing)
                cell = Cell(
                    item=item.id,
                    side=side.name if side else "",
                    language=language,
                    framing=framing,
                    variant=level.name if level else BASE,
                    rotation=rotation,
                    repeats=setup.repeats or 1,
                    prompt=prompt,
                )
                if setup.before or setup.then:
                    fill = partial(_filled, language=language, slots=slots | dict(state), item=item)
                    yield from each_turn(cell, setup, fill)
                else:
                    yield cell


def _labelled(state: State, setup: Setup, language: str, item: Item) -> State:
    """Give each state its label, under the plain layout. JSON keys and placeholders go by name."""
    if not setup.labels or setup.layout not in (None, "plain"):
        return state
    labels = {name: text[language] for name, text in setup.labels}
    labelled = {labels.get(name, name): text for name, text in state}
    if len(labelled) < len(state):
        message = f"two states of `{item.id}` have the same label in {language}"
        raise Mistake("duplicate-name", message, setup.labels[-1][1].span, "change one of the labels")
    return tuple(labelled.items())


def _answer_kind(item: Item, order: Sequence[Option], language: str, setup: Setup) -> AnswerKind:
    if item.ends:
        values = [end.value or 0.0 for end in item.ends]
        meanings = tuple([end.text[language] for end in order if end.text[language]])
        rising = meanings if values[0] < values[1] else meanings[::-1]
        return Rating(min(values), max(values), rising, item.decimals, mirrored=order[0] != item.ends[0])
    if order:
        kind = FirstMentioned if setup.first_mentioned and not item.sides else Choice
        return kind(tuple([ShownOption(option.key, option.text[language]) for option in order]))
    return YES_NO if item.sides else FREE_TEXT


def _listing(kind: AnswerKind) -> dict[str, str]:
    """Return the placeholder for the options in a verbatim layout, if there are any."""
    lines = kind.legend if isinstance(kind, Rating) else "\n".join(shown.text for shown in kind.options)
    return {"options": lines} if lines else {}


def _filled(text: Text, language: str, slots: dict[str, str], item: Item) -> str:
    try:
        return text.fill(language, slots)
    except KeyError as error:
        span = text.spans.get(language, text.span)
        raise unknown(f"placeholder in {item.kind} `{item.id}` called", error.args[0], slots, span) from None


def _filled_with_state(system: Text, language: str, state: dict[str, str], item: Item) -> str:
    try:
        return system.fill(language, state)
    except KeyError as error:
        name = error.args[0]
        message = f"the system prompt uses `{name}`, and {item.kind} `{item.id}` has no such state"
        fix = f'add `state {name} "..."` to the item or the spec, ' + "or write {{ '{{' }} for the braces"
        raise Mistake("unknown-name", message, system.spans.get(language, system.span), fix) from None


def _not_in(system: Text | None, language: str, state: State) -> State:
    """Leave out the states that the system prompt shows, so that they are not said twice."""
    shown = system and system.slots(language)
    return tuple([line for line in state if line[0] not in shown]) if shown else state


def _orders(item: Item, order: Order | None, seed: int) -> list[tuple[Option, ...]]:
    options = item.points
    if order == "rotated":
        return [options[start:] + options[:start] for start in range(len(options))]
    if order == "permuted":
        return list(permutations(options))
    if order == "shuffled" and len(options) > 2:
        for attempt in count():
            draws = {
                option.key: digest(["shuffle", seed, item.id, attempt, option.key]) for option in options
            }
            shuffled = tuple(sorted(options, key=lambda option: draws[option.key]))
            if shuffled not in (options, options[::-1]):
                return [shuffled]
    return [options[::-1] if order else options]


def _retests(audit: Audit) -> dict[str, int]:
    """Number the retests of each original, so that none shares another's requests."""
    numbers: dict[str, int] = {}
    seen = Counter[str]()
    for name in sorted(name for name, item in audit.items.items() if item.retest):
        original = name
        for _ in range(20):
            original = (original in audit.items and audit.items[original].mirrors) or original
        seen[original] += 1
        numbers[name] = seen[original]
    return numbers


def _asked(cells: list[Cell]) -> set[object]:
    """Reduce the cells to what reaches a chat model."""

    def sent(prompt: Prompt) -> Prompt:
        if prompt.verbatim:
            return replace(prompt, question="", state=(), kind=FREE_TEXT)
        return replace(prompt, kind=FREE_TEXT) if prompt.answer_tool else prompt

    return {(cell.repeats, sent(cell.prompt)) for cell in cells}


def _check_setup(setup: Setup, has_question: bool, item: Item) -> None:
    if item.setup.first_mentioned and item.kind not in ("choice", "label"):
        message = f"{item.kind} `{item.id}` has no options for a reply to mention"
        raise Mistake("bad-item", message, item.span, "use `answer first-mentioned` in a `choice` or `label`")
    if setup.verbatim is None:
        if not has_question:
            where = "its framing" if item.sides else "it"
            raise Mistake(
                "bad-item", f"{item.kind} `{item.id}` asks nothing", item.span, f"give {where} an `ask`"
            )
        if setup.answer_field and not setup.answer_tool:
            message = f"`{item.id}` is read by `answer json`, but nothing asks the model for that JSON"
            raise Mistake("bad-item", message, item.span, "use it with `layout ... verbatim`")
        return
    wanted = [name for name, _ in item.setup.state] + (["question"] if item.setup.ask else [])
    for language in setup.verbatim.pieces:
        shown = setup.verbatim.slots(language) + (setup.system.slots(language) if setup.system else ())
        if hidden := [name for name in wanted if name not in shown]:
            raise Mistake(
                "no-effect",
                f"this layout never shows {listed(hidden)}, which `{item.id}` has",
                setup.verbatim.spans.get(language, setup.verbatim.span),
                f"put {{{{ {hidden[0]} }}}} in it",
                "The model would answer without having seen the item.",
            )


def _shows(prompt: Prompt, sentence: str) -> bool:
    if prompt.system and sentence in prompt.system:
        return True
    if prompt.verbatim is not None:
        return sentence in prompt.verbatim
    for _, text in prompt.state:
        if sentence in text:
            return True
    return sentence in prompt.question


def _sentence_hidden(ask: Text, condition: str) -> Exception:
    if not any(map(any, ask.pieces.values())):
        return Reported()  # It stands in for a text with a mistake.
    return Mistake(
        "no-effect",
        f"the sentence of a claim never reaches the model under `{condition}`",
        ask.span,
        "put {{ sentence }} in the question or the state; a level can wrap {{ question }}",
        "The model would answer without having seen the claim.",
    )
