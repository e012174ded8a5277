"""`handspan teach`."""

from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import complain, printable, say, say_table
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_FRAME_SIZE


def teach(
    output: Annotated[Path, typer.Option("--output", "-o", help="The file of gestures to make or add to.")],
    name: Annotated[str | None, typer.Argument(help="What its events are called.")] = None,
    examples: Annotated[
        list[str] | None, typer.Argument(help="About five videos or landmark files, each of which shows it once.")
    ] = None,
    static: Annotated[
        bool | None, typer.Option("--static/--moving", help="A held pose or a movement; by default, as it looks.")
    ] = None,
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
    if name is None and (static is not None or mirrored or fps is not None):
        raise HandspanError("teach: --static, --moving, --mirrored and --fps describe examples, and none were given")
    if name is not None:
        outcome = teaching.teach(
            name,
            examples or [],
            output,
            static=static,
            mirrored=mirrored,
            fps=fps,
            size=options.parse_size(size),
            device=device,
        )
        say(f"{outcome.name}: {_kind(outcome.static)}, from {outcome.examples} example{'s' * (outcome.examples > 1)}")
        if outcome.too_like:
            complain(f"{outcome.name}: is too like {' and '.join(outcome.too_like)}, and will be confused with it")
    if remove is not None:
        teaching.forget(remove, output)
    if show:
        rows = [
            [printable(each.name), _kind(each.static), str(len(each.examples))] for each in Taught.load(output).lessons
        ]
        say_table([["gesture", "kind", "examples"], *rows])


def _kind(static: bool) -> str:
    return "static" if static else "moving"
