"""Each static check fails on a USD that departs from its ground truth."""

import numpy as np
import pytest
from helpers import SMALL_TABLETOP, edit, failures
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

import refscene
from refscene.checks.static import check_files
from refscene.scene.pose import Pose
from refscene.usd.author import set_pose


def collide(prim):
    UsdPhysics.CollisionAPI.Apply(prim)
    material = UsdShade.Material.Get(prim.GetStage(), "/World/PhysicsMaterials/cabinet")
    UsdShade.MaterialBindingAPI(prim).Bind(material, materialPurpose="physics")


@pytest.mark.parametrize(
    ("id", "changes", "expected"),
    [
        ("S1", {"PhysicsScene.physics:gravityMagnitude": 9.8}, "gravity 0 0 -9.8, not 0 0 -9.81"),
        ("S2", {"drawer.physics:mass": 2.12171}, "drawer.mass has value 2.12171, not 2.1217"),
        ("S3", {"drawer.physics:centerOfMass": (0, 0, 0)}, "centre of mass"),
        ("S4", {"PhysicsMaterials/floor.physics:staticFriction": 0.7}, "floor/slab has friction"),
        ("S4", {"dishwasher/visual/unit0_tub": collide}, "unit0_tub should not be there"),
        ("S5", {"drawer_slide.physics:axis": "Y"}, "axis Y, not X"),
        ("S6", {"robot/panda_joint2.drive:angular:physics:stiffness": 400.0}, "stiffness 22918.31, not 400"),
        ("S6", {"robot/panda_link3.xformOp:translate": (0, 0, 0)}, "panda_link3 has pose"),
        ("S7", {"Cameras/workspace.focalLength": 24.0}, "fovy_deg"),
        ("S8", {"Lights/key": lambda prim: prim.SetActive(False)}, "key is missing"),
        ("S9", {"drawer/visual/handle_bar.xformOp:translate": (0.035, 0.01, 0)}, "handle_bar has bounds"),
        ("S9", {"floor/visual/slab.xformOp:scale": (6, 12, 0.1)}, "slab has bounds"),
    ],
)
def test_a_departure_is_named(quick, copied, id, changes, expected):
    edit(copied.usd, changes)
    groups = check_files(copied.usd.parent, copied.scene, quick.robot, 1e-6)
    assert expected in failures(groups["scene.usda"])[id]
    assert not failures(groups["scene_physics.usda"])


def test_the_physics_file_is_checked_too(quick, copied):
    edit(copied.usd.with_name("scene_physics.usda"), {"drawer.physics:mass": 1.0})
    assert "S2" in failures(check_files(copied.usd.parent, copied.scene, quick.robot, 1e-6)["scene_physics.usda"])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("./robot/panda.usd", "./gone.usd", "gone.usd"),
        ('upAxis = "Z"', 'upAxis = "Y"', "up axis"),
        ("}", "", "readable"),
    ],
)
def test_a_file_that_does_not_open_whole_fails(quick, copied, old, new, expected):
    copied.usd.write_text(copied.usd.read_text().replace(old, new))
    assert expected in failures(check_files(copied.usd.parent, copied.scene, quick.robot, 1e-6)["scene.usda"])["S1"]


def test_a_cube_that_is_barely_turned_passes(load):
    run = refscene.make_scene(load(*SMALL_TABLETOP, "family.cube.yaw_deg=[-0.0442,-0.0442]", "until=sample"))
    assert not failures(check_files(run.usd.parent, run.scene, load(*SMALL_TABLETOP).robot, 1e-6)["scene.usda"])


def test_usd_reads_back_every_small_turn():
    stage = Usd.Stage.CreateInMemory()
    xform = UsdGeom.Xform.Define(stage, "/turned")
    for yaw_deg in np.geomspace(1e-6, 10, 300):
        for pose in (Pose.at((0, 0, 0), yaw_deg), Pose.at((0, 0, 0), 360 - yaw_deg)):
            set_pose(xform.GetPrim(), pose)
            assert np.abs(np.transpose(xform.GetLocalTransformation()) - pose.matrix()).max() <= 1e-6
