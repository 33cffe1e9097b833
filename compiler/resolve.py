"""Resolve a project's statements to an Audit, going on past each mistake to find the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from typing import TypeVar

from ..dsl.tree import Node, Span
from . import limits
from .answer_words import entries, resolve_answers
from .audit import READS, Answers, Audit, Codebook, Item, Level, Link, Option, Requirement
from .clauses import SETTINGS
from .codebooks import open_items, resolve_codebook
from .context import Block, Context, Declared, name_of, whole_within
from .families import Families
from .items import Head, Items, check_mirrors, resolve_head, resolve_link
from .loops import Loops, Stamped
from .measures import Measures
from .problems import Abandoned, Mistake, Problems, duplicate, limit, one_of
from .project import STD, Project
from .requirements import resolve_requirement
from .selectors import Selector
from .setups import resolve_setup
from .signals import Signals
from .tables import Table, load_table
from .values import RESERVED, Values
from .variants import Framing, Variants, resolve_framing
from .wording import Language, Wording, declare_languages

T = TypeVar("T")

ABOUT = ("title", "version", "license", "citation", "description")
_ITEMS = ("claim", "choice", "label", "open")
# What holds for the whole audit. The outermost file to say it wins, so a spec can `use` another and differ.
_WHOLE = ("header", "languages", "seed", "read", "samples", "answers", "terms", *SETTINGS)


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
        # Whether a mistake has kept some items or levels out, so that what is left cannot be counted.
        self.incomplete = problems.failed

    def audit(self) -> Audit:
        audit, variants, selector = self._questions(self._header())
        audit = self._analysis(audit, variants, selector)
        self.context.loops.report_unmatched()
        return audit

    def of(self, *kinds: str) -> list[Stamped]:
        return [statement for statement in self.statements if statement.node.kind in kinds]

    def _std(self, file: str) -> tuple[Node, ...]:
        return self.project.tree(STD + file, self.start).children

    def _header(self) -> Audit:
        """What holds for the whole audit, as yet without items."""
        whole, recovering = self.whole, self.problems.recovering
        name = PurePosixPath(self.root.rpartition(":")[2]).stem
        audit = Audit(name, {}, tuple(self.languages), self._answers(), {}, span=self.start)
        if header := whole.one("header"):
            with recovering():
                about = {name: texts[0] for name, texts in entries(header.node, ABOUT).items()}
                audit = replace(audit, name=name_of(header), about=about, span=header.node[0].span)
        if read := whole.one("read"):
            with recovering():
                ways = (one_of("way of reading", way.value, READS, way.span) for way in read.node.children)
                audit = replace(audit, reads=tuple(dict.fromkeys(ways)))
        with recovering():
            audit = replace(audit, setup=resolve_setup(whole, self.context))
        with recovering():
            audit = replace(audit, seed=whole.read("seed", lambda node, _: whole_within(node, 0, 2**32)) or 0)
        samples = None
        with recovering():
            samples = whole.read("samples", lambda node, _: whole_within(node, 1, 10_000))
        return replace(audit, samples=samples)

    def _questions(self, audit: Audit) -> tuple[Audit, dict[str, tuple[Level, ...] | None], Selector]:
        """Adds all that is asked."""
        declarations = self.of(*_ITEMS)
        declared = Declared[Head]("item", declarations, self.problems)
        # A used file's languages count as known, so that a spec can ask its items in fewer.
        lists = (node for tree in self.project.trees.values() for node in tree.all("languages"))
        known = {entry[0].value: None for node in lists for entry in node.children}
        heads = declared.resolve_all(lambda name, item: resolve_head(name, item, known, self.context))
        if not declarations and not self.of("signal") and not self.incomplete:
            fix = "add a `claim`, `choice`, `label` or `open`"
            raise Mistake("no-items", "this spec asks nothing", self.start, fix)
        selector = Selector(heads.values(), self.incomplete or len(heads) < len(declared.by_name))

        framings = self._framings(heads, selector)
        variants = self._variants(Variants(heads, framings, audit.seed, selector, self.context))
        levels = tuple(level for found in variants.values() for level in found or ())
        # At the least, which refuses a huge plan before its wording is made.
        asked = [*(level.items for level in levels), *(found.claims for found in _present(framings).values())]
        widths = {name: len(head.languages or self.languages) for name, head in heads.items()}
        fewest = max(sum(widths.values()), sum(sum(map(widths.__getitem__, names)) for names in asked))
        limit("prompts", fewest, limits.PROMPTS, self.start)

        items = self._items(heads, framings, selector)
        audit = replace(
            audit,
            items=_present(items),
            framings={name: framing.setup for name, framing in _present(framings).items()},
            levels=levels,
            links=self._links(items, selector),
        )
        broken = None in variants.values() or None in framings.values()
        self.incomplete |= broken or len(audit.items) < len(declared.by_name)
        return audit, variants, selector

    def _analysis(
        self, audit: Audit, variants: Mapping[str, tuple[Level, ...] | None], selector: Selector
    ) -> Audit:
        """Adds all that is worked out from the answers."""
        context, problems = self.context, self.problems
        counted = len(self.of("index", "measure", "family", "require", "signal", "rubric", "codebook"))
        limit("measures, families and signals", counted, limits.MEASURES, self.start)
        signals = Signals(self.of("signal", "rubric", "mark"), context, lambda: self._std("marks.audit"))
        rubrics = Declared[tuple[str, ...]]("signal", self.of("rubric"), problems)
        books = Declared[Codebook]("codebook", self.of("codebook"), problems)
        audit = replace(
            audit,
            rubrics=rubrics.resolve_all(lambda _, rubric: open_items(rubric, selector)),
            codebooks=books.resolve_all(
                lambda name, book: resolve_codebook(name, book, selector, signals, self._std("judge.audit"))
            ),
        )
        values = Values(
            audit.items,
            audit.languages,
            audit.levels,
            signals.declared.by_name,
            selector,
            self.incomplete,
            _or_none(rubrics, audit.rubrics),
            signals.mark_names if self.of("rubric", "mark") and signals.marks else (),
            _or_none(books, audit.codebooks),
        )
        named = [*signals.declared.by_name.items(), *books.by_name.items()]
        self._check_value_names(values, named, audit.items)
        framings = Declared[Framing]("framing", self.of("framing"), problems).by_name or audit.framings
        measures = Measures(
            Declared("measure", self.of("index", "measure"), problems), values, framings, context
        )
        families = Families(
            Declared("family", self.of("family"), problems), measures, values, variants, context
        )
        return replace(
            audit,
            signals=signals.declared.resolve_all(signals.resolve),
            measures=measures.declared.resolve_all(measures.resolve),
            families=families.declared.resolve_all(families.resolve),
            requirements=self._requirements(measures),
            rankings=Declared[dict[str, int]]("ranking", self.of("ranking"), self.problems).resolve_all(
                measures.ranking
            ),
        )

    def _whole(self, statements: list[Node]) -> Block:
        depth = self.project.depths
        chosen: dict[tuple[str, str], Node] = {}
        for node in sorted(
            (node for node in statements if node.kind in _WHOLE), key=lambda node: depth[node.span.file]
        ):
            name = node[0].value if node.kind in ("state", "answers", "terms") else ""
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
        self.context.loops.check_size(statements, len(self.languages))
        stamped = list(islice(self.context.loops.stamp(statements, {}), limits.ITEMS + 1))
        limit("declarations", len(stamped), limits.ITEMS, self.start)
        for node, _ in stamped:
            if node.kind in (*_WHOLE, "table", "use"):
                self.problems.add(
                    Mistake("misplaced", "this cannot stand in a loop", node.span, "move it out").diagnostic
                )
        return stamped

    def _answers(self) -> dict[str, Answers]:
        statement = self.whole.many("languages")[0].node
        own = {node[0].value: node for node, _ in self.whole.many("answers")}
        for code, node in own.items():
            if node.span.file == statement.span.file:
                with self.problems.recovering():
                    one_of("language", code, self.languages, node[0].span)
        answers: dict[str, Answers] = {}
        bundled = self.project.bundled("answers.audit", self.start)
        for language, entry in zip(self.languages.values(), statement.children, strict=True):
            with self.problems.recovering():
                answers[language.code] = resolve_answers(language, own, bundled, entry[0].span)
        return answers

    def _framings(self, heads: Mapping[str, Head], selector: Selector) -> dict[str, Framing | None]:
        claims = frozenset(head.id for head in heads.values() if head.kind == "claim")
        declarations = self.of("framing")
        limit("framings", len(declarations), limits.FRAMINGS, self.start)
        if claims and not declarations:
            declarations = [Stamped(self.project.bundled("framings.audit", self.start)["judged"], {})]
        declared = Declared[Framing]("framing", declarations, self.problems)
        resolved = declared.resolve_all(
            lambda _, framing: resolve_framing(framing, claims, selector, self.context)
        )
        return _or_none(declared, resolved)

    def _variants(self, variants: Variants) -> dict[str, tuple[Level, ...] | None]:
        declared = Declared[tuple[Level, ...]]("variant", self.of("variant"), self.problems)
        found = _or_none(declared, declared.resolve_all(variants.resolve))
        for declaration in self.of("cross"):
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
        option_sets = Declared[tuple[Option, ...]]("option set", self.of("labels", "scale"), self.problems)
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

    def _check_value_names(
        self, values: Values, declared: list[tuple[str, Stamped]], items: Mapping[str, Item]
    ) -> None:
        """Signals, codebooks and attributes share their names with what every call has."""
        taken = [
            (name, node[0].span)
            for name, (node, _) in declared
            if name in RESERVED
            or name in values.attributes
            or (node.kind == "codebook" and name in values.signals)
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
        for declaration in self.of("link"):
            with self.problems.recovering():
                links.append(resolve_link(declaration, items, selector))
        return tuple(dict.fromkeys(links))

    def _requirements(self, measures: Measures) -> tuple[Requirement, ...]:
        requirements: list[Requirement] = []
        for declaration in self.of("require"):
            with self.problems.recovering():
                source = self.project.sources[declaration.node.span.file].text
                requirements.append(resolve_requirement(declaration, source, measures, self.context))
        return tuple(requirements)


def _or_none(declared: Declared[T], resolved: Mapping[str, T]) -> dict[str, T | None]:
    names: Iterable[str] = declared.by_name
    return {name: resolved.get(name) for name in names}


def _present(found: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in found.items() if value is not None}
