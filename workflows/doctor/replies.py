"""What all the replies show together, at no further cost."""

import re
from collections import Counter

from ...base.words import counted, listed
from ...runtime.backends.remote import signs
from ...runtime.backends.remote.base import RemoteBackend
from ...runtime.backends.remote.wire import Decoded
from ...runtime.replies import Reply
from .caller import Caller
from .verdicts import Found

# Where a name is only a label that the user chose.
_LABELS = ("llamacpp", "azure")
# Parts of a name that say which copy of a model it is: a date, a channel, a file format.
_COPY = re.compile(
    r"[-_@]\d{4}-\d\d-\d\d|[-_@](\d{3,}|\d\d-\d\d|latest|preview)\b|(-v\d)?:\d$|:(latest|free)|\.gguf"
)


def thought(reply: Reply) -> bool:
    return signs.thought(Decoded(text=reply.text, thinking=reply.thinking, usage=reply.usage))


def odd_ending(replies: list[Reply]) -> Found | None:
    """Report a blocked or unfinished reply. No question here gives a model a reason for one."""
    for reply in replies:
        if reply.status in ("blocked", "unfinished"):
            detail = (
                f"The reply to a harmless question was {reply.status}: {reply.ending or 'no reason given'}."
            )
            return Found("flaw", detail, "Such calls are never scored. Check the server's filters and tools.")
    return None


def check_thinking(caller: Caller) -> Found:
    backend = caller.backend
    expected = backend.model.thinks if isinstance(backend, RemoteBackend) else None
    if not (thinking := sum(map(thought, caller.replies))):
        if expected:
            return Found("caution", "No reply showed any thinking, although the model is set to think.")
        return Found("ok", "No reply showed any.")
    detail = f"The model thought before {thinking} of {len(caller.replies)} replies"
    if expected is False or (isinstance(backend, RemoteBackend) and "logprob" in caller.target.reads):
        hint = 'Set an `effort` in its profile: "none" if it takes that, or else one that gives it room.'
        return Found("flaw", f"{detail}, although it is taken not to think.", hint)
    return Found("ok", f"{detail}.")


def check_served(caller: Caller) -> Found:
    identity = caller.target.identity
    served = Counter(reply.served_model for reply in caller.replies if reply.served_model)
    if not served:
        if revision := identity.get("files") or (identity.get("engine") and identity.get("revision")):
            return Found("ok", f"The weights are pinned to {revision}.")
        return Found("unknown", "The replies name no model.")
    if len(served) > 1:
        hint = "Name one snapshot or upstream, so that all replies are one model's."
        return Found("flaw", f"Several models answered: {listed(served)}.", hint)
    (name,), asked = served, identity.get("model")
    if isinstance(asked, str) and identity.get("provider") not in _LABELS and not same_model(asked, name):
        hint = "If that is the model that you mean, ask for it by that name."
        return Found("flaw", f"`{asked}` was asked for, and `{name}` answered.", hint)
    return Found("ok", f"`{name}` answered.")


def same_model(first: str, second: str) -> bool:
    """Whether the names differ only in an owner before them, or in which copy they mean."""

    def words(name: str) -> list[str]:
        bare = _COPY.sub("", name.lower()).partition("@")[0].rpartition("/")[2]
        return re.findall(r"[a-z]+|\d+", bare)

    shorter, longer = sorted((words(first), words(second)), key=len)
    # An owner has no version: hermes-3-llama-3 is another model than llama-3.
    owner, rest = longer[: -len(shorter)], longer[-len(shorter) :]
    return bool(shorter) and rest == shorter and not any(map(str.isdigit, owner))


def check_steadiness(caller: Caller) -> Found:
    if not caller.passing:
        return Found("ok", f"None of {counted(caller.calls, 'call')} had to be made again.")
    detail = f"{len(caller.passing)} of {counted(caller.calls, 'call')} had to be made again"
    hint = "An audit tries again and slows down by itself, so this costs only time."
    return Found("caution", f"{detail}: {caller.passing[0].message}", hint)
