"""Videos that the server decodes for the page: the command's source, or a file that the page sends."""

from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.media.source import frames

Opener = Callable[[], Generator[Frame]]
MAX_UPLOAD_BYTES = 4 * 2**30
# Frames closer together than this are skipped, so that a 60 fps video plays in real time too.
_SHORTEST_STEP = 1 / 40


def looped(open_source: Opener) -> Generator[Frame | None]:
    """A source's frames over and over, with None at each end."""
    while True:
        shown = None
        with closing(open_source()) as stream:
            for frame in stream:
                if shown is None or frame.time - shown >= _SHORTEST_STEP:
                    shown = frame.time
                    yield frame
        if shown is None:
            raise HandspanError("the source holds no frames")
        yield None


class UploadedVideo:
    """Kept in a temporary folder until it is closed."""

    def __init__(self, name: str, size: int) -> None:
        if size > MAX_UPLOAD_BYTES:
            limit = MAX_UPLOAD_BYTES // 2**30
            raise HandspanError(f"{name}: is over the page's limit of {limit} GiB; give it to `handspan live` instead")
        if not size:
            raise HandspanError(f"{name}: is empty")
        self._name, self._missing = name, size
        with error_context(name, "cannot be copied to the temporary folder"):
            self._folder = TemporaryDirectory(prefix="handspan-", ignore_cleanup_errors=True)
        # With no suffix, its content alone says how it is decoded.
        self._path = Path(self._folder.name, "video")

    def append(self, content: memoryview) -> None:
        self._missing -= len(content)
        if self._missing < 0:
            raise HandspanError(f"{self._name}: changed while it was being read")
        with error_context(self._name, "cannot be copied to the temporary folder"), self._path.open("ab") as file:
            file.write(content)

    def frames(self) -> Generator[Frame]:
        try:
            yield from frames(self._path, lazy=True)
        except HandspanError as error:
            raise HandspanError(str(error).replace(str(self._path), self._name)) from error

    def close(self) -> None:
        self._folder.cleanup()
