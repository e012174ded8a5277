"""Options that several commands share."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handspan.core.errors import HandspanError
from handspan.core.settings import LEARNED_BASELINES, MAX_HANDS, READY_BASELINES, DepthData, Detections, Device, Side

if TYPE_CHECKING:
    from handspan.core.camera import Camera

VIDEO_SOURCES = "videos, a camera index such as 0, an rtsp:// or http:// address, - for standard input"

Json = Annotated[bool, typer.Option("--json", help="Write only JSON to standard output.")]
Hands = Annotated[int, typer.Option(min=1, max=MAX_HANDS, help="The most hands to follow at once.")]
Mirrored = Annotated[bool, typer.Option("--mirrored", help="The image is a mirror image, as in a selfie view.")]
Fps = Annotated[
    float | None, typer.Option(help="Frames a second of images, standard input or plain landmark files (30).")
]
Size = Annotated[
    str, typer.Option(metavar="WxH", help="The frame behind landmark files, or the one asked of a camera.")
]
DeviceChoice = Annotated[Device, typer.Option(help="Where the image networks run.")]
Fold = Annotated[str | None, typer.Option(help="Only the videos that the folder's videos.csv puts in this fold.")]
Model = Annotated[Path | None, typer.Option(help="A model from `handspan train`.")]
Taught = Annotated[Path | None, typer.Option(help="Also recognise the gestures in this file from `handspan teach`.")]
OnlyTaught = Annotated[bool, typer.Option("--only-taught", help="Recognise those in place of the built-in ones.")]
Osc = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Also send the results as OSC, in real time.")]
Landmarks = Annotated[Path, typer.Argument(help="Holds landmarks/*.npz and annotations/Annot_List.txt.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
GestureMethod = Annotated[
    Literal["landmarks", "hierarchical"], typer.Option(help="handspan's, or the IPN Hand paper's two 3D CNNs.")
]
Detector = Annotated[Path | None, typer.Option(help="For hierarchical: the detector. --model is the classifier.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, such as `auto`.")]
HandSize = Annotated[
    float | None, typer.Option(metavar="METRES", help="From the wrist to the middle fingertip (0.18).")
]
Intrinsics = Annotated[
    str | None,
    typer.Option(
        metavar="fx,fy,cx,cy", help="The camera, in pixels of the upright image. Add ,crop if cx,cy lie outside."
    ),
]
Mano = Annotated[Path | None, typer.Option(help="Your own MANO_RIGHT.pkl, to use in place of handspan's model.")]
Dataset = Annotated[DepthData, typer.Option(help="The layout of the labelled folder.")]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="Processes to use (one a core).")]
TrackOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write .jsonl, .json, .csv, .npz, .obj, .ply, .glb, .gltf or .bvh."),
]
MeshOverlay = Annotated[Path | None, typer.Option(help="Draw the meshes into this image or video.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a video, image or landmark file that handspan did not write.")
]
Raw = Annotated[bool, typer.Option("--raw", help="Keep glTF and BVH as measured: no smoothing, bridging or joining.")]
Forearm = Annotated[bool, typer.Option("--forearm", help="Give each mesh a straight forearm.")]
DepthScale = Annotated[
    float | None, typer.Option(metavar="METRES", help="One unit of the depth files (0.001 for integers, 1 for floats).")
]
Method = Annotated[
    str, typer.Option(help=f"network, exemplars, or a baseline: {', '.join(LEARNED_BASELINES + READY_BASELINES)}.")
]
DetectedBy = Annotated[
    Detections, typer.Option(help="Whose a depth baseline uses. The default method's give it each hand's centre.")
]
DepthModel = Annotated[Path | None, typer.Option(help="A file from `handspan train depth`, for that method.")]
KnownSide = Annotated[Side | None, typer.Option(help="Which hand they all are, if you know.")]
OnlySide = Annotated[Side | None, typer.Option(help="Only the person's own left or right hand.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result on the same machine.")]


def refuse_unused(use: str, given_and_used: Mapping[str, tuple[object, object]]) -> None:
    """For each option's name, whether the user gave it, and whether it applies to this `use`."""
    if unused := [name for name, (given, used) in given_and_used.items() if given and not used]:
        raise HandspanError(f"{', '.join(unused)}: would have no effect on {use}")


def parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*[x\N{MULTIPLICATION SIGN},*]\s*(\d{1,9})\s*", text, re.IGNORECASE)
    if not found:
        raise HandspanError(f"size: expected a width and height such as 640x480, not {text!r}")
    return int(found[1]), int(found[2])


def parse_numbers(name: str, text: str, form: str) -> list[float]:
    """As many numbers as `form` names, between commas, semicolons or spaces."""
    with suppress(ValueError):
        numbers = [float(part) for part in re.findall(r"[^\s,;()\[\]]+", text)]
        if len(numbers) == len(form.split(",")):
            return numbers
    raise HandspanError(f"{name}: expected {form}, not {text!r}")


def parse_intrinsics(text: str | None) -> "Camera | None":
    from handspan.core.camera import Camera

    if text is None:
        return None
    numbers = text.removesuffix(",crop")
    camera = Camera.checked(parse_numbers("intrinsics", numbers, "fx,fy,cx,cy"))
    return Camera(*camera.values, crop=numbers != text)
