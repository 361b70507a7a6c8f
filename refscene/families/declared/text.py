"""The text of a declared scene. It says what each object is and where. Only a disclosure adds material and size."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refscene.families.declared.placing import Placed
from refscene.observe.public import Statement, cm, degrees, say
from refscene.scene.schema import Scene
from refscene.scene.values import tidy

_FRAMES = (
    "Frame: z is up and the floor is at z = 0. Each object has a frame of its own, whose origin is the middle of the "
    "box round it along that frame's axes. Its z axis points away from what the object stands on."
)


def facts_of(placed: Placed) -> dict[str, Any]:
    """Gather what the text needs to know of an object, for `Scene.facts`."""
    item = placed.item
    points = np.vstack([part.points() for part in item.thing.parts])
    return {
        "words": item.words,
        "bodies": [body.name for body in placed.bodies],
        "framed": item.spec.framed,
        "material": item.material.words,
        "size": tidy(np.ptp(points, axis=0), 6),
        "place": placed.support and f"{'inside' if item.spec.inside else 'on'} {placed.support}",
        "yaw_deg": placed.yaw_deg,
        "tilt_deg": placed.tilt_deg,
    }


def describe(scene: Scene, own_text: Sequence[str], robot_description: str) -> list[Statement]:
    statements = [*(say(passage.replace("{", "{{").replace("}", "}}")) for passage in own_text), say(_FRAMES)]
    for name, facts in scene.facts["objects"].items():
        statements += _of_object(scene, name, facts)
    for robot in scene.robots:
        x, y, z = (cm(value, 1) for value in robot.base.position)
        statements.append(say("At x = {x}, y = {y}, z = {z} stands {robot}.", robot=robot_description, x=x, y=y, z=z))
    return statements


def _of_object(scene: Scene, name: str, facts: dict[str, Any]) -> Iterator[Statement]:
    moving = [joint for joint in scene.joints if joint.kind != "fixed" and joint.child in facts["bodies"]]
    is_fixed = name not in scene.facts["loose"] and name not in (joint.child for joint in moving)
    x, y = (cm(value, 1) for value in scene.body(name).pose.position[:2])
    sentences = ["{name}: {words}, {place}." if facts["place"] else "{name}: {words}."]
    if is_fixed:
        sentences.append("It is fixed in place.")
    sentences.append("Its origin is at x = {x}, y = {y}, and it is turned by {yaw} about z.")
    if facts["tilt_deg"]:
        sentences.append("It is tilted by {tilt} about its own y axis, which lowers its +x end.")
    for joint in moving:
        sentences.append(
            f"{joint.child} {'turns' if joint.kind == 'revolute' else 'slides'} on the joint {joint.name}."
        )
    turns = {"yaw": degrees(facts["yaw_deg"], 1), "tilt": degrees(facts["tilt_deg"], 1)}
    yield say(" ".join(sentences), name=name, words=facts["words"], place=facts["place"] or "", x=x, y=y, **turns)
    sizes = {axis: cm(value, 1) for axis, value in zip("xyz", facts["size"], strict=True)}
    template = "{name} is made of {material}, and measures {x} by {y} by {z} along its own x, y and z."
    yield say(template, name=name, material=facts["material"], **sizes).as_disclosure()
