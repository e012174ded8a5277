"""`handspan control`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import gesture_options, options
from handspan.cli.console import INTERRUPTED, complain, needing_extra, say, stop_requests
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS
from handspan.core.vocabulary import DEFAULT_SENSITIVITY


def control(
    source: Annotated[str, typer.Argument(help="A camera index, or a video or landmark file to play.")] = "0",
    config: Annotated[Path | None, typer.Option(help="A TOML file that says what each gesture does.")] = None,
    show_config: Annotated[bool, typer.Option("--show-config", help="Print the default one for --gestures.")] = False,
    taught: options.Taught = None,
    only_taught: options.OnlyTaught = False,
    gestures: gesture_options.Gestures = None,
    zone: gesture_options.Zone = None,
    sensitivity: gesture_options.Sensitivity = DEFAULT_SENSITIVITY,
    wake: gesture_options.Wake = None,
    hands: options.Hands = DEFAULT_HANDS,
    side: options.OnlySide = None,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    size: options.Size = f"{DEFAULT_FRAME_SIZE[0]}x{DEFAULT_FRAME_SIZE[1]}",
    model: options.Model = None,
    device: options.DeviceChoice = "auto",
) -> None:
    """Move the desktop's pointer, click, scroll and zoom by gesture. Open your fist twice to start; Esc stops."""
    from handspan.control.bindings import default_config, read_bindings
    from handspan.control.controller import Controller
    from handspan.control.session import drive, open_desktop
    from handspan.gestures.model import GestureModel
    from handspan.gestures.recognizer import Recognizer
    from handspan.gestures.selection import Vocabulary
    from handspan.gestures.taught import Taught
    from handspan.media.source import frames, parse_sources

    network, lessons = GestureModel.load(model), Taught.load(taught) if taught else None
    vocabulary = Vocabulary.of(network, lessons, only_taught)
    chosen = vocabulary.choose(gestures)
    if show_config:
        say(default_config(chosen))
        return
    arm = None if wake is None else vocabulary.named(wake, "wake")
    bindings = read_bindings(config, chosen, vocabulary.names, arm)
    bound = [name for name in bindings.actions if name in (vocabulary.names if gestures is None else chosen)]
    if not bound and gestures is not None:
        raise HandspanError(f"gestures: none of {gestures} has an action; bind them in a file for --config")
    recognizer = Recognizer(
        gestures=[bindings.arm, *bound],
        zone=gesture_options.parse_zone(zone),
        sensitivity=sensitivity,
        hands=hands,
        side=side,
        mirrored=mirrored,
        device=device,
        model=network,
        taught=lessons,
        only_taught=only_taught,
    )
    stream = frames(parse_sources([source], fps)[0], fps=fps, size=options.parse_size(size), lazy=True)
    with needing_extra("control"), closing(open_desktop()) as desktop, stop_requests() as interrupted:
        controller = Controller(bindings, desktop, mirrored, complain)
        desktop.watch(bindings.stop, controller.stop)
        complain(f"make {bindings.arm} to start or pause; the {bindings.stop} key stops")
        drive(controller, recognizer, stream, interrupted)
    raise typer.Exit(INTERRUPTED * interrupted.is_set())
