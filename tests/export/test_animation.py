import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest import mock

import bvh
import numpy as np
import pygltflib
import pytest
from scipy.spatial.transform import Rotation
from support import random_postures

from handspan import Camera, Frame, Hand, HandspanError, default_model
from handspan.core.skeleton import JOINTS
from handspan.export.tracks import writing_tracks
from handspan.model.fitted import FittedHand

MODEL, Y_UP = default_model(), np.array([1, -1, -1])


def stream():
    """Six frames: a right hand in all but the third, and a left one in the last two."""
    frames = [Frame(None, (640, 480), index / 25, index) for index in range(6)]
    for id, (left, seen) in enumerate([(False, [0, 1, 3, 4, 5]), (True, [4, 5])]):
        postures = random_postures(6, id, left)
        for index in seen:
            posture = replace(postures[index], shape=postures.shape[0], size=postures.size[0:1].reshape(()))
            fit = FittedHand.of(MODEL, posture, Camera.usual((640, 480)), ())
            frames[index].hands.append(Hand(np.zeros((21, 2)), np.zeros(21), id, fit=fit))
    return frames


def written(path, frames, forearm=False):
    with writing_tracks(path, sources=1, one_frame=False, forearm=forearm, raw=True) as add:
        for frame in frames:
            add("source", frame)
    return path


def skinned(document, hand, time):
    """A mesh's vertices at one of its keys, by glTF's own rules."""

    def read(index):
        accessor = document.accessors[index]
        view, kind = (
            document.bufferViews[accessor.bufferView],
            {5121: "u1", 5123: "u2", 5126: "f4"}[accessor.componentType],
        )
        return np.frombuffer(document.binary_blob()[view.byteOffset :][: view.byteLength], kind).reshape(
            accessor.count, -1
        )

    [animation], local = document.animations, {}
    for channel in animation.channels:
        sampler = animation.samplers[channel.sampler]
        local[channel.target.node, channel.target.path] = read(sampler.output)[
            (read(sampler.input) <= time + 1e-6).sum() - 1
        ]
    skin, world = document.skins[hand], {}
    for node in skin.joints:
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(local[node, "rotation"]).as_matrix() * local.get((node, "scale"), 1)
        matrix[:3, 3] = local.get((node, "translation"), document.nodes[node].translation)
        world[node] = next((world[p] for p in world if node in document.nodes[p].children), np.eye(4)) @ matrix
    bones = np.array(list(world.values())) @ read(skin.inverseBindMatrices).reshape(-1, 4, 4).swapaxes(1, 2)
    attributes = document.meshes[hand].primitives[0].attributes
    points = np.pad(read(attributes.POSITION), ((0, 0), (0, 1)), constant_values=1)
    return np.einsum("vk,vkab,vb->va", read(attributes.WEIGHTS_0), bones[read(attributes.JOINTS_0)], points)[:, :3]


def test_gltf_skins_to_the_same_mesh_and_hides_absent_hands(tmp_path):
    frames = stream()
    document = pygltflib.GLTF2().load(written(tmp_path / "a.glb", frames))
    for index, hand in enumerate(frames[4].hands):
        np.testing.assert_allclose(skinned(document, index, frames[4].time), hand.mesh().vertices * Y_UP, atol=0.0015)
    assert np.ptp(skinned(document, 0, frames[2].time), axis=0).max() < 1e-6
    assert np.ptp(skinned(document, 1, 0), axis=0).max() < 1e-6


@pytest.mark.skipif(
    not os.environ.get("GLTF_VALIDATOR"), reason="GLTF_VALIDATOR does not name the npm package's folder"
)
@pytest.mark.parametrize(("name", "frames"), [("a.glb", slice(6)), ("a.gltf", slice(1)), ("empty.glb", slice(2, 3))])
def test_khronos_accepts_it(tmp_path, name, frames):
    script = """require(process.argv[1]).validateBytes(new Uint8Array(fs.readFileSync(process.argv[2])))
        .then(report => console.log(JSON.stringify(report.issues)))"""
    path = written(tmp_path / name, stream()[frames], forearm=True)
    issues = json.loads(
        subprocess.check_output(["node", "-e", script, Path(os.environ["GLTF_VALIDATOR"]).absolute(), path])
    )
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"][:3]


def bvh_joints(document, frame):
    places, turns = {}, {}
    for name in document.get_joints_names():
        channels, parent = document.joint_channels(name), document.joint_parent(name)
        values = document.frame_joint_channels(frame, name, channels)
        turn = Rotation.from_euler("".join(channel[0] for channel in channels[-3:]), values[-3:], degrees=True)
        places[name] = (
            places[parent.name] + turns[parent.name].apply(document.joint_offset(name))
            if parent
            else np.array(values[:3])
        )
        turns[name] = turns[parent.name] * turn if parent else turn
    return places


def test_bvh_has_a_file_a_side_and_holds_through_gaps(tmp_path):
    frames = stream()
    right = bvh.Bvh(written(tmp_path / "a.bvh", frames).read_text())
    left = bvh.Bvh((tmp_path / "a-left.bvh").read_text())
    assert (right.nframes, left.nframes, right.frame_time) == (6, 6, 0.04)
    for document, index, hand in (
        (right, 3, frames[3].hands[0]),
        (right, 2, frames[1].hands[0]),
        (left, 5, frames[5].hands[1]),
    ):
        places = bvh_joints(document, index)
        places = {name[:-2]: place for name, place in places.items()}
        assert len(set(places) & set(JOINTS)) > 10
        for name in set(places) & set(JOINTS):
            np.testing.assert_allclose(places[name], hand.joints[JOINTS.index(name)] * Y_UP, atol=1e-4)
    assert bvh.Bvh(written(tmp_path / "none.bvh", frames[2:3]).read_text()).nframes == 0


def test_a_full_disk_names_the_bvh_file_and_leaves_nothing(tmp_path):
    with (
        mock.patch("numpy.savetxt", side_effect=OSError("No space left")),
        pytest.raises(HandspanError, match=r"a\.bvh: cannot be written"),
    ):
        written(tmp_path / "a.bvh", stream())
    assert list(tmp_path.iterdir()) == []
