"""What an export tells the agent to do, and the form of its answer."""

from collections.abc import Iterable
from typing import Any

from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.observation import Observation
from refscene.observe.package import CAMERAS, MANIFEST, PARAMETERS, PROBES, TEXT, ParameterSheet
from refscene.scene.quantities import (
    FORMAT_1_QUANTITIES,
    quantity_of,
)

TASK, ANSWER_SCHEMA, SCENE_SCHEMA, PACKAGES = "TASK.md", "answer.schema.json", "scene.schema.json", "packages"
_STATEMENT = """\
# The task

Each folder in `{packages}/` describes one simulated scene. Estimate the physical parameters that it withholds.

| file | holds |
| --- | --- |
{files}

Answer for each folder with a file `<the folder's name>.json`, all in one folder of your own. Give a number, in the
stated unit, for every key under `withheld`. `{schema}` is the form:

```json
{{"theta": {{"<label>.<quantity>": 1.0}}}}
```

The error in {log} is the absolute value of ln(estimate / truth), so these
must be above zero. The error in {absolute} is the absolute difference. A missing answer is
counted.

## Or rebuild the scene

In place of an estimate, you may answer with the whole scene: a `.json` of the form `{scene_schema}`, a `.usda`, or a
folder `<the folder's name>/` with a `scene.usda` that refers to nothing outside that folder. It is simulated, and
judged on its geometry, its joints, its outline from the scene's cameras, its parameters and its motion.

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


def statement(condition: Condition, keys: Iterable[str] = ()) -> str:
    """Write the text of `TASK.md`, for packages of this condition that have these keys of θ."""
    kinds = {quantity.name: quantity for quantity in (*FORMAT_1_QUANTITIES, *map(quantity_of, keys))}.values()

    def nouns(scale: str) -> str:
        *others, last = (quantity.noun for quantity in kinds if quantity.error_scale == scale)
        return f"{', '.join(others)} or {last}"

    files = {TEXT: "the scene, in words", PARAMETERS: "the `parameters` that you are told, and those `withheld`"}
    if VIEWS[condition.views]:
        files |= {"views/": "pictures of the scene at rest", CAMERAS: "the camera of each picture"}
    if condition.probes:
        files |= {PROBES: "experiments that were made on the scene", "probes/": "the motion that each one gave"}
    rows = "\n".join(f"| `{name}` | {meaning} |" for name, meaning in files.items())
    return _STATEMENT.format(
        packages=PACKAGES,
        files=rows,
        schema=ANSWER_SCHEMA,
        scene_schema=SCENE_SCHEMA,
        manifest=MANIFEST,
        log=nouns("log"),
        absolute=nouns("absolute"),
    )


def answer_schema(observations: Iterable[Observation]) -> dict[str, Any]:
    """Return the JSON Schema of an estimate, with every key of θ that these packages have."""
    properties = {}
    for observation in observations:
        sheet = ParameterSheet.read(observation.folder / PARAMETERS)
        for key, asked in (sheet.withheld | sheet.parameters).items():
            quantity = quantity_of(key)
            properties[key] = {
                "description": f"{asked.meaning}, in {asked.unit}" if asked.unit else asked.meaning,
                "type": "number",
                "exclusiveMinimum" if quantity.error_scale == "log" else "minimum": 0,
                **({"maximum": quantity.maximum} if quantity.maximum else {}),
            }
    theta = {"type": "object", "properties": dict(sorted(properties.items())), "additionalProperties": False}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An estimate of one scene's physical parameters",
        "type": "object",
        "properties": {"theta": theta, "notes": {"description": "Anything; it is not read."}, "$schema": {}},
        "required": ["theta"],
        "additionalProperties": False,
    }
