"""The gates on what the kitchen's views must show."""

import numpy as np

from refscene.checks.record import Check, at_least, equals, none_of
from refscene.families.kitchen.limits import KitchenLimits, Landmarks
from refscene.render import gates
from refscene.render.gates import Shot
from refscene.scene.schema import Scene, Shape
from refscene.scene.values import Array

_FLAT = ("island/side_*", "island/countertop", "island/door_*_panel", "drawer/front")


def check_view(shot: Shot, scene: Scene, limits: KitchenLimits) -> list[Check]:
    least = limits.visibility
    must_show = {
        "robot": ("robot/*", least.robot_px),
        "drawer_front": ("drawer/front", least.drawer_front_px),
    }
    if f"{shot.state}/{shot.name}" not in least.handle_exempt:
        must_show["handle"] = ("drawer/handle_*", least.handle_px)
    return [
        gates.noise(shot, _FLAT, limits.noise),
        _landmarks(shot, scene, limits.landmarks),
        gates.visibility(shot, must_show),
    ]


def landmark_points(scene: Scene) -> dict[str, Array]:
    """Return points on the island's outline, in the world frame, at which a wrong camera would miss the island."""
    island = scene.body("island")

    def point(shape: Shape, *signs: int) -> Array:
        return np.add(shape.pose.position, np.multiply(shape.size, signs) / 2)

    return {
        "front_left": point(island.shape("side_left"), 1, -1, -1),
        "front_right": point(island.shape("side_right"), 1, 1, -1),
        "countertop_front": point(island.shape("countertop"), 1, 0, 1),
    }


def _landmarks(shot: Shot, scene: Scene, limits: Landmarks) -> Check:
    points, window = landmark_points(scene), limits.window_px
    on_cabinet = {name for name, point in points.items() if shot.near(point, window, "island/*").any()}
    # The island fills only a corner of the window, so a finger can hide it there without filling the window.
    hidden = {name for name, point in points.items() if shot.near(point, window, "robot/*", "drawer/*").any()}
    return gates.landmarks(
        equals("base_on_robot", bool(shot.near(scene.robots[0].base.position, window, "robot/*").any()), True),
        none_of("missed", points.keys() - on_cabinet - hidden),
        at_least("on_cabinet", len(on_cabinet), limits.on_cabinet),
    )
