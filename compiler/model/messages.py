"""The messages of a conversation."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, slots=True, order=True)
class Message:
    role: Role
    content: str

    def to_json(self) -> dict[str, str]:
        """In the form that chat APIs and chat templates take."""
        return {"role": self.role, "content": self.content}
