"""Colour rendering of hands: skin, lights, shadows and random backgrounds."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.camera import Camera
from handspan.core.frame import Image
from handspan.core.mesh import Mesh
from handspan.core.rotations import at_random, from_axes
from handspan.model.anatomy import BONES, DEFAULT_HAND_SIZE
from handspan.model.hand_model import HandModel, default_model
from handspan.model.posture import Posture
from handspan.synth.filters import enlarge
from handspan.synth.poses import random_postures
from handspan.synth.raster import draw_line, rasterise
from handspan.synth.scenes import Scene

PALM_TO_CAMERA = np.diag([1.0, -1, -1])
"""The rotation that shows the camera an upright palm."""
_SHADOW_PIXELS, _SHADOW_BIAS = 160, 0.006
_GAMMA = 2.2
_LIGHT_SKIN, _DARK_SKIN = np.array([0.8, 0.52, 0.4]), np.array([0.16, 0.075, 0.045])


@dataclass(frozen=True, eq=False)
class Look:
    """The hand's appearance and lighting. Colours are linear RGB."""

    skin: Array
    lights: Array
    """(L, 3): the direction towards each light."""
    strengths: Array
    """(L, 3)"""
    ambient: float = 0.15
    gloss: float = 0.06
    sleeve: Array | None = None

    @classmethod
    def at_random(cls, random: np.random.Generator) -> "Look":
        skin = _LIGHT_SKIN * (_DARK_SKIN / _LIGHT_SKIN) ** (random.random() ** 2) * np.exp(random.normal(0, 0.06, 3))
        lights = unit(random.normal((0, -0.4, -0.8), 0.7, (3, 3)))
        strengths = random.dirichlet((2, 1, 1))[:, None] * np.exp(
            random.normal(0.2, 0.3) + random.normal(0, 0.07, (3, 3))
        )
        sleeve = random.random(3) * random.random() if random.random() < 0.3 else None
        return cls(skin, lights, strengths, random.uniform(0.05, 0.35), random.uniform(0, 0.15), sleeve)


def draw_hand(
    image: Image, model: HandModel, posture: Posture, camera: Camera, look: Look, shadows: bool = True
) -> None:
    """Draw a hand and its forearm over `image`."""
    mesh = model.mesh(posture, forearm=True)
    raster = rasterise(mesh, camera, image.shape[1::-1])
    raster.paint(image, _shade(mesh, _albedo(model, look), look, shadows))


def scene_colours(mesh: Mesh, scene: Scene, look: Look, random: np.random.Generator) -> Array:
    """(V, 3) for `mesh`, which is the scene's meshes joined. Everything but the hands is plain."""
    albedo = np.repeat(
        random.uniform(0.05, 0.6, (len(scene.meshes), 3)), [len(m.vertices) for m in scene.meshes], axis=0
    )
    hand = _albedo(default_model(), look)
    albedo[: len(scene.joints) * len(hand)] = np.tile(hand, (len(scene.joints), 1))
    return _shade(mesh, albedo if scene.meshes else np.zeros(3), look, shadows=False)


@lru_cache(maxsize=1)
def _albedo(model: HandModel, look: Look) -> Array:
    """(V, 3): a paler palm, redder fingertips, darker creases, and nails."""
    rest = Mesh(model.vertices[0], model.triangles(False, forearm=True))
    fingers = model.weights[:, [index for index, bone in enumerate(BONES) if bone.endswith("ip")]]
    palm = (rest.normals()[:, 2:] + 0.3).clip(0, 1) * (1 - model.weights[:, 1:2])
    albedo = look.skin + 0.35 * palm * (_LIGHT_SKIN - look.skin)
    albedo *= 1 - fingers.sum(axis=1, keepdims=True) * (0, 0.1, 0.08)
    albedo *= 1 - (4 * fingers * (1 - fingers)).max(axis=1, keepdims=True) ** 4 * (0.14, 0.22, 0.22)
    if model.nails is not None:
        albedo += 0.6 * model.nails[:, None] * ((0.85, 0.58, 0.55) - albedo)
    return albedo if look.sleeve is None else np.where(rest.vertices[:, 1:2] < -0.15, look.sleeve, albedo)


def _shade(mesh: Mesh, albedo: Array, look: Look, shadows: bool = True) -> Array:
    """(V, 3), from 0 to 255."""
    normals = mesh.normals()
    facing = normals @ look.lights.T
    unshadowed = (
        np.column_stack([_unshadowed(mesh, normals, light) for light in look.lights]) if shadows else facing > -1
    )
    # Wrap lighting imitates subsurface scattering, which is strongest in red.
    diffuse = (((facing + 0.15) / 1.15).clip(0) * unshadowed) @ look.strengths
    scattered = (0.5 + 0.5 * facing) @ look.strengths * (0.12, 0.05, 0.04)
    halfway = unit(look.lights - unit(mesh.vertices.mean(axis=0)))
    specular = ((normals @ halfway.T).clip(0) ** 16 * unshadowed) @ look.strengths
    ambient_occlusion = (0.4 + 0.6 * unshadowed.mean(axis=1, keepdims=True)) * (0.8 - 0.2 * normals[:, 1:2])
    linear = albedo * (diffuse + scattered + look.ambient * ambient_occlusion) + look.gloss * specular
    return 255 * linear.clip(0, 1) ** (1 / _GAMMA)


def _unshadowed(mesh: Mesh, normals: Array, light: Array) -> Array:
    """(V,): the share of a light that reaches each vertex, from a shadow map."""
    points = mesh.vertices - (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    frame, distance = from_axes(-light, np.array([0.6, 0.1, 0.8]))[:, [2, 0, 1]], 5.0
    focal, middle = 0.48 * _SHADOW_PIXELS * distance / lengths(points).max(), _SHADOW_PIXELS / 2
    camera, points = Camera(focal, focal, middle, middle), points @ frame + (0, 0, distance)
    depth = rasterise(Mesh(points, mesh.faces), camera, (_SHADOW_PIXELS, _SHADOW_PIXELS)).depth
    probes = camera.project(points + 0.003 * normals @ frame).astype(int).clip(0, _SHADOW_PIXELS - 2)
    x, y = probes.T[..., None] + np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, None]
    return (depth[y, x] > points[:, 2:] - _SHADOW_BIAS).mean(axis=1)


def random_background(random: np.random.Generator, size: tuple[int, int]) -> Image:
    """Smooth random colours, with some straight edges across them."""
    cells = int(random.integers(2, 10))
    blotches = random.random((cells, cells, 1)) * 0.75 + random.random((cells, cells, 3)) * 0.25
    image = (enlarge((255 * blotches).astype(np.uint8), size) + 0.5).astype(np.uint8)
    for _ in range(random.integers(12)):
        ends = (random.uniform(-0.3, 1.3, (2, 2)) * size).astype(int)
        colour = random.uniform(0, 200) + random.uniform(0, 55, 3)
        draw_line(image, ends, colour, 1 + int(0.3 * max(size) * random.random() ** 3))
    return image


def random_portrait(random: np.random.Generator) -> tuple[Image, Camera, Posture]:
    """A right hand from a random viewpoint, in the centre of a small image."""
    model, camera, image = default_model(), Camera(300, 300, 79.5, 79.5), random_background(random, (160, 160))
    posture = replace(
        random_postures(random, 1, "natural")[0], rotation=at_random(random, 1)[0], size=np.array(DEFAULT_HAND_SIZE)
    )
    posture = replace(
        posture, position=np.array([0, 0, random.uniform(0.5, 0.65)]) - model.joints(posture).mean(axis=0)
    )
    draw_hand(image, model, posture, camera, Look.at_random(random))
    return image, camera, posture
