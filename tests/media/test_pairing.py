import numpy as np
import pytest
from PIL import Image
from support import encode

from handspan import HandspanError, frames
from handspan.media.pairing import AlignedDepth
from handspan.media.source import separate_photos


def folders(root, colours, depths):
    """Frame n has the shade n and lies 500 + n mm away. A name of None leaves its file out."""
    for folder, names in (("rgb", colours), ("dep", depths)):
        (root / folder).mkdir()
        for n, name in enumerate(names):
            values = np.full((8, 8), n, np.uint8) if folder == "rgb" else np.full((8, 8), 500 + n, np.uint16)
            if name:
                Image.fromarray(values).save(root / folder / f"{name}.png")
    return root / "rgb", root / "dep"


def pairs(source, depth, fps=None):
    """Each frame's shade and depth number, or the error of its source."""
    parts, found = separate_photos(source, fps), []
    aligned = AlignedDepth(parts, depth, None)
    for part in parts:
        try:
            for frame in aligned.attach(part, frames(part, fps=fps)):
                found.append((frame.image[0, 0, 0], round(1000 * float(frame.depth[0, 0])) - 500))
        except HandspanError as error:
            found.append(str(error))
    return found


@pytest.mark.parametrize("fps", [None, 30])
@pytest.mark.parametrize(
    ("colour", "depth"),
    [("{}", "{}"), ("color_{:04}", "depth_{}"), ("img{}", "d{:03}"), ("cam2_{}_rgb", "cam2_{}_aligned_depth_to_color")],
)
def test_a_missing_photo_shifts_no_pair(tmp_path, colour, depth, fps):
    rgb, dep = folders(tmp_path, [colour.format(n) if n != 1 else None for n in range(4)], map(depth.format, range(4)))
    assert pairs(rgb, dep, fps) == [(0, 0), (2, 2), (3, 3)]


def test_an_empty_photo_or_missing_depth_spoils_only_its_own_frame(tmp_path):
    rgb, dep = folders(tmp_path, "abcd", ["a", "b", None, "d"])
    (rgb / "b.png").write_bytes(b"")
    first, empty, missing, last = pairs(rgb, dep)
    assert (first, last) == ((0, 0), (3, 3))
    assert "b.png: is empty" in empty and "c.png: no depth file" in missing


@pytest.mark.parametrize(
    ("colours", "depths", "cause"),
    [
        ("ab", "xy", "none of its files"),
        (["1", "2"], ["1", "01"], "ambiguous"),
        (["a1", "b1"], ["1", "2"], "ambiguous"),
    ],
)
def test_ambiguous_names_are_refused(tmp_path, colours, depths, cause):
    with pytest.raises(HandspanError, match=cause):
        pairs(*folders(tmp_path, colours, depths))


def test_two_files_given_together_pair_whatever_their_names(tmp_path):
    rgb, dep = folders(tmp_path, "a", "x")
    assert pairs(rgb / "a.png", dep / "x.png") == [(0, 0)]


def test_a_stack_pairs_by_position_if_the_counts_agree(tmp_path):
    rgb, _ = folders(tmp_path, "abc", "")
    np.save(tmp_path / "stack.npy", np.ones((3, 8, 8), np.uint16) * np.arange(500, 503)[:, None, None])
    (rgb / "b.png").write_bytes(b"")
    assert pairs(rgb, tmp_path / "stack.npy")[::2] == [(0, 0), (2, 2)]
    (rgb / "b.png").unlink()
    with pytest.raises(HandspanError, match="3 frames for 2 images"):
        pairs(rgb, tmp_path / "stack.npy")


def test_a_video_pairs_in_order_and_refuses_a_gap(tmp_path):
    _, dep = folders(tmp_path, "", "01234")
    videos = {n: encode(tmp_path / f"{n}.mp4", np.zeros((n, 8, 8, 3), np.uint8)) for n in (4, 5, 6)}
    assert pairs(videos[5], dep) == [(0, n) for n in range(5)]
    assert "fewer frames" in pairs(videos[4], dep)[-1] and "more frames" in pairs(videos[6], dep)[-1]
    (dep / "2.png").unlink()
    with pytest.raises(HandspanError, match=r"3\.png: the depth file before it is missing"):
        pairs(videos[4], dep)
