"""Place the cameras to suit a layout, and check what they can see."""

import numpy as np

from refscene.families.kitchen.views import landmark_points
from refscene.families.kitchen_varied.config import Framing
from refscene.families.rejection import Refusal
from refscene.robot.envelope import envelope
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene import sight
from refscene.scene.camera import Camera
from refscene.scene.lights import shining_from
from refscene.scene.pose import apply
from refscene.scene.schema import Scene
from refscene.scene.theta import uniform
from refscene.scene.values import Array


def follow(
    random: np.random.Generator, rig: dict[str, Camera], scene: Scene, robot: Robot, framing: Framing
) -> dict[str, Camera]:
    """Move each camera back until the island and the robot fit its frame, keeping its lens and roughly its bearing."""
    placement = scene.robots[0]
    joints = apply(placement.base.matrix(), robot.chain_poses(placement.home)[:, :3, 3])
    foot = placement.base.position + 2 * robot.spec.arm_radius_m * np.array([(1, 0, 0), (0, 1, 0), (0, -1, 0)])
    subject = np.vstack([sight.corners(sight.solids([scene.body("island")])), joints, foot])
    return {name: _aimed(random, camera, subject, framing) for name, camera in rig.items()}


def _aimed(random: np.random.Generator, camera: Camera, subject: Array, framing: Framing) -> Camera:
    backwards = camera.usd_to_world()[:3, 2]
    bearing = np.degrees(np.arctan2(backwards[1], backwards[0])) + uniform(
        random, (-framing.swing_deg, framing.swing_deg)
    )
    forward = shining_from(bearing, uniform(random, framing.elevation_deg))
    return camera.framing(subject, uniform(random, framing.margin), forward)


def require_sight(scene: Scene, robot: Robot, plan: Plan, framing: Framing) -> None:
    """Raise a `Refusal` unless every camera sees the island's front corners and the handle, closed and pulled."""
    placement, drawer = scene.robots[0], scene.body("drawer")
    pulled = next(w for w in reversed(plan.waypoints) if w.name.startswith("pull_"))
    bar = drawer.shape("handle_bar")
    handle = np.add(drawer.pose.position, bar.pose.position) + np.outer(np.linspace(-0.5, 0.5, 20), (0, bar.size[1], 0))
    corners = [point for name, point in landmark_points(scene).items() if name.startswith("front")]
    room = sight.solids([scene.body("walls")])
    for camera in (camera for camera in scene.cameras.values() if camera.rendered):
        if not sight.unhidden(camera, [placement.base.position], room).all():
            raise Refusal("framing_behind_wall")
        for angles, slide in ((placement.home, 0.0), (pulled.arm, pulled.tcp[0] - plan.waypoint("close").tcp[0])):
            arm = envelope(robot, placement, angles)
            if not sight.unhidden(camera, corners, arm).all():
                raise Refusal("framing_island")
            if sight.unhidden(camera, np.add(handle, (slide, 0, 0)), arm).mean() < framing.handle_seen:
                raise Refusal("framing_handle")
