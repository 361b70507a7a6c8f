"""An object before it is put into a scene: its rigid parts, their joints and their looks, with no physical value."""

from collections.abc import Iterable, Iterator

import numpy as np

from refscene.scene.parts import corners_of
from refscene.scene.pose import Pose, apply
from refscene.scene.schema import Appearance, Joint, Shape
from refscene.scene.values import Array, Frozen, Name, NonNegative

OWN = "own"
"""The name that stands for the object's own material, in a shape's `material` and `appearance`."""


class Part(Frozen):
    """One rigid part of an object. Its shapes are in the object's frame, with every joint at zero."""

    name: Name
    shapes: tuple[Shape, ...]
    """The shapes that collide, whose `material` is `OWN`, and the ones that are seen.

    An `appearance` is `OWN`, a key of `Thing.appearances`, or the name of another material, such as `steel`.
    """
    matter: tuple[Shape, ...]
    """The true solid, as closed shapes that do not overlap. Each one's `appearance` is `OWN` or names its material."""
    room_m3: NonNegative = 0.0
    """The volume that the part encloses out of sight. A part that has any is given hidden contents."""

    def points(self) -> Array:
        """Return points whose convex hull is that of the part's colliders."""
        return points_of(shape for shape in self.shapes if shape.material)


class Thing(Frozen):
    """An object, with z up. It stands on its lowest points, and its origin may be anywhere."""

    parts: tuple[Part, ...]
    """The rigid parts. The first is the base, which is fixed in place if the object has joints."""
    joints: tuple[Joint, ...] = ()
    """The slides and hinges, each after the one that carries its parent. Their frames are in the object's frame.

    Zero lies within each joint's limits, and the upper limit is the further from it.
    """
    springs: tuple[Name, ...] = ()
    """The names of the joints that have a spring."""
    appearances: dict[Name, Appearance] = {}
    """The looks that do not follow from a material, such as a label's or an asset's own."""
    notes: tuple[str, ...] = ()
    """A sentence for each repair that was made to the object, and for each thing in its file that was left out."""

    def moved(self, matrix: Array) -> "Thing":
        """Return the object after a rigid transform of all its parts."""
        parts = tuple(
            part.model_copy(update={"shapes": (*moved(part.shapes, matrix),), "matter": (*moved(part.matter, matrix),)})
            for part in self.parts
        )
        frames = (Pose.from_matrix(matrix @ joint.frame.matrix()) for joint in self.joints)
        joints = tuple(joint.model_copy(update={"frame": f}) for joint, f in zip(self.joints, frames, strict=True))
        return self.model_copy(update={"parts": parts, "joints": joints})


def moved(shapes: Iterable[Shape], matrix: Array) -> Iterator[Shape]:
    """Yield shapes after a rigid transform."""
    return (shape.model_copy(update={"pose": Pose.from_matrix(matrix @ shape.pose.matrix())}) for shape in shapes)


def points_of(shapes: Iterable[Shape]) -> Array:
    """Return points in the shapes' common frame whose convex hull is that of the shapes."""
    return np.vstack([apply(shape.pose.matrix(), corners_of(shape)) for shape in shapes])
