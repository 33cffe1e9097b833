"""The messages of a conversation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from .media import Image

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, slots=True, order=True)
class Message:
    role: Role
    content: str
    # They stand before the text. Only a target that `takes_images` is given any.
    images: tuple[Image, ...] = field(default=(), kw_only=True)
    # The model's own reply to the turn before. It is blank in a plan, and filled in when a request is made.
    live: bool = field(default=False, kw_only=True)

    def to_json(self) -> dict[str, str]:
        """Return its text in the form that chat APIs and chat templates take."""
        return {"role": self.role, "content": self.content}


def with_replies(messages: Iterable[Message], replies: Iterable[str]) -> tuple[Message, ...]:
    """Fill in the model's own turns, as far as they are known."""
    replies = iter(replies)
    return tuple(replace(one, content=next(replies, "")) if one.live else one for one in messages)
