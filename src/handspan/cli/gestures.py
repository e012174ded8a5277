"""`handspan gestures`: its arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.cli import gesture_options, options
from handspan.cli.console import needing_extra, protect_files
from handspan.core.errors import HandspanError
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS
from handspan.core.vocabulary import DEFAULT_SENSITIVITY


def gestures(
    sources: Annotated[
        list[str],
        typer.Argument(help=f"Images or their folder, {options.VIDEO_SOURCES}, landmark .npz files, or depth."),
    ],
    as_json: options.Json = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write .jsonl, .json or .csv.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Draw hands, events and a timeline into this video.")] = None,
    pointer: Annotated[bool, typer.Option("--pointer", help="Add each fingertip's place on every frame.")] = False,
    gestures: gesture_options.Gestures = None,
    zone: gesture_options.Zone = None,
    sensitivity: gesture_options.Sensitivity = DEFAULT_SENSITIVITY,
    wake: gesture_options.Wake = None,
    hands: options.Hands = DEFAULT_HANDS,
    side: options.OnlySide = None,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    size: options.Size = f"{DEFAULT_FRAME_SIZE[0]}x{DEFAULT_FRAME_SIZE[1]}",
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    method: options.GestureMethod = "landmarks",
    model: options.Model = None,
    detector: options.Detector = None,
    taught: options.Taught = None,
    only_taught: options.OnlyTaught = False,
    osc: options.Osc = None,
    force: options.Force = False,
    device: options.DeviceChoice = "auto",
) -> None:
    """Recognise gestures in videos, a camera or landmark files."""
    from functools import partial

    from handspan.cli.gesture_run import GestureRun
    from handspan.gestures.model import GestureModel
    from handspan.gestures.recognizer import Recognizer
    from handspan.gestures.streams import gesture_frames
    from handspan.gestures.taught import Taught
    from handspan.media.source import frames, parse_sources

    streams = parse_sources(sources, fps)
    if overlay and len(streams) > 1:
        raise HandspanError(f"{overlay}: an overlay shows one source, and {len(streams)} were given")
    protect_files([*map(Path, sources), *filter(None, [model, detector, taught])], [output, overlay], force)
    new_recognizer: Callable[..., Any]
    open_frames = partial(frames, fps=fps, size=options.parse_size(size), lazy=not overlay)
    if method == "hierarchical":
        given = {"--taught": taught, "--pointer": pointer, "--gestures": gestures, "--zone": zone, "--wake": wake}
        others = {"--side": side, "--intrinsics": intrinsics, "--depth-scale": depth_scale}
        unused = {name: (value, False) for name, value in {**given, **others}.items()}
        unused["--sensitivity"] = (sensitivity != DEFAULT_SENSITIVITY, False)
        options.refuse_unused("--method hierarchical, which sees no hands", unused)
        with needing_extra("train"):
            from handspan.baselines.video.hierarchy import Hierarchy, load_models
        new_recognizer = partial(Hierarchy, *load_models(model, detector), mirrored=mirrored)
    elif detector:
        raise HandspanError(f"{detector}: a detector needs --method hierarchical")
    else:
        new_recognizer = partial(
            Recognizer,
            gestures=gestures,
            zone=gesture_options.parse_zone(zone),
            sensitivity=sensitivity,
            wake=wake,
            hands=hands,
            side=side,
            mirrored=mirrored,
            device=device,
            model=GestureModel.load(model),
            taught=Taught.load(taught) if taught else None,
            only_taught=only_taught,
        )
        # A bad option gets one line, and not one for each source.
        new_recognizer()
        camera = options.parse_intrinsics(intrinsics)
        for_depth = partial(gesture_frames, camera=camera, depth_scale=depth_scale, hands=hands, side=side)
        open_frames = partial(for_depth, mirrored=mirrored, **open_frames.keywords)
    GestureRun(
        open_frames,
        new_recognizer,
        output,
        overlay,
        as_json=as_json,
        pointer=pointer,
        osc=osc,
    ).run(streams)
