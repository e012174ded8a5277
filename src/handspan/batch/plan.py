"""Which of a folder's files are inputs, and where each one's result goes."""

import os
from collections import Counter
from pathlib import Path

from handspan.batch.jobs import Job, Settings
from handspan.core.errors import HandspanError
from handspan.media.depth_files import SUFFIXES as DEPTH_SUFFIXES
from handspan.media.depth_source import RECORDING_SUFFIXES, depth_among
from handspan.media.folders import describe_left_out
from handspan.media.images import IMAGE_SUFFIXES, is_animation
from handspan.media.ordering import in_natural_order
from handspan.media.video_suffixes import VIDEO_SUFFIXES

MAX_INPUTS = 2_000_000
LEDGER = ".handspan-batch"


def plan(settings: Settings, folder: Path, output: Path) -> tuple[list[Job], str | None]:
    """The jobs, and a line on the files that are of other kinds. Hidden files and earlier results do not count.

    With a frame rate, the stills in each folder are one input.
    """
    if not os.path.isdir(folder):  # noqa: PTH112
        raise HandspanError(f"{folder}: is not a folder")
    root, results, sources, left_out = folder.resolve(), output.resolve(), [], list[Path]()
    if root == results:
        raise HandspanError(f"{output}: is the folder of inputs; results need one of their own")
    stills, streams = (
        (set(DEPTH_SUFFIXES), RECORDING_SUFFIXES)
        if settings.task == "depth"
        else (IMAGE_SUFFIXES, VIDEO_SUFFIXES | {".npz"})
    )
    takes_stills = settings.task != "gestures" and settings.format != "landmarks"

    def unreadable(error: OSError) -> None:
        # It then fails as an input, like any other that cannot be read.
        sources.append(Path(error.filename))

    for parent, folders, files in os.walk(root, onerror=unreadable):
        folders[:] = [name for name in folders if not (name.startswith(".") or Path(parent, name) == results)]
        if LEDGER in files and parent != str(root):
            folders.clear()
            continue
        paths = [Path(parent, name) for name in files if not name.startswith(".")]
        images = [path for path in paths if path.suffix.lower() in stills]
        if settings.task == "depth":
            images = depth_among(images)
        elif not (takes_stills or settings.fps):
            images = list(filter(is_animation, images))
        recordings = [path for path in paths if path.suffix.lower() in streams]
        sources += recordings + ([Path(parent)] if settings.fps and images else images)
        left_out += set(paths).difference(recordings, images)
        if len(sources) > MAX_INPUTS:
            raise HandspanError(f"{folder}: holds more than the limit of {MAX_INPUTS:,} inputs")
    if not sources:
        wanted = sorted(streams | stills if takes_stills else streams)
        raise HandspanError(f"{folder}: holds nothing for {settings.task} ({', '.join(wanted)})")
    names = {
        path: path.relative_to(root) if path != root else Path(root.name or "frames")
        for path in in_natural_order(sources)
    }
    taken = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    jobs = []
    for path, name in names.items():
        # Inputs that differ only in their suffix keep it.
        stem = name if taken[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("")
        jobs.append(Job(settings, name.as_posix(), path, results / f"{stem}{settings.suffix}"))
    uses = Counter([*names, *(job.output for job in jobs)])
    if clash := next((job for job in jobs if uses[job.output] > 1), None):
        raise HandspanError(f"{clash.output}: would be the result of {clash.name}, and is also another input or result")
    return jobs, describe_left_out(folder, sorted(left_out))
