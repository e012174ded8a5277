"""The 21 joints: wrist, then thumb, index, middle, ring and little, each from base to tip."""

FINGERS = ("thumb", "index", "middle", "ring", "little")
JOINTS = (
    "wrist",
    *(f"thumb_{part}" for part in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{part}" for finger in FINGERS[1:] for part in ("mcp", "pip", "dip", "tip")),
)
WRIST, THUMB_TIP, INDEX_TIP = 0, 4, 8
PALM = [0, 5, 9, 13, 17]
TIPS = [4, 8, 12, 16, 20]
# (parent, child), in the order of the children.
BONES = tuple((WRIST if child % 4 == 1 else child - 1, child) for child in range(1, 21))
# The lines of a drawn hand: the fingers, and the outline of the palm.
CONNECTIONS = tuple(sorted({*BONES, (5, 9), (9, 13), (13, 17)} - {(0, 9), (0, 13)}))
