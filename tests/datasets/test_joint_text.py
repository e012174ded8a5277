import numpy as np
import pytest

from handspan import HandspanError
from handspan.datasets.joint_text import read_joint_text

HAND = [[1.5, 2.5, 300.0], [4.5, 5.5, 600.0]]


def read(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    return read_joint_text(tmp_path / "a.txt", 2)


@pytest.mark.parametrize(
    "line",
    [
        "1.5 2.5 300 4.5 5.5 600\n",
        "seq/a b.png  1.5 2.5 3e2 4.5 5.5 600 \r\r\n",
        "1.5, 2.5, 300, 4.5, 5.5, 600,,\r\n,,,,,\r\n",
        "1,5;2,5;300;4,5;5,5;600\n",
        "1,5\t2,5\t300\t4,5\t5,5\t600\r",
        "1,5 2,5 300 4,5 5,5 600\n",
        '"1,5","2,5",300,"4,5","5,5",600\n',
        "a.png\t1.5 2.5 300 4.5 5.5 600\n",
        "a.png,1.5,2.5,300,4.5,5.5,600,looks right\n",
        "1.5 2.5 300 4.5 5.5 600 none\n",
    ],
)
@pytest.mark.parametrize("top", ["", "\ufeffResults 2026\n\nu1,v1,d1,u2,v2,d2\n", "2\n", "0,1,2,3,4,5\n"])
def test_forms_of_one_file(tmp_path, top, line):
    assert read(tmp_path, top + 2 * line).values.tolist() == [[HAND]] * 2


def test_a_header_whose_axes_are_unclear_is_only_a_header(tmp_path):
    text = "a_2d_u,a_2d_v,a_depth,b_2d_u,b_2d_v,b_depth\n1.5,2.5,300,4.5,5.5,600"
    assert read(tmp_path, text).values.tolist() == [[HAND]]


def test_a_pandas_table(tmp_path):
    assert read(tmp_path, ",0,1,2,3,4,5\n0,1.5,2.5,300,4.5,5.5,600\n").values.tolist() == [[HAND]]


def test_names_survive_a_row_of_units_and_remarks(tmp_path):
    found = read(tmp_path, ",px,px,mm,px,px,mm,\na.png,1.5,2.5,300,4.5,5.5,600,good\nb.png,none,,,,,,blurred\n")
    assert found.names == ["a.png", "b.png"]
    np.testing.assert_array_equal(found.values, [[HAND], np.full((1, 2, 3), np.nan)])


def test_frames_with_no_hand_or_two(tmp_path):
    text = "a.png none\nb.png" + " 1.5 2.5 300 4.5 5.5 600" * 2 + "\nc.png" + " nan" * 6 + "\nd.png" + " 0" * 6
    found = read(tmp_path, text)
    assert found.names == ["a.png", "b.png", "c.png", "d.png"]
    assert np.isnan(found.values).all(axis=(2, 3)).sum(axis=1).tolist() == [2, 0, 2, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line of 6 numbers"),
        ("1 2 3 4 5 6\r\r\n1 2 3 4 5 6 7 8 9", r"line 2: has 9 numbers \(3 joints\)"),
        ("1 2 3 4 5 6\n1 2", "line 2: has 2 numbers"),
        ("1 2 3 4 5 x\n1 2 3 4 5 6", "line 1: 'x' is not a number"),
        ("1 2 3 4 5 6 x 2 3 4 5 6", "line 1: 'x' is not a number"),
        ("v1,u1,d1,v2,u2,d2\n1,2,3,4,5,6", "line 1: .* in turn, not v1, u1, d1"),
        ("wrist_x,tip_x,wrist_y,tip_y,wrist_z,tip_z\n1,2,3,4,5,6", "in turn"),
        ("1 2 3 4 nan 6", "line 1: joint 2 is NaN"),
        ("#DIV/0!,2,3,4,5,6", "line 1: has 5 numbers"),
        ("3\n1 2 3 4 5 6", "count of 3"),
    ],
)
def test_faults_name_their_line(tmp_path, text, cause):
    with pytest.raises(HandspanError, match=cause):
        read(tmp_path, text)
