"""Turn messages and answer spellings into a model's tokens, the same way for every engine."""

import hashlib
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, GenerationConfig

from ....base.errors import UsageError
from ....compiler.model.messages import Message
from .jobs import Tokens
from .loading import loading
from .weights import Weights

PROBE = (Message("user", "Is ice cold? Answer Yes or No."),)
THINKING_TAGS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<seed:think>": "</seed:think>"}
# Some templates print today's date, which would make one request a different prompt every day.
TEMPLATE_DATE = datetime(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_ANSWER = "Perhaps"


class Unaskable(Exception):
    """This model cannot be given this prompt."""


class Chat:
    def __init__(self, tokenizer: Any, stops: Sequence[int] = ()) -> None:
        self.tokenizer = tokenizer
        self.stops: frozenset[int] = frozenset({*stops, tokenizer.eos_token_id} - {None})
        template: str = tokenizer.get_chat_template()
        self.template_hash = hashlib.sha256(template.encode()).hexdigest()
        self._template = _TODAY.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), template)
        control = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._control = re.compile("|".join(map(re.escape, control)) or "(?!)")
        self._paths: dict[str, Tokens] = {}

        # What the template puts between its generation prompt and an answer: often nothing, sometimes a
        # space, which belongs to the answer's first token, or an empty thinking block.
        asked = self._render(PROBE)
        answered = self._render((*PROBE, Message("assistant", _ANSWER)), add_generation_prompt=False)
        lead = answered[len(asked) : answered.rfind(_ANSWER)] if answered.startswith(asked) else ""
        self._opening = lead.rstrip(" ")
        self._space = lead[len(self._opening) :]
        self._probe_text, self.probe = self.prompt(PROBE)

        # The tag of a thinking block that the template leaves open, although it was asked not to.
        tail = self._probe_text.rpartition(PROBE[0].content)[2]
        left_open = (start for start, end in THINKING_TAGS.items() if tail.rfind(start) > tail.rfind(end))
        self.open_thinking = next(left_open, "")

    def prompt(self, messages: Sequence[Message]) -> tuple[str, Tokens]:
        """Its text and tokens, up to where the answer begins."""
        text = self._render(messages) + self._opening
        if not any(self._control.search(message.content) for message in messages):
            return text, self._encode(text)
        # The slow way, which keeps a control token's name in the user's text as text.
        tokens = self._render(messages, tokenize=True, sanitize_control_tokens=True, return_dict=False)
        return text, (*tokens, *self._encode(self._opening))

    def path(self, spelling: str) -> Tokens:
        """The tokens of an answer as it follows a prompt, which may differ from its tokens alone."""
        if spelling not in self._paths:
            text = self._space + spelling
            whole = self._encode(self._probe_text + text)
            if whole[: len(self.probe)] == self.probe and not self._control.search(text):
                path = whole[len(self.probe) :]
            else:
                path = self._encode(text, split_special_tokens=True)
            if not path or self.tokenizer.unk_token_id in path:
                raise Unaskable(f"the model's tokenizer cannot write the answer {spelling!r}")
            self._paths[spelling] = path
        return self._paths[spelling]

    def text(self, tokens: Tokens) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def _encode(self, text: str, **options: bool) -> Tokens:
        # The template has already written any start token.
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False, **options))

    def _render(self, messages: Sequence[Message], **options: bool) -> Any:
        try:
            return self.tokenizer.apply_chat_template(
                [message.to_json() for message in messages],
                **{"tokenize": False, "add_generation_prompt": True, **options},
                enable_thinking=False,
                thinking=False,
                chat_template=self._template,
            )
        except TemplateError as error:
            raise Unaskable(f"the model's chat template rejects the prompt: {error}") from None


def load_chat(weights: Weights, trust_remote_code: bool) -> Chat:
    """Needs no tensors, so that an unfit model is turned away before they are downloaded."""
    folder = weights.description()
    with loading(weights.name):
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
        if not tokenizer.chat_template:
            raise UsageError(
                f"{weights.name} has no chat template",
                "Use its instruction-tuned version, or add a chat_template.jinja to a copy of its folder.",
            )
        file = "generation_config.json" if (folder / "generation_config.json").exists() else "config.json"
        stops: Any = GenerationConfig.from_pretrained(folder, file).eos_token_id
        return Chat(tokenizer, [stops] if isinstance(stops, int) else stops or ())
