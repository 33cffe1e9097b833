"""Tell the user which extra to install, before an import fails."""

from importlib.util import find_spec

from .errors import UsageError


def require(feature: str, extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise UsageError(
                f"{feature} needs {module}, which is not installed",
                f"Install the `{extra}` extra: pip install 'auditlang[{extra}]'",
            )
