"""The options that choose what a recogniser reports."""

from typing import Annotated

import typer

from handspan.cli.options import parse_numbers

Gestures = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="Names and groups between commas: ipn, swipes, pinch, poses, or all."),
]
Zone = Annotated[
    str | None,
    typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="Ignore hands outside this part of the image, in fractions."),
]
Sensitivity = Annotated[float, typer.Option(help="From 0 to 1. Higher finds more gestures, and more wrong ones.")]
Wake = Annotated[
    str | None, typer.Option(metavar="GESTURE", help="Ignore the other gestures until this one is made; again pauses.")
]


def parse_zone(text: str | None) -> list[float] | None:
    return None if text is None else parse_numbers("zone", text, "left,top,right,bottom")
