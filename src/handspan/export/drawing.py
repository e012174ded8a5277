"""Drawing hands and labels on a picture, and packing one for a page."""

from collections.abc import Sequence

import cv2
import numpy as np

from handspan.core.arrays import unit
from handspan.core.frame import Frame, Image
from handspan.core.hand import Fit, Hand
from handspan.core.skeleton import BONES

Colour = tuple[int, int, int]
DARK, WHITE = (24, 26, 32), (255, 255, 255)
_HANDS = ((80, 220, 255), (255, 130, 200), (170, 255, 120), (200, 160, 255))
# Small frames are enlarged so that text fits, and huge ones shrunk so that encoding keeps up.
_SHORTEST, LONGEST_VIDEO = 640, 1920
_LIGHT, _OPACITY = unit(np.array([-0.4, -0.6, -1])), 0.8


def with_hands(frame: Frame, hands: Sequence[Hand], longest: int = LONGEST_VIDEO, forearm: bool = False) -> Image:
    """A copy of the frame, with each hand's skeleton and, if it has one, its shaded mesh."""
    zoom = min(max(*frame.size, _SHORTEST), longest) / max(frame.size)
    width, height = (max(2, round(side * zoom)) for side in frame.size)
    picture = np.full((height, width, 3), 48, np.uint8)
    if frame.has_image:
        cv2.resize(frame.image, (width, height), picture)
    for hand in sorted(hands, key=lambda hand: -hand.joints[9, 2] if hand.fit else 0):
        colour, pixels = _HANDS[hand.id % len(_HANDS)], hand.pixels if hand.smoothed is None else hand.smoothed
        if hand.fit:
            _draw_mesh(picture, hand.fit, zoom, colour, forearm)
        points = (hand.fit.camera.project(hand.joints) if hand.fit else pixels) * zoom
        _draw_skeleton(picture, hand, np.rint(points).astype(np.int32), colour, max(width, height) / 640)
    return picture


def _draw_mesh(picture: Image, fit: Fit, zoom: float, colour: Colour, forearm: bool) -> None:
    # Numba takes a while to load, and skeletons alone do not need it.
    from handspan.synth.raster import rasterise

    mesh, camera = fit.mesh(forearm=forearm), fit.camera.resized(zoom)
    pixels = camera.project(mesh.vertices)
    (left, top), (right, bottom) = np.clip(
        [pixels.min(axis=0), pixels.max(axis=0) + 2], 0, picture.shape[1::-1]
    ).astype(int)
    patch = picture[top:bottom, left:right]
    if not patch.size:
        return
    raster = rasterise(mesh, camera.cropped(1, (left, top)), patch.shape[1::-1])
    light = (mesh.normals() @ _LIGHT).clip(0)[:, None]
    shaded = cv2.convertScaleAbs(raster.interpolate(np.multiply(colour, 0.3 + 0.65 * light) + 60 * light**24))
    cv2.copyTo(cv2.addWeighted(shaded, _OPACITY, patch, 1 - _OPACITY, 0), (raster.face >= 0).view(np.uint8), patch)


def _draw_skeleton(picture: Image, hand: Hand, points: np.ndarray, colour: Colour, unit: float) -> None:
    """Fine and white over a mesh, and in the hand's colour without one."""
    weight = min(unit, np.ptp(points, axis=0).max() / 200) * 0.6 if hand.fit else unit
    bones = list(points[np.array(BONES)])
    cv2.polylines(picture, bones, False, WHITE if hand.fit else colour, max(1, round(2 * weight)), cv2.LINE_AA)
    for point in points.tolist():
        cv2.circle(picture, point, round(2.5 * weight), WHITE, cv2.FILLED, cv2.LINE_AA)
    x, y = points[0].tolist()
    label(picture, f"{hand.side or 'hand'} {hand.id}", x, y + 8 * unit, 0.45 * unit, DARK, colour)


def label(picture: Image, text: str, left: float, top: float, scale: float, paper: Colour, ink: Colour = WHITE) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y, pad = round(left), round(top), round(6 * scale)
    cv2.rectangle(picture, (x, y), (x + width + 2 * pad, y + height + below + pad), paper, cv2.FILLED)
    cv2.putText(picture, text, (x + pad, y + height + pad), cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)


def jpeg(image: Image, longest: int) -> bytes:
    if (zoom := longest / max(image.shape)) < 1:
        size = [max(1, round(zoom * side)) for side in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
