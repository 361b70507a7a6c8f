"""The text that tells an agent about a kitchen.

The text withholds the drawer's travel and box, the rails and opening, the handle's size, the robot's exact pose and
joint angles, and which furniture stands where.
"""

import numpy as np

from refscene.observe.appearance_names import surface_words, with_article
from refscene.observe.public import Statement, cm, say
from refscene.scene.schema import RobotPlacement, Scene

_CENTRED_M = 0.05
_FACING_DEG = 30


def describe(scene: Scene, robot_description: str) -> list[Statement]:
    island, robot = scene.body("island"), scene.robots[0]
    left, right, top = (island.shape(name) for name in ("side_left", "side_right", "countertop"))
    width = right.pose.position[1] - left.pose.position[1] + left.size[1]
    color = {name: surface_words(appearance) for name, appearance in scene.appearances.items()}
    floor = f"{color['tile']} floor"
    if scene.body("grout").shapes:
        floor = f"{color['tile'].removesuffix(' tiled')} tiled floor with {color['grout']} grout lines"
    statements = [
        say(
            "A kitchen. In its middle, {cabinet} island cabinet stands on {floor}. "
            "The island is {width} wide, {depth} deep and {height} tall to the top of its {top} "
            "countertop, which {overhang}.",
            cabinet=with_article(color["cabinet"]),
            floor=with_article(floor),
            width=cm(width),
            depth=cm(left.size[0]),
            height=cm(top.pose.position[2] + top.size[2] / 2),
            top=color["countertop"],
            overhang="overhangs the front and the sides" if top.size[0] > left.size[0] else "is flush with it",
        ),
        say(
            "One drawer spans the island under the countertop. It has {handle} bar handle in the middle of its "
            "front, and slides straight out. Under the drawer are two panelled doors, with round knobs beside "
            "the gap between them.",
            handle="a metal" if scene.appearances["metal"].metallic >= 0.5 else with_article(color["metal"]),
        ),
        say(
            "On the floor stands {robot}{facing}. Its base is about {distance} {where} the island's front face, "
            "{side}.",
            robot=robot_description,
            facing=", facing the drawer" if _faces_drawer(robot) else "",
            distance=cm(abs(robot.base.position[0])),
            where="in front of" if robot.base.position[0] >= 0 else "behind",
            side=_side(robot.base.position[1]),
        ),
    ]
    if scene.facts["furnished"]:
        statements.append(say("More kitchen furniture stands in the background."))
    return [
        *statements,
        say(
            "Frame: z is up and the floor is at z = 0. The island's front face is the plane x = 0, the island is "
            "centred on y = 0, and the drawer opens towards +x."
        ),
        say("The scene is in its initial state: the drawer is closed, and the arm is at home with its hand open."),
        say("The robot's task is to grasp the drawer's handle and pull the drawer open."),
    ]


def _faces_drawer(robot: RobotPlacement) -> bool:
    to_drawer = -np.array(robot.base.position[:2])
    return bool(robot.base.matrix()[:2, 0] @ to_drawer > np.linalg.norm(to_drawer) * np.cos(np.radians(_FACING_DEG)))


def _side(y: float) -> str:
    if abs(y) < _CENTRED_M:
        return "roughly centred on the island"
    return f"off the island's centre towards {'+' if y > 0 else '-'}y"
