"""Convert a robot to a USD asset, and place that asset in a scene."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import UsdGeom, UsdPhysics

from refscene.robot.model import Robot
from refscene.robot.parts import Link, LinkJoint
from refscene.scene.mass import principal
from refscene.scene.pose import Pose, look_along, transform
from refscene.scene.schema import Appearance, RobotPlacement
from refscene.usd import author

_ROOT = "/Robot"
_ROUGHNESS = 0.35
_BRIGHTEST_PAINT = 0.85
"""The reflectance of white paint. Mesh files give it as 1.0, which no real surface reflects."""


def asset_path(robot: Robot) -> str:
    """Return the path of the robot's USD asset, relative to the scene's file."""
    return f"robot/{robot.spec.name}.usd"


def asset_key(robot: Robot) -> object:
    """Return the cache key of the robot's asset, which covers all that `write_robot` reads."""
    shaping = {"name", "links", "attach", "base_yaw_deg", "hand", "hand_rpy_deg", "pads", "locked_joints"}
    return [robot.digest, robot.spec.model_dump(mode="json", include=shaping)]


def write_robot(robot: Robot, folder: Path) -> None:
    """Write the robot's links, joints and meshes as a USD asset. Each scene adds its own drives, friction and pose."""
    stage = author.new_stage(_ROOT)
    poses = robot.rest_poses
    for link in robot.links.values():
        prim = UsdGeom.Xform.Define(stage, f"{_ROOT}/{link.name}").GetPrim()
        author.set_pose(prim, Pose.from_matrix(poses[link.name]))
        _fill_link(stage, prim, link, overridden=link.name in robot.spec.links)
    # With the asset's root as its parent, the anchor follows wherever a scene puts that root.
    parent_and_child = ((_ROOT, Pose()), (f"{_ROOT}/{robot.root}", Pose()))
    author.make_articulation(author.define_joint(stage, f"{_ROOT}/anchor", "fixed", parent_and_child))
    for joint in robot.joints.values():
        _define_joint(stage, joint)
    author.export(stage, folder / Path(asset_path(robot)).name)


def _fill_link(stage: Any, prim: Any, link: Link, *, overridden: bool) -> None:
    from refscene.robot.meshes import convex_hull, visual_parts  # trimesh is slow to import

    hulls = [convex_hull(geometry) for geometry in link.colliders]
    center = link.center_of_mass
    if overridden and hulls:
        center = np.average([h.center_mass for h in hulls], axis=0, weights=[h.volume for h in hulls])
    author.make_rigid(prim, principal(link.mass, center.round(6), link.inertia))
    for index, hull in enumerate(hulls):
        mesh = author.define_mesh(stage, f"{prim.GetPath()}/collider_{index}", hull.vertices, hull.faces)
        mesh.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr("convexHull")
    UsdGeom.Scope.Define(stage, f"{prim.GetPath()}/visual")
    for index, part in enumerate(part for geometry in link.visuals for part in visual_parts(geometry)):
        path = f"{prim.GetPath()}/visual/part_{index}"
        mesh = author.define_mesh(stage, path, part.points, part.triangles, part.normals)
        red, green, blue = (round(_BRIGHTEST_PAINT * (value / 255) ** 2.2, 4) for value in part.srgb)
        paint = Appearance(color=(red, green, blue), roughness=_ROUGHNESS)
        look = author.define_look(stage, f"{_ROOT}/Looks/paint_{bytes(part.srgb).hex()}", paint)
        author.bind(mesh.GetPrim(), look)


def _define_joint(stage: Any, joint: LinkJoint) -> None:
    # A USD joint moves along a coordinate axis of its frame, so turn that frame's z onto the URDF's axis.
    frame = transform(axes=None if joint.kind == "fixed" else look_along(-joint.axis))
    parent_and_child = (
        (f"{_ROOT}/{joint.parent}", Pose.from_matrix(joint.to_parent @ frame)),
        (f"{_ROOT}/{joint.child}", Pose.from_matrix(frame)),
    )
    prim = author.define_joint(stage, f"{_ROOT}/{joint.name}", joint.kind, parent_and_child, "Z", joint.limits)
    if joint.max_velocity:
        speed = joint.max_velocity * author.USD_UNITS[joint.kind]
        author.apply_physx(prim, "PhysxJointAPI", {"physxJoint:maxJointVelocity": speed})


def place_robot(stage: Any, robot: Robot, placement: RobotPlacement) -> None:
    """Reference the asset, and pose its links and drives at home so that the file opens posed."""
    path = f"{author.WORLD}/{placement.name}"
    root = UsdGeom.Xform.Define(stage, path).GetPrim()
    root.GetReferences().AddReference(f"./{asset_path(robot)}")
    author.set_pose(root, placement.base)
    material = author.define_contact_material(stage, f"{placement.name}_links", robot.spec.contact)
    home = robot.home(placement)
    for name, pose in robot.link_poses(home).items():
        link = root.GetChild(name)
        author.set_pose(link, Pose.from_matrix(pose))
        weightless = robot.spec.gravity == "compensated"
        author.apply_physx(link, "PhysxRigidBodyAPI", {"physxRigidBody:disableGravity": weightless})
        for child in link.GetChildren():
            if child.HasAPI(UsdPhysics.CollisionAPI):
                author.bind(child, material, "physics")
    positions = robot.real_positions(home)
    for joint in robot.motors:
        prim, gains = root.GetChild(joint.name), robot.drive(joint)
        drive = author.set_drive(prim, joint.kind, gains.stiffness, gains.damping, positions[joint.name])
        drive.CreateMaxForceAttr(gains.max_effort)
        _set_dynamics(prim, joint, gains.armature)
    for joint in robot.followers:
        assert joint.mimic
        prim, leader = root.GetChild(joint.name), robot.joints[joint.mimic.joint]
        author.set_joint_state(prim, joint.kind, positions[joint.name])
        _set_dynamics(prim, joint, robot.drive(leader).armature if leader.kind == joint.kind else 0.0)
        # PhysX holds the joint's position + gearing * the other's + offset at zero, in the units of the file.
        units = author.USD_UNITS[joint.kind]
        gearing = -joint.mimic.multiplier * units / author.USD_UNITS[leader.kind]
        rule: dict[str, Any] = {"gearing": gearing, "offset": -joint.mimic.offset * units, "referenceJointAxis": "rotZ"}
        author.apply_physx(prim, author.MIMIC_API, {f"{author.MIMIC}:{key}": value for key, value in rule.items()})
        prim.CreateRelationship(f"{author.MIMIC}:referenceJoint", False).SetTargets([f"{path}/{leader.name}"])


def _set_dynamics(prim: Any, joint: LinkJoint, armature: float) -> None:
    axis = author.JOINT_AXIS[joint.kind]
    values: dict[str, float] = {
        "armature": armature,
        "staticFrictionEffort": joint.friction,
        "dynamicFrictionEffort": joint.friction,
    }
    if joint.max_velocity:  # this schema's own limit takes the place of the joint's
        values["maxJointVelocity"] = joint.max_velocity * author.USD_UNITS[joint.kind]
    if armature or joint.friction:
        author.apply_physx(
            prim, f"PhysxJointAxisAPI:{axis}", {f"physxJointAxis:{axis}:{k}": v for k, v in values.items()}
        )
