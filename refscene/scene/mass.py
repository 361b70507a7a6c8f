"""A body's mass, centre of mass and inertia, and how hidden contents change them."""

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.pose import Pose, quaternion
from refscene.scene.values import Array, Frozen, Positive, Size, Vec3, significant, tidy

_BALLAST_SHARE = 0.6
"""The share of a body's mass that its hidden contents have."""
_BALLAST_SCALE = 0.3
"""The size of the hidden contents, which have the shape of the body, as a fraction of the body's size."""


class MassProperties(Frozen):
    # A class docstring would be copied into `scene.schema.json`, which solvers are given.
    mass: Positive
    """The body's mass, in kilograms."""
    center_of_mass: Vec3 = (0.0, 0.0, 0.0)
    """The centre of mass in the body's frame, in metres."""
    principal_inertia: Size
    """The principal moments of inertia about the centre of mass, in kg m²."""
    principal_axes: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    """The orientation of the principal axes in the body's frame, as a wxyz quaternion."""


def principal(mass: float, center: Array, inertia: Array) -> MassProperties:
    """Make mass properties by diagonalising an inertia tensor that is taken about the centre of mass."""
    if np.abs(inertia - np.diag(np.diag(inertia))).max() < 1e-9 * np.trace(inertia):
        moments, axes = np.diag(inertia), np.eye(3)
    else:
        moments, axes = np.linalg.eigh(inertia)
        # An eigenvector's sign is arbitrary; fix it so that every machine writes the same file.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(3)])
        axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    return MassProperties(
        mass=mass,
        center_of_mass=tidy([significant(value) for value in center]),
        principal_inertia=tidy([significant(value) for value in moments], 20),
        principal_axes=tidy(quaternion(axes), 7),
    )


def inertia_tensor(properties: MassProperties) -> Array:
    """Return the 3×3 inertia tensor about the centre of mass, in the body's frame."""
    axes = Pose(orientation=properties.principal_axes).matrix()[:3, :3]
    return axes @ np.diag(properties.principal_inertia) @ axes.T


def ballasted(solid: MassProperties, mass: float, center: ArrayLike) -> MassProperties:
    """Give a solid hidden contents that put its centre of mass at a chosen point.

    The contents are a copy of the solid at 0.3 times its size, which has 60% of the mass. The rest of the mass is
    spread as it is in the solid. So the inertia is one that a real object could have.

    Args:
        solid: The mass properties without contents, for any mass, as `solid_mass` returns them.
        mass: The mass of the solid and its contents together, in kilograms.
        center: The centre of mass of both together, in the body's frame.

    Examples:
        >>> from refscene import kit
        >>> bar = kit.box("bar", (-0.1, 0.1), (-0.02, 0.02), (-0.02, 0.02), material="wood")
        >>> kit.ballasted(kit.solid_mass([bar], 1.0), 0.4, (0.03, 0, 0)).center_of_mass
        (0.03, 0.0, 0.0)
    """
    offset, rest = np.subtract(center, solid.center_of_mass), 1 - _BALLAST_SHARE
    own = inertia_tensor(solid) / solid.mass * (rest + _BALLAST_SHARE * _BALLAST_SCALE**2)
    apart = rest / _BALLAST_SHARE * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    found = principal(mass, np.zeros(3), mass * (own + apart))
    return found.model_copy(update={"center_of_mass": tuple(np.asarray(center, float).tolist())})
