"""A plan, and the queries made from it, as JSON. A pack holds a plan in the same way."""

import functools
import json
from typing import Any, NamedTuple, get_args

from ....compiler.additions import as_data, is_new, stored_fields
from ....compiler.identity import (
    NODE_KINDS,
    as_node,
    cell_additions,
    cell_fields,
    prompt_fields,
    query_fields,
)
from ....compiler.model import expressions as e
from ....compiler.model.audit import Audit
from ....compiler.model.kinds import FREE_TEXT, YES_NO, AnswerKind, Choice, ShownOption
from ....compiler.model.messages import Message
from ....compiler.model.plan import Cell, Plan, Prompt, Together
from ....compiler.model.requests import Decision, Query
from ....compiler.resolve.evaluation import number
from ....dsl.tree import Node
from .typed import restored, validated

_FIRST_QUERY = query_fields(Query(form="", read=None)).keys()
_readable_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class StoredPlan(NamedTuple):
    audit: str
    cells: str
    # The earliest that can hold it, in a run file or a pack.
    format: int


def encode_plan(plan: Plan) -> StoredPlan:
    cells: list[list[Any]] = [
        [*cell_fields(cell), cell.repeats, [*prompt_fields(cell.prompt).values()], *cell_additions(cell)]
        for cell in plan.cells
    ]
    # The questions of a shared call are written once, with the first of its cells.
    firsts = {cell.prompt.together: row for cell, row in zip(plan.cells[::-1], cells[::-1], strict=True)}
    for together, row in firsts.items():
        if together:
            row[-1]["questions"] = as_data(together)
    is_later = any(type(row[-1]) is dict for row in cells)

    def encode(part: Any) -> object:
        nonlocal is_later
        part = as_node(part) if isinstance(part, e.Expr) else part
        is_later = is_later or is_new(part)
        return stored_fields(part)

    audit = json.dumps(plan.audit, separators=(",", ":"), ensure_ascii=False, default=encode)
    return StoredPlan(audit, _readable_json(cells), 2 if is_later else 1)


def decode_plan(audit: str, cells: str) -> Plan:
    stored = json.loads(audit)
    gates = stored["requirements"]
    measures = [*stored["measures"].values(), *(measure for gate in gates for measure in gate["measures"])]
    terms = [term for measure in measures for term in measure["terms"]]
    for owners, name in ((gates, "condition"), (measures, "formula"), (terms, "value"), (terms, "where")):
        for owner in owners:
            owner[name] = owner[name] and _expression(owner[name])
    rows = json.loads(cells)
    shared: dict[str, Any] = {}
    for additions in (row[-1] for row in rows if type(row[-1]) is dict and "together" in row[-1]):
        if "questions" in additions:
            shared[additions["together"]] = validated(Together, additions["questions"])
        additions["together"] = shared[additions["together"]]
    return Plan(validated(Audit, stored), tuple([_cell(*row) for row in rows]))


def _expression(node: dict[str, Any]) -> e.Expr:
    kind, value, children = node["kind"], node["value"], node["children"]
    match kind:
        case "group":
            return _expression(children[0])
        case "number":
            return e.Number(number(Node(kind, value=value)))
        case "truth":
            return e.Truth(value == "true")
        case "string":
            return e.String(value)
        case "marked":
            return e.Marked(value, children[0]["value"])
        case "across":
            return e.Across(value, (_expression(children[0]),), children[1]["value"])
        case "term":
            return e.TermTotal(int(value))
        case "estimate" | "lower" | "upper":
            return e.Figure(kind, int(value))
        case _ if kind in e.LOOK_BACKS:
            return e.LookBack(kind, _expression(children[0]))
        case _ if children:
            return e.Apply(kind, tuple(map(_expression, children)))
        case _:
            return {name: named for named, name in NODE_KINDS.items()}[kind](value)


def _cell(
    item: str,
    side: str,
    language: str,
    framing: str,
    variant: str,
    rotation: int,
    repeats: int,
    prompt: Any,
    additions: Any = None,
) -> Cell:
    additions = additions or {}
    _, form, question, state, options, system, layout, verbatim, path, temperature, top_p, most, retest = (
        prompt
    )
    return Cell(
        item=item,
        side=side,
        language=language,
        framing=framing,
        variant=variant,
        rotation=rotation,
        repeats=repeats,
        prompt=Prompt(
            language=language,
            kind=_new_kind(**additions["kind"]) if "kind" in additions else _kind(form, _pairs(options)),
            question=question,
            state=_pairs(state),
            system=system,
            layout=layout,
            verbatim=verbatim,
            answer_field=path,
            temperature=temperature,
            top_p=top_p,
            max_tokens=most,
            retest=retest,
            together=additions.get("together"),
            **restored(Prompt, additions.get("prompt")),
        ),
        **restored(Cell, additions.get("cell")),
    )


def _pairs(stored: list[list[str]]) -> tuple[Any, ...]:
    return tuple(map(tuple, stored))


@functools.lru_cache(maxsize=4096)
def _kind(form: str, options: tuple[tuple[str, str], ...]) -> AnswerKind:
    if options:
        return Choice(tuple(ShownOption(key, text) for key, text in options))
    return YES_NO if form == "yes-no" else FREE_TEXT


def _new_kind(type: str, **stored: Any) -> AnswerKind:
    return validated({kind.__name__: kind for kind in get_args(AnswerKind)}[type], stored)


def encode_query(query: Query) -> str:
    return _readable_json({name: value for name, value in query_fields(query).items() if value is not None})


def decode_query(text: str) -> Query:
    stored: dict[str, Any] = {"read": None} | json.loads(text)
    stored["messages"] = tuple(
        Message(role, content, **restored(Message, *later)) for role, content, *later in stored["messages"]
    )
    stored["spellings"] = tuple(stored["spellings"])
    if "decision" in stored:
        state, question, options, *later = stored["decision"]
        shown = _kind("option", _pairs(options)).options
        stored["decision"] = Decision(
            state=_pairs(state), question=question, options=shown, **restored(Decision, *later)
        )
    return Query(**stored | restored(Query, {name: stored[name] for name in stored.keys() - _FIRST_QUERY}))
