"""Building HTML and SVG in which every string is text unless it is `Markup`."""

from collections.abc import Mapping
from html import escape

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#666666")


class Markup(str):
    """Already escaped."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element. In attribute names `_` stands for `-`, and a last one is dropped; floats are rounded."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(f"{value:.2f}" if isinstance(value, float) else str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{written}>{inside}</{name}>")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def section(title: str, note: str, *children: Markup) -> Markup:
    return tag("section", tag("h2", title), tag("p", note), tag("div", *children, class_="row"))


def figure(caption: str, content: Markup, kind: str, caption_first: bool = False) -> Markup:
    """`kind` sets its width: "plot", "sample" or "wide"."""
    parts = [content, tag("figcaption", caption)]
    return tag("figure", *(parts[::-1] if caption_first else parts), class_=kind)


def scrolling(content: Markup) -> Markup:
    """For what would be illegible if it were shrunk to a narrow screen."""
    return tag("div", content, class_="scroll")


def key(colours: Mapping[str, str]) -> Markup:
    """A legend: each name after a square of its colour."""
    entries = (tag("span", tag("i", style=f"background:{ink}"), name) for name, ink in colours.items())
    return tag("div", *entries, class_="key")


def table(header: list[str], rows: list[list[Markup]]) -> Markup:
    head = tag("tr", *(tag("th", tag("span", name)) for name in header))
    return scrolling(tag("table", tag("thead", head), tag("tbody", *(tag("tr", *row) for row in rows))))
