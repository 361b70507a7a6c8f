"""The kinematics of a scene's joints: what each one carries, and where that goes."""

from collections.abc import Iterable

import numpy as np

from refscene.scene.mass import inertia_tensor
from refscene.scene.pose import apply, rotation, transform
from refscene.scene.schema import Body, Joint, Scene
from refscene.scene.values import Array


def carried(joints: Iterable[Joint], body: str) -> list[str]:
    """List a body and every body that hangs from it by joints."""
    joints = list(joints)
    return [body, *(name for joint in joints if joint.parent == body for name in carried(joints, joint.child))]


def free_bodies(scene: Scene) -> list[Body]:
    """List the bodies that have a mass and that no joint holds."""
    held = {joint.child for joint in scene.joints}
    return [body for body in scene.bodies if body.mass and body.name not in held]


def span_of(joint: Joint) -> float:
    """Return how far experiments take a joint from zero: to its further limit, but at most 2 rad or 0.5 m."""
    most = 2.0 if joint.kind == "revolute" else 0.5
    return float(np.clip(max(reversed(joint.limits), key=abs), -most, most))


def motion(joint: Joint, frame: Array, position: float) -> Array:
    """Return the transform that moves a joint's child from zero to a position, given the joint's frame at zero."""
    axis = np.eye(3)["XYZ".index(joint.axis)]
    turn = rotation([np.cos(position / 2), *np.sin(position / 2) * axis]).as_matrix()
    own = transform(position * axis) if joint.kind == "prismatic" else transform(axes=turn)
    return frame @ own @ np.linalg.inv(frame)


def frame_of(scene: Scene, joint: Joint) -> Array:
    """Return a joint's frame in the world, with the bodies at their starting poses."""
    return scene.body(joint.child).pose.matrix() @ joint.frame.matrix()


def load_on(scene: Scene, joint: Joint, position: float = 0.0) -> tuple[float, float]:
    """Return the inertia of all that a joint carries, and the effort that holds it against gravity at a position.

    The inertia is a mass for a slide, and a moment of inertia for a hinge. All other joints are at zero.
    """
    frame, inertia, effort = frame_of(scene, joint), 0.0, 0.0
    axis = frame[:3, "XYZ".index(joint.axis)]
    for body in map(scene.body, carried(scene.joints, joint.child)):
        assert body.mass is not None
        pose, rate = motion(joint, frame, position) @ body.pose.matrix(), axis
        if joint.kind == "revolute":
            rate, own_axis = np.cross(axis, apply(pose, body.mass.center_of_mass) - frame[:3, 3]), axis @ pose[:3, :3]
            inertia += own_axis @ inertia_tensor(body.mass) @ own_axis
        inertia += float(body.mass.mass * rate @ rate)
        effort += body.mass.mass * scene.physics.gravity * rate[2]
    return float(inertia), float(effort)
