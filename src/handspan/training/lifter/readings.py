"""What the landmark networks make of rendered hands, whose true joints are known."""

from dataclasses import replace

import cv2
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
from handspan.synth.poses import natural_angles
from handspan.tracking.landmarks import read_region
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

SHARD = 1000
_PICTURE = 256
_LENS = Camera(1000, 1000, 0, 0)


def read_shard(seed: int, shard: int) -> dict[str, Array]:
    """`SHARD` hands of size 1, each with both networks' reading in the coordinates of a camera of focal length 1."""
    random, model = np.random.default_rng([seed, shard]), default_model()
    networks = chosen_backends(None, "cpu")
    postures = _postures(random)
    truth = model.joints(postures)
    points, beliefs = [], []
    for index, joints in enumerate(truth):
        around = Region.around_joints(_LENS.project(joints))
        zoom = _PICTURE / around.side / 1.15
        focal, middle = zoom * _LENS.fx, _PICTURE / 2 * (1 + 1j) - zoom * around.centre
        camera = Camera(focal, focal, middle.real, middle.imag)
        picture = random_background(random, (_PICTURE, _PICTURE))
        draw_hand(picture, model, postures[index], camera, Look.at_random(random))
        picture = _photographed(picture, camera.project(joints), random)
        for network in networks:
            region = _framing(camera.project(joints), random)
            seen = read_region(network, ImagePyramid(picture, antialias=False), region)
            points.append((seen.points - (camera.cx, camera.cy, 0)) / focal)
            beliefs.append((seen.score, seen.handedness))
    arrays = {
        "joints": truth / postures.size[:, None, None],
        **{name: getattr(postures, name) for name in ("rotation", "angles", "shape", "left")},
    }
    for name, values in (("points", points), ("beliefs", beliefs)):
        arrays[name] = np.reshape(values, (SHARD, len(networks), *np.shape(values)[1:]))
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def _postures(random: np.random.Generator) -> Posture:
    """On the camera's axis. A third face it, as people who gesture do, and the rest are turned any way."""
    model = default_model()
    angles = natural_angles(random, 3 * SHARD)
    angles = angles[np.argsort(collides(model.joints(model.posture(angles, size=1))), kind="stable")[:SHARD]]
    facing = PALM_TO_CAMERA @ from_vector(random.normal((0.15, 0, 0), 0.45, (SHARD, 3)))
    rotation = np.where(random.random((SHARD, 1, 1)) < 1 / 3, facing, at_random(random, SHARD))
    shape, left = random.normal(0, 1.1, (SHARD, model.shapes)), random.random(SHARD) < 0.5
    postures = replace(model.posture(angles), rotation=rotation, shape=shape, left=left)
    distance = np.exp(random.uniform(np.log(0.28), np.log(1.6), (SHARD, 1)))
    return replace(postures, position=distance * (0, 0, 1) - model.joints(postures).mean(axis=1))


def _framing(pixels: Array, random: np.random.Generator) -> Region:
    """As well as the previous frame's hand frames this one."""
    around = Region.around_joints(pixels)
    shift, zoom, turn = complex(*random.normal(0, 0.02, 2)), random.normal(0, 0.06), random.normal(0, 0.12)
    return Region(around.centre + shift * around.side, around.side * np.exp(zoom), around.up * np.exp(1j * turn))


def _photographed(picture: Image, pixels: Array, random: np.random.Generator) -> Image:
    """With a lens's blur and a sensor's noise, and sometimes something in front of the hand."""
    if random.random() < 0.15:
        ends = (random.choice(pixels) + random.normal(0, 22, (2, 2))).astype(int).tolist()
        cv2.line(picture, ends[0], ends[1], random.uniform(0, 255, 3).tolist(), int(random.uniform(8, 45)))
    noise = np.empty(picture.shape, np.int16)
    cv2.setRNGSeed(int(random.integers(2**31)))
    cv2.randn(noise, np.zeros(3), np.full(3, random.uniform(1, 10)))
    noisy = cv2.add(picture, noise, dtype=cv2.CV_8U)
    return np.asarray(cv2.GaussianBlur(noisy, (0, 0), *(0.6 + 2 * random.random(1) ** 3)), np.uint8)
