"""The agent's way among the objects that it has seen."""

import numpy as np
import pytest
from rigs import Rig

from refscene.agent.detours import GAP_M, Detours, columns
from refscene.agent.refusal import ToolRefusal
from refscene.scene.pose import transform

TABLE_M, DOWN = 0.75, np.diag([1.0, -1.0, -1.0])


def pillar(x, y, height_m):
    thing = {"color": "red", "top": [x, y, TABLE_M + height_m], "yaw_deg": 0.0, "length_m": 0.04, "width_m": 0.04}
    return columns([thing], TABLE_M)


def ready():
    """A rig whose left hand is low over the table, and a point 36 cm to the left of it."""
    rig = Rig()
    x, y, _ = rig.driver.cell.arms["left"].base.position
    rig.run(rig.driver.move("left", transform((x + 0.6, y - 0.18, TABLE_M + 0.05), DOWN), 0.5, 0.002))
    rig.driver.contact_speed_m_s = 0.2
    return rig, np.array([x + 0.6, y + 0.18, TABLE_M + 0.05])


def least_gap(rig, steps, objects):
    rows = []
    for _ in steps:
        rig.follow()
        rows.append(rig.driver.joints["left"])
    return Detours(rig.driver.guard, "left", objects).gaps(np.array(rows)).min()


@pytest.mark.parametrize(("seen", "speed_m_s", "clear"), [(True, 0.5, True), (False, 0.5, False), (True, 0.2, False)])
def test_a_free_move_goes_round_what_was_seen_and_a_slow_one_does_not(seen, speed_m_s, clear):
    rig, goal = ready()
    between = pillar(goal[0], goal[1] - 0.18, 0.12)
    rig.driver.objects = between if seen else ()
    gap = least_gap(rig, rig.driver.move("left", transform(goal, DOWN), speed_m_s, 0.002), between)
    assert gap >= GAP_M if clear else gap < 0
    assert rig.driver.tcp("left")[:3, 3] == pytest.approx(goal, abs=1e-3)


def test_a_move_with_no_way_is_refused_before_it_begins():
    rig, goal = ready()
    wall = {"color": "blue", "top": [goal[0] + 0.34, goal[1] - 0.18, 2], "yaw_deg": 0, "length_m": 1, "width_m": 0.01}
    rig.driver.objects, steps = columns([wall], TABLE_M), rig.driver.steps
    with pytest.raises(ToolRefusal, match="no way past the blue object") as caught:
        rig.run(rig.driver.move("left", transform(goal, DOWN), 0.5, 0.002))
    assert (caught.value.reason, rig.driver.steps) == ("blocked", steps)


def test_the_object_at_the_end_of_a_move_is_no_obstacle():
    (plain, goal), (rig, _) = ready(), ready()
    rig.driver.objects = pillar(*goal[:2], 0.07)
    for each in (plain, rig):
        each.run(each.driver.move("left", transform(goal, DOWN), 0.5, 0.002))
    assert rig.driver.steps == plain.driver.steps


@pytest.mark.parametrize("beside", [(0.08, 0.0), (0.0, 0.08)])
def test_a_grasp_turns_the_hand_away_from_a_tower(beside):
    rig, goal = Rig(blocked_m=0.04), ready()[1] - (0.1, 0.1, 0.03)
    tower = pillar(*(goal[:2] + beside), 0.12)
    rig.driver.objects, rig.driver.contact_speed_m_s = [*pillar(*goal[:2], 0.04), *tower], 0.2
    grasp = {"arm": "left", "position": tuple(goal.tolist()), "yaw_deg": 0, "width_m": 0.04, "square": True}
    assert rig.skill("grasp", **grasp)["ok"]
    assert abs(rig.driver.tcp("left")[:2, 1] @ beside) < 1e-3  # the hand is longest along its y
