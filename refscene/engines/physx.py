"""The PhysX engine: Isaac Sim's solver on a CPU, loading the USD with its own parser."""

import atexit
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import ovphysx
import ovstage
from numpy.typing import ArrayLike
from ovphysx._dlpack_utils import numpy_to_dltensor
from ovphysx.types import GlobalConfigKey, TensorType
from pxr import Sdf

from refscene.engines.protocol import BodyReadback, Contact, Engine, JointReadback, Simulation
from refscene.errors import StageError, UnavailableError
from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Array
from refscene.usd.read_physics import read_physics
from refscene.usd.saved import SavedPhysics

_MAX_CONTACTS = 4096
_XYZW_TO_WXYZ = [0, 1, 2, 6, 3, 4, 5]


@cache
def _runtime() -> Any:
    """Start PhysX. One instance serves every scene of a process."""
    ovphysx.set_global_config(GlobalConfigKey.CPU_ONLY, True)
    ovphysx.set_global_config(GlobalConfigKey.NUM_THREADS, 0)  # for one scene, worker threads only slow it
    ovphysx.set_global_config(GlobalConfigKey.DEFAULT_LOG_OUTPUT, False)
    schemas = metadata.distribution("physx-usd-schemas")
    folders = [
        schemas.locate_file(f"physx_usd_schemas/{module}/resources")
        for module in ("PhysxSchema", "OmniUsdPhysicsDeformableSchema")
    ]
    ovstage.population.register_usd_schemas([str(path) for path in (*folders, ovphysx.newton_schema_root())])
    runtime = ovphysx.PhysX()
    atexit.register(runtime.destroy)
    return runtime


def _with_contact_reports(usd: Path, saved: SavedPhysics) -> str:
    """Return the text of a layer over the USD file that turns contact reports on, and changes nothing else."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.subLayerPaths = [usd.resolve().as_posix()]
    for key, value in (("upAxis", "Z"), ("metersPerUnit", 1.0), ("kilogramsPerUnit", 1.0)):
        layer.pseudoRoot.SetInfo(key, value)
    for name in (*saved.bodies, *(name for name, collider in saved.colliders.items() if collider.body)):
        prim = Sdf.CreatePrimInLayer(layer, f"{saved.root}/{name}")
        prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(appendedItems=["PhysxContactReportAPI"]))
        Sdf.AttributeSpec(prim, "physxContactReport:threshold", Sdf.ValueTypeNames.Float).default = 0.0
    return layer.ExportToString()


class _Tensor:
    """A tensor binding with a buffer of its own, since PhysX is fastest when it sees the same array again."""

    def __init__(self, binding: Any) -> None:
        self.binding, self._buffer = binding, np.zeros(binding.shape, dtype=np.float32)

    def read(self) -> Array:
        self.binding.read(self._buffer)
        return self._buffer

    def write(self, values: Array) -> None:
        self._buffer[:] = values
        self.binding.write(self._buffer)


class PhysxSimulation:
    """A `Simulation` of one scene in PhysX. A process can have only one open at a time."""

    is_open = False

    def __init__(self, usd: Path, saved: SavedPhysics) -> None:
        if PhysxSimulation.is_open:
            raise UnavailableError("PhysX holds one simulation a process. Close the other, or use another process.")
        self.dt, self._physx, self._saved = saved.dt, _runtime(), saved
        self._tensors: dict[tuple[Any, tuple[str, ...]], _Tensor] = {}
        self._sensors: Any = None
        self._forces: dict[str, Array] = {}
        self._stage = ovstage.Stage("refscene")
        PhysxSimulation.is_open = True
        try:
            layer, domains = _with_contact_reports(usd, saved), ovstage.PopulationDomain.PHYSICS
            ovstage.population.open_usd_from_string(self._stage, layer, ordinal=1, domains=domains)
            self._stage.advance_write_floor(ordinal=1).wait()
            self._physx.wait_task(self._physx.attach_ovstage(self._stage, read_ordinal=1))
            # Left to itself, PhysX would take this tiny step only if something is read before the first real one.
            self._physx.warmup()
            self._find_parts()
        except BaseException as error:
            self.close()
            if isinstance(error, RuntimeError | ValueError):
                raise StageError(f"PhysX refuses the scene: {error}") from error
            raise

    def _find_parts(self) -> None:
        saved, self._roots, articulations = self._saved, [], []
        for root in saved.articulation_roots:
            scope = root.rpartition("/")[0]
            dofs = self._tensor(TensorType.ARTICULATION_DOF_POSITION, root).binding.dof_names
            articulations.append(tuple(f"{scope}/{name}".lstrip("/") for name in dofs))
            start = sum(map(len, articulations[:-1]))
            self._roots.append((root, slice(start, start + len(dofs))))
        self.articulations = tuple(articulations)
        self.joint_names = tuple(name for names in articulations for name in names)
        paths = self._tensor(TensorType.RIGID_BODY_POSE, *saved.bodies).binding.prim_paths
        self.body_names = tuple(map(self._name, paths))
        # Only colliders are sensors: if their bodies were too, those would take the contacts.
        if colliders := [f"{saved.root}/{name}" for name, c in saved.colliders.items() if c.body]:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._sensors = self._physx.create_contact_binding(colliders, max_contact_data_count=_MAX_CONTACTS)
            self._sensor_names = [self._name(path) for path in self._sensors.sensor_paths]
            if len(self._sensor_names) != len(colliders):
                raise ValueError(f"it reports contacts for {len(self._sensor_names)} of {len(colliders)} colliders")
            self._actors: dict[int, str] = {}
            self._report: tuple[Array, ...] = (
                *(np.zeros((_MAX_CONTACTS, width), np.float32) for width in (1, 3, 3, 1)),
                np.zeros((len(colliders), 2), np.int32),
                np.zeros((_MAX_CONTACTS, 2), np.uint64),
            )
            self._report_tensors = [numpy_to_dltensor(array) for array in self._report]  # or each read would wrap them

    def _name(self, path: str) -> str:
        return path.removeprefix(f"{self._saved.root}/")

    def _tensor(self, kind: Any, *names: str) -> _Tensor:
        if (kind, names) not in self._tensors:
            paths = [f"{self._saved.root}/{name}" for name in names]
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                binding = self._physx.create_tensor_binding(prim_paths=paths, tensor_type=kind, raise_if_empty=True)
            self._tensors[kind, names] = _Tensor(binding)
        return self._tensors[kind, names]

    def _read_joints(self, kind: Any) -> Array:
        rows = [self._tensor(kind, root).read()[0] for root, _ in self._roots]
        return np.concatenate(rows, dtype=float) if rows else np.zeros(0)

    def _write_joints(self, kind: Any, values: ArrayLike) -> None:
        for root, columns in self._roots:
            self._tensor(kind, root).write(np.asarray(values)[columns])

    def step(self) -> None:
        for name, force in self._forces.items():  # PhysX forgets a force after one step
            self._tensor(TensorType.RIGID_BODY_FORCE, name).write(force)
        self._physx.step_sync(self.dt)

    def joint_positions(self) -> Array:
        return self._read_joints(TensorType.ARTICULATION_DOF_POSITION)

    def joint_velocities(self) -> Array:
        return self._read_joints(TensorType.ARTICULATION_DOF_VELOCITY)

    def body_poses(self) -> Array:
        return self._tensor(TensorType.RIGID_BODY_POSE, *self.body_names).read()[:, _XYZW_TO_WXYZ].astype(float)

    def body_velocities(self) -> Array:
        return self._tensor(TensorType.RIGID_BODY_VELOCITY, *self.body_names).read().astype(float)

    def contacts(self) -> list[Contact]:
        return [contact for contact, _ in self._touches()]

    def contact_forces(self) -> Array:
        return np.abs([force for _, force in self._touches()])

    def _touches(self) -> list[tuple[Contact, float]]:
        count = self._sensors.read_raw_contact_data(*self._report_tensors) if self._sensors else 0
        if not count:
            return []
        if count > _MAX_CONTACTS:
            raise StageError(f"The scene has {count} contact points; at most {_MAX_CONTACTS} can be read.")
        forces, _, _, separations, layout, actors = self._report
        force, gap, other = (column[:count].tolist() for column in (forces[:, 0], separations[:, 0], actors[:, 1]))
        return [
            (Contact(name, self._actor(other[index]), gap[index]), force[index])
            for name, (points, start) in zip(self._sensor_names, layout.tolist(), strict=True)
            for index in range(start, start + points)
            if force[index] or gap[index] <= 0  # PhysX also lists points that are merely near
        ]

    def joint_wrench(self, name: str) -> Array:
        robot, _, link = name.partition("/")
        root = next(root for root, _ in self._roots if root.startswith(f"{robot}/"))
        wrenches = self._tensor(TensorType.ARTICULATION_LINK_INCOMING_JOINT_FORCE, root)
        frame = next(joint.to_child for joint in self._saved.joints.values() if joint.child == name)
        force, torque = wrenches.read()[0, wrenches.binding.body_names.index(link)].reshape(2, 3) @ frame[:3, :3].T
        return np.concatenate([force, torque + np.cross(frame[:3, 3], force)])

    def _actor(self, token: int) -> str:
        if token not in self._actors:
            (path,) = self._sensors.get_other_actor_paths_from_ids(np.array([token], np.uint64))
            self._actors[token] = self._name(path)
        return self._actors[token]

    def targets(self) -> Array:
        return self._read_joints(TensorType.ARTICULATION_DOF_POSITION_TARGET)

    def set_targets(self, positions: ArrayLike) -> None:
        self._write_joints(TensorType.ARTICULATION_DOF_POSITION_TARGET, positions)

    def set_efforts(self, efforts: ArrayLike) -> None:
        self._write_joints(TensorType.ARTICULATION_DOF_ACTUATION_FORCE, efforts)

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        self._write_joints(TensorType.ARTICULATION_DOF_POSITION, positions)
        self._write_joints(TensorType.ARTICULATION_DOF_VELOCITY, velocities)

    def set_body_state(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        self._tensor(TensorType.RIGID_BODY_POSE, name).write(np.asarray(pose)[np.argsort(_XYZW_TO_WXYZ)])
        self._tensor(TensorType.RIGID_BODY_VELOCITY, name).write(np.asarray(velocity))

    def set_force(self, name: str, force: ArrayLike) -> None:
        self._forces[name] = np.array(force)
        if not self._forces[name].any():
            del self._forces[name]

    def read_body(self, name: str) -> BodyReadback:
        def read(kind: Any) -> Array:
            return self._tensor(kind, name).read()[0].astype(float)

        shapes = sum(collider.body == name for collider in self._saved.colliders.values())
        rows = read(TensorType.RIGID_BODY_SHAPE_FRICTION_AND_RESTITUTION)[:shapes].tolist() if shapes else []
        materials = tuple(
            ContactMaterial(friction=friction, restitution=restitution)
            for static, dynamic, restitution in rows
            for friction in sorted({static, dynamic})
        )
        mass, inertia = float(read(TensorType.RIGID_BODY_MASS)), read(TensorType.RIGID_BODY_INERTIA)
        return BodyReadback(mass, read(TensorType.RIGID_BODY_COM_POSE)[:3], inertia.reshape(3, 3), materials)

    def read_joint(self, name: str) -> JointReadback:
        index = self.joint_names.index(name)
        static, dynamic, _ = self._read_joints(TensorType.ARTICULATION_DOF_FRICTION_PROPERTIES)[index].tolist()
        stiffness = float(self._read_joints(TensorType.ARTICULATION_DOF_STIFFNESS)[index])
        damping = float(self._read_joints(TensorType.ARTICULATION_DOF_DAMPING)[index])
        return JointReadback(self._saved.joints[name].kind, stiffness, damping, static, dynamic)

    def close(self) -> None:
        PhysxSimulation.is_open = False
        while self._tensors:
            self._tensors.popitem()[1].binding.destroy()
        if self._sensors:
            self._sensors.destroy()
        if self._physx.is_stage_attached(self._stage):
            self._physx.wait_task(self._physx.detach_ovstage())
        self._stage.destroy()


class Physx:
    """The `Engine` that runs PhysX in this process."""

    name = "physx"

    def load(self, usd: Path) -> Simulation:
        return self.loader(usd)()

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        # PhysX loads a file with a missing reference as if it were whole, so our reader goes first.
        return partial(PhysxSimulation, usd, read_physics(usd))


ENGINE: Engine = Physx()
