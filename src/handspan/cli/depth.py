"""`handspan depth` and `handspan synth`: their arguments."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import complain, complain_of_left_out, needing_extra, protect_files, say
from handspan.cli.methods import depth_tracker
from handspan.core.parallel import cores
from handspan.core.settings import DEFAULT_HANDS, Poses, Sensor


def depth(
    sources: Annotated[
        list[str],
        typer.Argument(help="Depth images or their folder, .npy files, RealSense .bag or .db3, or `realsense`."),
    ],
    intrinsics: options.Intrinsics = None,
    as_json: options.Json = False,
    output: options.TrackOutput = None,
    overlay: options.MeshOverlay = None,
    force: options.Force = False,
    depth_scale: options.DepthScale = None,
    fps: Annotated[float | None, typer.Option(help="Treat the files as one sequence, at this rate.")] = None,
    method: options.Method = "network",
    model: options.DepthModel = None,
    detections: options.DetectedBy = "own",
    side: options.KnownSide = None,
    hands: options.Hands = DEFAULT_HANDS,
    mirrored: options.Mirrored = False,
    osc: options.Osc = None,
    forearm: options.Forearm = False,
    raw: options.Raw = False,
    mano: options.Mano = None,
) -> None:
    """Find 3D joints, angles and meshes in depth frames or recordings."""
    from handspan.cli.track_run import TrackRun
    from handspan.depth.streams import follow_depth
    from handspan.media.depth_files import holds_one_frame
    from handspan.media.depth_source import depth_files, depth_left_out_note, is_recording
    from handspan.media.ordering import in_natural_order
    from handspan.media.source import Source

    camera = options.parse_intrinsics(intrinsics)
    folders = [source for source in sources if os.path.isdir(source)]  # noqa: PTH112
    files = {source: depth_files(source) if source in folders else [Path(source)] for source in sources}
    protect_files(
        [*(path for paths in files.values() for path in paths), *filter(None, [model, mano])], [output, overlay], force
    )
    streams: list[Source] = [
        each for source in sources for each in ([source] if is_recording(source) or fps else files[source])
    ]
    if fps and (loose := [source for source in sources if source not in folders and not is_recording(source)]):
        streams = [in_natural_order(list(map(Path, loose))), *(source for source in sources if source not in loose)]
    start = "the default method's pose wherever it starts"
    tracker = depth_tracker(method, model, detections, hands, mirrored, side, mano, start)
    follow = partial(follow_depth, tracker, camera=camera, fps=fps, depth_scale=depth_scale)
    complain_of_left_out(folders, depth_left_out_note)
    TrackRun(
        follow,
        lambda source: isinstance(source, Path) and holds_one_frame(source),
        output,
        overlay,
        as_json=as_json,
        forearm=forearm,
        raw=raw,
        osc=osc,
        force=force,
    ).run(streams)


def synth(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")],
    count: Annotated[int, typer.Option(min=1, max=10**9, help="Frames in all.")] = 1000,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="320x240, or 112x112 for close-ups.")] = None,
    poses: Annotated[Poses, typer.Option(help="Natural ones, signs, or the paper's uniform ones.")] = "natural",
    sensor: Annotated[Sensor, typer.Option(help="Whose noise, holes and edges to imitate.")] = "any",
    clutter: Annotated[bool, typer.Option(help="Add people, objects, surfaces and second hands.")] = True,
    close_up: Annotated[bool, typer.Option("--close-up", help="Centre each frame on a hand.")] = False,
    parts: Annotated[bool, typer.Option("--parts", help="Add each pixel's bone.")] = False,
    colour: Annotated[bool, typer.Option("--colour", "--color", help="Add a shaded colour image.")] = False,
    backgrounds: Annotated[
        Path | None, typer.Option(help="Depth files of your own, with no hands, to put behind.")
    ] = None,
    depth_scale: options.DepthScale = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    ray: options.Ray = None,
) -> None:
    """Render labelled depth frames. Run it again to go on after an interruption, or with a larger count."""
    from handspan.batch.workers import each_on_ray
    from handspan.media.depth_files import read_depths
    from handspan.media.depth_source import depth_files
    from handspan.synth.frames import CLOSE_UP, Recipe, kept_backgrounds
    from handspan.synth.shards import on_processes, write_shards

    behind = (
        (depth for path in depth_files(backgrounds) for depth in read_depths(path, depth_scale)) if backgrounds else ()
    )
    frame = options.parse_size(size) if size else CLOSE_UP if close_up else Recipe().size
    recipe = Recipe(frame, poses, sensor, clutter, close_up, parts, colour, kept_backgrounds(behind))
    mapper = partial(each_on_ray, ray) if ray else on_processes(workers or cores())
    with needing_extra("ray"):
        write_shards(output, recipe, count, seed=seed, mapper=mapper, report=lambda path: complain(f"wrote {path}"))
    say(str(output))
