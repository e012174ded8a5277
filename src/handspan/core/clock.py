"""The rule that timestamps obey."""

import math

from handspan.core.errors import HandspanError


def check_time(time: float, previous: float) -> None:
    """Refuse a timestamp that is not a number or runs backwards."""
    if not math.isfinite(time) or time < previous:
        after = f" after {previous}" if math.isfinite(previous) else ""
        raise HandspanError(f"time: expected finite seconds that never decrease, got {time}{after}")
