"""One input to one result."""

from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_HANDS, Side
from handspan.core.vocabulary import DEFAULT_SENSITIVITY
from handspan.gestures.model import GestureModel
from handspan.gestures.taught import Taught
from handspan.media.source import check_fps, frames

if TYPE_CHECKING:
    from handspan.depth.tracker import DepthTracker

Task = Literal["gestures", "track", "depth"]
# Those that give one file for each input.
FORMATS = {
    "gestures": ("jsonl", "json", "csv"),
    "track": ("jsonl", "json", "csv", "npz", "glb", "landmarks"),
    "depth": ("jsonl", "json", "csv", "npz", "glb"),
}


@dataclass(frozen=True)
class Settings:
    """Everything that a result depends on, beside its input."""

    task: Task
    format: str = "jsonl"
    hands: int = DEFAULT_HANDS
    mirrored: bool = False
    fps: float | None = None
    intrinsics: Camera | None = None
    hand_size: float | None = None
    depth_scale: float | None = None
    side: Side | None = None
    model: Path | None = None
    taught: Path | None = None
    only_taught: bool = False
    gestures: str | None = None
    zone: tuple[float, ...] | None = None
    sensitivity: float = DEFAULT_SENSITIVITY
    wake: str | None = None
    raw: bool = False

    @property
    def suffix(self) -> str:
        return ".npz" if self.format == "landmarks" else f".{self.format}"


@dataclass(frozen=True)
class Job:
    settings: Settings
    name: str
    """The input's path within its folder, which is its results' `source`."""
    source: Path
    output: Path


def check(settings: Settings) -> None:
    """Refuse bad settings once, and not once for every file."""
    if settings.format not in FORMATS[settings.task]:
        raise HandspanError(f"format: for {settings.task}, must be one of {', '.join(FORMATS[settings.task])}")
    check_fps(settings.fps)
    if settings.task == "gestures":
        from handspan.gestures.recognizer import Recognizer

        Recognizer(**_recognizer_options(settings))
    elif settings.task == "track":
        from handspan.tracking.tracker import Tracker

        Tracker(camera=settings.intrinsics, hand_size=settings.hand_size)
    elif settings.model:
        _depth_tracker(settings)


def run_job(job: Job) -> str | None:
    """What went wrong, if anything did; then nothing is written."""
    try:
        job.output.parent.mkdir(parents=True, exist_ok=True)
        if job.settings.task == "gestures":
            _recognise(job)
        elif job.settings.format == "landmarks":
            _extract(job)
        else:
            _track(job)
    except HandspanError as error:
        return str(error)
    except (OSError, MemoryError) as error:
        return f"{job.source}: failed ({error or 'out of memory'})"
    return None


def _recognise(job: Job) -> None:
    from handspan.export.records import record, writing_records
    from handspan.gestures.streams import recognize

    events = recognize(job.source, ends=True, fps=job.settings.fps, **_recognizer_options(job.settings))
    with writing_records(job.output, pointers=False) as add, closing(events):
        for event in events:
            add(record(event) | {"source": job.name})


def _extract(job: Job) -> None:
    from handspan.export.landmarks import write_landmarks
    from handspan.tracking.tracker import Tracker

    s = job.settings
    tracker = Tracker(hands=s.hands, side=s.side, mirrored=s.mirrored, lazy=True)
    with closing(tracker.follow(frames(job.source, fps=s.fps))) as stream:
        write_landmarks(job.output, stream, s.mirrored)


def _track(job: Job) -> None:
    from handspan.depth.streams import follow_depth
    from handspan.export.tracks import writing_tracks
    from handspan.tracking.streams import track

    s = job.settings
    if s.task == "track":
        stream = track(
            job.source,
            hands=s.hands,
            side=s.side,
            mirrored=s.mirrored,
            fps=s.fps,
            camera=s.intrinsics,
            hand_size=s.hand_size,
        )
    else:
        stream = follow_depth(_depth_tracker(s), job.source, s.intrinsics, s.fps, s.depth_scale)
    # Only meshes ask whether there is one frame, and they are not among the formats.
    with writing_tracks(job.output, sources=1, one_frame=False, forearm=False, raw=s.raw) as add, closing(stream):
        for frame in stream:
            add(job.name, frame)


@lru_cache(maxsize=1)
def _recognizer_options(settings: Settings) -> dict[str, Any]:
    names = "gestures", "zone", "sensitivity", "wake", "hands", "side", "mirrored", "only_taught"
    taught = Taught.load(settings.taught) if settings.taught else None
    return {name: getattr(settings, name) for name in names} | {
        "model": GestureModel.load(settings.model),
        "taught": taught,
    }


@lru_cache(maxsize=1)
def _depth_tracker(settings: Settings) -> "DepthTracker":
    from handspan.depth.tracker import DepthTracker

    return DepthTracker(hands=settings.hands, mirrored=settings.mirrored, side=settings.side, weights=settings.model)
