"""The files of a spec, and the statements that they add up to through `use`.

A file's name is a path within the spec's folder, or within `std:` or `specs:` for what is bundled.
"""

import gzip
import io
import posixpath
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import ClassVar, Protocol

from ...base.decoding import decoded
from ...dsl.diagnostics import Diagnostic
from ...dsl.parser import parse
from ...dsl.source import Source
from ...dsl.tree import Node, Span
from .. import limits
from ..model.media import Image
from ..problems import Mistake, Problems, Reported, limit, unknown
from .images import described

STD, BUNDLED = "std:", "specs:"

# An editor gives a `parse` that remembers trees, or one that reads past syntax errors.
Parse = Callable[..., tuple[Node, list[Diagnostic]]]

# Statements that begin with a name and do not declare it.
_NAMELESS = ("allow", "cross", "link", "loop", "read", "require", "use")
# By now the `\t` of "data\table.csv" is a tab, which no one means in a path.
_WINDOWS_PATH = str.maketrans({"\\": "/", "\t": "/t", "\n": "/n"})


class Files(Protocol):
    """All file access, which the caller supplies."""

    # False where the standard library may be a copy that came with the spec.
    installed_std: ClassVar[bool]

    def read(self, name: str, most_bytes: int) -> bytes:
        """Return at most one byte more than `most_bytes`. Raises OSError."""
        ...

    def path(self, name: str) -> str:
        """Return what to call the file in a message."""
        ...

    def modules(self) -> dict[str, str]:
        """Return the bundled files, by the names that `use` knows them by."""
        ...


class _Declarations(Mapping[str, Node]):
    """The blocks of a formatted file by name. A spec needs few of them, so each is parsed when asked for."""

    def __init__(self, source: Source, parse: Parse) -> None:
        self._source, self._parse = source, parse
        self._extents = {
            block[1]: block.span() for block in re.finditer(r"(?m)^\w+ (\S+) \{\n(?: .*\n)*\}", source.text)
        }

    def __getitem__(self, name: str) -> Node:
        return self._parse(self._source, *self._extents[name])[0][0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._extents)

    def __len__(self) -> int:
        return len(self._extents)


class Project:
    def __init__(
        self, files: Files, problems: Problems, parse: Parse = parse, literal_cells: bool = False
    ) -> None:
        self._parse = parse
        self.files = files
        # Packs and runs from 0.1.0 took each cell as it stood: unchecked, compared exactly and, like a
        # plain string, unconverted in a derived language.
        self.literal_cells = literal_cells
        self.problems = problems
        # Every file that was read, as it was.
        self.contents: dict[str, bytes] = {}
        self.sources: dict[str, Source] = {}
        # How many `use`s away from the spec each file is.
        self.depths: dict[str, int] = {}
        self.trees: dict[str, Node] = {}
        # The statements that each `use` brought.
        self.brought: dict[Span, list[Span]] = {}
        self._taken: set[Span] = set()
        self._images: dict[str, Image] = {}
        self._image_bytes = self._unpacked_bytes = 0

    def statements(self, name: str, span: Span) -> list[Node]:
        """List a file's statements, with each `use` replaced by what it brings. None comes twice."""
        return list(self._take(self.tree(name, span).children, (name,)))

    def tree(self, name: str, span: Span) -> Node:
        if name not in self.trees:
            self.sources[name] = Source(name, self.files.path(name), "")
            text = self.text(name, span, limits.SPEC_BYTES)
            self.sources[name] = replace(self.sources[name], text=text)
            written = sum(len(source.text) for source in self.sources.values())
            limit("characters in all spec files", written, limits.SPEC_BYTES, span)
            self.trees[name], errors = self._parse(self.sources[name])
            for error in errors:
                self.problems.add(error)
        return self.trees[name]

    def bundled(self, file: str, span: Span) -> Mapping[str, Node]:
        """Return the declarations in a file of the standard library that every spec has without a `use`."""
        name = STD + file
        if name not in self.sources:
            self.sources[name] = Source(name, self.files.path(name), self.text(name, span))
        return _Declarations(self.sources[name], self._parse)

    def locate(self, path: str, span: Span) -> str:
        """Return the name of the file that `path` means when written at `span`."""
        root = next((root for root in (STD, BUNDLED) if span.file.startswith(root)), "")
        folder = posixpath.dirname(span.file.removeprefix(root))
        joined = posixpath.normpath(posixpath.join(folder, path.translate(_WINDOWS_PATH)))
        if joined.startswith("/") or ":" in joined or any(part.startswith(".") for part in joined.split("/")):
            raise Mistake(
                "outside-project",
                f"`{path}` is hidden, or outside the spec's folder",
                span,
                "copy the file into the folder, and give its path from this file",
                "A spec from a stranger could otherwise send your private files to a model.",
            )
        return root + joined

    def read(self, name: str, span: Span, most_bytes: int = limits.DATA_BYTES) -> bytes:
        if name not in self.contents:
            limit("files", len(self.contents) - len(self._images) + 1, limits.FILES, span)
            self.contents[name] = self._fetch(name, span, most_bytes)
            total = sum(map(len, self.contents.values())) - self._image_bytes
            limit("bytes in all files", total, 2 * limits.DATA_BYTES, span)
        return self.contents[name]

    def image(self, name: str, span: Span) -> Image:
        if name not in self._images:
            limit("images", len(self._images) + 1, limits.IMAGES, span)
            content = self._fetch(name, span, limits.IMAGE_BYTES)
            self._images[name] = described(name, self.files.path(name), content, span)
            self.contents[name] = content
            self._image_bytes += len(content)
            limit("bytes in all images", self._image_bytes, limits.ALL_IMAGE_BYTES, span)
        return self._images[name]

    def _fetch(self, name: str, span: Span, most_bytes: int) -> bytes:
        try:
            content = self.files.read(name, most_bytes)
        except OSError as error:
            message = f"cannot read {self.files.path(name)}: {error.strerror}"
            fix = "paths start from the file that names them"
            raise Mistake("unreadable-file", message, span, fix) from None
        limit(f"bytes in {self.files.path(name)}", len(content), most_bytes, span)
        return content

    def text(self, name: str, span: Span, most_bytes: int = limits.DATA_BYTES) -> str:
        return self._decoded(name, self.read(name, span, most_bytes), span)

    def unpacked(self, name: str, span: Span) -> str:
        """Return the text in a gzip file."""
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(self.read(name, span))) as file:
                content = file.read(limits.DATA_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            message = f"{self.files.path(name)} is no gzip file, or is damaged"
            raise Mistake("unreadable-file", message, span, "copy or pack it again") from None
        self._unpacked_bytes += len(content)
        limit(f"bytes in {self.files.path(name)}, unpacked", len(content), limits.DATA_BYTES, span)
        limit("bytes in all files, unpacked", self._unpacked_bytes, 2 * limits.DATA_BYTES, span)
        return self._decoded(name, content, span)

    def _decoded(self, name: str, content: bytes, span: Span) -> str:
        if (text := decoded(content)) is None:
            message = f"{self.files.path(name)} is not UTF-8 text"
            raise Mistake("not-utf8", message, span, 'save it again as UTF-8 (in Excel, "CSV UTF-8")')
        return text

    def literal(self, node: Node) -> str:
        """Return a string's value, or the text of `from "file"`."""
        if node.kind == "file":
            return self.text(self.locate(node[0].value, node.span), node.span, limits.SPEC_BYTES)
        return node.value

    def _take(self, statements: tuple[Node, ...], route: tuple[str, ...]) -> Iterator[Node]:
        self.depths[route[-1]] = min(len(route), self.depths.get(route[-1], len(route)))
        for statement in statements:
            if statement.kind == "use":
                with self.problems.recovering():
                    yield from self._use(statement, route)
            elif statement.span not in self._taken:
                self._taken.add(statement.span)
                yield statement

    def _use(self, use: Node, route: tuple[str, ...]) -> Iterator[Node]:
        if use.span in self._taken:
            return
        self._taken.add(use.span)
        names, origin, on = use.all("name", "string"), use.find("origin"), use.find("on")
        for module in origin.children if origin else names:
            name = self._module(module)
            limit("files that use one another", len(route), 50, use.span)
            if name in route:
                message = f"{self.files.path(name)} uses itself"
                raise Mistake("recursion", message, module.span, "move what both files need to a third")
            statements = self.tree(name, module.span).children
            if origin:
                statements = self._picked(names, statements)
            for statement in self._take(statements, (*route, name)):
                if on and statement.kind in ("framing", "variant"):
                    statement = replace(statement, children=(*statement.children, on))
                self.brought.setdefault(use.span, []).append(statement.span)
                yield statement

    def _module(self, module: Node) -> str:
        if module.kind == "string":
            return self.locate(module.value, module.span)
        modules = self.files.modules()
        if module.value not in modules:
            raise unknown("bundled module", module.value, modules, module.span)
        return modules[module.value]

    def _picked(self, names: list[Node], statements: tuple[Node, ...]) -> tuple[Node, ...]:
        if not statements and self.problems.failed:
            raise Reported
        declarations = [statement for statement in statements if statement.kind not in _NAMELESS]
        # What a file takes from another by name, it passes on.
        for use in statements:
            if use.kind == "use" and (origin := use.find("origin")):
                declarations += [Node("use", (name, origin), span=name.span) for name in use.all("name")]
        declared = {statement[0].value: None for statement in declarations if statement[0].value}
        for name in names:
            if name.value not in declared:
                raise unknown("declaration", name.value, declared, name.span)
        wanted = {name.value for name in names}
        return tuple(statement for statement in declarations if statement[0].value in wanted)
