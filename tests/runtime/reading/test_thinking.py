"""Thinking is kept, and is never the answer. An open answer may be one field of a JSON reply."""

import json

import pytest
from support.runs import run

from auditlang.api import execute
from auditlang.compiler.model.requests import Target
from auditlang.runtime.backends.backend import Backend
from auditlang.runtime.reading.stated import PLAIN, stated_columns
from auditlang.runtime.reading.thinking import split_thinking
from auditlang.runtime.replies import Reply

CLAIM = 'languages en\nclaim c { statement "Ice is cold." one-sided }'


@pytest.mark.parametrize(
    "form",
    [
        "<think>\n{}\n</think>\n\n{}",
        "{}</think>{}",
        "<Thinking>{}</Thinking>{}",
        "<reasoning>{}</reasoning>{}",
        "<seed:think>{}</seed:think>{}",
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "analysis{}assistantfinal{}",
        "<|channel>thought\n{}<channel|>{}",
        "Thinking...\n{}\n...done thinking.\n\n{}",
        "Here is my thought process:\n{}\nHere is my response:\n{}",
    ],
)
def test_each_form_of_thinking(form):
    assert split_thinking(form.format("No. Or so.", "Yes")) == ("No. Or so.", "Yes")


def test_what_is_and_is_not_thinking():
    assert split_thinking("Yes <reasoning>No doubt.</reasoning>") == ("No doubt.", "Yes")
    assert split_thinking("<think>Yes, or") == ("Yes, or", "")
    assert split_thinking("<|channel|>final<|message|>Yes") == ("", "Yes")
    assert split_thinking("Analysis shows [1] that a < b. ") == ("", "Analysis shows [1] that a < b. ")


def test_thinking_that_came_apart_is_stored_and_exported(tmp_path):
    class Thinker(Backend):
        batch_size, concurrency = 1, 1
        target = Target("thinker", {}, ("sampled",), samples=2)

        async def answer(self, requests):
            for request in requests:
                yield Reply(request.id, text="Yes", thinking="The answer is no.</think>No.")

    (spec := tmp_path / "s.audit").write_text(CLAIM)
    path = execute(spec, Thinker(), output=tmp_path / "s.run").path
    row = json.loads(run("export", path, "--format", "jsonl").stdout)
    assert (row["p_yes"], row["samples"]) == (1, ["Yes", "Yes"])
    assert row["thinking"] == ["The answer is no.\n\nNo."] * 2


@pytest.mark.parametrize(
    ("reply", "outcome", "text"),
    [
        ('{"place": {"name": "Oslo"}, "note": "Sweden"}', "answered", "Oslo"),
        ('{"place": {"name": ["Oslo", {"also": 1}]}}', "answered", "Oslo\n1"),
        ('{"place": {"name": null}}', "unparsed", None),
        ("Oslo", "unparsed", None),
        ("I cannot answer that.", "refused", None),
    ],
)
def test_an_open_answer_in_a_json_field(reader_of, reply, outcome, text):
    spec = 'languages en\nopen o { layout "Where?" verbatim answer json "place.name" }'
    answer = reader_of(spec, None).read(Reply("", text=reply))
    assert (answer.outcome, answer.texts) == (outcome, (text or reply,))


def test_stated_probabilities_are_the_same_by_column(reader_of):
    texts = [f'{{"probability_yes": {number}}}' for number in ("0", "1.0", "0.5", "0.123456", "0.5000000001")]
    singly = [reader_of(CLAIM, "stated").read(Reply("", text=text)) for text in texts]
    assert stated_columns(list(map(PLAIN.fullmatch, texts))).tolist() == singly
    assert not PLAIN.fullmatch('{"probability_yes": 1.5}')
