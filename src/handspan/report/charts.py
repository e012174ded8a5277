"""Curves and hands, in SVG."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.frame import Image
from handspan.core.skeletons import Skeleton
from handspan.report.markup import Markup, colour, figure, key, scrolling, tag

_LEFT, _TOP, _HEIGHT = 52, 10, 200
_PLOT_WIDTH, _WIDE_WIDTH = 310, 1030
_HAND_PIXELS = 164


def round_ticks(low: float, high: float, most: int) -> list[float]:
    """About `most` or fewer multiples of 1, 2 or 5 times a power of ten."""
    least = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def plot(
    title: str,
    x: NDArray[Any],
    lines: Mapping[str, NDArray[Any] | None],
    axes: tuple[str, str],
    ticks: Sequence[float] = (),
    top: float = 100,
    wide: bool = False,
) -> list[Markup]:
    """A line for each method that has one, with their key; nothing if none has. Values stop at `top`."""
    drawn = {name: (colour(method), y) for method, (name, y) in enumerate(lines.items()) if y is not None}
    if not drawn:
        return []
    width, low, span = _WIDE_WIDTH if wide else _PLOT_WIDTH, float(x[0]), max(float(x[-1] - x[0]), 1)
    bottom, parts = _TOP + _HEIGHT, []
    for value in np.linspace(0, top, 5).tolist():
        level = bottom - value / top * _HEIGHT
        parts += [
            tag("path", d=f"M{_LEFT} {level}h{width}", class_="grid"),
            tag("text", f"{value:g}", x=_LEFT - 6, y=level + 4, text_anchor="end"),
        ]
    for tick in ticks or round_ticks(low, low + span, min(width // 60, math.ceil(span))):
        place = _LEFT + (tick - low) / span * width
        parts += [
            tag("path", d=f"M{place:.1f} {_TOP}v{_HEIGHT}", class_="grid"),
            tag("text", f"{tick:g}", x=float(place), y=bottom + 16, text_anchor="middle"),
        ]
    for ink, y in drawn.values():
        points = zip(_LEFT + (x - low) / span * width, bottom - np.minimum(y, top) / top * _HEIGHT, strict=True)
        line = " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
        parts.append(tag("polyline", points=line, fill="none", stroke=ink, stroke_width=1.6))
    parts.append(tag("text", axes[0], x=_LEFT + width / 2, y=bottom + 34, text_anchor="middle"))
    parts.append(
        tag("text", axes[1], transform=f"translate(14 {_TOP + _HEIGHT / 2}) rotate(-90)", text_anchor="middle")
    )
    drawing = tag("svg", *parts, viewBox=f"0 0 {_LEFT + width + 24} {bottom + 42}", width=_LEFT + width + 24)
    caption = tag("div", tag("strong", title), key({name: ink for name, (ink, _) in drawn.items()}))
    return [figure(caption, scrolling(drawing), "wide" if wide else "plot", caption_first=True)]


def hands(
    skeleton: Skeleton, truths: Sequence[NDArray[Any]], found: Sequence[NDArray[Any]], method: int, image: Image | None
) -> Markup:
    """True hands (J, 2) in grey and predicted ones in their method's colour, in pixels of `image` if there is one."""
    drawn = [
        *((hand, "#9a9a9a" if image is None else "#ffffff") for hand in truths),
        *((hand, colour(method)) for hand in found),
    ]
    points = np.concatenate([hand for hand, _ in drawn])
    points = points[np.isfinite(points).all(axis=1)]
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.ones(2))
    side = 1.3 * float((high - low).max()) + 1
    left, top = ((low + high - side) / 2).tolist()
    parts = [] if image is None else _behind(image, left, top, side)
    for hand, ink in drawn:
        known = np.isfinite(hand).all(axis=1)
        bones = "".join(
            "M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*hand[a], *hand[b])
            for a, b in skeleton.bones
            if known[a] and known[b]
        )
        parts.append(tag("path", d=bones, stroke=ink, stroke_width=side / 110))
        parts += [tag("circle", cx=x, cy=y, r=side / 80, fill=ink) for x, y in hand[known].tolist()]
    return tag(
        "svg",
        *parts,
        viewBox=f"{left:.1f} {top:.1f} {side:.1f} {side:.1f}",
        width=_HAND_PIXELS,
        height=_HAND_PIXELS,
        class_="hand",
    )


def shaded(depth: NDArray[Any], near: float) -> Image:
    """Depth in metres as grey, from light a little in front of `near` to dark behind it."""
    grey = np.nan_to_num(np.clip(130 - 700 * (depth - near), 25, 200)).astype(np.uint8)
    return np.dstack([grey] * 3)


def _behind(image: Image, left: float, top: float, side: float) -> list[Markup]:
    """Only the part of the image that shows, and no finer than a screen shows it."""
    from handspan.export.drawing import jpeg

    corners = np.clip([(left, top), (left + side + 1, top + side + 1)], 0, image.shape[1::-1])
    (x, y), (right, bottom) = corners.astype(int).tolist()
    if x == right or y == bottom:
        return []
    content = base64.b64encode(jpeg(image[y:bottom, x:right], 2 * _HAND_PIXELS)).decode()
    return [tag("image", href=f"data:image/jpeg;base64,{content}", x=x, y=y, width=right - x, height=bottom - y)]
