import json

import pytest

from auditlang.api import Target, UsageError
from auditlang.compiler.bind import choose_read
from auditlang.compiler.layouts import messages
from auditlang.compiler.model.audit import AnswerWords
from auditlang.compiler.model.kinds import YES_NO
from auditlang.compiler.model.plan import Prompt


def test_a_model_that_cannot_sample_is_never_sampled_for_a_declared_temperature(plan):
    audit = plan('temperature 0.5 claim c { statement "Ice is cold." one-sided }').audit
    assert choose_read(audit, Target("m", {}, ("logprob", "sampled"))) == "sampled"
    assert choose_read(audit, Target("m", {}, ("logprob", "stated"))) == "stated"
    assert choose_read(audit, Target("m", {}, ("logprob",), read="logprob")) == "logprob"
    with pytest.raises(UsageError, match="at the spec's temperature"):
        choose_read(audit, Target("m", {}, ("logprob",)))


def test_the_json_layout_spells_every_character_as_the_standard_library_does():
    """Its text is part of a request's id."""
    text = "".join(map(chr, [*range(0x3000), 0xFEFF, 0xFFFF, 0x1F600]))
    prompt = Prompt(language="en", kind=YES_NO, question=text, layout="json")
    words = AnswerWords(yes=(), no=(), neither=(), refusals=(), instructions={})
    (message,) = messages(prompt, "sampled", words)

    asked = {"state": {}, "question": {"type": YES_NO.name, "instructions": text}}
    assert message.content == json.dumps(asked, ensure_ascii=False, indent=2)
