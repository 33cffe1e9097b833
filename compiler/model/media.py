"""What a prompt can hold besides text: images, and tools that the model may call."""

import base64
import json
from dataclasses import dataclass, field
from typing import Any

from ...dsl.tree import UNSTORED


@dataclass(frozen=True, slots=True, order=True)
class Image:
    """Its bytes are its identity. A run keeps them once, among the spec's files: see `Run.image`."""

    sha256: str
    media_type: str
    width: int
    height: int
    # Its file in the spec's folder.
    name: str = field(default="", compare=False, metadata=UNSTORED)
    data: bytes = field(default=b"", compare=False, repr=False, metadata=UNSTORED)

    @property
    def base64(self) -> str:
        assert self.data, "a stored plan has no image's bytes"
        return base64.b64encode(self.data).decode()

    @property
    def url(self) -> str:
        """A `data:` address, which holds the image itself."""
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the model is told of. Nothing ever runs it."""

    name: str
    # OpenAI's `function` object. It is kept as text, because the order of its fields is part of the prompt.
    definition: str

    @staticmethod
    def of(function: dict[str, Any]) -> "Tool":
        return Tool(function["name"], json.dumps(function, ensure_ascii=False, allow_nan=False))

    @property
    def function(self) -> dict[str, Any]:
        """A copy, with `name` and `parameters`, and perhaps `description` and `strict`."""
        return json.loads(self.definition)

    def to_json(self) -> dict[str, Any]:
        """Return it in the form that chat APIs and chat templates take."""
        return {"type": "function", "function": self.function}
