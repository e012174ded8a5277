"""The gesture network's output: three distributions, side by side in one vector."""

from dataclasses import dataclass
from functools import cached_property

from handspan.core.vocabulary import ACTIONS, POINTING

AGE_BINS, AGE_BIN_SECONDS = 20, 0.267


@dataclass(frozen=True)
class Heads:
    """A model's classes, and where each one's probabilities are."""

    held: tuple[str, ...]
    """Gestures that last as long as the hand keeps them up, such as pointing."""
    actions: tuple[str, ...]
    """Gestures that are one movement, such as a click."""

    @cached_property
    def holding(self) -> slice:
        """None, then each held gesture."""
        return slice(0, 1 + len(self.held))

    @cached_property
    def acting(self) -> slice:
        """None, then `under_way`, then `finished`."""
        return slice(self.holding.stop, self.holding.stop + 1 + 2 * len(self.actions))

    @cached_property
    def under_way(self) -> slice:
        return slice(self.acting.start + 1, self.acting.start + 1 + len(self.actions))

    @cached_property
    def finished(self) -> slice:
        """Each action just finished, which lets a click be told from a double click after it is over."""
        return slice(self.under_way.stop, self.acting.stop)

    @cached_property
    def age(self) -> slice:
        """How long ago that action started, which tells a repeat from more of the same."""
        return slice(self.acting.stop, self.acting.stop + AGE_BINS)

    @property
    def distributions(self) -> tuple[slice, slice, slice]:
        return self.holding, self.acting, self.age

    @property
    def size(self) -> int:
        return self.age.stop

    @property
    def mirrors(self) -> bool:
        """Whether each class's mirror image is known, as it is for IPN Hand's only."""
        return self == IPN_HEADS


IPN_HEADS = Heads(POINTING, ACTIONS)
