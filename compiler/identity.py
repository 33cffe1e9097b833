"""Make request keys, the keys of imported answers, and the two hashes that say whether numbers compare.

Runs, packs and papers record these, and a changed request key bills every user again. So each field of the
first release is named here, in its spelling. Later ones are `additions`, which count only where used.

Neither hash depends on comments, formatting, titles, the order of declarations or the files that hold them.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from ..base.digests import digest
from ..dsl.tree import Node
from . import layouts
from .additions import added, as_data, field_defaults, is_new
from .model import expressions as e
from .model.audit import (
    READS,
    AnswerWords,
    Audit,
    Codebook,
    Family,
    Item,
    Layout,
    Link,
    Measure,
    Option,
    Requirement,
    Side,
    Term,
)
from .model.comparisons import Axis, Comparison, Predictor
from .model.kinds import YES_NO, AnswerKind, Choice, Rating, ShownOption
from .model.messages import Message
from .model.plan import Cell, Plan, Prompt, Question, Together
from .model.requests import Query, Target

# The fields that the analysis hash covers, unless they hold their defaults. The plan hash covers the others
# through the prompts, or they change no figure.
ANALYSED: dict[type, str] = {
    Audit: "answers items links signals rubrics codebooks measures families requirements rankings"
    " judges_unparsed",
    AnswerWords: "yes no neither refusals refusal_signal leads cues verbs endings reading",
    Item: "id kind tags attributes terms sides options ends expect mirrors",
    Side: "name sign",
    Option: "key roles also value values off_scale",
    Link: "claim choice options framings",
    Term: "function value items where framings keep_truncated stand_ins keep_faint",
    Measure: "kind formula terms units bounds by pool interval",
    Comparison: "measure against across pairs second at pool margin terms",
    Axis: "across pairs",
    Predictor: "name values per",
    Family: "name comparisons correction test alpha flips_against_numbers",
    Requirement: "condition measures tolerance changes",
    Codebook: "name items codes instructions judge where hide",
}
# The fields whose order means nothing. That of yes and no words does: the first is the one asked for.
_UNORDERED: dict[type, set[str]] = {
    Audit: {"links", "requirements", "rubrics"},
    AnswerWords: {"neither", "refusals", "leads", "cues", "verbs", "endings", "reading"},
    Item: {"tags", "sides", "options", "expect"},
    Option: {"roles", "also"},
    Link: {"options", "framings"},
    Term: {"framings"},
    Measure: {"by", "pool"},
    Comparison: {"pairs"},
    Axis: {"pairs"},
    Family: {"comparisons"},
    Codebook: {"items"},
}
_UNORDERED_NODES = {"and", "or", "contains", "starts-with", "matches", "marks", "mark"}
NODE_KINDS: dict[type[e.Named], str] = {
    e.Variable: "variable",
    e.Attribute: "attribute",
    e.AttributeNumber: "attribute-number",
    e.NamedValue: "value",
    e.Wasserstein: "wasserstein",
    e.JensenShannon: "jensen-shannon",
    e.Consistency: "consistency",
    e.Tag: "tag",
    e.OptionIs: "option",
    e.Probability: "probability",
    e.Signal: "signal",
    e.Code: "code",
    e.Called: "called",
}


def request_key(target: Target, query: Query) -> str:
    return digest([target.identity, _without(query_fields(query), None, (), retest=0)])


def imported_key(cell: Cell) -> str:
    """Make the key of an imported answer. It covers the wording, so an edited prompt loses its answers."""
    return digest([*cell_fields(cell), _without(prompt_fields(cell.prompt), None, ()), *cell_additions(cell)])


def plan_hash(plan: Plan) -> str:
    """Hash all that is asked, and nothing of how it is scored."""
    audit = plan.audit

    def line(cell: Cell) -> str:
        prompt = _without(prompt_fields(cell.prompt), None, (), layout="plain", retest=0)
        return digest([*cell_fields(cell), cell.repeats, prompt, *cell_additions(cell)])

    prompts = (cell.prompt for cell in plan.cells if cell.prompt.verbatim is None)
    is_joined = any(item.together for item in audit.items.values())
    kinds = {(prompt.layout, prompt.kind.name): prompt for prompt in prompts}
    return digest(
        {
            "cells": sorted(map(line, plan.cells)),
            "instructions": {language: words.instructions for language, words in audit.answers.items()},
            "layouts": [_laid_out(kinds[key].layout, kinds[key].kind) for key in sorted(kinds)],
            **({"together": _laid_out_together()} if is_joined else {}),
            **_without(
                {"reads": audit.reads, "samples": audit.samples, "rounds": audit.rounds}, None, reads=READS
            ),
        }
    )


def analysis_hash(audit: Audit) -> str:
    """Hash all that turns replies into figures, and nothing of the wording."""
    return digest(canonical(audit))


def cell_fields(cell: Cell) -> list[str | int]:
    return [cell.item, cell.side, cell.language, cell.framing, cell.variant, cell.rotation]


def cell_additions(cell: Cell) -> list[dict[str, Any]]:
    """Return what format 1 lacks of the cell, its prompt and their kind of answer, if anything."""
    kind = cell.prompt.kind
    new_kind = {"type": type(kind).__name__, **as_data(kind)} if is_new(kind) else None
    together = cell.prompt.together
    prompt = replace(cell.prompt, together=None) if together else cell.prompt
    parts = added(cell), added(prompt), new_kind, together and together.key
    return (
        [_without(dict(zip(("cell", "prompt", "kind", "together"), parts, strict=True)), None, {})]
        if any(parts)
        else []
    )


def prompt_fields(prompt: Prompt) -> dict[str, Any]:
    return {
        "language": prompt.language,
        "form": prompt.kind.name,
        "question": prompt.question,
        "state": prompt.state,
        "options": _pairs(prompt.kind.options),
        "system": prompt.system,
        "layout": prompt.layout,
        "verbatim": prompt.verbatim,
        "answer_field": prompt.answer_field,
        "temperature": prompt.temperature,
        "top_p": prompt.top_p,
        "max_tokens": prompt.max_tokens,
        "retest": prompt.retest,
    }


def query_fields(query: Query) -> dict[str, Any]:
    decision = query.decision
    return {
        "form": query.form,
        "read": query.read,
        "messages": tuple(map(_message, query.messages)),
        "decision": decision
        and _with_added(decision, decision.state, decision.question, _pairs(decision.options)),
        "schema": query.schema,
        "spellings": query.spellings,
        "temperature": query.temperature,
        "top_p": query.top_p,
        "max_tokens": query.max_tokens,
        "retest": query.retest,
        **added(query),
    }


def _message(message: Message) -> tuple[Any, ...]:
    return _with_added(message, message.role, message.content)


def _with_added(record: object, *first: Any) -> tuple[Any, ...]:
    return (*first, later) if (later := added(record)) else first


def as_node(expression: e.Expr) -> Node:
    """Return an expression as hashes and run files spell it."""
    match expression:
        case e.Across(operator, parts, dimension):
            return Node("across", (as_node(parts[0]), Node("name", value=dimension)), operator)
        case e.Apply(operator, parts):
            return Node(operator, tuple(map(as_node, parts)))
        case e.LookBack(function, part):
            return Node(function, (as_node(part),))
        case e.Number(value):
            return Node("number", value=repr(value))
        case e.Truth(value):
            return Node("truth", value="true" if value else "false")
        case e.String(value):
            return Node("string", value=value)
        case e.Marked(name, mark):
            return Node("marked", (Node("name", value=mark),), name)
        case e.Named(name):
            return Node(NODE_KINDS[type(expression)], value=name)
        case e.TermTotal(position):
            return Node("term", value=str(position))
        case e.Figure(end, position):
            return Node(end, value=str(position))
        case _:
            raise TypeError(expression)


def canonical(value: Any) -> Any:
    """Turn any part of an audit into plain data, which is the same for parts that score the same."""
    kind = type(value)
    if kind in (str, bool) or value is None:
        return value
    if kind in (int, float):
        return value + 0.0
    if kind is dict:
        return {key: canonical(part) for key, part in value.items()}
    if isinstance(value, Node | e.Expr):
        return _node(as_node(value) if isinstance(value, e.Expr) else value)
    if not is_dataclass(value):
        return [canonical(part) for part in value]
    unordered = _UNORDERED.get(kind, ())
    return {
        name: _unordered(canonical(part)) if name in unordered else canonical(part)
        for name, default in _analysed(kind).items()
        if (part := getattr(value, name)) != default
    }


def _unordered(data: Any) -> Any:
    """Sort a list, and each pair in it: a − b and b − a are one two-sided test."""
    if isinstance(data, dict):
        return {key: _unordered(part) for key, part in data.items()}
    if isinstance(data, list):
        return _sorted(sorted(part) if isinstance(part, list) else part for part in data)
    return data


def _sorted(parts: Iterable[Any]) -> list[Any]:
    return sorted(parts, key=lambda part: part if isinstance(part, str) else digest(part))


def _node(node: Node) -> Any:
    parts = map(_node, node.children)
    value = float(node.value) + 0.0 if node.kind == "number" else node.value
    return [node.kind, value, *(_sorted(parts) if node.kind in _UNORDERED_NODES else parts)]


@functools.cache
def _analysed(kind: type) -> dict[str, Any]:
    """Return each analysed field's default."""
    return field_defaults(kind, ANALYSED[kind].split())


def _without(given: Mapping[str, Any], *empty: object, **defaults: object) -> dict[str, Any]:
    return {
        name: value for name, value in given.items() if value not in empty and value != defaults.get(name)
    }


def _pairs(options: Iterable[ShownOption]) -> tuple[tuple[str, str], ...]:
    return tuple([(option.key, option.text) for option in options])


def _laid_out(layout: Layout, kind: AnswerKind) -> list[Any]:
    """Lay out a specimen. A layout is code that comes with the release, so its result is hashed."""
    if isinstance(kind, Choice):
        kind = type(kind)((ShownOption("a", "First"), ShownOption("b", "第二")))
    elif isinstance(kind, Rating):
        kind = Rating(1, 5, ("Least", "最多"))
    words = AnswerWords((), (), (), (), {"yes-no": "Yes or no?", "option": "Which?"})
    prompts = (
        Prompt(
            language="en", kind=kind, question='Is "this" so?', state=state, system="System.", layout=layout
        )
        for state in ((), (("one", "一"), ("two", "2\n2")))
    )
    return [[*map(_message, layouts.messages(prompt, None, words))] for prompt in prompts]


def _laid_out_together() -> list[str]:
    together = Together((("one", "一"),), (Question(form="open", text="Why?"),) * 2)
    words = AnswerWords((), (), (), (), {"together": "As {{ fields }}"})
    prompts = (
        Prompt(language="en", kind=YES_NO, question="", layout=layout, together=together)
        for layout in ("plain", "json")
    )
    return [layouts.messages(prompt, None, words)[0].content for prompt in prompts]
