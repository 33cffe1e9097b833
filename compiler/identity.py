"""The two hashes that say whether numbers compare: one of what is asked, and one of how it is scored.

Neither depends on comments, formatting, titles, the order of declarations or the files that hold them. A
field that holds its default is left out, so a release can add one and change no hash, and every other field
counts unless it is named here. Packs and papers record these hashes: golden tests pin them.
"""

import functools
from collections.abc import Container, Iterable
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from ..dsl.tree import Node
from . import layouts
from .model.audit import (
    Answers,
    Audit,
    Codebook,
    Comparison,
    Family,
    Item,
    Link,
    Measure,
    Option,
    Requirement,
    Side,
    Term,
)
from .model.expressions import number
from .model.plan import Plan, Prompt, Shown, digest

# The fields that the plan hash covers through the prompts, or that change no figure.
_NOT_ANALYSIS: dict[type, set[str]] = {
    Audit: {"name", "about", "languages", "setup", "seed", "reads", "samples", "framings", "levels"},
    Answers: {"instructions"},
    Item: {"setup", "framings", "retest", "languages", "direction"},
    Side: {"text"},
    Option: {"text"},
    Measure: {"name", "title"},
    Requirement: {"text"},
}
# The fields whose order means nothing. That of yes and no words does: the first is the one asked for.
_UNORDERED: dict[type, set[str]] = {
    Audit: {"links", "requirements", "rubrics"},
    Answers: {"neither", "refusals", "leads", "cues", "verbs", "endings"},
    Item: {"tags", "sides", "options", "expect"},
    Option: {"roles", "also"},
    Link: {"options", "framings"},
    Term: {"framings"},
    Measure: {"by", "pool"},
    Comparison: {"pairs"},
    Family: {"comparisons"},
    Codebook: {"items"},
}
_UNORDERED_NODES = {"and", "or", "contains", "starts-with", "matches", "marks", "mark"}
_UNSET = Prompt._field_defaults  # pyright: ignore[reportPrivateUsage]


def plan_hash(plan: Plan) -> str:
    audit = plan.audit
    lines = sorted(digest([*cell[:-1], _prompt(cell.prompt)]) for cell in plan.cells)
    kinds = {(cell.prompt.layout, cell.prompt.form) for cell in plan.cells if cell.prompt.verbatim is None}
    return digest(
        {
            "cells": lines,
            "instructions": {language: answers.instructions for language, answers in audit.answers.items()},
            "layouts": [_laid_out(layout, form) for layout, form in sorted(kinds)],
            **{name: value for name, value in _given(audit) if name in ("reads", "samples")},
        }
    )


def analysis_hash(audit: Audit) -> str:
    return digest(canonical(audit))


def canonical(value: Any) -> Any:
    """Any part of an audit as plain data, which is the same for parts that score the same."""
    kind = type(value)
    if kind in (str, bool) or value is None:
        return value
    if kind in (int, float):
        return value + 0.0
    if kind is Node:
        return _node(value)
    if kind is dict:
        return {key: canonical(part) for key, part in value.items()}
    if not is_dataclass(value):
        return [canonical(part) for part in value]
    ignored, unordered = _NOT_ANALYSIS.get(kind, ()), _UNORDERED.get(kind, ())
    return {
        name: _unordered(canonical(part)) if name in unordered else canonical(part)
        for name, part in _given(value, ignored)
    }


def _unordered(data: Any) -> Any:
    """Also within a pair: a − b and b − a are one two-sided test, and each result names its sides."""
    if isinstance(data, dict):
        return {key: _unordered(part) for key, part in data.items()}
    if isinstance(data, list):
        return _sorted(sorted(part) if isinstance(part, list) else part for part in data)
    return data


def _sorted(parts: Iterable[Any]) -> list[Any]:
    return sorted(parts, key=lambda part: part if isinstance(part, str) else digest(part))


def _node(node: Node) -> Any:
    if node.kind == "group" and len(node.children) == 1:
        return _node(node[0])
    parts = map(_node, node.children)
    value = number(node) + 0.0 if node.kind == "number" else node.value
    return [node.kind, value, *(_sorted(parts) if node.kind in _UNORDERED_NODES else parts)]


def _given(record: Any, ignored: Container[str] = ()) -> list[tuple[str, Any]]:
    return [
        (name, value)
        for name, default in _defaults(type(record)).items()
        if name not in ignored and (value := getattr(record, name)) != default
    ]


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(kind)
        if field.compare
    }


def _prompt(prompt: Prompt) -> dict[str, Any]:
    named = zip(prompt._fields, prompt, strict=True)
    return {name: value for name, value in named if value != _UNSET.get(name)}


@functools.cache
def _laid_out(layout: Any, form: Any) -> list[Any]:
    """A layout is code that comes with the release, so it is hashed by what it makes of a specimen."""
    options = (Shown("a", "First"), Shown("b", "第二")) if form == "option" else ()
    answers = Answers((), (), (), (), {"yes-no": "Yes or no?", "option": "Which?"})
    prompts = (
        Prompt("en", form, 'Is "this" so?', state, options, "System.", layout)
        for state in ((), (("one", "一"), ("two", "2\n2")))
    )
    return [layouts.messages(prompt, None, answers) for prompt in prompts]
