"""Curves and hands, in SVG."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.frame import Image
from handspan.core.skeletons import Skeleton
from handspan.report.markup import Markup, colour, tag

_LEFT, _TOP, _HEIGHT = 52, 10, 220
_HAND_PIXELS = 164


def curves(
    x: NDArray[Any],
    ys: Sequence[NDArray[Any] | None],
    labels: tuple[str, str],
    ticks: Sequence[float],
    top: float = 100,
    width: int = 400,
) -> Markup:
    """One line for each method that has one, over `x` from 0, with grid lines at `ticks`. Values stop at `top`."""
    across, bottom = width / max(float(x[-1]), 1), _TOP + _HEIGHT
    parts = []
    for value in np.linspace(0, top, 5).tolist():
        level = bottom - value / top * _HEIGHT
        parts += [
            tag("path", d=f"M{_LEFT} {level}h{width}", class_="grid"),
            tag("text", f"{value:g}", x=_LEFT - 6, y=level + 4, text_anchor="end"),
        ]
    for tick in ticks:
        place = _LEFT + tick * across
        parts += [
            tag("path", d=f"M{place:.1f} {_TOP}v{_HEIGHT}", class_="grid"),
            tag("text", f"{tick:g}", x=float(place), y=bottom + 16, text_anchor="middle"),
        ]
    for index, y in enumerate(ys):
        if y is not None:
            points = zip(_LEFT + x * across, bottom - np.minimum(y, top) / top * _HEIGHT, strict=True)
            line = " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
            parts.append(tag("polyline", points=line, fill="none", stroke=colour(index), stroke_width=1.6))
    parts.append(tag("text", labels[0], x=_LEFT + width / 2, y=bottom + 34, text_anchor="middle"))
    parts.append(
        tag("text", labels[1], transform=f"translate(14 {_TOP + _HEIGHT / 2}) rotate(-90)", text_anchor="middle")
    )
    return tag("svg", *parts, viewBox=f"0 0 {_LEFT + width + 20} {bottom + 42}", width=_LEFT + width + 20)


def hands(
    skeleton: Skeleton, truths: Sequence[NDArray[Any]], found: NDArray[Any], method: int, image: Image | None
) -> Markup:
    """True hands (J, 2) in grey and one predicted hand in its method's colour, in pixels of `image` if there is one."""
    drawn = [*((hand, "#9a9a9a" if image is None else "#ffffff") for hand in truths), (found, colour(method))]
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
    """Only the part of the picture that shows, and no finer than a screen shows it."""
    from handspan.export.drawing import jpeg

    corners = np.clip([(left, top), (left + side + 1, top + side + 1)], 0, image.shape[1::-1])
    (x, y), (right, bottom) = corners.astype(int).tolist()
    if x == right or y == bottom:
        return []
    content = base64.b64encode(jpeg(image[y:bottom, x:right], 2 * _HAND_PIXELS)).decode()
    return [tag("image", href=f"data:image/jpeg;base64,{content}", x=x, y=y, width=right - x, height=bottom - y)]
