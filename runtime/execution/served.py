"""Catch a server that answers with another model than its name stands for in this run."""

from ...compiler.model.requests import Target
from ..replies import Fault, Reply
from ..store.writer import RunWriter


class ServedModels:
    """What each server has said that it served. Make it before the run file takes a new plan."""

    def __init__(self, targets: list[Target], writer: RunWriter) -> None:
        # By address and served model: the names that it answered for.
        self._names: dict[tuple[str, str], set[str]] = {}
        # By address and name: the served models of the stored replies, until a new reply agrees with them.
        self._earlier: dict[tuple[str, str], set[str]] = {}
        # Each target's name and served model that has passed.
        self._cleared: set[tuple[str, str]] = set()
        addresses = {place[0] for target in targets if (place := _place(target))}
        renamed = {target.name: target.identity for target in targets}
        for record in writer.plan.models() if addresses else ():
            target = record.target
            # A model that is being replaced under its name will not be in the report.
            if not target or renamed.get(record.name, target.identity) != target.identity:
                continue
            if (place := _place(target)) and place[0] in addresses:
                for served in writer.served_models({key for key, _, _ in record.bindings}):
                    self._earlier.setdefault(place, set()).add(served)
                    self._names.setdefault((place[0], served), set()).add(place[1])

    def checked(self, target: Target, reply: Reply) -> Reply | Fault:
        served = reply.served_model
        if not served or (target.name, served) in self._cleared or not (place := _place(target)):
            return reply
        earlier = self._earlier.get(place)
        if earlier and served not in earlier:
            message = f"the server now answers as {served}, but the stored replies came from {min(earlier)}"
            hint = "Put that model back, or start a new run with --fresh."
            return Fault(reply.request, "stop", message, hint)
        self._earlier.pop(place, None)
        names = self._names.setdefault((place[0], served), set())
        names.add(place[1])
        # A server may leave a suffix such as `:free` out of what it reports. That leaves it open.
        if len(names) > 1 and not all(name != served and name.startswith(served) for name in names):
            self._cleared.clear()
            message = f"{' and '.join(sorted(names))} are the same model: the server answers both as {served}"
            hint = "Check which model it has loaded. If you mean this, give each name its own run with -o."
            return Fault(reply.request, "stop", message, hint)
        self._cleared.add((target.name, served))
        return reply


def _place(target: Target) -> tuple[str, str] | None:
    """The address and the name asked for there, of a model behind a server."""
    address, name = target.identity.get("endpoint"), target.identity.get("model")
    # Each upstream of a router is a server of its own.
    return (f"{address}@{str(name).partition('@')[2]}", str(name)) if address and name else None
