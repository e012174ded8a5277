"""The default depth method: a scout looks everywhere, a finder at its best places, and a poser at the hands."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera, values_at
from handspan.depth import architecture as nets
from handspan.depth.architecture import FINDER, NETWORKS, POSER, SCOUT, Architecture
from handspan.depth.detection import DepthDetection
from handspan.depth.networks import UP, Weights, load_network
from handspan.depth.windows import Windows, places_to_look
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.model.estimate import Estimate

# Log-odds of a hand that the scout, the finder, and finder plus poser must reach; and the poser, to keep one.
_SCOUTED, _FOUND, _CONFIRMED, _KEPT = -2.5, -2.0, 4.5, 1.0
_PLACES_A_HAND, _SPACING = 4, 0.04
_SURE_OF_SIDE = 3.5
# Far things are coarse and noisy, and the networks learned from hands within 1.7 m.
_FAR, _DOUBT_A_METRE = 1.5, 8.0
# In odds, on synthetic frames: the poser learned with its window framed by the truth.
_OVERCONFIDENCE = 6.0


class Cascade:
    def __init__(self, weights: Weights) -> None:
        self._networks = {network: load_network(network, weights, int8=True) for network in NETWORKS}

    def __call__(
        self, frame: Array, camera: Camera, limit: int, earlier: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        self._frame, self._lens = frame[None], np.array([camera.values], np.float32)
        found: list[DepthDetection] = []
        for hand in earlier:
            hand, odds = self._posed(
                hand.centre, hand.size, hand.joints[9] - hand.joints[0], hand.handedness, handedness_prior
            )
            if (
                odds > _KEPT
                and _lies_on_the_surface(hand, frame, camera)
                and not any(other.is_at(hand.centre) for other in found)
            ):
                found.append(hand)
        for first, centre, size, up in self._candidates(limit, found) if len(found) < limit else ():
            # A doubtful find is worth the poser's time only while there is no hand.
            if len(found) < limit and (first > 0 or not found) and not any(other.is_at(centre) for other in found):
                first -= _DOUBT_A_METRE * max(0, float(lengths(centre)) - _FAR)
                hand, odds = self._posed(centre, size, up, 0, handedness_prior, enough=_CONFIRMED - first - 2)
                if first + odds > _CONFIRMED and odds > 0 and not any(other.is_at(hand.centre) for other in found):
                    found.append(hand)
        return found

    def _look(self, network: Architecture, windows: Windows) -> Array:
        pictures = windows.pictures(self._frame, self._lens, np.zeros(len(windows.centres), int), network.side)
        return self._networks[network](pictures).astype(float)

    def _candidates(self, limit: int, known: list[DepthDetection]) -> list[tuple[float, Array, float, Array]]:
        """The finder's log-odds, centre, size and direction for each likely hand, best first."""
        places = places_to_look(self._frame[0], self._lens[0])
        for network, least, most, spacing in (
            (SCOUT, _SCOUTED, _PLACES_A_HAND * (limit + 1), _SPACING),
            (FINDER, _FOUND, limit + 1, 2 * _SPACING),
        ):
            if not len(places):
                return []
            windows = Windows.facing(places, network.reach * DEFAULT_HAND_SIZE, UP)
            outputs = self._look(network, windows)
            places = windows.to_camera(outputs[:, None, nets.CENTRE])[:, 0]
            free = np.ones(len(places), bool)
            for hand in known:
                free &= lengths(places - hand.centre) > 2 * _SPACING
            best = _spaced(places, np.where(free, outputs[:, nets.IS_HAND], -np.inf), least, most, spacing)
            places, outputs, axes = places[best], outputs[best], windows.axes[best]
        sizes, ups = (
            DEFAULT_HAND_SIZE * np.exp(outputs[:, nets.LOG_SIZE]),
            axes[..., :2] @ outputs[:, nets.DIRECTION, None],
        )
        return list(zip(outputs[:, nets.IS_HAND], places, sizes, ups[..., 0], strict=True))

    def _posed(
        self, centre: Array, size: float, up: Array, before: float, handedness_prior: float, enough: float = -np.inf
    ) -> tuple[DepthDetection, float]:
        """The hand there and its log-odds, from a second look framed by the first. `before` is its handedness
        so far."""
        handedness = 0.8 * before
        for _ in range(2):
            # The likelier side goes first, and if the poser agrees, the other is not tried.
            looks = {}
            for left in sorted((False, True), reverse=handedness + handedness_prior < 0):
                window = Windows.facing(centre[None], POSER.reach * size, up + 1e-6, left)
                outputs, sign = self._look(POSER, window), -1 if left else 1
                looks[left] = window, outputs
                handedness += sign * float(outputs[0, nets.IS_RIGHT])
                if sign * (handedness + handedness_prior) > _SURE_OF_SIDE or outputs[0, nets.IS_HAND] < enough:
                    break
            left = handedness + handedness_prior < 0 if len(looks) == 2 else left
            window, outputs = looks[left]
            joints, output = window.to_camera(outputs[:, nets.JOINTS].reshape(1, 21, 3)), outputs[0]
            centre, up = joints[0].mean(axis=0), joints[0, 9] - joints[0, 0]
            size = float(
                np.clip(size * np.exp(output[nets.LOG_SIZE]), 0.5 * DEFAULT_HAND_SIZE, 1.7 * DEFAULT_HAND_SIZE)
            )
            if output[nets.IS_HAND] < enough:
                break
        axes, angles = outputs[:, nets.AXES], outputs[:, nets.ANGLES]
        estimate = Estimate.from_outputs(joints / size, axes, angles, window.axes, np.array([left]))
        # Accurate only if it is a hand, and of this side. The two looks at the side are far from independent.
        odds = np.array([output[nets.IS_HAND], output[nets.IS_ACCURATE], abs(handedness / 2 + handedness_prior)])
        raw = np.prod(0.5 + 0.5 * np.tanh(odds / 2))
        score = float(raw / (raw + _OVERCONFIDENCE * (1 - raw)))
        return DepthDetection(estimate[0], size, left, score, handedness), float(output[nets.IS_HAND])


def _lies_on_the_surface(hand: DepthDetection, frame: Array, camera: Camera) -> bool:
    """The poser has only ever seen windows with something in them, and would follow a hand that has gone."""
    near = np.abs(values_at(frame, camera.project(hand.joints)) / 1000 - hand.joints[:, 2]) < 0.04
    return int(near.sum()) >= 3


def _spaced(points: Array, scores: Array, least: float, most: int, spacing: float) -> list[int]:
    """The best points that score above `least` and are not beside a better one."""
    best: list[int] = []
    while len(best) < most and scores.max() > least:
        best.append(int(scores.argmax()))
        scores = np.where(lengths(points - points[best[-1]]) < spacing, -np.inf, scores)
    return best
