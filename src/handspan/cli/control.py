"""`handspan control`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import INTERRUPTED, complain, needing_extra, say, stop_requests
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS


def control(
    source: Annotated[str, typer.Argument(help="A camera index, or a video or landmark file to play.")] = "0",
    config: Annotated[Path | None, typer.Option(help="A TOML file that says what each gesture does.")] = None,
    show_config: Annotated[bool, typer.Option("--show-config", help="Print the default one.")] = False,
    taught: options.Taught = None,
    only_taught: options.OnlyTaught = False,
    hands: options.Hands = DEFAULT_HANDS,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    size: options.Size = f"{DEFAULT_FRAME_SIZE[0]}x{DEFAULT_FRAME_SIZE[1]}",
    model: options.Model = None,
    device: options.DeviceChoice = "auto",
) -> None:
    """Move the desktop's pointer, click, scroll and zoom by gesture. Open your fist twice to start; Esc stops."""
    from handspan.control.bindings import DEFAULT, read_bindings

    if show_config:
        say(DEFAULT.read_text(encoding="utf-8").rstrip())
        return
    from handspan.control.controller import Controller
    from handspan.control.session import drive, open_desktop
    from handspan.gestures.recognizer import Recognizer
    from handspan.media.source import frames, parse_sources

    recognizer = Recognizer(
        hands=hands, mirrored=mirrored, device=device, model=model, taught=taught, only_taught=only_taught
    )
    bindings = read_bindings(config, recognizer.gestures)
    stream = frames(parse_sources([source], fps)[0], fps=fps, size=options.parse_size(size), lazy=True)
    with needing_extra("control"), closing(open_desktop()) as desktop, stop_requests() as interrupted:
        controller = Controller(bindings, desktop, mirrored, complain)
        desktop.watch(bindings.stop, controller.stop)
        complain(f"make {bindings.arm} to start or pause; the {bindings.stop} key stops")
        drive(controller, recognizer, stream, interrupted)
    raise typer.Exit(INTERRUPTED * interrupted.is_set())
