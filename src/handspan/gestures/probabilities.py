"""The gesture network's output: three distributions, side by side in one vector."""

from handspan.core.vocabulary import ACTIONS, POINTING

# None, then each kind of pointing.
POINTING_HEAD = slice(0, 1 + len(POINTING))
# None, then each action under way, then each action just finished. The last group lets a click
# be told from a double click after it is over.
ACTION_HEAD = slice(POINTING_HEAD.stop, POINTING_HEAD.stop + 1 + 2 * len(ACTIONS))
UNDER_WAY = slice(ACTION_HEAD.start + 1, ACTION_HEAD.start + 1 + len(ACTIONS))
FINISHED = slice(UNDER_WAY.stop, ACTION_HEAD.stop)
# How long ago that action started, which tells a repeat from more of the same.
AGE_BINS, AGE_BIN_SECONDS = 20, 0.267
AGE_HEAD = slice(ACTION_HEAD.stop, ACTION_HEAD.stop + AGE_BINS)

HEADS = (POINTING_HEAD, ACTION_HEAD, AGE_HEAD)
PROBABILITY_COUNT = AGE_HEAD.stop
