"""Measure a joint's damping, friction and stiffness, and the mass that it carries, from its motion.

The joint is started at several positions and speeds, and is pushed for a few steps. Along the joint, the impulse of the
push must equal the momentum that the carried bodies gain, plus the impulses of gravity, damping, friction and the
spring. That balance holds for a joint at any angle to gravity, and whatever other joints do meanwhile.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from refscene.checks.rollout import Rollout, push_joint
from refscene.engines.protocol import Simulation
from refscene.scene.linkage import carried, load_on, span_of
from refscene.scene.mass import inertia_tensor
from refscene.scene.pose import rotation
from refscene.scene.quantities import quantity_of
from refscene.scene.schema import Joint, Scene
from refscene.scene.values import Array

_STEPS = 5
_POSITIONS, _SPEEDS, _ACCELERATIONS = (0.25, 0.75), (-1.0, -0.35, 0.35, 1.0), (-6.0, 6.0)
"""The starts of the pushes and the accelerations that they aim for, in units of the joint's travel and seconds."""
_SLOWEST = 0.2
"""The share of its starting speed that a joint must keep, since its friction is less than full as it stops."""
_LEAST_EFFECT = 1e-3
"""The least share of the pushes' impulse that a parameter must account for, to be said to act."""
_SPRING_LAG = 0.8
"""How far through a step the spring's force is taken. MuJoCo takes it at the end, and PhysX in each substep."""


@dataclass(frozen=True)
class Pushes:
    """The motion of one joint under each of several efforts."""

    joint: str
    runs: list[tuple[float, Rollout]]

    @classmethod
    def measure(cls, simulation: Simulation, scene: Scene, joint: Joint) -> "Pushes":
        """Run the pushes. One in which the joint nearly stuck, or a carried body touched something, is left out."""
        span, bodies, runs = span_of(joint), carried(scene.joints, joint.child), []
        home, chosen = simulation.joint_positions(), np.array(simulation.joint_names) == joint.name
        for position, speed, acceleration in span * np.array(list(product(_POSITIONS, _SPEEDS, _ACCELERATIONS))):
            inertia, weight = load_on(scene, joint, position)
            resistance = joint.damping * speed + joint.friction * np.sign(speed) + joint.stiffness * position
            effort = inertia * acceleration + weight + resistance
            simulation.set_joint_state(np.where(chosen, position, home), np.where(chosen, speed, 0.0))
            run = push_joint(simulation, joint.name, effort, _STEPS * simulation.dt)
            touched = any(collider.partition("/")[0] in bodies for collider, _ in run.touches())
            if not touched and (run.velocity(joint.name) / speed > _SLOWEST).all():
                runs.append((effort, run))
        simulation.set_joint_state(home, 0 * home)
        return cls(joint.name, runs)

    def value_shown(self, scene: Scene, key: str) -> float | None:
        """Return the value of one parameter that best balances the impulses, with all others at the scene's values.

        The result is None if the parameter has no effect on the balance, and NaN if no push could be used.
        """
        if not self.runs:
            return np.nan
        value, quantity = scene.value_of(key), quantity_of(key)
        scale = 0.01 if quantity.component is not None else value or quantity.plausible[0]
        step, left = 0.01 * scale, self._imbalance(scene)
        slope = (self._imbalance(scene.with_values({key: value + step})) - left) / step
        applied = np.linalg.norm([effort * (_STEPS - 1) * run.dt for effort, run in self.runs])
        if value and np.linalg.norm(slope) * scale < _LEAST_EFFECT * applied:
            return None
        return float(value - slope @ left / (slope @ slope))

    def _imbalance(self, scene: Scene) -> Array:
        """Return the impulse that is not accounted for in each push, if the scene's values are the ones that act."""
        joint, found = scene.joint(self.joint), []
        for effort, run in self.runs:
            position, steps = run.position(joint.name), len(run.poses) - 1
            stretch = (position[:-1] + _SPRING_LAG * np.diff(position)).mean()
            steady = effort - joint.friction * np.sign(run.velocity(joint.name)[0]) - joint.stiffness * stretch
            gained = sum(_gained(scene, joint, name, run) for name in carried(scene.joints, joint.child))
            found.append(steady * steps * run.dt - joint.damping * (position[-1] - position[0]) - gained)
        return np.array(found)


def _gained(scene: Scene, joint: Joint, name: str, run: Rollout) -> float:
    """Return the impulse along a joint that one carried body takes up, for its momentum and against gravity."""
    mass = scene.body(name).mass
    assert mass is not None
    axes = rotation(run.pose(name)[:, 3:]).as_matrix()
    center = run.pose(name)[:, :3] + axes @ mass.center_of_mass
    above = [each for each in scene.joints if each.kind != "fixed" and name in carried(scene.joints, each.child)]
    rates = {each.name: _rates(each, center, run) for each in above}
    linear, angular = sum(rates[each.name] * run.velocity(each.name)[:, None] for each in above)  # type: ignore[misc]
    spin = (axes @ inertia_tensor(mass) @ axes.mT @ angular[..., None])[..., 0]
    force = mass.mass * (np.diff(linear, axis=0) + np.array([0, 0, scene.physics.gravity * run.dt]))
    along, about = rates[joint.name][:, :-1]
    return float((along * force).sum() + (about * np.diff(spin, axis=0)).sum())


def _rates(joint: Joint, point: Array, run: Rollout) -> Array:
    """Return a point's velocity and its body's angular velocity at each step, for a unit speed of one joint."""
    frame, child = joint.frame.matrix(), run.pose(joint.child)
    axes = rotation(child[:, 3:]).as_matrix()
    axis, origin = axes @ frame[:3, "XYZ".index(joint.axis)], child[:, :3] + axes @ frame[:3, 3]
    return np.array([axis, 0 * axis] if joint.kind == "prismatic" else [np.cross(axis, point - origin), axis])
