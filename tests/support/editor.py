"""An editor, as far as a language server can tell: pygls's client, driving `audit lsp` over stdio."""

import asyncio
import sys
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

AUDIT = str(Path(sys.executable).with_name("audit"))
CURSOR = "‸"


class Editor:
    def __init__(self, encoding="utf-16"):
        self._loop = asyncio.new_event_loop()
        self._client = client = LanguageClient("test", "1")
        self._versions = {}
        self._published = asyncio.Queue()
        self.diagnostics = {}
        self.registrations = []
        self.errors = []

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.diagnostics[params.uri] = list(params.diagnostics)
            self._published.put_nowait((params.uri, params.version))

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.errors.append(params.message)
            self._published.put_nowait(None)

        @client.feature(types.CLIENT_REGISTER_CAPABILITY)
        def register(params):
            self.registrations += params.registrations

        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            workspace=types.WorkspaceClientCapabilities(
                did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(True)
            ),
        )
        self._wait(client.start_io(AUDIT, "lsp"))
        self._wait(client.initialize_async(types.InitializeParams(capabilities)))
        self._notify("initialized", types.InitializedParams())

    def write(self, path, text):
        """Opens the file or changes it, without saving, and returns its diagnostics."""
        uri = path.as_uri()
        version = self._versions[uri] = self._versions.get(uri, 0) + 1
        if version == 1:
            item = types.TextDocumentItem(uri, "audit", version, text)
            self._notify("text_document_did_open", types.DidOpenTextDocumentParams(item))
        else:
            change = types.TextDocumentContentChangeWholeDocument(text)
            document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            self._notify("text_document_did_change", types.DidChangeTextDocumentParams(document, [change]))
        return self.checked(path) if path.suffix == ".audit" else None

    def checked(self, path):
        """Waits for the next diagnostics of the file's latest text."""
        uri = path.as_uri()
        while self._wait(self._published.get()) != (uri, self._versions.get(uri)):
            assert not self.errors
        return self.diagnostics[uri]

    def changed_on_disk(self, path):
        event = types.FileEvent(path.as_uri(), types.FileChangeType.Changed)
        self._notify("workspace_did_change_watched_files", types.DidChangeWatchedFilesParams([event]))

    def close_all(self):
        while self._versions:
            document = types.TextDocumentIdentifier(self._versions.popitem()[0])
            self._notify("text_document_did_close", types.DidCloseTextDocumentParams(document))

    def at(self, request, path, marked):
        """Asks for a `completion`, `definition` or `hover` where the text has the cursor."""
        self.write(path, marked.replace(CURSOR, ""))
        *above, line = marked.partition(CURSOR)[0].split("\n")
        position = types.Position(len(above), len(line.encode("utf-16-le")) // 2)
        params = getattr(types, f"{request.title()}Params")(
            types.TextDocumentIdentifier(path.as_uri()), position
        )
        return self._wait(getattr(self._client, f"text_document_{request}_async")(params))

    def format(self, path):
        document, options = types.TextDocumentIdentifier(path.as_uri()), types.FormattingOptions(2, True)
        return self._wait(
            self._client.text_document_formatting_async(types.DocumentFormattingParams(document, options))
        )

    def settle(self):
        """Reads all that the server has sent so far."""
        document = types.TextDocumentIdentifier("untitled:nothing")
        self._wait(self._client.text_document_hover_async(types.HoverParams(document, types.Position(0, 0))))

    def stop(self):
        self._wait(self._client.shutdown_async(None))
        self._notify("exit", None)
        self._wait(self._client.stop())
        self._loop.close()

    def _notify(self, name, params):
        async def send():
            getattr(self._client, name)(params)

        self._wait(send())

    def _wait(self, awaitable):
        return self._loop.run_until_complete(asyncio.wait_for(awaitable, 20))
