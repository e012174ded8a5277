"""Choosing a method by its name."""

from pathlib import Path
from typing import TYPE_CHECKING

from handspan.cli.console import complain, needing_extra
from handspan.cli.options import refuse_unused
from handspan.core.errors import HandspanError
from handspan.core.settings import PHOTO_BASELINES, Detections, Side

if TYPE_CHECKING:
    from handspan.depth.tracker import DepthTracker
    from handspan.evaluation.pose_methods import PhotoPoseMethod


def depth_tracker(
    method: str,
    model: Path | None,
    detections: Detections,
    hands: int,
    mirrored: bool,
    side: Side | None,
    mano: Path | None,
    start: str,
) -> "DepthTracker":
    """`start` tells the user where a baseline tracker's first pose comes from."""
    from handspan.depth.tracker import DepthTracker

    refuse_unused("the default method", {"--detections": (detections != "own", method != "network")})
    if method in ("network", "exemplars"):
        tracker = DepthTracker(hands=hands, mirrored=mirrored, side=side, method=method, weights=model, model=mano)
        if detections == "default":
            from handspan.baselines.depth.on_detections import OnDetections, default_method

            tracker.method = OnDetections(tracker.method, default_method())
        return tracker
    with needing_extra("train"):
        from handspan.baselines.depth.methods import load_method

        baseline = load_method(method, model, detections=detections)
    if hasattr(baseline, "give"):
        complain(f"{method} is a tracker, and is given {start}")
    return DepthTracker(hands=hands, mirrored=mirrored, side=side, method=baseline, model=mano)


def photo_pose_method(method: str, model: Path | None, mano: Path | None) -> "PhotoPoseMethod | None":
    """`None` is handspan's own."""
    from handspan.baselines.photos import plain
    from handspan.model.choice import chosen_model

    if method not in ("network", *PHOTO_BASELINES):
        raise HandspanError(
            f"method: for freihand, must be one of network, {', '.join(PHOTO_BASELINES)}, not {method!r}"
        )
    if method != "parameter-cnn":
        if model:
            raise HandspanError(f"{model}: for freihand, only --method parameter-cnn takes a model")
        return {"mean-shape": plain.mean_shape, "fit": plain.fitted}.get(method)
    if not model:
        raise HandspanError(f"{method}: needs a --model, from `handspan train photos`")
    with needing_extra("timm"):
        from handspan.baselines.photos.parameter_cnn import ParameterCnn
    return ParameterCnn.load(model, chosen_model(mano)).posture
