import json
import re

import numpy as np
import puppet
import pytest
from plain_freihand import made_up, plain_scores, write_files
from support import assert_refused, run, save_landmarks, write


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv"])
def test_from_landmarks_to_a_score(tmp_path, suffix):
    events, truth = tmp_path / f"events{suffix}", tmp_path / "truth.txt"
    run("gestures", save_landmarks(tmp_path / "v.npz", puppet.perform(puppet.SAMPLE)), "-o", events)
    truth.write_text("v 2 1 84\nv 10 85 151\nv 3 152 235\nv 8 236 293\nunseen 4 1 30\n")
    result = run("score", "ipn", truth, events, "--json")
    figures = json.loads(result.stdout)
    assert (figures["levenshtein_accuracy"], figures["event_precision"]) == (80, 100)
    assert "unseen" in result.stderr


def test_predictions_for_other_videos_are_refused(tmp_path):
    (tmp_path / "truth.txt").write_text("v 2 1 84\n")
    (tmp_path / "found.txt").write_text("w 2 1 84\n")
    assert_refused(run("score", "ipn", tmp_path / "truth.txt", tmp_path / "found.txt"), "names no video")


def test_your_own_classes(tmp_path):
    truth = write(tmp_path / "truth.csv", "video,gesture,start,end\nv,Wave,1,10\nv,none,11,20\nv,<b>snap,21,30\n")
    found = write(tmp_path / "<i>.csv", "source,gesture,time\nv.mp4,wave,0.5\nv.mp4,<b>snap,2.5\n")
    result = run("score", "gestures", truth, found, "--fps", 10, "--json", "--report", tmp_path / "a.html")
    assert json.loads(result.stdout)["action_lag_from_end"] == -0.5
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;snap" in page
    assert not re.search("<[bi]>|<script|https?:", page)
    assert_refused(run("score", "gestures", truth, write(found, "v wav 1 10")), "unknown class 'wav'")


@pytest.mark.parametrize(
    ("name", "label", "called"),
    [
        ("labels.csv", "Wave", "wave"),
        ("annotations/Annot_List.txt", "wave", "wave"),
        ("annotations/Annot_List.txt", "G10", "zoom_in"),
    ],
)
def test_your_own_landmark_folder(tmp_path, name, label, called):
    """The label ends 2% before the video does, which is no drift; `knob` is a class of the model's alone."""
    write(tmp_path / name, f"v,{label},1700,1764\n")
    save_landmarks(write(tmp_path / "landmarks/v.npz", ""), np.ones((1800, 21, 3)))
    found = write(tmp_path / "found.csv", f"source,gesture,time\nv.npz,knob,3\nv.npz,{called},58\n")
    figures = json.loads(run("score", "gestures", tmp_path, found, "--json").stdout)
    assert (figures["event_recall"], figures["wrong_events_per_minute"]) == (100, 1)
    assert ["'knob'" in warning for warning in figures["warnings"]] == [True]
    assert_refused(run("score", "gestures", tmp_path, found, "--report", tmp_path / name), "also an input")


def test_shrec_with_its_own_classes(data):
    figures = json.loads(run("score", "gestures", data / "shrec21", data / "shrec21/labels.csv", "--json").stdout)
    assert (figures["timed_gestures"], figures["isolated_accuracy"], len(figures["confusion"])) == (408, 100, 17)
    assert "line 234" in figures["warnings"][0]


def test_nvgestures_list(data):
    labels = data / "lists/nvgesture_vallistall.txt"
    figures = json.loads(run("score", "nvgesture", labels, labels, "--json").stdout)
    assert (figures["videos"], figures["gestures"], figures["isolated_accuracy"]) == (482, 482, 100)


def test_stats(tmp_path):
    figures = json.loads(
        run("stats", "ipn", write(tmp_path / "a.txt", "v 4 1 10\nv 1 11 15\nv 4 16 45"), "--json").stdout
    )
    assert figures["gestures"] == {"instances": 2, "mean": 20, "deviation": 10, "normalised_deviation": 0.5}


@pytest.mark.parametrize("points", [778, 50, 0])
def test_freihands_official_files(tmp_path, points):
    arrays = made_up(3, points)
    write_files(tmp_path, *arrays)
    assert run("score", "freihand", tmp_path, tmp_path / "pred.json", "-o", tmp_path / "out").returncode == 0
    lines = dict(line.split(": ") for line in (tmp_path / "out/scores.txt").read_text().splitlines())
    kinds = [f"{part}_{kind}3d" for part in ("xyz", "xyz_al", "mesh", "mesh_al") for kind in ("mean", "auc")]
    assert list(lines) == [*kinds, "f_score_5", "f_al_score_5", "f_score_15", "f_al_score_15"]
    curves = json.loads((tmp_path / "out/pck_data.json").read_text())
    assert (list(curves), curves["xyz"][0][-1], len(curves["xyz"][1])) == (["xyz", "xyz_al", "mesh", "mesh_al"], 5, 100)
    if points:
        assert all(lines[name] == f"{value:f}" for name, value in plain_scores(*arrays).items())
    if points != 778:
        assert (lines["mesh_mean3d"], lines["mesh_al_auc3d"]) == ("-100.000000", "-1.000000")
        assert curves["mesh"] == [[0, 100], [-1, -1]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pred: json.dumps(pred)[:-9], "truncated"),
        (lambda pred: json.dumps(pred[0]), "[xyz_list, verts_list]"),
        (lambda pred: json.dumps([pred[0], [[[0, 0, float("nan")]]] * 3]), "NaN"),
        (lambda pred: json.dumps([[hand[:20] for hand in pred[0]], []]), "20 joints"),
        (lambda pred: json.dumps([pred[0], [*pred[1][:2], [[0, 0]]]]), "sample 2"),
        (lambda pred: "[" * 10**6, "JSON"),
    ],
)
def test_a_faulty_pred_json(tmp_path, spoil, cause):
    write_files(tmp_path, *made_up(3))
    path = write(tmp_path / "pred.json", spoil(json.loads((tmp_path / "pred.json").read_text())))
    assert_refused(run("score", "freihand", tmp_path, path), "pred.json", cause)


def test_options_that_would_do_nothing_are_refused(tmp_path):
    write_files(tmp_path, *made_up(1))
    truth, found = tmp_path / "evaluation_xyz.json", tmp_path / "pred.json"
    assert_refused(run("score", "freihand", truth, found, "--split", "training"), truth, "--split")
    write(tmp_path / "annotations/Annot_List.txt", "v 2 1 84\n")
    assert_refused(run("score", "ipn", tmp_path, found, "--fps", 25), "--fps")


def depth_file(path, uvd, names=None):
    return write(
        path,
        "".join(
            f"{name} {' '.join(map(str, row.ravel()))}\n" for name, row in zip(names or [""] * 9, uvd, strict=False)
        ),
    )


UVD = np.random.default_rng(0).uniform((100, 80, 300), (220, 160, 400), (4, 16, 3))
NAMES = ["s1/a.png", "s1/b.png", "s2/a.png", "s2/b.png"]


@pytest.mark.parametrize(
    ("uvd", "names", "cause"),
    [
        (UVD[:2], None, "--part s1"),
        (UVD[:, :14], None, "14 joints"),
        (UVD / (1, 1, 1000), None, "in metres"),
        (UVD - (160, 120, 0), None, "x, y and z"),
        (UVD[..., ::-1], None, "outside the image; each joint's columns"),
        (UVD, NAMES[::-1], "frame 1 is named s2/b.png"),
        (UVD, ["/", *NAMES[:0:-1]], "frame 2 is named s2/b.png"),
    ],
)
def test_depth_mistakes_are_named(tmp_path, uvd, names, cause):
    truth = depth_file(tmp_path / "truth.txt", UVD, NAMES)
    assert_refused(run("score", "icvl", truth, depth_file(tmp_path / "found.txt", uvd, names)), "found.txt", cause)


@pytest.mark.parametrize("part", ["S2", "3-4"])
def test_a_comparison_on_a_named_part(tmp_path, part):
    files = [
        depth_file(tmp_path / name, uvd, NAMES[-len(uvd) :]) for name, uvd in (("all", UVD), ("part", UVD[2:] + 9))
    ]
    result = run("score", "icvl", files[0], *files, "--part", part, "--json", "--report", tmp_path / "a.html")
    exact, shifted = json.loads(result.stdout)["methods"]
    assert (exact["frames"], exact["mean_error_mm"], shifted["max_error_within_50mm"]) == (2, 0, 100)
    assert "Worst frames of part" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("name", "options", "millimetres"),
    [
        ("icvl/CVPR14_LRF_Results.txt", [], 12.578),
        ("icvl/CVPR18_ICVL_V2V_PoseNet.txt", [], 6.284),
        ("icvl/CVWW15_ICVL_Prior.txt", ["--part", "test_seq_1"], 10.427),
        ("nyu/CVWW15_NYU_Prior.txt", [], 20.750),
        ("nyu/CVPR18_NYU_V2V_PoseNet.txt", [], 8.419),
    ],
)
def test_published_errors(data, name, options, millimetres):
    dataset, published = name.split("/")[0], data / "depth/published"
    truth = published / "groundtruth" / dataset / f"{dataset}_test_groundtruth_label.txt"
    result = run("score", dataset, truth, published / "results" / name, "--json", *options)
    assert json.loads(result.stdout)["mean_error_mm"] == pytest.approx(millimetres, abs=0.001)
    assert result.stderr == ""
