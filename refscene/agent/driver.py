"""The motion primitives. Every command leaves through `Driver.send`, and so passes the safety layer."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from refscene.agent.detours import Detours
from refscene.agent.paths import line, timed
from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import RATE_HZ, Guard
from refscene.agent.workcell import Workcell
from refscene.episodes.simulation.grippers import most_grip_force
from refscene.errors import unknown
from refscene.scene.distance import Obstacle
from refscene.scene.pose import transform
from refscene.scene.values import Array

Result = TypeVar("Result")
Steps = Generator[Collection[str], None, Result]
"""A generator in which each yield lets one step of simulation time pass, and names the cameras to render then."""
SPEEDS_M_S = (0.01, 1.0)
"""The lowest and the highest speed that a move may ask for."""
_MOST_WAIT_S = 5.0
_SETTLE_STEPS = 2 * RATE_HZ
_STILL_M = 1e-4
"""A hand that gets less than this much nearer its goal in one step has stopped."""
_STALLED_M = 0.012
_HAND_M = 0.1
"""An error in the hand's orientation counts as the displacement of a point this far from the TCP."""
_GRIP_STEPS = RATE_HZ
_NEAR_LIMIT_RAD = 0.3
_CROWDING_RAD_PER_M = 500
"""A way that puts the hand 1 cm into an object counts as 5 rad longer."""


class Driver:
    """The arms' commanded and measured state, and the primitives that move them."""

    def __init__(self, cell: Workcell, joints: Mapping[str, Array], grippers: Mapping[str, float]) -> None:
        self.cell, self.robot, self.guard = cell, cell.robot, Guard(cell)
        self.joints, self.grippers = dict(joints), dict(grippers)
        """The commands in force. A gripper's command stays as it was last given, whatever stops its fingers."""
        self.measured: dict[str, Array] = {}
        """Each arm's measured joint positions, followed by those of its fingers."""
        self.loads: dict[str, Array] = {}
        """Each wrist's wrench in its hand's frame, and then its grip force. It is empty without a sense of touch."""
        self.forces: dict[str, float] = {}
        """The force of each gripper that was last commanded by force."""
        self.steps = 0
        self.latency_s = 0.0
        """How long a command may take to show in the measurements. A primitive waits for that before it judges."""
        self.objects: Sequence[Obstacle] = ()
        """The obstacles that a move goes round, if it is faster than `contact_speed_m_s`."""
        self.contact_speed_m_s = 0.0
        """A move at this speed or less is meant to touch something, and goes straight whatever is in its way."""
        self._bases = {name: arm.base.matrix() for name, arm in cell.arms.items()}
        self._to_base = {name: np.linalg.inv(base) for name, base in self._bases.items()}
        self._arm_joints = len(self.robot.arm)
        self.widest_m = float(sum(finger.limits[1] for finger in self.robot.fingers))

    def arm(self, name: Any) -> str:
        """Return `name` if it is an arm's name, and refuse the call otherwise."""
        if not isinstance(name, str) or name not in self.joints:
            raise ToolRefusal("unknown_arm", unknown("arm", str(name)[:40], self.joints))
        return name

    def angles(self, arm: str) -> Array:
        """Return an arm's measured joint angles in radians, without its fingers."""
        return self.measured[arm][: self._arm_joints]

    def opening_m(self, arm: str) -> float:
        """Return the measured gap between an arm's fingers."""
        return float(self.measured[arm][self._arm_joints :].sum())

    def tcp(self, arm: str, joints: Array | None = None) -> Array:
        """Return the 4×4 pose of the tool centre point (TCP) in the world frame, as measured or at `joints`."""
        return self._bases[arm] @ self.robot.tcp_pose(self.angles(arm) if joints is None else joints)

    def send(
        self, joints: Mapping[str, Array], grippers: Mapping[str, float], cameras: Collection[str] = ()
    ) -> Steps[None]:
        """Command one step. If the safety layer refuses it, no part of it is commanded and no time passes."""
        commanded = dict(self.joints)
        for arm, row in joints.items():
            self.guard.require(arm, row[None], commanded)
            commanded[arm] = row
        for arm, fraction in grippers.items():
            if not 0 <= fraction <= 1:
                raise ToolRefusal(
                    "gripper_range",
                    f"{arm} opens from 0 to {self.widest_m:g} m.",
                    max(-fraction, fraction - 1) * self.widest_m,
                    "m",
                )
        self.joints, self.grippers, self.steps = commanded, self.grippers | dict(grippers), self.steps + 1
        self.forces = {arm: force for arm, force in self.forces.items() if arm not in grippers}
        yield cameras

    def hold(self, cameras: Collection[str] = ()) -> Steps[None]:
        """Keep the commands in force for one step, and have `cameras` rendered after it."""
        yield from self.send({}, {}, cameras)

    def wait(self, seconds: float) -> Steps[None]:
        if not 0 <= seconds <= _MOST_WAIT_S:
            raise ToolRefusal("bad_argument", f"A wait takes from 0 to {_MOST_WAIT_S:g} s.")
        for _ in range(round(seconds * RATE_HZ)):
            yield from self.hold()

    def move(self, arm: str, goal: Array, speed_m_s: float, tolerance_m: float) -> Steps[float]:
        """Move the TCP in a straight line to a 4×4 pose in the world frame, and return the remaining error in metres.

        The whole path is checked before the first step. A move that is faster than `contact_speed_m_s` leaves the line
        where one of the `objects` is in its way.
        """
        if not SPEEDS_M_S[0] <= speed_m_s <= SPEEDS_M_S[1]:
            raise ToolRefusal("bad_argument", "A speed is from {:g} to {:g} m/s.".format(*SPEEDS_M_S))

        def straight(start: Array) -> Array:
            return timed(self.robot, self._line(arm, start, goal), speed_m_s)

        is_free = speed_m_s > self.contact_speed_m_s
        rows = self._way(arm, straight, speed_m_s) if is_free else straight(self.joints[arm])
        return (yield from self._follow(arm, rows, tolerance_m))

    def home(self, arm: str, tolerance_m: float, share: float = 1.0) -> Steps[float]:
        """Move an arm home in joint space at a share of top speed, and return the TCP's remaining error in metres."""

        def straight(start: Array) -> Array:
            return timed(self.robot, np.linspace(start, self.cell.arms[arm].home, 8), SPEEDS_M_S[1], share)

        return (yield from self._follow(arm, self._way(arm, straight, share * SPEEDS_M_S[1]), tolerance_m))

    def _line(self, arm: str, start: Array, goal: Array) -> Array:
        return line(self.robot, start, self._to_base[arm] @ goal, self.cell.arms[arm].home)

    def _way(self, arm: str, straight: Callable[[Array], Array], speed_m_s: float) -> Array:
        """Return the rows that `straight` gives from here, or those of a detour if an object is in their way."""
        start = self.joints[arm]
        rows = np.vstack([start, straight(start)])
        if not self.objects:
            return rows[1:]

        def shifted_by(offset: Array) -> Array:
            way = start[None]
            for end in rows[[0, -1]]:
                knots = self._line(arm, way[-1], transform(offset) @ self.tcp(arm, end))
                way = np.vstack([way, timed(self.robot, knots, speed_m_s)])
            way = np.vstack([way[1:], straight(way[-1])])
            self.guard.require(arm, way, self.joints)
            return way

        return Detours(self.guard, arm, self.objects).way(rows, shifted_by)

    def _follow(self, arm: str, rows: Array, tolerance_m: float) -> Steps[float]:
        """Command the rows one a step, wait for the arm to settle, and return the remaining error in metres."""
        self.guard.require(arm, rows, self.joints)
        for row in rows:
            yield from self.send({arm: row}, {})
        yield from self.wait(self.latency_s)
        goal, earlier = self.tcp(arm, rows[-1]), np.inf
        for _ in range(_SETTLE_STEPS):
            error = float(np.linalg.norm((goal - self.tcp(arm))[:3] * (_HAND_M, _HAND_M, _HAND_M, 1), axis=0).max())
            if error < tolerance_m or earlier - error < _STILL_M:
                break
            earlier = error
            yield from self.hold()
        if error > max(tolerance_m, _STALLED_M):
            raise ToolRefusal("stalled", f"Something holds {arm} back from where it was sent.", error, "m")
        return error

    def grip(self, arm: str, opening_m: float) -> Steps[float]:
        """Command a gap between the fingers, wait until they stop, and return the gap that they stop at."""
        earlier = self.opening_m(arm)
        yield from self.send({}, {arm: opening_m / self.widest_m})
        yield from self.wait(self.latency_s)
        for _ in range(_GRIP_STEPS):
            current = self.opening_m(arm)
            if abs(earlier - current) < 5 * _STILL_M:
                break
            earlier = current
            yield from self.hold()
        return self.opening_m(arm)

    def squeeze(self, arm: str, force: float) -> Steps[float]:
        """Close the fingers with a force, wait until they press with it, and return the gap that they stop at."""
        if not 0 < force <= (most := most_grip_force(self.robot)):
            raise ToolRefusal("gripper_range", f"{arm} grips with up to {most:g} N.", max(-force, force - most), "N")
        self.grippers[arm], self.forces[arm] = 0.0, force
        for _ in range(round(_MOST_WAIT_S * RATE_HZ)):
            yield from self.hold()
            if abs(self.loads[arm][-1] - force) < 0.2 * force or self.opening_m(arm) < 5 * _STILL_M:
                break
        return self.opening_m(arm)

    def load(self, arm: str) -> Array:
        """Return a wrist's force and then its torque about the TCP, along the world's axes."""
        return (self.loads[arm][:6].reshape(2, 3) @ self.tcp(arm)[:3, :3].T).ravel()

    def effort(self, arm: str, poses: Sequence[Array]) -> float:
        """Rate how awkward it would be to pass through some TCP poses from here. Nothing moves.

        The rating adds the joints' travel, the final distance from home, and penalties for coming near a joint limit
        and for reaching into `objects`.
        """
        start, total = self.joints[arm], 0.0
        for pose in poses:
            knots = self._line(arm, start, pose)
            self.guard.require_clear(arm, knots, self.joints)
            room = np.minimum(knots - self.robot.lower, self.robot.upper - knots).min()
            total += np.abs(np.diff(knots, axis=0)).sum() + 10 * max(0.0, _NEAR_LIMIT_RAD - room)
            start = knots[-1]
            if self.objects:
                total += _CROWDING_RAD_PER_M * Detours(self.guard, arm, self.objects).crowding_m(start, pose[:3, 3])
        return float(total + np.abs(start - self.cell.arms[arm].home).sum())
