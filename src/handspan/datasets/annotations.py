"""Lists of labelled segments, as IPN Hand and nvGesture write them and as users retype them."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

from handspan.core.errors import HandspanError
from handspan.core.text import read_text
from handspan.core.vocabulary import GESTURES, GROUPS, NO_GESTURE, Segment
from handspan.datasets.tables import number, rows

Warn = Callable[[str], None]
FRAME_RATE = 30
# Past this share of the rows, ends before starts are a misread column and not typing errors.
_MAX_BACKWARDS = 0.01
_MEDIA_SUFFIX = re.compile(r"\.(avi|gif|m4v|mkv|mov|mp4|mpe?g|npz|webm)$", re.IGNORECASE)
_RESTING = (NO_GESTURE, "non_gesture", "none", "d0x")
_NVGESTURE_LINE = re.compile(r"path:(\S+) .*\bcolor:\S+:(\d+):(\d+) .*label:(\S+)")
_IN_SECONDS = re.compile(r"(start|end)([_ ]time)?[_ (\[]+(s|secs?|seconds|ms)[)\]]?", re.IGNORECASE)
_COLUMNS = {
    "video": ("video", "path", "file", "source"),
    "label": ("label", "class", "gesture", "id"),
    "start": ("t_start", "start_frame", "frame_start", "first_frame", "start"),
    "end": ("t_end", "end_frame", "frame_end", "last_frame", "end"),
}


@dataclass(frozen=True)
class Classes:
    """A benchmark's class names in the order of their numbers, from 1, and other codes for them.

    With no names, any label is a class.
    """

    names: tuple[str, ...]
    codes: tuple[str, ...] = ()
    numbered: bool = True

    @property
    def gestures(self) -> list[str]:
        return [name for name in self.names if name != NO_GESTURE]

    def name_of(self, label: str) -> str | None:
        """The class that a name, code or number stands for."""
        key = re.sub(r"[\s-]+", "_", normalize("NFKC", label).strip().lower().removesuffix(".0"))
        if key in _RESTING:
            return NO_GESTURE
        if key in self.names or not self.names:
            return key or None
        if key.isdecimal() and self.numbered:
            return self.names[int(key) - 1] if len(key) < 9 and 1 <= int(key) <= len(self.names) else None
        return dict(zip(self.codes, self.names, strict=False)).get(key)

    def closed_over(self, videos: Mapping[str, Sequence[Segment]]) -> "Classes":
        """These classes or, if any label is one, those that `videos` use together with the built-in gestures."""
        used = sorted({segment.gesture for segments in videos.values() for segment in segments})
        built_in = [name for group in GROUPS.values() for name in group]
        return self if self.names else Classes(tuple(dict.fromkeys([NO_GESTURE, *built_in, *used])), numbered=False)


IPN_CLASSES = Classes((NO_GESTURE, *GESTURES), ("d0x", "b0a", "b0b", *(f"g{number:02}" for number in range(1, 12))))
NVGESTURE_CLASSES = Classes((*map(str, range(1, 26)), NO_GESTURE))
ANY_CLASSES = Classes(())
CLASSES = {"ipn": IPN_CLASSES, "nvgesture": NVGESTURE_CLASSES, "gestures": ANY_CLASSES}


def video_name(path: str) -> str:
    """What joins a list's row to a result: the file's name, without folders or suffix.

    nvGesture's files all have one name, and are known by their class and subject folders.
    """
    # macOS may spell a file's accents in another way than an editor does.
    path = normalize("NFKC", path)
    nvgesture = re.search(r"(class_\d+)[/\\](subject\d+_r\d+)", path)
    return (
        "/".join(nvgesture.groups())
        if nvgesture
        else _MEDIA_SUFFIX.sub("", re.split(r"[/\\]", path.strip().rstrip("/\\"))[-1])
    )


def read_annotations(
    path: Path, classes: Classes = IPN_CLASSES, fps: float = FRAME_RATE, warn: Warn = warnings.warn
) -> dict[str, list[Segment]]:
    """Each video's segments in order of time, from `video,label,id,t_start,t_end,frames` or `path class start end`.

    A rare row that ends before it starts, as one of SHREC 2021's does, is taken as its first frame. `warn` is told.
    """
    videos: dict[str, list[Segment]] = {}
    backwards = []
    for line, (video, label, start, end) in _records(path):
        if not (video and label):
            raise HandspanError(f"{path}, line {line}: has no {'class' if video else 'video'}")
        gesture = classes.name_of(label)
        if gesture is None:
            raise HandspanError(f"{path}, line {line}: unknown class {label!r}")
        first, last = _frame(start), _frame(end)
        if first is None or last is None or min(first, last) < 1:
            raise HandspanError(
                f"{path}, line {line}: {start!r} to {end!r} is not a range of frames counted from 1, in plain digits"
            )
        if last < first:
            backwards.append(f"{path}, line {line}: ends at frame {last}, before it starts at {first}")
        videos.setdefault(video_name(video), []).append(Segment(gesture, (first - 1) / fps, max(first, last) / fps))
    if not videos:
        raise HandspanError(f"{path}: holds no rows of `video,label,id,t_start,t_end,frames` or `path class start end`")
    if len(backwards) > _MAX_BACKWARDS * sum(map(len, videos.values())):
        raise HandspanError(backwards[0])
    for video, segments in videos.items():
        segments.sort(key=lambda segment: (segment.start, segment.end))
        if twice := [first for first, second in pairwise(segments) if first == second]:
            raise HandspanError(f"{path}: lists {video}'s segment at frame {round(twice[0].start * fps) + 1} twice")
    for fault in backwards:
        warn(f"{fault}; only its first frame is used")
    return videos


def _frame(cell: str) -> int | None:
    value = number(cell)
    # "1,000" may be one or a thousand.
    whole = value is not None and value.is_integer() and abs(value) < 2**31 and not cell.endswith(",000")
    return int(value or 0) if whole else None


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The video, label, start and end of each row, under any title and header."""
    columns: list[int] | None = None
    begun = False
    text = _NVGESTURE_LINE.sub(r"\1 \4 \2 \3", read_text(path)) if path.suffix.lower() == ".lst" else read_text(path)
    for line, cells in rows(path, text, words=4):
        if not begun and (unit := next(filter(_IN_SECONDS.fullmatch, cells), None)):
            raise HandspanError(f"{path}, line {line}: the column {unit!r} is a time, and labels count frames from 1")
        if named := _named_columns(cells):
            columns, begun = named, True
        elif begun or (len(cells) > 3 and number(cells[2]) is not None):
            begun = True
            places = columns or {4: [0, 1, 2, 3], 6: [0, 1, 3, 4]}.get(len(cells))
            if places is None or max(places) >= len(cells):
                raise HandspanError(f"{path}, line {line}: has {len(cells)} columns, not a video, class and frames")
            yield line, [cells[place] for place in places]


def _named_columns(cells: list[str]) -> list[int]:
    names = [cell.lower().replace(" ", "_") for cell in cells]
    places = [[names.index(name) for name in aliases if name in names] for aliases in _COLUMNS.values()]
    return [found[0] for found in places] if all(places) else []
