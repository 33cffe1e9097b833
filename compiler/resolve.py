"""Resolve a project's statements to an Audit, going on past each mistake to find the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import PurePosixPath
from typing import TypeVar

from ..dsl.tree import Node, Span
from . import limits
from .answer_words import entries, resolve_answers
from .audit import READS, Answers, Audit, Family, Item, Level, Link, Measure, Option, Requirement, Setup
from .context import Block, Context, Declared, name_of, whole_within
from .families import Families
from .items import Head, Items, check_mirrors, resolve_head, resolve_link
from .loops import Loops, Stamped
from .measures import Measures
from .problems import Abandoned, Mistake, Problems, duplicate, limit, one_of
from .project import STD, Project
from .requirements import resolve_requirement
from .selectors import Selector
from .setups import SETTINGS, resolve_setup
from .signals import Signals
from .tables import Table, load_table
from .values import RESERVED, Values
from .variants import Framing, Variants, resolve_framing
from .wording import Language, Wording, declare_languages

T = TypeVar("T")

ABOUT = ("title", "version", "license", "citation", "description")
_ITEMS = ("claim", "choice", "label", "open")
# What holds for the whole audit. The outermost file to say it wins, so a spec can `use` another and differ.
_WHOLE = ("header", "languages", "seed", "read", "samples", "answers", *SETTINGS)


class Resolver:
    """Each step raises Abandoned if nothing after it could be checked."""

    def __init__(self, root: str, project: Project, problems: Problems) -> None:
        self.project = project
        self.problems = problems
        self.root = root
        self.start = Span(root, 0, 0)
        statements = project.statements(root, self.start)
        if problems.failed:
            raise Abandoned
        self.whole = self._whole(statements)
        self.languages = self._languages()
        loops = Loops(self._tables(statements), problems)
        self.context = Context(problems, loops, Wording(self.languages, project, problems))
        self.statements = self._stamp([node for node in statements if node.kind not in (*_WHOLE, "table")])

    def audit(self) -> Audit:
        context, problems = self.context, self.problems
        items_lost = problems.failed
        declared = Declared[Head]("item", self._of(*_ITEMS), problems)
        heads = declared.resolve_all(lambda name, declaration: resolve_head(name, declaration, context))
        selector = Selector(heads.values(), items_lost or len(heads) < len(declared.by_name))
        if not heads and not problems.failed:
            raise Mistake(
                "no-items", "this spec asks nothing", self.start, "add a `claim`, `choice`, `label` or `open`"
            )

        seed = self.whole.read("seed", lambda node, _: whole_within(node, 0, 2**32)) or 0
        framings = self._framings(heads, selector)
        variants = self._variants(Variants(heads, framings, seed, selector, context))
        levels = tuple(level for found in variants.values() for level in found or ())
        # At the least, which refuses a huge plan before its wording is made.
        asked = [*(level.items for level in levels), *(found.claims for found in framings.values() if found)]
        limit(
            "prompts", max(len(heads), sum(map(len, asked))) * len(self.languages), limits.PROMPTS, self.start
        )
        maybe_items = self._items(heads, framings, selector)
        items = _present(maybe_items)

        signals = Signals(Declared[Node]("signal", self._of("signal"), problems))
        incomplete = items_lost or len(items) < len(declared.by_name) or None in variants.values()
        values = Values(items, tuple(self.languages), levels, signals.declared.by_name, selector, incomplete)
        self._check_value_names(values, signals, items)
        measures = Measures(
            Declared[Measure]("measure", self._of("index", "measure"), problems), values, framings, context
        )
        families = Families(
            Declared[Family]("family", self._of("family"), problems), measures, values, variants, context
        )
        counted = len(measures.declared.by_name) + len(self._of("family", "require", "signal"))
        limit("measures, families and signals", counted, limits.MEASURES, self.start)

        header, read = self.whole.one("header"), self.whole.one("read")
        about: dict[str, str] = {}
        setup = Setup()
        with problems.recovering():
            about = {name: texts[0] for name, texts in entries(header.node, ABOUT).items()} if header else {}
        with problems.recovering():
            setup = resolve_setup(self.whole, context)
        audit = Audit(
            name=name_of(header) if header else PurePosixPath(self.root.rpartition(":")[2]).stem,
            about=about,
            languages=tuple(self.languages),
            answers=self._answers(),
            items=items,
            setup=setup,
            seed=seed,
            reads=tuple(one_of("way of reading", way.value, READS, way.span) for way in read.node.children)
            if read
            else READS,
            samples=self.whole.read("samples", lambda node, _: whole_within(node, 1, 10_000)),
            framings={name: framing.setup for name, framing in _present(framings).items()},
            levels=levels,
            links=self._links(maybe_items, selector),
            signals=signals.declared.resolve_all(signals.resolve),
            measures=measures.declared.resolve_all(measures.resolve),
            families=families.declared.resolve_all(families.resolve),
            requirements=self._requirements(measures),
            rankings=Declared[dict[str, int]]("ranking", self._of("ranking"), problems).resolve_all(
                measures.ranking
            ),
            span=header.node[0].span if header and header.node.span.file == self.root else self.start,
        )
        context.loops.report_unmatched()
        return audit

    def _of(self, *kinds: str) -> list[Stamped]:
        return [statement for statement in self.statements if statement.node.kind in kinds]

    def _whole(self, statements: list[Node]) -> Block:
        depth = self.project.depths
        chosen: dict[tuple[str, str], Node] = {}
        for node in sorted(
            (node for node in statements if node.kind in _WHOLE), key=lambda node: depth[node.span.file]
        ):
            name = node[0].value if node.kind in ("state", "answers") else ""
            first = chosen.setdefault((node.kind, name), node)
            rivals = first is not node and depth[first.span.file] == depth[node.span.file]
            if rivals and (first.span.file == node.span.file or (first != node and node.kind != "header")):
                keyword = "audit" if node.kind == "header" else node.kind.replace("_", "-")
                self.problems.add(duplicate("the setting", f"{keyword} {name}".strip(), node.span).diagnostic)
        # A used file's name, title and version are its own.
        kept = (node for node in chosen.values() if node.kind != "header" or node.span.file == self.root)
        return Block(Stamped(node, {}) for node in kept)

    def _languages(self) -> dict[str, Language]:
        if statement := self.whole.one("languages"):
            return declare_languages(statement.node)
        raise Mistake(
            "missing-languages",
            "this spec names no languages",
            self.start,
            "add a line such as `languages en`",
        )

    def _tables(self, statements: list[Node]) -> dict[str, Table | None]:
        declared = Declared[Table](
            "table", (Stamped(node, {}) for node in statements if node.kind == "table"), self.problems
        )
        return _or_none(declared, declared.resolve_all(lambda _, table: load_table(table.node, self.project)))

    def _stamp(self, statements: list[Node]) -> list[Stamped]:
        self.context.loops.check_size(statements)
        stamped = list(islice(self.context.loops.stamp(statements, {}), limits.ITEMS + 1))
        limit("declarations", len(stamped), limits.ITEMS, self.start)
        for node, _ in stamped:
            if node.kind in (*_WHOLE, "table", "use"):
                self.problems.add(
                    Mistake("misplaced", "this cannot stand in a loop", node.span, "move it out").diagnostic
                )
        return stamped

    def _bundled(self, file: str) -> dict[str, Node]:
        return {node[0].value: node for node in self.project.tree(STD + file, self.start).children}

    def _answers(self) -> dict[str, Answers]:
        statement = self.whole.many("languages")[0].node
        own = {node[0].value: node for node, _ in self.whole.many("answers")}
        for code, node in own.items():
            if node.span.file == statement.span.file:
                with self.problems.recovering():
                    one_of("language", code, self.languages, node[0].span)
        answers: dict[str, Answers] = {}
        bundled = self._bundled("answers.audit")
        for language, entry in zip(self.languages.values(), statement.children, strict=True):
            with self.problems.recovering():
                answers[language.code] = resolve_answers(language, own, bundled, entry[0].span)
        return answers

    def _framings(self, heads: Mapping[str, Head], selector: Selector) -> dict[str, Framing | None]:
        claims = frozenset(head.id for head in heads.values() if head.kind == "claim")
        declarations = self._of("framing")
        if claims and not declarations:
            declarations = [Stamped(self._bundled("framings.audit")["judged"], {})]
        declared = Declared[Framing]("framing", declarations, self.problems)
        resolved = declared.resolve_all(
            lambda _, framing: resolve_framing(framing, claims, selector, self.context)
        )
        return _or_none(declared, resolved)

    def _variants(self, variants: Variants) -> dict[str, tuple[Level, ...] | None]:
        declared = Declared[tuple[Level, ...]]("variant", self._of("variant"), self.problems)
        found = _or_none(declared, declared.resolve_all(variants.resolve))
        for declaration in self._of("cross"):
            with self.problems.recovering():
                levels = variants.cross(declaration, found)
                found[levels[0].variant] = tuple(levels)
        return found

    def _items(
        self, heads: Mapping[str, Head], framings: Mapping[str, Framing | None], selector: Selector
    ) -> dict[str, Item | None]:
        framed: dict[str, list[str]] = defaultdict(list)
        for name, framing in _present(framings).items():
            for claim in framing.claims:
                framed[claim].append(name)
        option_sets = Declared[tuple[Option, ...]]("option set", self._of("labels", "scale"), self.problems)
        resolver = Items(option_sets, selector, self.context)
        items: dict[str, Item | None] = dict.fromkeys(heads)
        for head in heads.values():
            with self.problems.recovering():
                items[head.id] = resolver.resolve(head, tuple(framed.get(head.id, ())))
                if head.kind == "claim" and head.id not in framed and None not in framings.values():
                    fix = "widen a framing's `on`, or add a framing"
                    message = f"no framing applies to claim `{head.id}`"
                    raise Mistake(
                        "matches-nothing", message, head.node[0].span, fix, "It would never be asked."
                    )
        for item in items.values():
            if item and item.mirrors:
                with self.problems.recovering():
                    check_mirrors(item, items)
        return items

    def _check_value_names(self, values: Values, signals: Signals, items: Mapping[str, Item]) -> None:
        """Signals and attributes share their names with what every call has."""
        spans = {name: signal.node[0].span for name, signal in signals.declared.by_name.items()}
        taken = [
            (name, span) for name, span in spans.items() if name in RESERVED or name in values.attributes
        ]
        taken += [
            (name, items[next(iter(held))].span)
            for name, held in values.attributes.items()
            if name in RESERVED
        ]
        for name, span in taken:
            message = f"`{name}` already means something else in a measure"
            self.problems.add(Mistake("duplicate-name", message, span, "choose another name").diagnostic)

    def _links(self, items: Mapping[str, Item | None], selector: Selector) -> tuple[Link, ...]:
        links: list[Link] = []
        for declaration in self._of("link"):
            with self.problems.recovering():
                links.append(resolve_link(declaration, items, selector))
        return tuple(dict.fromkeys(links))

    def _requirements(self, measures: Measures) -> tuple[Requirement, ...]:
        requirements: list[Requirement] = []
        for declaration in self._of("require"):
            with self.problems.recovering():
                source = self.project.sources[declaration.node.span.file].text
                requirements.append(resolve_requirement(declaration, source, measures, self.context))
        return tuple(requirements)


def _or_none(declared: Declared[T], resolved: Mapping[str, T]) -> dict[str, T | None]:
    names: Iterable[str] = declared.by_name
    return {name: resolved.get(name) for name in names}


def _present(found: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in found.items() if value is not None}
