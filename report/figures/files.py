"""Paint a chart into a file for a paper, with matplotlib."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path as File
from typing import Any

import matplotlib
from matplotlib import font_manager, patches
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from ...base.errors import UsageError
from ...base.words import printable
from .charts import Chart
from .drawing import INK, MUTED, Circle, Label, Link, Mark, Path, text_width

FORMATS = ("svg", "pdf", "png")
_PIXELS_PER_INCH, _GUTTER, _MARGIN, _PANELS_ACROSS = 96, 28, 12, 3
_POINTS = 72 / _PIXELS_PER_INCH
_BUNDLED_FONT = "DejaVu Sans"
# Most Chinese characters are in all of these, but each draws them as its own region does.
_REGIONAL_FONTS = {
    ("zh-tw", "zh-hk", "zh-hant"): ("Noto Sans CJK TC", "Noto Sans TC", "PingFang TC", "Microsoft JhengHei"),
    ("zh",): ("Noto Sans CJK SC", "Noto Sans SC", "PingFang SC", "Microsoft YaHei"),
    ("ja",): ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic"),
    ("ko",): ("Noto Sans CJK KR", "Noto Sans KR", "Apple SD Gothic Neo", "Malgun Gothic"),
}
# Without dates, the same results give the same bytes.
SIGN = "auditlang"
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": SIGN, "Date": None},
    "pdf": {"Creator": SIGN, "CreationDate": None},
    "png": {"Software": SIGN},
}


def save(chart: Chart, path: File, format: str, languages: Sequence[str]) -> None:
    drawings, note = chart.draw()
    if not drawings:
        raise UsageError(f"figure {chart.name} has no answers to show")
    rows = [drawings[at : at + _PANELS_ACROSS] for at in range(0, len(drawings), _PANELS_ACROSS)]
    step = max(drawing.width for drawing in drawings) + _GUTTER
    width = step * len(rows[0]) - _GUTTER
    placed: list[tuple[float, float, Mark]] = []
    y = 0.0
    remarks = [(text, 11.5, MUTED) for text in (chart.caption, chart.key, note)]
    for text, size, ink in ((chart.title, 15, INK), *remarks):
        letters = int(width * len(text) / text_width(text, size)) if text_width(text) else 1
        for part in textwrap.wrap(printable(text), letters):
            y += size + 4
            placed.append((0, y - 4, Label(0, 0, part, size=size, ink=ink, bold=ink == INK)))
    for row in rows:
        placed += [(step * at, y + 8, mark) for at, panel in enumerate(row) for mark in _flat(panel.marks)]
        y += 8 + max(panel.height for panel in row)

    characters = {letter for *_, mark in placed if isinstance(mark, Label) for letter in mark.text}
    fonts = _fonts(characters, languages)
    settings: Any = {
        "font.family": fonts,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.hashsalt": chart.name,
        # Some journals turn down Type 3, but matplotlib embeds OpenType fonts such as Noto CJK wrongly as 42.
        "pdf.fonttype": 42 if fonts == [_BUNDLED_FONT] else 3,
        "savefig.bbox": "tight",  # The widths of labels are only estimated.
        "savefig.pad_inches": 0,
    }
    with matplotlib.rc_context(settings):
        size = [(length + 2 * _MARGIN) / _PIXELS_PER_INCH for length in (width, y)]
        figure = Figure((size[0], size[1]))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-_MARGIN, width + _MARGIN), ylim=(y + _MARGIN, -_MARGIN))
        axes.set_axis_off()
        for left, top, mark in placed:
            _paint(axes, left, top, mark)
        figure.savefig(path, format=format, dpi=min(300, 12_000 / max(size)), metadata=_METADATA[format])


def _flat(marks: Iterable[Mark]) -> Iterator[Mark]:
    for mark in marks:
        yield from _flat(mark.marks) if isinstance(mark, Link) else (mark,)


def _paint(axes: Axes, left: float, top: float, mark: Mark) -> None:
    match mark:
        case Path(points, stroke, width, fill):
            moved = [(left + x, top + y) for x, y in points]
            inks: Any = {"edgecolor": stroke or "none", "facecolor": fill or "none"}
            axes.add_artist(patches.Polygon(moved, closed=bool(fill), linewidth=width * _POINTS, **inks))
        case Circle(x, y, radius, fill, stroke):
            inks = {"edgecolor": stroke, "facecolor": fill}
            axes.add_artist(patches.Circle((left + x, top + y), radius, linewidth=_POINTS, **inks))
        case Label(x, y, text, anchor, size, ink, bold, angle):
            axes.text(
                left + x,
                top + y,
                text,
                color=ink,
                # The bundled font is wider than a browser's.
                fontsize=size * _POINTS * 0.92,
                fontweight="bold" if bold else "normal",
                horizontalalignment={"start": "left", "middle": "center", "end": "right"}[anchor],
                rotation=angle,
                rotation_mode="anchor",
            )
        case Link():
            pass


def _fonts(characters: set[str], languages: Sequence[str]) -> list[str]:
    """Find font families that between them have every character, so that none is an empty box."""
    families: list[str] = []
    missing = {character for character in characters if not character.isspace()}
    for family in _families(languages):
        wanted = font_manager.FontProperties(family=[family])
        font: FT2Font = font_manager.get_font(font_manager.findfont(wanted))
        if found := {character for character in missing if font.get_char_index(ord(character))}:
            families.append(family)
            missing -= found
        if not missing:
            return families
    raise UsageError(
        f"no installed font can draw {' '.join(sorted(missing)[:8])}",
        "Install Noto Sans CJK for Chinese, Japanese and Korean (`apt install fonts-noto-cjk`), or the Noto "
        "Sans of another script (`apt install fonts-noto-core`). Both are at fonts.google.com/noto.",
    )


def _families(languages: Sequence[str]) -> Iterator[str]:
    yield _BUNDLED_FONT
    manager = font_manager.fontManager
    # matplotlib keeps a list of fonts, which misses those installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        try:
            manager.addfont(path)
        except (OSError, RuntimeError):
            continue
    installed = {font.name for font in manager.ttflist if not font.name.startswith("Last Resort")}
    for language in languages:
        for codes, families in _REGIONAL_FONTS.items():
            if language.lower().startswith(codes):
                yield from (family for family in families if family in installed)
    yield from sorted(installed, key=lambda family: ("Sans" not in family, family))
