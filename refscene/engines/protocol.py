"""The interface that every physics engine offers. Units are SI and radians, and quaternions are wxyz.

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
    """The name of the moving body's collider."""
    other: str
    """The name of what the collider touches, which is a moving body or a static collider."""
    separation_m: float
    """The distance between the two surfaces, which is negative when they overlap."""


@dataclass(frozen=True)
class BodyReadback:
    """The values that an engine holds for a body, which may differ from what the file specifies."""

    mass: float
    center_of_mass: Array
    inertia: Array
    """The inertia tensor about the centre of mass, in the body's frame."""
    materials: tuple[ContactMaterial, ...]
    """The materials of the body's colliders, in no order. Static and dynamic friction that differ make two entries."""


@dataclass(frozen=True)
class JointReadback:
    """The values that an engine holds for a joint, per metre for a slide and per radian for a hinge."""

    kind: str
    stiffness: float
    damping: float
    static_friction: float
    dynamic_friction: float


class Simulation(Protocol):
    """One scene that is loaded in a physics engine. `Trial.load` opens one.

    Joint vectors follow the order of `joint_names`, and are in metres and newtons for a slide, and in radians and
    newton metres for a hinge. Rows of bodies follow the order of `body_names`. A name is a prim's path under the
    USD's root, such as `drawer` or `robot/panda_joint1`.

    Examples:
        ```python
        with trial.load() as simulation:
            for _ in range(round(0.5 / simulation.dt)):
                simulation.step()
            angle = simulation.joint_positions()[simulation.joint_names.index("hinge")]
        ```
    """

    dt: float
    """The duration of one step, in seconds."""
    joint_names: tuple[str, ...]
    """The names of the joints that can move, including the robots'."""
    body_names: tuple[str, ...]
    """The names of the moving bodies, including the robots' links. Static colliders are not among them."""
    articulations: tuple[tuple[str, ...], ...]
    """The names of the moving joints, grouped by the articulation that they belong to."""

    def step(self) -> None:
        """Advance the simulation by `dt`."""

    def joint_positions(self) -> Array:
        """Return the position of each joint, in metres or radians."""

    def joint_velocities(self) -> Array:
        """Return the velocity of each joint, in m/s or rad/s."""

    def body_poses(self) -> Array:
        """Return a row (x, y, z, qw, qx, qy, qz) for each body, in the world frame."""

    def body_velocities(self) -> Array:
        """Return a row for each body: its centre of mass's linear velocity, then its angular velocity.

        Both are in the world frame, in m/s and rad/s.
        """

    def contacts(self) -> list[Contact]:
        """Return the contacts of the last step that carried a force or overlapped.

        Returns:
            Tuples of a moving body's `collider`, the `other` moving body or static collider, and their
            `separation_m`, which is negative for an overlap. Two moving bodies are listed from both sides.
        """

    def contact_forces(self) -> Array:
        """Return the normal force of each of `contacts`, in newtons."""

    def joint_wrench(self, name: str) -> Array:
        """Return the force and then the torque with which a link's joint acted on it in the last step.

        Both are in the link's frame, in N and N m, and the torque is about the link's origin. They leave out the
        weight of links whose gravity is turned off.

        Args:
            name: The name of one of a robot's links.
        """

    def targets(self) -> Array:
        """Return the position target of each joint's drive."""

    def set_targets(self, positions: ArrayLike) -> None:
        """Set the position targets of the joints' drives.

        Args:
            positions: A target for each joint. A joint without stiffness ignores its entry.
        """

    def set_efforts(self, efforts: ArrayLike) -> None:
        """Apply forces or torques to the joints, which act until they are set again.

        Args:
            efforts: An effort for each joint, in N or N m.
        """

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        """Set the state of all joints at once, without stepping.

        Args:
            positions: A position for each joint.
            velocities: A velocity for each joint.
        """

    def set_body_state(self, name: str, pose: ArrayLike, velocity: ArrayLike) -> None:
        """Set the pose and velocity of a free body, without stepping.

        Args:
            name: The name of a moving body that has no joint.
            pose: The pose, in the form of a row of `body_poses`.
            velocity: The velocity, in the form of a row of `body_velocities`.
        """

    def set_force(self, name: str, force: ArrayLike) -> None:
        """Apply a force to a body's centre of mass, which acts until it is set again.

        Args:
            name: The body's name.
            force: The force (x, y, z) in the world frame, in newtons.
        """

    def read_body(self, name: str) -> BodyReadback:
        """Return the `mass`, `center_of_mass`, `inertia` and `materials` that the engine holds for the named body."""

    def read_joint(self, name: str) -> JointReadback:
        """Return the values that the engine holds for the named joint.

        The result has its `kind`, `stiffness`, `damping`, `static_friction` and `dynamic_friction`.
        """

    def close(self) -> None:
        """Release the simulation. The `with` block of `Trial.load` does this when it ends."""


class Engine(Protocol):
    """A physics engine that loads USD files."""

    name: str

    def load(self, usd: Path) -> Simulation:
        """Load a fresh simulation of the file as it is on disk. Close it before loading another."""

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        """Return a function that makes fresh simulations of an unchanging file, each equal to `load`'s bit for bit."""
