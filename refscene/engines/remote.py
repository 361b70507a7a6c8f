"""An engine in another process. Commands are queued and sent with the next reading, so a step is one round trip."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refscene.engines.protocol import BodyReadback, Contact, JointReadback, Simulation
from refscene.errors import UnavailableError
from refscene.isaac.link import IsaacLink
from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Array
from refscene.usd.read_physics import read_physics

_STATE = ("joint_positions", "joint_velocities", "body_poses", "body_velocities", "contacts", "targets")
_NO_TOUCH = "Forces cannot be sensed on Isaac Sim. Use extension.engine=physx, which is the same solver."


class RemoteSimulation:
    """A `Simulation` that runs in the Isaac worker. Its state is read all at once, and kept until the next command."""

    def __init__(self, link: IsaacLink, usd: Path) -> None:
        read_physics(usd)  # PhysX loads a file with a missing reference as if it were whole
        loaded = link.call("load", str(usd.absolute()))
        self.dt: float = loaded["dt"]
        self.joint_names, self.body_names = tuple(loaded["joint_names"]), tuple(loaded["body_names"])
        self.articulations = tuple(map(tuple, loaded["articulations"]))
        self._link, self._alive = link, True
        self._commands: list[tuple[str, list[Any]]] = []
        self._state: dict[str, Any] = {}

    def _send(self, name: str, *arguments: Any) -> None:
        self._commands.append((name, [np.asarray(argument).tolist() for argument in arguments]))
        self._state = {}

    def _run(self, readings: list[tuple[str, list[Any]]]) -> list[Any]:
        commands, self._commands, self._alive = self._commands, [], False
        values = self._link.call("run", commands, readings)
        self._alive = True
        return values

    def _read(self, name: str) -> Any:
        self._state = self._state or dict(zip(_STATE, self._run([(each, []) for each in _STATE]), strict=True))
        return self._state[name]

    def step(self) -> None:
        self._send("step")

    def joint_positions(self) -> Array:
        return np.array(self._read("joint_positions"))

    def joint_velocities(self) -> Array:
        return np.array(self._read("joint_velocities"))

    def body_poses(self) -> Array:
        return np.array(self._read("body_poses"))

    def body_velocities(self) -> Array:
        return np.array(self._read("body_velocities"))

    def contacts(self) -> list[Contact]:
        return [Contact(*contact) for contact in self._read("contacts")]

    def contact_forces(self) -> Array:
        raise UnavailableError(_NO_TOUCH)

    def joint_wrench(self, name: str) -> Array:
        raise UnavailableError(_NO_TOUCH)

    def targets(self) -> Array:
        return np.array(self._read("targets"))

    def set_targets(self, positions: ArrayLike) -> None:
        self._send("set_targets", positions)

    def set_efforts(self, efforts: ArrayLike) -> None:
        self._send("set_efforts", efforts)

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        self._send("set_joint_state", positions, velocities)

    def set_body_state(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        self._send("set_body_state", name, pose, velocity)

    def set_force(self, name: str, force: ArrayLike) -> None:
        self._send("set_force", name, force)

    def read_body(self, name: str) -> BodyReadback:
        (body,) = self._run([("read_body", [name])])
        materials = tuple(ContactMaterial(**material) for material in body["materials"])
        return BodyReadback(body["mass"], np.array(body["center_of_mass"]), np.array(body["inertia"]), materials)

    def read_joint(self, name: str) -> JointReadback:
        return JointReadback(**self._run([("read_joint", [name])])[0])

    def close(self) -> None:
        if self._alive:
            self._link.call("close")


class RemoteEngine:
    """The `Engine` whose simulations run in the Isaac worker."""

    def __init__(self, name: str, link: IsaacLink) -> None:
        self.name, self._link = name, link

    def load(self, usd: Path) -> Simulation:
        return RemoteSimulation(self._link, usd)

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        return lambda: self.load(usd)
