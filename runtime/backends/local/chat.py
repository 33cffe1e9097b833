"""Turn messages and answers into a model's tokens and back, the same way for every engine.

A prompt ends where a server's would. What a finished turn holds between there and its answer is the `lead`:
often nothing, sometimes an empty thinking block, or a header such as gpt-oss's `final` channel. It is never
put in the prompt, since that would force a model past its thinking.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ....compiler.model.media import Tool
from ....compiler.model.messages import Message
from ...reading.tool_calls import CALL_MARK
from ...replies import ToolCall
from .jobs import Tokens, shared_length
from .template import PROBE, Template, Unaskable
from .tool_calls import split_calls

THINKING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "<|channel>": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "◁think▷": "◁/think▷",
}
_TAGS = frozenset({*THINKING_TAGS, *THINKING_TAGS.values()})
_ANSWER = Message("assistant", "Perhaps")
_PARAMETERS = {"type": "object", "properties": {"probe_key": {"type": "string", "description": "Any."}}}
_TOOL = Tool.of({"name": "probe_tool", "description": "Does nothing.", "parameters": _PARAMETERS})
_NEXT = Message("user", "Why so?")


class Said(NamedTuple):
    answer: str
    thinking: str
    # Whether the model ended its turn.
    whole: bool


class Chat:
    def __init__(
        self, tokenizer: Any, stops: Sequence[int] = (), effort: str | None = None, plain: bool = False
    ) -> None:
        self.tokenizer = tokenizer
        # Whether the template is ours, for a base model.
        self.plain = plain
        self.template = template = Template(tokenizer, effort)
        added = tokenizer.added_tokens_decoder
        control = {token.content for token in added.values() if token.special}
        self._control, self._hidden = _any_of(control), _any_of(control - _TAGS)
        self._added = {token.content: number for number, token in added.items() if token.content.strip()}
        self._mark = _any_of(self._added.keys() - _TAGS)
        self._paths: dict[tuple[str, bool], Tokens] = {}
        self._probe_text, self.probe = self.prompt(PROBE)

        # The tag of a thinking block that the prompt leaves open.
        tail = self._probe_text.rpartition(PROBE[0].content)[2]
        left_open = (start for start, end in THINKING_TAGS.items() if tail.rfind(start) > tail.rfind(end))
        self.open_thinking = next(left_open, "")

        before = after = between = ""
        with suppress(Unaskable):
            answered = template.render((*PROBE, _ANSWER), add_generation_prompt=False)
            before, _, after = answered.rpartition(_ANSWER.content)
            between = template.render((*PROBE, _ANSWER, _NEXT)).partition(_ANSWER.content)[2]
        lead = before[len(self._probe_text) :] if before.startswith(self._probe_text) else ""
        # A space belongs to the answer's first token.
        self._lead = lead.rstrip(" ")
        self._space = lead[len(self._lead) :]
        # White space at its end may be split in another way when an answer follows.
        led, alone = (self._following(start + _ANSWER.content) for start in (lead, self._space))
        self.lead = led[: -len(alone)] or (self._following(self._lead) if self._lead else ())
        self._header = self._find_header()

        # A checkpoint does not always list the token that ends a turn. Where there are headers, the first
        # token after an answer may end any message, a thought included.
        between = between.partition(_NEXT.content)[0]
        ends = self._mark.findall(after) or self._mark.findall(between)[:1]
        end = self._added[ends[-1 if self._header else 0]] if ends else None
        self.stops: frozenset[int] = frozenset(
            token for token in (*stops, tokenizer.eos_token_id, end) if token is not None
        )
        # With no such token, a turn ends where the model goes on to write the next question.
        self._next_turn = "" if ends or not between.strip() else re.sub(r"\A\s*\n", "\n", between).rstrip()

    @property
    def needs_lead(self) -> bool:
        """Whether only what follows the lead is an answer."""
        return self._header is not None

    def openings(self, spelt_out: bool) -> tuple[Tokens, ...]:
        """The tags that begin thinking and are tokens. With `spelt_out`, those that are mere text too."""
        # As text, a tag's last character may share its token with what follows.
        tags = (
            tag if tag in self._added else tag[:-1]
            for tag in THINKING_TAGS
            if spelt_out or tag in self._added
        )
        return tuple(map(self._following, tags))

    def prompt(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> tuple[str, Tokens]:
        """Its text and tokens. Raises Unaskable."""
        text = self.template.prompt(messages, tools)
        if tools and self._marks_calls is None:
            raise Unaskable(
                "the model writes tool calls in a form that is not known: use it through a server"
            )
        if any(self._control.search(tool.definition) for tool in tools):
            raise Unaskable("a tool's text holds the name of one of the model's control tokens")
        if not any(self._control.search(message.content) for message in messages):
            return text, self._encode(text)
        # The slow way, which keeps a control token's name in the user's text as text.
        options = {"tokenize": True, "sanitize_control_tokens": True, "return_dict": False}
        return text, tuple(self.template.prompt(messages, tools, **options))

    def path(self, spelling: str, led: bool = False) -> Tokens:
        """The tokens of an answer as it follows a prompt, and with `led` the lead's before them."""
        if (spelling, led) not in self._paths:
            text = self._space + spelling
            if self._control.search(text):
                path = (self.lead if led else ()) + self._encode(text, split_special_tokens=True)
            else:
                path = self._following(self._lead + text if led else text)
            if not path or self.tokenizer.unk_token_id in path:
                raise Unaskable(f"the model's tokenizer cannot write the answer {spelling!r}")
            self._paths[spelling, led] = path
        return self._paths[spelling, led]

    def ended(self, tokens: Tokens) -> bool:
        """Whether the last of these written tokens ends the turn."""
        if tokens[-1] in self.stops:
            return True
        return bool(self._next_turn) and self._next_turn in self._decode(tokens[-len(self._next_turn) :])

    def said(self, tokens: Tokens) -> Said:
        return self._shown(self._written(tokens))

    def said_with_calls(self, tokens: Tokens) -> tuple[Said, tuple[ToolCall, ...]]:
        said = self._written(tokens)
        answer, calls = split_calls(said.answer, bool(self._marks_calls))
        return self._shown(said._replace(answer=answer)), calls

    def _shown(self, said: Said) -> Said:
        return said._replace(answer=self._hidden.sub("", said.answer))

    def _written(self, tokens: Tokens) -> Said:
        whole = tokens[-1] in self.stops
        text = self.open_thinking + self._decode(tokens[:-1] if whole else tokens)
        if self._next_turn and self._next_turn in text:
            text, whole = text.partition(self._next_turn)[0].rstrip(), True
        thinking, answer = self._split(text)
        return Said(answer, thinking.strip(), whole)

    @cached_property
    def _marks_calls(self) -> bool | None:
        """None unless a call is read back as the template writes it. A missed one would count as none."""
        arguments = {"probe_key": "probe value"}
        with suppress(Unaskable, ValueError):
            asked = self.template.render(PROBE, tools=[_TOOL.to_json()])
            whole = self.template.call(_TOOL, arguments)
            tokens = self._encode(whole[shared_length(asked, whole) :])
            end = next((at for at, token in enumerate(tokens) if token in self.stops), len(tokens))
            written = self._split(self.open_thinking + self._decode(tokens[:end]))[1]
            marked = bool(CALL_MARK.search(written))
            (call,) = split_calls(written, marked)[1]
            if (call.name, json.loads(call.arguments)) == (_TOOL.name, arguments):
                return marked
        return None

    def _split(self, text: str) -> tuple[str, str]:
        """The thinking and the answer. Thinking that never ends leaves no answer."""
        if self._header:
            found = self._header.search(text)
            return (text[: found.start()], text[found.end() :]) if found else (text, "")
        for start, end in THINKING_TAGS.items():
            if text.lstrip().startswith(start):
                thinking, _, answer = text.partition(start)[2].partition(end)
                return thinking, answer.lstrip()
        return "", text

    def _find_header(self) -> re.Pattern[str] | None:
        """The lead, if it holds a token that marks an answer. A model may name a format before that token."""
        header = _any_of(THINKING_TAGS.values()).split(self._lead)[-1].strip()
        marks = list(self._mark.finditer(header))
        if not marks:
            return None
        start, end = header[: marks[-1].start()], header[marks[-1].start() :]
        return re.compile(re.escape(start) + (".{0,40}?" if start else "") + re.escape(end))

    def _following(self, text: str) -> Tokens:
        """The tokens of a text after a prompt, which may differ from its tokens alone."""
        whole = self._encode(self._probe_text + text)
        return whole[len(self.probe) :] if whole[: len(self.probe)] == self.probe else self._encode(text)

    def _encode(self, text: str, **options: bool) -> Tokens:
        # The template has already written any start token.
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False, **options))

    def _decode(self, tokens: Tokens) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")
