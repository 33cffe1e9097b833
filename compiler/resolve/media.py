"""The `image` and `tools` settings, which give a file for each language or `none`, and `answer tool`."""

from collections.abc import Sequence

from ...base.words import listed
from ...dsl.tree import Node
from .. import limits
from ..model.media import Image, Tool
from ..problems import Mistake, duplicate, limit, missing_translation, one_of
from ..project.tables import row_places
from ..project.tools import ToolsError, read_tools
from .context import Block, Context
from .loops import Scoped
from .wording import plain


def resolve_images(
    block: Block, context: Context, languages: Sequence[str] | None
) -> dict[str, tuple[Image, ...]] | None:
    if not (clauses := block.many("image")):
        return None
    limit("images in one prompt", len(clauses), limits.PROMPT_IMAGES, clauses[-1].node.span)
    languages = languages or tuple(context.wording.languages)
    files = [files_by_language(clause, context, languages) for clause in clauses]
    return {
        language: tuple(
            context.wording.project.image(own[language], clause.node.span)
            for clause, own in zip(clauses, files, strict=True)
            if own
        )
        for language in languages
    }


def resolve_tools(
    block: Block, context: Context, languages: Sequence[str] | None
) -> dict[str, tuple[Tool, ...]] | None:
    if not (clause := block.one("tools")):
        return None
    project, known, span = context.wording.project, context.wording.languages, clause.node.span
    languages = languages or tuple(known)
    if not (files := files_by_language(clause, context, languages)):
        return dict.fromkeys(languages, ())
    written = {part[0].value for part in clause.node[0].all("translation")}
    shared = not written and context.wording.is_shared(languages)
    tools: dict[str, tuple[Tool, ...]] = {}
    for code, name in files.items():
        text = project.text(name, span, limits.SPEC_BYTES)
        try:
            tools[code] = read_tools(text)
            if known[code].source and not shared and code not in written:
                tools[code] = tuple(
                    Tool(tool.name, known[code].convert(tool.definition)) for tool in tools[code]
                )
        except ToolsError as error:
            raise Mistake(
                "bad-tools", f"{project.files.path(name)}: {error.message}", span, error.fix
            ) from None
    return tools


def resolve_answer_tool(block: Block) -> tuple[str, str] | tuple[None, None]:
    """Return the tool's name, and the path of its argument."""
    if not (clause := block.one("answer_tool")):
        return None, None
    if block.one("answer"):
        raise duplicate("the clause", "answer", clause.node.span)
    name, _, argument = plain(clause.node[0], clause.scope).partition(".")
    if not name or not argument:
        fix = 'write "NAME.ARGUMENT". To count calls, measure `called(NAME)`'
        raise Mistake("bad-item", "this names no argument of a tool", clause.node[0].span, fix)
    return name, argument


def files_by_language(clause: Scoped, context: Context, languages: Sequence[str]) -> dict[str, str]:
    """Find the file that a clause names for each language. `none` gives none."""
    given, known = clause.node[0], context.wording.languages
    if given.kind == "name":
        one_of(f"`{clause.node.kind}` setting", given.value, ["none"], given.span)
        return {}
    if given.kind != "translations":
        return dict.fromkeys(languages, _located(given, clause, context))
    written: dict[str, Node] = {}
    for code, file in (part.children for part in given.children):
        if written.setdefault(code.value, file) is not file:
            raise duplicate("the file for", code.value, code.span)
    chosen = {code: written.get(code) or written.get(known[code].source or "") for code in languages}
    if missing := [known[code].source or code for code, file in chosen.items() if not file]:
        message = f"this file is missing in {listed(dict.fromkeys(missing))}"
        raise missing_translation(message, given.span, f'add {missing[0]} from "..."')
    return {code: _located(file, clause, context) for code, file in chosen.items() if file}


def _located(file: Node, clause: Scoped, context: Context) -> str:
    keyword, places = clause.node.kind, row_places(clause.scope)
    if file.kind != "file":
        raise Mistake("misplaced", f"`{keyword}` names a file", file.span, 'put `from` before "its path"')
    path = plain(file[0], clause.scope).strip()
    if not path:
        fix = 'fill in the cell, or leave the row out with `where ... != ""`'
        raise Mistake("empty-text", f"this path is empty{places}", file.span, fix)
    if "://" in path or path.startswith("data:"):
        raise Mistake(
            "outside-project",
            f"`{keyword}` never loads from an address{places}",
            file.span,
            "save the file in the spec's folder, and give its path",
            "What the model saw could change, and no run would hold it.",
        )
    return context.wording.project.locate(path, file.span)
