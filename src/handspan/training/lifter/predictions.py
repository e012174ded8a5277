"""The lifter's training data: the landmark networks' predictions on rendered hands, whose true joints are known."""

from dataclasses import replace

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.frame import Image
from handspan.core.rotations import at_random, from_vector
from handspan.inference.backend import chosen_backends
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.collisions import collides
from handspan.synth.colour import PALM_TO_CAMERA, Look, draw_hand, random_background
from handspan.synth.filters import gaussian_blur
from handspan.synth.poses import natural_angles
from handspan.synth.raster import draw_line
from handspan.synth.sensors import noise_like
from handspan.tracking.landmarks import read_region
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

SHARD = 1000
_IMAGE_SIZE = 256
_CAMERA = Camera(1000, 1000, 0, 0)


def predict_shard(seed: int, shard: int) -> dict[str, Array]:
    """`predict_hands` for `SHARD` natural poses."""
    random, model = np.random.default_rng([seed, shard]), default_model()
    angles = natural_angles(random, 3 * SHARD)
    colliding = collides(model.joints(model.posture(angles, size=1)))
    return predict_hands(angles[np.argsort(colliding, kind="stable")[:SHARD]], random)


def predict_hands(angles: Array, random: np.random.Generator) -> dict[str, Array]:
    """Render a hand for each row of `angles`, and run both landmark networks on it.

    Gives the true `joints` in hand sizes and the posture; the `points` (N, 2, 21, 3) in normalised camera coordinates;
    and the `scores` (N, 2, 2), of presence and of handedness.
    """
    model = default_model()
    networks = chosen_backends(None, "cpu")
    postures = _postures(angles, random)
    truth = model.joints(postures)
    points, scores = [], []
    for index, joints in enumerate(truth):
        around = Region.around_joints(_CAMERA.project(joints))
        zoom = _IMAGE_SIZE / around.side / 1.15
        focal, middle = zoom * _CAMERA.fx, _IMAGE_SIZE / 2 * (1 + 1j) - zoom * around.centre
        camera = Camera(focal, focal, middle.real, middle.imag)
        image = random_background(random, (_IMAGE_SIZE, _IMAGE_SIZE))
        draw_hand(image, model, postures[index], camera, Look.at_random(random))
        image = _augmented(image, camera.project(joints), random)
        for network in networks:
            region = _jittered_region(camera.project(joints), random)
            predicted = read_region(network, ImagePyramid(image, antialias=False), region)
            points.append((predicted.points - (camera.cx, camera.cy, 0)) / focal)
            scores.append((predicted.score, predicted.handedness))
    arrays = {
        "joints": truth / postures.size[:, None, None],
        **{name: getattr(postures, name) for name in ("rotation", "angles", "shape", "left")},
    }
    for name, values in (("points", points), ("scores", scores)):
        arrays[name] = np.reshape(values, (len(angles), len(networks), *np.shape(values)[1:]))
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def _postures(angles: Array, random: np.random.Generator) -> Posture:
    """On the optical axis. A third face the camera, as in gesturing, and the rest are rotated uniformly."""
    model, count = default_model(), len(angles)
    facing = PALM_TO_CAMERA @ from_vector(random.normal((0.15, 0, 0), 0.45, (count, 3)))
    rotation = np.where(random.random((count, 1, 1)) < 1 / 3, facing, at_random(random, count))
    shape, left = random.normal(0, 1.1, (count, model.shapes)), random.random(count) < 0.5
    postures = replace(model.posture(angles), rotation=rotation, shape=shape, left=left)
    distance = np.exp(random.uniform(np.log(0.28), np.log(1.6), (count, 1)))
    return replace(postures, position=distance * (0, 0, 1) - model.joints(postures).mean(axis=1))


def _jittered_region(pixels: Array, random: np.random.Generator) -> Region:
    """The crop around the hand, with as much jitter as tracking from the previous frame gives."""
    around = Region.around_joints(pixels)
    shift, zoom, roll = complex(*random.normal(0, 0.02, 2)), random.normal(0, 0.06), random.normal(0, 0.12)
    return Region(around.centre + shift * around.side, around.side * np.exp(zoom), around.up * np.exp(1j * roll))


def _augmented(image: Image, pixels: Array, random: np.random.Generator) -> Image:
    """Augmented with lens blur, sensor noise and sometimes an occluder."""
    if random.random() < 0.15:
        ends = (random.choice(pixels) + random.normal(0, 22, (2, 2))).astype(int)
        draw_line(image, ends, random.uniform(0, 255, 3), int(random.uniform(8, 45)))
    noise = noise_like(image.reshape(len(image), -1), np.random.default_rng(random.integers(2**31)), 0)
    noisy = (image + random.uniform(1, 10) * noise.reshape(image.shape)).clip(0, 255)
    return (gaussian_blur(noisy, 0.6 + 2 * random.random() ** 3) + 0.5).astype(np.uint8)
