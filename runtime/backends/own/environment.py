"""`${NAME}` in a profile's headers and body stands for a secret in the environment."""

import os
import re
from collections.abc import Iterable, Mapping

from ....base.errors import UsageError

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_PRINTABLE = re.compile(r"[ -~]+")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CREDENTIAL = re.compile(r"(?i)authori[sz]ation|cookie|(?:key|token|secret|password|auth)$")
# These describe the bytes that are sent.
_OURS = ("host", "content-length", "content-type", "transfer-encoding", "accept-encoding", "connection")


def check_headers(headers: dict[str, str]) -> dict[str, str]:
    """Raises ValueError, and never repeats a value: it may be a secret that was typed in."""
    if len({name.lower() for name in headers}) < len(headers):
        raise ValueError("name one header twice")
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError('hold a name that no header can have. Write each as Name = "value"')
        if name.lower() in _OURS:
            raise ValueError(f"cannot set `{name}`")
        if not _PRINTABLE.fullmatch(value):
            raise ValueError(f"`{name}` must be one line of ASCII text")
        if re.search(r"\$[A-Z{]|\{\{", VARIABLE.sub("", value)):
            raise ValueError(f"`{name}` may hold only text and variables, which are written ${{NAME}}")
        if _CREDENTIAL.search(name) and not VARIABLE.search(value):
            raise ValueError(f'`{name}` must take its secret from the environment, as in "${{MY_KEY}}"')
    return headers


def read_secrets(texts: Iterable[str], model: str) -> dict[str, str]:
    """The value of each variable that these texts name."""
    secrets: dict[str, str] = {}
    for name in (name for text in texts for name in VARIABLE.findall(text)):
        secrets[name] = os.environ.get(name, "").strip()
        if not secrets[name]:
            raise UsageError(f"{model} needs {name}", "Set that environment variable.")
        if not _PRINTABLE.fullmatch(secrets[name]):
            raise UsageError(f"{name} holds a line break or a character that is not ASCII", "Copy it again.")
    return secrets


def fill_headers(headers: Mapping[str, str], secrets: Mapping[str, str]) -> dict[str, str]:
    return {
        name.lower(): VARIABLE.sub(lambda found: secrets[found[1]], text) for name, text in headers.items()
    }
