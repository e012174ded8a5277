import pytest

from handspan import Event, HandspanError
from handspan.core.vocabulary import Detection, Segment
from handspan.datasets.annotations import CLASSES, read_annotations
from handspan.datasets.detections import read_detections
from handspan.datasets.ipn import read_recordings
from handspan.export.records import record, writing_records

CLEAN = "v_#1,D0X,1,1,30,30\nv_#1,G10,13,31,60,30\n"


def written(tmp_path, text):
    (tmp_path / "list.txt").write_bytes(text.encode())
    return tmp_path / "list.txt"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy own labels 2026\r\n\r\nVideo;Label;ID;T_Start;T_End;Frames\r\n;;;;;\r\n"
        + CLEAN.replace(",", ";").lower(),
        ",video,label,t_start,t_end\n0,v_#1,D0X,1e0,30\n1,v_#1,G10,31,60\n",
        'note,end_frame,video,gesture,start_frame\n"a;\r\nb;c",30,v_#1,none,1\n5" tall,60,v_#1,G10,31\n',
        "./frames/v_#1 13 31 60\n./frames/v_#1  1\t1 30",
        'end\tstart\tgesture\tvideo\n30\t1\tno gesture\t"v_#1.mp4"\n60.0\t31\tZoom In\tv_#1.mp4\n',
    ],
)
def test_forms_of_one_list(tmp_path, text):
    assert read_annotations(written(tmp_path, text)) == {
        "v_#1": [Segment("no_gesture", 0, 1), Segment("zoom_in", 1, 2)]
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no rows"),
        (CLEAN + "v,G12,15,1,2,2", "line 3: unknown class 'G12'"),
        (CLEAN + "v,G01,4,0,2,2", "line 3: .* counted from 1"),
        (CLEAN + "v,G01,4", "line 3: has 3 columns"),
        ("v,G01,4,1,,\n" + CLEAN, "line 1"),
        (CLEAN + "v,G01,4,9,2,2", "line 3: ends at frame 2, before"),
        ('v,G01,4,1,2,"a\nb"\nv,G12,15,1,2,2', "line 3: unknown class"),
        (CLEAN + ",G01,4,1,2,2", "line 3: has no video"),
        ("video,gesture,start (s),end (s)\nv,G01,4,6", "line 1: the column 'start .s.' is a time"),
        (CLEAN * 2, "twice"),
    ],
)
def test_faults_name_their_line(tmp_path, text, cause):
    with pytest.raises(HandspanError, match=cause):
        read_annotations(written(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        '{"source": "a/v.npz", "phase": "begin", "gesture": "zoom_in", "time": 1.5}\n\n{"phase": "end"}\n',
        '[{"source": "C:\\\\a\\\\v.avi", "gesture": "G10", "time": 1.5}]',
        "Events\nSource;Phase;Gesture;Time\nv.mp4;begin;zoom_in;1.5\nv.mp4;end;zoom_in;2\n",
    ],
)
def test_forms_of_events(tmp_path, text):
    assert read_detections(written(tmp_path, text)) == {"v": [Detection("zoom_in", 1.5)]}


def test_accents_match_however_they_are_encoded(tmp_path):
    videos = read_annotations(written(tmp_path, "cafe\u0301.mp4,Ole\u0301,1,30"), CLASSES["gestures"])
    assert videos == {"caf\xe9": [Segment("ol\xe9", 0, 1)]}


def test_one_mistyped_end_among_many_rows_is_kept_and_named(tmp_path):
    told, rows = [], "".join(f"v 4 {first} {first + 1}\n" for first in range(1, 200, 2))
    videos = read_annotations(written(tmp_path, rows + "w 5 301 97"), warn=told.append)
    assert videos["w"] == [Segment("click_two_fingers", 10, 301 / 30)]
    assert ["line 101" in line for line in told] == [True]


@pytest.mark.parametrize("name", ["a\nb", "a\r\n\nb", 'a "b", c', "a;b;c|d|e", "a\tb", "1,5 2,5 3"])
def test_any_name_comes_back_from_csv(tmp_path, name):
    with writing_records(tmp_path / "a.csv", pointers=False) as add:
        for time in (1, 2):
            add(record(Event(f"{name}.mp4", "begin", "zoom_in", time, 1, 0, None, 1)))
    assert read_detections(tmp_path / "a.csv") == {name: [Detection("zoom_in", 1), Detection("zoom_in", 2)]}


def test_names_that_look_like_formulas_come_back_from_csv(tmp_path):
    with writing_records(tmp_path / "a.csv", pointers=False) as add:
        add(record(Event("@v.mp4", "begin", "+1", 1.5, 1, 0, None, 1)))
    assert read_detections(tmp_path / "a.csv", CLASSES["gestures"]) == {"@v": [Detection("+1", 1.5)]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"source": "v", "gesture": "wave", "time": 1}', "unknown class 'wave'"),
        ('{"source": "v", "gesture": "zoom_in", "time": NaN}', "the time is nan"),
        ('{"source": "v", "gesture": "zoom_in"}', "line 1: needs"),
        ("[" * 10**5, "not valid JSON"),
        ("source,gesture,time\na/v.mp4,zoom_in,1\nb/v.mp4,zoom_in,1", "both stand for"),
    ],
    ids=range(5),
)
def test_faulty_events(tmp_path, text, cause):
    with pytest.raises(HandspanError, match=cause):
        read_detections(written(tmp_path, text))


@pytest.mark.parametrize(("name", "gestures"), [("Annot_TestList.txt", 1101), ("vallistall.txt", 1097)])
def test_the_official_lists(data, name, gestures):
    videos = read_annotations(data / "ipn/annotations" / name)
    assert len(videos) == 52
    assert sum(segment.gesture != "no_gesture" for segments in videos.values() for segment in segments) == gestures


def test_the_folds_share_no_subject(data):
    fit, validation = (read_recordings(data / "ipn", fold) for fold in ("fit", "validation"))
    assert not {video.subject for video in fit} & {video.subject for video in validation}
    assert (len(fit), len(validation), sum(video.drifts for video in fit + validation)) == (120, 28, 23)
