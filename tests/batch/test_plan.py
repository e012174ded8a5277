import numpy as np
import PIL.Image
import pytest
from support import WAVE, examples_of, json_lines, performed, save_landmarks, write

import handspan
from handspan.batch.jobs import Settings, check, run_job
from handspan.batch.plan import plan


def test_the_scan_takes_every_kind_of_image_and_counts_the_rest(tmp_path):
    for name in "a.HEIC", "b.avif", "c.jfif", "d.mp4", "e.db3", "more/notes.txt", "more/f.CR2", ".hidden":
        write(tmp_path / "in" / name, "content")
    images = [PIL.Image.fromarray(np.full((8, 8, 3), level, np.uint8)) for level in (0, 200)]
    images[0].save(tmp_path / "in/g.webp", save_all=True, append_images=images[1:], duration=40)
    for task, names, count in [
        ("track", ["a.HEIC", "b.avif", "c.jfif", "d.mp4", "g.webp"], 3),
        ("gestures", ["d.mp4", "g.webp"], 6),
        ("depth", ["e.db3"], 7),
    ]:
        jobs, left_out = plan(Settings(task), tmp_path / "in", tmp_path / "out")
        assert [job.name for job in jobs] == names
        assert f"left out {count} files" in left_out


@pytest.mark.parametrize(
    ("choice", "found"),
    [({}, {"open_palm"}), ({"zone": (0, 0, 0.1, 0.1)}, set()), ({"wake": "fist"}, set())],
)
def test_the_choice_of_gestures_reaches_each_job(tmp_path, choice, found):
    (tmp_path / "in").mkdir()
    save_landmarks(tmp_path / "in/a.npz", performed(WAVE)[:1].repeat(45, axis=0))
    [job], _ = plan(Settings("gestures", gestures="poses", **choice), tmp_path / "in", tmp_path / "out")
    assert run_job(job) is None
    assert {line["gesture"] for line in json_lines(job.output.read_text())} == found


def test_only_taught_gestures(tmp_path):
    (tmp_path / "in").mkdir()
    handspan.teach("wave", examples_of(WAVE, tmp_path / "in", "wave"), taught := tmp_path / "my.gestures")
    job = plan(Settings("gestures", taught=taught, only_taught=True), tmp_path / "in", tmp_path / "out")[0][0]
    assert run_job(job) is None
    assert {line["gesture"] for line in json_lines(job.output.read_text())} == {"wave"}
    with pytest.raises(handspan.HandspanError, match="taught"):
        check(Settings("gestures", only_taught=True))
