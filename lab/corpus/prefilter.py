"""Rule out a document that lacks characters which a signal needs. It never rules one in.

Folding maps each character to one other, so a term can occur only where some spelling of each of its Han
characters does. Looking for one character is many times faster than folding a text.
"""

from itertools import chain

from ...base.scripts import fold_character, with_other_forms
from ...compiler.patterns import core
from ...dsl.tree import Node

# Any of these alternatives. An alternative needs all its parts, and a part any one of its characters.
Needs = list[list[str]]
# Past this, folding and searching once is faster.
_MOST_ALTERNATIVES = 24
# All that folds to a Han character lies here: radicals, enclosed and compatibility forms, and Han itself.
FOLDS_TO_HAN = (
    range(0x2E80, 0xA000),
    range(0xF900, 0xFB00),
    range(0x1F200, 0x1F300),
    range(0x20000, 0x33480),
)


def needs_of(signal: Node) -> Needs | None:
    """None where nothing can be ruled out."""
    alternatives = _alternatives(signal)
    if alternatives is None or len(alternatives) > _MOST_ALTERNATIVES:
        return None
    spellings = {character: character for alternative in alternatives for character in alternative}
    for character in with_other_forms(map(chr, chain(*FOLDS_TO_HAN))):
        if (folded := fold_character(character)) in spellings:
            spellings[folded] += character
    # The character with the fewest spellings is the quickest to find absent.
    return [
        sorted((spellings[character] for character in alternative), key=len) for alternative in alternatives
    ]


def may_hold(needs: Needs, text: str) -> bool:
    # Plain loops, since generators would cost more than the searches.
    for alternative in needs:
        for spellings in alternative:
            for character in spellings:
                if character in text:
                    break
            else:
                break
        else:
            return True
    return False


def _alternatives(node: Node) -> list[str] | None:
    match node.kind:
        case "contains" | "starts-with":
            folded = (map(fold_character, core(term.value)) for term in node.children)
            found = ["".join(c for c in term if "\u4e00" <= c <= "\u9fff") for term in folded]
            return list(dict.fromkeys(found)) if all(found) else None
        case "window" | "outside" | "marked":
            return _alternatives(node[0])
        case "and":
            return min(filter(None, map(_alternatives, node.children)), key=len, default=None)
        case "or":
            parts = [_alternatives(child) for child in node.children]
            return [alternative for part in parts for alternative in part or ()] if all(parts) else None
        case _:
            return None
