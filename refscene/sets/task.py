"""What an export tells the agent to do, and the form of its answer."""

from collections.abc import Iterable, Sequence
from typing import Any

from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.observation import Observation
from refscene.observe.package import (
    CAMERAS,
    GEOMETRY,
    LAB,
    MANIFEST,
    PARAMETERS,
    PROBES,
    TASK,
    TEXT,
    VIDEOS,
    ParameterSheet,
)
from refscene.scene.quantities import (
    FORMAT_1_QUANTITIES,
    JOINT_STIFFNESS,
    quantity_of,
)
from refscene.scoring.rebuilt import scene_schema
from refscene.storage.files import json_text

ANSWER_SCHEMA, SCENE_SCHEMA, PACKAGES = "answer.schema.json", "scene.schema.json", "packages"
ANSWER = "answer.json"
"""The file in which a command leaves its answer for one package."""
LAB_URL = "REFSCENE_LAB_URL"
"""The environment variable that gives a command the address of its lab."""
_LAB = """\
You make the experiments yourself, with the tools of the MCP server {address}. Begin with its tool
`look`. Its tool `submit` takes your estimate, and you may use it in place of a file.

"""
_STATEMENT = """\
# The task

{subject} describes one simulated scene. {goal}

| file | holds |
| --- | --- |
{files}

"""
_ESTIMATE = """\
{where}
Give a number, in the stated unit, for every key under `withheld`. For each, you may add an interval that holds the
truth with a chance of 90%. `{schema}` is the form:

```json
{{"theta": {{"<label>.<quantity>": 1.0}}, "intervals": {{"<label>.<quantity>": [0.7, 1.4]}}}}
```

## How it is scored

{scoring}

## Or rebuild the scene

In place of an estimate, you may answer with the whole scene.
"""
_SCORING = """\
The error in {log} is |ln(estimate / truth)|, so these must be above zero.
The error in {absolute} is |estimate − truth|.

Your skill on a parameter is (b − e) / (b + e), where e is your error, and b is the error of the median of the range
that the parameter was drawn from. It is 1 for the truth and 0 for that median. A missing value gets −1, which is worse
than any guess, so always give your best guess. Your score is the mean skill over the parameters that experiments on
the scene could reveal.

Intervals are scored apart: by their width, plus 20 times the distance by which the truth lies outside them. Honest 90%
intervals do best. If you give several answers, the last counts.\
"""
_REBUILD = """\
{where}
It is simulated, and judged on its geometry, its joints, its outline from the scene's cameras, its parameters and its
motion.

- Use the text's frame, in metres and kilograms, with z up. A USD must say so: `upAxis = "Z"` and `metersPerUnit = 1`.
- Name bodies and joints as `bodies` and `joints` in `{manifest}` do. A surface's parameters are read from the material
  that has its label as its name, or else from the largest shape of the body that has it.
- Only colliders count: boxes, cylinders, spheres and convex meshes. Leave out the robot. The floor is supplied.
- Put each joint at zero, and let it open towards positive values.

Of a USD, these attributes are read, each only on a prim that has its schema. `<axis>` is `linear` on a
`PhysicsPrismaticJoint` and `angular` on a `PhysicsRevoluteJoint`, whose limits are in degrees and whose damping is per
degree. Gravity and the solver's settings are supplied.

| for | schema | attributes |
| --- | --- | --- |
| a moving body | `PhysicsRigidBodyAPI` | `physics:rigidBodyEnabled`, `physics:kinematicEnabled` |
| its mass | `PhysicsMassAPI` | `physics:mass` or `physics:density`, and optionally `physics:centerOfMass`, \
`physics:diagonalInertia`, `physics:principalAxes` |
| a collider | `PhysicsCollisionAPI` | `physics:collisionEnabled`, `material:binding:physics` |
| a surface | `PhysicsMaterialAPI` | `physics:dynamicFriction`, `physics:restitution`, `physics:density` |
| a joint | its type | `physics:body0`, `physics:body1`, `physics:localPos0`, `physics:localPos1`, \
`physics:localRot0`, `physics:localRot1`, `physics:axis`, `physics:lowerLimit`, `physics:upperLimit` |
| its damping | `PhysicsDriveAPI:<axis>` | `drive:<axis>:physics:damping` |
| its friction, in N or N m | `PhysxJointAxisAPI:<axis>` | `physxJointAxis:<axis>:dynamicFrictionEffort` |
"""
_SPRING = "| its spring, which pulls towards zero | `PhysicsDriveAPI:<axis>` | `drive:<axis>:physics:stiffness` |\n"


def scoring_rules(keys: Iterable[str]) -> str:
    """Write the paragraphs that tell an agent how an estimate of these keys of θ is scored."""
    kinds = {quantity.name: quantity for quantity in (*FORMAT_1_QUANTITIES, *map(quantity_of, keys))}.values()

    def nouns(scale: str) -> str:
        *others, last = dict.fromkeys(quantity.noun for quantity in kinds if quantity.error_scale == scale)
        return f"{', '.join(others)} or {last}"

    return _SCORING.format(log=nouns("log"), absolute=nouns("absolute"))


def task_files(observations: Sequence[Observation], *, single: bool = False) -> dict[str, str]:
    """Write `TASK.md` and the JSON Schemas that it names, for packages of one condition. Return them by file name.

    With `single`, the files are for a folder that is a copy of one package, and not for an export.
    """
    condition = Condition.parse(observations[0].condition)
    withheld = sorted({key for package in observations for key in package.withheld})
    files = {TEXT: "the scene, in words", PARAMETERS: "the `parameters` that you are told, and those `withheld`"}
    if VIEWS[condition.views]:
        files |= {"views/": "pictures of the scene at rest", CAMERAS: "the camera of each picture"}
    if condition.probes:
        files |= {PROBES: "experiments that were made on the scene", "probes/": "the motion that each one gave"}
    if condition.video:
        files |= {VIDEOS: "experiments that were filmed", "videos/": "each one's clip, and a picture of its frames"}
    if condition.lab:
        files[LAB] = "the experiments that you may make, and your budget"
    if any(GEOMETRY in package.manifest.files for package in observations):
        files[GEOMETRY] = "the colliders and joints that the experiments were made on"
    text = _STATEMENT.format(
        subject="This folder" if single else f"Each folder in `{PACKAGES}/`",
        goal="Estimate the physical parameters that it withholds." if withheld else "Rebuild that scene.",
        files="\n".join(f"| `{name}` | {meaning} |" for name, meaning in files.items()),
    )
    if condition.lab:
        text += _LAB.format(address=f"at the address in the variable `{LAB_URL}`" if single else "that you are given")
    if single:
        estimate = f"Write your answer to `{ANSWER}` in this folder, or print it."
        scene = f"Write it to `scene.json`, in the form `{SCENE_SCHEMA}`, or to a single file `scene.usda`."
    else:
        estimate = "Answer for each folder with a file `<the folder's name>.json`, all in one folder of your own."
        scene = (
            f"Write a scene to `<the folder's name>.json`, in the form `{SCENE_SCHEMA}`, to a `.usda` of that name,\n"
            "or to a folder of that name with a `scene.usda` that refers to nothing outside that folder."
        )
    if withheld:
        text += _ESTIMATE.format(where=estimate, schema=ANSWER_SCHEMA, scoring=scoring_rules(withheld))
    schemas = {ANSWER_SCHEMA: json_text(answer_schema(observations)), SCENE_SCHEMA: json_text(scene_schema())}
    text += _REBUILD.format(where=scene, manifest=MANIFEST)
    if any(quantity_of(key) is JOINT_STIFFNESS for each in observations for key in (*each.withheld, *each.disclosed)):
        text += _SPRING
    return {TASK: text, **schemas}


def answer_schema(observations: Iterable[Observation]) -> dict[str, Any]:
    """Return the JSON Schema of an estimate, with every key of θ that these packages have."""
    properties = {}
    for observation in observations:
        sheet = ParameterSheet.read(observation.folder / PARAMETERS)
        for key, asked in (sheet.withheld | sheet.parameters).items():
            quantity = quantity_of(key)
            lowest = {"exclusiveMinimum" if quantity.error_scale == "log" else "minimum": 0}
            properties[key] = {
                "description": f"{asked.meaning}, in {asked.unit}" if asked.unit else asked.meaning,
                "type": "number",
                **(lowest if quantity.component is None else {}),
                **({"maximum": quantity.maximum} if quantity.maximum else {}),
            }
    theta = {"type": "object", "properties": dict(sorted(properties.items())), "additionalProperties": False}
    ends = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
    intervals = {"description": "A 90% interval [low, high], by key.", "type": "object", "additionalProperties": ends}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An estimate of one scene's physical parameters",
        "type": "object",
        "properties": {
            "theta": theta,
            "intervals": intervals,
            "notes": {"description": "Anything; it is not read."},
            "$schema": {},
        },
        "required": ["theta"],
        "additionalProperties": False,
    }
