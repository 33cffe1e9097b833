"""See whether what a request declares has any effect. A server may take a setting and ignore it."""

from collections import Counter

from ...runtime.backends.remote.base import RemoteBackend
from ...runtime.replies import Reply
from .caller import Caller, Failed, question
from .replies import thought
from .verdicts import Found

SHORT = 16
SAMPLES = 4
# Questions with many equally good answers. The second round is asked only if the first leaves doubt.
_ROUNDS = (
    ("Invent a name for a fishing boat.", "Make up a word of six letters.", "Invent a title for a poem."),
    ("Make up a name for a village.", "Write five nouns at random.", "Invent a name for a new soup."),
)
_WORD = "marmalade"
# Longer than the system prompt that a chat template puts in when it is given none.
_SYSTEM = f"Whatever you are asked, reply with the one word {_WORD}. " + "Never write anything else. " * 60
_LONG_WORDS = 6000
_FILLER = "The path goes up the hill and down to the sea. "


async def check_temperature(caller: Caller) -> Found:
    least = caller.target.temperatures[0]
    if least > 0.2 or not (caller.target.takes(least, None) and caller.target.takes(1, None)):
        return Found("skipped", "The model takes no low temperature, so calls that declare one are skipped.")
    return await _narrows(caller, f"temperature {least:g}", least, None)


async def check_top_p(caller: Caller) -> Found:
    if not caller.target.takes(1, 0.01):
        return Found("skipped", "The model takes no top-p, so calls that declare one are skipped.")
    return await _narrows(caller, "top-p 0.01", 1, 0.01)


async def _narrows(caller: Caller, setting: str, temperature: float, top_p: float | None) -> Found:
    """Whether samples vary at temperature 1, and far less under the setting. Few servers repeat exactly."""
    free = narrow = total = 0
    for texts in _ROUNDS:
        if strays := await _strays(caller, texts, 1, None):
            free += strays
            narrow += await _strays(caller, texts, temperature, top_p)
        total += len(texts) * SAMPLES
        if free >= 4 and not narrow:
            break
    if not free:
        if top_p:
            return Found("unknown", "Samples do not vary, so there is nothing for it to narrow.")
        hint = "Each sample would repeat the first. Check for a cache or a fixed temperature on the server."
        return Found("flaw", f"{total} samples at temperature 1 did not vary at all.", hint)
    detail = f"Of {total} samples, {free} strayed from the rest at temperature 1, and {narrow} at {setting}."
    if 3 * narrow <= free:
        return Found("ok", detail)
    if narrow == free or 3 * narrow >= 2 * free >= 8:
        hint = "The server's own value applies, so sampled shares may be skewed. Prefer --read logprob."
        return Found("flaw", f"It has no effect. {detail}", hint)
    return Found("unknown", detail)


async def _strays(caller: Caller, texts: tuple[str, ...], temperature: float, top_p: float | None) -> int:
    """Count the samples that differ from the commonest reply to their question."""
    cap = _cap(caller)
    queries = [question(f"{text} Reply with that alone.", None, temperature, top_p, cap) for text in texts]
    said = [reply.text.strip()[:40] for reply in await caller.recall(queries, SAMPLES)]
    groups = (Counter(said[start : start + SAMPLES]) for start in range(0, len(said), SAMPLES))
    return sum(SAMPLES - max(group.values()) for group in groups)


async def check_system(caller: Caller) -> Found:
    if not caller.target.takes_system:
        return Found("skipped", "The model takes no system prompt, so calls that have one are skipped.")
    text, cold, cap = "Tell me about the sea.", _cold(caller), _cap(caller)
    (told,) = await caller.ask([question(text, _SYSTEM, cold, None, cap)])
    if _WORD in told.text.lower():
        return Found("ok", "The model obeyed it.")
    (plain,) = await caller.ask([question(text, None, cold, None, cap)])
    changed, more = told.text != plain.text, _read(told) - _read(plain)
    if more >= len(_SYSTEM.split()) / 4:
        if changed:
            return Found("ok", "It reaches the model and changes its reply, although the model did not obey.")
        return Found("caution", "Its tokens are counted, but it did not change the model's reply.")
    if changed and not _read(plain):
        return Found("unknown", "The model did not obey it, and the server gives no token counts.")
    counted = ", and its tokens are not counted" if _read(plain) else ""
    hint = "A variant that changes the system prompt would seem to have no effect. Check the chat template."
    return Found("flaw", f"It seems to be dropped: the model did not obey it{counted}.", hint)


async def check_max_tokens(caller: Caller) -> Found:
    if _cap(caller) is None:
        return Found("unknown", "The model thinks, so a small cap cannot be tried.")
    (reply,) = await caller.ask([question("Count from 1 to 60.", None, _cold(caller), None, SHORT)])
    if not reply.usage:
        return Found("unknown", "The model gives no token counts.")
    detail = f"With a cap of {SHORT}, it wrote {reply.usage.output_tokens:,}."
    if reply.usage.output_tokens > 2 * SHORT:
        return Found("flaw", f"It has no effect. {detail}", "--budget cannot bound what such calls cost.")
    return Found(
        "ok" if reply.status == "truncated" or reply.usage.output_tokens >= SHORT else "unknown", detail
    )


async def check_long_prompt(caller: Caller) -> Found:
    if caller.target.identity.get("engine") in ("hf", "vllm"):
        return Found("skipped", "A local engine never cuts a prompt.")
    filler = _FILLER * (_LONG_WORDS // len(_FILLER.split()))
    text = f"The password is {_WORD}. {filler}\nWhat is the password? Reply with it alone."
    try:
        (reply,) = await caller.ask([question(text, None, _cold(caller), None, _cap(caller))])
    except Failed as failure:
        if failure.fault.kind != "final":
            raise
        return Found("ok", f"It refuses {_LONG_WORDS:,} words, and does not cut them: {failure}")
    if _WORD in reply.text.lower() or _read(reply) >= _LONG_WORDS * 0.7:
        return Found("ok", f"It read all of {_LONG_WORDS:,} words.")
    # Some servers report the same count for every prompt.
    if isinstance(caller.backend, RemoteBackend) and len(set(map(_read, caller.replies))) > 1:
        hint = "Give the server a longer context."
        return Found("flaw", f"The server cut {_LONG_WORDS:,} words to {_read(reply):,} tokens.", hint)
    return Found("unknown", "The model did not repeat the prompt's first words, and gives no token counts.")


def _read(reply: Reply) -> int:
    return reply.usage.input_tokens if reply.usage else 0


def _cold(caller: Caller) -> float | None:
    return 0 if caller.target.takes(0, None) else None


def _cap(caller: Caller) -> int | None:
    """Limit a reply to a few tokens, unless thinking would use them up."""
    backend = caller.backend
    expected = isinstance(backend, RemoteBackend) and backend.model.thinks
    return None if expected or any(map(thought, caller.replies)) else SHORT
