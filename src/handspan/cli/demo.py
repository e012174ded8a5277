"""`handspan demo`."""

from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options


def demo(
    overlay: Annotated[Path, typer.Option(help="The video to draw hands and events into.")] = Path("handspan-demo.mp4"),
    as_json: options.Json = False,
    force: options.Force = False,
    device: options.DeviceChoice = "auto",
) -> None:
    """Recognise the gestures in a bundled, synthetic video, and save it with the fitted mesh."""
    from functools import partial

    from handspan.cli.console import complain, protect_files
    from handspan.cli.gesture_run import GestureRun
    from handspan.gestures.recognizer import Recognizer
    from handspan.synth.performance import VIDEO
    from handspan.tracking.streams import track

    protect_files([VIDEO], [overlay], force)
    complain(f"reading a synthetic video of a rendered hand, and drawing what is found into {overlay}")
    with_meshes, recognizer = partial(track, device=device), partial(Recognizer, gestures="all", device=device)
    GestureRun(with_meshes, recognizer, None, overlay, as_json=as_json, mesh=True).run([VIDEO])
