"""A planner that needs no model. It reads six kinds of instruction, and looks again after each object it moves."""

import math
import re
from collections import Counter
from collections.abc import Callable, Generator
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from refscene.agent.planner import Call, Planner, PlannerConfig, Situation
from refscene.agent.vision import HUES_DEG
from refscene.episodes.stereotype import register_config, register_model
from refscene.errors import ConfigError

Thing = dict[str, Any]
"""An object as `detect_objects` reports it."""
Script = Generator[Call, dict[str, Any], Any]
"""A generator that yields tool calls, and is sent the result of each."""
Goal = tuple[Thing, list[float], float | None]
"""A cube, the position where its centre belongs, and its heading there in degrees."""
_SLOT_M, _PLACED_M, _SQUARE_DEG = 0.085, 0.01, 6.0
_REACH_M, _FREE_M, _ASIDE_M = 0.76, 0.11, 0.2
_RELAYS = [(x, y) for x in (0.45, 0.38, 0.52) for y in (0.0, 0.08, -0.08)]
"""The places where one arm may leave a cube for the other, from the point midway between the arms' bases."""
_RELAY_OF_REACH = 0.62
"""A short arm brings the places of a handover nearer, so that the first is this share of its reach ahead."""
_SAGGED_M = 0.004
"""How far above the table a full holder is put down. It hangs askew, and would tip if pressed onto its corner."""
_PEN_ASPECT = 2.5
"""An object that is more than this many times as long as it is wide may be a pen."""
_LANES = ((-0.2, 0.05), (0.2, 0.05), (-0.2, 0.24), (0.2, 0.24))
"""Each pen's lane, across the holder and towards its far side, in holder widths. Pens in one lane would wedge."""
_PEN_TILT_DEG, _PEN_GRIP_M, _HOLDER_TILT_DEG = 32.0, 0.0155, 60.0


@register_config("rules")
class RulesConfig(PlannerConfig):
    """The config of `planner=rules`, which follows the built-in two-arm tasks' instructions without a model.

    The planner detects objects, acts with skills, and looks again. It reads no pictures and never delegates.

    Examples:
        >>> from refscene.agent import RulesConfig
        >>> RulesConfig(attempts=1).identity()
        {'stereotype': 'rules', 'attempts': 1, 'regrasps': False}
    """

    attempts: Annotated[int, Field(strict=True, ge=1, le=10)] = 3
    """The most attempts that the planner makes at each object."""
    regrasps: bool = False
    """Whether the planner lets go of each cube once and takes it again, which does no harm."""

    sees = delegates = False
    needs = ("detect_objects", "grasp", "lift", "place", "present", "insert", "home")


@register_model("rules")
class RulesPlanner(Planner):
    """A planner that picks a script by the instruction's wording, and returns the script's calls one by one."""

    config: RulesConfig
    _script: Script | None = None

    def decide(self, situation: Situation) -> Call:
        self._state = situation.state
        try:
            if self._script:
                return self._script.send(situation.turns[-1].result)
            self._table, self._tried = self._state["table"]["height"], Counter[str]()
            self._can_weigh = any(tool["name"] == "weigh" for tool in situation.tools)
            self._reach_m = min(_REACH_M, *(arm.get("reach_m", _REACH_M) for arm in self._state["arms"].values()))
            self._seen: dict[str, Thing] = {}
            self._script = self._script_for(situation.instruction)
            return next(self._script)
        except StopIteration:
            return Call("done")

    def _script_for(self, instruction: str) -> Script:
        colors = re.findall(rf"\b(?:{'|'.join(HUES_DEG)})\b", instruction)
        given = {name: float(value) for name, value in re.findall(r"\b([xy]) = (-?\d+(?:\.\d+)?) m", instruction)}
        room = {axis: float(size) / 100 for size, axis in re.findall(r"\b(\d+(?:\.\d+)?) cm along ([xy])", instruction)}
        height = re.search(r"lift it (\d+) cm", instruction)
        if instruction.startswith("Pick up") and colors and height:
            return self._pick(colors[0], int(height[1]) / 100)
        if instruction.startswith("Stack") and len(colors) > 1:
            return self._arrange(lambda: self._stacked(colors))
        if instruction.startswith("Line up") and "x" in given:
            return self._arrange(lambda: self._in_a_row([given["x"], given.get("y", 0.0)], room, 0.0))
        if instruction.startswith("Put all") and len(given) == 2:
            return self._arrange(lambda: self._in_a_row([given["x"], given["y"]], room, None))
        if instruction.startswith("Hold the") and colors:
            return self._pens(colors[0])
        if instruction.startswith("Put the heaviest") and len(colors) == 2:
            if not self._can_weigh:
                raise ConfigError("The rule-based planner needs the skill weigh for this task. Use harness=touch.")
            return self._heaviest(*colors)
        raise ConfigError(f"The rule-based planner does not know the instruction {instruction!r}. Use a model.")

    def _look(self) -> Script:
        """Detect the objects, and return whether that worked. A hidden one is taken to be where it was last seen."""
        result = yield Call("detect_objects")
        for thing in sorted(result.get("objects", ()), key=lambda thing: thing["length_m"] * thing["width_m"]):
            self._seen[thing["color"]] = thing
        return result["ok"]

    def _distance(self, arm: str, *points: list[float]) -> float:
        return max(math.dist(self._state["arms"][arm]["base"][:2], point[:2]) for point in points)

    def _from_the_middle(self, x: float, y: float) -> list[float]:
        """Return the world's x and y of a point that is given from midway between the arms' bases."""
        bases = [arm["base"] for arm in self._state["arms"].values()]
        return [offset + fmean(base[axis] for base in bases) for axis, offset in enumerate((x, y))]

    def _side_of(self, arm: str) -> float:
        """Return 1 for an arm that stands towards +y of the other, and -1 for the other."""
        return math.copysign(1, self._state["arms"][arm]["base"][1] - self._from_the_middle(0, 0)[1])

    def _nearest_arm(self, *points: list[float]) -> str:
        return min(self._state["arms"], key=lambda arm: self._distance(arm, *points))

    def _take(self, arm: str, cube: Thing, height_m: float) -> Script:
        """Grasp a cube and lift it by `height_m`. Return whether that worked."""
        self._tried[cube["color"]] += 1
        edge = self._edge(cube)
        center = [*cube["top"][:2], max(cube["top"][2] - edge / 2, self._table + edge / 2)]
        grasp = {"arm": arm, "position": center, "yaw_deg": cube["yaw_deg"], "width_m": edge, "square": True}
        note = f"attempt {self._tried[cube['color']]} at the {cube['color']} cube"
        for _ in range(2 if self.config.regrasps else 1):
            if not (yield from self._with_room(Call("grasp", grasp, note))):
                return False
        return (yield from self._with_room(Call("lift", {"arm": arm, "height_m": height_m})))

    def _with_room(self, call: Call) -> Script:
        """Make a call, and return whether it worked. If the idle arm is in the way, move it outwards and try again."""
        result = yield call
        if result.get("reason") != "arm_clearance":
            return result["ok"]
        name, idle = next((arm, state) for arm, state in self._state["arms"].items() if arm != call.arguments["arm"])
        (x, _, z), y = idle["position"], idle["base"][1]
        aside = {"arm": name, "position": [x, y + self._side_of(name) * _ASIDE_M, z]}
        yield Call("move_to", aside | {key: idle[key] for key in ("quaternion", "axis")}, "make room")
        return (yield call)["ok"]

    def _edge(self, cube: Thing) -> float:
        """Estimate a cube's edge length. For a cube on the table, its height is the best measure."""
        height = cube["top"][2] - self._table
        return height if height < 1.4 * cube["length_m"] else cube["length_m"]

    def _leave(self, arm: str, failed: bool) -> Script:
        if failed:
            yield Call("grip", {"arm": arm, "opening_m": 0.07}, "that failed, so let go and look again")
        yield Call("home", {"arm": arm})

    def _pick(self, color: str, height_m: float) -> Script:
        while self._tried[color] < self.config.attempts and (yield from self._look()) and color in self._seen:
            arm = self._nearest_arm(self._seen[color]["top"])
            if (yield from self._take(arm, self._seen[color], height_m + 0.04)):
                yield Call("wait", {"seconds": 1.0})
                if (yield Call("lift", {"arm": arm, "height_m": 0.0}))["ok"]:
                    return
            yield from self._leave(arm, failed=True)

    def _heaviest(self, color: str, target_color: str) -> Script:
        """Weigh each box of one colour where it stands, and carry the heaviest to the object of the other colour."""
        things, masses = (yield Call("detect_objects")).get("objects", []), []
        boxes, targets = ([thing for thing in things if thing["color"] == each] for each in (color, target_color))
        if not (boxes and targets):
            return
        arm = self._nearest_arm(boxes[0]["top"])
        for box in boxes:
            if not ((yield from self._take(arm, box, 0.04)) and (weighed := (yield Call("weigh", {"arm": arm})))["ok"]):
                return
            masses.append(weighed["value"][0])
            yield Call("place", {"arm": arm, "position": [*box["top"][:2], self._table + self._edge(box) / 2]})
        box, (x, y, z) = boxes[masses.index(max(masses))], targets[0]["top"]
        if (yield from self._take(arm, box, 0.1)):
            yield Call("place", {"arm": arm, "position": [x, y, z + self._edge(box) / 2]}, "this one is the heaviest")

    def _arrange(self, goals: Callable[[], list[Goal]]) -> Script:
        """Move cubes one at a time, until `goals` lists none that is out of place and has attempts left."""
        while (yield from self._look()):
            remaining = [goal for goal in goals() if self._tried[goal[0]["color"]] < self.config.attempts]
            if not remaining:
                return
            cube, center, yaw_deg = remaining[0]
            arm = self._nearest_arm(cube["top"], center)
            relayed = self._distance(arm, cube["top"], center) > self._reach_m
            if relayed:
                arm, center = self._nearest_arm(cube["top"]), self._between_the_arms(cube)
            rise = max(center[2] - cube["top"][2], 0) + 0.09
            placed = yield from self._take(arm, cube, rise)
            if placed:
                place = {"arm": arm, "position": center, "yaw_deg": yaw_deg, "square": True}
                placed = yield from self._with_room(Call("place", place))
            if relayed and placed:  # a handover by way of the table spends no attempt
                self._tried[cube["color"]] -= 1
            yield from self._leave(arm, failed=not placed)

    def _between_the_arms(self, cube: Thing) -> list[float]:
        """Choose a free place on the table from which the other arm can take the cube."""
        others = [thing["top"][:2] for thing in self._seen.values() if thing is not cube]
        nearer = max(0.0, _RELAYS[0][0] - _RELAY_OF_REACH * self._reach_m)
        relays = [self._from_the_middle(x - nearer, y) for x, y in _RELAYS]
        relays.sort(key=lambda place: any(self._distance(arm, place) > self._reach_m for arm in self._state["arms"]))
        free = max(relays, key=lambda place: min([_FREE_M, *(math.dist(place, other) for other in others)]))
        return [*free, self._table + self._edge(cube) / 2]

    def _stacked(self, colors: list[str]) -> list[Goal]:
        """Return the goal of the lowest cube that is out of place in the stack, if there is one.

        A cube under another shows no top, so its place is judged by the cube above it.
        """
        if not self._seen.keys() >= set(colors):
            return []
        self._edges = edges = getattr(self, "_edges", None) or {c: self._edge(self._seen[c]) for c in colors}
        level = {color: self._table + sum(edges[c] for c in colors[: index + 1]) for index, color in enumerate(colors)}
        built = max((i for i, c in enumerate(colors) if abs(self._seen[c]["top"][2] - level[c]) < _PLACED_M), default=0)
        if built == len(colors) - 1:
            return []
        below, color = self._seen[colors[built]], colors[built + 1]
        return [(self._seen[color], [*below["top"][:2], level[color] - edges[color] / 2], below["yaw_deg"])]

    def _in_a_row(self, middle: list[float], room: dict[str, float], yaw_deg: float | None) -> list[Goal]:
        """Return the goals of the cubes that are out of the row. Each keeps its first slot, so no two paths cross.

        `room` is the mark's size along `x` and `y`, where the instruction gives it. The row lies along the longer.
        """
        along = 0 if room.get("x", 0.0) > room.get("y", math.inf) else 1
        slot = min(_SLOT_M, max(room.values(), default=math.inf) / 2 - _PLACED_M)
        first = sorted(self._seen, key=lambda color: self._seen[color]["top"][along])
        self._order: list[str] = getattr(self, "_order", None) or first
        goals: list[Goal] = []
        for index, color in enumerate(self._order):
            cube = self._seen[color]
            center = [*middle, self._table + self._edge(cube) / 2]
            center[along] += slot * (index - (len(self._order) - 1) / 2)
            askew = yaw_deg is not None and abs((cube["yaw_deg"] - yaw_deg + 45) % 90 - 45) > _SQUARE_DEG
            if askew or math.dist(cube["top"][:2], center[:2]) > _PLACED_M * (1 if yaw_deg is not None or room else 2):
                goals.append((cube, center, yaw_deg or 0.0))
        return goals

    def _pens(self, color: str) -> Script:
        """Hold up the holder of this colour with one arm, insert the pens with the other, and put the holder back."""
        while True:
            if self._tried[color] == self.config.attempts or not (yield from self._look()) or color not in self._seen:
                return
            self._tried[color] += 1
            holder = self._seen.pop(color)
            holding, height = self._nearest_arm(holder["top"]), holder["top"][2] - self._table
            side = self._side_of(holding)
            center, yaw_deg = (
                [*holder["top"][:2], self._table + height / 2],
                _nearest_heading(holder["yaw_deg"], 90, -45 * side),
            )
            grasp = {"arm": holding, "position": center, "yaw_deg": yaw_deg, "width_m": holder["width_m"]}
            grasp |= {"tilt_deg": _HOLDER_TILT_DEG, "along_m": -0.008, "above_m": height / 2 - 0.026}
            between = [*self._from_the_middle(0.5, 0.06 * side), center[2] + 0.05]
            show = {"arm": holding, "position": between, "yaw_deg": -80 * side}
            if (
                (yield Call("grasp", grasp, "take the holder"))["ok"]
                and (yield Call("lift", {"arm": holding, "height_m": 0.06}))["ok"]
                and (shown := (yield Call("present", show)))["ok"]
            ):
                break
            yield from self._leave(holding, failed=True)
        x, y, z = shown["value"]
        arm = next(name for name in self._state["arms"] if name != holding)
        width = holder["width_m"]
        mouths = [[x + across * width, y + side * far * width, z + height / 2] for across, far in _LANES]
        yield from self._insert_all(arm, side, mouths)
        above = [*center[:2], center[2] + _SAGGED_M]
        yield Call("place", {"arm": holding, "position": above, "yaw_deg": yaw_deg}, "put the holder back")
        yield Call("home", {"arm": holding})

    def _insert_all(self, arm: str, side: float, mouths: list[list[float]]) -> Script:
        count = 0
        while True:
            self._seen.clear()
            if not (yield from self._look()):
                return
            lying = (
                thing
                for thing in self._seen.values()
                if thing["top"][2] < self._table + 0.035 and thing["length_m"] > _PEN_ASPECT * thing["width_m"]
            )
            if not (pens := [pen for pen in lying if self._tried[pen["color"]] < self.config.attempts]):
                return
            pen = min(pens, key=lambda pen: (self._tried[pen["color"]], pen["top"][0]))
            self._tried[pen["color"]] += 1
            thickness = pen["top"][2] - self._table
            grasp = {
                "arm": arm,
                "position": [*pen["top"][:2], self._table + thickness / 2],
                "yaw_deg": _nearest_heading(pen["yaw_deg"], 180, -90 * side),
                "width_m": thickness,
                "tilt_deg": _PEN_TILT_DEG,
                "along_m": -0.018,
                "flipped": side > 0,  # the other way round, the wrist could not stand the pen up
                "above_m": _PEN_GRIP_M - thickness / 2,
            }
            mouth = mouths[count % len(mouths)]
            insert = {"arm": arm, "mouth": mouth, "length_m": pen["length_m"], "yaw_deg": 85 * side, "lean_deg": 13.0}
            inserted = (
                (yield Call("grasp", grasp, f"take the {pen['color']} pen"))["ok"]
                and (yield Call("lift", {"arm": arm, "height_m": 0.14}))["ok"]
                and (yield Call("insert", insert))["ok"]
            )
            if inserted:
                count += 1
            yield from self._leave(arm, failed=not inserted)


def _nearest_heading(yaw_deg: float, period_deg: float, wanted_deg: float) -> float:
    """Return the heading nearest to `wanted_deg` at which a shape that repeats every `period_deg` looks the same."""
    return wanted_deg + (yaw_deg - wanted_deg + period_deg / 2) % period_deg - period_deg / 2
