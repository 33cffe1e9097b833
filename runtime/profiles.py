"""A model under audit, with all that the user has said about how to call it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from ..compiler.audit import Read


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # What reports call it: a name from models.toml, or PROVIDER:MODEL.
    name: str
    provider: str
    model: str
    base_url: str | None = None
    key_variable: str | None = None
    # Provider or engine settings. All of them are part of a request's identity unless a backend says not.
    settings: dict[str, Any] = {}
    read: Read | None = None
    repeats: PositiveInt | None = None
    samples: PositiveInt | None = None
    reference: bool = False
    concurrency: PositiveInt | None = None
    # Requests a second.
    rate: PositiveFloat | None = None
