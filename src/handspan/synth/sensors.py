"""Sensor noise models: what real depth cameras do to a perfect depth image."""

from functools import cache

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.settings import Sensor
from handspan.synth.filters import dilate, disc, enlarge, erode, gaussian_blur, sample_nearest

_FAR = np.float32(8)
_FIELD = 1536
_MIX: dict[Sensor, float] = {"none": 0.05, "time-of-flight": 0.25, "structured-light": 0.3, "blurred": 0.4}
_FOOTPRINTS = [np.ones((2, 2), bool), disc(3), np.ones((3, 3), bool)]


def simulate_sensor(depth: Array, focal: float, distance: float, sensor: Sensor, random: np.random.Generator) -> Array:
    """Metres with zero for no reading, from metres with infinity for nothing. The subject is `distance` away."""
    if sensor == "any":
        sensor = list(_MIX)[random.choice(len(_MIX), p=list(_MIX.values()))]
    if sensor == "none":
        return np.where(depth < _FAR, depth, np.float32(0))
    # A sensor's artefacts are some millimetres wide, however many pixels that is.
    pixels = 0.004 * focal / distance
    depth = depth.clip(0, _FAR)
    if sensor == "blurred":
        depth = _blurred(depth, pixels, distance, random)
    else:
        depth = _sharp(sensor, depth, pixels, distance, random)
    if sensor != "structured-light":
        if random.random() < 0.4:
            _add_flying_pixels(depth, pixels, distance, random)
        if random.random() < 0.3:
            _add_speckle(depth, pixels, distance, random)
    return depth


def _sharp(sensor: Sensor, depth: Array, pixels: float, distance: float, random: np.random.Generator) -> Array:
    if random.random() < 0.5:
        grow = erode if random.random() < 0.75 else dilate
        depth = grow(depth, _FOOTPRINTS[min(2, int(random.uniform(0, 1.7) * pixels))])
    model = _time_of_flight if sensor == "time-of-flight" else _structured_light
    depth, dropped = model(depth, pixels, distance, random)
    if random.random() < 0.25:
        dropped |= noise_like(depth, random, 3) > random.uniform(1.5, 3)
    depth += np.float32(random.normal(0, 0.002))
    depth *= ~dropped & (depth <= 0.9 * _FAR)
    return depth


def _blurred(depth: Array, pixels: float, distance: float, random: np.random.Generator) -> Array:
    """A soft lens or heavy filtering: fingers swell and merge, and the background drops out in patches."""
    side = 1 + int(random.uniform(0.6, 2.6) * pixels + 0.3)
    depth = erode(depth, disc(side))
    if random.random() < 0.25:
        # Stereo matching fills the gaps between fingers.
        depth = dilate(erode(depth, closing := disc(3 if pixels < 1.5 else 5)), closing)
    width, near = 0.4 + random.uniform(0, 1.2) * min(pixels, 3), (depth < distance + 0.15).astype(np.float32)
    smooth = gaussian_blur(depth * near, width) / (gaussian_blur(near, width) + np.float32(1e-9))
    depth = _except_at_edges(smooth, depth, np.float32(random.uniform(0.01, 0.04)))
    depth, dropped = (_time_of_flight if random.random() < 0.6 else _structured_light)(
        depth, 0.5 * pixels, distance, random
    )
    if random.random() < 0.7:
        zoom = int(random.integers(2, 7))
        patches = enlarge(noise_like(depth[::zoom, ::zoom], random, 3), (depth.shape[1], depth.shape[0]))
        patches += np.float32(random.uniform(0.05, 0.4)) * noise_like(depth, random, 1)
        dropped |= (patches > random.uniform(-0.8, 0.8)) & (near == 0)
    depth *= ~dropped & (depth <= 0.9 * _FAR)
    return depth


def _add_flying_pixels(depth: Array, pixels: float, distance: float, random: np.random.Generator) -> None:
    """The subject's outline falls away from the camera, and sheds stray readings behind it."""
    near = (depth > 0) & (depth < distance + 0.15)
    cover = gaussian_blur(near, 0.4 + random.uniform(0.1, 0.6) * min(pixels, 3))
    depth += near * (1 - cover) * np.float32(random.uniform(0, 0.05))
    beside = erode(np.where(near, depth, _FAR), _FOOTPRINTS[1])
    stray = ~near & (beside < _FAR) & (noise_like(depth, random, int(random.integers(2))) > random.uniform(-0.5, 1.5))
    depth[stray] = beside[stray] + random.exponential(random.uniform(0.01, 0.08), np.count_nonzero(stray))


def _add_speckle(depth: Array, pixels: float, distance: float, random: np.random.Generator) -> None:
    """A patch of the background that returns little light, or whose phase has wrapped, reads as scattered and near."""
    rows, columns = _pixel_grid(depth.shape)
    radii = np.exp(random.normal(2.4, 0.6, 2)) * pixels
    centre = random.uniform(0.1, 0.9, 2) * depth.shape
    outside = ((rows - np.float32(centre[0])) / np.float32(radii[0])) ** 2
    outside += ((columns - np.float32(centre[1])) / np.float32(radii[1])) ** 2
    grain = noise_like(depth, random, int(random.integers(2))) + 0.6 * noise_like(depth, random, 3)
    chosen = (grain > outside + np.float32(random.uniform(-1.5, 1))) & ((depth == 0) | (depth > distance + 0.15))
    scatter = noise_like(depth, random, int(random.integers(3)))[chosen] * np.exp(random.uniform(-4.5, -1.8))
    depth[chosen] = (distance + random.normal(-0.03, 0.12) + scatter).clip(0.1)


def _time_of_flight(depth: Array, pixels: float, distance: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Flying pixels at depth edges, noise that grows with slant and distance, and a limited range."""
    # Light from a near surface outweighs a far one's.
    strength, width = 1 / depth**2, random.uniform(0.3, 0.5 + 0.5 * min(pixels, 2))
    mixed = gaussian_blur(strength * depth, width) / gaussian_blur(strength, width)
    jump = _morphological_gradient(depth, _FOOTPRINTS[1])
    noise = noise_like(depth, random, int(random.integers(2)))
    level = np.float32(random.uniform(0.0005, 0.004)) * (depth / np.float32(distance)).clip(0, 3)
    dropped = np.abs(mixed - depth) > np.float32(np.exp(random.uniform(-5, -2)))
    if random.random() < 0.5:
        dropped |= depth * (1 + 0.05 * noise_like(depth, random, 1)) > distance + random.uniform(0.15, 1)
    return mixed + noise * (level + jump.clip(0, 0.04) * np.float32(random.uniform(0, 0.15))), dropped


def _structured_light(depth: Array, pixels: float, distance: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Ragged edges, projector shadows beside them, small steps smoothed away, and quantised disparity."""
    ragged, (rows, columns) = np.float32(random.uniform(0, 0.8) * pixels), _pixel_grid(depth.shape)
    grain = 1 + (pixels > 1.5)
    xs, ys = columns + ragged * noise_like(depth, random, grain), rows + ragged * noise_like(depth, random, grain)
    depth = sample_nearest(depth, xs.clip(0, depth.shape[1] - 1, out=xs), ys.clip(0, depth.shape[0] - 1, out=ys))
    smooth = gaussian_blur(depth, 0.3 + random.uniform(0, 1.4) * min(pixels, 2))
    depth = _except_at_edges(smooth, depth, np.float32(random.uniform(0.003, 0.025)))

    # The projector, off to one side, does not light what a nearer surface has already covered.
    direction = 1 if random.random() < 0.5 else -1
    baseline = np.float32(random.uniform(0, 0.06) * pixels * distance / 0.004)
    dropped = _shadowed(columns + baseline / depth[:, ::direction])[:, ::direction]
    if random.random() < 0.5:
        jump = _morphological_gradient(depth, _FOOTPRINTS[0])
        dropped = dropped | ((jump > 0.025) & (noise_like(depth, random, grain) > random.uniform(-1, 1.5)))
    step = np.float32(random.uniform(0.0005, 0.006) / max(distance, 0.6) ** 2)
    disparity = 1 / (depth * step) + np.float32(random.uniform(0.1, 0.7)) * noise_like(depth, random, 2)
    return 1 / (np.rint(disparity).clip(1, np.inf) * step), dropped


@numba.njit(cache=True, nogil=True)
def _except_at_edges(smooth: Array, depth: Array, limit: np.float32) -> Array:
    """`smooth`, in place, but `depth` where they differ by `limit` or more."""
    for y in range(len(depth)):
        for x in range(depth.shape[1]):
            changed, original = smooth[y, x], depth[y, x]
            smooth[y, x] = changed if abs(changed - original) < limit else original
    return smooth


@numba.njit(cache=True, nogil=True)
def _shadowed(projector_columns: Array) -> Array:
    """The pixels whose column in the projector an earlier pixel of their row has passed."""
    shadowed = np.empty(projector_columns.shape, np.bool_)
    for y in range(len(shadowed)):
        furthest = projector_columns[y, 0]
        for x in range(projector_columns.shape[1]):
            furthest = max(furthest, projector_columns[y, x])
            shadowed[y, x] = projector_columns[y, x] < furthest - np.float32(0.5)
    return shadowed


def _morphological_gradient(depth: Array, footprint: Array) -> Array:
    return dilate(depth, footprint) - erode(depth, footprint)


@cache
def _pixel_grid(shape: tuple[int, int]) -> Array:
    return np.indices(shape, np.float32)


@cache
def _fields() -> list[Array]:
    """Large fields of noise, one for each grain. Cutting from these is much quicker than sampling new noise."""
    white = np.random.default_rng(0).standard_normal((_FIELD, _FIELD), np.float32)
    return [field / field.std() for field in (white, *(gaussian_blur(white, s) for s in (0.9, 1.8, 3.5)))]


def noise_like(like: Array, random: np.random.Generator, grain: int) -> Array:
    """Noise of unit deviation in the shape of the 2D array `like`, from white (`grain` 0) to blotchy (3)."""
    top, left = (int(random.random() * (_FIELD - side)) for side in like.shape)
    return _fields()[grain][top : top + like.shape[0], left : left + like.shape[1]]
