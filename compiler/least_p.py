"""The least p that each kind of test can give with some number of units, whatever the answers."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class PlannedTest:
    # Of its smaller side.
    units: int = 0

    @property
    def least_p(self) -> float:
        return 1.0 if self.units < 2 else min(1.0, self._least_p())

    def fewest_units(self, level: float) -> int:
        """Find the fewest units with which its p could be under `level`."""
        most = 2
        while replace(self, units=most).least_p >= level:
            most *= 2
        return bisect_left(range(most), True, key=lambda units: replace(self, units=units).least_p < level)

    def _least_p(self) -> float:
        raise NotImplementedError


class TTest(PlannedTest):
    def _least_p(self) -> float:
        return 0.0


class SignFlipTest(PlannedTest):
    """Only units that differ count."""

    def _least_p(self) -> float:
        return 2 * 0.5**self.units


@dataclass(frozen=True)
class PaddedTest(PlannedTest):
    # How far along its scale the number lies, seen from the nearer end.
    share: float = 0.5

    def _least_p(self) -> float:
        # The tail of Jeffreys' interval, to within a few percent.
        units, share = self.units, self.share
        return 2 * share ** (units + 0.5) / math.sqrt(math.pi * (units + 0.75) * (1 - share))


@dataclass(frozen=True)
class PermutationTest(PlannedTest):
    """The test between two groups."""

    shared: int = 0
    # How many more units the larger side has.
    surplus: int = 0

    def _least_p(self) -> float:
        shared = min(self.shared, self.units)
        alone = min(self.units - shared, 100)
        # With sides of one size, an arrangement and its mirror image are as far from 0.
        return (1 if self.surplus else 2) / math.comb(2 * alone + self.surplus, alone) * 0.5**shared


@dataclass(frozen=True)
class EquivalenceTest(PlannedTest):
    """Gaffke's bound, where no unit differs at all."""

    # The margin, as a share of the largest difference that one unit could have.
    share: float = 1.0

    def _least_p(self) -> float:
        return max(0.0, 1 - max(self.share, 1e-12)) ** self.units
