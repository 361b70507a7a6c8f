"""Other people's USD: the same drawer written in many ways, masses against their formulas, and the remarks."""

import json
import math
import re

import numpy as np
import pytest
from helpers import copies
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

import refscene
from refscene.scene.mass import inertia_tensor
from refscene.sets.task import task_files
from refscene.usd import attributes
from refscene.usd.inventory import list_physics
from refscene.usd.read_physics import read_any_physics, read_physics

MASS, DAMPING, FRICTION = 2.1217, 2.80644, 2.13293  # of the kitchen's seed 2611
PLACE, SIZE = np.array([-0.25, 0, 0.755]), np.array([0.5, 0.8, 0.1])


def new_stage(path, metres=1.0, kilograms=1.0, up="Z"):
    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageUpAxis(stage, up)
    UsdGeom.SetStageMetersPerUnit(stage, metres)
    UsdPhysics.SetStageKilogramsPerUnit(stage, kilograms)
    return stage


def put(prim, name, value, schema=None):
    prim.CreateAttribute(name, Sdf.ValueTypeNames.Float).Set(value)
    if schema:
        prim.AddAppliedSchema(schema)


def drawer(path, root="/World", metres=1.0, kilograms=1.0, up="Z", mass="whole", joint="plain", change=None):
    """Write a drawer that has the kitchen's θ, in one of the ways that UsdPhysics allows."""
    stage = new_stage(path, metres, kilograms, up)
    to_file = (np.eye(3) if up == "Z" else np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])) / metres
    place = Gf.Vec3f(*to_file @ PLACE)
    body = UsdGeom.Xform.Define(stage, f"{root}/drawer")
    body.AddTranslateOp().Set(Gf.Vec3d(place))
    UsdPhysics.RigidBodyAPI.Apply(body.GetPrim())
    box = UsdGeom.Cube.Define(stage, f"{root}/drawer/box")
    box.CreateSizeAttr(1.0)
    box.AddScaleOp().Set(Gf.Vec3f(*np.abs(to_file @ SIZE)))
    UsdPhysics.CollisionAPI.Apply(box.GetPrim())
    material = UsdShade.Material.Define(stage, f"{root}/looks/drawer")
    surface = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    surface.CreateStaticFrictionAttr(0.66)
    surface.CreateDynamicFrictionAttr(0.66)
    UsdShade.MaterialBindingAPI.Apply(box.GetPrim()).Bind(material, materialPurpose="physics")
    density = MASS / SIZE.prod() * metres**3 / kilograms
    if mass == "material":
        surface.CreateDensityAttr(density)
    elif mass == "no schema":
        put(body.GetPrim(), "physics:mass", MASS)
    else:
        weight = UsdPhysics.MassAPI.Apply((box if mass == "collider" else body).GetPrim())
        weight.CreateDensityAttr(density) if mass == "density" else weight.CreateMassAttr(MASS / kilograms)
        if mass == "whole":
            weight.CreateCenterOfMassAttr(Gf.Vec3f(0))
            weight.CreateDiagonalInertiaAttr(Gf.Vec3f(0.1 / kilograms / metres**2))

    slide = (UsdPhysics.Joint if joint == "d6" else UsdPhysics.PrismaticJoint).Define(stage, f"{root}/drawer_slide")
    prim, axis, sides = (
        slide.GetPrim(),
        "transX" if joint == "d6" else "linear",
        [([], place), ([body.GetPath()], (0, 0, 0))],
    )
    if "rail" in joint:
        rail = UsdGeom.Xform.Define(stage, f"{root}/rail")
        rail.AddTranslateOp().Set(Gf.Vec3d(place))
        UsdPhysics.RigidBodyAPI.Apply(rail.GetPrim())
        UsdPhysics.FixedJoint.Define(stage, f"{root}/bolt").CreateBody0Rel().SetTargets([rail.GetPath()])
        sides[0] = ([rail.GetPath()], (0, 0, 0))
    for index, (targets, position) in enumerate(sides[::-1] if "swapped" in joint else sides):
        prim.GetRelationship(f"physics:body{index}").SetTargets(targets)
        prim.GetAttribute(f"physics:localPos{index}").Set(position)
        prim.GetAttribute(f"physics:localRot{index}").Set(Gf.Quatf(0, 0, 0, 1) if "swapped" in joint else Gf.Quatf(1))
    if joint == "d6":
        for name in ("transX", "transY", "transZ", "rotX", "rotY", "rotZ"):
            limit = UsdPhysics.LimitAPI.Apply(prim, name)
            limit.CreateLowAttr(0.0 if name == axis else 1.0)
            limit.CreateHighAttr(0.4 if name == axis else -1.0)
    else:
        slide.CreateLowerLimitAttr(0.0)
        slide.CreateUpperLimitAttr(0.4 / metres)
    UsdPhysics.DriveAPI.Apply(prim, axis).CreateDampingAttr(DAMPING / kilograms)
    if joint == "coefficient":
        put(prim, "physxJoint:jointFriction", FRICTION, "PhysxJointAPI")
    else:
        for kind in ("static", "dynamic"):
            name = f"physxJointAxis:{axis}:{kind}FrictionEffort"
            put(prim, name, FRICTION / kilograms / metres, f"PhysxJointAxisAPI:{axis}")
    if change:
        change(stage)
    stage.Save()
    return path


def kinematic_rail(stage):
    stage.RemovePrim("/World/bolt")
    UsdPhysics.RigidBodyAPI(stage.GetPrimAtPath("/World/rail")).CreateKinematicEnabledAttr(True)
    UsdPhysics.ArticulationRootAPI.Apply(stage.GetPrimAtPath("/World/drawer"))


WAYS = {
    "plain": {},
    "at the root": {"root": "", "joint": "rail"},
    "swapped": {"joint": "swapped"},
    "swapped on a rail": {"joint": "swapped rail"},
    "d6": {"joint": "d6"},
    "mass only": {"mass": "mass"},
    "density": {"mass": "density"},
    "mass on the collider": {"mass": "collider"},
    "density of the material": {"mass": "material"},
    "mass with no schema": {"mass": "no schema"},
    "a CollisionAPI on the body too": {
        "mass": "mass",
        "change": lambda stage: UsdPhysics.CollisionAPI.Apply(stage.GetPrimAtPath("/World/drawer")),
    },
    "swapped on a kinematic rail": {"joint": "swapped rail", "change": kinematic_rail},
    "mirrored": {
        "joint": "rail",
        "change": lambda stage: UsdGeom.Xform.Define(stage, "/World").AddScaleOp().Set((1, -1, 1)),
    },
    "centimetres and grams": {"metres": 0.01, "kilograms": 0.001},
    "y up, in centimetres, by density": {"metres": 0.01, "up": "Y", "mass": "density"},
}


@pytest.mark.parametrize("way", WAYS)
def test_inspect_finds_the_same_drawer(verb, tmp_path, way):
    found = json.loads(verb("inspect", drawer(tmp_path / "drawer.usda", **WAYS[way]), "--json")[1])
    body, slide = found["bodies"]["drawer"], found["joints"]["drawer_slide"]
    assert (body["mass"], *body["position"]) == pytest.approx((MASS, *PLACE), abs=1e-5)
    assert (slide["kind"], slide["child"], slide["limits"]) == ("prismatic", "drawer", [0, 0.4])
    assert (slide["damping"], slide["dynamic_friction"], found["gravity"]) == (DAMPING, FRICTION, [0, 0, -9.81])
    assert (found["remarks"]["broken"], found["remarks"]["unread"]) == ([], [])


def test_every_way_scores_as_the_truth_and_an_unread_friction_is_named(published, tmp_path):
    key, answers = copies(published, tmp_path, len(WAYS) + 1)
    for id, way in enumerate([*WAYS.values(), {"joint": "coefficient"}]):
        drawer(answers / f"{id}.usda", **way)
    *scenes, unread = refscene.score(key, answers, workers=1).scenes.values()
    for way, scene in zip(WAYS, scenes, strict=True):
        keys = ("drawer.mass", "drawer_slide.joint_damping", "drawer_slide.joint_friction")
        assert [scene.theta[key].estimate for key in keys] == [MASS, DAMPING, FRICTION], (way, scene.message)
        assert (scene.behaviour.error, scene.rebuilt.joints["drawer_slide"].axis_deg) == (0, 0), way
    assert re.search("physxJoint:jointFriction .* not read.*dynamicFrictionEffort", unread.rebuilt.notes[0])


def test_gravity_that_is_left_to_its_default_points_down_in_any_units(tmp_path):
    path = drawer(tmp_path / "a.usda", metres=0.01, up="Y", change=lambda s: UsdPhysics.Scene.Define(s, "/physics"))
    assert read_any_physics(path).gravity == pytest.approx([0, 0, -9.81], abs=1e-5)


def test_an_engine_takes_no_file_that_leans_on_a_default(tmp_path):
    def scene(stage):
        UsdPhysics.Scene.Define(stage, "/World/physics")

    assert read_physics(drawer(tmp_path / "a.usda", change=scene)).bodies["drawer"].mass.mass == pytest.approx(MASS)
    with pytest.raises(refscene.StageError, match="gives no centre of mass or inertia"):
        read_physics(drawer(tmp_path / "b.usda", mass="mass", change=scene))


R, H = 0.1, 0.3
BALL, BARREL = 4 / 3 * math.pi * R**3, math.pi * R**2 * H


@pytest.mark.parametrize(
    ("kind", "volume", "center", "about_axis"),
    [
        ("Sphere", BALL, 0, 0.4 * R**2),
        ("Cylinder", BARREL, 0, R**2 / 2),
        ("Cone", BARREL / 3, -H / 4, 0.3 * R**2),
        ("Capsule", BARREL + BALL, 0, (BARREL / 2 + 0.4 * BALL) * R**2 / (BARREL + BALL)),
    ],
)
def test_mass_follows_from_a_shape_that_is_moved_and_turned(tmp_path, kind, volume, center, about_axis):
    stage = new_stage(tmp_path / "a.usda", metres=0.01)
    UsdPhysics.RigidBodyAPI.Apply(UsdGeom.Xform.Define(stage, "/body").GetPrim())
    shape = getattr(UsdGeom, kind).Define(stage, "/body/shape")
    shape.CreateRadiusAttr(100 * R)
    if kind != "Sphere":
        shape.CreateHeightAttr(100 * H)
        shape.CreateAxisAttr("X")
    shape.AddTranslateOp().Set((0, 0, 50))
    shape.AddRotateZOp().Set(30)
    UsdPhysics.CollisionAPI.Apply(shape.GetPrim())
    stage.Save()
    mass, axis = read_any_physics(tmp_path / "a.usda").bodies["body"].mass, np.array([3**0.5 / 2, 0.5, 0])
    assert mass.mass == pytest.approx(1000 * volume, rel=1e-5)
    assert mass.center_of_mass == pytest.approx(center * axis + (0, 0, 0.5), abs=1e-6)
    assert inertia_tensor(mass) @ axis == pytest.approx(mass.mass * about_axis * axis, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(("approximation", "volume"), [("none", 3.0), ("convexHull", 3.5)])
def test_a_closed_mesh_weighs_what_it_encloses_unless_it_collides_as_its_hull(tmp_path, approximation, volume):
    stage = new_stage(tmp_path / "a.usda")
    mesh, ell = UsdGeom.Mesh.Define(stage, "/ell"), [(1, 1), (1, 2), (0, 2), (0, 0), (2, 0), (2, 1)]
    faces = [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *([i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6] for i in range(6))]
    mesh.CreatePointsAttr([(x, y, z) for z in (0, 1) for x, y in ell])
    mesh.CreateFaceVertexCountsAttr(list(map(len, faces)))
    mesh.CreateFaceVertexIndicesAttr([index for face in faces for index in face])
    UsdPhysics.RigidBodyAPI.Apply(mesh.GetPrim())
    UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr(approximation)
    stage.Save()
    assert read_any_physics(tmp_path / "a.usda").bodies["ell"].mass.mass == pytest.approx(1000 * volume)


@pytest.mark.parametrize(
    ("prim", "name", "value", "kind", "remark"),
    [
        ("drawer", "physics:mass", 2000.0, "implausible", "5e+04 kg/m³ over its colliders, which is more than any"),
        ("drawer", "physics:mass", 0.01, "implausible", "less than air"),
        ("drawer", "physics:mass", -1.0, "implausible", "a mass of -1 kg"),
        ("drawer", "physics:diagonalInertia", (0.1, 0.1, 0.3), "implausible", "an impossible inertia"),
        ("drawer", "physics:diagonalInertia", (1, 1, 1), "implausible", "more inertia than it would have"),
        ("drawer", "physics:centerOfMass", (0, 0, 0.2), "implausible", "centre of mass outside"),
        ("looks/drawer", "physics:dynamicFriction", 0.0, "implausible", "static friction, and no dynamic"),
        ("looks/drawer", "physics:restitution", 1.5, "implausible", "a restitution that is not between"),
        ("drawer", "physics:velocity", (1, 0, 0), "unread", "physics:velocity of drawer is not read"),
        (
            "drawer_slide",
            "drive:angular:physics:damping",
            1.0,
            "unread",
            "only with the schema PhysicsDriveAPI:angular",
        ),
        ("drawer_slide", "drive:linear:physics:type", "acceleration", "broken", "an acceleration drive"),
    ],
)
def test_what_looks_wrong_gets_a_remark(tmp_path, prim, name, value, kind, remark):
    def change(stage):
        target = stage.GetPrimAtPath(f"/World/{prim}")
        target.GetAttribute(name).Set(value) if target.HasAttribute(name) else put(target, name, value)

    assert list_physics(read_any_physics(drawer(tmp_path / "a.usda")))["remarks"][kind] == []
    assert remark in " ".join(
        list_physics(read_any_physics(drawer(tmp_path / "b.usda", change=change)))["remarks"][kind]
    )


def test_the_task_names_only_attributes_that_are_read(published):
    task = task_files([refscene.load_observation(published.folder, "text-none")])["TASK.md"]
    named = set(re.findall(r"`((?:physics|drive|physxJointAxis):[\w:<>]+)`", task))
    assert "physxJointAxis:<axis>:dynamicFrictionEffort" in named
    assert named <= set(" ".join(attributes.READ.values()).split())
