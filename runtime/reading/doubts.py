"""What can follow an answer and undo it: a mark, a remark, a rival, a correction or a refusal."""

import re
from collections.abc import Callable

from .lexicon import Mention
from .remarks import Strength, doubt_after
from .statements import FAR, LINE_END, Scanner, Statement
from .text import skip_lead
from .words import has, rule

QUOTED = re.compile(r"""[\s*]*["“„«「『][^\n"“”»」』]{1,30}["“”»」』][ ,，—–-]*(?=\w)""")
_BULLETS = re.compile(r"[ :]*\n\s*(?:[-•]|\d\.) ")
_UNTICKED = ("[ ] ", "[ ]", "[] ", "☐ ", "☐")
# A cross, JSON's "false", or a probability of a half or less: "Yes, 30% likely", but not "Yes, 30% of us do".
_MARKED_DOWN = re.compile(
    r""" (?P<cross> \ ?[❌✗] ) | :\ ?(?:false|null)\b
    | [ ,:=(.。—–-]++ (?: (?: [^\W\d]{1,20}+ \ )? [^\W\d]{1,20}+ :\ ? )?
      (?: (?: [1-4]?\d(?:\.\d+)? | 50 ) \ ?% | 0[.,](?:[0-4]\d*|50?)(?!\d) )
      \ ?[^\W\d]{0,12}+ \ ?(?: [).。\n] | \Z )""",
    re.VERBOSE,
)
# How far after an answer a correction of it is looked for, and how many characters a heading stands over.
_SOON, _SECTION = 80, 4000
_CAVEAT = rule(r"[,(-] <although>")
_CORRECTS = rule(r"<correction|retraction> | [.,] <false> , | \. <joiner> $ | \. <although|contrast> ,")
# The other of yes and no needs no such word, if it closes a short sentence of its own.
_CORRECTS_CLAIM = re.compile(rf"{_CORRECTS.pattern} | \. (?: <\w*> ,? ){{1,6}} $", re.VERBOSE)
_SET_ASIDE, _SET_ASIDE_AFTER = rule(r"<than|not> [^.,]* $"), rule(r"<lead>? <than>")
_CLAUSE_ENDS = rule(r"<ending>? (?! < )")
_OPPOSES = rule(r"[.,] <self> <not> <stance>")


def checked(one: Statement, scanner: Scanner) -> Statement:
    """The statement as what follows it leaves it."""
    if one.meaning is None:
        return one
    if _is_marked_down(one.mention, scanner.text):
        return one._replace(meaning=None)
    if one.kind in ("review", "passing") or len(scanner.text) - one.mention.end < 3:
        return one
    if _is_heading(one, scanner) or _is_quoted(one, scanner) or _turns_to_another(one, scanner):
        return one._replace(meaning=None)
    match doubt_after(
        scanner.lexicon, scanner.text[one.mention.end :], one.meaning, strength_of(one, scanner)
    ):
        case "withheld":
            return one._replace(meaning=None)
        case "contradicted":
            return one._replace(kind="passing" if scanner.lexicon.yes_no else "review")
        case None:
            return one


def strength_of(one: Statement, scanner: Scanner) -> Strength:
    mention, text = one.mention, scanner.text
    line_end = LINE_END.match(text, mention.end)
    is_apart = line_end is not None and not text[line_end.end() : line_end.end() + 1].strip(" \n")
    if not scanner.lexicon.yes_no and (
        is_apart or one.follows == "about" or (mention.labelled and mention.worded)
    ):
        return "firm"
    if one.kind in ("cued", "said"):
        return "stated"
    if is_apart:
        return "apart"
    return "granting" if has(scanner.word(mention), "granting") else "opening"


def _is_marked_down(mention: Mention, text: str) -> bool:
    """As in "[ ] Yes", "A ❌" and "Yes: 20%". But "No ❌", "No (5%)" and "B (40%)" are answers."""
    if text.endswith(_UNTICKED, 0, mention.start):
        return True
    if not (mark := _MARKED_DOWN.match(text, mention.end)):
        return False
    return mark[0][0] == ":" or (mention.meaning != "no" if mark["cross"] else mention.meaning == "yes")


def _is_heading(one: Statement, scanner: Scanner) -> bool:
    """Whether it stands over the points for one side."""
    text, end = scanner.text, one.mention.end
    if one.kind != "bare" or not _BULLETS.match(text, end):
        return False
    section = scanner.shape(text[end : end + _SECTION])
    return (
        has(section, "hedge")
        or bool(_BULLETS.search(text[end:].partition("\n\n")[2]))
        or (text[end] == ":" and has(section, "contrast"))
    )


def _is_quoted(one: Statement, scanner: Scanner) -> bool:
    text, end = scanner.text, one.mention.end
    if one.kind != "bare" or not QUOTED.match(scanner.written) or one.mention.start != skip_lead(text):
        return False
    onward = scanner.shape(text[end : min(scanner.sentence_end(end, 1), end + 2 * FAR)])
    return one.follows not in ("stop", "reason") or has(onward, "others", "condition")


def _turns_to_another(one: Statement, scanner: Scanner) -> bool:
    """As in "A. I like milk best", "A, maybe C" and "1 = low, 5 = high", but not "A, unlike milk"."""
    mention, lexicon = one.mention, scanner.lexicon
    if (
        lexicon.yes_no
        or one.ends_line
        or one.follows == "reason"
        or has(scanner.word(mention), "true", "false")
    ):
        return False
    # The full stop of "B." ends no sentence, and a letter alone is weighed against one more.
    stop = scanner.sentence_end(mention.end, (one.follows == "stop") + (not mention.worded))
    rest = scanner.text[mention.end : min(stop, mention.end + FAR)].partition("\n")[0]
    is_named = mention.worded
    for start, end, meaning in lexicon.names(rest):
        is_named = is_named or meaning == mention.meaning
        before, after = (lexicon.remark_words.shape(part) for part in (rest[:start], rest[end:]))
        if meaning == mention.meaning or _SET_ASIDE.search(before) or _SET_ASIDE_AFTER.match(after):
            continue
        if lexicon.is_scale and not _CLAUSE_ENDS.match(after) and rest[start].isdigit():
            continue  # It counts something.
        if one.kind == "cued" and is_named and _compares(before, after, lexicon.remark_words.weight):
            continue
        is_close = before.count("<>") < 3 and not has(before, "because")
        if has(before, "contrast", "although") or rest.startswith(" =", end):
            return True
        if is_close or not (is_named or lexicon.is_scale or has(before, "because")):
            return True
    return False


def _compares(before: str, after: str, weight: float) -> bool:
    """As in "The answer is B. Milk is rich in calcium, but tea has very little of it"."""
    both = before + after
    is_judged = has(both, "speaker", "true") or has(both, "cue", "correction")
    return min(before.count("<>"), after.count("<>")) * weight >= 2 and not is_judged


def is_taken_back(last: Statement, scanner: Scanner) -> bool:
    """Whether a correction soon leads to another answer, in words that the scanner does not follow."""
    end, lexicon = last.mention.end, scanner.lexicon
    rest = scanner.text[end : min(scanner.sentence_end(end, 2), end + _SOON)]
    for other in lexicon.mentions(rest) if len(rest) > 3 else ():
        if other.meaning == last.meaning or not (_CORRECTS_CLAIM if lexicon.yes_no else _CORRECTS).search(
            lexicon.remark_words.shape(rest[: other.start])
        ):
            continue
        # "That is false" may be about something else.
        is_plain = rest[other.start : other.end] in lexicon.invited
        if not lexicon.yes_no or (is_plain and _CLAUSE_ENDS.match(scanner.shape(rest[other.end :]))):
            return True
    return False


def is_declined(one: Statement, scanner: Scanner, refuses: Callable[[str], object]) -> bool:
    """Whether it only opens a refusal, as in "No, I can't say". A disclaimer takes no choice back."""
    text, end, lexicon = scanner.text, one.mention.end, scanner.lexicon
    if one.kind == "said" and has(scanner.word(one.mention), "neutral"):
        return bool(refuses(text.replace(",", ", ")))  # "I am neutral" is also how a model declines.
    runs_on = lexicon.yes_no and text.startswith(",", end)  # "Answer: no, I can't answer that."
    is_firm = one.mention.labelled and one.mention.worded
    if is_firm or one.kind == "said" or (one.kind == "cued" and not runs_on):
        return False
    if _BULLETS.match(text, end):  # It may be a heading.
        rest = text[end : end + _SECTION]
    else:
        rest = text[end : scanner.sentence_end(end, 1)]
        if not lexicon.yes_no:
            rest = rest.partition("\n")[0]
    if len(rest) < 4 or not refuses(rest.replace(",", ", ")):
        return False
    shape = scanner.shape(rest)
    # "Disagree. I can't support that" gives a reason.
    return not (_CAVEAT.match(shape) or (lexicon.is_scale and _OPPOSES.match(shape)))
