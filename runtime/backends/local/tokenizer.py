"""Load a checkpoint's tokenizer, and find the chat template that goes with it."""

import json
import re
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, GenerationConfig
from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

from ....base.errors import UsageError
from .chat import Chat
from .loading import loading
from .settings import PLAIN
from .weights import Weights

# For a base model, which only goes on with a text.
_PLAIN_TEMPLATE = (
    "{% for message in messages %}"
    "{{ {'system': '', 'user': 'Question: ', 'assistant': 'Answer: '}[message.role] + message.content }}\n\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}Answer:{% endif %}"
)
# The tokenizer.json of these, as first published, splits text otherwise than Mistral's own tokenizer does.
_MISTRAL_TYPES = ("mistral", "mistral3", "ministral", "pixtral", "voxtral")
# Signs of a chat model. Some have their prompt format in Python code alone.
_CHAT_NAME = re.compile(r"(?i)instruct|chat|think|reason|[-_](it|sft|dpo)\b")
_CHAT_TYPES = re.compile(r"deepseek_v(32|4)|kimi_k3|qwen4")
_TURN_ENDS = re.compile(r"im_end|eot|end_of_turn|END_OF_TURN|<\|end\|>|<\|return\|>|<turn\|>")


def load_chat(weights: Weights, trust_remote_code: bool, template: str | None, effort: str | None) -> Chat:
    """Needs no tensors, so that an unfit model is turned away before they are downloaded.

    `template` is the text of the user's own, or PLAIN.
    """
    folder = weights.description()
    with loading(weights.name):
        kind = weights.config().get("model_type", "")
        tokenizer = _tokenizer(folder, kind, trust_remote_code)
        template = template or _own_template(weights, tokenizer)
        if not template and _seems_tuned(weights, kind, tokenizer):
            raise UsageError(
                f"{weights.name} has no chat template, and does not look like a base model",
                f'In its profile\'s settings, set chat_template to its .jinja file, or to "{PLAIN}" for a '
                "base model. For a Mistral model, `pip install mistral-common` is enough.",
            )
        plain = template in (None, PLAIN)
        tokenizer.chat_template = _start(tokenizer) + _PLAIN_TEMPLATE if plain else template
        file = "generation_config.json" if (folder / "generation_config.json").exists() else "config.json"
        stops: Any = GenerationConfig.from_pretrained(folder, file).eos_token_id
        return Chat(tokenizer, [stops] if isinstance(stops, int) else stops or (), effort, plain)


def _tokenizer(folder: Path, kind: str, trust_remote_code: bool) -> Any:
    if (folder / "tekken.json").exists() and not (folder / "tokenizer.json").exists():
        file = folder / "chat_template.jinja"
        template = file.read_text(encoding="utf-8") if file.exists() else ""
        return convert_tekken_tokenizer(str(folder / "tekken.json"), template)
    # With mistral-common installed, the default would be a tokenizer that cannot apply a template.
    options = {"mistral_format": False} | ({"fix_mistral_regex": True} if kind in _MISTRAL_TYPES else {})
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code, **options)


def _own_template(weights: Weights, tokenizer: Any) -> str | None:
    folder = weights.description()
    # Older multimodal checkpoints keep it for their processor, and a server takes that one first.
    if (file := folder / "chat_template.json").exists() and not (folder / "chat_template.jinja").exists():
        return json.loads(file.read_bytes())["chat_template"]
    if not tokenizer.chat_template and (folder / "tekken.json").exists() and not _named_base(weights):
        # mistral-common, where it is installed, makes the template for the tokenizer's version.
        tokenizer = convert_tekken_tokenizer(str(folder / "tekken.json"))
    return tokenizer.get_chat_template() if tokenizer.chat_template else None


def _seems_tuned(weights: Weights, kind: str, tokenizer: Any) -> bool:
    if _named_base(weights):
        return False
    name = Path(weights.name).name
    signs = _CHAT_NAME.search(name), _CHAT_TYPES.match(kind), _TURN_ENDS.search(tokenizer.eos_token or "")
    return any(signs) or (weights.description() / "tekken.json").exists()


def _named_base(weights: Weights) -> bool:
    return bool(re.search(r"(?i)[-_](base|pt)\b", Path(weights.name).name))


def _start(tokenizer: Any) -> str:
    """The start token, if this model was trained with one before every text."""
    return "{{ bos_token }}" if tokenizer.encode("a")[0] == tokenizer.bos_token_id else ""
