"""Options that several commands share."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from handspan.core.errors import HandspanError
from handspan.core.settings import MAX_HANDS, Device

Json = Annotated[bool, typer.Option("--json", help="Write only JSON to standard output.")]
Hands = Annotated[int, typer.Option(min=1, max=MAX_HANDS, help="The most hands to follow at once.")]
Mirrored = Annotated[bool, typer.Option("--mirrored", help="The picture is a mirror image, as in a selfie view.")]
Fps = Annotated[float | None, typer.Option(help="Frames a second of an image sequence, or of landmark files (30).")]
Size = Annotated[
    str, typer.Option(metavar="WxH", help="The frame behind landmark files, or the one asked of a camera.")
]
DeviceChoice = Annotated[Device, typer.Option(help="Where the image networks run.")]
Fold = Annotated[str | None, typer.Option(help="Only the videos that the folder's videos.csv puts in this fold.")]
Model = Annotated[Path | None, typer.Option(help="A model from `handspan train gestures`.")]
Intrinsics = Annotated[
    str | None, typer.Option(metavar="fx,fy,cx,cy", help="The camera, in pixels of the upright picture.")
]
Mano = Annotated[Path | None, typer.Option(help="Your own MANO_RIGHT.pkl, to use in place of handspan's model.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result on the same machine.")]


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
