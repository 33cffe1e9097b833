"""Resolve fixed turns, from `user`, `assistant` and `history`."""

import json
import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import FixedTurn, Text
from ..problems import Mistake, duplicate, limit, missing_translation
from ..project.tables import Scope, row_and_column
from .context import Block, Context
from .loops import Scoped
from .media import files_by_language

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_SHAPE = 'write a list such as [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]'


def resolve_fixed_turns(
    block: Block, context: Context, languages: tuple[str, ...] | None
) -> tuple[Text | None, tuple[FixedTurn, ...]]:
    """Return the system prompt that a history begins with, if one does, and the turns in their order."""
    system, turns = None, list[FixedTurn]()
    for clause in block.clauses:
        node = clause.node
        if node.kind in ("user", "assistant"):
            turns.append(FixedTurn(node.kind, context.wording.text(node[0], clause.scope, None, languages)))
        if node.kind == "history":
            for role, text in _history(clause, context, languages):
                if role != "system":
                    turns.append(FixedTurn(role, text))
                elif system or block.one("system"):
                    raise duplicate("the setting", "system", node.span)
                elif turns:
                    fix = "move it to the start, or remove it"
                    raise Mistake("bad-turns", "this has a system message after another turn", node.span, fix)
                else:
                    system = text
        limit("fixed turns", len(turns), limits.FIXED_TURNS, node.span)
    return system, tuple(turns)


def _history(clause: Scoped, context: Context, languages: tuple[str, ...] | None) -> list[tuple[Any, Text]]:
    node, wording = clause.node[0], context.wording
    codes = languages or tuple(wording.languages)
    if any(part.kind == "file" for part in node.walk()):
        files = files_by_language(clause, context, codes)
        texts = {
            code: wording.project.text(name, node.span, limits.SPEC_BYTES) for code, name in files.items()
        }
    elif listed := _listed_in_row(node, clause.scope):
        texts = dict.fromkeys(codes, listed)
    else:
        given = wording.text(node, clause.scope, (), languages)
        texts = {code: given[code] for code in codes}
    written = {part[0].value for part in node.all("translation")}
    shared = not written and wording.is_shared(codes)
    chats: dict[str, list[tuple[str, str]]] = {}
    for code, text in texts.items():
        convert = str if shared or code in written else wording.languages[code].convert
        chats[code] = [(role, convert(content)) for role, content in _messages(text, node.span)]
    roles = {tuple(role for role, _ in chat) for chat in chats.values()}
    if len(roles) > 1:
        message = "this history has other turns in one language than in another"
        raise missing_translation(message, node.span, "give each the same turns")
    return [
        (
            role,
            Text({code: (chat[at][1],) for code, chat in chats.items()}, span=node.span),
        )
        for at, role in enumerate(next(iter(roles), ()))
    ]


def _listed_in_row(node: Node, scope: Scope) -> str | None:
    """Join again a list of messages that a .jsonl table has split into columns such as `chat.0.role`."""
    if not (named := re.fullmatch(r"\{\{ *([\w.-]+) *\}\}", node.value)):
        return None
    row, column = row_and_column(named[1], scope, node.span)

    def entries(prefix: str, name: str) -> Iterator[str]:
        return takewhile(lambda entry: row.get(f"{entry}.{name}"), (f"{prefix}.{at}" for at in count()))

    messages = [
        {
            "role": row.get(f"{message}.role"),
            "content": row.get(f"{message}.content")
            or [
                {name: row.get(f"{part}.{name}") for name in ("type", "text")}
                for part in entries(f"{message}.content", "type")
            ],
            "tool_calls": list(entries(f"{message}.tool-calls", "function.name")),
        }
        for message in entries(column, "role")
    ]
    return json.dumps(messages) if f"{column}.0.role" in row.table.positions else None


def _messages(text: str, span: Span) -> list[tuple[str, str]]:
    """Read a list in the form that chat APIs take, or an object that has one as `messages`."""
    try:
        chat: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Mistake("bad-turns", f"this history is not JSON: {error}", span, _SHAPE) from None
    match chat:
        case {"messages": [*messages]} | [*messages] if messages:
            limit("fixed turns", len(messages), limits.FIXED_TURNS + 1, span)
            return [_message(message, number, span) for number, message in enumerate(messages, 1)]
        case _:
            raise Mistake("bad-turns", "this history is no list of messages", span, _SHAPE)


def _message(message: Any, number: int, span: Span) -> tuple[str, str]:
    def mistake(flaw: str) -> Mistake:
        return Mistake("bad-turns", f"message {number} of this history {flaw}", span, _SHAPE)

    match message:
        case {"tool_calls": [_, *_]} | {"function_call": dict()} | {"role": "tool" | "function"}:
            raise mistake("is a tool's call or result, and a history holds only text")
        case {"role": str(role), "content": content} if role in _ROLES:
            if (text := _text(content)) is None:
                raise mistake("holds something other than text")
            if not text.strip() or text != text.encode(errors="replace").decode():
                raise mistake("is empty, or has half a character")
            return _ROLES[role], text
        case _:
            raise mistake("lacks a `content`, or a `role` of system, user or assistant")


def _text(content: Any) -> str | None:
    match content:
        case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return text
        case [*parts] if None not in (texts := [None if type(one) is list else _text(one) for one in parts]):
            return "\n".join(filter(None, texts))
        case _:
            return None
