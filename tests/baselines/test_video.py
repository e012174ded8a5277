import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from support import assert_refused, encode, json_lines, run, write

import handspan
from handspan.synth.performance import VIDEO

torch = pytest.importorskip("torch")
from handspan.baselines.video import pixel_trainer as pixels  # noqa: E402
from handspan.baselines.video.clips import ClipModel, pretrained  # noqa: E402
from handspan.baselines.video.extra_channel import ExtraChannel  # noqa: E402
from handspan.baselines.video.hierarchy import Hierarchy  # noqa: E402
from handspan.baselines.video.spynet import warp_backward  # noqa: E402

MILLIONS = {"reslight10": 0.895, "c3d": 50.75, "resnet50": 46.25, "resnext101": 47.51, "hardnet": 4.114, "spynet": 1.44}
SMALL = ("--side", 32, "--frames", 8, "--batch", 8)


@pytest.mark.parametrize("name", MILLIONS)
def test_each_network_has_the_papers_size_and_can_overfit_a_batch(name):
    torch.manual_seed(0)
    network = handspan.baselines.build(name)
    assert sum(part.numel() for part in network.parameters()) / 1e6 == pytest.approx(MILLIONS[name], rel=0.03)
    inputs, labels = 50 * torch.randn(2, 3, 2, 32, 32), torch.tensor([3, 7])
    images = (
        torch.from_numpy(pixels.rendered(2, 0, 1)[:, 32:96:2, 48:112:2].copy())
        if name in ("hardnet", "spynet")
        else None
    )
    optimiser = torch.optim.Adam(network.parameters(), 3e-3 if name in ("hardnet", "reslight10") else 3e-4, fused=True)
    first = None
    for _ in range(150):
        torch.manual_seed(1)
        loss = (
            torch.nn.functional.cross_entropy(network(inputs), labels)
            if images is None
            else pixels.pixel_loss(network, images)
        )
        if loss < 0.25 * (first := first or loss.item()):
            return
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    pytest.fail(f"the loss fell only from {first} to {loss}")


def test_synthetic_flow_is_the_true_one():
    torch.manual_seed(0)
    first, second, flow = pixels.flow_examples(torch.from_numpy(pixels.rendered(8, 0, 1)))
    errors = [(first - warp_backward(second, sign * flow)).abs().mean() for sign in (1, -1)]
    assert errors[0] < 0.4 * errors[1]


@pytest.mark.parametrize("name", ["dis", "mesh"])
def test_the_ready_channels_mark_the_hand(name):
    channel = ExtraChannel.chosen(name).new_channel()
    *_, image = map(channel, islice(handspan.frames(VIDEO), 14, 18))
    marked = image > 0 if name == "mesh" else image < 235
    assert marked[40:80, 60:100].mean() > 0.3 and marked[:, :25].mean() < 0.1


def test_an_official_checkpoint_loads_and_is_widened(tmp_path):
    state = handspan.baselines.build("reslight10", 2).state_dict() | {"conv1.weight": torch.randn(16, 3, 3, 7, 7)}
    assert {"layer2.0.conv1.weight", "layer4.0.bn2.running_var", "fc.bias"} < state.keys()
    torch.save({"arch": "resnetl-10", "state_dict": {f"module.{k}": v for k, v in state.items()}}, tmp_path / "det.pth")
    assert ClipModel.load(tmp_path / "det.pth").frames == 8
    wide, grey = pretrained("reslight10", tmp_path / "det.pth", 13, 4), torch.randn(1, 1, 4, 32, 32)
    before = ClipModel.load(tmp_path / "det.pth").network.conv1(grey.expand(-1, 3, -1, -1, -1))
    assert torch.allclose(wide.conv1(grey.expand(-1, 4, -1, -1, -1)), before, atol=1e-3) and wide.fc.out_features == 13
    with pytest.raises(handspan.HandspanError, match="not a checkpoint of resnet50"):
        pretrained("resnet50", tmp_path / "det.pth", 13, 3)


def test_only_a_network_of_pixels_is_a_fourth_channel(tmp_path):
    detector = ClipModel(
        "reslight10", handspan.baselines.build("reslight10", 2), ["no_gesture", "gesture"], 8, 32, None
    )
    detector.save(tmp_path / "det.pt")
    with pytest.raises(handspan.HandspanError, match=r"det\.pt: is not dis, mesh.*says that it is reslight10"):
        ExtraChannel.chosen(str(tmp_path / "det.pt"))
    wide = replace(detector, network=handspan.baselines.build("reslight10", 2, 4), extra=ExtraChannel("dis", {}))
    wide.save(tmp_path / "wide.pt")
    assert ClipModel.load(tmp_path / "wide.pt").extra.name == "dis"
    replace(wide, extra=ExtraChannel("spynet", {})).save(tmp_path / "wide.pt")
    with pytest.raises(handspan.HandspanError, match=r"wide\.pt: is not a detector or classifier"):
        ClipModel.load(tmp_path / "wide.pt")


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(handspan.HandspanError, match="only tensors"):
        ClipModel.load(tmp_path / "trap.pt")
    assert not (tmp_path / "ran").exists()


def test_the_whole_system_learns_a_toy_nvgesture_under_torchrun(tmp_path):
    colours, lines = {1: (220, 30, 30), 2: (30, 30, 220)}, []
    for label, colour in colours.items():
        (folder := tmp_path / f"Video_data/class_0{label}/subject1_r0").mkdir(parents=True)
        encode(
            folder / "sk_color.avi",
            [np.full((32, 48, 3), colour if 10 <= n < 50 else 90, np.uint8) for n in range(70)],
            codec="mpeg4",
        )
        lines.append(
            f"path:./Video_data/class_0{label}/subject1_r0 depth:sk_depth:11:50 color:sk_color:11:50 label:{label}"
        )
    for split in ("train", "test"):
        write(tmp_path / f"nvgesture_{split}_correct_cvpr2016_v2.lst", "\n".join(lines))
    train = ["train", "gestures", tmp_path, "--dataset", "nvgesture", "--method", "reslight10", *SMALL, "--steps", 50]
    two = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "-m",
        "handspan",
    ]
    subprocess.run(
        [*two, *map(str, train), "-o", tmp_path / "det.pt"], check=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    )
    assert (
        run(
            *train,
            "--classifier",
            "--extra",
            "dis",
            "--start",
            tmp_path / "det.pt",
            "--steps",
            120,
            "-o",
            tmp_path / "clf.pt",
        ).returncode
        == 0
    )
    method = ("--method", "hierarchical", "--model", tmp_path / "clf.pt", "--detector", tmp_path / "det.pt")
    run("predict", "nvgesture", tmp_path, *method, "-o", tmp_path / "found.jsonl")
    score = run(
        "score", "nvgesture", tmp_path / "nvgesture_test_correct_cvpr2016_v2.lst", tmp_path / "found.jsonl", "--json"
    )
    assert json.loads(score.stdout)["levenshtein_accuracy"] == 100
    lines = json_lines(run("gestures", folder / "sk_color.avi", *method, "--json").stdout)
    assert [(line["phase"], line["gesture"]) for line in lines] == [("begin", "2"), ("end", "2")]
    at_once = Hierarchy(ClipModel.load(tmp_path / "clf.pt"), ClipModel.load(tmp_path / "det.pt"))
    events = at_once.update_frames(list(handspan.frames(folder / "sk_color.avi")))
    assert [round(event.time, 4) for event in events] == [line["time"] for line in lines]
    assert_refused(run("gestures", VIDEO, *method[:2], "--model", tmp_path / "det.pt"), "det.pt", "not a classifier")
