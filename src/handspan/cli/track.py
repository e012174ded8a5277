"""`handspan track`: its arguments."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.cli import options
from handspan.cli.console import complain_of_left_out, protect_files
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS


def track(
    sources: Annotated[
        list[str],
        typer.Argument(help=f"Photos or their folder, {options.VIDEO_SOURCES}, or landmark .npz files."),
    ],
    as_json: options.Json = False,
    output: options.TrackOutput = None,
    overlay: options.MeshOverlay = None,
    force: options.Force = False,
    intrinsics: options.Intrinsics = None,
    hand_size: options.HandSize = None,
    reference_bone: Annotated[
        float | None, typer.Option(metavar="METRES", help="FreiHAND's joint 9 to 10, in place of the hand size.")
    ] = None,
    box: Annotated[
        list[str] | None, typer.Option(metavar="L,T,R,B", help="A hand's box in a photo, in pixels. May be repeated.")
    ] = None,
    depth: Annotated[Path | None, typer.Option(help="Aligned depth: a file, or a folder paired by name.")] = None,
    depth_scale: options.DepthScale = None,
    osc: options.Osc = None,
    forearm: options.Forearm = False,
    raw: options.Raw = False,
    mano: options.Mano = None,
    hands: options.Hands = DEFAULT_HANDS,
    side: options.OnlySide = None,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    size: options.Size = f"{DEFAULT_FRAME_SIZE[0]}x{DEFAULT_FRAME_SIZE[1]}",
    device: options.DeviceChoice = "auto",
) -> None:
    """Find 3D joints, angles and meshes in photos, videos or a camera."""
    from handspan.cli.track_run import TrackRun
    from handspan.media.folders import left_out_note
    from handspan.media.pairing import AlignedDepth
    from handspan.media.photos_ahead import each_stream
    from handspan.media.source import is_photo, parse_sources, separate_photos
    from handspan.model.choice import chosen_model
    from handspan.tracking.streams import track as track_source
    from handspan.tracking.tracker import Tracker

    model = chosen_model(mano)
    model.triangles(False, forearm=forearm)
    settings: dict[str, Any] = {
        "hands": hands,
        "side": side,
        "mirrored": mirrored,
        "camera": options.parse_intrinsics(intrinsics),
        "hand_size": hand_size,
        "reference_bone": reference_bone,
        "model": model,
        "device": device,
    }
    # A bad setting is refused once, and not for each source.
    Tracker(**settings)
    boxes = [options.parse_numbers("box", text, "left,top,right,bottom") for text in box] if box else None
    streams = [each for source in parse_sources(sources, fps) for each in separate_photos(source, fps)]
    inputs = [
        Path(path)
        for path in (*sources, *(each for s in streams for each in separate_photos(s, None)), mano)
        if isinstance(path, str | Path)
    ]
    depths = AlignedDepth(streams, depth, depth_scale) if depth else None
    protect_files([*inputs, *(depths.files if depths else ())], [output, overlay], force)
    follow: Callable[..., Any] = partial(
        track_source, fps=fps, size=options.parse_size(size), boxes=boxes, depth=depths, **settings
    )
    complain_of_left_out(sources, left_out_note)
    # Depth files may pair in order, so their photos are taken in turn.
    with closing(each_stream(streams, lambda index: follow(streams[index]), ahead=not depths)) as each:
        writing: dict[str, Any] = {"as_json": as_json, "forearm": forearm, "raw": raw, "osc": osc, "force": force}
        TrackRun(lambda _: next(each), is_photo, output, overlay, **writing).run(streams)
