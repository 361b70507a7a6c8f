"""The kinds of experiment on the bench. Each is watched for a time that does not depend on what happens."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from refscene.scene.values import Array, Frozen, Name, Vec3

LEAD_S = 0.1
"""How long a launched body is pushed at its speed before it is let go."""
FRAMES = (
    "A free body is tested alone on a level bench, whose surface is that of the body's `surface`. In the bench's "
    "frame, z is up and the bench's top is at zero. The body rests there at its `position` and `orientation`, which "
    "is a quaternion w, x, y, z. A `guided` body is kept from turning by a guide that has no friction. A joint is "
    "tested where it is, in the text's frame, without the robot and the free bodies. Units are SI."
)
METHODS = {
    "drop": "The body is let go at rest, `height` above where it rests.",
    "push": "The body starts at rest, `height` above where it rests. For `duration_s`, the `force` acts on its "
    "`point`. The force is in the bench's frame, and the point in the body's own.",
    "tilt": "The bench tilts steadily about its y axis, which lowers its +x end, until it reaches `angle_deg` after "
    "`watch_s`. The tilt only turns gravity in the bench's frame.",
    "launch": "The guided body is pushed along +x at `speed`, and is let go as it passes its `position` at `lead_s`.",
    "toss": "The body is turned by `yaw_deg` about z, and is let go with its origin at `start`. Its centre of mass "
    "begins with the `velocity`, and is pushed along +x by the `force` throughout. It is kept turning about +y at "
    "`spin` rad/s.",
    "strike": "A steel ball of the `mass` and the `radius` flies level along +x at `speed` from `start`, and strikes "
    "the guided body. The ball hangs from a long thread, and has no friction or restitution of its own.",
    "drive": "The joint starts at rest at zero. Each of `efforts` in turn acts along it for `each_s`, and it is then "
    "let go. An effort is a force on a slide, and a torque about the `axis` of a hinge.",
}
"""The description of each kind of experiment that an agent reads."""


class _Watched(Frozen):
    subject: Name
    """The label of the free body or of the joint."""
    watch_s: float

    def times(self, rate_hz: float) -> Array:
        """Return the times of the samples or the frames, from the start."""
        return np.arange(int(self.watch_s * rate_hz + 1e-9) + 1) / rate_hz


class Drop(_Watched):
    kind: Literal["drop"] = "drop"
    height: float
    guided: bool


class Push(_Watched):
    kind: Literal["push"] = "push"
    force: Vec3
    point: Vec3
    duration_s: float
    height: float
    guided: bool


class Tilt(_Watched):
    kind: Literal["tilt"] = "tilt"
    angle_deg: float
    guided: bool

    def angle_at(self, times: Array | float) -> Array:
        return np.radians(self.angle_deg) * np.asarray(times) / self.watch_s


class Launch(_Watched):
    kind: Literal["launch"] = "launch"
    speed: float
    lead_s: float


class Toss(_Watched):
    kind: Literal["toss"] = "toss"
    yaw_deg: float
    start: Vec3
    velocity: Vec3
    spin: float
    force: float


class Strike(_Watched):
    kind: Literal["strike"] = "strike"
    mass: float
    radius: float
    start: Vec3
    speed: float


class Drive(_Watched):
    kind: Literal["drive"] = "drive"
    efforts: tuple[float, ...]
    each_s: float

    def effort_at(self, times: Array) -> Array:
        return np.append(self.efforts, 0.0)[np.minimum(times / self.each_s + 1e-9, len(self.efforts)).astype(int)]


Experiment = Annotated[Drop | Push | Tilt | Launch | Toss | Strike | Drive, Field(discriminator="kind")]


def is_guided(experiment: Experiment) -> bool:
    """Return whether nothing in an experiment can change how its body turns."""
    return getattr(experiment, "guided", True)
