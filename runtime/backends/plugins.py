"""Providers that other packages add, through the entry-point group `auditlang.backends`.

An entry point's name is the provider's, and its object takes a Profile and returns a Backend or a
FunctionModel. It is imported only when one of its models is named, and cannot replace a built-in provider.
"""

from importlib.metadata import EntryPoint, entry_points

GROUP = "auditlang.backends"


def plugins() -> dict[str, list[EntryPoint]]:
    """Each name, with every package's entry point that claims it."""
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        found.setdefault(point.name, []).append(point)
    return found


def package_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module
