"""The Language Server Protocol over standard input and output. It writes no file and calls no model."""

import asyncio
from collections import defaultdict
from importlib import metadata
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ..base.words import printable
from ..dsl.diagnostics import Diagnostic, SpecError
from ..workflows.formatting import format_text
from . import assistance
from .assistance import Cursor
from .positions import Positions
from .projects import Main, find_main

# Long enough to read the changes that came in during the last check, so that only the latest is checked.
PAUSE_SECONDS = 0.003
WATCHED = "**/*.{audit,csv,tsv,txt,xlsx,jsonl,ndjson,parquet}"

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_KINDS = {"keyword": types.CompletionItemKind.Keyword, "module": types.CompletionItemKind.Module}


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls applies a partial change by Python's idea of a line, which is not an editor's.
        super().__init__("auditlang", metadata.version("auditlang"), types.TextDocumentSyncKind.Full)
        self._published: set[str] = set()
        self._next_check: asyncio.TimerHandle | None = None

    def check_soon(self) -> None:
        if self._next_check:
            self._next_check.cancel()
        self._next_check = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._check)

    def uris(self) -> dict[Path, str]:
        """Return the open files' addresses. Text that was never saved has no folder, and is left out."""
        documents = self.workspace.text_documents.values()
        return {path: document.uri for document in documents if (path := _path(document.uri))}

    def texts(self) -> dict[Path, str]:
        return {path: self.workspace.get_text_document(uri).source for path, uri in self.uris().items()}

    def main_of(self, path: Path) -> Main | None:
        folders = map(
            _path, [*(one.uri for one in self.workspace.folders.values()), self.workspace.root_uri or ""]
        )
        return find_main(path, self.texts(), [folder for folder in folders if folder])

    def positions(self, uri: str) -> Positions:
        return Positions(self.workspace.get_text_document(uri).source, self.workspace.position_codec)

    def place(self, main: Main, name: str) -> tuple[str, Positions]:
        """Return a file's address and positions. An editor drops the byte-order mark of an open file."""
        path = main.files.location(name)
        if uri := self.uris().get(path):
            return uri, self.positions(uri)
        return path.as_uri(), Positions(main.files.text(name), self.workspace.position_codec)

    def cursor(self, uri: str, position: types.Position) -> Cursor | None:
        path = _path(uri)
        if not (path in self.uris() and path and path.suffix == ".audit" and (main := self.main_of(path))):
            return None
        positions = self.positions(uri)
        name = path.relative_to(main.files.folder).as_posix()
        return Cursor(main, name, positions.text, positions.offset(position))

    def _check(self) -> None:
        uris = self.uris()
        found: dict[str, list[types.Diagnostic]] = defaultdict(list)
        mains = {main.path: main for path in uris if (main := self.main_of(path))}
        for main in mains.values():
            places: dict[str, tuple[str, Positions]] = {}
            for diagnostic in main.compile().diagnostics:
                if (name := diagnostic.span.file) not in places:
                    places[name] = self.place(main, name)
                uri, positions = places[name]
                if (shown := _shown(diagnostic, positions)) not in found[uri]:
                    found[uri].append(shown)
        current = {*found, *(uri for path, uri in uris.items() if path.suffix == ".audit")}
        # What is cleared goes first: an editor may know one file by two spellings of its address.
        for uri in [*sorted(self._published - current), *sorted(current)]:
            version = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found[uri], version))
        self._published = current


def _path(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None


def _shown(diagnostic: Diagnostic, positions: Positions) -> types.Diagnostic:
    lines = (diagnostic.message, diagnostic.harm, diagnostic.fix and f"help: {diagnostic.fix}")
    return types.Diagnostic(
        positions.range(diagnostic.span.start, diagnostic.span.end),
        printable("\n".join(filter(None, lines))),
        _SEVERITIES[diagnostic.severity],
        diagnostic.code,
        source="auditlang",
    )


server = Server()


@server.feature(types.INITIALIZED)
def watch(_: types.InitializedParams) -> None:
    workspace = server.client_capabilities.workspace
    watching = workspace and workspace.did_change_watched_files
    if watching and watching.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(WATCHED)])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([registration]))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def changed(ls: Server, _: object) -> None:
    ls.check_soon()


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    if (cursor := server.cursor(params.text_document.uri, params.position)) is None:
        return []
    start, suggestions = assistance.complete(cursor)
    replaced = server.positions(params.text_document.uri).range(start, cursor.offset)
    return [
        types.CompletionItem(
            text,
            kind=_KINDS.get(sort, types.CompletionItemKind.Variable),
            detail=sort,
            filter_text=text.strip('"'),
            text_edit=types.TextEdit(replaced, text),
        )
        for text, sort in suggestions
    ]


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> list[types.Location]:
    if (cursor := server.cursor(params.text_document.uri, params.position)) is None:
        return []
    spans = assistance.definitions(cursor)
    places = {name: server.place(cursor.main, name) for name in {span.file for span in spans}}
    return [types.Location(places[name][0], places[name][1].range(start, end)) for name, start, end in spans]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    cursor = server.cursor(params.text_document.uri, params.position)
    if (found := cursor and assistance.preview(cursor)) is None:
        return None
    word, text = found
    return types.Hover(
        types.MarkupContent(types.MarkupKind.Markdown, assistance.fenced(text)),
        server.positions(params.text_document.uri).range(word.start, word.start + len(word.text)),
    )


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    """Format a file. Line endings and a byte-order mark are the editor's business, and stay as they are."""
    uri = params.text_document.uri
    positions = server.positions(uri)
    try:
        text = format_text(positions.text)
    except SpecError:
        return []
    ending = "\r\n" if "\r\n" in server.workspace.get_text_document(uri).source else "\n"
    edit = types.TextEdit(positions.range(0, len(positions.text)), text.replace("\n", ending))
    return [] if text == positions.text else [edit]
