"""The safety layer and the primitives, on arms that go where they are sent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import Rig

from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import STEP_RAD, require_axis
from refscene.scene.pose import transform

DOWN = np.diag([1.0, -1.0, -1.0])


def refusal_of(rig, steps):
    before = (dict(rig.driver.joints), dict(rig.driver.grippers), rig.driver.steps)
    with pytest.raises(ToolRefusal) as caught:
        rig.run(steps)
    assert before[1:] == (rig.driver.grippers, rig.driver.steps)
    assert all((own == rig.driver.joints[arm]).all() for arm, own in before[0].items())
    return caught.value


def test_a_long_step_is_refused_with_its_excess():
    driver = (rig := Rig()).driver
    found = refusal_of(rig, driver.send({"left": driver.joints["left"] + np.eye(7)[2] * 0.1}, {"left": 0.0}))
    assert (found.reason, found.residual, found.unit) == ("step_limit", pytest.approx(0.02), "rad")
    rig.run(driver.send({"left": driver.joints["left"] + np.eye(7)[2] * 0.08}, {}))


def test_a_joint_limit():
    driver = (rig := Rig()).driver
    driver.joints["left"] = np.append(driver.joints["left"][:6], 2.89)
    found = refusal_of(rig, driver.send({"left": driver.joints["left"] + np.eye(7)[6] * 0.05}, {}))
    assert (found.reason, found.residual) == ("joint_limit", pytest.approx(2.94 - 2.8973, abs=1e-4))


def test_the_table_and_the_wrist_camera():
    rig = Rig()
    found = refusal_of(rig, rig.driver.move("left", transform((0.5, 0.3, 0.74), DOWN), 0.5, 0.002))
    assert (found.reason, found.residual) == ("table_clearance", pytest.approx(0.01 + 0.0096 + 0.001, abs=1e-3))
    rig.run(rig.driver.move("left", transform((0.5, 0.3, 0.765), DOWN), 0.5, 0.002))
    low = Rig(wrist_camera=(0.06, 0.0, 0.09))
    assert (
        refusal_of(low, low.driver.move("left", transform((0.5, 0.3, 0.765), DOWN), 0.5, 0.002)).reason
        == "camera_clearance"
    )


def test_the_other_arm():
    rig, middle = Rig(), transform((0.5, 0.0, 0.95), DOWN)
    rig.run(rig.driver.move("left", middle, 1.0, 0.002))
    found = refusal_of(rig, rig.driver.move("right", middle, 1.0, 0.002))
    assert found.reason == "arm_clearance" and found.residual > 0.05


def test_a_pose_out_of_reach():
    rig = Rig()
    assert (
        refusal_of(rig, rig.driver.move("left", transform((1.4, 0.4, 1.0), DOWN), 0.5, 0.002)).reason == "unreachable"
    )


def test_a_declared_axis_may_be_five_degrees_off():
    def tilted(degrees):
        return (np.sin(np.radians(degrees)), 0, -np.cos(np.radians(degrees)))

    require_axis(transform(axes=DOWN), tilted(4.9))
    with pytest.raises(ToolRefusal) as caught:
        require_axis(transform(axes=DOWN), tilted(60))
    assert (caught.value.reason, caught.value.residual) == ("axis_mismatch", pytest.approx(55))


def test_a_blocked_gripper_keeps_its_command():
    driver = (rig := Rig(blocked_m=0.04)).driver
    assert rig.run(driver.grip("left", 0.0)) == pytest.approx(0.04)
    rig.run(driver.wait(0.2))
    rig.run(driver.move("left", transform((0.5, 0.3, 1.0), DOWN), 0.5, 0.002))
    assert driver.grippers["left"] == 0
    assert refusal_of(rig, driver.grip("left", 0.2)).reason == "gripper_range"


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(st.sampled_from(["left", "right"]), st.floats(0.2, 0.8), st.floats(-0.4, 0.4), st.floats(0.7, 1.1)),
        max_size=3,
    )
)
def test_whatever_is_asked_every_command_is_within_the_limits(goals):
    driver = (rig := Rig()).driver
    for arm, *place in goals:
        try:
            for _ in driver.move(arm, transform(place, DOWN), 1.0, 0.002):
                assert np.abs(driver.joints[arm] - driver.angles(arm)).max() <= STEP_RAD
                rig.follow()
                assert driver.tcp(arm)[2, 3] > 0.76
                assert np.linalg.norm((driver.tcp("left") - driver.tcp("right"))[:3, 3]) > 0.1
        except ToolRefusal as refusal:
            assert refusal.residual > 0
