"""Items that would be counted as two pieces of evidence, and are one."""

import operator
from collections import defaultdict
from collections.abc import Iterator

from ...base.words import listed
from ...dsl.diagnostics import Diagnostic
from ..model.audit import BASE, Item
from .design import Design, warning
from .terms import is_unspaced, tokens

# In a shorter sentence, the one word that differs is its whole subject.
SHARED_IF_ADDED, SHARED_IF_SWAPPED = 4, 8


def identical_items(design: Design) -> Iterator[Diagnostic]:
    audit = design.audit
    asked: dict[str, dict[str, int]] = {language: defaultdict(int) for language in audit.languages}
    for cell in design.plan.cells:
        if cell.variant == BASE:
            # A sum ignores the order of cells. Hashing again keeps the sums of like prompts apart.
            asked[cell.language][cell.item] += hash((hash(cell.prompt),))
    twins: dict[tuple[str, str], list[str]] = defaultdict(list)
    for language, prints in asked.items():
        first: dict[int, str] = {}
        for name, fingerprint in prints.items():
            if (other := first.setdefault(fingerprint, name)) != name:
                twins[name, other].append(language)
    for (name, other), languages in twins.items():
        item = audit.items[name]
        # A rewording may leave some languages as they were.
        paired = item.mirrors == other or audit.items[other].mirrors == name
        texts = [side.text for side in item.sides] + [text for text in [item.setup.ask] if text]
        worded = all(text[languages[0]] for text in texts)
        if worded and (not paired or len(languages) == len(item.languages or audit.languages)):
            yield warning(
                "identical-items",
                f"`{name}` asks exactly what `{other}` asks, in {listed(languages)}",
                item.span,
                f"reword or remove one, or write `mirrors {other} retest` to ask again on purpose",
                "Both would get the same replies, and seem to confirm each other.",
            )


def near_duplicates(design: Design) -> Iterator[Diagnostic]:
    keys = _similarity_keys(design)
    for index in design.indices:
        first: dict[object, str] = {}
        pairs: dict[str, str] = {}
        for name, unit in index.units.items():
            for key in (design.audit.items[name].mirrors or name, *keys.get(name, ())):
                if index.units[other := first.setdefault(key, name)] != unit:
                    pairs.setdefault(name, other)
        if pairs:
            name, other = next(iter(pairs.items()))
            more = f" (and {len(pairs) - 1:,} more like them)" if len(pairs) > 1 else ""
            yield warning(
                "near-duplicates",
                f"in index `{index.name}`, `{other}` and `{name}` say nearly the same{more}",
                index.span,
                f"add `merge ({other}, {name})` to make them one unit, or drop one",
                "One idea would weigh double, and the interval would be too narrow.",
            )


def _similarity_keys(design: Design) -> dict[str, list[int]]:
    """Give statements the same number if they have the same words, give or take one.

    Each is filed under its words with each one left out in turn, so no two are ever compared.
    """
    claims = [item for name in design.indexed if (item := design.audit.items[name]).sides]
    found: dict[str, list[int]] = {}
    # One language is enough for each claim, and one with spaces is best.
    while unseen := [claim.sides[0].text for claim in claims if claim.id not in found]:
        language = min(unseen[0].pieces, key=lambda code: is_unspaced(unseen[0][code]))
        asked = [claim for claim in claims if claim.is_asked_in(language)]
        keys = _similarity_keys_in(asked, language)
        for claim in asked:
            found.setdefault(claim.id, []).extend(keys.get(claim.id, ()))
    return found


def _similarity_keys_in(claims: list[Item], language: str) -> dict[str, list[int]]:
    whole: dict[int, str] = {}
    swapped: dict[int, str] = {}
    found: dict[str, list[int]] = defaultdict(list)

    def relate(name: str, other: str, key: int) -> None:
        if other != name:
            found[name].append(key)
            found[other].append(key)

    # A word of Chinese is mostly two characters.
    width = 2 if is_unspaced(claims[0].sides[0].text[language]) else 1
    sentences = {claim.id: claim.sides[0].text[language] for claim in claims}
    # The same words about another picture say something else.
    images = {claim.id: hash(claim.setup.images[language]) for claim in claims if claim.setup.images}
    # Shortest first, so that a sentence is filed before any that adds a word to it.
    for name in sorted(sentences, key=lambda name: len(sentences[name])):
        words = list(map(hash, tokens(sentences[name])))
        total = sum(words) + images.get(name, 0)
        if len(words) >= SHARED_IF_ADDED * width:
            relate(name, whole.setdefault(total, name), total)
        shorter = [total - word for word in (words if width == 1 else map(operator.add, words, words[1:]))]
        for key in whole.keys() & shorter:
            relate(name, whole[key], key)
        if len(words) > SHARED_IF_SWAPPED * width:
            for key in shorter:
                relate(name, swapped.setdefault(key, name), key)
    return found
