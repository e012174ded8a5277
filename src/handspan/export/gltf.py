"""Hands as skinned, animated glTF 2.0."""

import base64
import json
import struct
from collections import defaultdict
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.mesh import Mesh
from handspan.core.rotations import quaternions
from handspan.export.takes import Take, Takes
from handspan.model.anatomy import BONES, PARENTS

_COMPONENTS = {"uint8": 5121, "uint16": 5123, "float32": 5126}
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_SKIN = {
    "name": "skin",
    "pbrMetallicRoughness": {"baseColorFactor": [0.7, 0.48, 0.38, 1], "metallicFactor": 0, "roughnessFactor": 0.6},
}


def gltf_bytes(takes: Takes, forearm: bool, *, binary: bool) -> bytes:
    """A `.glb` file, or a `.gltf` one with its data inside. Each hand has its own mesh and bones."""
    document = _Document()
    for take in takes.longest_first():
        document.add_hand(take, np.array(takes.times), forearm)
    parts: dict[str, Any] = {"asset": {"version": "2.0", "generator": "handspan"}, **document.parts}
    if data := bytes(document.data):
        embedded = {} if binary else {"uri": f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"}
        parts |= {"buffers": [{"byteLength": len(data), **embedded}], "materials": [_SKIN]}
        parts |= {
            "animations": [{"name": "hands", "channels": parts.pop("channels"), "samplers": parts.pop("samplers")}]
        }
    parts |= {"scene": 0, "scenes": [{"nodes": document.roots} if data else {}]}
    text = json.dumps(parts).encode()
    if not binary:
        return text
    chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", data)]
    body = b"".join(struct.pack("<I4s", len(content), kind) + content for kind, content in chunks if content)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


class _Document:
    def __init__(self) -> None:
        self.parts: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.data = bytearray()
        self.roots: list[int] = []

    def add_hand(self, take: Take, times: Array, forearm: bool) -> None:
        name, rest = take.name, take.rest()
        pivots, (places, rotations) = take.model.pivots(rest), take.motion()
        rotations = quaternions(rotations)
        # Neighbouring keys must be on the same side of the sphere, or some players go the long way round.
        rotations[1:] *= np.cumprod(
            np.where((rotations[1:] * rotations[:-1]).sum(axis=2, keepdims=True) < 0, -1, 1), axis=0
        )
        first, keys = len(self.parts["nodes"]), self._accessor(times[take.frames])
        for bone, parent in enumerate(PARENTS):
            offset, children = (
                pivots[bone] - pivots[parent] if bone else places[0],
                first + np.flatnonzero(bone == PARENTS),
            )
            node = {
                "name": take.bone_name(BONES[bone]),
                "translation": offset.tolist(),
                "rotation": rotations[0, bone].tolist(),
            }
            self._add("nodes", node | ({"children": children.tolist()} if len(children) else {}))
            self._animate(first + bone, "rotation", keys, rotations[:, bone])
        self._animate(first, "translation", keys, places)
        # Core glTF has no visibility, so a hand shrinks to nothing while it is not seen.
        seen = set(take.frames.tolist())
        changes = sorted({0, *(seen ^ {frame + 1 for frame in seen})} - {len(times)})
        scales = np.array([[frame in seen] * 3 for frame in changes], float)
        self._animate(first, "scale", self._accessor(times[changes]), scales, "STEP")

        unbind = np.tile(np.eye(4), (len(BONES), 1, 1))
        unbind[:, 3, :3] = -pivots
        joints = list(range(first, first + len(BONES)))
        skin = self._add("skins", {"name": name, "joints": joints, "inverseBindMatrices": self._accessor(unbind)})
        mesh = self._mesh(name, take.model.mesh(rest, forearm=forearm), take.model.weights)
        self.roots += [self._add("nodes", {"name": f"{name}_rig", "children": [first]})]
        self.roots += [self._add("nodes", {"name": name, "mesh": mesh, "skin": skin})]

    def _mesh(self, name: str, mesh: Mesh, weights: Array) -> int:
        bones = np.argsort(-weights[: len(mesh.vertices)], axis=1)[:, :4]
        shares = np.take_along_axis(weights[: len(bones)], bones, axis=1).astype(float)
        # With the forearm, the vertex that closed the wrist is in no triangle.
        normals = mesh.normals()
        attributes = {
            "POSITION": mesh.vertices,
            "NORMAL": np.where(normals.any(axis=1, keepdims=True), normals, (0.0, 1.0, 0.0)),
            "JOINTS_0": (bones * (shares > 0)).astype(np.uint8),
            "WEIGHTS_0": shares / shares.sum(axis=1, keepdims=True),
        }
        primitive = {
            "attributes": {key: self._accessor(values, _VERTEX_DATA) for key, values in attributes.items()},
            "indices": self._accessor(mesh.faces.ravel().astype(np.uint16), _INDEX_DATA),
            "material": 0,
        }
        return self._add("meshes", {"name": name, "primitives": [primitive]})

    def _animate(self, node: int, path: str, keys: int, values: Array, interpolation: str = "LINEAR") -> None:
        sampler = self._add(
            "samplers", {"input": keys, "output": self._accessor(values), "interpolation": interpolation}
        )
        self._add("channels", {"sampler": sampler, "target": {"node": node, "path": path}})

    def _accessor(self, values: Array, target: int | None = None) -> int:
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": values.nbytes}
        self.data += values.tobytes() + bytes(-values.nbytes % 4)
        rows = values.reshape(len(values), -1)
        accessor = {
            "bufferView": self._add("bufferViews", view | ({"target": target} if target else {})),
            "componentType": _COMPONENTS[values.dtype.name],
            "type": _TYPES[values.shape[1:]],
            "count": len(values),
            "min": rows.min(axis=0).tolist(),
            "max": rows.max(axis=0).tolist(),
        }
        return self._add("accessors", accessor)

    def _add(self, kind: str, item: dict[str, Any]) -> int:
        self.parts[kind].append(item)
        return len(self.parts[kind]) - 1
