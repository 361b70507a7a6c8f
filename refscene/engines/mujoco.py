"""The MuJoCo engine."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from refscene.engines.mujoco_bounce import Bounces
from refscene.engines.mujoco_model import DOUBLE, JOINT_TYPES, build_model
from refscene.engines.mujoco_twins import with_values
from refscene.engines.protocol import BodyReadback, Contact, Engine, JointReadback, Simulation
from refscene.scene.pose import rotation
from refscene.scene.schema import ContactMaterial, Scene
from refscene.scene.values import Array
from refscene.usd.read_physics import read_physics
from refscene.usd.saved import SavedPhysics


class MujocoSimulation:
    """A `Simulation` of one scene in MuJoCo. `trees` lists the bodies of each articulation."""

    def __init__(self, saved: SavedPhysics, model: Any, trees: list[list[str]]) -> None:
        self._model, self._data, self._saved = model, mujoco.MjData(model), saved
        moving = {name: joint for name, joint in saved.joints.items() if joint.kind != "fixed"}
        self.dt = saved.dt
        self.joint_names = tuple(moving)
        self.body_names = tuple(model.body(index).name for index in range(1, len(saved.bodies) + 1))
        self.articulations = tuple(tuple(n for n, j in moving.items() if j.child in tree) for tree in trees)

        self._joints = np.array([model.joint(name).id for name in moving], dtype=int)
        self._qpos, self._dofs = model.jnt_qposadr[self._joints], model.jnt_dofadr[self._joints]
        self._driven = np.array([self.joint_names.index(model.actuator(index).name) for index in range(model.nu)], int)
        self._stops = [
            (
                int(model.joint(name).id),
                int(model.joint(name).qposadr[0]),
                int(model.joint(name).dofadr[0]),
                middle,
            )
            for name, joint in moving.items()
            if not (joint.is_driven or joint.mimic) and np.isfinite(middle := sum(joint.limits) / 2)
        ]
        self._colliders = [model.geom(index).name.removesuffix(DOUBLE) for index in range(model.ngeom)]
        self._owners = [saved.colliders[name].body for name in self._colliders]
        restitution = np.array([saved.colliders[name].material.restitution for name in self._colliders])
        self._bounces = Bounces(model, self._data, restitution, saved.bounce_threshold_m_s)
        self._posed = False
        self._wrenches: Array | None = None
        self.set_targets([joint.target for joint in moving.values()])
        self.set_joint_state([joint.position for joint in moving.values()], np.zeros(len(moving)))

    def step(self) -> None:
        model, data = self._model, self._data
        # MuJoCo sees a limit only once it is passed. A margin of one step's travel stops a joint on it instead.
        for joint, qpos, dof, middle in self._stops:
            speed = data.qvel[dof]
            model.jnt_margin[joint] = abs(speed) * self.dt if speed * (data.qpos[qpos] - middle) > 0 else 0.0
        if not self._bounces.step():
            mujoco.mj_step(model, data)
        self._posed, self._wrenches = False, None

    def joint_positions(self) -> Array:
        return self._data.qpos.take(self._qpos)

    def joint_velocities(self) -> Array:
        return self._data.qvel.take(self._dofs)

    def body_poses(self) -> Array:
        if not self._posed:  # a step leaves the poses of the state that it started from
            mujoco.mj_kinematics(self._model, self._data)
            self._posed = True
        rows = slice(1, len(self.body_names) + 1)
        return np.concatenate([self._data.xpos[rows], self._data.xquat[rows]], axis=1)

    def body_velocities(self) -> Array:
        for update in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            update(self._model, self._data)
        rows = np.zeros((len(self.body_names), 6))
        for index, row in enumerate(rows, start=1):
            mujoco.mj_objectVelocity(self._model, self._data, mujoco.mjtObj.mjOBJ_BODY, index, row, 0)
        return np.roll(rows, 3, axis=1)

    def contacts(self) -> list[Contact]:
        if not self._data.ncon:
            return []
        points, names, owners = self._data.contact, self._colliders, self._owners
        return [
            Contact(names[geom], owners[other] or names[other], separation)
            for (first, second), separation in zip(points.geom.tolist(), points.dist.tolist(), strict=True)
            for geom, other in ((first, second), (second, first))
            if owners[geom]
        ]

    def contact_forces(self) -> Array:
        data, owners = self._data, self._owners
        forces = np.where(data.contact.efc_address < 0, 0.0, np.append(data.efc_force, 0.0)[data.contact.efc_address])
        return np.repeat(forces, [bool(owners[a]) + bool(owners[b]) for a, b in data.contact.geom.tolist()])

    def joint_wrench(self, name: str) -> Array:
        model, data, body = self._model, self._data, self._model.body(name).id
        if self._wrenches is None:
            self.body_velocities()
            mujoco.mj_rnePostConstraint(model, data)
            # MuJoCo turns a link's gravity off by efforts on the joints, which so still carry its weight.
            lift = -(model.body_gravcomp * model.body_mass)[:, None] * model.opt.gravity
            carried = np.hstack([np.cross(data.xipos - data.subtree_com[model.body_rootid], lift), lift])
            for child in range(model.nbody - 1, 0, -1):
                carried[model.body_parentid[child]] += carried[child]
            self._wrenches = data.cfrc_int - carried
        torque, force = self._wrenches[body].reshape(2, 3)
        torque = torque + np.cross(data.subtree_com[model.body_rootid[body]] - data.xpos[body], force)
        return (np.array([force, torque]) @ data.xmat[body].reshape(3, 3)).ravel()

    def targets(self) -> Array:
        return self._targets.copy()

    def set_targets(self, positions: ArrayLike) -> None:
        self._targets = np.array(positions, dtype=float)
        self._data.ctrl = self._targets.take(self._driven)

    def set_efforts(self, efforts: ArrayLike) -> None:
        self._data.qfrc_applied[self._dofs] = efforts

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        self._data.qpos[self._qpos], self._data.qvel[self._dofs] = positions, velocities
        self._posed = False

    def set_body_state(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        body, place, (linear, angular) = self._model.body(name), np.asarray(pose), np.reshape(velocity, (2, 3))
        joint, turn = self._data.joint(body.jntadr[0]), rotation(place[3:])
        joint.qpos = place
        # MuJoCo has the velocity of the body's origin, and its spin in its own frame.
        joint.qvel = [*(linear - np.cross(angular, turn.apply(body.ipos))), *turn.inv().apply(angular)]
        self._posed = False

    def set_force(self, name: str, force: ArrayLike) -> None:
        self._data.body(name).xfrc_applied[:3] = force

    def set_torque(self, name: str, torque: ArrayLike) -> None:
        """Apply a torque to a body, in the world frame, which acts until it is set again."""
        self._data.body(name).xfrc_applied[3:] = torque

    def read_body(self, name: str) -> BodyReadback:
        body = self._model.body(name)
        axes = rotation(body.iquat).as_matrix()
        materials = tuple(
            ContactMaterial(
                friction=float(self._model.geom_friction[index, 0]),
                restitution=self._saved.colliders[self._colliders[index]].material.restitution,
            )
            for index in np.flatnonzero(self._model.geom_bodyid == body.id)
        )
        return BodyReadback(float(body.mass[0]), body.ipos.copy(), axes @ np.diag(body.inertia) @ axes.T, materials)

    def read_joint(self, name: str) -> JointReadback:
        index, model = self.joint_names.index(name), self._model
        kind = next(k for k, code in JOINT_TYPES.items() if int(code) == model.jnt_type[self._joints[index]])
        stiffness, damping = 0.0, float(model.dof_damping[self._dofs[index]])
        if index in self._driven:
            stiffness, drive_damping = (-model.actuator(name).biasprm[1:3]).tolist()
            damping += drive_damping
        friction = float(model.dof_frictionloss[self._dofs[index]])
        return JointReadback(kind, stiffness, damping, friction, friction)

    def close(self) -> None:
        """Do nothing, since MuJoCo holds no resource outside this object."""


@dataclass(frozen=True)
class MujocoLoader:
    """A compiled scene. Each call makes a fresh simulation of it."""

    saved: SavedPhysics
    model: Any
    trees: list[list[str]]

    def __call__(self) -> Simulation:
        return MujocoSimulation(self.saved, copy(self.model), self.trees)  # stepping changes the model's margins

    def with_values_of(self, twin: Scene) -> "MujocoLoader":
        """Return the loader of a scene that differs from this one only in θ, without compiling it."""
        return MujocoLoader(*with_values(self.saved, self.model, twin), self.trees)


class Mujoco:
    """The `Engine` that runs MuJoCo in this process."""

    name = "mujoco"

    def load(self, usd: Path) -> Simulation:
        return self.loader(usd)()

    def loader(self, usd: Path) -> "MujocoLoader":
        saved = read_physics(usd)
        return MujocoLoader(saved, *build_model(saved))


ENGINE: Engine = Mujoco()
