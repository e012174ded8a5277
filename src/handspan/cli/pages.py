"""`handspan live` and `handspan annotate`."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import complain, say
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_HANDS

# The same address at each start lets an open page reconnect, and the browser remember the camera's permission.
LIVE_PORTS, ANNOTATE_PORTS = range(8420, 8430), range(8430, 8440)

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="On this machine only; 0 picks any free one. The same each time by default."),
]
Browser = Annotated[bool, typer.Option(help="Open the page in your browser.")]


def live(
    source: Annotated[str | None, typer.Argument(help="A video to play. Without one, the browser's camera.")] = None,
    taught: Annotated[Path | None, typer.Option(help="Gestures to recognise too, and to add new ones to.")] = None,
    only_taught: options.OnlyTaught = False,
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
    from handspan.gestures.teaching import open_taught
    from handspan.media.source import frames, is_photo, parse_sources
    from handspan.tracking.tracker import Tracker
    from handspan.web.live import LiveSession, LiveSettings
    from handspan.web.server import serve

    if source is None and fps is not None:
        raise HandspanError("live: --fps is for a file to play; the browser's camera brings its own times")
    open_source = None if source is None else partial(frames, parse_sources([source], fps)[0], fps=fps)
    if source and open_source:
        if is_photo(source):
            raise HandspanError(f"{source}: is a photo; `handspan track` draws its hands with --overlay")
        with closing(open_source()) as stream:
            next(stream)
    new_tracker = partial(Tracker, hands=hands, mirrored=mirrored, device=device)
    new_recognizer = partial(Recognizer, mirrored=mirrored, model=GestureModel.load(model), only_taught=only_taught)
    # Made once here, so that a fault is told in the terminal and the first frame waits for no download.
    new_tracker()
    new_recognizer(taught=open_taught(taught) if taught else None)
    if taught and not taught.exists():
        complain(f"{taught}: does not exist yet; gestures taught on the page will go there")
    file = taught or Path("my.gestures")
    settings = LiveSettings(new_tracker, new_recognizer, mirrored, file, bool(taught), source, open_source)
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
