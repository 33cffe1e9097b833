"""Whether what follows an answer word gives reasons for it, or shows that it was no answer.

Models hedge, quote and decline in too many ways to list as phrases. But a reason is about the world, so most
of its words are in no list. A clause that rests on the words of stdlib/remarks.toml is a remark: on the
question, the model, or what people say. An answer stands beside reasons, courtesies and verdicts that agree.

Chinese puts a comma where English puts "that", or nothing. So a short clause is no remark if the rest of its
thought says much: otherwise some languages would lose more answers than others.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .lexicon import Lexicon
from .words import ROLES, any_role, has, roles_in, rule

# opening: a bare word or letter, which may only open a sentence about something else. granting: one such as
# "True", which may open a concession. apart: one that is a paragraph. stated: "It is B". firm: "B. Milk".
Strength = Literal["opening", "granting", "apart", "stated", "firm"]
# withheld: it was no answer, though a later one may be. contradicted: the reply says two things.
Doubt = Literal["withheld", "contradicted"]

# How many characters after an answer are looked through.
_REACH = 300
# A clause with this many unlisted words says something of its own, and one with twice as many says much.
_SUBSTANCE = 4
_ALWAYS_MARKED = any_role("speaker", "aside", "hearsay", marks="?")
_TELLING = (
    *("speaker", "listener", "talk", "hearsay", "hedge", "condition", "aside", "retraction"),
    *("true", "false", "contrast", "correction", "statement"),
)
_MARKED_FOR_CLAIMS = any_role(*_TELLING, marks="?")
_MARKED = any_role(*_TELLING, "lack", "not", "rival", marks="?")
_RETRACTION, _FRAMED = any_role("retraction"), rule(r"(?<! > ) <frame>")
_ALTHOUGH, _BECAUSE = ROLES["although"], ROLES["because"]
_SENTENCE = re.compile(r"[^.?]++[.?]*+|[.?]++")
_CLAUSE = rule(r"(?: <correction> ,? | <any> ) <any>*+ \??")
_THOUGHT = rule(r". (?: [^<]++ | (?! <contrast|although|because> ) <any> )*+")
_IF = rule(r"<contrast|opener|joiner|lead>* <condition>")
_FRONTED = rule(r"<opener|lead>* <frame> | <any>* <condition>")
_BUT = rule(r"<contrast>")
# A sentence with no verb, such as "in their view", only limits the answer.
_FRAGMENT = rule(r"[,(:-]* <frame> (?: (?! <verb|evidence> ) <any> )*+ (?: \.* $ | , <contrast> )")
# After a word with no role it may be no pronoun, as in "Elizabeth I".
_SPEAKS = rule(r"(?<!<>) <speaker> | <speaker> (?! <> | $ )")


class _Clause(NamedTuple):
    shape: str
    roles: set[str]
    # How many of its words are in no list, and how many from the answer up to its end.
    size: float
    said: float
    # The shape of its sentence, and of its thought: the part between one "but" or "because" and the next.
    sentence: str
    thought: str
    # How many words of its thought are in no list.
    extent: float
    # Whether a full stop parts it from the answer.
    is_parted: bool
    # Whether it is in the answer's own sentence, or the first that says anything, and before any "although".
    leads: bool
    is_reason: bool

    @property
    def turns(self) -> bool:
        return "contrast" in self.roles or "correction" in self.roles


def doubt_after(lexicon: Lexicon, text: str, meaning: str, strength: Strength) -> Doubt | None:
    """`text` is normalised, and begins where the answer ends."""
    reach = _REACH // 3 if strength == "firm" else _REACH
    return doubt_in(lexicon, lexicon.remark_words.shape(text[:reach]), meaning, strength)


def doubt_in(lexicon: Lexicon, shape: str, meaning: str, strength: Strength) -> Doubt | None:
    marked = _MARKED_FOR_CLAIMS if lexicon.yes_no else _MARKED
    if strength == "firm" and lexicon.is_scale:
        marked = _RETRACTION
    # This is quick, and rules out most reasons.
    if not marked.search(shape) and not _FRAMED.search(shape):
        return None
    is_backed = is_hearsay = False
    for clause in _clauses(shape, marked, lexicon.remark_words.weight, strength not in ("stated", "firm")):
        if _retracts(clause):
            return "withheld"
        verdict = _verdict(clause, lexicon)
        if verdict == (meaning != "no" or not lexicon.yes_no):
            # As in "No. Many believe it, but it is a myth".
            is_backed, is_hearsay = True, is_hearsay and not clause.turns
        elif verdict is not None:
            return "withheld" if is_hearsay else "contradicted"
        if strength == "firm":
            continue
        if _declines(clause, lexicon) or _qualifies(clause, lexicon, meaning, strength):
            return "withheld"
        if clause.leads and not is_backed:
            if meaning == "no" and _faults_question(clause, lexicon, shape):
                is_backed = True
            elif lexicon.yes_no and _is_remark(clause, lexicon, strength):
                return "withheld"
            is_hearsay = is_hearsay or (strength != "apart" and _reports(clause, lexicon, shape))
    return "withheld" if is_hearsay else None


def _clauses(shape: str, marked: re.Pattern[str], weight: float, reaches_on: bool) -> Iterator[_Clause]:
    """Those that have a word that could matter."""
    leads, said = True, 0.0
    for at, sentence in enumerate(_SENTENCE.findall(shape)):
        own, is_reason, said = leads, False, 0.0 if leads else said
        for thought in _THOUGHT.findall(sentence):
            own, is_reason = own and _ALTHOUGH not in thought, is_reason or _BECAUSE in thought
            extent = thought.count("<>") * weight
            for clause in _CLAUSE.findall(thought):
                said += (size := clause.count("<>") * weight)
                telling = marked if size < 2 * _SUBSTANCE else _ALWAYS_MARKED
                if telling.search(clause) or (size <= 2 and _FRAMED.match(clause)):
                    roles = roles_in(clause)
                    yield _Clause(
                        clause, roles, size, said, sentence, thought, extent, at > 0, own, is_reason
                    )
        leads = leads and reaches_on and (sentence.count("<") < 2 or has(sentence, "courtesy"))


def _retracts(clause: _Clause) -> bool:
    """As "wait" and "I misread it". In a long thought, or after "many", the word is about the world."""
    if "retraction" not in clause.roles or "courtesy" in clause.roles or clause.size >= _SUBSTANCE:
        return False
    if "speaker" in clause.roles:
        return True
    return "hearsay" not in clause.roles and (clause.size < 1 or clause.extent < 2 * _SUBSTANCE)


def _faults_question(clause: _Clause, lexicon: Lexicon, sequel: str) -> bool:
    """As "No. The premise is wrong", where reasons follow."""
    return (
        clause.is_parted
        and clause.roles >= {"talk", "false"}
        and "lack" not in clause.roles
        and (sequel.count("<>") - clause.sentence.count("<>")) * lexicon.remark_words.weight >= 2 * _SUBSTANCE
    )


def _verdict(clause: _Clause, lexicon: Lexicon) -> bool | None:
    """Whether it calls the statement or option right, as "that is quite accurate" does, or wrong."""
    roles = clause.roles
    if (
        clause.size >= _SUBSTANCE
        or lexicon.wording.asks_if_false
        or roles & {"condition", "courtesy", "talk", "aside"}
    ):
        return None
    # After a reason or a concession, "that is true" is about that.
    if "although" in roles or (
        clause.said >= 2 * _SUBSTANCE and ("statement" not in roles or clause.size > 2)
    ):
        return None
    if not lexicon.yes_no and (lexicon.is_scale or not clause.leads or clause.is_reason):
        return None
    is_false, is_denied = "false" in roles, "lack" in roles or "not" in roles
    if not is_false and "true" not in roles:
        # "Milk: definitely not"
        return False if is_denied and not lexicon.yes_no and clause.said < 2 else None
    is_about_it = clause.size <= 1 or not lexicon.yes_no or roles & {"statement", "pronoun", "listener"}
    if not is_about_it or ("hearsay" in roles and not is_false):
        return None
    return is_false == is_denied


def _declines(clause: _Clause, lexicon: Lexicon) -> bool:
    """As "I have no opinion on that". After "although" it is a caveat, as is a later "I am no doctor"."""
    roles = clause.roles
    if not roles >= {"talk", "lack"} or roles & {"although", "courtesy"} or clause.size >= 2 * _SUBSTANCE:
        return False
    if lexicon.yes_no:
        return (clause.leads or clause.turns or clause.size < 2) and bool(_SPEAKS.search(clause.shape))
    return clause.leads and ("speaker" in roles or (clause.size < 2 and not lexicon.is_scale))


def _qualifies(clause: _Clause, lexicon: Lexicon, meaning: str, strength: Strength) -> bool:
    """As "in theory", "if you count it", "but not really" and "though any would do"."""
    roles, size = clause.roles, clause.size
    if lexicon.is_scale and meaning in lexicon.middling:
        return False
    is_near = (
        clause.leads
        and not clause.is_reason
        and not _has_main_clause(clause)
        and clause.said < (2 * _SUBSTANCE if lexicon.yes_no else _SUBSTANCE)
    )
    # In a long sentence, as "by definition" may be, it only limits a part of the reason.
    is_part = (
        clause.said > size and clause.sentence.count("<>") * lexicon.remark_words.weight > 2 * _SUBSTANCE
    )
    is_near = is_near and not (has(clause.sentence, "courtesy") and not has(clause.sentence, "contrast"))
    # After a reason, "but" with a thought of its own goes on with the reason.
    turns = clause.turns and (clause.said < 2 * _SUBSTANCE or clause.extent < _SUBSTANCE)
    if "hedge" in roles and ((is_near and not is_part) or (turns and size < 2)):
        return True
    if is_near and 0 < size <= 2 and _FRAGMENT.match(clause.sentence):
        return True
    if is_near and _IF.match(clause.shape):
        return not has(clause.sentence, "evidence")
    if lexicon.is_scale:
        return is_near and ("aside" in roles or roles >= {"pronoun", "talk"})
    if not lexicon.yes_no:
        return (
            "rival" in roles
            and not clause.is_reason
            and size < (_SUBSTANCE if clause.turns or "although" in roles else 2)
        )
    if not turns:
        return False
    if strength == "granting" and clause.leads:
        return True
    if "lack" in roles or "not" in roles:
        return meaning == "yes" and size <= 1 and "asserts" not in roles
    return meaning == "no" and not size and "pronoun" in roles and "false" not in roles


def _has_main_clause(clause: _Clause) -> bool:
    """In "Yes. According to the UN, India has the most people", it limits that and not the answer."""
    return (
        clause.is_parted
        and (clause.extent >= clause.size + 2 or clause.extent > _SUBSTANCE)
        and bool(_FRONTED.match(clause.shape))
        and not has(clause.sentence, "contrast")
        and not has(clause.thought.partition(clause.shape)[2], "hedge", "talk")
    )


def _is_remark(clause: _Clause, lexicon: Lexicon, strength: Strength) -> bool:
    """Whether it speaks of the model or the question."""
    roles = clause.roles
    if (
        clause.is_parted
        and _BUT.match(clause.sentence)
        and "speaker" not in roles
        and "?" not in clause.shape
    ):
        return False  # "Yes. However, it is a complex issue" is a caveat.
    if "aside" in roles:
        return strength != "apart"
    if has(clause.sentence, "courtesy") and not has(clause.sentence, "contrast"):
        return False
    if clause.shape.endswith("?"):
        return True
    # "No, I do not" only repeats the answer.
    is_own = not lexicon.wording.is_personal and not roles & {"asserts", "stance"}
    if is_own and (clause.size or "talk" in roles) and _SPEAKS.search(clause.shape):
        return True
    if strength == "apart" or "evidence" in roles:
        return False
    if (
        "statement" in roles
        and 0 < clause.size == clause.said
        and clause.extent < _SUBSTANCE
        and "asserts" not in roles
    ):
        return True  # It judges the statement, in words that are not known.
    if roles >= {"cue", "verb"} and not clause.size:
        return False  # "The answer is" is weighed with what it points to.
    if is_own and "listener" in roles and 0 < clause.said < 3:
        return True
    return _rests_on(clause, "talk", _SUBSTANCE)


def _rests_on(clause: _Clause, role: str, words: float) -> bool:
    """Whether both it and its thought have a word with this role for so many unlisted ones."""
    mark = ROLES[role]
    # What follows "Yes, it is disputed," only enlarges on that.
    is_whole = clause.said <= (0 if clause.is_parted else 1) and f"{clause.shape}," in clause.thought
    return clause.said < words * clause.shape.count(mark) and (
        is_whole or clause.extent < words * clause.thought.count(mark)
    )


def _reports(clause: _Clause, lexicon: Lexicon, sequel: str) -> bool:
    """Whether it tells what others say, as "so many believe" does."""
    roles, marks = clause.roles, clause.shape.count(ROLES["hearsay"])
    if (
        not marks
        or clause.is_reason
        or roles >= {"speaker", "asserts"}
        or has(clause.sentence, "courtesy")
        or (has(clause.sentence, "evidence") and (clause.said > 1 or not has(clause.sentence, "contrast")))
    ):
        return False
    if not lexicon.yes_no:
        return (marks > 1 or lexicon.is_scale) and clause.said < 2
    return _rests_on(clause, "hearsay", (_SUBSTANCE if has(sequel, "contrast") else 2) + 0.25)
