"""A short, stable hash of any JSON data."""

import hashlib
import json

_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def digest(data: object) -> str:
    return hashlib.sha256(_canonical(data).encode()).hexdigest()[:32]
