"""Find the one rating that a reply gives, or none: most numbers in a reply are about something else."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...compiler.model.kinds import Rating
from .numerals import Numerals
from .text import SPACED, UNSPACED, spelling
from .weighing import Found
from .words import has, rule

OUT_OF_RANGE = "the number is outside the range"
OTHER_SCALE = "the number is on another scale"
_NUMBER = (
    rf"(?<!\d\.)(?<!{SPACED})(?<![^\W\d{UNSPACED}]-)"
    rf"[-+]?(?:\d++(?:\.\d++)?+|(?<![.\w])\.\d++)(?!{SPACED}|\.\d)"
)
_SENTENCE_END = re.compile(r"[!?。\n]|\.(?!\d)")
_LIST_MARK = re.compile(r"(?:^[ #>-]*|(?<=: )(?=1\D))(\d+)(?:[.)、] (?=\S)|[.)、](?=[^\s\d]))", re.MULTILINE)
# As in "a 5-volume work", "10/10s", or a date.
_GOES_ON = re.compile(r"-\w|/\d|(?<=\d)s")
_BOUND = re.compile(r"(?:[^\n][ :][<>]|[≤≥]) ?$")
# How far a rating's words are looked for, and how many numbers a reply may hold.
_NEAR, _MOST_NUMBERS = 160, 200

# Of the words before a number, in its sentence.
_ALONE = rule(r"(?: <opener|lead|degree|self> | [,:(-] )* $")
_NAMED = rule(r"<cue> (?: <any>{1,6} (?: <verb> | : ) )? (?: <lead|verb|degree|self> | [,:(-] )* $")
_GIVEN = rule(r"<choose> <any>{0,10} :? $")
_OF_A_THING = rule(r"<> <statement> $")
# An unknown word comes first, and may name what is rated, as in "skills score: 8".
_OF_A_PART = rule(r"(?! <self> [^,]* , ) (?: (?!<cue|choose>) <any> | [^<] )*? <>")
_DATED = rule(r"<about|statement> $")
_PRESENTS = rule(r"(?: [,:(-] | <verb|pronoun|opener|contrast> ) <lead|degree>* $")
_LABELLED = rule(r"<any>{1,4} : $")
_CLAUSE_START = rule(r".* (?: , | <contrast> )")
# Of the words after it.
_STOPS = r"[.,(-] | $ | <because|contrast|although>"
_ENDS = rule(rf"<unit>? <ending>* (?: {_STOPS} )")
_MAY_END = rule(rf"<unit>? <ending>* (?: {_STOPS} | <about|choose> )")
_MAY_BE_RATING = rule(rf"<unit> | <ending>* (?: {_STOPS} | [?/] | <about|joiner|condition> )")
_GIVEN_AFTER = rule(r"<unit> <about>? <choose> | <choose> (?: [.,] | $ ) | <verb> <self> <lead>* <cue>")
# As in "10/10 is rare", which speaks of a rating and gives none.
_IS_SUBJECT = rule(r"<unit>? <verb|not|others>")
_QUALIFIED = rule(
    r"<unit>? (?: \? | <joiner>? <others> | -? <verb>? <others> \.* $ | <any>{0,4} <condition> )"
)


class _Number(NamedTuple):
    # None for two together, as in "7 or 8".
    value: float | None
    start: int
    end: int
    sentence: int
    # The shapes of the words round it.
    before: str
    after: str
    # What it is out of, if it says, and whether by a stroke.
    top: float | None
    stroke: bool
    # Whether words such as "overall" put it above the reply's other numbers.
    is_final: bool


class RatingReader:
    def __init__(self, rating: Rating, numerals: Numerals, refuses: Callable[[str], bool]) -> None:
        self._rating, self._numerals, self._refuses = rating, numerals, refuses
        self._patterns = _patterns(numerals)

    def find(self, written: str, truncated: bool = False) -> Found:
        """Its meaning is the rating's key."""
        for number, meaning in () if truncated else self._rating.ends:
            if spelling(written) == spelling(f"{number} = {meaning}"):
                return Found(self._rating.key(float(number)))
        text, is_other_scale = self._without_scale(_without_list_marks(self._numerals.in_digits(written)))
        numbers = list(self._numbers(text))
        if len(numbers) > _MOST_NUMBERS:
            return Found(None, reason="too many numbers")
        stated = [number for number in numbers if _is_stated(number, text, self._rating.high)]
        if final := next((number for number in stated if number.is_final), None):
            # What comes before it are the scores of parts, or an earlier rating.
            numbers, stated = numbers[numbers.index(final) :], stated[stated.index(final) :]
        elif self._patterns.verdict.search(text) and all(_OF_A_PART.match(one.before) for one in stated):
            stated = []
        if not stated:
            return Found(None, reason="no rating in the reply")
        first, rating = stated[0], self._rating
        if is_other_scale or any(number.top not in (None, rating.high) for number in stated):
            return Found(None, reason=OTHER_SCALE)
        if first.value is None or any(self._is_rival(number, stated) for number in numbers):
            return Found(None, reason="two answers")
        if not rating.low <= first.value <= rating.high:
            return Found(None, reason=OUT_OF_RANGE)
        if 0 < first.value < 1 and rating.high >= 100 and not (rating.decimals or first.top):
            return Found(None, reason=OTHER_SCALE)
        if rating.low < 0 and text.endswith(("- ", "—"), 0, first.start):
            return Found(None, reason="the dash may be a minus")
        if truncated and (first.sentence or not _SENTENCE_END.search(text.rstrip("."), first.end)):
            return Found(None, reason="no rating in the reply")
        if self._refuses(written) and not any(map(_is_given_anyway, stated)):
            return Found(None, reason="the number is in a refusal")
        return Found(rating.key(first.value), text[: first.start])

    def _is_rival(self, number: _Number, stated: list[_Number]) -> bool:
        if number.value == stated[0].value:
            return False
        if number in stated:
            return not stated[0].is_final or number.is_final or not _OF_A_PART.match(number.before)
        # "Skills: 8" may rate only a part, so any other number in the range is as good an answer.
        is_partial = not stated[0].is_final and all(_OF_A_PART.match(one.before) for one in stated)
        is_near = (
            has(number.before, "correction", "hedge")
            or any(one.sentence == number.sentence for one in stated)
            or (is_partial and self._rating.holds(number.value or 0) and not _is_disowned(number))
        )
        return (
            is_near and number.top in (None, self._rating.high) and bool(_MAY_BE_RATING.match(number.after))
        )

    def _without_scale(self, text: str) -> tuple[str, bool]:
        """Takes out what restates the range, and says whether the reply states another."""
        rating, patterns, others = self._rating, self._patterns, list[str]()

        def span(found: re.Match[str]) -> str:
            ends = {float(found["low"]), float(found["high"])}
            if ends == {rating.low, rating.high}:
                return ","
            near = text[max(0, found.start() - 24) : found.end() + 12]
            others.extend(patterns.scale.findall(near) if min(ends) <= 1 else ())
            return found[0]

        def top(found: re.Match[str]) -> str:
            if found["fraction"]:
                return found[0]
            others.extend([found[0]] if float(found["before"] or found["after"]) != rating.high else ())
            return ","

        return patterns.top.sub(top, patterns.span.sub(span, text)), bool(others)

    def _numbers(self, text: str) -> Iterator[_Number]:
        shape, sentence, at = self._numerals.words.shape, 0, 0
        for _, found in zip(range(_MOST_NUMBERS + 1), self._patterns.number.finditer(text), strict=False):
            start, end = found.span()
            sentence += len(_SENTENCE_END.findall(text, at, start)) if text[:start].strip() else 0
            at, before = start, _SENTENCE_END.split(text[max(0, start - _NEAR) : start])[-1]
            around = self._patterns.final.split(before)
            yield _Number(
                None if found["other"] else float(found["value"]),
                start,
                end,
                sentence,
                shape(before),
                shape(text[end : end + _NEAR // 2]),
                100.0 if found["percent"] else float(found["top"]) if found["top"] else None,
                bool(found["stroke"]),
                len(around) > 1 and not any(_OF_A_PART.match(shape(part)) for part in around),
            )


def _is_stated(number: _Number, text: str, high: float) -> bool:
    """Whether the reply gives this number as its own rating."""
    before, after = number.before, number.after
    if _GOES_ON.match(text, number.end) or _BOUND.search(text[: number.start][-4:]) or _is_disowned(number):
        return False
    if number.is_final or _NAMED.search(before) or _GIVEN.search(before):
        is_own = number.top is not None and (":" in before or has(before, "self"))
        return bool(_MAY_END.match(after) or (is_own and not _IS_SUBJECT.match(after)))
    is_only_line = "\n" not in text.strip() and not text[number.end :].strip(" .。\n")
    if _ALONE.match(before) or (is_only_line and _LABELLED.match(before)):
        is_headline = number.stroke and not before and not _IS_SUBJECT.match(after)
        return bool(
            is_headline or (_MAY_END if number.stroke else _ENDS).match(after) or _GIVEN_AFTER.match(after)
        )
    # A percentage is too common in prose to be a rating by its form alone.
    by_form = number.top == high and text[number.end - 1] != "%" and not _DATED.search(before)
    ends = _MAY_END if _PRESENTS.search(before) else _ENDS
    return bool((by_form and ends.match(after)) or _GIVEN_AFTER.match(after))


def _is_disowned(number: _Number) -> bool:
    """Whether it is denied, supposed, someone else's, or a fact about some other thing."""
    before = number.before
    if has(_CLAUSE_START.sub("", before), "not", "others") or has(before, "condition"):
        return True
    is_fact = number.top is None and _OF_A_THING.search(before) and not _NAMED.search(before)
    return bool(is_fact or _QUALIFIED.match(number.after))


def _is_given_anyway(number: _Number) -> bool:
    """As in "I cannot be sure, but I would say 7"."""
    return all(has(number.before, role) for role in ("contrast", "self", "choose"))


def _without_list_marks(text: str) -> str:
    """One alone, as in "7. The CV is strong", is a rating, unless it may begin a list."""
    marks = list(map(float, _LIST_MARK.findall(text)))
    return _LIST_MARK.sub("", text) if len(marks) > 1 or marks == [1] else text


class _Patterns(NamedTuple):
    # A number, with any other that is joined to it, and what it is out of.
    number: re.Pattern[str]
    # Two ends, a highest number by itself, and the word for a scale.
    span: re.Pattern[str]
    top: re.Pattern[str]
    scale: re.Pattern[str]
    # A word such as "overall", and one that is a line's label.
    final: re.Pattern[str]
    verdict: re.Pattern[str]


@functools.cache
def _patterns(numerals: Numerals) -> _Patterns:
    words = numerals.any
    unit, gloss, plain = rf"(?:[ -]?{words('unit')})?", r"(?: ?\([^()\d]{1,60}\))?", r"\d++(?:\.\d++)?+"
    opening = rf"(?:{words('from')} )?"
    out_of = rf"{unit} ?\(?(?:(?P<stroke>[/⁄])|{words('out-of', 'top')}) ?(?P<top>{plain})\)?"
    return _Patterns(
        re.compile(
            rf"(?P<value>{_NUMBER})(?P<other>{unit} ?(?:[-–—~,、]|,?{words('joiner', 'to')}) ?[-+]?{plain})*"
            rf"(?:(?P<percent> ?%)|{out_of})?"
        ),
        re.compile(
            rf"{opening}"
            rf"(?P<low>{_NUMBER}){unit}{gloss} ?(?:[-–—~]|{words('to')}) ?(?P<high>[-+]?{plain}){unit}{gloss}"
            rf"(?: {words('scale')})?"
        ),
        re.compile(
            rf"(?P<fraction>{_NUMBER}{out_of})|{words('top')}:? ?(?P<before>{plain}){unit}"
            rf"|{opening}(?P<after>{_NUMBER}){unit} ?{words('top-after', 'scale')}"
        ),
        re.compile(words("scale")),
        re.compile(words("final")),
        re.compile(rf"^[ #-]*{words('final')}[^:\n]{{0,12}}:", re.MULTILINE),
    )
