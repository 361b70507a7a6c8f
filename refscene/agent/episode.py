"""One episode of the agent: ask the planner for a call, carry the call out, and show the planner its result."""

import math
from collections import Counter
from typing import Any

import numpy as np

from refscene.agent import vision
from refscene.agent.camera_feed import CameraFeed
from refscene.agent.delegation import Delegation
from refscene.agent.detours import columns
from refscene.agent.driver import Driver, Steps
from refscene.agent.harness import Harness
from refscene.agent.paths import reach_down
from refscene.agent.planner import Call, Malformed, Planner, Situation, Turn
from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import RATE_HZ, require_axis
from refscene.agent.skills.functions import Functions, run_skill
from refscene.agent.tools import MOST_DELEGATED, QUERIES, TOOLS, arguments_of, describe, parse
from refscene.agent.vision import Picture
from refscene.episodes.policies.openpi_client import Client
from refscene.episodes.stereotype import model_of
from refscene.errors import unknown
from refscene.scene.pose import matrix_of, quaternion

MOST_CALLS, ACTIONS_PER_CALL = 60, 10
_VERIFY_S, _ARRIVED_M = 1.5, 0.002
Outcome = dict[str, Any]


def call_budget(actions: int | None) -> int:
    """Return how many calls the planner may make in an episode of `actions` actions, or of no limit (None)."""
    return min(MOST_CALLS, math.ceil(actions / ACTIONS_PER_CALL)) if actions else MOST_CALLS


class Episode:
    """The agent's state during one episode. Each built-in tool is carried out by the method `_<tool>`."""

    def __init__(
        self, harness: Harness, driver: Driver, client: Client | None, instruction: str, actions: int | None
    ) -> None:
        self.harness, self.driver, self.feed = harness, driver, CameraFeed(harness, driver)
        self.planner: Planner | None = model_of(harness.planner)(harness.planner) if harness.planner else None
        self.events: list[dict[str, Any]] = []
        self._instruction, self._actions, self._counts = instruction, actions, Counter[str](calls=0)
        self._models: dict[str, Any] = {
            name: TOOLS.get(name) or arguments_of(harness.programs[name].skill) for name in harness.tools
        }
        self._turns, self._recalled, self._memory = list[Turn](), list[Picture](), dict[str, Any]()
        if harness.remote and client:
            self.delegation = Delegation(harness.remote, client, driver, self.feed, self._counts)

    @property
    def usage(self) -> dict[str, float]:
        """The totals so far: the planner's tokens and cost, and the counts of calls, queries and refusals."""
        return {**(self.planner.usage if self.planner else {}), **self._counts}

    def run(self) -> Steps[tuple[str, str] | None]:
        """Play the episode. Return an end reason and a detail if the agent gives up, or None after its last `done`."""
        if not self.planner:
            yield from self._run_remote_alone()
        assert self.planner
        counts, repair = self._counts, None
        while counts["calls"] < call_budget(self._actions):
            situation = yield from self._situation(repair)
            counts.update(calls=1, repairs=1 if repair else 0)
            try:
                call = self.planner.decide(situation)
                if call.tool not in self._models:
                    raise Malformed(unknown("tool", str(call.tool)[:60], self._models))
                arguments = parse(call.tool, self._models[call.tool], call.arguments)
            except Malformed as error:
                self.events.append({"event": "malformed", "detail": str(error)[:1000]})
                if repair:
                    return "invalid_reply", f"A reply was malformed, and so was its repair: {error}"
                repair = str(error)[:1000]
                continue
            repair, note = None, str(call.note)[:1000]
            self.events.append({"event": "call", "tool": call.tool, "arguments": arguments, "note": note})
            result = yield from self._carry_out(call.tool, arguments)
            self._log(call.tool, result)
            self._turns.append(Turn(situation.state["time_s"], Call(call.tool, arguments, note), result))
            if counts["done_claims"] >= self.harness.done_claims:
                return None
        return "call_limit", f"Its {counts['calls']} calls are spent."

    def _run_remote_alone(self) -> Steps[None]:
        """Let the remote policy work on the task's instruction until the benchmark ends the episode."""
        while True:
            result = yield from self.delegation.run(self._instruction, MOST_DELEGATED)
            if not result["ok"]:
                self._log("delegate", result)
                yield from self.driver.hold(self.feed.cameras)

    def _log(self, tool: str, result: Outcome) -> None:
        self._counts["refusals"] += not result["ok"]
        self.events.append({"event": "result", "tool": tool, **result})

    def _situation(self, repair: str | None) -> Steps[Situation]:
        """Gather all that the planner is shown for its next decision."""
        harness, driver, counts = self.harness, self.driver, self._counts
        current = yield from self.feed.look(self.feed.cameras if harness.planner and harness.planner.sees else ())
        pictures = [*self.feed.shown(), *self._recalled, *current]
        arms = {}
        for name, placement in driver.cell.arms.items():
            tcp = driver.tcp(name)
            arms[name] = {
                "base": list(placement.base.position),
                "joints": _rounded(driver.angles(name)),
                "position": _rounded(tcp[:3, 3]),
                "quaternion": _rounded(quaternion(tcp)),
                "axis": _rounded(tcp[:3, 2]),
                "opening_m": _rounded(driver.opening_m(name)),
                "commanded_opening_m": _rounded(driver.grippers[name] * driver.widest_m),
            }
            if driver.robot.spec.home:
                arms[name]["reach_m"] = reach_down(driver.robot)
            if harness.touch:
                force, torque = _rounded(driver.load(name).reshape(2, 3))
                arms[name] |= {"force_n": force, "torque_nm": torque, "grip_n": _rounded(driver.loads[name][-1])}
        state = {
            "time_s": driver.steps / RATE_HZ,
            "actions_left": self._actions and self._actions - driver.steps,
            "calls_left": call_budget(self._actions) - counts["calls"],
            "queries_left": harness.query_budget - counts["queries"],
            "table": driver.cell.surface.model_dump(mode="json"),
            "arms": arms,
            "cameras": {
                picture.camera: {
                    "intrinsics": _rounded(picture.intrinsics),
                    "world_to_camera": _rounded(picture.world_to_camera),
                }
                for picture in current
            },
        }
        tools = [describe(name, model) for name, model in self._models.items()]
        # The planner's pictures have no depth, which only `detect_objects` may read.
        shown = [
            Picture(picture.camera, picture.time_s, picture.rgb, picture.intrinsics, picture.world_to_camera)
            for picture in pictures
        ]
        return Situation(
            harness.prompt, self._instruction, tools, state, shown, self._turns[-harness.turns_shown :], repair
        )

    def _carry_out(self, tool: str, arguments: dict[str, Any]) -> Steps[Outcome]:
        harness, self._recalled = self.harness, []
        if tool in harness.skills:
            functions = Functions(self.driver, harness.parameters, self._memory, harness.programs)
            return (yield from run_skill(functions, tool, arguments))
        try:
            if tool in QUERIES:
                if self._counts["queries"] >= harness.query_budget:
                    raise ToolRefusal("query_budget", f"All {harness.query_budget} queries are spent.")
                self._counts["queries"] += 1
            return {"ok": True, **(yield from getattr(self, f"_{tool}")(**arguments))}
        except ToolRefusal as refusal:
            return refusal.result()

    def _inspect_history(self, time_s: float) -> Steps[Outcome]:
        yield from ()  # takes no step, but must be a generator like the other tools
        if not self.feed.history:
            raise ToolRefusal("no_history", "No pictures have been kept.")
        self._recalled = min(self.feed.history, key=lambda pictures: abs(pictures[0].time_s - time_s))
        return {
            "time_s": _rounded(self._recalled[0].time_s),
            "kept": [_rounded(pictures[0].time_s) for pictures in self.feed.history],
        }

    def _pixel_ray(self, camera: str, pixel: Any, height_m: float | None) -> Steps[Outcome]:
        (picture,) = yield from self.feed.look([camera])
        origin, direction = picture.ray(pixel)
        ray = {"origin": _rounded(origin), "direction": _rounded(direction / np.linalg.norm(direction))}
        try:
            plane = self.driver.cell.surface.height if height_m is None else height_m
            return ray | {"point": _rounded(vision.on_plane(origin, direction, plane))}
        except ToolRefusal:
            return ray | {"point": None}

    def _triangulate(
        self, first_camera: str, first_pixel: Any, second_camera: str, second_pixel: Any
    ) -> Steps[Outcome]:
        first, second = yield from self.feed.look([first_camera, second_camera])
        point, miss_m = vision.triangulate(first.ray(first_pixel), second.ray(second_pixel))
        return {"point": _rounded(point), "miss_m": _rounded(miss_m)}

    def _project(self, camera: str, point: Any) -> Steps[Outcome]:
        (picture,) = yield from self.feed.look([camera])
        return {"pixel": picture.project(point).round(1).tolist()}

    def _detect_objects(self, camera: str | None) -> Steps[Outcome]:
        (picture,) = yield from self.feed.look([camera or self.feed.cameras[0]])
        things = vision.detect(picture, surface := self.driver.cell.surface)
        if self.harness.detours:
            self.driver.objects = columns(things, surface.height)
            self.driver.contact_speed_m_s = self.harness.parameters.get("contact_speed_m_s", 0.0)
        return {"objects": things}

    def _move_to(self, arm: str, position: Any, quaternion: Any, axis: Any, speed_m_s: float) -> Steps[Outcome]:
        if abs((length := float(np.linalg.norm(quaternion))) - 1) > 0.1:
            raise ToolRefusal("bad_argument", "The quaternion's length must be 1.", abs(length - 1))
        require_axis(goal := matrix_of(np.array([*position, *quaternion])), axis)
        return {"error_m": _rounded((yield from self.driver.move(self.driver.arm(arm), goal, speed_m_s, _ARRIVED_M)))}

    def _grip(self, arm: str, opening_m: float) -> Steps[Outcome]:
        return {"opening_m": _rounded((yield from self.driver.grip(self.driver.arm(arm), opening_m)))}

    def _wait(self, seconds: float) -> Steps[Outcome]:
        yield from self.driver.wait(seconds)
        return {}

    def _delegate(self, instruction: str, actions: int, hold_arm: str | None) -> Steps[Outcome]:
        return self.delegation.run(instruction, actions, hold_arm)

    def _done(self) -> Steps[Outcome]:
        self._counts["done_claims"] += 1
        if self._counts["done_claims"] < self.harness.done_claims:
            yield from self.driver.wait(_VERIFY_S)
        return {"confirmed": False}


def _rounded(values: Any) -> Any:
    """Round to four decimals, as plain Python numbers. Adding 0.0 turns −0.0 into 0.0."""
    return (np.round(values, 4) + 0.0).tolist()
