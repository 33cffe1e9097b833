"""Paint a Drawing into the page, with live text and links."""

from collections.abc import Callable, Mapping
from urllib.parse import urlencode

from markupsafe import Markup, escape

from ...base.words import printable
from ..figures.drawing import Circle, Drawing, Label, Link, Mark, Path


def href(address: Mapping[str, str | None]) -> str:
    """The address of a view of the explorer."""
    return "#" + urlencode([pair for pair in address.items() if pair[1]])


def svg(drawing: Drawing, name: str, language_of: Callable[[str], str | None]) -> Markup:
    def painted(mark: Mark) -> str:
        match mark:
            case Path(points, stroke, width, fill):
                outline = f' stroke="{stroke}" stroke-width="{width:g}"' if stroke else ""
                return f'<path d="{_steps(points, bool(fill))}" fill="{fill or "none"}"{outline}/>'
            case Circle(x, y, radius, fill, stroke):
                return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:g}" fill="{fill}" stroke="{stroke}"/>'
            case Label(x, y, text, anchor, size, ink, bold, angle):
                extras = "" if anchor == "start" else f' text-anchor="{anchor}"'
                if bold:
                    extras += ' font-weight="600"'
                if angle:
                    extras += f' transform="rotate({-angle:g} {x:.1f} {y:.1f})"'
                if language := language_of(text):
                    extras += f' lang="{escape(language)}"'
                return (
                    f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size:g}" fill="{ink}"{extras}>'
                    f"{escape(text)}</text>"
                )
            case Link(address, tip, area, marks):
                return (
                    f'<a href="{escape(href(address))}"><title>{escape(printable(tip))}</title>'
                    f'<path class="area" d="{_steps(area.points, True)}"/>{"".join(map(painted, marks))}</a>'
                )

    size = f"{drawing.width:.0f} {drawing.height:.0f}"
    return Markup(
        f'<svg viewBox="0 0 {size}" width="{drawing.width:.0f}" role="group" '
        f'aria-label="{escape(printable(f"{name} {drawing.title}".strip()))}">'
        f"{''.join(map(painted, drawing.marks))}</svg>"
    )


def _steps(points: tuple[tuple[float, float], ...], closed: bool) -> str:
    steps = " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)
    return f"M{steps}z" if closed else f"M{steps}"
