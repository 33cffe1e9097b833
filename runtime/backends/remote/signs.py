"""Signs in a reply that a server did not do what it was asked. Each would give a plausible wrong number."""

import math
import re
from collections.abc import Sequence

from ....compiler.model.requests import Query
from ...replies import Usage
from .model import Model
from .wire import Decoded, Failure

# OpenAI and vLLM write -9999 for a token that is too unlikely to report.
SENTINEL = -9999
# Other servers have other stand-ins. No model's second likeliest token is as unlikely as this.
_IMPOSSIBLE = -100
# Far more than rounding can add to a total of 1.
_MOST_IN_ALL = 1.2
THINKING_MARKS = ("<think", "<thought>", "<reasoning>", "<seed:think>", "<|channel", "[THINK]", "◁think▷")
_EMPTY_BLOCK = re.compile(r"<([\w:]+)></\1>")
# No context is so short. A smaller count is more likely a stand-in, or leaves out a cache.
_LEAST_CONTEXT = 250
# A word, or two characters of a script without spaces. Tokenizers give about one token or more to each.
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
_PIECE = rf"[{_UNSPACED}]{{1,2}}|[^\W{_UNSPACED}]+"
_LEAST_TOKENS_A_PIECE = 0.7


def check(model: Model, query: Query, decoded: Decoded) -> None:
    """Raises Failure for a sign that any reply can show."""
    if decoded.usage and (least := cut_prompt(query, decoded.usage)):
        raise Failure(
            "stop",
            f"the server cut the prompt: it read {decoded.usage.input_tokens:,} tokens of at least {least:,}",
            "Give the server a longer context, or shorten the prompt.",
        )
    if (
        model.thinks is False
        and decoded.status == "truncated"
        and query.read != "logprob"
        and thought(decoded)
    ):
        raise Failure(
            "stop",
            f"{model.name} thinks although it is told not to, and that left no room for its answer",
            'Set effort = "default" in its profile, which gives it room to think.',
        )


def cut_prompt(query: Query, usage: Usage) -> int | None:
    """The fewest tokens that the prompt can have, if the server read fewer than that."""
    read = usage.input_tokens
    if read < _LEAST_CONTEXT or usage.cached_tokens > read:
        return None
    texts = [message.content for message in query.messages]
    texts += [text for _, text in query.decision.state] if query.decision else []
    whole = "\n".join(texts)
    # Spaces and wide characters are quick to count, and that clears most prompts.
    if read >= whole.count(" ") + whole.count("\n") + (len(whole.encode(errors="replace")) - len(whole)) // 4:
        return None
    least = int(_LEAST_TOKENS_A_PIECE * len(re.findall(_PIECE, whole)))
    return least if read < least else None


def placeholder_logprobs(listed: Sequence[float | None]) -> bool:
    """Whether one place's logprobs are no model's: all but one are impossible, or they add up wrongly."""
    real = [value for value in listed if value is not None and not value <= _IMPOSSIBLE]
    # Written so that NaN fails too.
    return not sum(map(math.exp, real)) <= _MOST_IN_ALL or len(real) < 2 <= len(listed)


def thought(decoded: Decoded) -> bool:
    if decoded.thinking.strip() or (decoded.usage and decoded.usage.reasoning_tokens):
        return True
    if not decoded.text.lstrip().startswith(("<", "[", "◁")):
        return False
    # An empty block is what some models write when thinking is off.
    said = "".join(decoded.text[:100].split())
    return said.startswith(THINKING_MARKS) and not _EMPTY_BLOCK.match(said)
