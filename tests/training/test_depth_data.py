import numpy as np
import pytest
from PIL import Image
from support import assert_refused, depth_of, run, shown, write

import handspan
from handspan.datasets.depth import DEPTH_SETS
from handspan.media.depth import millimetres

MODEL = handspan.default_model()


def labelled_image(path, dataset, left):
    """Write a frame, and give its joints as pixels and millimetres."""
    layout, posture = DEPTH_SETS[dataset], shown(left=np.array(left))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(millimetres(depth_of(posture, camera=layout.camera, size=(320, 240)))).save(path)
    joints = MODEL.joints(posture, layout.skeleton)
    return " ".join(map(str, np.column_stack([layout.camera.project(joints), 1000 * joints[:, 2]]).ravel()))


def train_bank(folder, dataset, *options):
    output = folder.parent / "bank.npz"
    result = run(
        "train", "depth", "--method", "exemplars", "--data", folder, "--dataset", dataset, *options, "-o", output
    )
    assert result.returncode == 0, result.stderr
    return np.load(output), result.stderr


@pytest.mark.parametrize(("options", "left"), [((), True), (("--side", "right"), False)])
def test_the_side_is_the_data_sets_unless_it_is_given(tmp_path, options, left):
    write(tmp_path / "set/labels.txt", "a/0.png " + labelled_image(tmp_path / "set/Depth/a/0.png", "icvl", left))
    assert train_bank(tmp_path / "set", "icvl", *options)[0]["left"].tolist() == [left]


def test_the_test_fold_is_held_out_and_the_file_names_the_rest(data, tmp_path):
    (folder := tmp_path / "set").symlink_to(data / "depth/CVAR")
    bank, messages = train_bank(folder, "cvar", "--fold", "P4", "--frames", 9)
    assert bank["training_sequences"].tolist() == ["cvar/P1", "cvar/P5", "cvar/P7"] and "P4 held out" in messages
    handspan.DepthTracker(method="exemplars", weights=tmp_path / "bank.npz")


def test_a_fold_that_would_be_ignored_is_refused(tmp_path):
    assert_refused(run("train", "depth", "--fold", "P1", "-o", tmp_path / "a.npz"), "--fold", "need it")
