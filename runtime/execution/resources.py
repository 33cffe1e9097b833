"""Keep the open files and the disk space that storing a reply needs. A call is sent only while they last."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from ...base.errors import UsageError

# For the run's journal, name lookups and modules that are still to be imported.
_SPARE_FILES = 48
# A connection may race IPv4 against IPv6, or open before the last one has closed.
_FILES_A_CALL = 2
# A reply is written to the spool and to the run, and its page may be written to the journal.
_SPARE_BYTES, _BYTES_A_CALL = 2_000_000, 30_000


def most_in_flight(wanted: list[int]) -> int:
    """How many calls each lane may have in flight. It first raises the limit of open files, if it may."""
    if sys.platform == "win32" or not wanted:
        return sys.maxsize
    import resource

    taken = _SPARE_FILES
    with suppress(OSError):
        taken += len(os.listdir("/dev/fd"))  # noqa: PTH208
    needed = taken + _FILES_A_CALL * sum(wanted)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        with suppress(ValueError, OSError):
            raised = needed if hard < 0 else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    if not 0 <= soft < needed:
        return max(wanted)
    if (share := (soft - taken) // _FILES_A_CALL // len(wanted)) < 1:
        raise UsageError(
            f"a limit of {soft} open files is too low to store replies safely",
            f"Raise it, as with `ulimit -n {needed}`.",
        )
    return share


def disk_is_full(run: Path, in_flight: int) -> bool:
    """Whether this many more replies might not fit."""
    with suppress(OSError):
        total, _, free = shutil.disk_usage(run)
        # Some network file systems give 0 for both.
        return total > 0 and free < _SPARE_BYTES + in_flight * _BYTES_A_CALL
    return False
