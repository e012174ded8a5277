"""`handspan teach`."""

from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import check_output, complain, printable, say, say_table
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_FRAME_SIZE
from handspan.core.vocabulary import NO_GESTURE


def teach(
    output: Annotated[Path, typer.Option("--output", "-o", help="The file of gestures to make or add to.")],
    name: Annotated[
        str | None, typer.Argument(help="What its events are called; no_gesture for what must set off none.")
    ] = None,
    examples: Annotated[
        list[str] | None,
        typer.Argument(help="About five videos or landmark files that each show it once, or photos of a pose."),
    ] = None,
    static: Annotated[
        bool | None, typer.Option("--static/--moving", help="A held pose or a movement; by default, as it looks.")
    ] = None,
    hands: Annotated[int | None, typer.Option(min=1, max=2, help="How many make it; by default, as it looks.")] = None,
    side: options.OnlySide = None,
    show: Annotated[bool, typer.Option("--list", help="List the file's gestures.")] = False,
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Remove a gesture from the file.")] = None,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    size: options.Size = f"{DEFAULT_FRAME_SIZE[0]}x{DEFAULT_FRAME_SIZE[1]}",
    device: options.DeviceChoice = "auto",
) -> None:
    """Teach a new gesture from a few examples, for use with --taught."""
    from handspan.gestures import teaching
    from handspan.gestures.taught import Taught

    if (name is None) != (show or remove is not None):
        raise HandspanError("teach: give a name and its examples, or else --list or --remove NAME")
    negative = (name or "").strip().casefold() == NO_GESTURE
    given = {"--hands": hands, "--side": side, "--mirrored": mirrored, "--fps": fps is not None}
    given |= {"--size": options.parse_size(size) != DEFAULT_FRAME_SIZE, "--device": device != "auto"}
    uses: dict[str, tuple[object, object]] = {option: (value, name) for option, value in given.items()}
    uses["--static/--moving"] = static is not None, name and not negative
    options.refuse_unused(NO_GESTURE if negative else "--list or --remove", uses)
    if name is not None:
        check_output(output, *map(Path, examples or ()))
        outcome = teaching.teach(
            name,
            examples or [],
            output,
            static=static,
            hands=hands,
            side=side,
            mirrored=mirrored,
            fps=fps,
            size=options.parse_size(size),
            device=device,
        )
        kind = "" if negative else f"{_kind(outcome.static, outcome.hands)}, from "
        say(f"{outcome.name}: {kind}{outcome.examples} example{'s' * (outcome.examples > 1)}")
        if outcome.too_like:
            complain(f"{outcome.name}: is too like {' and '.join(outcome.too_like)}, and will be confused with it")
    if remove is not None:
        teaching.forget(remove, output)
    if show:
        taught = Taught.load(output)
        rows = [
            [printable(each.name), _kind(each.static, len(each.parts)), str(len(each.examples))]
            for each in taught.lessons
        ]
        rows += [[NO_GESTURE, "negative", str(len(taught.negatives))]] * bool(taught.negatives)
        say_table([["gesture", "kind", "examples"], *rows])


def _kind(static: bool, hands: int) -> str:
    return ("static" if static else "moving") + " with two hands" * (hands == 2)
