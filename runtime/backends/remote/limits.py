"""Read rate limits and waits from response headers."""

import math
import re
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime

from ...replies import Limits

_NAMES = [
    tuple(pattern.format(part) for part in ("limit", "remaining", "reset"))
    for pattern in (
        *(f"x-ratelimit-{{}}-{what}" for what in ("requests", "tokens", "project-tokens")),
        *(
            f"anthropic-ratelimit-{what}-{{}}"
            for what in ("requests", "tokens", "input-tokens", "output-tokens")
        ),
        "x-ratelimit-{}",
    )
]
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")


def read_limits(headers: Mapping[str, str]) -> Limits | None:
    """The limit with the smallest share left. Header names are in lower case."""
    found: list[Limits] = []
    for limit, remaining, reset in _NAMES:
        if limit in headers:
            values = _number(headers[limit]), _number(headers.get(remaining)), _seconds(headers.get(reset))
            if values[0] and values[1] is not None and values[2] is not None:
                found.append(Limits(values[0], values[1], values[2]))
    return min(found, key=lambda limits: limits.remaining / limits.limit) if found else None


def read_wait(headers: Mapping[str, str]) -> float | None:
    milliseconds = _number(headers.get("retry-after-ms"))
    return _seconds(headers.get("retry-after")) if milliseconds is None else milliseconds / 1000


def _number(value: str | None) -> float | None:
    try:
        number = float(value or "")
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _seconds(value: str | None) -> float | None:
    """From now until a time given as seconds, `6m0s`, a Unix time, RFC 3339 or an HTTP date."""
    if not value:
        return None
    if (number := _number(value)) is not None:
        if number < 1e9:
            return number
        return max(0.0, (number / 1000 if number > 1e12 else number) - time.time())
    if not _DURATION.sub("", value):
        return sum(float(amount) * _UNITS[unit] for amount, unit in _DURATION.findall(value))
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            return max(0.0, parse(value).timestamp() - time.time())
        except (ValueError, OverflowError):
            continue
    return None
