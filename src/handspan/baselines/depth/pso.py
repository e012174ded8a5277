"""Oikonomidis and others (2011): a swarm of poses, each judged by rendering it."""

from dataclasses import replace

import numpy as np

from handspan.baselines.depth.following import Following
from handspan.baselines.depth.matching import Observation
from handspan.core.arrays import Array
from handspan.core.rotations import from_vector
from handspan.model.anatomy import HIGHEST, LOWEST, PRECISION, USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.collisions import collides

_PARTICLES, _GENERATIONS = 32, 20
# The paper's pulls towards a particle's own best and the swarm's, and the constriction that they imply.
_COGNITIVE, _SOCIAL, _CONSTRICTION = 2.8, 1.3, 0.7298
# A particle is a shift, a turn about the hand's centre, and changes to the angles. These are their first spreads.
_SPREADS = np.concatenate([[0.006] * 3, [0.07] * 3, 0.04 * (HIGHEST - LOWEST)])
_SHAKE_EVERY, _COLLISION, _ODDNESS = 3, 0.02, 2e-4


class Method(Following):
    def follow(self, posture: Posture, seen: Observation) -> Posture:
        random, model, copies = np.random.default_rng(0), default_model(), posture[None][np.zeros(_PARTICLES, int)]
        centre = model.joints(posture).mean(axis=0)

        def postures(particles: Array) -> Posture:
            turns, angles = from_vector(particles[:, 3:6]), (posture.angles + particles[:, 6:]).clip(LOWEST, HIGHEST)
            position = centre + turns @ (posture.position - centre) + particles[:, :3]
            return replace(copies, rotation=turns @ posture.rotation, position=position, angles=angles)

        places = random.normal(0, _SPREADS, (_PARTICLES, len(_SPREADS))) * (np.arange(_PARTICLES) > 0)[:, None]
        speeds, bests, best_costs = np.zeros_like(places), places.copy(), np.full(_PARTICLES, np.inf)
        for generation in range(1, _GENERATIONS + 1):
            tried = postures(places)
            oddness = ((tried.angles - USUAL) @ PRECISION * (tried.angles - USUAL)).sum(axis=1)
            costs = (
                seen.mismatch(tried) + _COLLISION * collides(model.joints(tried) / posture.size) + _ODDNESS * oddness
            )
            bests[costs < best_costs], best_costs = places[costs < best_costs], np.minimum(costs, best_costs)
            own, shared = random.random((2, *places.shape))
            speeds = _CONSTRICTION * (
                speeds + _COGNITIVE * own * (bests - places) + _SOCIAL * shared * (bests[best_costs.argmin()] - places)
            )
            places = places + speeds
            if generation % _SHAKE_EVERY == 0:
                # Half the swarm has one joint thrown anywhere, or the fingers would inverse_kinematics too soon.
                joints = random.integers(len(USUAL), size=_PARTICLES // 2)
                places[np.arange(len(joints)), 6 + joints] = (
                    random.uniform(LOWEST[joints], HIGHEST[joints]) - posture.angles[joints]
                )
        return postures(bests)[int(best_costs.argmin())]
