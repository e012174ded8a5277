import os
import pickle
import sys
import types
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.transform import Rotation
from support import mean_error, photo, random_postures, shown

import handspan
from handspan.core.skeleton import JOINTS
from handspan.core.skeletons import FREIHAND
from handspan.model import mano
from handspan.model.anatomy import BONES, PARENTS
from handspan.model.kinematics import Skeletal

OURS = handspan.default_model()
TURN = Rotation.from_rotvec([0.3, -1.2, 2]).as_matrix()


def made_up():
    """MANO's arrays, cut from our own model and put in another frame. The first 16 vertices are its joints."""
    random, rest = np.random.default_rng(0), OURS.posture()
    joints, chosen = OURS.joints(rest, FREIHAND), random.choice(1600, 778, replace=False)
    vertices, weights = (
        OURS.skin(rest)[chosen].astype(float),
        OURS.weights[chosen][:, list(map(BONES.index, mano._JOINTS))],
    )
    vertices[:16] = joints[list(map(JOINTS.index, mano._JOINTS))]
    for name, vertex in mano._TIPS.items():
        last = JOINTS[JOINTS.index(name) - 1]
        vertices[vertex], weights[vertex] = joints[JOINTS.index(name)], np.eye(16)[mano._JOINTS.index(last)]
    weights[:, 0] += 1 - weights.sum(axis=1)
    corrections = random.normal(0, 3e-4, (778, 3, 135))
    return {
        "v_template": vertices @ TURN.T + 0.1,
        "f": random.integers(778, size=(1538, 3)).astype(np.uint32),
        "weights": weights.astype(float),
        "J_regressor": sparse.csc_matrix(np.eye(16, 778)),
        "posedirs": np.asfortranarray(corrections),
        "shapedirs": random.normal(0, 3e-4, (778, 3, 10)),
        "bs_style": "lbs",
    }


def save(path, arrays, protocol=2):
    """With the shapes as MANO has them: a chumpy selection from a chumpy array."""
    with pytest.MonkeyPatch.context() as patch:
        module = types.ModuleType("chumpy")
        patch.setitem(sys.modules, "chumpy", module)
        module.Ch, module.Select = (type(name, (), {"__module__": "chumpy"}) for name in ("Ch", "Select"))
        whole, selection = module.Ch(), module.Select()
        whole.__dict__.update(x=np.concatenate([arrays["shapedirs"]] * 2, axis=2), _dirty_vars=set())
        places = np.arange(778 * 3 * 20).reshape(778, 3, 20)[..., :10].ravel()
        selection.__dict__.update(a=whole, idxs=places, preferred_shape=(778, 3, 10))
        path.write_bytes(pickle.dumps(arrays | {"shapedirs": selection}, protocol))
    return path


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_the_vertices_are_those_of_manos_own_formula(tmp_path, protocol):
    arrays = made_up()
    model = mano.read_mano(save(tmp_path / "MANO_RIGHT.pkl", arrays, protocol))
    posture = replace(random_postures(1)[0], shape=np.zeros(10))
    vertices, joints = model.skin(posture), model.joints(posture, FREIHAND)
    template, order = arrays["v_template"], list(map(BONES.index, mano._JOINTS))

    # Each bone's rotation from the file's frame, and from them the textbook skinning.
    frame = np.linalg.lstsq(template - template[0], model.vertices[0])[0]
    scale = np.cbrt(np.linalg.det(frame))
    world = (Skeletal(posture).placed @ model.straightening @ frame.T / scale)[order]
    parents = [order.index(PARENTS[bone]) if PARENTS[bone] in order else 0 for bone in order[1:]]
    posed = template + arrays["posedirs"] @ (world[parents].swapaxes(1, 2) @ world[1:] - np.eye(3)).ravel()
    moved = np.einsum("jab,vjb->vja", world, posed[:, None] - template[:16]) * scale * posture.size
    expected = np.einsum("vj,vja->va", arrays["weights"], moved + joints[list(map(JOINTS.index, mano._JOINTS))])
    np.testing.assert_allclose(vertices, expected, atol=2e-5)


def test_it_serves_in_the_models_place(tmp_path):
    detector, picture = handspan.Detector(), photo(shown())
    [ours], [theirs] = detector.detect(picture), detector.detect(picture, model=save(tmp_path / "m.pkl", made_up()))
    assert theirs.mesh().vertices.shape == (778, 3)
    assert mean_error(theirs.joints, ours.joints) < 0.004
    with pytest.raises(handspan.HandspanError, match="forearm"):
        theirs.mesh(forearm=True)


def test_pickled_code_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    mano.read_mano(save(tmp_path / "a.pkl", made_up() | {"extra": Trap()}))
    with pytest.raises(handspan.HandspanError, match=r"b\.pkl"):
        mano.read_mano(save(tmp_path / "b.pkl", made_up() | {"weights": Trap()}))
    assert not (tmp_path / "ran").exists()


def test_wrong_files_are_named(tmp_path):
    good = save(tmp_path / "a.pkl", made_up()).read_bytes()
    for content in (b"", b"text", good[: len(good) // 2], pickle.dumps([1]), pickle.dumps({})):
        (tmp_path / "b.pkl").write_bytes(content)
        with pytest.raises(handspan.HandspanError, match=r"b\.pkl: is not MANO"):
            mano.read_mano(tmp_path / "b.pkl")
    with pytest.raises(handspan.HandspanError, match="left hand"):
        mano.read_mano(save(tmp_path / "c.pkl", made_up() | {"v_template": -made_up()["v_template"]}))
