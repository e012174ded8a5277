"""Hands from other trackers' results."""

from typing import Any

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.hand import Hand, Side


def from_mediapipe(result: Any, size: tuple[int, int], *, mirrored: bool = False) -> list[Hand]:
    """The hands of a MediaPipe result, for `Recognizer.update_hands` or `draw`. MediaPipe need not be installed.

    Args:
        result: From `HandLandmarker`, `GestureRecognizer` or the older `solutions.hands.Hands`.
        size: The image's width and height, in pixels.
        mirrored: The image was a mirror image.

    Returns:
        Hands whose `side` is the person's own. MediaPipe has no ids, so the right hand is 0 and the left 1.

    Example:
        >>> hands = handspan.from_mediapipe(landmarker.detect_for_video(image, ms), (640, 480))
        >>> events = recognizer.update_hands(hands, ms / 1000, (640, 480))
    """
    if hasattr(result, "hand_landmarks"):
        landmarks, labels = result.hand_landmarks, [best.category_name for best, *_ in result.handedness]
    elif hasattr(result, "multi_hand_landmarks"):
        landmarks = [hand.landmark for hand in result.multi_hand_landmarks or ()]
        labels = [each.classification[0].label for each in result.multi_handedness or ()]
        # The older interface assumes a mirror image.
        mirrored = not mirrored
    else:
        raise HandspanError(f"result: expected one of MediaPipe's for hands, got {type(result).__name__}")
    hands: dict[int, Hand] = {}
    for joints, label in zip(landmarks, labels, strict=True):
        points = (np.array([(joint.x, joint.y, joint.z) for joint in joints]) * (*size, size[0])).astype(np.float32)
        side: Side = "right" if (label == "Right") != mirrored else "left"
        id = int(side == "left") + 2 * sum(hand.side == side for hand in hands.values())
        hands[id] = Hand(points[:, :2], points[:, 2], id, side, image_size=size)
    return list(hands.values())
