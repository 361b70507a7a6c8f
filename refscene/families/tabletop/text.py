"""The text that tells an agent about a tabletop: all of its geometry, and nothing of its physics or its room."""

import numpy as np

from refscene.families.tabletop.config import Push
from refscene.observe.appearance_names import color_word, surface_words, with_article
from refscene.observe.public import Measure, Statement, cm, degrees, number, say
from refscene.scene.pose import Pose
from refscene.scene.schema import Scene


def _sizes(prefix: str, metres: tuple[float, ...]) -> dict[str, Measure]:
    """Name lengths `<prefix>x`, `<prefix>y` and `<prefix>z`, in centimetres, for a statement's template."""
    return {f"{prefix}{axis}": cm(value, 1) for axis, value in zip("xyz", metres, strict=False)}


def _yaw(pose: Pose) -> Measure:
    axes = pose.matrix()
    return degrees(float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))), 1)


def describe(scene: Scene, robot_description: str, materials: dict[str, str], push: Push) -> list[Statement]:
    table, drawer, robot, looks = scene.body("table"), scene.body("drawer"), scene.robots[0], scene.appearances
    top = table.shape("top")
    height = top.pose.position[2] + top.size[2] / 2
    statements = [
        say("Frame: z is up and the floor is at z = 0. Sizes are given along x, y and z."),
        say(
            "There is {look} table on four legs, which does not move. Its top is a slab of {x} by {y} by {z}, "
            "centred on the z axis, with its upper face at z = {height}.",
            look=with_article(surface_words(looks["table"])),
            height=cm(height, 1),
            **_sizes("", top.size),
        ),
        say(
            "Under the top hangs {look} drawer, a closed box of {x} by {y} by {z}, which slides along +x by up to "
            "{travel}. It is closed, with its centre at x = {at_x}, y = {at_y}, z = {at_z}. In the middle of its "
            "front is {handle} handle of {handle_x} by {handle_y} by {handle_z}.",
            look=with_article(surface_words(looks["drawer"])),
            travel=cm(scene.joint("drawer_slide").limits[1], 1),
            handle=with_article(color_word(looks["handle"].color)),
            **_sizes("", drawer.shape("box").size),
            **_sizes("at_", drawer.pose.position),
            **_sizes("handle_", drawer.shape("handle").size),
        ),
        say(
            "On a pedestal {z} tall stands {robot}. Its base is at x = {x}, y = {y}, turned by {yaw} about z.",
            robot=robot_description,
            yaw=_yaw(robot.base),
            **_sizes("", robot.base.position),
        ),
    ]
    for label, (name, material) in enumerate(materials.items(), start=1):
        item = scene.body(name)
        statements.append(
            say(
                "object_{label}: {look} cube with edges of {edge}, on the table. Its centre is at x = {x}, y = {y}, "
                "and it is turned by {yaw} about z.",
                label=number(label),
                look=with_article(f"{color_word(looks[name].color)} {material}"),
                edge=cm(item.shapes[0].size[0], 1),
                yaw=_yaw(item.pose),
                **_sizes("", item.pose.position[:2]),
            )
        )
    task = say(
        "The robot's task is to push object_{label} across the table by {distance}, in the direction {angle} from +x "
        "towards +y.",
        label=number(1),
        distance=cm(push.length - push.standoff, 1),
        angle=degrees(push.direction_deg, 1),
    )
    return [*statements, task]
