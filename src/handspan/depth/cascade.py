"""The default depth method: a cascade of three networks, whose answer is checked against the point cloud."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth import architecture as nets
from handspan.depth.architecture import NETWORKS, POSE, PROPOSAL, VERIFICATION, Architecture
from handspan.depth.detection import DepthDetection
from handspan.depth.networks import UP, Weights, load_network
from handspan.depth.readings import SURE_HANDEDNESS, Hypotheses, Placement, Reading, as_a_pair, without_forearms
from handspan.depth.windows import Windows, candidate_points
from handspan.model.anatomy import DEFAULT_HAND_SIZE

# Least logits of a hand: from the proposal network, from the verification network, from the verification and pose
# networks together, and from the pose network alone for a hand that is being tracked.
_MIN_PROPOSAL, _MIN_VERIFICATION, _MIN_COMBINED, _MIN_TRACKED = -2.5, -2.5, 4.3, 3.0
# A candidate under this is worth the pose network's time only while there is no hand.
_WEAK_VERIFICATION = -1.5
_VERIFICATION_WEIGHT = 0.8
# A second pass seldom raises the logit by more than this, and the other side seldom by twice as much.
_FIRST_PASS_MARGIN = 2.0
_PROPOSALS_PER_HAND, _NMS_DISTANCE = 4, 0.04
# The pose network was never trained on empty windows, and would keep tracking a hand that has gone.
_MAX_MISFIT = 0.8
_HANDEDNESS_MEMORY = 0.8
# Far surfaces are noisy and have few pixels, and the training hands were within 1.7 m, so their logits are lowered.
_FAR, _PENALTY_PER_METRE = 1.5, 8.0


class Cascade:
    def __init__(self, weights: Weights) -> None:
        self._networks = {network: load_network(network, weights, int8=True) for network in NETWORKS}

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        self._frame, self._camera, self._intrinsics = frame[None], camera, np.array([camera.values], np.float32)
        found: list[Hypotheses] = []

        def is_new(centre: Array) -> bool:
            return not any(other.best.hand.is_at(centre) for other in found)

        def consider(placement: Placement, handedness: float, min_logit: float) -> None:
            each = self._hypotheses(placement, handedness + handedness_prior, min_logit)
            if each and each.best.fit.misfit < _MAX_MISFIT and is_new(each.best.hand.centre):
                found[:] = without_forearms([*found, each])

        for hand in previous:
            consider(Placement.of(hand), _HANDEDNESS_MEMORY * hand.handedness, _MIN_TRACKED)
        known = [each.best.hand for each in found]
        candidates = self._candidates(limit, known) if len(found) < limit else []
        for verification, placement in islice((each for each in candidates if is_new(each[1].centre)), limit + 1):
            if len(found) < limit and (verification > _WEAK_VERIFICATION or not found):
                verification -= _PENALTY_PER_METRE * max(0, float(lengths(placement.centre)) - _FAR)
                consider(placement, 0, max(_MIN_COMBINED - _VERIFICATION_WEIGHT * verification, 0))
        return [each.detection() for each in as_a_pair(found)]

    def _crops(self, network: Architecture, windows: Windows) -> Array:
        return windows.images(self._frame, self._intrinsics, np.zeros(len(windows.centres), int), network.input_size)

    def _candidates(self, limit: int, known: list[DepthDetection]) -> list[tuple[float, Placement]]:
        """The verification network's logit and placement for each candidate, best first."""
        points = candidate_points(self._frame[0], self._intrinsics[0])
        for network, threshold, kept, spacing in (
            (PROPOSAL, _MIN_PROPOSAL, _PROPOSALS_PER_HAND * (limit + 1), _NMS_DISTANCE),
            (VERIFICATION, _MIN_VERIFICATION, 2 * limit + 2, 2 * _NMS_DISTANCE),
        ):
            if not len(points):
                return []
            windows = Windows.facing(points, network.half_side * DEFAULT_HAND_SIZE, UP)
            outputs = self._networks[network](self._crops(network, windows)).astype(float)
            order = np.argsort(-outputs[:, nets.IS_HAND], kind="stable")
            order = order[outputs[order, nets.IS_HAND] > threshold]
            windows, outputs = windows[order], outputs[order]
            points = windows.to_camera(outputs[:, None, nets.CENTRE])[:, 0]
            best = _non_maximum_suppression(points, kept, spacing, [hand.centre for hand in known])
            points, outputs, axes = points[best], outputs[best], windows.axes[best]
        sizes = DEFAULT_HAND_SIZE * np.exp(outputs[:, nets.LOG_SIZE])
        ups = axes[..., :2] @ outputs[:, nets.DIRECTION, None]
        return list(zip(outputs[:, nets.IS_HAND], map(Placement, points, sizes, ups[..., 0]), strict=True))

    def _hypotheses(self, placement: Placement, prior: float, min_logit: float) -> Hypotheses | None:
        """Both sides are read, unless `prior`, the log-odds of a right hand, is infinite; the likelier one first.

        A second pass, in the window that the first gives, follows for each side that is still in question.
        Nothing is given if the logit of a hand is under `min_logit`.
        """
        crop = self._crops(POSE, window := placement.window(prior < 0))
        readings = {prior < 0: self._read(window, crop, prior < 0)}
        if readings[prior < 0].is_hand < min_logit - 2 * _FIRST_PASS_MARGIN:
            return None
        if math.isfinite(prior):
            readings[prior >= 0] = self._read(window.mirrored(), crop[:, :, ::-1], prior >= 0)
        found = Hypotheses.weighed(readings, prior)
        if found.best.is_hand < min_logit - _FIRST_PASS_MARGIN:
            return None
        sure = abs(found.handedness) > SURE_HANDEDNESS
        for left in [found.handedness < 0] if sure else readings:
            if not readings[left].well_placed:
                window = Placement.of(readings[left].hand).window(left)
                readings[left] = self._read(window, self._crops(POSE, window), left)
        found = found if sure else Hypotheses.weighed(readings, prior)
        return found if found.best.is_hand > min_logit else None

    def _read(self, window: Windows, crop: Array, left: bool) -> Reading:
        return Reading(self._networks[POSE](crop)[0].astype(float), window, left, self._frame[0], self._camera)


def _non_maximum_suppression(points: Array, limit: int, spacing: float, known: list[Array]) -> list[int]:
    """Of `points`, best first, the indices of up to `limit` that are `spacing` apart and away from `known` hands."""
    best: dict[int, list[float]] = {}
    taken = [centre.tolist() for centre in known]
    for index, point in enumerate(points.tolist()):
        if len(best) == limit:
            break
        free = all(math.dist(point, centre) > 2 * _NMS_DISTANCE for centre in taken)
        if free and all(math.dist(point, other) >= spacing for other in best.values()):
            best[index] = point
    return list(best)
