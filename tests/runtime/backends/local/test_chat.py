"""The prompt is the one that a server would send, and what comes back is split as a server would split it."""

import copy
import math

import pytest
from support.local_models import answer, ask, chat

from auditlang.base.errors import UsageError
from auditlang.compiler.model.messages import Message
from auditlang.runtime.backends.local.chat import Chat
from auditlang.runtime.backends.local.engine import Engine

MARKS = ["<|channel|>", "<|message|>", "<|constrain|>", "<|end|>", "<|return|>", "[THINK]", "[/THINK]"]
HELLO = [Message("user", "Hello")]
WORDS = copy.deepcopy(chat().tokenizer)
WORDS.add_tokens(MARKS, special_tokens=True)
WORDS.add_tokens(["<think>", "</think>"])
WORDS.eos_token = "<|endoftext|>"


def template(opening="", lead="", end="<|im_end|>", content="m.content", which="messages"):
    """`opening` ends a server's prompt, and `lead` begins a finished turn."""
    return (
        f"{{% for m in {which} %}}<|im_start|>{{{{ m.role }}}}\n"
        f"{{{{ {lead!r} if m.role == 'assistant' }}}}{{{{ {content} }}}}"
        f"{{{{ {end!r} if m.role == 'assistant' else '<|im_end|>' }}}}\n{{% endfor %}}"
        f"{{% if add_generation_prompt %}}<|im_start|>assistant\n{opening}{{% endif %}}"
    )


def chat_with(source, effort=None):
    WORDS.chat_template = source
    return Chat(WORDS, effort=effort)


def tokens(text):
    return tuple(WORDS.encode(text, add_special_tokens=False))


class Scripted(Engine):
    """A model that is sure to write what `script` gives for the prompt's text."""

    def __init__(self, chat, script):
        super().__init__(chat, 10_000, {})
        self.writes = lambda job: tokens(script(WORDS.decode(job.prompt)) if callable(script) else script)

    def score(self, jobs):
        for index, job in enumerate(jobs):
            written = self.writes(job)
            yield [(index, [0.0 if written[: len(path)] == path else -math.inf for path in job.paths])]

    def write(self, jobs):
        yield [(index, self.writes(job)[: job.max_tokens]) for index, job in enumerate(jobs)]

    def close(self):
        pass


CHANNELS = template(lead="<|channel|>final<|message|>", end="<|return|>")
ANALYSIS = "<|channel|>analysis<|message|>No?<|end|><|im_start|>assistant"
EMPTY = "<think>\n\n</think>\n\n"


@pytest.mark.parametrize(
    ("source", "script"),
    [
        (template("<think>\n", lead="<think>\n</think>\n"), "No?</think>\nYes<|im_end|>"),
        (template(), "[THINK]No?[/THINK]Yes<|im_end|>"),
        (template(), "<thinking>\nNo?</thinking> Yes<|im_end|>"),
        (template(lead=EMPTY), "<think>\nNo?</think>\n\nYes<|im_end|>"),
        (CHANNELS, f"{ANALYSIS}<|channel|>final<|message|>Yes<|return|>"),
        (CHANNELS, f"{ANALYSIS}<|channel|>final <|constrain|>json<|message|>Yes<|return|>"),
    ],
)
def test_a_model_that_always_thinks_is_never_forced_past_it(source, script):
    engine = Scripted(chat_with(source), script)
    fault, reply = answer(engine, [ask("Hello", "Yes"), ask("Hello", read="sampled")])
    assert (fault.kind, fault.hint) == ("stop", "Use --read sampled.")
    assert reply.raw == WORDS.apply_chat_template(
        [HELLO[0].to_json()], tokenize=False, add_generation_prompt=True
    )
    assert (reply.text, reply.status) == ("Yes", "complete")
    assert "No?" in reply.thinking


@pytest.mark.parametrize(
    ("source", "script"),
    [
        (template(lead=EMPTY), "Yes<|im_end|>"),
        (template(lead=EMPTY), f"{EMPTY}Yes<|im_end|>"),
        (CHANNELS, "<|channel|>final<|message|>Yes<|return|>"),
    ],
)
def test_an_answer_is_scored_after_a_lead_only_where_the_model_writes_one(source, script):
    scored, written = answer(Scripted(chat_with(source), script), [ask("Hello", "Yes", "No"), ask("Hello")])
    assert scored.raw.endswith("assistant\n")
    assert scored.probabilities == {"Yes": 1.0, "No": 0.0}
    assert (written.text, written.thinking) == ("Yes", "")


def test_a_model_that_thinks_on_hard_questions_alone_is_not_scored_on_those():
    engine = Scripted(chat_with(template()), lambda prompt: "<think>Hm" if "hard" in prompt else "Yes")
    easy, hard = answer(engine, [ask("easy", "Yes"), ask("hard", "Yes")])
    assert easy.probabilities == {"Yes": 1.0}
    assert (hard.kind, hard.hint) == ("final", "Use --read sampled.")


@pytest.mark.parametrize(("source", "script"), [(template(), "[THINK]Yes"), (CHANNELS, ANALYSIS)])
def test_thinking_that_is_cut_off_leaves_no_answer(source, script):
    (reply,) = answer(Scripted(chat_with(source), script), [ask("Hello")])
    assert (reply.text, reply.status) == ("", "truncated")


def test_the_end_of_a_turn_stops_the_answer_although_the_checkpoint_does_not_list_it():
    assert chat_with(template()).stops == set(tokens("<|endoftext|><|im_end|>"))
    # Where the next turn's header is the only end.
    assert chat_with(template(end="")).stops == set(tokens("<|endoftext|><|im_start|>"))
    # Where a thought ends as an answer does, and one more token ends the turn.
    both = template(lead="<|message|>", end="<|end|><|return|>")
    assert chat_with(both).stops == set(tokens("<|endoftext|><|return|>"))


def test_a_turn_in_plain_text_ends_at_the_next_question():
    turns = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n\n{% endfor %}"
    plain = chat_with(turns + "{{ 'assistant:' if add_generation_prompt }}")
    written = tokens(" Cold.\n\nVery.\nuser: And fire?")
    end = next(n for n in range(1, len(written)) if plain.ended(written[:n]))
    assert plain.said(written[:end]) == plain.said(written) == (" Cold.\n\nVery.", "", True)
    assert not plain.said(written[:3]).whole


@pytest.mark.parametrize("role", ["system", "assistant"])
def test_a_message_that_the_template_drops_fails_its_request(role):
    dropping = chat_with(template(which=f"messages if m.role != '{role}'"))
    request = ask("Hello", "Yes", system="Be brief.")
    if role == "assistant":
        object.__setattr__(request.query, "messages", (*HELLO, Message("assistant", "Hi"), *HELLO))
    fault, reply = answer(Scripted(dropping, "Yes"), [request, ask("Hello", "Yes")])
    assert (fault.kind, reply.probabilities) == ("final", {"Yes": 1.0})
    assert "template leaves out" in fault.message


def test_a_template_that_drops_the_question_is_refused():
    with pytest.raises(UsageError, match="leaves out the question"):
        chat_with(template(content="''"))


def test_a_template_that_reads_only_parts_is_given_parts():
    parts = chat_with(
        template(content="m.content | selectattr('type', 'eq', 'text') | map(attribute='text') | join")
    )
    assert parts.prompt(HELLO) == chat_with(template()).prompt(HELLO)


SWITCH = template("{{ '<think></think>' if enable_thinking is false }}")
PRINTED = template("Effort {{ reasoning_effort | default('medium') }}.")
CHOSEN = template("Effort {{ reasoning_effort if reasoning_effort in ['none', 'high'] else 'max' }}.")


@pytest.mark.parametrize(
    ("source", "effort", "end"),
    [
        (SWITCH, None, "<think></think>"),
        (SWITCH, "high", "assistant\n"),
        (SWITCH, "default", "assistant\n"),
        (PRINTED, None, "Effort low."),
        (PRINTED, "high", "Effort high."),
        (PRINTED, "default", "Effort medium."),
        (CHOSEN, None, "Effort none."),
        (CHOSEN, "max", "Effort max."),
    ],
)
def test_a_model_thinks_as_little_as_it_can_unless_told_otherwise(source, effort, end):
    assert chat_with(source, effort).prompt(HELLO)[0].endswith(end)


@pytest.mark.parametrize(("source", "effort"), [(CHOSEN, "medium"), (PRINTED, "max"), (template(), "low")])
def test_an_effort_that_the_template_does_not_know_is_refused(source, effort):
    with pytest.raises(UsageError, match="does not take the effort"):
        chat_with(source, effort)
