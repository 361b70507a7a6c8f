"""The form of a rebuilt scene. A run's own `scene.json` has it too."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from refscene.scene.pose import Pose
from refscene.scene.schema import ContactMaterial, MassProperties
from refscene.scene.values import Frozen, Name, NonNegative, Positive, Range, Size, Vec3

MOST_PARTS = 1000
MOST_POINTS = 100_000
Unread = Annotated[Any, Field(description="Not read.")]


class RebuiltShape(Frozen):
    """A collider, in its body's frame. Give `size`, or for a mesh, `points`."""

    name: str = ""
    kind: Literal["box", "cylinder", "sphere", "mesh"] = "box"
    size: Size | None = Field(None, description="Full extents in metres. A cylinder's axis is z.")
    points: tuple[Vec3, ...] = Field((), max_length=MOST_POINTS, description="It collides as their convex hull.")
    pose: Pose = Pose()
    material: Name | None = Field(description="One of `materials`. With null, the shape is left out.")
    appearance: Unread = None
    bevel_m: Unread = None
    mesh: SkipJsonSchema[Any] = None

    @model_validator(mode="after")
    def _sized(self) -> Self:
        if self.kind == "mesh" and self.material and len(self.points) < 4:
            raise ValueError("a mesh needs four points or more")
        if self.kind != "mesh" and not self.size:
            raise ValueError(f"a {self.kind} needs a size")
        across = self.size[: {"cylinder": 2, "sphere": 3}.get(self.kind, 1)] if self.size and self.material else (1,)
        if max(across) > 1.001 * min(across):
            raise ValueError(f"a {self.kind} must be round, and this one measures {self.size}")
        return self


class RebuiltBody(Frozen):
    """A body, which moves if it has a mass."""

    name: Name
    pose: Pose = Pose()
    shapes: tuple[RebuiltShape, ...] = Field((), max_length=MOST_PARTS)
    mass: Positive | MassProperties | None = Field(
        None, description="In kg. A number is spread evenly over the shapes."
    )
    solid: SkipJsonSchema[Any] = None


class RebuiltJoint(Frozen):
    """A joint, whose position is zero in the bodies' given poses."""

    name: Name
    kind: Literal["fixed", "prismatic", "revolute"]
    parent: Name | None = Field(None, description="A body; null is the world.")
    child: Name
    frame: Pose = Field(Pose(), description="In the child's frame.")
    axis: Literal["X", "Y", "Z"] = Field("X", description="The axis of `frame` that it slides along or turns about.")
    limits: Range = Field((0.0, 0.0), description="In m or rad.")
    damping: NonNegative = Field(0.0, description="In N s/m or N m s/rad.")
    friction: NonNegative = Field(0.0, description="In N or N m.")
    stiffness: NonNegative = Field(0.0, description="Of a spring towards zero, in N/m or N m/rad.")


class RebuiltScene(Frozen):
    """A scene in SI units and radians, with z up. An orientation is a quaternion, as w, x, y, z."""

    format_version: Literal[1] = 1
    bodies: tuple[RebuiltBody, ...] = Field(max_length=MOST_PARTS)
    joints: tuple[RebuiltJoint, ...] = Field((), max_length=MOST_PARTS)
    materials: dict[Name, ContactMaterial]
    notes: Unread = None
    schema_address: Unread = Field(None, alias="$schema")
    family: Unread = None
    theta: Unread = None
    physics: Unread = None
    appearances: Unread = None
    robots: Unread = None
    assets: Unread = None
    cameras: Unread = None
    lights: Unread = None
    facts: Unread = None


def scene_schema() -> dict[str, Any]:
    """Return the JSON Schema of a rebuilt scene, which an export gives to the agent."""
    schema = RebuiltScene.model_json_schema()
    del schema["$defs"]["ContactMaterial"]["description"]  # how two materials combine is withheld
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
