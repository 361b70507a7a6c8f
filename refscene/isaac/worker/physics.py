"""Isaac Sim's PhysX, on the CPU and stepped by hand, with the methods of refscene's `Simulation`."""

from functools import partial
from pathlib import Path
from typing import Any

import carb.settings
import numpy as np
import omni.physics.tensors
import omni.physx
import omni.usd
from pxr import PhysicsSchemaTools, UsdPhysics

from .serving import Refused, SimulationHost
from .session_layer import report_contacts

_WRITE_BACKS = ("updateToUsd", "updateVelocitiesToUsd", "updateParticlesToUsd")
_OPENING_UPDATES = 5
_XYZW_TO_WXYZ = [0, 1, 2, 6, 3, 4, 5]
_FIRST = np.zeros(1, dtype=np.int32)
"""The indices to write to in a tensor view that holds only one articulation or one body."""


def host(app: Any) -> SimulationHost:
    """Return the object whose methods answer the requests of the `physics` job."""
    return SimulationHost(partial(Simulation, app))


class Simulation:
    """One scene in Isaac Sim's PhysX. Its methods return plain data, which is sent to refscene as JSON."""

    def __init__(self, app: Any, usd: Path) -> None:
        context, settings = omni.usd.get_context(), carb.settings.get_settings()
        if not context.open_stage(str(usd)):
            raise Refused(f"Isaac Sim cannot open {usd.name}.")
        for _ in range(_OPENING_UPDATES):
            app.update()
        for name in _WRITE_BACKS:
            settings.set(f"/physics/{name}", False)
        self._stage = stage = context.get_stage()
        self._root, prims = f"{stage.GetDefaultPrim().GetPath()}/", list(stage.Traverse())
        (scene,) = (prim for prim in prims if prim.IsA(UsdPhysics.Scene))
        self.dt, self._steps = 1 / scene.GetAttribute("physxScene:timeStepsPerSecond").Get(), 0
        bodies, roots = (
            [str(prim.GetPath()) for prim in prims if prim.HasAPI(api)]
            for api in (UsdPhysics.RigidBodyAPI, UsdPhysics.ArticulationRootAPI)
        )
        report_contacts(stage, bodies)

        self._physx = omni.physx.get_physx_simulation_interface()
        omni.physx.get_physx_interface().overwrite_gpu_setting(0)
        if not self._physx.attach_stage(context.get_stage_id()):
            raise Refused(f"PhysX cannot attach {usd.name}.")
        omni.physx.get_physx_interface().start_simulation()
        self._physx.simulate(1e-9, 0.0)  # tensor views find only what has been stepped
        self._physx.fetch_results()
        self._view = omni.physics.tensors.create_simulation_view("numpy", stage_id=context.get_stage_id())
        self._view.set_subspace_roots("/")
        self._all = self._view.create_rigid_body_view(bodies)
        self._bodies = {self._name(path): self._view.create_rigid_body_view(path) for path in bodies}
        self._chains = [self._view.create_articulation_view(path) for path in roots]
        if self._all.count != len(bodies) or any(chain.count != 1 for chain in self._chains):
            self.close()
            raise Refused("PhysX did not take every body and articulation of the file.")
        self.body_names = tuple(map(self._name, self._all.prim_paths))
        self.articulations = tuple(tuple(map(self._name, chain.dof_paths[0])) for chain in self._chains)
        self.joint_names = tuple(name for names in self.articulations for name in names)
        self._forces: dict[str, Any] = {}
        self._contacts: list[tuple[str, str, float]] = []

    def _name(self, path: object) -> str:
        return str(path).removeprefix(self._root)

    def _read(self, getter: str) -> Any:
        rows = [getattr(chain, getter)()[0] for chain in self._chains]
        return np.concatenate(rows, dtype=float) if rows else np.zeros(0)

    def _write(self, setter: str, values: Any) -> None:
        ends = np.cumsum([len(names) for names in self.articulations], dtype=int)
        for chain, row in zip(self._chains, np.split(np.array(values, np.float32), ends), strict=False):
            getattr(chain, setter)(row[None], _FIRST)

    def step(self) -> None:
        for name, force in self._forces.items():  # PhysX forgets a force after one step
            body = self._bodies[name]
            (*origin, x, y, z, w), offset = body.get_transforms()[0], body.get_coms()[0, :3]
            center = origin + offset + 2 * np.cross((x, y, z), np.cross((x, y, z), offset) + w * offset)
            body.apply_forces_and_torques_at_position(force[None], None, center[None].astype(np.float32), _FIRST, True)
        self._physx.simulate(self.dt, self._steps * self.dt)
        self._physx.fetch_results()
        self._steps += 1
        self._contacts = self._reported()  # the report lasts for one step

    def _reported(self) -> list[tuple[str, str, float]]:
        (headers, points), found = self._physx.get_contact_report(), []
        for header in headers:
            first, second = (
                [self._name(PhysicsSchemaTools.intToSdfPath(token)) for token in side]
                for side in ((header.actor0, header.collider0), (header.actor1, header.collider1))
            )
            for index in range(header.contact_data_offset, header.contact_data_offset + header.num_contact_data):
                point = points[index]
                if point.separation <= 0 or any(point.impulse[axis] for axis in range(3)):  # else it is merely near
                    found += [
                        (collider, other if other in self._bodies else other_collider, point.separation)
                        for (actor, collider), (other, other_collider) in ((first, second), (second, first))
                        if actor in self._bodies
                    ]
        return found

    def joint_positions(self) -> Any:
        return self._read("get_dof_positions")

    def joint_velocities(self) -> Any:
        return self._read("get_dof_velocities")

    def body_poses(self) -> Any:
        return self._all.get_transforms()[:, _XYZW_TO_WXYZ]

    def body_velocities(self) -> Any:
        return self._all.get_velocities()

    def contacts(self) -> list[tuple[str, str, float]]:
        return self._contacts

    def targets(self) -> Any:
        return self._read("get_dof_position_targets")

    def set_targets(self, positions: Any) -> None:
        self._write("set_dof_position_targets", positions)

    def set_efforts(self, efforts: Any) -> None:
        self._write("set_dof_actuation_forces", efforts)

    def set_joint_state(self, positions: Any, velocities: Any) -> None:
        self._write("set_dof_positions", positions)
        self._write("set_dof_velocities", velocities)
        self._view.update_articulations_kinematic()

    def set_body_state(self, name: str, pose: Any, velocity: Any) -> None:
        self._bodies[name].set_transforms(np.array([pose], np.float32)[:, np.argsort(_XYZW_TO_WXYZ)].copy(), _FIRST)
        self._bodies[name].set_velocities(np.array([velocity], np.float32), _FIRST)

    def set_force(self, name: str, force: Any) -> None:
        self._forces[name] = np.array(force, np.float32)
        if not self._forces[name].any():
            del self._forces[name]

    def read_body(self, name: str) -> dict[str, Any]:
        body, children = self._bodies[name], self._stage.GetPrimAtPath(self._root + name).GetChildren()
        shapes = sum(child.HasAPI(UsdPhysics.CollisionAPI) for child in children)
        rows = body.get_material_properties()[0, :shapes].tolist() if shapes else []
        return {
            "mass": float(body.get_masses().item()),
            "center_of_mass": body.get_coms()[0, :3],
            "inertia": body.get_inertias().reshape(3, 3),
            "materials": [
                {"friction": friction, "restitution": restitution}
                for static, dynamic, restitution in rows
                for friction in sorted({static, dynamic})
            ],
        }

    def read_joint(self, name: str) -> dict[str, Any]:
        index, turns = (
            self.joint_names.index(name),
            self._stage.GetPrimAtPath(self._root + name).IsA(UsdPhysics.RevoluteJoint),
        )
        static, dynamic, _ = self._read("get_dof_friction_properties")[index]
        return {
            "kind": "revolute" if turns else "prismatic",
            "stiffness": self._read("get_dof_stiffnesses")[index],
            "damping": self._read("get_dof_dampings")[index],
            "static_friction": static,
            "dynamic_friction": dynamic,
        }

    def close(self) -> None:
        self._view.invalidate()
        self._physx.detach_stage()
        omni.usd.get_context().close_stage()
