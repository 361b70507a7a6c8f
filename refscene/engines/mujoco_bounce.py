"""Restitution for MuJoCo, which has no coefficient for it.

While a free body meets something faster than the scene's bounce threshold, its contacts become a stiff spring
whose damping ratio gives the restitution, and the step is cut into many. At all other times contacts are dead,
so that bodies come to rest.
"""

import cmath
import math
from functools import cache
from typing import Any

import mujoco
import numpy as np

from refscene.scene.values import Array

_FREQUENCY = 1500.0
"""Of the spring, in rad/s: an impact lasts about 2 ms."""
_SUBSTEP_S = 2e-5
_DEAD = 0.02
"""Stands in for no restitution: a whole step would let a falling body sink in, and then throw it out."""


@cache
def damping_ratio(restitution: float) -> float:
    """Of a spring and damper that let go when their force would pull: e = exp(-2ζ acos(ζ) / √(1 - ζ²))."""
    low, high = 0.0, 20.0
    for _ in range(40):
        ratio = (low + high) / 2
        rebound = math.exp(-2 * ratio * abs(cmath.acos(ratio) / cmath.sqrt(1 - ratio**2)))
        low, high = (ratio, high) if rebound > restitution else (low, ratio)
    return ratio


class Bounces:
    def __init__(self, model: Any, data: Any, restitution: Array, threshold_m_s: float) -> None:
        self._model, self._data, self._restitution, self._threshold = model, data, restitution, threshold_m_s
        free = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE))
        self._bodies = [
            (int(model.jnt_dofadr[joint]), np.flatnonzero(model.geom_bodyid == model.jnt_bodyid[joint]))
            for joint in free
        ]
        self._free_geoms = {int(geom) for _, geoms in self._bodies for geom in geoms}
        self._springs: dict[int, float] = {}
        """The geoms that are in an impact, with its restitution."""
        self._jacobian = np.zeros((3, model.nv))

    def step(self) -> bool:
        """Take the step if an impact falls in it, and say whether it did."""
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
        dead, integrator = model.geom_solref.copy(), model.opt.integrator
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
        model.opt.timestep, model.opt.integrator, model.geom_solref[:] = dt, integrator, dead
        return True

    def _impacts(self, dt: float) -> dict[int, float]:
        """The free geoms that will strike something within this step, or are still rebounding from it."""
        springs: dict[int, float] = {}
        fall = float(np.linalg.norm(self._model.opt.gravity)) * dt**2
        for contact in self._data.contact:
            pair = contact.geom.tolist()
            restitution = max(float(self._restitution[pair].max()), _DEAD)
            if self._free_geoms.isdisjoint(pair):
                continue
            first, second = (self._velocity(geom, contact.pos) for geom in pair)
            closing = float((first - second) @ contact.frame[:3])
            # A spring that began compressed would give out energy that it never took in.
            strikes = closing > self._threshold and -0.1 * closing / _FREQUENCY < contact.dist < closing * dt + fall
            loaded = contact.dist < -0.5 * self._threshold / _FREQUENCY  # a step can end at the very turning point
            rebounds = loaded or (contact.dist < 0 and abs(closing) > 0.01 * self._threshold)
            for geom in self._free_geoms.intersection(pair):
                if strikes or (rebounds and geom in self._springs):
                    springs[geom] = max(restitution, springs.get(geom, 0.0))
        return springs

    def _velocity(self, geom: int, point: Array) -> Array:
        mujoco.mj_jac(self._model, self._data, self._jacobian, None, point, self._model.geom_bodyid[geom])
        return self._jacobian @ self._data.qvel
