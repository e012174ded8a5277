"""Small files in each set's documented layout, and the real ones that can be had."""

import json

import cv2
import numpy as np
import pytest
from scipy.io import savemat
from support import encode, save_landmarks, write

from handspan import HandspanError
from handspan.core import skeletons
from handspan.core.vocabulary import Segment
from handspan.datasets import dexycb, freihand, libhand, videos
from handspan.datasets.depth import DEPTH_SETS

DEPTH = np.array([[0, 500], [32001, 1234]], np.uint16)
METRES = [[np.nan, 0.5], [np.nan, 1.234]]
RED = np.full((16, 16, 3), (0, 0, 255), np.uint8)


def picture(path, image):
    cv2.imwrite(str(write(path, "")), image)


def assert_depth(sample):
    np.testing.assert_allclose(sample.depth(), METRES, rtol=1e-6)


def test_icvl(tmp_path):
    for number in (1, 2):
        write(
            tmp_path / f"Testing/test_seq_{number}.txt",
            f"test_seq_{number}/image_0000.png" + " 400.99 120 500" * 16 + " \r\r\n",
        )
    picture(tmp_path / "Testing/Depth/test_seq_2/image_0000.png", DEPTH)
    first, second = DEPTH_SETS["icvl"].samples(tmp_path)
    assert (second.sequence, second.hands[0].skeleton) == ("test_seq_2", skeletons.ICVL)
    np.testing.assert_allclose(second.hands[0].joints, [[0.5, 0, 0.5]] * 16)
    assert_depth(second)
    with pytest.raises(HandspanError, match=r"test_seq_1.image_0000\.png"):
        first.depth()


def test_nyu(tmp_path):
    uvd = np.zeros((3, 2, 36, 3))
    uvd[0] = [(320, 240, 700 + joint) for joint in range(36)]
    picture(tmp_path / "test/depth_1_0000002.png", np.dstack([DEPTH % 256, DEPTH // 256, 0 * DEPTH]).astype(np.uint8))
    picture(tmp_path / "test/rgb_1_0000002.png", RED)
    savemat(tmp_path / "test/joint_data.mat", {"joint_uvd": uvd})
    sample = DEPTH_SETS["nyu"].samples(tmp_path)[-1]
    assert sample.hands[0].joints[[0, 1, 13], 2] == pytest.approx([0.7, 0.703, 0.732])
    assert sample.color()[0, 0].tolist() == [255, 0, 0]
    assert_depth(sample)


def test_msra(tmp_path):
    write(tmp_path / "P3/IP/joint.txt", "1\n" + "10 20 -300 " * 21)
    content = np.array([2, 2, 1, 0, 2, 2], "<u4").tobytes() + np.array([500, 1234], "<f4").tobytes()
    (tmp_path / "P3/IP/000000_depth.bin").write_bytes(content)
    (sample,) = DEPTH_SETS["msra"].samples(tmp_path)
    assert (sample.sequence, sample.hands[0].joints[0].tolist()) == ("P3/IP", [0.01, -0.02, 0.3])
    assert_depth(sample)
    sample.depth_path.write_bytes(content[:-4])
    with pytest.raises(HandspanError, match="cut off"):
        sample.depth()


def test_cvar(tmp_path):
    write(tmp_path / "P1/joint.txt", "2\n" + "".join(f"./CVAR/P1/{n}_depth.png{' 160 120 400' * 21}\n" for n in "ab"))
    write(tmp_path / "P1/vis.txt", "2\n./CVAR/P1/a_depth.png \n./CVAR/P1/b_depth.png 20 1 \n")
    picture(tmp_path / "P1/b_depth.png", DEPTH)
    unknown, marked = DEPTH_SETS["cvar"].samples(tmp_path)
    assert unknown.hands[0].visible is None
    ours = marked.hands[0].convert(skeletons.HANDSPAN)
    assert [ours.skeleton.joints[joint] for joint in np.flatnonzero(ours.visible)] == ["thumb_tip", "index_mcp"]
    assert_depth(marked)


def test_freihands_training_versions_share_labels(tmp_path):
    labels = {"K": [[[400, 0, 8], [0, 410, 9], [0, 0, 1]]] * 2, "scale": [0.02, 0.03]}
    labels |= {"xyz": [[[0, 0, z]] * 21 for z in (1, 2)], "verts": [[[0, 0, z]] * 778 for z in (1, 2)]}
    for kind, content in labels.items():
        write(tmp_path / f"training_{kind}.json", json.dumps(content))
    for number in range(8):
        picture(tmp_path / f"training/rgb/{number:08}.jpg", RED)
    samples = freihand.samples(tmp_path, "training")
    assert [(s.reference_bone, s.hands[0].joints[0, 2], s.hands[0].vertices[0, 2]) for s in samples[6:]] == [
        (0.02, 1, 1),
        (0.03, 2, 2),
    ]
    assert (samples[0].camera.fy, samples[0].color().shape) == (410, (16, 16, 3))


def test_dexycb(tmp_path):
    view = tmp_path / "20200709-subject-01/20200709_141754/836212060125"
    write(view.parent / "meta.yml", "num_frames: 2\nmano_sides:\n- left\n")
    calibration = "color:\n  fx: 600.5\n  fy: 601\n  ppx: 320\n  ppy: 240\nextrinsics: !!python/tuple\n- 1.0\n"
    write(tmp_path / "calibration/intrinsics/836212060125_640x480.yml", calibration)
    picture(view / "aligned_depth_to_color_000001.png", DEPTH)
    for number, value in enumerate((-1, 0.5)):
        np.savez(view / f"labels_{number:06}.npz", joint_3d=np.full((1, 21, 3), value, np.float32))
    empty, grasp = dexycb.samples(tmp_path)
    assert (empty.hands, grasp.hands[0].side, grasp.camera.fx) == ([], "left", 600.5)
    assert_depth(grasp)


def test_uci_ego(tmp_path):
    for name in ("fr10.jpg", "fr9.jpg"):
        picture(tmp_path / "Seq1" / name, RED)
    picture(tmp_path / "Seq1/fr10_z.png", DEPTH)
    write(tmp_path / "Seq1/fr10-2.txt", "Bone : 1 2 300\nfinger4joint3tip : 160 120 300\n")
    unlabelled, sample = libhand.uci_ego(tmp_path)
    assert (unlabelled.hands, sample.hands[0].side, sample.hands[0].joints[8].tolist()) == (None, "left", [0, 0, 0.3])
    assert_depth(sample)


def test_the_depth_papers_own_set(tmp_path):
    header = "kp_name,u,v,x,y,z,occluded\n"
    for number, rows in enumerate(("", "finger5joint1,160,120,0,0,50,1\nfinger5joint1,160,120,0,0,60,0\n")):
        picture(tmp_path / f"home/depth_{number:05}.png", DEPTH)
        write(tmp_path / f"home/gen{number:05}.keypoints", header + rows)
    empty, both = libhand.supancic(tmp_path)
    assert empty.hands == []
    assert [(hand.joints[1, 2], hand.visible[1]) for hand in both.hands] == [(0.5, True), (0.6, False)]
    assert_depth(both)


def test_ipn_as_videos_frames_and_landmarks(tmp_path):
    write(tmp_path / "annotations/Annot_List.txt", "".join(f"{name},G01,4,1,3,3\n" for name in ("a_#1", "b", "c", "d")))
    write(tmp_path / "annotations/Annot_TestList.txt", "d,G01,4,1,3,3\n")
    encode(write(tmp_path / "videos/a_#1.avi", ""), [RED] * 3, codec="mpeg4")
    for number in (1, 2, 3):
        picture(tmp_path / f"frames/b/b_{number:06}.jpg", RED)
    save_landmarks(write(tmp_path / "landmarks/c.npz", ""), np.ones((3, 21, 3)))
    found = videos.ipn(tmp_path)
    assert [(video.name, len(list(video.frames()))) for video in found] == [("a_#1", 3), ("b", 3), ("c", 3)]
    assert found[0].segments == [Segment("click_one_finger", 0, 0.1)]
    with pytest.raises(HandspanError, match="such as d"):
        videos.ipn(tmp_path, "test")


def test_nvgesture(tmp_path):
    line = (
        "path:./Video_data/class_07/subject13_r0 depth:sk_depth:1:2 color:sk_color:31:60 duo_left:duo_left:3:4 label:7"
    )
    write(tmp_path / "nvgesture_test_correct_cvpr2016_v2.lst", line)
    encode(write(tmp_path / "Video_data/class_07/subject13_r0/sk_color.avi", ""), [RED] * 2, codec="mpeg4")
    (video,) = videos.nvgesture(tmp_path)
    assert (video.name, video.segments, len(list(video.frames()))) == ("class_07/subject13_r0", [Segment("7", 1, 2)], 2)


def test_skeletons_convert_by_name():
    converted = skeletons.HANDSPAN.convert(np.arange(21.0)[:, None], skeletons.NYU)[:, 0]
    np.testing.assert_array_equal(converted, [20, 18, 16, 14, 12, 10, 8, 6, 4, 3, 2, *[np.nan] * 3])


def test_real_cvar_joints_lie_on_the_depth_image(data):
    samples = DEPTH_SETS["cvar"].samples(data / "depth/CVAR", "all")
    assert len(samples) == 1377
    gaps = []
    for sample in samples[::100]:
        knuckle = sample.hands[0].joints[5]
        u, v = np.rint(sample.camera.project(knuckle)).astype(int)
        gaps.append(abs(sample.depth()[v, u] - knuckle[2]))
    assert np.nanmedian(gaps) < 0.03


def test_real_freihand_layouts(data):
    assert freihand.samples(data / "rgb/freihand-200")[199].hands is None
    sample = freihand.samples(data / "rgb/ge-realworld")[7]
    assert np.linalg.norm(np.diff(sample.hands[0].joints[9:11], axis=0)) == pytest.approx(
        sample.reference_bone, abs=1e-4
    )
