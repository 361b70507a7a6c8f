"""The gates on what the tabletop's views must show. In the scripted task the arm may hide the cube and the room."""

from collections.abc import Iterator, Sequence

import numpy as np

from refscene.checks.record import Check, Criterion, at_least, at_most
from refscene.families.tabletop.checks import items
from refscene.families.tabletop.limits import Landmarks, TabletopLimits
from refscene.families.tabletop.room import PREFIX
from refscene.render import gates
from refscene.render.gates import REST, Shot
from refscene.scene import sight
from refscene.scene.schema import Scene


def check_view(shot: Shot, scene: Scene, limits: TabletopLimits) -> list[Check]:
    least = limits.visibility
    must_show = {"table": ("table/top", least.table_px), "robot": ("robot/*", least.robot_px)}
    if shot.state == REST:
        for body in scene.bodies:
            if body.name.startswith(PREFIX) and _framed_px(shot, scene, body.name) >= least.framed_px:
                must_show[body.name] = (f"{body.name}/*", least.room_px)
    return [
        gates.noise(shot, ["table/top"], limits.noise),
        gates.landmarks(*_landmarks(shot, scene, limits.landmarks)),
        gates.visibility(shot, must_show),
    ]


def check_state(shots: Sequence[Shot], limits: TabletopLimits) -> list[Check]:
    if not shots or shots[0].state != REST:
        return []
    most = max(int(shot.view.mask(f"{PREFIX}*").sum()) for shot in shots)
    return [Check.of("room", "some view shows the room", at_least("room_px", most, limits.visibility.room_px))]


def _framed_px(shot: Shot, scene: Scene, name: str) -> float:
    """Count the pixels of a prop or a wall that are in the frame.

    Props are placed so as to be seen. A wall is not, so what the rest of the scene covers of a wall does not count.
    """
    body = scene.body(name)
    others = [other for other in scene.bodies if other is not body] if name.startswith(f"{PREFIX}wall") else []
    return sight.coverage(shot.camera, sight.solids([body]), sight.solids(others))[1]


def _landmarks(shot: Shot, scene: Scene, limits: Landmarks) -> Iterator[Criterion]:
    camera, centroid = shot.camera, shot.centroid("table/top")
    low, high = sight.image_box(camera, sight.corners(sight.solids([scene.body("table")], "top")))
    yield at_most("table_outside_px", np.max([low - centroid, centroid - high]).clip(0), limits.table_px)
    if shot.state != REST:
        return
    for item in items(scene):
        center, others = camera.project(item.pose.position), [other for other in items(scene) if other is not item]
        seen = sight.seen_centroid(camera, sight.solids([item]), sight.solids(others)) if others else None
        if seen is not None:  # other cubes may hide part of this one
            center = seen
        yield at_most(f"{item.name}_error_px", np.linalg.norm(shot.centroid(f"{item.name}/*") - center), limits.cube_px)
