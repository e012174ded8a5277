"""Working on several photos at once."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import groupby

from handspan.core.frame import Frame
from handspan.core.parallel import map_ahead
from handspan.media.source import Source, is_photo, is_stored


def each_stream(
    sources: Sequence[Source], stream_of: Callable[[int], Generator[Frame]], ahead: bool
) -> Generator[Generator[Frame]]:
    """The stream of each source, by its index. With `ahead`, those of photos are run on other threads, a few early.

    An error is raised by the stream that it belongs to, so the next one can still be taken.
    """

    def when_read(index: int) -> Generator[Frame]:
        yield from stream_of(index)

    def when_done(future: Future[list[Frame]]) -> Generator[Frame]:
        yield from future.result()

    def is_early(index: int) -> bool:
        return ahead and len(sources) > 1 and is_stored(sources[index]) and is_photo(sources[index])

    for early, indices in groupby(range(len(sources)), is_early):
        if early:
            with closing(map_ahead(lambda index: list(stream_of(index)), indices)) as futures:
                yield from map(when_done, futures)
        else:
            yield from map(when_read, indices)
