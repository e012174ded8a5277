"""Teaching gestures from videos, photos, landmark files or any frames."""

import os
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.files import locked
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_FRAME_SIZE, Device, Side
from handspan.core.vocabulary import NO_GESTURE
from handspan.gestures.event_decoders import event_decoders
from handspan.gestures.examples import MAX_SECONDS, hands_of
from handspan.gestures.examples import example_of as example_of
from handspan.gestures.features import STEPS_PER_SECOND
from handspan.gestures.few_shot import STRIDE, TaughtGesture, looks_static
from handspan.gestures.model import GestureModel
from handspan.gestures.taught import MAX_EXAMPLES, MAX_NEGATIVE_SECONDS, MAX_NEGATIVES, Taught, checked_name
from handspan.gestures.trunk import NO_HAND
from handspan.media.source import Source, frames, is_live, is_photo, separate_photos, source_name
from handspan.tracking.streams import track
from handspan.tracking.tracker import Tracker

_RIVAL_SHARE = 0.4


@dataclass(frozen=True)
class Outcome:
    """What teaching made of a gesture."""

    name: str
    examples: int
    static: bool
    too_like: tuple[str, ...]
    """Built-in or taught gestures that it will be confused with."""
    hands: int = 1


def teach(
    name: str,
    examples: Sequence[Source],
    file: str | os.PathLike[str],
    *,
    static: bool | None = None,
    hands: int | None = None,
    side: Side | None = None,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    device: Device = "auto",
) -> Outcome:
    """Add a gesture, or more examples of one, to a file for `Recognizer(taught=)`.

    Args:
        name: What its events are called. Under `"no_gesture"`, the examples show what must set off no taught gesture.
        examples: About five videos or landmark files, each of which shows it once; or photos of a held pose.
        file: Made if it does not exist. Several programs may teach into it at once.
        static: Whether it is a held pose or a movement. By default the examples show which.
        hands: Whether one hand makes it or two. By default the examples show which.
        side: Learn from the person's `"left"` or `"right"` hand only, in place of the more active one.
        mirrored: The examples are mirror images.
        fps: As for `frames`, and so is `size`.
        device: As for `Tracker`.

    Returns:
        Its `name`, its number of `examples`, `static`, `hands`, and the gestures that it is `too_like`.

    Example:
        >>> handspan.teach("wave", ["wave1.mp4", "wave2.mp4", "wave3.mp4"], "my.gestures")
        >>> handspan.teach("no_gesture", ["typing.mp4"], "my.gestures")
    """
    path, negative = Path(file), _is_negative(name)
    name, most = (NO_GESTURE, MAX_NEGATIVES) if negative else (checked_name(name), MAX_EXAMPLES)
    sources = [] if isinstance(examples, str | os.PathLike) else [s for e in examples for s in separate_photos(e, fps)]
    if not 0 < len(sources) <= most:
        raise HandspanError(f"{name}: needs a list of 1 to {most} examples; about five is right")
    if hands not in (None, 1, 2) or (side and hands == 2):
        raise HandspanError(f"hands: must be 1{' with a side' if side else ' or 2'}, not {hands}")
    for source in sources:
        if is_live(source):
            raise HandspanError(f"{source_name(source)}: an example is a file; `handspan live` records from a camera")
        if static is False and is_photo(source):
            raise HandspanError(f"{source_name(source)}: is a photo, which cannot show a moving gesture")
    # Refuse a wrong file before the slow part.
    open_taught(path)
    read = []
    for source in sources:
        with closing(with_landmarks(source, side, mirrored, fps, size, device)) as stream:
            wanted, seconds = (hands or 2, MAX_NEGATIVE_SECONDS) if negative else (hands, MAX_SECONDS)
            read.append(example_of(stream, mirrored, source_name(source), 1 if side else wanted, seconds))
        if hands == 2 and len(hands_of(read[-1])) < 2:
            raise HandspanError(f"{source_name(source)}: shows no second hand")
    with locked(path):
        taught, outcome = with_examples(open_taught(path), name, read, static)
        taught.save(path)
    return outcome


def forget(name: str, file: str | os.PathLike[str]) -> None:
    """Remove a gesture from a file of taught gestures.

    Args:
        name: In any letter case. `"no_gesture"` removes the examples of what is no gesture.
        file: From `teach`.

    Example:
        >>> handspan.forget("wave", "my.gestures")
    """
    with locked(Path(file)):
        taught = Taught.load(Path(file))
        if _is_negative(name):
            taught = Taught.of(taught.lessons)
        elif lesson := taught.find(name):
            taught = taught.without(lesson)
        else:
            raise HandspanError(f"{file}: has no gesture named {name!r} (it has: {', '.join(taught.names) or 'none'})")
        taught.save(Path(file))


def with_landmarks(
    source: Source,
    side: Side | None = None,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    device: Device = "auto",
) -> Generator[Frame]:
    """A file's frames with their hands, which for a video are not fitted in 3D."""
    if is_photo(source):
        return track(source, side=side, mirrored=mirrored, device=device)
    tracker = Tracker(side=side, mirrored=mirrored, device=device, lazy=True)
    return tracker.follow(frames(source, fps=fps, size=size), name=source_name(source))


def open_taught(file: Path) -> Taught:
    """The gestures in `file`, or none if it is yet to be made."""
    return Taught.load(file) if os.path.lexists(file) else Taught.of([])


def with_examples(taught: Taught, name: str, examples: list[Array], static: bool | None) -> tuple[Taught, Outcome]:
    """`taught` with more examples, as `example_of` gives them, of a gesture or of `NO_GESTURE`."""
    if _is_negative(name):
        negatives = _distinct([*taught.negatives, *examples])
        return Taught.of(taught.lessons, taught.embedding, negatives), Outcome(NO_GESTURE, len(negatives), False, ())
    earlier = taught.find(name)
    name = earlier.name if earlier else checked_name(name)
    examples = _distinct([*(earlier.examples if earlier else ()), *examples])
    if static is None:
        static = earlier.static if earlier else looks_static(examples)
    lesson = TaughtGesture(name, examples, static, _rivals(examples))
    taught, like = taught.with_lesson(lesson)
    return taught, Outcome(name, len(examples), static, tuple(like), len(lesson.parts))


def _is_negative(name: str) -> bool:
    return name.strip().casefold() == NO_GESTURE


def _distinct(examples: Sequence[Array]) -> list[Array]:
    return list({poses.tobytes(): poses for poses in examples}.values())


def _rivals(examples: Sequence[Array]) -> tuple[str, ...]:
    new_decoder, fired = event_decoders(GestureModel.load(), None), Counter[str]()
    for example in examples:
        names = set()
        for poses in hands_of(example):
            decoder, steps = new_decoder(True), [*poses[::STRIDE], *[NO_HAND] * 4]
            names |= {d.gesture for step, pose in enumerate(steps) for d in decoder.step(pose, step / STEPS_PER_SECOND)}
        fired.update(names)
    return tuple(sorted(name for name, count in fired.items() if count >= _RIVAL_SHARE * len(examples)))
