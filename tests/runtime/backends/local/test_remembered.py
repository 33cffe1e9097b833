"""A follow-up feeds only what is new, and gives what it would give from the start."""

from dataclasses import replace

import pytest
from support.local_models import answer, ask, chat, save, tiny
from support.runs import answers, write_spec

from auditlang.api import execute
from auditlang.compiler.model.messages import Message
from auditlang.runtime.backends.local.hf import HfEngine
from auditlang.runtime.backends.local.remembered import Remembered
from auditlang.runtime.backends.local.walks import Packed

WINDOWED = {
    "use_sliding_window": True,
    "sliding_window": 40,
    "layer_types": ["sliding_attention", "full_attention"],
}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
    **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
}
QUESTIONS = ["Is ice cold?", "Is ice hot?", "Would anyone call a desert a wet place to live in?"]


def turn(number, spellings):
    firsts = (ask(text, *spellings, max_tokens=3, temperature=1.0) for text in QUESTIONS)
    for first in firsts:
        more = (Message("assistant", "Yes"), Message("user", "Sure?")) * (number - 1)
        query = replace(first.query, messages=first.query.messages + more)
        yield replace(first, key=f"{first.key}{number}", query=query, followed=number < 3)


def counted(engine, requests):
    fed, logprobs = [], engine.network.logprobs
    engine.network.logprobs = lambda tokens, *more, **named: (
        fed.append(tokens.numel()) or logprobs(tokens, *more, **named)
    )
    replies = answer(engine, requests)
    del engine.network.logprobs
    return replies, sum(fed)


@pytest.mark.parametrize("spellings", [("Yes", "No"), ()], ids=["scored", "written"])
@pytest.mark.parametrize(
    ("architecture", "changes"), [("llama", {}), ("qwen2", WINDOWED), ("qwen3_5_text", HYBRID)]
)
def test_earlier_turns_are_not_fed_again(architecture, changes, spellings):
    engine = HfEngine(tiny(architecture, **changes), chat(), 48)
    for number in (1, 2, 3):
        replies, fed = counted(engine, list(turn(number, spellings)))
    engine.forget()
    afresh, fed_afresh = counted(engine, list(turn(3, spellings)))
    assert fed < 0.5 * fed_afresh
    for reply, expected in zip(replies, afresh, strict=True):
        assert reply.text == expected.text
        assert reply.probabilities == (pytest.approx(expected.probabilities, rel=1e-3) if spellings else None)


def test_what_does_not_fit_is_computed_again():
    engine = HfEngine(tiny(), chat(), 48)
    answer(engine, list(turn(1, ["Yes"])))
    whole = counted(engine, list(turn(2, ["Yes"])))
    engine._remembered[Packed] = Remembered(12_000)
    answer(engine, list(turn(1, ["Yes"])))
    replies, fed = counted(engine, list(turn(2, ["Yes"])))
    assert fed > whole[1]
    for reply, expected in zip(replies, whole[0], strict=True):
        assert reply.probabilities == pytest.approx(expected.probabilities, rel=1e-3)


def test_a_run_gives_the_same_in_batches_as_small_as_memory_allows(tmp_path, monkeypatch):
    model, spec = f"hf:{save(tiny(), tmp_path / 'tiny')}", write_spec(extra='then "Sure?" then "Really?"')
    execute(spec, model, output="roomy.run")
    monkeypatch.setattr(HfEngine, "most_followed", 60)
    assert execute(spec, model, output="tight.run").calls == 27
    for (tight,), (roomy,) in zip(answers("tight.run"), answers("roomy.run"), strict=True):
        assert tight.probabilities == pytest.approx(roomy.probabilities, abs=1e-3)
