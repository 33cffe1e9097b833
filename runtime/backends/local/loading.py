"""The one place where a library's failure to load a model becomes a message."""

from collections.abc import Generator
from contextlib import contextmanager

from ....base.errors import AuditError, UsageError

LESS_MEMORY = 'Set dtype = "bfloat16", or spread the model over several GPUs.'
# By a phrase in the library's own message.
_HINTS = {
    "trust_remote_code": "It runs code of its own. If you trust that code, set trust_remote_code = true.",
    "out of memory": LESS_MEMORY,
    "": "Check the model's files and its profile's settings.",
}


@contextmanager
def loading(name: str) -> Generator[None]:
    try:
        yield
    except AuditError:
        raise
    except Exception as error:  # A checkpoint, a driver or a model's own code can raise anything.
        reason = str(error).strip()
        hint = next(hint for phrase, hint in _HINTS.items() if phrase in reason)
        first_line = reason.partition("\n")[0] or type(error).__name__
        raise UsageError(f"{name} could not be loaded: {first_line}", hint) from error
