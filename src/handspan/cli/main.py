"""The `handspan` command. Commands import what they need when they run, so that `--help` is quick."""

import gc
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import handspan
from handspan.cli import score, train
from handspan.cli.batch import batch
from handspan.cli.console import complain, interrupt_on_termination, say
from handspan.cli.control import control
from handspan.cli.demo import demo
from handspan.cli.depth import depth, synth
from handspan.cli.gestures import gestures
from handspan.cli.pages import annotate, live
from handspan.cli.predict import predict
from handspan.cli.teach import teach
from handspan.cli.track import track
from handspan.core.errors import HandspanError
from handspan.media.urls import hide_credentials


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Usage errors quote the arguments, which may hold a camera's password."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := vars(error).get("message"), str):
                vars(error)["message"] = hide_credentials(message)
            raise


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(demo)
app.command()(gestures)
app.command()(live)
app.command()(teach)
app.command()(control)
app.command()(track)
app.command()(depth)
app.command()(annotate)
app.command()(synth)
app.command()(batch)
app.command()(predict)
app.command()(score.stats)
app.add_typer(score.app, name="score")
app.add_typer(train.app, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"handspan {handspan.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a camera into hands and gestures."""


def limit_native_threads() -> None:
    """The matrices are small: more threads would only spin, and take time to start. Call it before NumPy loads."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("RAYON_NUM_THREADS", "1")


def main() -> None:
    limit_native_threads()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    interrupt_on_termination()
    try:
        app(prog_name="handspan")
    except HandspanError as error:
        complain(str(error))
        sys.exit(1)
    finally:
        # Spares the exit a sweep of every object that the libraries made.
        gc.freeze()
