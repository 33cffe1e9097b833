"""Paint a Drawing into the page, with live text and links."""

from collections.abc import Callable
from typing import NamedTuple

from markupsafe import escape

from ...base.words import printable
from ..figures.drawing import Circle, Drawing, Label, Link, Mark, Path
from ..wording import address


class Element(NamedTuple):
    """The page's script builds one from its JSON form, for a figure that starts folded away."""

    tag: str
    attributes: dict[str, str]
    children: "tuple[Element | str, ...]" = ()

    def __html__(self) -> str:
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in self.attributes.items())
        if not self.children:
            return f"<{self.tag}{attributes}/>"
        return f"<{self.tag}{attributes}>{''.join(map(escape, self.children))}</{self.tag}>"


def painted(drawing: Drawing, name: str, language_of: Callable[[str], str | None]) -> Element:
    def element(mark: Mark) -> Element:
        match mark:
            case Path(points, stroke, width, fill):
                outline = {"stroke": stroke, "stroke-width": f"{width:g}"} if stroke else {}
                return Element("path", {"d": _steps(points, bool(fill)), "fill": fill or "none", **outline})
            case Circle(x, y, radius, fill, stroke):
                place = {"cx": f"{x:.1f}", "cy": f"{y:.1f}", "r": f"{radius:g}"}
                return Element("circle", {**place, "fill": fill, "stroke": stroke})
            case Label(x, y, text, anchor, size, ink, bold, angle):
                attributes = {"x": f"{x:.1f}", "y": f"{y:.1f}", "font-size": f"{size:g}", "fill": ink}
                if anchor != "start":
                    attributes["text-anchor"] = anchor
                if bold:
                    attributes["font-weight"] = "600"
                if angle:
                    attributes["transform"] = f"rotate({-angle:g} {x:.1f} {y:.1f})"
                if language := language_of(text):
                    attributes["lang"] = language
                return Element("text", attributes, (text,))
            case Link(view, tip, area, marks):
                title = Element("title", {}, (printable(tip),))
                target = Element("path", {"class": "area", "d": _steps(area.points, True)})
                return Element("a", {"href": address(**view)}, (title, target, *map(element, marks)))

    attributes = {
        "viewBox": f"0 0 {drawing.width:.0f} {drawing.height:.0f}",
        "width": f"{drawing.width:.0f}",
        "role": "group",
        "aria-label": printable(f"{name} {drawing.title}".strip()),
        "class": "wide" if drawing.width > 400 else "narrow",
    }
    return Element("svg", attributes, tuple(map(element, drawing.marks)))


def _steps(points: tuple[tuple[float, float], ...], closed: bool) -> str:
    steps = " ".join([f"{x:.1f},{y:.1f}" for x, y in points]).replace(".0", "")
    return f"M{steps}z" if closed else f"M{steps}"
