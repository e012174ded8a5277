"""Pairing colour frames with aligned depth frames."""

import os
import re
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.media.depth_files import holds_one_frame
from handspan.media.depth_source import DepthSource, depth_files, depth_frames, is_recording
from handspan.media.images import images_in, is_animation
from handspan.media.realsense import LIVE
from handspan.media.source import Source, is_live, is_photo, source_name

KIND = re.compile(r"[_. -]*(?<![a-z])(?:aligned_depth_to_color|depths?|rgb|colou?r)(?![a-z])[_. -]*", re.IGNORECASE)


def without_kind(text: str) -> str:
    """A name without the words, such as `rgb` and `depth`, that say which half of a frame a file is."""
    return KIND.sub("_", text).strip("_")


class AlignedDepth:
    """The depth that belongs to each of some colour sources.

    Image files pair with depth files by name. A video, or a file of several depth frames, pairs in order, and the
    counts must then agree.
    """

    def __init__(self, sources: Sequence[Source], depth: DepthSource, scale: float | None) -> None:
        self._depth, self._scale, self._name = depth, scale, source_name(depth)
        self._by_name: dict[Path, Path] | None = None
        self._positions: dict[Path, int] = {}
        if depth == LIVE or any(map(is_live, sources)):
            raise HandspanError(f"{self._name}: a live source drops frames, so it cannot be paired")
        self.files = depth_files(depth)
        images = [_image_files(source) for source in sources]
        paths = [path for each in images for path in each]
        stacked = is_recording(depth) or not all(map(holds_one_frame, self.files))
        if not all(images):
            if len(sources) > 1:
                raise HandspanError(
                    f"{self._name}: can be the depth of one video, but {len(sources)} sources were given"
                )
            _check_no_gap(self.files)
        elif stacked:
            self._pair_in_order(paths)
        elif len(paths) == len(self.files) == 1 and not os.path.isdir(self._name):  # noqa: PTH112
            self._by_name = {paths[0]: self.files[0]}
        else:
            self._by_name = self._matched(paths)
        self._unread = enumerate(self._frames(depth))

    def attach(self, source: Source, stream: Generator[Frame]) -> Generator[Frame]:
        """`stream`, which holds the frames of `source`, with each one's `depth` set."""
        name = source_name(source)
        with closing(stream), closing(self._depth_of(source)) as depths:
            for frame in stream:
                if (measured := next(depths, None)) is None:
                    raise HandspanError(f"{name}: has more frames than its depth")
                frame.depth = measured.depth
                yield frame
            if next(depths, None) is not None:
                raise HandspanError(f"{name}: has fewer frames than its depth, so the pairs may be shifted")

    def _depth_of(self, source: Source) -> Generator[Frame]:
        images = _image_files(source)
        if self._by_name is not None:
            if missing := [path for path in images if path not in self._by_name]:
                raise HandspanError(f"{missing[0]}: no depth file in {self._name} has its name")
            yield from self._frames([self._by_name[path] for path in images])
        elif images:
            # By position, so that an image which cannot be read shifts no later pair.
            for path in images:
                yield from islice((frame for at, frame in self._unread if at == self._positions[path]), 1)
        else:
            yield from self._frames(self._depth)

    def _frames(self, depth: DepthSource) -> Iterator[Frame]:
        with closing(depth_frames(depth, None, None, self._scale)) as frames:
            yield from frames

    def _pair_in_order(self, images: list[Path]) -> None:
        self._positions = {path: position for position, path in enumerate(images)}
        if not (count := sum(1 for _ in self._frames(self._depth))) == len(images) == len(self._positions):
            raise HandspanError(
                f"{self._name}: has {count} frames for {len(self._positions)} images, and no names to pair them by"
            )

    def _matched(self, images: list[Path]) -> dict[Path, Path]:
        for key in (_frame_name, _frame_numbers):
            if {*map(key, images)} & {*map(key, self.files)} - {()}:
                depths, colours = _unique(self.files, key), _unique(images, key)
                return {path: depths[name] for name, path in colours.items() if name in depths}
        raise HandspanError(
            f"{self._name}: none of its files is named like an image ({self.files[0].name}, {images[0].name}); "
            "give the two files of a frame one name or number"
        )


def _image_files(source: Source) -> list[Path]:
    """One for each frame; none for a source whose frames have no names."""
    if isinstance(source, int):
        return []
    if isinstance(source, str | os.PathLike) and not os.path.isdir(source):  # noqa: PTH112
        return [Path(source)] * is_photo(source)
    paths = images_in(Path(source)) if isinstance(source, str | os.PathLike) else list(map(Path, source))
    return [] if any(map(is_animation, paths)) else paths


def _frame_name(path: Path) -> str:
    return re.sub(r"(?<![\d.])0+(?=\d)", "", without_kind(path.stem).casefold())


def _frame_numbers(path: Path) -> tuple[float, ...]:
    return tuple(float(number) if "." in number else int(number) for number in re.findall(r"\d+(?:\.\d+)?", path.stem))


def _unique(paths: list[Path], key: Callable[[Path], Hashable]) -> dict[Hashable, Path]:
    found: dict[Hashable, Path] = {}
    for path in paths:
        if (name := key(path)) != () and (other := found.setdefault(name, path)) != path:
            raise HandspanError(f"{other} and {path}: are named as one frame, so their pairs are ambiguous")
    return found


def _check_no_gap(files: list[Path]) -> None:
    """A missing file among a video's numbered depth frames would shift every later pair."""
    numbered = [(numbers[-1], path) for path in files if (numbers := _frame_numbers(path))]
    steps = [(after - before, path) for (before, _), (after, path) in pairwise(numbered)]
    if steps and median(step for step, _ in steps) < 2 and min(step for step, _ in steps) == 1:
        for step, path in steps:
            if step > 1:
                raise HandspanError(f"{path}: the depth file before it is missing, which would shift the pairs")
