"""`handspan score` and `handspan stats`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from handspan.cli import options
from handspan.cli.console import complain, printable, protect_files, say, say_table
from handspan.core.errors import HandspanError, error_prefix
from handspan.core.parallel import cores

app = typer.Typer(help="Score predictions on a benchmark; several files are compared.", no_args_is_help=True)

Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML page with plots.")]
LabelRate = Annotated[float, typer.Option(min=0.01, max=1000, help="Frames a second that the labels count in.")]


@app.command("ipn", help="Gestures on IPN Hand: Levenshtein and isolated accuracy, lag and wrong events.")
@app.command("nvgesture", help="The same on nvGesture.")
@app.command("gestures", help="The same on your own labels, with any class names.")
def gestures(
    context: typer.Context,
    truth: Annotated[Path, typer.Argument(help="A label file, or a labelled folder as `train gestures` takes.")],
    predictions: Annotated[list[Path], typer.Argument(help="Events from `handspan gestures`, or lists of segments.")],
    fold: options.Fold = None,
    fps: LabelRate = 30,
    as_json: options.Json = False,
    report: Report = None,
) -> None:
    from handspan.cli.score_output import show
    from handspan.datasets.annotations import CLASSES
    from handspan.datasets.gesture_truth import label_files, read_gesture_truth
    from handspan.evaluation.gesture_files import read_and_score
    from handspan.report.gestures import panels

    dataset = str(context.info_name)
    options.refuse_unused(f"{truth}, which is not a folder", {"--fold": (fold, truth.is_dir())})
    protect_files([truth, *predictions, *label_files(truth)], [report])
    labels = read_gesture_truth(truth, CLASSES[dataset], fold, fps)
    scores = {
        str(path): read_and_score(labels, path, fps, dataset == "gestures") for path in dict.fromkeys(predictions)
    }
    title = ", ".join(filter(None, (dataset, fold)))
    show(title, truth, scores, as_json, report, partial(panels, order=labels.classes.names), labels.warnings)


@app.command()
def freihand(
    truth: Annotated[Path, typer.Argument(help="The folder that holds <split>_xyz.json, or that file.")],
    predictions: Annotated[list[Path], typer.Argument(help="pred.json files.")],
    split: Annotated[
        Literal["evaluation", "training"] | None, typer.Option(help="Which set of the folder (evaluation).")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for scores.txt and pck_data.json.")
    ] = None,
    as_json: options.Json = False,
    report: Report = None,
) -> None:
    """FreiHAND's keypoint and mesh errors, AUC and F-scores, with means in centimetres."""
    from contextlib import suppress

    from handspan.cli.score_output import score_each, show
    from handspan.datasets import freihand as reader
    from handspan.export.benchmarks import freihand_score_files, write_freihand_scores
    from handspan.report.poses import freihand_panels
    from handspan.scoring.freihand import score_freihand

    if output and len(predictions) > 1:
        raise HandspanError(f"{output}: scores.txt holds one method's scores, and {len(predictions)} files were given")
    joints = reader.joints_file(truth, split or "evaluation")
    own_split = joints.name.removesuffix("_xyz.json")
    if split not in (None, own_split):
        raise HandspanError(f"{truth}: is not {split}_xyz.json; --split chooses among the files of a folder")
    protect_files([joints, *predictions], [report, *(freihand_score_files(output) if output else ())])
    labels, workers = reader.read_truth(joints), min(cores(), 8)
    scores = score_each(
        predictions,
        reader.read_predictions,
        lambda found: score_freihand(labels.joints, found.joints, labels.meshes, found.meshes, workers),
    )
    if output:
        write_freihand_scores(output, scores[str(predictions[0])])
    panels = partial(freihand_panels, truth=labels.joints, samples=())
    # Only the report shows images, and the labels may come without them.
    with suppress(HandspanError):
        panels = partial(panels, samples=reader.samples(joints.parent, own_split) if report else ())
    show("FreiHAND", truth, scores, as_json, report, panels)


@app.command("icvl", help="Joints from depth on ICVL: mean error, and frames within 20, 50 and 100 mm.")
@app.command("nyu", help="The same on NYU.")
@app.command("msra", help="The same on MSRA.")
@app.command("cvar", help="The same on CVAR.")
def depth(
    context: typer.Context,
    truth: Annotated[Path, typer.Argument(help="The data set's folder, or a label file.")],
    predictions: Annotated[
        list[Path], typer.Argument(help="Text with a line a frame: u, v and depth in mm for each joint.")
    ],
    part: Annotated[
        str | None, typer.Option(help="Only these sequences or frames, such as test_seq_1 or 1-702.")
    ] = None,
    as_json: options.Json = False,
    report: Report = None,
) -> None:
    from handspan.cli.score_output import score_each, show
    from handspan.datasets.depth import DEPTH_SETS
    from handspan.datasets.pairing import covered_folds, paired, part_indices
    from handspan.report.poses import depth_panels
    from handspan.scoring.depth import score_depth

    protect_files([truth, *predictions], [report])
    benchmark = DEPTH_SETS[str(context.info_name)]
    whole = benchmark.read_truth(truth)
    found, warnings = {path: benchmark.read_text(path) for path in predictions}, []
    if benchmark.fold_unit and not part:
        if not (folds := covered_folds(whole, list(found.values()))):
            raise HandspanError(f"{', '.join(map(str, found))}: have no {benchmark.fold_unit} in common")
        if len(folds) < len(set(whole.folds)):
            part = ",".join(folds)
            warnings.append(f"{truth}: only {part} is scored, since the predictions do not all cover the rest")
    indices = part_indices(whole, part)
    labels = whole.select(indices)
    score = partial(
        score_depth, labels.joints, skeleton=benchmark.skeleton, visible=labels.visibility(), sequences=labels.sequences
    )
    scores = score_each(predictions, found.__getitem__, lambda frames: score(paired(whole, indices, frames)))
    panels = partial(depth_panels, skeleton=benchmark.skeleton, samples=benchmark.samples_of(labels))
    show(", ".join(filter(None, (context.info_name, part))), truth, scores, as_json, report, panels, warnings)


@app.command()
def annotations(
    truth: Annotated[Path, typer.Argument(help="Labels from `handspan annotate`.")],
    predictions: Annotated[
        list[Path], typer.Argument(help="Other such labels, or text from `handspan predict annotations`.")
    ],
    as_json: options.Json = False,
    report: Report = None,
) -> None:
    """A method against your own labels or, with two people's labels, their agreement."""
    from handspan.cli.score_output import score_each, show
    from handspan.core.skeletons import HANDSPAN
    from handspan.datasets import labels
    from handspan.datasets.label_pairing import labelled_hands, predicted_hands, shared_rows
    from handspan.report.poses import depth_panels
    from handspan.scoring.depth import score_depth

    protect_files(predictions, [report])
    whole = labels.samples(truth)
    others = {path: labels.samples(path) for path in predictions if path.is_dir()}
    rows = shared_rows(whole, list(others.values()))
    if not rows:
        raise HandspanError(f"{truth}: shares no frame with {', '.join(map(str, others))}")
    warnings = [
        f"{path}: {len(own) - len(rows)} of its {len(own)} frames are not in every set, and are left out"
        for path, own in ({truth: whole} | others).items()
        if len(own) > len(rows)
    ]
    samples = [whole[row] for row in rows]
    (joints, visible), sequences = labels.stacked(samples), [sample.sequence for sample in samples]
    scores = score_each(
        predictions,
        lambda path: (
            labelled_hands(samples, others[path], path) if path in others else predicted_hands(whole, rows, path)
        ),
        partial(score_depth, joints, skeleton=HANDSPAN, visible=visible, sequences=sequences),
    )
    panels = partial(depth_panels, skeleton=HANDSPAN, samples=samples)
    show("annotations", truth, scores, as_json, report, panels, warnings)


def stats(
    dataset: Literal["ipn", "nvgesture", "gestures"],
    labels: Annotated[Path, typer.Argument(help="An annotation list.")],
    as_json: options.Json = False,
) -> None:
    """Count a gesture data set's instances and durations."""
    from handspan.datasets.annotations import CLASSES, FRAME_RATE, read_annotations
    from handspan.scoring.durations import dataset_statistics

    videos = read_annotations(labels, CLASSES[dataset], warn=complain)
    with error_prefix(labels):
        found = dataset_statistics(videos, FRAME_RATE)
    if as_json:
        say(json.dumps(asdict(found)))
        return
    ordered = [
        (name, found.classes[name]) for name in CLASSES[dataset].closed_over(videos).names if name in found.classes
    ]
    rows = [
        [printable(name), str(d.instances), f"{d.mean:.1f}", f"{d.deviation:.1f}", f"{d.normalised_deviation:.3f}"]
        for name, d in [*ordered, ("all gestures", found.gestures)]
    ]
    say_table([["", "instances", "mean", "deviation", "normalised"], *rows])
    say(f"{found.videos} videos, {found.frames:,} frames, {found.mean_video_frames:,.1f} frames a video")
