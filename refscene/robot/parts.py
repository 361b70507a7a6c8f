"""A robot's links and joints as plain data, whatever file they came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refscene.scene.pose import apply, transform
from refscene.scene.values import Array


@dataclass(frozen=True)
class Geometry:
    """A mesh scaled by `size`, or a box, cylinder, sphere or capsule with `size` as its full extents."""

    kind: str
    to_link: Array
    size: Array
    file: Path | None = None
    triangles: tuple[Array, Array] | None = None
    """The points and the faces of a mesh that has no file of its own."""
    rgb: tuple[float, ...] | None = None
    """The sRGB colour, from 0 to 1, of whatever has no colour of its own."""
    slab: tuple[Array, float, float] | None = None
    """A direction in the geometry's frame and the range along it that is kept, if this is a slice of a collider."""


@dataclass(frozen=True)
class Link:
    """A rigid link. Its centre of mass, and its inertia tensor about that point, are in the link's frame."""

    name: str
    mass: float
    center_of_mass: Array
    inertia: Array
    visuals: tuple[Geometry, ...]
    colliders: tuple[Geometry, ...]

    def moved(self, matrix: Array) -> "Link":
        """Express the link in another frame, given the matrix that takes its points there."""
        visuals, colliders = (
            tuple(replace(part, to_link=matrix @ part.to_link) for part in parts)
            for parts in (self.visuals, self.colliders)
        )
        inertia = matrix[:3, :3] @ self.inertia @ matrix[:3, :3].T
        return Link(self.name, self.mass, apply(matrix, self.center_of_mass), inertia, visuals, colliders)


class Mimic(NamedTuple):
    """The rule by which a joint follows another: its position is `multiplier` times the other's, plus `offset`."""

    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class LinkJoint:
    """A joint between the links `parent` and `child`. A limit on its effort or its speed is 0 if the file has none."""

    name: str
    kind: str
    parent: str
    child: str
    to_parent: Array
    """The child's pose in the parent's frame when the joint is at zero, as a 4×4 matrix."""
    axis: Array
    limits: tuple[float, float]
    max_effort: float
    max_velocity: float
    damping: float = 0.0
    friction: float = 0.0
    mimic: Mimic | None = None

    def terms(self) -> Array:
        """Return the matrices A, B and C that give the child's pose in the parent's frame at a position q.

        The pose is A + B sin q + C (1 - cos q) for a hinge, and A + B q for a slide.
        """
        x, y, z = self.axis
        if self.kind == "revolute":
            cross = np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])
            return self.to_parent @ np.array([np.eye(4), cross, cross @ cross])
        return self.to_parent @ np.array([np.eye(4), transform(self.axis) - np.eye(4), np.zeros((4, 4))])

    def pose_at(self, value: float) -> Array:
        """Return the child's pose in the parent's frame when the joint is at a position."""
        return np.tensordot(
            [1, np.sin(value) if self.kind == "revolute" else value, 1 - np.cos(value)], self.terms(), 1
        )


def weld(name: str, parent: str, child: str, to_parent: Array) -> LinkJoint:
    """Make a fixed joint."""
    return LinkJoint(name, "fixed", parent, child, to_parent, np.array([1.0, 0, 0]), (0.0, 0.0), 0.0, 0.0)


@dataclass
class Tree:
    """Links and joints by name. The root is the first link, and a joint comes after the one that holds its parent."""

    links: dict[str, Link]
    joints: dict[str, LinkJoint]
    digests: list[str]
    """The hashes of the files that it was read from, without the meshes that have files of their own."""
    frames: dict[str, tuple[str, Array]] = field(default_factory=dict)
    """The named frames that are no bodies, such as a tool flange, each with its link and its pose in that link."""
    repairs: list[str] = field(default_factory=list)
    """A sentence for each place where the simulated robot differs from its file."""
    unread: list[str] = field(default_factory=list)
    """The kinds of element that the file has, and that play no part here."""

    @property
    def root(self) -> str:
        return next(iter(self.links))

    def frame(self, name: str) -> tuple[str, Array]:
        """Return the link that a link or a frame belongs to, and its pose in that link."""
        return self.frames.get(name, (name, np.eye(4)))

    def chain_to(self, link: str) -> list[LinkJoint]:
        """List the joints from the root to a link, fixed ones included."""
        holder = next((joint for joint in self.joints.values() if joint.child == link), None)
        return [*self.chain_to(holder.parent), holder] if holder else []

    def below(self, link: str) -> list[LinkJoint]:
        """List the joints that hang from a link, at any depth."""
        held, found = {link}, []
        for joint in self.joints.values():
            if joint.parent in held:
                held.add(joint.child)
                found.append(joint)
        return found

    def following(self, positions: dict[str, float]) -> dict[str, float]:
        """Add the position of each mimic joint that `positions` lacks."""
        rules = {name: joint.mimic for name, joint in self.joints.items() if joint.mimic and name not in positions}
        return positions | {n: m.multiplier * positions.get(m.joint, 0.0) + m.offset for n, m in rules.items()}

    def poses(self, positions: dict[str, float]) -> dict[str, Array]:
        """Return every link's pose in the root's frame. A joint that is not given follows its rule, or is at zero."""
        values, poses = self.following(positions), {self.root: np.eye(4)}
        for joint in self.joints.values():
            poses[joint.child] = poses[joint.parent] @ joint.pose_at(values.get(joint.name, 0.0))
        return poses
