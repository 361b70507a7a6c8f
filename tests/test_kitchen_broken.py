"""Each of the kitchen's checks fails on a saved scene that is broken for it."""

import dataclasses

import pytest
from helpers import ENGINES, ENGINES_PHYSX_SLOW, by_id, check, edit, failure, trial
from pxr import Gf, Sdf, UsdPhysics

import refscene
from refscene.checks.trial import engines_agree
from refscene.scene.schema import MassProperties
from refscene.usd.author import make_rigid

SPRING = "drawer_slide.drive:linear:physics:stiffness"
TURNED = Gf.Quatf(Gf.Rotation((0, 0, 1), 0.2).GetQuat())


def rename(prim):
    changes = Sdf.BatchNamespaceEdit()
    changes.Add(prim.GetPath(), "/World/drawer_rail")
    assert prim.GetStage().GetRootLayer().Apply(changes)


BREAKS = {
    "K1": ({"PhysicsScene.physxScene:timeStepsPerSecond": 120}, "steps_per_second is 120"),
    "K2": ({"drawer_slide": rename}, "drawer_rail"),
    "K3": ({"island": lambda p: make_rigid(p, MassProperties(mass=40.0, principal_inertia=(4.0,) * 3))}, "island"),
    "K4": ({SPRING: 100.0, "drawer_slide.drive:linear:physics:targetPosition": 0.1}, "slide_m"),
    "K5": ({"drawer_slide.physics:localRot0": TURNED, "drawer_slide.physics:localRot1": TURNED}, "lateral_m"),
    "K6": ({"drawer_slide.physics:upperLimit": 0.39}, "upper_error_m"),
    "K7": ({"drawer.physics:mass": 2.122}, "mass_relative_error"),
    "K8": ({"drawer_slide.drive:linear:physics:damping": 4.0}, "speed_relative_error"),
    "K9": ({"robot.xformOp:translate": (0.657, -0.026, 0)}, "position_error_m"),
    "K10": ({"robot/panda_joint1.drive:angular:physics:stiffness": 400.0}, "gain_relative_error is 56.29"),
    "K11": ({"robot/panda_joint4.drive:angular:physics:damping": 6.0}, "pregrasp_error_m"),
    "K12": ({"drawer/handle_bar.xformOp:translate": (0.035, 0, 0.04)}, "on drawer/handle_bar"),
    "K13": ({"drawer/handle_bar.xformOp:scale": (0.014, 0.16, 0.024)}, "finger_1_m"),
    "K14": (
        {
            f"PhysicsMaterials/{m}.physics:{k}Friction": 0.01
            for m in ("handle", "robot_links")
            for k in ("static", "dynamic")
        },
        "slip_m",
    ),
    "K15": ({"island/divider.xformOp:translate": (-0.33, 0, 0.665)}, "least_separation_m"),
    "K16": ({SPRING: 20.0}, "slide_change_m"),
    "K18": ({"drawer.physics:mass": 2.5}, "relative_error"),
    "K19": ({f"PhysicsMaterials/handle.physics:{k}Friction": 0.6 for k in ("static", "dynamic")}, "slip_below_it_m"),
}


@pytest.mark.ci
@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
@pytest.mark.parametrize("id", BREAKS)
def test_a_check_fails_on_a_scene_broken_for_it(quick, copied, id, engine):
    changes, expected = BREAKS[id]
    edit(copied.usd, changes)
    assert expected in failure(quick, copied, engine, id)


@pytest.mark.parametrize("engine", ENGINES)
def test_k1_fails_without_an_articulation(quick, copied, engine):
    edit(copied.usd, {"drawer_base_anchor": lambda prim: prim.RemoveAPI(UsdPhysics.ArticulationRootAPI)})
    assert "articulations is 1" in check(quick, copied, engine)["K1"].reason


@pytest.mark.parametrize("engine", ENGINES)
def test_a_missing_robot_is_refused_not_loaded_in_part(quick, copied, engine):
    (copied.folder / "hidden/robot/panda.usd").unlink()
    with pytest.raises(refscene.StageError, match=r"panda\.usd"):
        check(quick, copied, engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_k7_finds_a_handle_made_slippery_though_the_fingers_hold_it(quick, copied, engine):
    edit(copied.usd, {f"PhysicsMaterials/handle.physics:{kind}Friction": 0.01 for kind in ("static", "dynamic")})
    assert "friction_relative_error" in failure(quick, copied, engine, "K7")


@pytest.mark.ci
@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
def test_k17_fails_when_a_second_load_differs(quick, published, copied, engine):
    edit(copied.usd, {"drawer.physics:mass": 2.3})
    sound = trial(quick, published, engine)
    files = iter([published.usd, published.usd, copied.usd])

    class Drifting:
        def load(self, usd):
            return sound.engine.load(next(files))

    checks = by_id(quick.family.check(dataclasses.replace(sound, engine=Drifting()), quick.limits).checks)
    assert [id for id, result in checks.items() if result.failed] == ["K17"]


def test_x1_holds_two_engines_together(quick, published, copied):
    edit(copied.usd, {SPRING: 20.0})
    sound, sprung = (quick.family.check(trial(quick, run, "mujoco"), quick.limits) for run in (published, copied))
    assert engines_agree({"a": sound, "b": sound}, quick.limits.X1).status == "passed"
    assert "slide_m" in engines_agree({"a": sound, "b": sprung}, quick.limits.X1).reason
    assert engines_agree({"a": sound}, quick.limits.X1).status == "not_applicable"
