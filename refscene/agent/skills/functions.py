"""The functions that a skill program may call. A pose is (x, y, z, qw, qx, qy, qz) of the TCP, in the world frame."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from refscene.agent.driver import Driver, Steps
from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import RATE_HZ
from refscene.agent.skills.interpreter import Interpreter
from refscene.agent.skills.program import Program
from refscene.agent.skills.values import PURE, bounded, fault, number, numbers
from refscene.errors import unknown
from refscene.scene.pose import matrix_of, quaternion, transform
from refscene.scene.values import Array

MOST_ACTIONS, MOST_MEMORIES = 60 * RATE_HZ, 32
_STEPS_TO_PLAN = 150
"""How many of the interpreter's steps the planning of one move is charged as."""
_Pose = tuple[float, ...]


def _matrix(pose: Any) -> Array:
    row = np.array(numbers(pose, 7), dtype=float)
    if abs(np.linalg.norm(row[3:]) - 1) > 0.1:
        raise fault("A pose ends with a unit quaternion.")
    return matrix_of(row)


def _row(matrix: Array) -> _Pose:
    return (*matrix[:3, 3].tolist(), *quaternion(matrix).tolist())


def _turn(axes: str, *degrees: float) -> Array:
    from scipy.spatial.transform import Rotation

    return Rotation.from_euler(axes, [number(angle) for angle in degrees], degrees=True).as_matrix()


class Functions:
    """The functions of skill programs, one for each public method. An instance serves one call of a skill."""

    def __init__(
        self, driver: Driver, parameters: Mapping[str, float], memory: dict[str, Any], programs: Mapping[str, Program]
    ) -> None:
        self._driver, self._parameters, self._memory = driver, parameters, memory
        names = (*_METHOD_NAMES, *(TOUCH_NAMES if driver.loads else ()))
        self._interpreter = Interpreter(programs, {name: getattr(self, name) for name in names})
        self._stages: list[str] = []

    def pose(self, point: Any, yaw_deg: float = 0, tilt_deg: float = 0, flipped: bool = False) -> _Pose:
        """Return a hand's pose at `point`, with the fingers down and then tilted towards the heading `yaw_deg`.

        The fingers close across that heading. `flipped` turns the hand by 180° about the way that they point.
        """
        return _row(transform(numbers(point, 3), _turn("ZYZ", yaw_deg, 180 - number(tilt_deg), 0 if flipped else 180)))

    def frame(self, point: Any, yaw_deg: float = 0) -> _Pose:
        """Return an object's pose at `point`, with z up and x along the heading `yaw_deg`."""
        return _row(transform(numbers(point, 3), _turn("ZY", yaw_deg, 0)))

    def shifted(self, pose: Any, offset: Any) -> _Pose:
        """Translate a pose by an offset in the world frame."""
        return _row(transform(numbers(offset, 3)) @ _matrix(pose))

    def backed(self, pose: Any, distance_m: float) -> _Pose:
        """Move a pose backwards, against the way that the fingers point."""
        return _row(_matrix(pose) @ transform((0, 0, -number(distance_m))))

    def pitched(self, pose: Any, angle_deg: float) -> _Pose:
        """Turn a pose about its own y axis, so that 90° turns a level x axis downwards."""
        return _row(_matrix(pose) @ transform(axes=_turn("YZ", angle_deg, 0)))

    def compose(self, first: Any, second: Any) -> _Pose:
        return _row(_matrix(first) @ _matrix(second))

    def inverse(self, pose: Any) -> _Pose:
        return _row(np.linalg.inv(_matrix(pose)))

    def heading(self, pose: Any) -> float:
        """Return the heading of a pose's x axis, in degrees."""
        axes = _matrix(pose)
        return float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0])))

    def tcp(self, arm: str) -> _Pose:
        return _row(self._driver.tcp(self._driver.arm(arm)))

    def opening(self, arm: str) -> float:
        """Return the measured gap between an arm's fingers, in metres."""
        return self._driver.opening_m(self._driver.arm(arm))

    def widest(self) -> float:
        """Return the widest gap that the fingers can open to, in metres."""
        return self._driver.widest_m

    def table(self) -> float:
        """Return the height of the table's top, in metres."""
        return self._driver.cell.surface.height

    def param(self, name: str) -> float:
        """Return one of the harness's parameters."""
        if name not in self._parameters:
            raise fault(unknown("parameter", str(name), self._parameters))
        return self._parameters[name]

    def easiest(self, arm: str, ways: Any) -> Any:
        """Return the least awkward of several lists of poses. If none can be followed, raise the first refusal."""
        efforts, first_refusal = {}, None
        for way in ways:
            self._interpreter.spend(_STEPS_TO_PLAN * len(way))
            poses = list(map(_matrix, way))
            try:
                efforts[way] = self._driver.effort(self._driver.arm(arm), poses)
            except ToolRefusal as refusal:
                first_refusal = first_refusal or refusal
        if not efforts:
            raise first_refusal or fault("easiest needs some ways.")
        return min(efforts, key=efforts.__getitem__)

    def go(self, arm: str, pose: Any, speed: float, tolerance: float = 0.002) -> Steps[float]:
        """Move the TCP straight to a pose at `speed` m/s, and return the remaining error in metres."""
        self._interpreter.spend(_STEPS_TO_PLAN)
        return self._driver.move(self._driver.arm(arm), _matrix(pose), number(speed), number(tolerance))

    def go_home(self, arm: str, tolerance: float = 0.02) -> Steps[float]:
        self._interpreter.spend(_STEPS_TO_PLAN)
        return self._driver.home(self._driver.arm(arm), number(tolerance))

    def fingers(self, arm: str, opening_m: float) -> Steps[float]:
        """Command a gap between the fingers, and return the gap that they stop at."""
        return self._driver.grip(self._driver.arm(arm), number(opening_m))

    def finger_force(self, arm: str, force_n: float) -> Steps[float]:
        """Close the fingers with a force, and return the gap that they stop at."""
        return self._driver.squeeze(self._driver.arm(arm), number(force_n))

    def wrench(self, arm: str) -> tuple[float, ...]:
        """Return the load on the hand along the world's axes: a force in N, and a torque about the TCP in N m."""
        return tuple(self._driver.load(self._driver.arm(arm)).tolist())

    def pause(self, seconds: float) -> Steps[None]:
        return self._driver.wait(number(seconds))

    def stage(self, name: str) -> None:
        """Begin a named stage of the skill, which marks the stage before it as finished."""
        self._stages = [*self._stages[-15:], str(name)[:40]]

    def remember(self, key: Any, value: Any) -> None:
        """Store a value until the episode ends. Storing None forgets the key."""
        name = str(key)[:80]
        if value is None:
            self._memory.pop(name, None)
        elif len(self._memory) >= MOST_MEMORIES and name not in self._memory:
            raise ToolRefusal("state_limit", f"An episode remembers at most {MOST_MEMORIES} values.")
        else:
            self._memory[name] = value

    def recall(self, key: Any) -> Any:
        """Return the value that was remembered under a key, or None."""
        return self._memory.get(str(key)[:80])

    def fail(self, reason: str, detail: str = "") -> None:
        """Stop the skill with a refusal, which the planner is shown."""
        raise ToolRefusal(str(reason)[:40], str(detail))

    def _run(self, skill: str, arguments: Mapping[str, Any]) -> Steps[dict[str, Any]]:
        first_step, running = self._driver.steps, self._interpreter.run(skill, arguments)
        try:
            for value in arguments.values():
                bounded(value)
            while self._driver.steps - first_step < MOST_ACTIONS:
                yield next(running)
            raise ToolRefusal("step_budget", f"The program was stopped after {MOST_ACTIONS} actions.")
        except StopIteration as end:
            return {"ok": True, "finished": self._stages, "value": end.value}
        except ToolRefusal as refusal:
            return refusal.result() | {"finished": self._stages[:-1], "stopped_in": "".join(self._stages[-1:])}


TOUCH_NAMES = ("finger_force", "wrench")
"""The functions that only a harness with `touch` has."""
_METHOD_NAMES = tuple(name for name in vars(Functions) if not name.startswith("_") and name not in TOUCH_NAMES)
NAMES = (*PURE, *_METHOD_NAMES)
run_skill: Callable[[Functions, str, Mapping[str, Any]], Steps[dict[str, Any]]] = Functions._run
"""Run a skill. The result lists the finished stages, which exclude the one in which something was refused."""
