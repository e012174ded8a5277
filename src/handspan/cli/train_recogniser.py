"""`handspan train gestures` for handspan's own recogniser."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from handspan.cli.console import check_output, complain, needing_extra, printable, report_step, say
from handspan.cli.options import refuse_unused
from handspan.cli.train_gestures import recordings_in
from handspan.core.errors import HandspanError
from handspan.core.vocabulary import NO_GESTURE
from handspan.datasets.annotations import ANY_CLASSES
from handspan.datasets.ipn import IPN_LABELS, OWN_LABELS, Recording, label_file, read_labels
from handspan.gestures.model import GestureModel
from handspan.gestures.probabilities import IPN_HEADS
from handspan.gestures.recognizer import Recognizer
from handspan.training.gestures import own_classes, validation

_STEPS, _FINE_TUNING_STEPS = 7000, 1000
_MEMBERS, _OWN_MEMBERS, _OWN_HOLD_OUT = 4, 2, 0.2


@dataclass(frozen=True)
class Settings:
    """The command's options; `None` stands for a default that depends on the folder."""

    fold: str | None
    steps: int | None
    members: int | None
    hold_out: float | None
    held: str | None
    start: Path | None
    from_scratch: bool
    mirrored: bool
    fps: float | None
    seed: int
    workers: int


def train_recogniser(folder: Path, output: Path, settings: Settings) -> None:
    own = label_file(folder).name == OWN_LABELS
    given = {"--held": settings.held is not None, "--mirrored": settings.mirrored, "--fps": settings.fps is not None}
    refuse_unused(f"a folder with {IPN_LABELS}", {name: (value, own) for name, value in given.items()})
    if settings.start and settings.from_scratch:
        raise HandspanError("--start and --from-scratch: give only one")
    labels = read_labels(folder, settings.fold, fps=1, warn=complain) if own else {}
    check_output(output, settings.start, *folder.glob("*.csv"), *own_classes.labelled_files(folder, labels).values())
    start = GestureModel.load(settings.start) if settings.start or (own and not settings.from_scratch) else None
    recordings = [] if own else recordings_in(folder, settings.fold, output)
    with needing_extra("train"):
        from handspan.training.gestures.recipe import train_gestures

    heads = IPN_HEADS
    if own:
        recordings = own_classes.read_own(folder, labels, settings.mirrored, settings.fps, complain)
        named = [name for label in (settings.held or "").split(",") if (name := ANY_CLASSES.name_of(label))]
        heads = own_classes.heads_for(recordings, None if settings.held is None else named)
        complain(f"held: {', '.join(heads.held) or 'none'}; movements: {', '.join(heads.actions) or 'none'}")
    share = own * _OWN_HOLD_OUT if settings.hold_out is None else settings.hold_out
    used, held_out = validation.split(recordings, share, settings.seed)
    complain(f"training on {len(used)} videos of {len({video.subject for video in used})} subjects")
    if share and not held_out:
        complain("there are too few videos to hold any out, so there will be no score")
    members = settings.members or (_OWN_MEMBERS if own else _MEMBERS)
    steps = settings.steps or (_FINE_TUNING_STEPS if start else _STEPS)
    train_gestures(
        own_classes.for_training(used) if own else used,
        output,
        heads=heads,
        start=start,
        members=members,
        steps=steps,
        seed=settings.seed,
        workers=settings.workers,
        report=partial(_report_member, members, steps),
    )
    if held_out:
        _say_score(GestureModel.load(output), held_out)


def _report_member(members: int, steps: int, member: int, done: int, loss: float) -> None:
    report_step(f"network {member + 1} of {members}", steps, done, loss)


def _say_score(model: GestureModel, videos: list[Recording]) -> None:
    say(f"held out: {printable(', '.join(video.name for video in videos))}")
    if known := {video.name for video in videos}.intersection(model.training_videos):
        complain(f"the starting model was trained on {len(known)} of them, so the score is too high")
    true = sum(segment.gesture != NO_GESTURE for video in videos for segment in video.segments)
    found, wrong = validation.tally(Recognizer(model=model), videos)
    shares = f" ({found / true:.1%}), and {wrong} wrong events ({wrong / true:.2f} for each)" if true else ""
    say(f"found {found} of {true} gestures{shares or f', and {wrong} wrong events'}")
