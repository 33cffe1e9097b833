"""Copy another run's recent replies to the very same requests, so that they are not paid for again."""

import re
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from ...base.errors import UsageError
from ...compiler.model.requests import Binding
from .database import decoding, explained, open_database
from .format.tables import REPLY_COLUMNS
from .writer import RunWriter

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_TIME = REPLY_COLUMNS.index("time")
# Two machines' clocks may differ by this many seconds. A reply from any later has no known age.
_CLOCK_ERROR = 300


def age_in_seconds(age: str | timedelta) -> float:
    if isinstance(age, timedelta):
        return age.total_seconds()
    if found := re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?) ?([mhdw])", str(age).strip()):
        return timedelta(**{_UNITS[found[2]]: float(found[1])}).total_seconds()
    raise UsageError(f"`{age}` is no age", "Write it as 30m, 12h, 7d or 2w.")


def reuse_replies(writer: RunWriter, source: Path, bindings: Iterable[Binding], most_age: float) -> int:
    """Says how many of these requests now have the source's reply. A reply keeps its time, and so its age.

    A follow-up's reply answers one conversation, so it comes only with the reply to the turn before, whose
    binding must come first.
    """
    if source.exists() and source.samefile(writer.path):
        if writer.earlier is None:  # The run is resumed, and has its replies.
            return 0
        source = writer.earlier
    now, query = time.time(), "SELECT * FROM replies WHERE key = ? AND repeat <= ? AND sample <= ?"
    taken: set[tuple[str, int, int]] = set()
    with explained(source), closing(open_database(source)) as database:
        for binding in bindings:
            with decoding(source):
                rows = [
                    row
                    for row in database.execute(query, (binding.key, binding.repeats, binding.samples))
                    if -_CLOCK_ERROR <= now - row[_TIME] <= most_age
                    and (not binding.follows or (binding.follows, *row[1:3]) in taken)
                ]
            taken |= writer.add_reused(rows)
    return len(taken)
