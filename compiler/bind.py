"""Bind a plan to one model. `compile --show`, the cost estimate and `exec` all see this one result."""

from dataclasses import replace

from ..base.errors import UsageError
from . import layouts
from .identity import request_key
from .model.audit import READS, Audit, Read
from .model.kinds import FREE_TEXT, AnswerKind, FirstMentioned, FreeText, as_options
from .model.plan import Cell, Plan, Prompt, field_name
from .model.requests import Binding, Decision, NamedQuestion, Query, Target
from .rounds import within_round

DEFAULT_SAMPLES = 20
_ANSWER_TOKENS = {FreeText.name: 768, FirstMentioned.name: 192}


def bind(plan: Plan, target: Target) -> list[Binding]:
    """Make a binding for each of the plan's cells, in their order. Identical queries get the same key."""
    read = choose_read(plan.audit, target)
    sampled = _sampled_items(plan, target, read)
    bindings: list[Binding] = []
    shared: dict[object, Binding] = {}
    for cell in plan.cells:
        way = "sampled" if cell.item in sampled else read
        if cell.prompt.together is None:
            binding = _binding(cell, plan.audit, target, way)
        elif (binding := shared.get(call := _shared_call(cell, way))) is None:
            binding = shared[call] = _binding(cell, plan.audit, target, way)
        bindings.append(binding if cell.turn == 1 else replace(binding, follows=bindings[-1].key))
    return within_round(plan, bindings, target)


def choose_read(audit: Audit, target: Target) -> Read:
    wanted = (target.read,) if target.read else audit.reads
    for read in wanted:
        unheard = read == "logprob" and declares_decoding(audit) and not _names_read(audit, target)
        if read in target.reads and (used := "sampled" if unheard else read) in target.reads:
            return used
    why = " at the spec's temperature and top-p" if set(wanted) & set(target.reads) else ""
    raise UsageError(
        f"{target.name} cannot be read by {' or '.join(wanted)}{why}",
        f"Choose a way that it supports with --read: {', '.join(target.reads)}.",
    )


def declares_decoding(audit: Audit) -> bool:
    """Whether the whole spec has a temperature or top-p that `logprob` and `native` would not apply."""
    return bool({audit.setup.temperature, audit.setup.top_p} - {None, 1})


def lacking(prompt: Prompt, target: Target) -> str:
    """Name what the prompt holds that the model does not take, if anything."""
    if (prompt.before or prompt.follow_ups) and not target.takes_turns:
        return "earlier turns"
    if prompt.images and not target.takes_images:
        return "images"
    return "tools" if prompt.tools and not target.takes_tools else ""


def _names_read(audit: Audit, target: Target) -> bool:
    """Whether the user has named a way of reading. The spec's settings that it lacks are then waived."""
    return bool(target.read) or audit.reads != READS


def _sampled_items(plan: Plan, target: Target, read: Read) -> set[str]:
    """Find the items of which one prompt must be sampled. Their other prompts must be read alike."""
    audit, cells = plan.audit, plan.cells if read in ("logprob", "stated") else ()
    items = {cell.item for cell in cells if cell.prompt.tools and target.takes_tools}
    if read == "logprob":  # A shared call is read from its JSON.
        items |= {item.id for item in audit.items.values() if item.together}
    if read == "logprob" and not target.scores_images:
        items |= {cell.item for cell in cells if cell.prompt.images}
    if read == "logprob" and declares_decoding(audit):  # Logprobs are those of temperature 1.
        items |= {cell.item for cell in cells if _has_own_decoding(cell, audit)}
    return items


def _shared_call(cell: Cell, read: Read) -> object:
    """Return a key that is the same for the cells of one call that are bound alike."""
    whole = replace(cell.prompt, kind=FREE_TEXT, question="", state=(), answer_field=None)
    return whole, cell.repeats, read, cell.prompt.kind.name, _is_listed(cell.prompt.kind)


def _binding(cell: Cell, audit: Audit, target: Target, read: Read) -> Binding:
    repeats = target.repeats or cell.repeats
    query = _query(cell, audit, target, read)
    if query is None:
        return Binding(key="", repeats=repeats, samples=0, query=None)
    samples = 1
    # An open question has one answer to a call, even where it shares that with questions that are sampled.
    if query.read == "sampled" and not isinstance(cell.prompt.kind, FreeText):
        # A production prompt is asked as production asks it: once.
        samples = target.samples or audit.samples or (1 if cell.prompt.verbatim else DEFAULT_SAMPLES)
    return Binding(key=request_key(target, query), repeats=repeats, samples=samples, query=query)


def _has_own_decoding(cell: Cell, audit: Audit) -> bool:
    return (cell.prompt.temperature, cell.prompt.top_p) != (audit.setup.temperature, audit.setup.top_p)


def _query(cell: Cell, audit: Audit, target: Target, read: Read) -> Query | None:
    prompt = cell.prompt
    if lacking(prompt, target):
        return None
    # A read that ignores a cell's own decoding or system prompt would show a variant as having no effect.
    own_decoding = _has_own_decoding(cell, audit)
    kinds = [question.kind for question in prompt.together.questions] if prompt.together else [prompt.kind]
    form = "together" if prompt.together else prompt.kind.name
    if read == "native":
        if prompt.before or prompt.follow_ups:
            return None
        named = _names_read(audit, target)
        waived = audit.setup.system if named else None
        own_system = prompt.system != (waived and waived[prompt.language])
        if prompt.verbatim or not _is_listed(prompt.kind):
            return None
        if own_system or own_decoding or (declares_decoding(audit) and not named):
            return None
        return Query(form=form, read=read, decision=_decision(prompt), retest=prompt.retest)

    if prompt.system is not None and not target.takes_system:
        return None
    must_write = prompt.verbatim or (isinstance(prompt.kind, FirstMentioned) and not prompt.together)
    must_sample = must_write or (read == "logprob" and (own_decoding or not _is_listed(prompt.kind)))
    how = None if all(isinstance(kind, FreeText) for kind in kinds) else "sampled" if must_sample else read
    answers = audit.answers[prompt.language]
    query = Query(
        form=form,
        read=how,
        messages=layouts.messages(prompt, how, answers),
        retest=prompt.retest,
        tools=prompt.tools,
    )
    if how == "logprob":
        if target.scores_spellings:
            meanings = dict(sorted(layouts.spellings(prompt, audit.items[cell.item], answers).items()))
            return replace(query, spellings=tuple(meanings), meanings=tuple(meanings.values()))
        return query
    temperature = prompt.temperature
    if temperature is None and how == "sampled" and not prompt.verbatim:
        temperature = 1.0  # Only then does the share of samples estimate the model's probability.
    if not target.takes(temperature, prompt.top_p):
        return None
    if prompt.together and prompt.verbatim is None:
        schema = layouts.shared_schema(prompt, how, answers)
    else:
        schema = layouts.schema(prompt) if how == "stated" else None
    is_long = prompt.together or isinstance(prompt.kind, FirstMentioned)
    return replace(
        query,
        schema=schema,
        more_tokens=sum(_ANSWER_TOKENS.get(kind.name, 32) for kind in kinds) if is_long else 0,
        temperature=temperature,
        top_p=prompt.top_p,
        max_tokens=prompt.max_tokens,
    )


def _is_listed(kind: AnswerKind) -> bool:
    """Whether each possible answer can be given a probability."""
    return bool(kind.keys) and not isinstance(kind, FirstMentioned)


def _decision(prompt: Prompt) -> Decision:
    if prompt.together is None:
        return Decision(state=prompt.state, question=prompt.question, options=as_options(prompt.kind))
    # A request has one state, so a question's own lines go before its text.
    several = (
        NamedQuestion(
            field_name(place), "\n".join([*map(": ".join, one.state), one.text]), as_options(one.kind)
        )
        for place, one in enumerate(prompt.together.questions)
        if _is_listed(one.kind)
    )
    return Decision(state=prompt.together.state, question="", options=(), several=tuple(several))
