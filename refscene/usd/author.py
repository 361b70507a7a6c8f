"""The helpers that the USD writers share.

PhysxSchema is written by name, without its plugin, so that the files are the same with and without PhysX.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from refscene.scene.pose import Pose
from refscene.scene.schema import Appearance, ContactMaterial, MassProperties
from refscene.scene.values import Array

WORLD = "/World"
FORMAT_VERSION = 1
JOINT_AXIS = {"prismatic": "linear", "revolute": "angular"}
"""The instance name of a joint's drive, state and friction schemas."""
USD_UNITS = {"fixed": 1.0, "prismatic": 1.0, "revolute": math.degrees(1)}
"""The number of USD units in one SI unit of a joint's position. USD has angles in degrees, and gains per degree."""
MIMIC_API, MIMIC = "PhysxMimicJointAPI:rotZ", "physxMimicJoint:rotZ"
"""The schema that ties a joint to another, and its attributes' prefix. On a hinge or a slide, any axis will do."""

_JOINTS = {
    "fixed": UsdPhysics.FixedJoint,
    "prismatic": UsdPhysics.PrismaticJoint,
    "revolute": UsdPhysics.RevoluteJoint,
}
_TYPES = {
    bool: Sdf.ValueTypeNames.Bool,
    int: Sdf.ValueTypeNames.UInt,
    float: Sdf.ValueTypeNames.Float,
    str: Sdf.ValueTypeNames.Token,
}


def start_stage(stage: Any, root: str) -> None:
    """Make a stage z up, in metres and kilograms, with `root` as its default prim."""
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, root).GetPrim())
    stage.GetRootLayer().customLayerData = {"refscene_format_version": FORMAT_VERSION}


def export(stage: Any, path: Path) -> None:
    try:
        stage.GetRootLayer().Export(str(path))
    except Tf.ErrorException as error:
        raise OSError(f"{path} could not be written: {str(error).strip()}") from error


def new_stage(root: str) -> Any:
    stage = Usd.Stage.CreateInMemory()
    start_stage(stage, root)
    return stage


def apply_physx(prim: Any, schema: str, values: Mapping[str, bool | int | float | str]) -> None:
    """Apply a PhysX schema to a prim by name, and set its attributes."""
    prim.AddAppliedSchema(schema)
    for name, value in values.items():
        prim.CreateAttribute(name, _TYPES[type(value)], custom=False).Set(value)


def set_pose(prim: Any, pose: Pose, scale: tuple[float, ...] | None = None) -> None:
    xform, double = UsdGeom.Xformable(prim), UsdGeom.XformOp.PrecisionDouble
    xform.ClearXformOpOrder()
    xform.AddTranslateOp(double).Set(Gf.Vec3d(*pose.position))
    xform.AddOrientOp(double).Set(_orientation(pose))
    if scale:
        xform.AddScaleOp(double).Set(Gf.Vec3d(*scale))


def _orientation(pose: Pose) -> Any:
    """Return a pose's quaternion, with its rounded numbers unless USD would read another angle from them.

    USD takes the angle from w alone. For a very small turn, the rounding of w changes that by up to 6e-5 rad.
    """
    rounded = Gf.Quatd(*pose.orientation)
    unit = rounded.GetNormalized()
    misread_rad = math.radians(abs(Gf.Rotation(rounded).angle - Gf.Rotation(unit).angle))
    return unit if misread_rad > 1e-6 else rounded


def make_rigid(prim: Any, mass: MassProperties) -> None:
    UsdPhysics.RigidBodyAPI.Apply(prim)
    api = UsdPhysics.MassAPI.Apply(prim)
    api.CreateMassAttr(mass.mass)
    api.CreateCenterOfMassAttr(Gf.Vec3f(*mass.center_of_mass))
    api.CreateDiagonalInertiaAttr(Gf.Vec3f(*mass.principal_inertia))
    api.CreatePrincipalAxesAttr(Gf.Quatf(*mass.principal_axes))
    # PhysX's own damping and sleep would be physics that is not in θ.
    quantities = ("linearDamping", "angularDamping", "sleepThreshold")
    apply_physx(prim, "PhysxRigidBodyAPI", {f"physxRigidBody:{name}": 0.0 for name in quantities})


def define_joint(
    stage: Any,
    path: str,
    kind: str,
    sides: tuple[tuple[str | None, Pose], tuple[str, Pose]],
    axis: str = "X",
    limits: tuple[float, float] = (0.0, 0.0),
) -> Any:
    """Define a joint's prim, with `limits` in metres or radians.

    `sides` holds the parent and then the child, each as a prim path (None for the world) and the joint's frame in
    that body's frame.
    """
    joint = _JOINTS[kind].Define(stage, path)
    for index, (body, frame) in enumerate(sides):
        if body:
            joint.GetPrim().GetRelationship(f"physics:body{index}").SetTargets([body])
        joint.GetPrim().GetAttribute(f"physics:localPos{index}").Set(Gf.Vec3f(*frame.position))
        joint.GetPrim().GetAttribute(f"physics:localRot{index}").Set(Gf.Quatf(*frame.orientation))
    if kind != "fixed":
        joint.CreateAxisAttr(axis)
        joint.CreateLowerLimitAttr(limits[0] * USD_UNITS[kind])
        joint.CreateUpperLimitAttr(limits[1] * USD_UNITS[kind])
    return joint.GetPrim()


def make_articulation(anchor: Any) -> None:
    """Make a fixed joint the root of an articulation that never sleeps or collides with itself."""
    UsdPhysics.ArticulationRootAPI.Apply(anchor)
    settings = {"physxArticulation:enabledSelfCollisions": False, "physxArticulation:sleepThreshold": 0.0}
    apply_physx(anchor, "PhysxArticulationAPI", settings)


def set_drive(prim: Any, kind: str, stiffness: float, damping: float, position: float) -> Any:
    """Add a force drive that holds a joint at `position`, where it also starts. The values are in SI units."""
    axis, units = JOINT_AXIS[kind], USD_UNITS[kind]
    drive = UsdPhysics.DriveAPI.Apply(prim, axis)
    drive.CreateTypeAttr(UsdPhysics.Tokens.force)
    drive.CreateStiffnessAttr(stiffness / units)
    drive.CreateDampingAttr(damping / units)
    drive.CreateTargetPositionAttr(position * units)
    set_joint_state(prim, kind, position)
    return drive


def set_joint_state(prim: Any, kind: str, position: float) -> None:
    """Make a joint start at rest at a position, in metres or radians."""
    axis = JOINT_AXIS[kind]
    state = {f"state:{axis}:physics:position": position * USD_UNITS[kind], f"state:{axis}:physics:velocity": 0.0}
    apply_physx(prim, f"PhysicsJointStateAPI:{axis}", state)


def define_contact_material(stage: Any, name: str, material: ContactMaterial) -> Any:
    UsdGeom.Scope.Define(stage, f"{WORLD}/PhysicsMaterials")
    shade = UsdShade.Material.Define(stage, f"{WORLD}/PhysicsMaterials/{name}")
    api = UsdPhysics.MaterialAPI.Apply(shade.GetPrim())
    api.CreateStaticFrictionAttr(material.friction)
    api.CreateDynamicFrictionAttr(material.friction)
    api.CreateRestitutionAttr(material.restitution)
    modes = {f"physxMaterial:{quantity}CombineMode": "max" for quantity in ("friction", "restitution")}
    apply_physx(shade.GetPrim(), "PhysxMaterialAPI", modes)
    return shade


def define_look(stage: Any, path: str, appearance: Appearance) -> Any:
    """Define a material with a UsdPreviewSurface that has the appearance's plain colour."""
    UsdGeom.Scope.Define(stage, Sdf.Path(path).GetParentPath())
    material = UsdShade.Material.Define(stage, path)
    shader = UsdShade.Shader.Define(stage, f"{path}/surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(Gf.Vec3f(*appearance.color))
    shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(appearance.roughness)
    shader.CreateInput("metallic", Sdf.ValueTypeNames.Float).Set(appearance.metallic)
    material.CreateSurfaceOutput().ConnectToSource(shader.CreateOutput("surface", Sdf.ValueTypeNames.Token))
    return material


def bind(prim: Any, material: Any, purpose: str = "") -> None:
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose=purpose)


def set_points(mesh: Any, points: Array) -> None:
    mesh.CreatePointsAttr(_vectors(points))
    mesh.CreateExtentAttr(_vectors(np.array([points.min(axis=0), points.max(axis=0)])))


def define_mesh(stage: Any, path: str, points: Array, triangles: Array, normals: Array | None = None) -> Any:
    mesh = UsdGeom.Mesh.Define(stage, path)
    set_points(mesh, points)
    mesh.CreateFaceVertexCountsAttr([3] * len(triangles))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.ravel().astype(np.int32)))
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    if normals is not None:
        mesh.CreateNormalsAttr(_vectors(normals))
    return mesh


def _vectors(rows: Array) -> Any:
    return Vt.Vec3fArray.FromNumpy(np.ascontiguousarray(rows, dtype=np.float32))
