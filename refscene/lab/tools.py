"""The lab's tools. Each is the model of its arguments, and its docstring is what an agent reads about it."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError

from refscene.errors import LabError, shortened, unknown
from refscene.observe.bench import experiments
from refscene.observe.bench.experiments import Experiment
from refscene.observe.bench.sheets import LabSheet
from refscene.scene.problems import explain
from refscene.scene.values import Frozen, Number

_Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
_Body = Annotated[str, Field(description="The label of a free body.")]
_Guided = Annotated[bool, Field(strict=True, description="Whether a frictionless guide keeps the body from turning.")]
_Watch = Annotated[Number, Field(ge=0.1, le=1.5, description="How long the motion is watched, in seconds.")]


def _known(kind: str, label: str, labels: Mapping[str, object]) -> str:
    if label not in labels:
        raise LabError(unknown(kind, shortened(label, 60), labels))
    return label


class Look(Frozen):
    """Read what can be experimented on, within which bounds, and how much of the budget is left. This is free."""

    subject: Annotated[str, Field(description="A free body or a joint, of which to get a picture at rest.")] = ""

    def experiment(self, sheet: LabSheet) -> Experiment:
        if _known("free body or joint", self.subject, sheet.bodies | sheet.joints) in sheet.joints:
            return experiments.Drive(subject=self.subject, efforts=(), each_s=1.0, watch_s=0.0)
        return experiments.Drop(subject=self.subject, height=0.0, guided=True, watch_s=0.0)


class Costly(Frozen):
    """A tool that makes an experiment."""

    returns: Annotated[
        Literal["measurements", "frames", "both"],
        Field(description="Noisy measurements as a table, a picture of twelve timed frames, or both."),
    ] = "measurements"

    def experiment(self, sheet: LabSheet) -> Experiment:
        """Return the experiment that the arguments ask for. Raise `LabError` if it is beyond the lab's bounds."""
        raise NotImplementedError


class Push(Costly):
    """Push a point of a free body with a steady force, on the bench or as it falls. This costs one experiment."""

    body: _Body
    force: Annotated[_Vector, Field(description="The force in newtons in the bench's frame, up to `max_force`.")]
    duration_s: Annotated[Number, Field(ge=0.01, le=0.5, description="How long the force acts, in seconds.")]
    point: Annotated[
        _Vector, Field(description="The point in metres in the body's own frame, from `low` to `high`.")
    ] = []
    height: Annotated[Number, Field(ge=0, le=2, description="How far above the bench the body starts, in metres.")] = (
        0.0
    )
    guided: _Guided = False
    watch_s: _Watch = 0.6

    def experiment(self, sheet: LabSheet) -> Experiment:
        bounds = sheet.bounds[_known("free body", self.body, sheet.bodies)]
        point = np.array(self.point or np.add(bounds.low, bounds.high) / 2)
        if np.hypot.reduce(self.force) > bounds.max_force * (1 + 1e-9):
            raise LabError(f"The force on {self.body} may be at most {bounds.max_force:g} N.")
        if (point < bounds.low).any() or (point > bounds.high).any():
            raise LabError(f"The point on {self.body} must lie between {list(bounds.low)} and {list(bounds.high)}.")
        fields = self.model_dump(exclude={"body", "returns"}) | {"point": point.tolist()}
        return experiments.Push(subject=self.body, **fields)


class Drop(Costly):
    """Drop a free body onto the bench. This costs one experiment."""

    body: _Body
    height: Annotated[Number, Field(ge=0.005, le=0.5, description="The height of the fall, in metres.")]
    guided: _Guided = False
    watch_s: _Watch = 0.6

    def experiment(self, sheet: LabSheet) -> Experiment:
        fields = self.model_dump(exclude={"body", "returns"})
        return experiments.Drop(subject=_known("free body", self.body, sheet.bodies), **fields)


class Tilt(Costly):
    """Tilt the bench under a free body, steadily from level to an angle. This costs one experiment."""

    body: _Body
    angle_deg: Annotated[Number, Field(ge=1, le=60, description="The angle that is reached at the end, in degrees.")]
    guided: _Guided = False
    watch_s: _Watch = 1.0

    def experiment(self, sheet: LabSheet) -> Experiment:
        fields = self.model_dump(exclude={"body", "returns"})
        return experiments.Tilt(subject=_known("free body", self.body, sheet.bodies), **fields)


class Drive(Costly):
    """Drive a joint from zero with a steady effort, and then let it go. This costs one experiment."""

    joint: Annotated[str, Field(description="The label of a joint.")]
    effort: Annotated[Number, Field(description="The force in N or the torque in N m, up to `max_effort`.")]
    duration_s: Annotated[Number, Field(ge=0.01, le=1.5, description="How long the effort acts, in seconds.")]
    watch_s: _Watch = 1.0

    def experiment(self, sheet: LabSheet) -> Experiment:
        if abs(self.effort) > (most := sheet.max_effort[_known("joint", self.joint, sheet.joints)]):
            raise LabError(f"The effort on {self.joint} may be at most {most:g}, either way.")
        return experiments.Drive(
            subject=self.joint, efforts=(self.effort,), each_s=self.duration_s, watch_s=self.watch_s
        )


class Recall(Frozen):
    """Get the reply to an earlier experiment again, with the same noise. This is free."""

    number: Annotated[int, Field(strict=True, ge=1, description="The experiment's number, counted from 1.")]


class Submit(Frozen):
    """Give your estimate of the withheld parameters. This is free, and the last submission counts."""

    theta: Annotated[dict[str, Number], Field(min_length=1, description="A value in SI units for each withheld key.")]
    intervals: Annotated[
        dict[str, Annotated[list[Number], Field(min_length=2, max_length=2)]],
        Field(description="For any key, the low and the high end of an interval that holds the truth at 90%."),
    ] = {}


TOOLS: dict[str, type[Frozen]] = {
    tool.__name__.lower(): tool for tool in (Look, Push, Drop, Tilt, Drive, Recall, Submit)
}


def described(sheet: LabSheet) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return the description and the JSON Schema of each tool that a lab has a use for."""
    useful = {"look", "recall", "submit", *sheet.methods}
    return {
        name: (inspect.getdoc(tool) or "", tool.model_json_schema()) for name, tool in TOOLS.items() if name in useful
    }


def parsed(tool: str, arguments: Mapping[str, Any]) -> Frozen:
    """Check the form of a call. Raise `LabError` if it is malformed."""
    try:
        return TOOLS[_known("tool", tool, TOOLS)].model_validate(arguments)
    except ValidationError as error:
        raise LabError(f"The arguments of {tool} are not valid:\n{explain(error, '')}") from None


def arguments_for(experiment: Experiment) -> dict[str, Any]:
    """Return the arguments with which the tool of the same name makes an experiment."""
    if experiment.kind == "drive":
        fields = {"effort": experiment.efforts[0], "duration_s": experiment.each_s, "watch_s": experiment.watch_s}
        return {"joint": experiment.subject, **fields}
    return {"body": experiment.subject, **experiment.model_dump(mode="json", exclude={"kind", "subject"})}
