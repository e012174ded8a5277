"""`handspan live` and `handspan annotate`."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan.cli import gesture_options, options
from handspan.cli.console import complain, say
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_HANDS
from handspan.core.vocabulary import DEFAULT_SENSITIVITY

if TYPE_CHECKING:
    from handspan.web.live.playback import Opener

DEFAULT_TAUGHT = Path("my.gestures")
# The same address at each start lets an open page reconnect, and the browser remember the camera's permission.
LIVE_PORTS, ANNOTATE_PORTS = range(8420, 8430), range(8430, 8440)

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="On this machine only; 0 picks any free one. The same each time by default."),
]
Browser = Annotated[bool, typer.Option(help="Open the page in your browser.")]


def live(
    source: Annotated[str | None, typer.Argument(help="A video to play. Without one, the browser's camera.")] = None,
    taught: Annotated[
        Path | None, typer.Option(help=f"Gestures to recognise too, and to add new ones to ({DEFAULT_TAUGHT}).")
    ] = None,
    only_taught: options.OnlyTaught = False,
    gestures: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Only these built-in gestures or groups, in place of all.")
    ] = None,
    sensitivity: gesture_options.Sensitivity = DEFAULT_SENSITIVITY,
    hands: options.Hands = DEFAULT_HANDS,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    model: options.Model = None,
    device: options.DeviceChoice = "auto",
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Watch hands, meshes and gestures on a local page, and teach new gestures there."""
    from handspan.gestures.model import GestureModel
    from handspan.gestures.recognizer import Recognizer
    from handspan.gestures.taught import Taught
    from handspan.media.source import source_name
    from handspan.web.live.session import LiveSession, LiveSettings
    from handspan.web.live.teacher import Teacher
    from handspan.web.server import serve

    options.refuse_unused("the browser's camera, which brings its own times", {"--fps": (fps is not None, source)})
    built_in_only = {"--model": (model, not only_taught), "--gestures": (gestures, not only_taught)}
    options.refuse_unused("taught gestures alone", built_in_only)
    open_source = None if source is None else _opener(source, fps)
    new_recognizer = partial(
        Recognizer,
        gestures=None if only_taught else gestures or "all",
        sensitivity=sensitivity,
        hands=hands,
        mirrored=mirrored,
        device=device,
        model=GestureModel.load(model),
        only_taught=only_taught,
        every_frame=True,
    )
    # Made once here, so that a fault is told in the terminal.
    built_in = new_recognizer(taught=Taught.of([])).gestures
    teacher = Teacher(taught or DEFAULT_TAUGHT)
    if taught in teacher.problems:
        raise HandspanError(teacher.problems[taught])
    for problem in teacher.problems.values():
        complain(problem)
    if taught and not taught.exists():
        complain(f"{taught}: does not exist yet; gestures taught on the page will go there")
    settings = LiveSettings(new_recognizer, built_in, mirrored, teacher, source and source_name(source), open_source)
    serve("live", partial(LiveSession, settings), LIVE_PORTS if port is None else [port], _announcer(browser))


def annotate(
    folder: Annotated[Path, typer.Argument(help="Colour images, depth images, or aligned pairs of them.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The labels' folder (FOLDER/annotations).")
    ] = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Label hands in 3D by clicking a few of their joints."""
    from handspan.labelling.editor import Editor
    from handspan.web.annotate import AnnotateSession
    from handspan.web.server import serve

    editor = Editor(folder, output, options.parse_intrinsics(intrinsics), depth_scale)
    for note in editor.store.notes:
        complain(f"{folder}: {note}")
    ports = ANNOTATE_PORTS if port is None else [port]
    serve("annotate", partial(AnnotateSession, editor), ports, _announcer(browser), pages=1)


def _opener(argument: str, fps: float | None) -> "Opener":
    """Opens the source anew each time. It is tried here, so that a fault is told in the terminal."""
    from handspan.media.source import STANDARD_INPUT, frames, is_photo, parse_sources

    if argument == STANDARD_INPUT:
        raise HandspanError("live: cannot play standard input, which can be read only once; give a file")
    if is_photo(argument):
        raise HandspanError(f"{argument}: is a photo; `handspan track` draws its hands with --overlay")
    opener = partial(frames, parse_sources([argument], fps)[0], fps=fps, lazy=True)
    with closing(opener()) as stream:
        next(stream)
    return opener


def _announcer(browser: bool) -> Callable[[str], None]:
    def announce(address: str) -> None:
        import threading
        import webbrowser

        say(address)
        complain("the page is at that address; Ctrl-C stops")
        if browser:
            # A terminal's own browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    return announce
