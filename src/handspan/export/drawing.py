"""Drawing hands' skeletons and meshes on an image, and encoding an image for a page."""

import io
from collections.abc import Sequence

import numpy as np
import PIL.Image

from handspan.core.arrays import Array, unit
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand
from handspan.core.imaging import block_means, resize
from handspan.core.skeleton import BONES
from handspan.export.canvas import DARK, WHITE, Colour, label, label_image, rings, strokes

_HANDS = ((80, 220, 255), (255, 130, 200), (170, 255, 120), (200, 160, 255))
# Small frames are enlarged so that text fits, and huge ones shrunk so that encoding keeps up.
_SHORTEST, LONGEST_VIDEO = 640, 1920
_LIGHT, _OPACITY = unit(np.array([-0.4, -0.6, -1])), 0.8
_PARENTS, _CHILDREN = np.array(BONES).T


def draw(image: Image, hands: Sequence[Hand], *, bgr: bool = False, mesh: bool = False, labels: bool = True) -> Image:
    """A copy of an image with each hand's skeleton drawn on it, in a colour that follows the hand's id.

    Args:
        image: (height, width, 3) of `uint8`: the image in which the hands were found. It is not changed.
        hands: What a `Tracker` or a `Detector` gave, a frame's `hands` or a `Recognizer`'s.
        bgr: The image is in OpenCV's channel order, and the copy will be too.
        mesh: Also draw each hand's shaded mesh. The first call then loads a compiler, which takes about a second.
        labels: Write each hand's side, id and pose below its wrist.

    Returns:
        A new array of the same shape.

    Example:
        >>> shown = handspan.draw(image, tracker.update(image, seconds))
    """
    copy = Frame.of(image, 0).image.copy()
    _draw_hands(copy, hands, 1, bgr=bgr, mesh=mesh, labels=labels)
    return copy


def with_hands(
    frame: Frame, hands: Sequence[Hand], longest: int = LONGEST_VIDEO, *, mesh: bool, forearm: bool = False
) -> Image:
    """An overlay's frame: a copy, at least 640 and at most `longest` pixels across, with the hands drawn on it."""
    zoom = min(max(*frame.size, _SHORTEST), longest) / max(frame.size)
    width, height = (max(2, round(side * zoom)) for side in frame.size)
    if not frame.has_image:
        image = np.full((height, width, 3), 48, np.uint8)
    elif (width, height) == frame.size:
        image = frame.image.copy()
    else:
        image = np.require(resize(frame.image, (width, height)), requirements="W")
    _draw_hands(image, hands, zoom, mesh=mesh, forearm=forearm)
    return image


def _draw_hands(
    image: Image,
    hands: Sequence[Hand],
    zoom: float,
    *,
    mesh: bool,
    bgr: bool = False,
    forearm: bool = False,
    labels: bool = True,
) -> None:
    scale = max(*image.shape, _SHORTEST / 2) / _SHORTEST
    for hand in sorted(hands, key=lambda hand: -hand.joints[9, 2] if mesh else 0):
        colour, paper = (each[::-1] if bgr else each for each in (_HANDS[hand.id % len(_HANDS)], DARK))
        if mesh:
            points = _draw_mesh(image, hand, zoom, colour, forearm)
            _draw_skeleton(image, points, WHITE, 0.6 * min(scale, np.ptp(points, axis=0).max() / 200))
        else:
            points = ((hand.pixels if hand.smoothed is None else hand.smoothed) + 0.5) * zoom - 0.5
            _draw_skeleton(image, points, colour, scale)
        if labels:
            text, size = f"{hand.side or 'hand'} {hand.id}  {hand.pose or ''}".rstrip(), 14 * scale
            room = np.subtract(image.shape, label_image(text, size, paper, colour).shape)[1::-1]
            left, top = np.fmax(np.fmin(points[0] + (0, 8 * scale), room), 0)
            label(image, text, left, top, size, paper, colour)


def _draw_skeleton(image: Image, points: Array, colour: Colour, weight: float) -> None:
    strokes(image, points[_PARENTS], points[_CHILDREN], max(1.2, 2.5 * weight), colour)
    rings(image, points, 0, max(2.5, 5.2 * weight), WHITE)


def _draw_mesh(image: Image, hand: Hand, zoom: float, colour: Colour, forearm: bool) -> Array:
    """Gives the pixels (21, 2) of the mesh's joints."""
    # Numba takes a while to load, and skeletons alone do not need it.
    from handspan.synth.raster import rasterise

    assert hand.fit
    mesh, camera = hand.mesh(forearm=forearm), hand.fit.camera.resized(zoom)
    pixels = camera.project(mesh.vertices)
    corners = np.clip([pixels.min(axis=0), pixels.max(axis=0) + 2], 0, image.shape[1::-1])
    (left, top), (right, bottom) = corners.astype(int)
    if (patch := image[top:bottom, left:right]).size:
        raster = rasterise(mesh, camera.cropped(1, (left, top)), patch.shape[1::-1])
        light = (mesh.normals() @ _LIGHT).clip(0)[:, None]
        shades = np.minimum(np.multiply(colour, 0.3 + 0.65 * light) + 60 * light**24, 255)
        rgba = raster.interpolate(np.column_stack([shades, np.full(len(shades), 255 * _OPACITY)]))
        surface, blended = PIL.Image.fromarray(rgba.astype(np.uint8)), PIL.Image.fromarray(patch)
        blended.paste(surface, mask=surface)
        patch[:] = np.asarray(blended)
    return camera.project(hand.joints)


def jpeg(image: Image, longest: int) -> bytes:
    """The image as a JPEG file's content, shrunk to at most `longest` pixels across."""
    # Bilinear sampling skips pixels when it shrinks by more than half.
    if (factor := (max(image.shape) - 1) // (2 * longest)) > 0:
        image = block_means(image, factor + 1)
    if (zoom := longest / max(image.shape)) < 1:
        image = resize(image, (max(1, round(zoom * image.shape[1])), max(1, round(zoom * image.shape[0]))))
    PIL.Image.fromarray(image).save(content := io.BytesIO(), "JPEG", quality=90)
    return content.getvalue()
