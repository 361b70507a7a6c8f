"""Restitution for MuJoCo, which has no coefficient for it.

While a free body meets something faster than the scene's bounce threshold, its contacts become a stiff spring
whose damping ratio gives the restitution, and the step is cut into many substeps. At all other times contacts are
inelastic, so that bodies come to rest.
"""

import cmath
import math
from functools import cache
from typing import Any

import mujoco
import numpy as np

from refscene.scene.values import Array

_FREQUENCY = 1500.0
"""The contact spring's natural frequency in rad/s, with which an impact lasts about 2 ms."""
_SUBSTEP_S = 2e-5
_LEAST_RESTITUTION = 0.02
"""The least restitution of an impact. Without substeps, a falling body would sink in and then be thrown out."""
_LONGEST_S = 0.015
"""The longest time that an impact lasts. Without it, a loaded body would press its spring and never come to rest."""
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


@cache
def damping_ratio(restitution: float) -> float:
    """Return the damping ratio ζ that gives a restitution e, for a spring and damper that let go rather than pull.

    Bisection solves e = exp(-2ζ acos(ζ) / √(1 - ζ²)).
    """
    low, high = 0.0, 20.0
    for _ in range(40):
        ratio = (low + high) / 2
        rebound = math.exp(-2 * ratio * abs(cmath.acos(ratio) / cmath.sqrt(1 - ratio**2)))
        low, high = (ratio, high) if rebound > restitution else (low, ratio)
    return ratio


class Bounces:
    """The stepper for a model's impacts. `restitution` holds the coefficient of each geom."""

    def __init__(self, model: Any, data: Any, restitution: Array, threshold_m_s: float) -> None:
        self._model, self._data, self._restitution, self._threshold = model, data, restitution, threshold_m_s
        free = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE))
        self._bodies = [
            (int(model.jnt_dofadr[joint]), np.flatnonzero(model.geom_bodyid == model.jnt_bodyid[joint]))
            for joint in free
        ]
        self._free_geoms = {int(geom) for _, geoms in self._bodies for geom in geoms}
        self._springs: dict[int, float] = {}
        """The restitution of the impact that each geom is in, for the geoms that are in one."""
        self._since_strike = 0

    def step(self) -> bool:
        """Take the next step in substeps if an impact falls within it, and return whether the step was taken."""
        model, data, dt = self._model, self._data, self._model.opt.timestep
        fast = []
        for dof, geoms in self._bodies:
            speed = math.hypot(*data.qvel[dof : dof + 3])
            if speed > self._threshold or self._springs:
                fast.append((geoms, speed))
        if not fast:
            return False
        for geoms, speed in fast:
            model.geom_gap[geoms] = model.body_margin[model.geom_bodyid[geoms]] = 2 * speed * dt
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_collision(model, data)
        model.geom_gap[:] = model.body_margin[:] = 0
        self._springs = self._impacts(dt)
        if not self._springs:
            return False
        usual_solref, integrator = model.geom_solref.copy(), model.opt.integrator
        for geom, restitution in self._springs.items():
            model.geom_solref[geom] = (-(_FREQUENCY**2), -2 * _FREQUENCY * damping_ratio(restitution))
        count = math.ceil(dt / _SUBSTEP_S)
        # The usual integrator would damp the spring by itself.
        model.opt.timestep, model.opt.integrator = dt / count, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        # Whole steps keep a falling body's velocity half a step behind its position; short ones do not.
        falling = [slice(dof, dof + 3) for dof, geoms in self._bodies if self._springs.keys() & set(geoms)]
        for dofs in falling:
            data.qvel[dofs] += model.opt.gravity * dt / 2
        mujoco.mj_step(model, data, count)
        for dofs in falling:
            data.qvel[dofs] -= model.opt.gravity * dt / 2
        model.opt.timestep, model.opt.integrator, model.geom_solref[:] = dt, integrator, usual_solref
        return True

    def _impacts(self, dt: float) -> dict[int, float]:
        """Find the free geoms that strike something in this step or still rebound, each with its restitution."""
        contacts, threshold = self._data.contact, self._threshold
        pairs, gaps, closing = contacts.geom, contacts.dist, self._closing_speeds()
        self._since_strike += 1
        if not (self._springs or (closing > threshold).any()):
            return {}
        fall = float(np.linalg.norm(self._model.opt.gravity)) * dt**2
        # A spring that began compressed would give out energy that it never took in.
        strikes = (closing > threshold) & (-0.1 * closing / _FREQUENCY < gaps) & (gaps < closing * dt + fall)
        loaded = gaps < -0.5 * threshold / _FREQUENCY  # a step can end at the very turning point
        rebounds = (loaded | ((gaps < 0) & (np.abs(closing) > 0.01 * threshold))) & (
            self._since_strike * dt < _LONGEST_S
        )
        springs: dict[int, float] = {}
        for index in np.flatnonzero(strikes | rebounds):
            restitution = max(float(self._restitution[pairs[index]].max()), _LEAST_RESTITUTION)
            for geom in self._free_geoms.intersection(pairs[index].tolist()):
                if strikes[index] or geom in self._springs:
                    springs[geom] = max(restitution, springs.get(geom, 0.0))
                    if strikes[index]:
                        self._since_strike = 0
        return springs

    def _closing_speeds(self) -> Array:
        """Return how fast the two geoms of each contact approach along its normal, in m/s."""
        model, data, contacts = self._model, self._data, self._data.contact
        mujoco.mj_comVel(model, data)
        bodies, normals = model.geom_bodyid[contacts.geom], contacts.frame[:, None, :3]
        motion, arms = data.cvel[bodies], contacts.pos[:, None] - data.subtree_com[model.body_rootid[bodies]]
        turning = motion[..., _NEXT] * arms[..., _LAST] - motion[..., _LAST] * arms[..., _NEXT]
        along = ((motion[..., 3:] + turning) * normals).sum(axis=-1)
        return along[:, 0] - along[:, 1]
