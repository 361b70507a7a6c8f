"""Write a scene's bodies, colliders, joints and contact materials. A name is a prim's path under /World."""

from typing import Any

import numpy as np
from pxr import Gf, UsdGeom, UsdPhysics

from refscene.scene.pose import Pose
from refscene.scene.schema import Joint, Physics, Scene, Shape
from refscene.usd import author, primitives
from refscene.usd.author import WORLD


def add_physics(stage: Any, scene: Scene) -> None:
    _add_settings(stage, scene.physics)
    materials = {name: author.define_contact_material(stage, name, m) for name, m in scene.materials.items()}
    for body in (body for body in scene.bodies if body.has_physics):
        prim = UsdGeom.Xform.Define(stage, f"{WORLD}/{body.name}").GetPrim()
        author.set_pose(prim, body.pose)
        if body.mass:
            author.make_rigid(prim, body.mass)
        for shape in body.colliders:
            define = _define_hull if shape.kind == "mesh" else define_primitive
            collider = define(stage, f"{prim.GetPath()}/{shape.name}", shape)
            UsdPhysics.CollisionAPI.Apply(collider)
            author.bind(collider, materials[str(shape.material)], "physics")
    for joint in scene.joints:
        _add_joint(stage, scene, joint)


def define_primitive(stage: Any, path: str, shape: Shape) -> Any:
    if shape.kind == "box":
        primitive = UsdGeom.Cube.Define(stage, path)
        primitive.CreateSizeAttr(1.0)
        half = Gf.Vec3f(0.5)
    else:
        primitive = (UsdGeom.Sphere if shape.kind == "sphere" else UsdGeom.Cylinder).Define(stage, path)
        primitive.CreateRadiusAttr(shape.size[0] / 2)
        if shape.kind == "cylinder":
            primitive.CreateHeightAttr(shape.size[2])
        half = Gf.Vec3f(*shape.size) / 2
    primitive.CreateExtentAttr([-half, half])
    author.set_pose(primitive.GetPrim(), shape.pose, shape.size if shape.kind == "box" else None)
    return primitive.GetPrim()


def _define_hull(stage: Any, path: str, shape: Shape) -> Any:
    points, _, triangles, _ = primitives.hull(shape.points)
    prim = author.define_mesh(stage, path, points, triangles).GetPrim()
    UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
    author.set_pose(prim, shape.pose)
    return prim


def _add_settings(stage: Any, physics: Physics) -> None:
    settings = UsdPhysics.Scene.Define(stage, f"{WORLD}/PhysicsScene")
    settings.CreateGravityDirectionAttr(Gf.Vec3f(0, 0, -1))
    settings.CreateGravityMagnitudeAttr(physics.gravity)
    author.apply_physx(
        settings.GetPrim(),
        "PhysxSceneAPI",
        {
            "physxScene:timeStepsPerSecond": physics.steps_per_second,
            "physxScene:solverType": "TGS",
            "physxScene:broadphaseType": "MBP",
            "physxScene:enableGPUDynamics": False,
            "physxScene:bounceThreshold": physics.bounce_threshold_m_s,
        },
    )


def _add_joint(stage: Any, scene: Scene, joint: Joint) -> None:
    frame = scene.body(joint.child).pose.matrix() @ joint.frame.matrix()
    if joint.parent:
        frame = np.linalg.inv(scene.body(joint.parent).pose.matrix()) @ frame
    parent = joint.parent and f"{WORLD}/{joint.parent}"
    parent_and_child = ((parent, Pose.from_matrix(frame)), (f"{WORLD}/{joint.child}", joint.frame))
    prim = author.define_joint(stage, f"{WORLD}/{joint.name}", joint.kind, parent_and_child, joint.axis, joint.limits)
    if not joint.parent:
        author.make_articulation(prim)
    elif joint.kind != "fixed":
        author.set_drive(prim, joint.kind, stiffness=joint.stiffness, damping=joint.damping, position=0.0)
        axis = author.JOINT_AXIS[joint.kind]
        efforts = {f"physxJointAxis:{axis}:{k}FrictionEffort": joint.friction for k in ("static", "dynamic")}
        author.apply_physx(prim, f"PhysxJointAxisAPI:{axis}", efforts)
