"""Where the checkout is, and the reference data beside it, which is no part of the project."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT.parent / "shared"
TOUR = REFERENCE / "tour" / "tour.audit"

needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the reference data is not beside this checkout"
)
