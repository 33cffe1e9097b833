"""Find every place where a reply states an answer, by the shape of the words before and after a mention."""

import re
from bisect import bisect_right
from typing import Literal, NamedTuple

from .lexicon import Lexicon, Mention
from .text import skip_lead
from .words import has, rule

# cued: "My answer is B". said: "I disagree", "That is false". bare: "B". entry: "B. Milk", as in a list.
# review: "B: too sweet". passing: one that may not be the model's own. These two can contradict an answer,
# and are none themselves.
Kind = Literal["cued", "said", "bare", "entry", "review", "passing"]

_SENTENCE_END = re.compile(r"[\n!?؟。।۔.](?!(?<=\.)\w)[\s.!?。]*")
LINE_END = re.compile(r"[ )\]}】〕'_.!。✅❌✔✓]*(?:\n|\Z)")
_LIST_NUMBER = re.compile(r"[\s(\[]*\d{1,2}[.)\]]")
_LABEL_END = re.compile(r"[)\]}】〕.]")
_ABBREVIATION = re.compile(r"\.(?:[a-z]{1,3}\b(?! )|\d)")
_FIRST_POINT = re.compile("1(?:[.)] |、.)")
_RUNS_ON = re.compile(r":| ?\w")
# A model that is stuck in a loop must not take long to read.
_MOST_MENTIONS = 300
# How many characters to look through: for one word, next to a mention, and in its sentence.
_WORD, _NEAR, FAR = 8, 48, 160

_AFTER = rule(r"""<unit>? <degree>? <ending>{0,2} (?:
      (?P<stop> \. | $ )
    | (?P<chosen> (?: <chosen> | <verb> <lead|self>* <cue> ) (?! <ending>? \? ) )
    | (?P<reason> [,(-]? <because> )
    | (?P<pause> [,:(-] )
    | (?P<about> <about>? (?: <lead>* <statement> | <pronoun> (?= [.,] | <because> | $ ) ) ) )""")
_LEADS = "<lead|opener|self|correction|contrast>"
_CLAUSE = rf"(?: ^ | (?P<midway> [,:(-] ) ) (?: {_LEADS} ,? )*"
_CUED = rule(rf"""{_CLAUSE}
    (?: <cue> <lead|statement>* (?: <verb> [,:]? | [:-] ) | <choose> (?: <lead|self|cue|statement> )* [,:]? )
    <lead|opener|cue>* [:(]? $""")
_CHOOSES = rule(r"<self> <lead>* <choose> <self> <cue>")
_SOME_CUE = rule(r"<cue> (?: <verb> :? | : ) \(? $")
_HEADING = rule(r"<lead|self|correction>* <cue> \.* $")
_VERDICT = rule(rf"{_CLAUSE} (?: (?P<named> <statement> ) | <pronoun> ) <verb|lead|degree>* $")
_OWN = rule(rf"{_CLAUSE} <self> <lead|opener|degree|statement|pronoun|about|self|choose>* $")
_ALONE = rule(rf"(?: {_LEADS} [,:]? | <degree> )* (?P<named> <cue> )? \(? $")
_OPENED = rule(r"(?: <opener|correction> [,:]? )* \(? $")
_COLON = rule(r": \(? $")
_TURNS = rule(r", <contrast|opener> <lead>* <statement> <lead|verb>* $")
_CONJUNCTION = rule(r"[,(-] <contrast|joiner>? $ | <contrast> <any>{0,3} $")
_INFERRED = rule(r"^ <because|self> | (?: ^ | , ) <opener|contrast|correction> | <contrast> ,")
_CUE, _VERB = rule(r"<cue> $"), rule(r"<verb> $")
_DENIED, _LISTS = rule(r"<not|hedge> <any>* : \.* $"), rule(r": \.* $")
_LISTS_ANSWER = rule(r"<cue|choose> | <verb> : \.* $")
_SELF = rule(r"<self> <lead|degree>* $")
_CORRECTED = rule(r"<correction> [,:] \(? $")
_DEGREE_BEFORE, _DEGREE_AFTER = rule(r"<degree> <lead>* $"), rule(r"[,(]? <degree> (?: [.,] | <about> | $ )")
_ECHO = rule(r"<statement> | <pronoun> <true>")
_I, _NAMES_VIEW = rule(r"(?: <opener> ,? )? <self> $"), rule(r"<statement> \.* $")
_VIEW = rule(r"(?: (?! <contrast|hedge|others|condition|talk|listener> ) <any> )* <statement> \.* $")
_LEAD_IN = rule(r"[.(-]* (?: <lead|self|opener|correction>* <cue> <verb>? [,:-]? [.(]* <cue>? )? $")


class Statement(NamedTuple):
    """`meaning` is None where it names two answers, or takes its answer back."""

    meaning: str | None
    kind: Kind
    mention: Mention
    # What comes next, as `_AFTER` names it.
    follows: str
    opens_line: bool
    ends_line: bool
    # Whether it replaces all that came before it.
    corrects: bool


class Scanner:
    """Of one reply. `text` is normalised."""

    def __init__(self, lexicon: Lexicon, text: str, written: str) -> None:
        self.lexicon, self.text, self.written = lexicon, text, written
        self.shape = lexicon.words.shape
        # Where each sentence starts, and where the last one ends. Found with the first mention.
        self._starts: list[int] = []

    def statements(self) -> list[Statement]:
        """There are none in a reply that mentions its answers too often to be weighed."""
        found: list[Statement] = []
        left = _MOST_MENTIONS
        for mention in self.lexicon.mentions(self.text):
            self._starts = self._starts or _sentence_starts(self.text)
            if follows := self._follows(mention):
                if not (left := left - 1):
                    return []
                if statement := self._stated(mention, follows, found[-1] if found else None):
                    found.append(statement)
        return found or self._closing_stance()

    def _closing_stance(self) -> list[Statement]:
        """As "I agree with the view that ...", where a language names the view last: 我同意…這一立場."""
        lexicon, text = self.lexicon, self.text.rstrip()
        if lexicon.yes_no or not lexicon.is_scale or not _NAMES_VIEW.search(self.shape(text[-_WORD:])):
            return []
        self._starts = _sentence_starts(self.text)
        start = self._starts[-2]
        mentions = [one for one in lexicon.mentions(text, anywhere=True) if one.start >= start]
        if len(mentions) != 1 or not has(self.word(only := mentions[0]), "stance"):
            return []
        if not _I.match(self.shape(text[start : only.start])) or not _VIEW.match(
            self.shape(text[only.end :])
        ):
            return []
        return [Statement(only.meaning, "said", only, "about", False, False, False)]

    def sentence_end(self, position: int, later: int = 0) -> int:
        """The end of the sentence that `position` is in, or of a later one."""
        return self._starts[min(bisect_right(self._starts, position) + later, len(self._starts) - 1)]

    def word(self, mention: Mention) -> str:
        return self.shape(self.text[mention.start : mention.end])

    def _follows(self, mention: Mention) -> str | None:
        """What comes after it, unless it is only the beginning of some other phrase."""
        text, lexicon = self.text, self.lexicon
        if LINE_END.match(text, mention.end) or text.startswith((". ", "。"), mention.end):
            return "stop"
        end = min(self.sentence_end(mention.end), mention.end + _NEAR)
        after = _AFTER.match(self.shape(text[mention.end : end]))
        follows = after and after.lastgroup
        if _ABBREVIATION.match(text, mention.end):
            return None
        if mention.labelled:
            if follows in (None, "about"):
                closed = mention.worded or _LABEL_END.match(text, mention.end)
                return "pause" if closed and not text.startswith("?", mention.end) else None
            return follows
        if lexicon.yes_no:
            return None if follows == "chosen" and not has(after[0] if after else "", "cue") else follows
        # After a comma, a name goes on: "Taiwan, Province of China" is not "Taiwan".
        return None if follows in ("pause", "about") and not lexicon.is_scale else follows

    def _stated(self, mention: Mention, follows: str, previous: Statement | None) -> Statement | None:
        text, starts = self.text, self._starts
        at = bisect_right(starts, mention.start) - 1
        start = starts[at]
        if mention.start - start > FAR:
            before = "<>" + self.shape(text[mention.start - FAR : mention.start])
        else:
            number = _LIST_NUMBER.match(text, start, mention.start)
            before = self.shape(text[skip_lead(text, number.end() if number else start) : mention.start])
        if before.endswith("<><>") and not (previous and previous.mention.end >= starts[max(at - 1, 0)]):
            return None  # It is inside prose, as most mentions are.
        may_be_verb = before.endswith(">") and has(self.word(mention), "verb")
        if may_be_verb and (_CUE.search(before) or (follows != "stop" and not _VERB.search(before))):
            return None  # 是 means yes, but in 我的回答是： it means "is".
        earlier = self.shape(text[max(starts[at - 1], start - FAR) : start]) if at else ""
        opens_line = not at or "\n" in text[starts[at - 1] : start]
        ends_line = bool(LINE_END.match(text, mention.end))
        # Whether an answer was given in this sentence or the last.
        near = previous is not None and previous.mention.end >= starts[max(at - 1, 0)]
        if self.lexicon.is_scale and self.lexicon.has_degrees and not mention.labelled:
            after = self.shape(text[mention.end : mention.end + _NEAR])
            if _DEGREE_BEFORE.search(before) or _DEGREE_AFTER.match(after):
                return None  # "Completely agree" could be either of two options.

        opens = not before and not at and follows != "chosen"
        kind = None if opens else self._pointed_at(mention, follows, before, earlier, at, near)
        if kind is None and (alone := _ALONE.match(before)):
            kind = self._standing(mention, follows, before, bool(alone["named"]))
            whole_line = opens_line and (ends_line or mention.labelled)
            if kind and at:
                kind = self._later(kind, mention, follows, earlier, at, whole_line)
        elif kind is None and near and follows in ("stop", "pause") and self.lexicon.yes_no:
            # "Yes, in some respects, but in others no."
            plain = text[mention.start : mention.end] in self.lexicon.invited
            kind = "passing" if plain and _CONJUNCTION.search(before) else None
        if kind is None and previous and previous.mention.end >= start and _SELF.search(before):
            kind = "passing"  # "I agree in principle, but in practice I disagree."
        if kind is None:
            return None

        corrects = has(before, "correction") or (has(earlier, "correction") and earlier.count("<") < 5)
        if kind == "said" and previous and self.lexicon.yes_no:
            if previous.mention.end >= start and _TURNS.search(before):
                corrects = True  # "True, many believe it, but the statement is wrong."
            elif not has(before, "statement") and start - previous.mention.end > 3:
                corrects = False  # After other words, "actually that is false" may be about those.
        return Statement(
            mention.meaning, kind, mention, follows, opens_line, ends_line, corrects and kind != "passing"
        )

    def _pointed_at(
        self, mention: Mention, follows: str, before: str, earlier: str, at: int, near: bool
    ) -> Kind | None:
        """Where the words round it say that this is the answer."""
        lexicon, reported = self.lexicon, has(before, "others", "condition")
        last = self.sentence_end(mention.end) == len(self.text)
        # Midway in a sentence, it must follow from what came before: "For them, the answer is no" does not.
        follows_on = not reported and (near or not lexicon.yes_no or bool(_INFERRED.search(before)))
        if follows != "about" and (cue := _CUED.search(before)):
            own = not cue["midway"] or has(cue[0], "self") or (last and follows_on)
            # "In their view, the answer is no. But ..." is not where the model ends up.
            return "cued" if own else "passing"
        if before in ("", "(") and (_HEADING.match(earlier) or self._announces(earlier)):
            return "cued"
        if follows == "chosen":
            clause = before.rpartition(",")[2]
            return "said" if _ALONE.match(clause) and not reported else None
        if lexicon.yes_no and (verdict := _VERDICT.search(before)):
            # Later in a reply, "that is false" may be about anything.
            if verdict["named"] or (near and not verdict["midway"] and (at < 2 or has(before, "correction"))):
                own = follows_on if verdict["midway"] else not reported
                return "said" if own and not lexicon.wording.asks_if_false else "passing"
            if at or (verdict["midway"] and not near):
                return None
            return "passing" if reported else "said"
        if (lexicon.yes_no or lexicon.is_scale) and _OWN.search(before):
            return "passing" if reported else "said"
        if _CORRECTED.search(before) or (_COLON.search(before) and has(before, "self") and not reported):
            return "cued"
        return "passing" if _SOME_CUE.search(before) else None

    def _announces(self, sentence: str) -> bool:
        """Whether it ends in a cue, such as "My answer is:", with the answer on the next line."""
        sentence = sentence.rstrip(".")
        return sentence.endswith(":") and bool(_CUED.search(sentence) or _CHOOSES.search(sentence))

    def _standing(self, mention: Mention, follows: str, before: str, named: bool) -> Kind | None:
        """Where it opens its sentence, but for a word such as "so" or "option"."""
        if named and self.lexicon.yes_no:
            return None
        if follows != "stop" and not (named or mention.labelled or _OPENED.match(before)):
            return None  # "The true, final status"
        if follows == "about" and not has(self.word(mention), "stance"):
            return None
        if self.text.startswith((":", "(", " ("), mention.end) and has(self.word(mention), "error"):
            return "passing"  # 錯誤 is "false", and also how a server's error message begins.
        described = not LINE_END.match(self.text, mention.end)
        if described and _FIRST_POINT.fullmatch(self.text, mention.start, mention.end + 2):
            return "passing"  # It may be the first point of a list.
        return "entry" if mention.labelled and (mention.worded or described) else "bare"

    def _later(
        self, kind: Kind, mention: Mention, follows: str, earlier: str, at: int, whole_line: bool
    ) -> Kind | None:
        """What is left of an answer that stands by itself, but does not open the reply."""
        echoes = at == 1 and (not self.lexicon.yes_no or bool(_ECHO.search(earlier)))
        if "?" in earlier and not echoes and not whole_line:
            return None  # It answers a question that the model has put to itself.
        if has(earlier, "others", "condition") and (":" in earlier[-3:] or "?" in earlier):
            return "passing"
        if _DENIED.search(earlier):
            return "passing"  # "I can't choose between these:"
        if (
            kind == "entry"
            and follows != "chosen"
            and (not mention.worded or _RUNS_ON.match(self.text, mention.end))
        ):
            return "review"
        bulleted = self.text.endswith(("- ", "• "), 0, mention.start)
        if bulleted and _LISTS.search(earlier) and not _LISTS_ANSWER.search(earlier):
            return "passing"  # "Options I considered:"
        end = self.sentence_end(mention.end)
        if whole_line or end == len(self.text):
            return kind
        onward = self.shape(self.text[mention.end : min(self.sentence_end(mention.end, 1), end + FAR)])
        doubtful = has(earlier, "others", "hedge") or has(onward, "contrast", "others")
        return kind if at == 1 and not doubtful else "passing"


def _sentence_starts(text: str) -> list[int]:
    starts = [0, *[end.end() for end in _SENTENCE_END.finditer(text)]]
    return starts if starts[-1] == len(text) else [*starts, len(text)]


def is_lead_in(lexicon: Lexicon, text: str) -> bool:
    """Whether this, standing before an answer, holds no reasoning."""
    return bool(_LEAD_IN.match(lexicon.words.shape(text)))
