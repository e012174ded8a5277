"""The default depth method: a cascade of the proposal, verification and pose networks."""

import math
from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera, values_at
from handspan.depth import architecture as nets
from handspan.depth.architecture import NETWORKS, POSE, PROPOSAL, VERIFICATION, Architecture
from handspan.depth.detection import DepthDetection
from handspan.depth.networks import UP, Weights, load_network
from handspan.depth.windows import Windows, candidate_points
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.model.estimate import Estimate

# Least logits of a hand: from the proposal network, from the verification network, from the verification and pose
# networks summed, and from the pose network alone for a hand that is being tracked.
_MIN_PROPOSAL, _MIN_VERIFICATION, _MIN_COMBINED, _MIN_TRACKED = -2.5, -2.0, 4.5, 1.0
_PROPOSALS_PER_HAND, _NMS_DISTANCE = 4, 0.04
_SURE_HANDEDNESS = 3.5
# Far surfaces are noisy and have few pixels, and the training hands were within 1.7 m, so their logits are lowered.
_FAR, _PENALTY_PER_METRE = 1.5, 8.0
# Calibrates the score, as a factor on its odds. The pose network is overconfident on synthetic frames, since it was
# trained on windows placed from the ground truth.
_OVERCONFIDENCE = 6.0


class Cascade:
    def __init__(self, weights: Weights) -> None:
        self._networks = {network: load_network(network, weights, int8=True) for network in NETWORKS}

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        self._frame, self._intrinsics = frame[None], np.array([camera.values], np.float32)
        found: list[DepthDetection] = []

        def is_new(centre: Array) -> bool:
            return not any(other.is_at(centre) for other in found)

        for hand in previous:
            hand, logit = self._estimate_pose(
                hand.centre, hand.size, hand.joints[9] - hand.joints[0], hand.handedness, handedness_prior
            )
            if logit > _MIN_TRACKED and _lies_on_the_surface(hand, frame, camera) and is_new(hand.centre):
                found.append(hand)
        for verification, centre, size, up in self._candidates(limit, found) if len(found) < limit else ():
            # A weak candidate is worth running the pose network on only while there is no hand.
            if len(found) < limit and (verification > 0 or not found) and is_new(centre):
                verification -= _PENALTY_PER_METRE * max(0, float(lengths(centre)) - _FAR)
                hand, logit = self._estimate_pose(
                    centre, size, up, 0, handedness_prior, give_up_below=_MIN_COMBINED - verification - 2
                )
                if verification + logit > _MIN_COMBINED and logit > 0 and is_new(hand.centre):
                    found.append(hand)
        return found

    def _run(self, network: Architecture, windows: Windows) -> Array:
        images = windows.images(self._frame, self._intrinsics, np.zeros(len(windows.centres), int), network.input_size)
        return self._networks[network](images).astype(float)

    def _candidates(self, limit: int, known: list[DepthDetection]) -> list[tuple[float, Array, float, Array]]:
        """The verification network's logit, centre, size and direction for each candidate, best first."""
        points = candidate_points(self._frame[0], self._intrinsics[0])
        for network, threshold, kept, spacing in (
            (PROPOSAL, _MIN_PROPOSAL, _PROPOSALS_PER_HAND * (limit + 1), _NMS_DISTANCE),
            (VERIFICATION, _MIN_VERIFICATION, limit + 1, 2 * _NMS_DISTANCE),
        ):
            if not len(points):
                return []
            windows = Windows.facing(points, network.half_side * DEFAULT_HAND_SIZE, UP)
            outputs = self._run(network, windows)
            order = np.argsort(-outputs[:, nets.IS_HAND], kind="stable")
            order = order[outputs[order, nets.IS_HAND] > threshold]
            windows, outputs = windows[order], outputs[order]
            points = windows.to_camera(outputs[:, None, nets.CENTRE])[:, 0]
            best = _non_maximum_suppression(points, kept, spacing, [hand.centre for hand in known])
            points, outputs, axes = points[best], outputs[best], windows.axes[best]
        sizes = DEFAULT_HAND_SIZE * np.exp(outputs[:, nets.LOG_SIZE])
        ups = axes[..., :2] @ outputs[:, nets.DIRECTION, None]
        return list(zip(outputs[:, nets.IS_HAND], points, sizes, ups[..., 0], strict=True))

    def _estimate_pose(
        self,
        centre: Array,
        size: float,
        up: Array,
        previous_handedness: float,
        handedness_prior: float,
        give_up_below: float = -np.inf,
    ) -> tuple[DepthDetection, float]:
        """The hand at `centre` and its logit, refined by a second pass in the window that the first gives.

        `previous_handedness` is its log-odds of being a right hand so far. A logit below `give_up_below` ends the work.
        """
        handedness = 0.8 * previous_handedness
        for _ in range(2):
            # The likelier side goes first, and if the network agrees, the other is not tried.
            by_side = {}
            for left in sorted((False, True), reverse=handedness + handedness_prior < 0):
                window = Windows.facing(centre[None], POSE.half_side * size, up + 1e-6, left)
                outputs, sign = self._run(POSE, window), -1 if left else 1
                by_side[left] = window, outputs
                handedness += sign * float(outputs[0, nets.IS_RIGHT])
                if (
                    sign * (handedness + handedness_prior) > _SURE_HANDEDNESS
                    or outputs[0, nets.IS_HAND] < give_up_below
                ):
                    break
            left = handedness + handedness_prior < 0 if len(by_side) == 2 else left
            window, outputs = by_side[left]
            joints, output = window.to_camera(outputs[:, nets.JOINTS].reshape(1, 21, 3)), outputs[0]
            centre, up = joints[0].mean(axis=0), joints[0, 9] - joints[0, 0]
            size = float(
                np.clip(size * np.exp(output[nets.LOG_SIZE]), 0.5 * DEFAULT_HAND_SIZE, 1.7 * DEFAULT_HAND_SIZE)
            )
            if output[nets.IS_HAND] < give_up_below:
                break
        axes, angles = outputs[:, nets.AXES], outputs[:, nets.ANGLES]
        estimate = Estimate.from_outputs(joints / size, axes, angles, window.axes, np.array([left]))
        # The pose is accurate only if this is a hand, and of this side. The two passes' handedness logits are far from
        # independent, so they are averaged.
        logits = np.array([output[nets.IS_HAND], output[nets.IS_ACCURATE], abs(handedness / 2 + handedness_prior)])
        raw = np.prod(0.5 + 0.5 * np.tanh(logits / 2))
        score = float(raw / (raw + _OVERCONFIDENCE * (1 - raw)))
        return DepthDetection(estimate[0], size, left, score, handedness), float(output[nets.IS_HAND])


def _lies_on_the_surface(hand: DepthDetection, frame: Array, camera: Camera) -> bool:
    """The pose network was never trained on empty windows, and would keep tracking a hand that has gone."""
    near = np.abs(values_at(frame, camera.project(hand.joints)) / 1000 - hand.joints[:, 2]) < 0.04
    return int(near.sum()) >= 3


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
