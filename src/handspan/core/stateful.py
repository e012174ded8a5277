"""What every tracker, detector and recogniser shares."""

from abc import ABC, abstractmethod
from typing import Self


class Stateful(ABC):
    """Works in a `with` block, whose end resets it."""

    @abstractmethod
    def reset(self) -> None:
        """Forget the stream so far. The next frame starts a new one, at any time."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()
