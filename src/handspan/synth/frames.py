"""Labelled depth frames of random scenes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.mesh import Mesh
from handspan.core.rotations import IDENTITY, between, from_vector
from handspan.core.settings import Poses, Sensor
from handspan.model.anatomy import ANGLES, DEFAULT_HAND_SIZE
from handspan.model.clicks import out_of_sight
from handspan.model.hand_model import default_model
from handspan.synth import shapes
from handspan.synth.colour import Look, scene_colours
from handspan.synth.filters import sample_nearest
from handspan.synth.raster import Raster, rasterise
from handspan.synth.scenes import Scene, scenes
from handspan.synth.sensors import simulate_sensor
from handspan.synth.shard_files import VERSION

HANDS = 2
CLOSE_UP = (112, 112)
POSTURE_LABELS = ("rotation", "angles", "shape", "size", "left")
_MIN_VISIBLE = 3
_MAX_BACKGROUNDS = 10_000


@dataclass(frozen=True, eq=False)
class Recipe:
    """What to render."""

    size: tuple[int, int] = (320, 240)
    poses: Poses = "natural"
    sensor: Sensor = "any"
    clutter: bool = True
    close_up: bool = False
    """Centre each image on a hand, at a resolution that a real sensor would give it."""
    parts: bool = False
    colour: bool = False
    backgrounds: Sequence[Array] = ()
    """Depth images in metres, NaN for no reading, to put behind the scenes."""


def render_shard(recipe: Recipe, seed: int, shard: int, count: int) -> dict[str, Array]:
    """`count` frames, as arrays with a row for each."""
    rows = list(islice(stream(recipe, np.random.default_rng([seed, shard])), count))
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]} | {"version": np.array(VERSION)}


def stream(recipe: Recipe, random: np.random.Generator) -> Iterator[dict[str, Array]]:
    """An endless stream of labelled frames. Each has two slots for hands, NaN where there is none."""
    for scene in scenes(random, recipe.poses, clutter=recipe.clutter, close_up=recipe.close_up):
        camera, rotation = _viewpoint(scene, recipe, random)
        mesh = shapes.joined(scene.meshes or [shapes.placed(shapes.BOX, IDENTITY, np.array([0, 0, -2]))])
        mesh = mesh if rotation is IDENTITY else Mesh(mesh.vertices @ rotation.T.astype(np.float32), mesh.faces)
        raster = rasterise(mesh, camera, recipe.size)
        row = _labels(scene, rotation, camera, raster.depth)
        if recipe.close_up and row["visible"][0].sum() < _MIN_VISIBLE:
            continue
        depth = raster.depth
        if recipe.backgrounds:
            nearest = max([joints[:, 2].max() for joints in row["joints"][: len(scene.joints)]], default=0.3)
            depth = np.minimum(depth, _background(recipe, nearest, random))
        row["depth"] = (1000 * simulate_sensor(depth, camera.fx, scene.distance, recipe.sensor, random) + 0.5).astype(
            np.uint16
        )
        if recipe.parts:
            row["parts"] = _part_labels(scene, raster) * (raster.depth <= depth)
        if recipe.colour:
            colours = scene_colours(mesh, scene, Look.at_random(random), random)
            row["colour"] = raster.interpolate(colours).astype(np.uint8)
        yield row


def _viewpoint(scene: Scene, recipe: Recipe, random: np.random.Generator) -> tuple[Camera, Array]:
    """The camera, and the rotation from the scene's frame to the camera's."""
    width, height = recipe.size
    if recipe.close_up:
        across = 0.4 * 1.7 ** random.random() ** 2 * scene.postures[0].size / DEFAULT_HAND_SIZE
        focal = float(min(recipe.size) * scene.distance / across)
        return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2), IDENTITY
    focal = max(recipe.size) * random.uniform(0.65, 1.1) * max(1, scene.distance)
    roll = random.normal(0, 0.1) if random.random() < 0.8 else random.uniform(0, 2 * math.pi)
    towards = np.array([*(random.uniform(-0.42, 0.42, 2) * recipe.size / focal), 1])
    rotation = between(IDENTITY[2], towards) @ from_vector(roll * IDENTITY[2])
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2), rotation


def empty_labels() -> dict[str, Array]:
    sizes = {
        "joints": (21, 3),
        "rotation": (3, 3),
        "angles": (len(ANGLES),),
        "shape": (default_model().shapes,),
        "size": (),
    }
    row: dict[str, Array] = {name: np.full((HANDS, *shape), np.nan, np.float32) for name, shape in sizes.items()}
    return row | {"left": np.zeros(HANDS, bool), "visible": np.zeros((HANDS, 21), bool)}


def _labels(scene: Scene, rotation: Array, camera: Camera, depth: Array) -> dict[str, Array]:
    row = empty_labels()
    for index, (posture, joints) in enumerate(zip(scene.postures, scene.joints, strict=True)):
        joints, posture = joints @ rotation.T, replace(posture, rotation=rotation @ posture.rotation)
        row["joints"][index] = joints
        for name in POSTURE_LABELS:
            row[name][index] = getattr(posture, name)
        row["visible"][index] = ~out_of_sight(joints, posture.size, camera, depth)
    return row | {"camera": np.array(camera.values, np.float32)}


def _part_labels(scene: Scene, raster: Raster) -> Array:
    """0 for anything else, 1 + the bone's index for the first hand, and 33 + it for the second."""
    table = np.concatenate([*(_face_bones() + 1 + 32 * hand for hand in range(len(scene.joints))), [0]]).astype(
        np.uint8
    )
    return table[np.minimum(raster.face, len(table) - 1)]


@cache
def _face_bones() -> Array:
    model = default_model()
    return model.weights[model.triangles(False, forearm=True)].sum(axis=1).argmax(axis=1)


def _background(recipe: Recipe, nearest: float, random: np.random.Generator) -> Array:
    """One of the user's backgrounds under a random affine warp, pushed back if need be to stay behind `nearest`."""
    image = recipe.backgrounds[int(random.integers(len(recipe.backgrounds)))]
    zoom = min(image.shape) / max(recipe.size) * random.uniform(0.4, 1)
    linear = zoom * from_vector(random.normal(0, 0.5) * IDENTITY[2])[:2, :2] @ random.normal(np.eye(2), 0.1)
    linear[:, 0] *= random.choice((-1, 1))
    shift = random.uniform(0.35, 0.65, 2) * image.shape[::-1] - linear @ recipe.size / 2
    x, y = np.arange(recipe.size[0], dtype=np.float32), np.arange(recipe.size[1], dtype=np.float32)[:, None]
    warped = sample_nearest(image, *(a * x + (b * y + c) for a, b, c in np.column_stack([linear, shift]).tolist()))
    warped = np.where(np.isnan(warped), np.inf, warped * random.uniform(0.8, 1.25))
    return (warped + max(0, nearest + 0.02 - warped.min())).astype(np.float32)


def kept_backgrounds(images: Iterable[Array]) -> list[Array]:
    """Subsampled to about the size that is rendered, so that thousands fit in memory."""
    kept = [
        image[:: (step := -(-max(image.shape) // 400)), ::step].copy() for image in islice(images, _MAX_BACKGROUNDS + 1)
    ]
    if len(kept) > _MAX_BACKGROUNDS:
        raise HandspanError(f"backgrounds: there are more than the limit of {_MAX_BACKGROUNDS:,}")
    return kept
