"""Teaching gestures from videos, landmark files or any frames."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_FRAME_SIZE, Device
from handspan.gestures.event_decoders import event_decoders
from handspan.gestures.features import STEPS_PER_SECOND, in_view
from handspan.gestures.few_shot import EXAMPLE_FPS, Lesson, looks_static
from handspan.gestures.model import GestureModel
from handspan.gestures.taught import MAX_EXAMPLES, MAX_SECONDS, Taught, checked_name
from handspan.gestures.trunk import NO_HAND
from handspan.media.source import Source, frames, is_photo, source_name
from handspan.tracking.tracker import Tracker

_LEAST_SECONDS, _BRIDGE_SECONDS = 0.4, 0.35
_RIVAL_SHARE = 0.4


@dataclass(frozen=True)
class Outcome:
    """What teaching made of a gesture."""

    name: str
    examples: int
    static: bool
    too_like: tuple[str, ...]
    """Built-in or taught gestures that it will be confused with."""


def teach(
    name: str,
    examples: Sequence[Source],
    file: str | os.PathLike[str],
    *,
    static: bool | None = None,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    device: Device = "auto",
) -> Outcome:
    """Add a gesture, or more examples of one, to `file`. Each example shows it once.

    `static` says whether it is a held pose or a movement; by default the examples show which.
    """
    name, taught = checked_name(name), open_taught(Path(file))
    if isinstance(examples, str | os.PathLike) or not 0 < len(examples) <= MAX_EXAMPLES:
        raise HandspanError(f"{name}: needs a list of 1 to {MAX_EXAMPLES} examples; about five is right")
    read = []
    for source in examples:
        if isinstance(source, int) or is_photo(source):
            raise HandspanError(f"{source}: an example is a video or a landmark file; `handspan live` records them")
        with closing(Tracker(device=device, lazy=True).follow(frames(source, fps=fps, size=size))) as stream:
            read.append(example_of(stream, mirrored, source_name(source)))
    taught, outcome = with_examples(taught, name, read, static)
    taught.save(Path(file))
    return outcome


def forget(name: str, file: str | os.PathLike[str]) -> None:
    """Remove a gesture from `file`."""
    taught = Taught.load(Path(file))
    if not (lesson := taught.find(name)):
        raise HandspanError(f"{file}: has no gesture named {name!r} (it has: {', '.join(taught.names) or 'none'})")
    Taught.of([other for other in taught.lessons if other is not lesson]).save(Path(file))


def open_taught(file: Path) -> Taught:
    """The gestures in `file`, or none if it is yet to be made."""
    return Taught.load(file) if os.path.lexists(file) else Taught.of([])


def with_examples(taught: Taught, name: str, examples: list[Array], static: bool | None) -> tuple[Taught, Outcome]:
    earlier = taught.find(name)
    name = earlier.name if earlier else checked_name(name)
    examples = list({poses.tobytes(): poses for poses in [*(earlier.examples if earlier else ()), *examples]}.values())
    if static is None:
        static = earlier.static if earlier else looks_static(examples)
    taught, like = taught.with_lesson(Lesson(name, examples, static, _rivals(examples)))
    return taught, Outcome(name, len(examples), static, tuple(like))


def example_of(stream: Iterable[Frame], mirrored: bool, name: str) -> Array:
    """The poses, as a `Lesson` has them, of the hand that is highest in some tracked frames."""
    tracks: dict[int, dict[float, Array]] = {}
    for frame in stream:
        for hand in frame.hands:
            tracks.setdefault(hand.id, {})[frame.time] = in_view(hand.points, frame.size)
        if tracks and frame.time - min(next(iter(track)) for track in tracks.values()) > MAX_SECONDS:
            raise HandspanError(f"{name}: is over the limit of {MAX_SECONDS} s; an example shows the gesture once")
    longest = max(map(len, tracks.values()), default=0)
    lasting = [track for track in tracks.values() if 2 * len(track) >= longest]
    # The other hand usually rests lower down.
    track = min(lasting, key=lambda track: np.mean([pose[:, 1] for pose in track.values()]), default={0.0: NO_HAND})
    times, poses = np.array(list(track)), np.array(list(track.values()))
    wanted = np.arange(times[0], times[-1] + 1e-6, 1 / EXAMPLE_FPS)
    even = np.array([np.interp(wanted, times, column) for column in poses.reshape(-1, 63).T], np.float32).T.reshape(
        -1, 21, 3
    )
    after = np.searchsorted(times, wanted - 1e-6).clip(0, len(times) - 1)
    lost = (times[after] - times[(after - 1).clip(0)] > _BRIDGE_SECONDS) & (times[after] - wanted > 1e-6)
    even[lost] = np.nan
    if (
        len(even) < _LEAST_SECONDS * EXAMPLE_FPS
        or lost.mean() > 0.4
        or not np.nanmedian(lengths(even[:, 9] - even[:, 0]))
    ):
        raise HandspanError(f"{name}: shows no hand steadily for {_LEAST_SECONDS} s or more")
    return even * np.array([-1 if mirrored else 1, 1, 1], np.float32)


def _rivals(examples: Sequence[Array]) -> tuple[str, ...]:
    new_decoder, fired = event_decoders(GestureModel.load(), None), Counter[str]()
    for poses in examples:
        decoder, steps = new_decoder(True), [*poses[:: EXAMPLE_FPS // STEPS_PER_SECOND], *[NO_HAND] * 4]
        fired.update(
            {d.gesture for step, pose in enumerate(steps) for d in decoder.step(pose, step / STEPS_PER_SECOND)}
        )
    return tuple(sorted(name for name, count in fired.items() if count >= _RIVAL_SHARE * len(examples)))
