"""Tell the user how to install an extra, before an import fails."""

import sys
from importlib.metadata import requires
from importlib.util import find_spec

from .errors import UsageError


def require(feature: str, extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise UsageError(
                f"{feature} needs {module}, which is not installed",
                f"Install the `{extra}` extra: {install_command(extra)}",
            )


def install_command(extra: str) -> str:
    """Name the extra's own packages and this Python, so that it works wherever auditlang came from."""
    requirements = (line.partition(";") for line in requires("auditlang") or ())
    packages = [f'"{package.strip()}"' for package, _, marker in requirements if f'"{extra}"' in marker]
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # An environment that uv has made has no pip.
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return " ".join([installer, *packages])
