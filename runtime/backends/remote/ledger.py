"""The batches that a run may have been charged for and has not collected, kept in its file."""

import json
from collections.abc import Collection, MutableMapping
from dataclasses import asdict, dataclass

_PREFIX = "batch:"


@dataclass
class Entry:
    """Written before the batch is submitted. Without an `id`, it may or may not have arrived."""

    # Begins each line's custom id, by which a batch whose id was never learnt is recognised.
    tag: str
    submitted_at: float
    size: int
    # Those not collected yet.
    requests: list[str]
    id: str | None = None


class Ledger:
    def __init__(self, notes: MutableMapping[str, str]) -> None:
        self._notes = notes
        self.entries = [Entry(**json.loads(notes[name])) for name in notes if name.startswith(_PREFIX)]

    def requests(self) -> set[str]:
        return {request for entry in self.entries for request in entry.requests}

    def save(self, entry: Entry) -> None:
        if entry not in self.entries:
            self.entries.append(entry)
        self._notes[_PREFIX + entry.tag] = json.dumps(asdict(entry))

    def release(self, entry: Entry, requests: Collection[str]) -> None:
        """These requests are no longer in the batch: they are answered, or must be submitted again."""
        entry.requests = [request for request in entry.requests if request not in requests]
        if entry.requests:
            self.save(entry)
        elif entry in self.entries:
            self.entries.remove(entry)
            del self._notes[_PREFIX + entry.tag]
