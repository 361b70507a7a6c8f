"""The arguments of the agent's tools. The docstrings of these classes are the descriptions that a planner reads."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field, ValidationError, create_model

from refscene.agent.planner import Malformed
from refscene.agent.skills.program import Function
from refscene.scene.problems import explain
from refscene.scene.values import Frozen

MOST_DELEGATED = 100
_Number = Annotated[float, Field(strict=True, ge=-1e6, le=1e6)]
_Text = Annotated[str, Field(max_length=300)]


def _numbers(count: int) -> Any:
    return Field(min_length=count, max_length=count)


_Pixel = Annotated[tuple[_Number, ...], _numbers(2)]
_Point = Annotated[tuple[_Number, ...], _numbers(3)]
_KINDS: dict[str, Any] = {
    "arm": _Text,
    "number": _Number,
    "point": _Point,
    "flag": Annotated[bool, Field(strict=True)],
    "text": _Text,
}


class InspectHistory(Frozen):
    """Be shown, with your next decision, the kept pictures that are nearest to an earlier time."""

    time_s: _Number


class PixelRay(Frozen):
    """The ray through a pixel (u, v) of a current picture, and where it meets the level plane at `height_m`, which is
    the table's if you give none."""

    camera: _Text
    pixel: _Pixel
    height_m: _Number | None = None


class Triangulate(Frozen):
    """The point that two cameras see at these pixels, and by how much their rays miss each other."""

    first_camera: _Text
    first_pixel: _Pixel
    second_camera: _Text
    second_pixel: _Pixel


class Project(Frozen):
    """The pixel at which a camera sees a point."""

    camera: _Text
    point: _Point


class DetectObjects(Frozen):
    """The coloured objects over the table, from a camera's colour and depth. Each has the centre of its `top` face,
    and that face's length, width and heading. What is partly hidden comes out too small."""

    camera: _Text | None = None


class MoveTo(Frozen):
    """Carry the TCP straight to a pose. `axis` is the way that the fingers then point; it must agree with the
    quaternion (w, x, y, z)."""

    arm: _Text
    position: _Point
    quaternion: Annotated[tuple[_Number, ...], _numbers(4)]
    axis: _Point
    speed_m_s: _Number = 0.25


class Grip(Frozen):
    """Set the gap between the fingers. The command stays until you give another."""

    arm: _Text
    opening_m: _Number


class Wait(Frozen):
    """Let up to 5 seconds pass."""

    seconds: _Number


class Delegate(Frozen):
    """Let the learned policy work on a short instruction for some actions. It is stopped if it would move `hold_arm`,
    or change that arm's grip."""

    instruction: _Text
    actions: Annotated[int, Field(strict=True, ge=1, le=MOST_DELEGATED)] = MOST_DELEGATED
    hold_arm: _Text | None = None


class Done(Frozen):
    """Claim that the task is finished. If you are asked again, the environment has not agreed."""


QUERIES: dict[str, type[Frozen]] = {
    "inspect_history": InspectHistory,
    "pixel_ray": PixelRay,
    "triangulate": Triangulate,
    "project": Project,
    "detect_objects": DetectObjects,
}
"""The tools that only look, each call of which spends one of the harness's `query_budget`."""
TOOLS = QUERIES | {"move_to": MoveTo, "grip": Grip, "wait": Wait, "delegate": Delegate, "done": Done}


def arguments_of(skill: Function) -> type[Frozen]:
    """Return a pydantic model of a skill's arguments, like those of the built-in tools."""
    fields = tuple((name, str(kind), skill.defaults.get(name, ...)) for name, kind in skill.parameters.items())
    return _model(skill.name, skill.description, fields)


@cache
def _model(name: str, description: str, fields: tuple[tuple[str, str, Any], ...]) -> type[Frozen]:
    """Build a skill's model. Its fields go by alias, since a program may give a parameter any name."""
    definitions: dict[str, Any] = {
        f"field_{number}": (_KINDS[kind] | None if default is None else _KINDS[kind], Field(default, alias=field))
        for number, (field, kind, default) in enumerate(fields)
    }
    return create_model(name, __base__=Frozen, __doc__=description, **definitions)


@cache
def describe(name: str, model: type[Frozen]) -> dict[str, Any]:
    """Describe a tool for a planner: its name, its description, and its parameters as a JSON Schema."""
    schema = model.model_json_schema()
    properties = {key: {k: v for k, v in entry.items() if k != "title"} for key, entry in schema["properties"].items()}
    return {
        "name": name,
        "description": " ".join(schema.get("description", "").split()),
        "parameters": {"type": "object", "properties": properties, "required": schema.get("required", [])},
    }


def parse(name: str, model: type[Frozen], arguments: Any) -> dict[str, Any]:
    """Validate a call's arguments and fill in their defaults. Invalid arguments raise `Malformed`."""
    try:
        return model.model_validate(arguments).model_dump(by_alias=True)
    except ValidationError as error:
        raise Malformed(explain(error, name)) from error
