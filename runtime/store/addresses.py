"""Take servers' addresses out of faults and provenance. Reports and exports are passed on."""

import functools
import re
from collections.abc import Callable
from typing import Any

from .format.models import ModelRecord
from .format.tables import to_json

_HOST_OF_URL = re.compile(r"://(?:[^/@\s\"]*@)?([\w.-]+)")
# A message may also name a proxy, what a name resolved to, or the server behind a gateway.
_ANY_ADDRESS = (
    r"\b[a-z][a-z+]{1,9}://[^\s'\"<>)]+",
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?",
    r"(?<![\w:])\[?(?=[\da-f:]*::|(?:[\da-f]+:){7})[\da-f:]{3,39}(?![\w:])(?:\]:\d+|\])?",
    r"(?<![\w.-])[a-z][\w.-]*:\d{2,5}(?![\w.])",
    r"(?:(?<=through the proxy )|(?<=host=')|(?<=valid for '))[\w.*-]+(?::\d+)?",
)


def without_addresses(provenance: dict[str, Any]) -> dict[str, Any]:
    return {
        name: without_addresses(value) if isinstance(value, dict) else value
        for name, value in provenance.items()
        if name not in ("endpoint", "base_url", "ray")
    }


def address_remover(record: ModelRecord) -> Callable[[str], str]:
    settings = to_json([record.target and record.target.identity, record.provenance])
    own = [rf"\b{re.escape(host)}\b(?::\d+)?" for host in _HOST_OF_URL.findall(settings)]
    pattern = re.compile("|".join([*_ANY_ADDRESS, *own]), re.IGNORECASE)
    return functools.cache(functools.partial(pattern.sub, "[address]"))
