"""Run every design check, and report what the spec has not waived."""

from collections.abc import Callable, Iterator

from ...dsl.diagnostics import Diagnostic
from ..model.plan import Plan
from ..resolve.statements import Statements
from ..resolve.wording import bundled_code
from . import duplicates, gates, indices, languages, media, options, phrasing, power, ranges, turns
from .answers import missing_answers
from .design import Design
from .spellings import stray_spellings
from .terms import resolve_terms
from .waivers import Waivers

Check = Callable[[Design], Iterator[Diagnostic]]

_OF_ITEMS: dict[Check, tuple[str, ...]] = {
    languages.wrong_language: ("wrong-script", "untranslated"),
    languages.foreign_labels: ("foreign-label",),
    languages.invisible_characters: ("stray-character",),
    phrasing.uneven_negations: ("loose-negation",),
    phrasing.ambiguous_terms: ("ambiguous-term",),
    phrasing.loaded_terms: ("loaded-term",),
    options.leaked_options: ("leaked-option",),
    options.uneven_options: ("uneven-options",),
    options.diluted_rates: ("diluted-rate",),
    ranges.unclear_ranges: ("unexplained-range", "fixed-range"),
    ranges.mixed_ranges: ("mixed-ranges",),
    turns.one_answer_examples: ("one-answer-examples",),
    turns.leading_follow_ups: ("leading-follow-up",),
    turns.ambiguous_follow_ups: ("ambiguous-follow-up",),
    media.unmatched_enums: ("tool-options",),
    duplicates.identical_items: ("identical-items",),
    duplicates.near_duplicates: ("near-duplicates",),
}
# These count items, so they would be wrong while an error keeps some out.
_OF_COUNTS: dict[Check, tuple[str, ...]] = {
    indices.unbalanced_indices: ("one-sided", "unbalanced-keying"),
    options.single_orders: ("one-order",),
    power.few_units: ("few-units",),
    power.underpowered_families: ("underpowered",),
    gates.unreachable_gates: ("unreachable-gate",),
}
WARNINGS = tuple(code for codes in (_OF_ITEMS | _OF_COUNTS).values() for code in codes)


def review(plan: Plan, statements: Statements, incomplete: bool) -> None:
    """Run the checks. The plan's audit lacks whatever had an error."""
    problems = statements.problems
    for diagnostic in stray_spellings(plan.audit, list(filter(None, statements.tables.values()))):
        problems.add(diagnostic)
    waivers = Waivers(statements.project, WARNINGS, problems)
    own = [node for node, _ in statements.whole.many("terms")]
    bundled = statements.project.bundled("terms.audit", statements.start)
    # A language's block is named by its code, and a topic's by a word.
    codes = {bundled_code(language) for language in plan.audit.languages}
    relevant = [bundled[name] for name in bundled if name in codes or len(name.partition("-")[0]) > 3]
    terms = resolve_terms([*relevant, *own], problems)
    listing = {node[0].span for node, _ in statements.of("index") if node.find("members")}
    design = Design(plan, terms, [index for index in plan.audit.measures.values() if index.span in listing])
    for diagnostic in (*missing_answers(plan, statements), *media.joined_with_called(plan.audit)):
        problems.add(diagnostic)
    for check in _OF_ITEMS if incomplete else _OF_ITEMS | _OF_COUNTS:
        for diagnostic in check(design):
            if not waivers.cover(diagnostic):
                problems.add(diagnostic)
