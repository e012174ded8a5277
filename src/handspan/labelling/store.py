"""A folder's frames and their label files, which share one camera and one depth scale."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.files import made, replacing
from handspan.datasets.labels import FOLDER, Labels, read_labels, write_labels
from handspan.labelling.folder import find_pairs
from handspan.labelling.recalibration import with_camera, with_depth_scale
from handspan.labelling.view import View

_SKIPPED, _NAMES_SHOWN = "skipped.txt", 3


class LabelStore:
    """A `camera` or `depth_scale` that is given holds for every frame. Otherwise that of the latest labels does."""

    def __init__(self, folder: Path, output: Path | None, camera: Camera | None, depth_scale: float | None) -> None:
        self._output = (output or folder / FOLDER).resolve()
        self.pairs, left_out = find_pairs(folder, lambda name: self._path(name).exists())
        self.done = {index for index, pair in enumerate(self.pairs) if self._path(pair.name).exists()}
        self.skipped = self._read_skipped()
        self.notes = [_left_out_note(reason, paths) for reason, paths in left_out.items()]
        """What the user should know about the folder."""
        has_depth = any(pair.depth for pair in self.pairs)
        if depth_scale is not None and not has_depth:
            raise HandspanError(f"{folder}: holds no depth for --depth-scale to apply to")
        self.camera, self.depth_scale = camera, depth_scale
        self._recalibrate()
        self._adopt_calibration()
        if has_depth and not self.camera:
            raise HandspanError(f"{folder}: has depth, which needs the camera's --intrinsics fx,fy,cx,cy")

    def read(self, index: int) -> Labels | None:
        path = self._path(self.pairs[index].name)
        return read_labels(path) if path.exists() else None

    def write(self, index: int, labels: Labels) -> None:
        """`labels` get the paths of the frame's images."""
        pair = self.pairs[index]
        path = self._path(pair.name)
        color, depth = (
            Path(os.path.relpath(image, path.parent)).as_posix() if image else None
            for image in (pair.color, pair.depth)
        )
        write_labels(path, msgspec.structs.replace(labels, color=color, depth=depth))
        self.done.add(index)

    def remove(self, index: int) -> None:
        path = self._path(self.pairs[index].name)
        with error_context(path, "cannot be removed"):
            path.unlink(missing_ok=True)
        self.done.discard(index)

    def skip(self, index: int) -> None:
        skipped = (self.skipped | {index}) - self.done
        with replacing(made(self._output) / _SKIPPED) as temporary:
            temporary.write_bytes(b"\n".join(os.fsencode(self.pairs[each].name) for each in sorted(skipped)))
        self.skipped = skipped

    def next_unlabelled(self, after: int) -> int | None:
        """Past the last frame comes the first. Skipped frames come when there are no others."""
        order = [*range(after + 1, len(self.pairs)), *range(after + 1)]
        return min((index for index in order if index not in self.done), key=self.skipped.__contains__, default=None)

    def _path(self, name: str) -> Path:
        return self._output / f"{name}.json"

    def _read_skipped(self) -> set[int]:
        path = self._output / _SKIPPED
        with error_context(path, "cannot be read"):
            names = set(path.read_bytes().splitlines() if path.exists() else ())
        return {index for index, pair in enumerate(self.pairs) if os.fsencode(pair.name) in names}

    def _readable(self) -> Iterator[tuple[int, Labels]]:
        """The oldest first. A damaged file is reported when its frame is opened."""
        paths = {index: self._path(self.pairs[index].name) for index in self.done}
        for index in sorted(paths, key=lambda index: (paths[index].stat().st_mtime_ns, index)):
            try:
                yield index, read_labels(paths[index])
            except HandspanError:
                continue

    def _recalibrate(self) -> None:
        converted, options = 0, dict[str, None]()
        for index, stored in self._readable() if self.camera or self.depth_scale is not None else ():
            labels, depth = stored, self.pairs[index].depth
            if self.camera and (labels.camera != self.camera.values or "intrinsics" in labels.assumed):
                if not converted:
                    # Refuses intrinsics that cannot be this image's, before any file changes.
                    View.read(self.pairs[index], self.camera, labels.depth_scale)
                options[f"--intrinsics {_spelled(labels.camera)}"] = None
                labels = with_camera(labels, self.camera)
            if depth and self.depth_scale is not None and labels.depth_scale != self.depth_scale:
                options[f"--depth-scale {labels.depth_scale or 'unset'}"] = None
                labels = with_depth_scale(labels, self.depth_scale, depth)
            if labels is not stored:
                self.write(index, labels)
                converted += 1
        if converted:
            earlier = " and ".join(list(options)[:_NAMES_SHOWN])
            self.notes.append(f"converted the labels of {_count(converted, 'frame')} made with {earlier}")

    def _adopt_calibration(self) -> None:
        cameras, given_scale = set(), self.depth_scale
        for _, labels in self._readable():
            if "intrinsics" not in labels.assumed:
                self.camera = labels.intrinsics
                cameras.add(labels.camera)
            if labels.depth and given_scale is None:
                self.depth_scale = labels.depth_scale
        if self.camera and len(cameras) > 1:
            self.notes.append(
                f"the labels hold {len(cameras)} cameras; new frames get the latest, {_spelled(self.camera.values)}, "
                "and --intrinsics would convert them all to one"
            )


def _spelled(values: tuple[float, ...]) -> str:
    return ",".join(f"{value:.10g}" for value in values)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _left_out_note(reason: str, paths: list[Path]) -> str:
    names = ", ".join(path.as_posix() for path in paths[:_NAMES_SHOWN]) + ", ..." * (len(paths) > _NAMES_SHOWN)
    return f"left out {_count(len(paths), 'file')} as {reason}: {names}"
