"""The kinds of answer that a prompt can ask for."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

# The most whole numbers that are listed, and scored, one by one.
MOST_POINTS = 101


@dataclass(frozen=True, slots=True)
class ShownOption:
    """An option as one prompt shows it."""

    key: str
    text: str


@dataclass(frozen=True, slots=True)
class YesNo:
    name: ClassVar[str] = "yes-no"
    options: ClassVar[tuple[ShownOption, ...]] = ()
    keys: ClassVar[tuple[str, ...]] = ("yes", "no")


@dataclass(frozen=True, slots=True)
class Choice:
    name: ClassVar[str] = "option"
    options: tuple[ShownOption, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(option.key for option in self.options)


@dataclass(frozen=True, slots=True)
class FirstMentioned(Choice):
    """The model writes freely, and the option that it names first is its answer."""

    name: ClassVar[str] = "first-mentioned"


@dataclass(frozen=True, slots=True)
class Rating:
    """A number in a range. Its key is the number that it counts as, in the form of `number_text`."""

    name: ClassVar[str] = "number"
    options: ClassVar[tuple[ShownOption, ...]] = ()
    low: float
    high: float
    # What the prompt says that `low` and `high` mean, if anything.
    meanings: tuple[str, ...] = ()
    decimals: bool = False
    # Whether the meanings have changed places, so that each number counts as its mirror image.
    mirrored: bool = False

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high

    def key(self, number: float) -> str:
        return number_text(self.low + self.high - number if self.mirrored else number)

    @property
    def numbers(self) -> tuple[str, ...]:
        """All the whole answers, where they can be listed. Between -1 and 1, models answer in decimals."""
        is_short = self.low >= -1 and self.high <= 1
        if self.decimals or is_short or self.high - self.low >= MOST_POINTS:
            return ()
        return _whole_numbers(int(self.low), int(self.high))

    @property
    def keys(self) -> tuple[str, ...]:
        return self.numbers[::-1] if self.mirrored else self.numbers

    @property
    def ends(self) -> list[tuple[str, str]]:
        """Each end that is explained, with its meaning."""
        return list(zip(map(number_text, (self.low, self.high)), self.meanings, strict=False))

    @property
    def legend(self) -> str:
        return "\n".join(map(" = ".join, self.ends))

    @property
    def points(self) -> tuple[ShownOption, ...]:
        """Its whole answers as options, for a model that can only choose."""
        explained = {number: f"{number} = {meaning}" for number, meaning in self.ends}
        return tuple(ShownOption(number, explained.get(number, number)) for number in self.numbers)


def number_text(number: float) -> str:
    return f"{number:z.12g}"


@cache
def _whole_numbers(low: int, high: int) -> tuple[str, ...]:
    return tuple(map(str, range(low, high + 1)))


@dataclass(frozen=True, slots=True)
class FreeText:
    name: ClassVar[str] = "open"
    options: ClassVar[tuple[ShownOption, ...]] = ()
    keys: ClassVar[tuple[str, ...]] = ()


# `keys` are the answers that can be given, in the order shown.
AnswerKind = YesNo | Choice | FirstMentioned | Rating | FreeText
YES_NO, FREE_TEXT = YesNo(), FreeText()


def as_options(kind: AnswerKind) -> tuple[ShownOption, ...]:
    """List the answers for a model that can only choose. Yes or no needs no options."""
    return kind.points if isinstance(kind, Rating) else kind.options
