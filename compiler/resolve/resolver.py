"""Resolve a project's statements to an Audit, going on past each mistake to find the next."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

from .. import limits
from ..arguments import offered_to
from ..model.audit import KINDS, READS, AnswerWords, Audit, Codebook, Item, Level, Link, Option, Requirement
from ..problems import Mistake, limit, one_of
from ..turns import most_turns
from .answer_words import OF_CONSTRUCTS, entries, resolve_answers, without_instructions
from .codebooks import open_items, resolve_codebook
from .comparisons import Comparisons
from .context import Declared, name_of
from .coverage import missing_words, unread_refusals
from .families import Families
from .heads import Head, resolve_head
from .items import Items
from .links import check_mirrors, resolve_link
from .loops import Scoped
from .measures import Measures
from .options import Options
from .refusals import has_words_by_language, with_refusals
from .requirements import resolve_requirement
from .selectors import Selector
from .setups import resolve_count, resolve_rounds, resolve_setup
from .signals import REFUSALS, Signals, searched_names
from .statements import Statements
from .values import RESERVED, Values
from .variants import Framing, Variants, resolve_framing

T = TypeVar("T")

ABOUT = ("title", "version", "license", "citation", "description")


class Resolver:
    """Each step raises Abandoned if nothing after it could be checked."""

    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._of, self._start = statements.of, statements.start
        self._context, self._problems = statements.context, statements.problems
        # Whether a mistake has kept some items or levels out, so that what is left cannot be counted.
        self.incomplete = self._problems.failed

    def audit(self) -> Audit:
        audit, variants, selector = self._questions(self._header())
        audit = self._analysis(audit, variants, selector)
        self._context.loops.report_unmatched()
        return audit

    def _header(self) -> Audit:
        """Resolve what holds for the whole audit, as yet without items."""
        whole, recovering = self._statements.whole, self._problems.recovering
        name = PurePosixPath(self._statements.root.rpartition(":")[2]).stem
        name = name.encode(errors="surrogateescape").decode(errors="replace")  # It may not be UTF-8.
        audit = Audit(name, {}, tuple(self._statements.languages), self._answers(), {}, span=self._start)
        if header := whole.one("header"):
            with recovering():
                about = {name: texts[0] for name, texts in entries(header.node, ABOUT).items()}
                audit = replace(audit, name=name_of(header), about=about, span=header.node[0].span)
        if read := whole.one("read"):
            with recovering():
                ways = (one_of("way of reading", way.value, READS, way.span) for way in read.node.children)
                audit = replace(audit, reads=tuple(dict.fromkeys(ways)))
        with recovering():
            audit = replace(audit, setup=resolve_setup(whole, self._context, outermost=True))
        audit = replace(audit, seed=self._statements.seed)
        with recovering():
            audit = replace(audit, samples=resolve_count(whole, "samples"), rounds=resolve_rounds(whole))
        return replace(audit, judges_unparsed=bool(whole.one("judge")))

    def _questions(self, audit: Audit) -> tuple[Audit, dict[str, tuple[Level, ...] | None], Selector]:
        """Add all that is asked."""
        declarations = self._of(*KINDS)
        declared = Declared[Head]("item", declarations, self._problems)
        # A used file's languages count as known, so that a spec can ask its items in fewer.
        lists = (node for tree in self._statements.project.trees.values() for node in tree.all("languages"))
        known = {entry[0].value: None for node in lists for entry in node.children}
        heads = declared.resolve_all(lambda name, item: resolve_head(name, item, known, self._context))
        if not declarations and not self._of("signal") and not self.incomplete:
            fix = "add a `claim`, `choice`, `label`, `rating` or `open`"
            raise Mistake("no-items", "this spec asks nothing", self._start, fix)
        selector = Selector(heads.values(), self.incomplete or len(heads) < len(declared.by_name))

        framings = self._framings(heads, selector)
        variants = self._variants(Variants(heads, framings, audit.seed, selector, self._context))
        levels = tuple(level for found in variants.values() for level in found or ())
        # At the least, which refuses a huge plan before its wording is made.
        asked = [*(level.items for level in levels), *(found.claims for found in _present(framings).values())]
        widths = {name: len(head.languages or self._statements.languages) for name, head in heads.items()}
        fewest = max(sum(widths.values()), sum(sum(map(widths.__getitem__, names)) for names in asked))
        limit("prompts", fewest, limits.PROMPTS, self._start)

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
        """Add all that is worked out from the answers."""
        context, problems = self._context, self._problems
        counted = len(self._of("index", "measure", "family", "require", "signal", "rubric", "codebook"))
        limit("measures, families and signals", counted, limits.MEASURES, self._start)
        signals = Signals(
            self._of("signal", "rubric", "mark"),
            context,
            lambda: self._statements.std("marks.audit"),
            audit.answers,
            {name: None for item in audit.items.values() for name in item.attributes},
        )
        rubrics = Declared[tuple[str, ...]]("signal", self._of("rubric"), problems)
        books = Declared[Codebook]("codebook", self._of("codebook"), problems)
        audit = replace(
            audit,
            rubrics=rubrics.resolve_all(lambda _, rubric: open_items(rubric, selector)),
            codebooks=books.resolve_all(
                lambda name, book: resolve_codebook(
                    name, book, selector, signals, self._statements.std("judge.audit")
                )
            ),
        )
        values = Values(
            audit.items,
            audit.languages,
            audit.levels,
            signals.declared.by_name,
            selector,
            self.incomplete,
            rubrics.with_broken(audit.rubrics),
            signals.mark_names if self._of("rubric", "mark") and signals.marks else (),
            books.with_broken(audit.codebooks),
            most_turns(audit),
            offered_to(audit),
            signals.needs,
            self._context.emptied,
        )
        named = [*signals.declared.by_name.items(), *books.by_name.items()]
        self._check_value_names(values, named, audit.items)
        framings = Declared[Framing]("framing", self._of("framing"), problems).by_name or audit.framings
        measures = Measures(
            Declared("measure", self._of("index", "measure"), problems), values, framings, context
        )
        families = Families(
            Declared("family", self._of("family"), problems),
            measures,
            Comparisons(audit, values, variants),
            context,
        )
        audit = replace(
            audit,
            signals=signals.declared.resolve_all(signals.resolve),
            measures=measures.declared.resolve_all(measures.resolve),
            families=families.declared.resolve_all(families.resolve),
            requirements=self._requirements(measures),
            rankings=Declared[dict[str, int]]("ranking", self._of("ranking"), self._problems).resolve_all(
                measures.ranking
            ),
        )
        if has_words_by_language(self._statements):
            (refusal,) = self._statements.std(REFUSALS)
            for mistake in (*missing_words(audit, signals), *unread_refusals(audit, refusal)):
                problems.add(mistake.diagnostic)
        return audit

    def _answers(self) -> dict[str, AnswerWords]:
        statement = self._statements.whole.many("languages")[0].node
        own = {node[0].value: node for node, _ in self._statements.whole.many("answers")}
        for code, node in own.items():
            if node.span.file == statement.span.file:
                with self._problems.recovering():
                    one_of("language", code, self._statements.languages, node[0].span)
        answers: dict[str, AnswerWords] = {}
        bundled = self._statements.project.bundled("answers.audit", self._start)
        for language, entry in zip(self._statements.languages.values(), statement.children, strict=True):
            with self._problems.recovering():
                answers[language.code] = resolve_answers(language, own, bundled, entry[0].span)
        # Instructions are hashed and stored, so those for a construct are kept only where it is used.
        unused = [name for kind, names in OF_CONSTRUCTS.items() if not self._of(kind) for name in names]
        answers = {code: without_instructions(words, unused) for code, words in answers.items()}
        return with_refusals(answers, self._statements)

    def _framings(self, heads: Mapping[str, Head], selector: Selector) -> dict[str, Framing | None]:
        claims = frozenset(head.id for head in heads.values() if head.kind == "claim")
        declarations = self._of("framing")
        limit("framings", len(declarations), limits.FRAMINGS, self._start)
        if claims and not declarations:
            declarations = [
                Scoped(self._statements.project.bundled("framings.audit", self._start)["judged"], {})
            ]
        declared = Declared[Framing]("framing", declarations, self._problems)
        resolved = declared.resolve_all(
            lambda _, framing: resolve_framing(framing, claims, selector, self._context)
        )
        return declared.with_broken(resolved)

    def _variants(self, variants: Variants) -> dict[str, tuple[Level, ...] | None]:
        declared = Declared[tuple[Level, ...]]("variant", self._of("variant"), self._problems)
        found = declared.with_broken(declared.resolve_all(variants.resolve))
        for declaration in self._of("cross"):
            with self._problems.recovering():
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
        option_sets = Declared[tuple[Option, ...]]("option set", self._of("labels", "scale"), self._problems)
        searched = searched_names(self._of("signal", "rubric"))
        resolver = Items(Options(option_sets, self._context), selector, self._context, searched)
        items: dict[str, Item | None] = dict.fromkeys(heads)
        for head in heads.values():
            with self._problems.recovering():
                items[head.id] = resolver.resolve(head, tuple(framed.get(head.id, ())))
                if head.kind == "claim" and head.id not in framed and None not in framings.values():
                    fix = "widen a framing's `on`, or add a framing"
                    message = f"no framing applies to claim `{head.id}`"
                    raise Mistake(
                        "matches-nothing", message, head.node[0].span, fix, "It would never be asked."
                    )
        for item in items.values():
            if item and item.mirrors:
                with self._problems.recovering():
                    check_mirrors(item, items)
        return items

    def _check_value_names(
        self, values: Values, declared: list[tuple[str, Scoped]], items: Mapping[str, Item]
    ) -> None:
        """Refuse a signal, codebook or attribute whose name already means something in a measure."""
        reserved = (*RESERVED, "turn", "changed") if values.turns else RESERVED
        taken = [
            (name, node[0].span)
            for name, (node, _) in declared
            if name in reserved
            or name in values.attributes
            or (node.kind == "codebook" and name in values.signals)
        ]
        taken += [
            (name, items[next(iter(held))].span)
            for name, held in values.attributes.items()
            if name in reserved
        ]
        for name, span in taken:
            message = f"`{name}` already means something else in a measure"
            self._problems.add(Mistake("duplicate-name", message, span, "choose another name").diagnostic)

    def _links(self, items: Mapping[str, Item | None], selector: Selector) -> tuple[Link, ...]:
        links: list[Link] = []
        for declaration in self._of("link"):
            with self._problems.recovering():
                links.append(resolve_link(declaration, items, selector))
        return tuple(dict.fromkeys(links))

    def _requirements(self, measures: Measures) -> tuple[Requirement, ...]:
        requirements: list[Requirement] = []
        for declaration in self._of("require"):
            with self._problems.recovering():
                source = self._statements.project.sources[declaration.node.span.file].text
                requirements.append(resolve_requirement(declaration, source, measures, self._context))
        return tuple(requirements)


def _present(found: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in found.items() if value is not None}
