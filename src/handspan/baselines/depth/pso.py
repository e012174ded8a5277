"""Oikonomidis and others (2011): particle swarm optimisation of the pose, with each particle scored by rendering."""

from dataclasses import replace

import numpy as np

from handspan.baselines.depth.render_compare import Observation
from handspan.baselines.depth.tracking import ModelBasedTracker
from handspan.core.arrays import Array
from handspan.core.rotations import from_vector
from handspan.model.anatomy import HIGHEST, LOWEST, PRECISION, USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.collisions import collides

_PARTICLES, _GENERATIONS = 32, 20
# The paper's cognitive and social coefficients, and the constriction factor that they imply.
_COGNITIVE, _SOCIAL, _CONSTRICTION = 2.8, 1.3, 0.7298
# A particle is a translation, a rotation about the hand's centre, and changes to the angles. These are their initial
# standard deviations.
_DEVIATIONS = np.concatenate([[0.006] * 3, [0.07] * 3, 0.04 * (HIGHEST - LOWEST)])
_PERTURB_EVERY, _COLLISION_COST, _PRIOR_WEIGHT = 3, 0.02, 2e-4


class Method(ModelBasedTracker):
    def track(self, posture: Posture, observed: Observation) -> Posture:
        random, model, copies = np.random.default_rng(0), default_model(), posture[None][np.zeros(_PARTICLES, int)]
        centre = model.joints(posture).mean(axis=0)

        def postures(particles: Array) -> Posture:
            rotations = from_vector(particles[:, 3:6])
            angles = (posture.angles + particles[:, 6:]).clip(LOWEST, HIGHEST)
            position = centre + rotations @ (posture.position - centre) + particles[:, :3]
            return replace(copies, rotation=rotations @ posture.rotation, position=position, angles=angles)

        swarm = random.normal(0, _DEVIATIONS, (_PARTICLES, len(_DEVIATIONS))) * (np.arange(_PARTICLES) > 0)[:, None]
        velocities, bests, best_costs = np.zeros_like(swarm), swarm.copy(), np.full(_PARTICLES, np.inf)
        for generation in range(1, _GENERATIONS + 1):
            tried = postures(swarm)
            prior = ((tried.angles - USUAL) @ PRECISION * (tried.angles - USUAL)).sum(axis=1)
            costs = (
                observed.residual(tried)
                + _COLLISION_COST * collides(model.joints(tried) / posture.size)
                + _PRIOR_WEIGHT * prior
            )
            bests[costs < best_costs], best_costs = swarm[costs < best_costs], np.minimum(costs, best_costs)
            own, shared = random.random((2, *swarm.shape))
            velocities = _CONSTRICTION * (
                velocities
                + _COGNITIVE * own * (bests - swarm)
                + _SOCIAL * shared * (bests[best_costs.argmin()] - swarm)
            )
            swarm = swarm + velocities
            if generation % _PERTURB_EVERY == 0:
                # One joint is randomised in half the swarm, or the fingers would converge too soon.
                joints = random.integers(len(USUAL), size=_PARTICLES // 2)
                swarm[np.arange(len(joints)), 6 + joints] = (
                    random.uniform(LOWEST[joints], HIGHEST[joints]) - posture.angles[joints]
                )
        return postures(bests)[int(best_costs.argmin())]
