"""Cutting one example out of the stream."""

from collections import deque

from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.web.messages import MESSAGE_RATE

SECONDS = 3


class Recorder:
    """An example is `SECONDS` of the source's own time, and never spans a restart.

    If a video ends sooner, the example is that video's last `SECONDS`, or all of it.
    """

    def __init__(self) -> None:
        self.on = False
        self.restart(at_start=True)

    def restart(self, at_start: bool) -> None:
        """Hand ids begin again, `at_start` of the source or in the middle. So does a recording under way."""
        self._recent = deque[Frame](maxlen=SECONDS * MESSAGE_RATE)
        self._whole = at_start
        self._began: float | None = None

    def switch(self, on: bool) -> None:
        self.on, self._began = on, None

    @property
    def progress(self) -> float | None:
        """From 0 to 1, or None when it is off."""
        if not self.on:
            return None
        return 0 if self._began is None else (self._recent[-1].time - self._began) / SECONDS

    def add(self, frame: Frame, hands: list[Hand]) -> list[Frame] | None:
        """The example's frames, if this one completes it."""
        self._recent.append(kept := Frame(None, frame.size, frame.time, frame.index))
        kept.hands = hands
        while frame.time - self._recent[0].time > SECONDS:
            self._recent.popleft()
            self._whole = True
        if self.on and self._began is None:
            self._began = frame.time
        return self._finished() if self._began is not None and frame.time - self._began >= SECONDS else None

    def end_of_video(self) -> list[Frame] | None:
        """The example's frames, if one is being recorded and enough of the video has been seen."""
        example = self._finished() if self.on and self._whole else None
        self.restart(at_start=True)
        return example

    def _finished(self) -> list[Frame]:
        self.switch(False)
        return list(self._recent)
