"""An opening that is weighed once must give what the whole reply would."""

import random

import pytest

from auditlang.runtime.reading.lexicon import Lexicon
from auditlang.runtime.reading.openings import Weigher
from auditlang.runtime.reading.refusals import Refusals
from auditlang.runtime.reading.statements import Scanner
from auditlang.runtime.reading.text import normalise
from auditlang.runtime.reading.weighing import weigh

GAPS = (", ", ". ", " ", "\n", ": ", "。", " - ", ") ", " because ")


@pytest.mark.parametrize("language", ["en", "zh-TW", "ru"])
@pytest.mark.parametrize("item", ["claim", "choice", "signed"])
def test_a_reason_of_any_words_is_read_as_in_the_whole_reply(read, item, language):
    prompt, item, answers = read.asked(item, language)
    lexicon, refuses = Lexicon(prompt, item, answers), Refusals(answers).find
    weigher, pick = Weigher(lexicon, refuses), random.Random(0).choice
    lists = [words for words in (lexicon.words.lists | lexicon.remark_words.lists).values() if words] + [
        ["ice", "冰", "не могу"]
    ] * 12
    spellings = list(lexicon.meanings)
    for _ in range(1500):
        lead, *reason = (pick(pick(lists)) for _ in range(pick((2, 3, 4))))
        reply = f"{pick(('', '', f'{lead} '))}{pick(spellings)}{pick(GAPS)}{' '.join(reason)}."
        whole = weigh(Scanner(lexicon, normalise(reply), reply), refuses)
        assert weigher.weigh(reply)[:2] == whole[:2], reply
