"""What checks may ask of a physics engine. SI units, radians and wxyz.

A name is a prim's path under the USD's root: `drawer`, `drawer/handle_bar`, `robot/panda_joint1`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Array


class Contact(NamedTuple):
    """A point where a moving body's collider touches something. Two moving bodies are listed from both sides."""

    collider: str
    other: str
    """A moving body, or a static collider."""
    separation_m: float
    """Negative when they overlap."""


@dataclass(frozen=True)
class BodyReadback:
    """What the engine holds for a body, which may not be what the file meant."""

    mass: float
    center_of_mass: Array
    inertia: Array
    """The tensor about the centre of mass, in the body's frame."""
    materials: tuple[ContactMaterial, ...]
    """Of its colliders, in no order. Static and dynamic friction each make an entry where they differ."""


@dataclass(frozen=True)
class JointReadback:
    kind: str
    stiffness: float
    damping: float
    static_friction: float
    dynamic_friction: float


class Simulation(Protocol):
    """One loaded scene. Joint vectors follow `joint_names`; rows of bodies follow `body_names`."""

    dt: float
    joint_names: tuple[str, ...]
    """The joints that can move."""
    body_names: tuple[str, ...]
    """The rigid bodies: all that is not a static collider."""
    articulations: tuple[tuple[str, ...], ...]
    """The moving joints of each."""

    def step(self) -> None: ...

    def joint_positions(self) -> Array: ...

    def joint_velocities(self) -> Array: ...

    def body_poses(self) -> Array:
        """Rows of x, y, z, qw, qx, qy, qz in the world."""

    def body_velocities(self) -> Array:
        """Rows of the centre of mass's linear velocity, then the angular velocity, in the world."""

    def contacts(self) -> list[Contact]:
        """Those of the last step that carried a force or overlapped."""

    def targets(self) -> Array: ...

    def set_targets(self, positions: ArrayLike) -> None:
        """The drives' targets. A joint without stiffness ignores its entry."""

    def set_efforts(self, efforts: ArrayLike) -> None:
        """Forces or torques on the joints, held until they are set again."""

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None: ...

    def set_body_state(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        """Of a body without a joint, as one row of `body_poses` and one of `body_velocities`."""

    def set_force(self, name: str, force: ArrayLike) -> None:
        """On a body's centre of mass, in the world, held until it is set again."""

    def read_body(self, name: str) -> BodyReadback: ...

    def read_joint(self, name: str) -> JointReadback: ...

    def close(self) -> None: ...


class Engine(Protocol):
    name: str

    def load(self, usd: Path) -> Simulation:
        """A fresh simulation of the file as it is on disk. Close it before loading another."""

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        """For many fresh simulations of a file that does not change. Each equals one from `load`, bit for bit."""
