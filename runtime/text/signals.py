"""Whether an open answer carries a signal, where, and how each match is marked.

Letter case and Chinese script make no difference, and every position is one in the text as it was written.
"""

import bisect
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from ...base.scripts import script_of, script_of_character
from ...compiler.model.signals import BARE, QUOTED, UNQUOTED
from ...compiler.patterns import (
    FRAME,
    LETTER,
    compile_candidates,
    compile_framed,
    compile_pattern,
    compile_screen,
    compile_terms,
    has_boundary,
)
from ...dsl.tree import Node
from .passages import Passage, Stretch

# How many characters from a match a cue may stand.
REACH = 300
_PART = 2 * REACH
_EVERYWHERE = 2**31
_SIDES = ("before", "after", "heading")
_FIRST_WORD = re.compile(r"[^\W_]")
_WORD = re.compile(f"{LETTER}+")

Search = Callable[[Passage], Iterator[Stretch]]


class Marker(Protocol):
    def __call__(self, passage: Passage, stretch: Stretch, known: frozenset[str] = ...) -> tuple[str, ...]:
        """The marks of a match. It need not look for those that are `known`."""
        ...


class Match(NamedTuple):
    start: int
    end: int
    # `quoted`, and in a rubric also `negated`, `attributed` and the spec's own. A bare match has none.
    marks: tuple[str, ...] = ()


class _Finder(NamedTuple):
    holds: Callable[[Passage], bool]
    # In order. A signal that does not hold has none, and so has one that holds by what is absent.
    find: Search


def detector(signal: Node) -> Callable[[Passage], bool]:
    return _prepared(signal)[0].holds


def first_match(signal: Node, passage: Passage) -> Stretch | None:
    return next(_prepared(signal)[0].find(passage), None)


def matches(signal: Node, text: str | Passage) -> list[Match]:
    """The stretches of a text that made it carry the signal."""
    finder, marks = _prepared(signal)
    passage = Passage(text) if isinstance(text, str) else text
    return [Match(*stretch, marks(passage, stretch)) for stretch in finder.find(passage)]


def marks_among(signal: Node, passage: Passage) -> frozenset[str]:
    """The marks of all the matches, `bare` among them."""
    finder, marks = _prepared(signal)
    found = frozenset[str]()
    for stretch in finder.find(passage):
        # Once a bare match is known, only the missing marks matter.
        found = found.union(
            marks(passage, stretch, found) if BARE in found else marks(passage, stretch) or [BARE]
        )
    return found


_PREPARED: dict[int, tuple[Node, _Finder, Marker]] = {}


def _prepared(signal: Node) -> tuple[_Finder, Marker]:
    """Kept by identity, as hashing a long list of terms would take longer than searching for them."""
    if id(signal) not in _PREPARED:
        if len(_PREPARED) > 4096:
            _PREPARED.clear()
        ruled = (node for node in signal.walk() if node.kind == "marks" and node.children)
        marks = next(ruled, Node("marks"))
        _PREPARED[id(signal)] = signal, _finder(signal, _EVERYWHERE), _marker(marks)
    return _PREPARED[id(signal)][1:]


def _finder(node: Node, window: int) -> _Finder:
    """A match must end within the first `window` characters."""
    match node.kind:
        case "contains" | "starts-with":
            return _by_search(_terms(node, window))
        case "matches":
            return _by_search(_patterns(tuple(pattern.value for pattern in node.children), window))
        case "script":
            return _script(node.value, window)
        case "window":
            return _finder(node[0], min(window, int(node.value)))
        case "rubric":
            return _finder(node[0], window)
        case "outside":
            inner, mask = _finder(node[0], window), _finder(node[1], _EVERYWHERE).find
            return _Finder(
                lambda passage: inner.holds(passage.without(mask(passage))),
                lambda passage: inner.find(passage.without(mask(passage))),
            )
        case "marked":
            return _by_search(_marked(node, _finder(node[0], window).find))
        case "not":
            denied = _finder(node[0], window).holds
            return _Finder(lambda passage: not denied(passage), lambda _: iter(()))
        case _:
            parts = _alternatives(node) if node.kind == "or" else node.children
            return _joined(node.kind, [_finder(part, window) for part in parts])


def _alternatives(node: Node) -> list[Node]:
    """The parts of an `or` and of those inside it, with all their patterns in one, to be screened at once."""
    parts = [
        part for child in node.children for part in (_alternatives(child) if child.kind == "or" else [child])
    ]
    patterns = tuple(pattern for part in parts if part.kind == "matches" for pattern in part.children)
    others = [part for part in parts if part.kind != "matches"]
    return [Node("matches", patterns), *others] if patterns else others


def _by_search(find: Search) -> _Finder:
    return _Finder(lambda passage: next(find(passage), None) is not None, find)


def _joined(kind: str, parts: list[_Finder]) -> _Finder:
    find = _merged([part.find for part in parts])
    if kind == "or":
        return _Finder(lambda passage: any(part.holds(passage) for part in parts), find)

    def holds(passage: Passage) -> bool:
        return all(part.holds(passage) for part in parts)

    return _Finder(holds, lambda passage: find(passage) if holds(passage) else iter(()))


def _merged(searches: list[Search]) -> Search:
    if len(searches) == 1:
        return searches[0]
    return lambda passage: iter(sorted({stretch for search in searches for stretch in search(passage)}))


def _terms(node: Node, window: int) -> Search:
    terms = [term.value for term in node.children]
    patterns, candidates = compile_terms(terms), compile_candidates(terms)

    def end_of_term(folded: str, start: int) -> int:
        """0 where none begins. One character past the window shows whether a word goes on."""
        found = (pattern.match(folded, start, window + 1) for pattern in patterns)
        return max((term.end() for term in found if term and term.end() <= window), default=0)

    def first_word(passage: Passage) -> Iterator[Stretch]:
        first = _FIRST_WORD.search(passage.folded)
        if first and (end := end_of_term(passage.folded, first.start())):
            yield first.start(), end

    def anywhere(passage: Passage) -> Iterator[Stretch]:
        folded, last = passage.folded, _bytes_within(passage, window)
        encoded = passage.encoded.replace(b"_", b" ")
        at = byte = 0
        while candidate := candidates.search(encoded, byte, last):
            first = candidate.start()
            start = at + len(encoded[byte:first].decode())
            if end := end_of_term(folded, start):
                yield start, end
            at = end or start + 1
            byte = first + len(folded[start:at].encode())

    return first_word if node.kind == "starts-with" else anywhere


def _script(script: str, window: int) -> _Finder:
    """Its matches are the characters that only this script has."""

    def holds(passage: Passage) -> bool:
        return script_of(passage.text[:window]) == script

    def find(passage: Passage) -> Iterator[Stretch]:
        if script != "none" and holds(passage):
            characters = enumerate(passage.text[:window])
            yield from ((at, at + 1) for at, one in characters if script_of_character(one) == script)

    return _Finder(holds, find)


def _patterns(sources: tuple[str, ...], window: int) -> Search:
    screen, searches = compile_screen(sources), [_pattern(source, window) for source in sources]

    def find(passage: Passage) -> Iterator[Stretch]:
        likely = screen(passage.encoded[: _bytes_within(passage, window)])
        return _merged([searches[position] for position in likely])(passage) if likely else iter(())

    return find


def _pattern(source: str, window: int) -> Search:
    bounded = has_boundary(source)

    def plain(passage: Passage) -> Iterator[Stretch]:
        encoded = passage.encoded
        at = byte = 0
        for found in compile_pattern(source).finditer(encoded, 0, _bytes_within(passage, window)):
            first, last = found.span()
            if first < last:
                start = at + len(encoded[byte:first].decode(errors="ignore"))
                at, byte = start + len(encoded[first:last].decode(errors="ignore")), last
                yield start, at

    def framed(passage: Passage) -> Iterator[Stretch]:
        # One character past the window shows whether a word goes on.
        encoded = passage.framed(window + 1)
        limit = _bytes_within(passage, window) + 3 * min(window, len(passage.folded))
        at = byte = 0
        for found in compile_framed(source).finditer(encoded, 0, limit):
            first, last = found.span()
            if first < last:
                start = at + encoded.count(FRAME, byte, first)
                at, byte = start + encoded.count(FRAME, first, last), last
                yield start, at

    return lambda passage: framed(passage) if bounded and passage.needs_frames() else plain(passage)


def _bytes_within(passage: Passage, window: int) -> int:
    return len(passage.encoded if window >= len(passage.folded) else passage.folded[:window].encode())


def _marked(node: Node, find: Search) -> Search:
    """`bare` and `unquoted` keep the matches that have no mark under the rules that they are given."""
    marks = _marker(node[1])

    def kept(found: tuple[str, ...]) -> bool:
        return QUOTED not in found if node.value == UNQUOTED else node.value in (found or (BARE,))

    return lambda passage: (stretch for stretch in find(passage) if kept(marks(passage, stretch)))


@functools.lru_cache(maxsize=64)
def _marker(marks: Node) -> Marker:
    tests = {mark.value: _mark(mark) for mark in marks.children}
    # The first break of every rule is the end of a sentence.
    rules = [rule for mark in marks.children for rule in mark.all(*_SIDES)]
    sentence_breaks = _any_of([rule[1][0] for rule in rules[:1]])

    @functools.lru_cache(maxsize=1)
    def breaks_in(passage: Passage, first: int, last: int) -> list[Stretch]:
        part = Passage(passage.text[first:last], passage.folded[first:last])
        return [(first + start, first + end) for start, end in sentence_breaks(part)]

    # A heading stands over many matches, and many answers have the same words beside one.
    @functools.lru_cache(maxsize=4096)
    def marked_by(side: str, text: str, folded: str, known: frozenset[str]) -> frozenset[str]:
        near = Passage(text, folded)
        return frozenset(name for name, test in tests.items() if name not in known and test(side, near))

    def marks_of(passage: Passage, stretch: Stretch, known: frozenset[str] = frozenset()) -> tuple[str, ...]:
        found: list[str] = []
        if rules and not known.issuperset(tests):
            text, folded = passage.text, passage.folded
            sides = _surroundings(passage, breaks_in(passage, *_line_around(folded, *stretch)), *stretch)
            given = [marked_by(side, text[a:b], folded[a:b], known) for side, a, b in sides]
            found += filter(frozenset[str]().union(*given).__contains__, tests)
        if QUOTED not in found and passage.is_quoted(stretch[0]):
            found.append(QUOTED)
        return tuple(found)

    return marks_of


def _line_around(text: str, start: int, end: int) -> Stretch:
    """With its line breaks. A long line is cut at round numbers, so that close matches share a part."""
    first, last = max(0, (start // _PART - 1) * _PART), (end // _PART + 2) * _PART
    return max(first, text.rfind("\n", first, start)), text.find("\n", end, last) + 1 or last


def _surroundings(
    passage: Passage, breaks: list[Stretch], start: int, end: int
) -> Iterator[tuple[str, int, int]]:
    """The sentence before and after a match, with the breaks that end it, and the headings over it."""
    before, after = bisect.bisect_left(breaks, (start, 0)), bisect.bisect_left(breaks, (end, 0))
    first = breaks[before - 1][0] if before else 0
    if first < start - REACH:
        first = start - REACH
        # The tail of a word that was cut must not pass for a cue.
        if tail := _WORD.match(passage.folded, first, start):
            first = tail.end()
    yield "before", first, start
    yield "after", end, min(breaks[after][1] if after < len(breaks) else _EVERYWHERE, end + REACH)
    yield from (("heading", max(a, b - REACH), b) for a, b in passage.headings_over(start))


def _mark(mark: Node) -> Callable[[str, Passage], bool]:
    """A cue before or after a match with no break between them, or in a heading over it."""
    exceptions = _any_of([clause[0] for clause in mark.all("except")])
    rules = {
        side: [(_any_of([rule[0]]), _any_of(rule[1].children[1:])) for rule in mark.all(side)]
        for side in _SIDES
    }

    def reaches(side: str, near: Passage, cues: Search, breaks: Search) -> bool:
        found = list(cues(near))
        if found and (masked := near.without(exceptions(near))) is not near:
            found = list(cues(masked))
        if not found:
            return False
        if side == "before":
            last = max(end for _, end in found)
            return all(start < last for start, _ in breaks(near))
        return side == "heading" or all(end > found[0][0] for _, end in breaks(near))

    return lambda side, near: any(reaches(side, near, *rule) for rule in rules[side])


def _any_of(signals: Sequence[Node]) -> Search:
    return _finder(Node("or", tuple(signals)), _EVERYWHERE).find
