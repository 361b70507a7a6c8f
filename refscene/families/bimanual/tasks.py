"""The instruction, the goal and the timeout of each task."""

from refscene.episodes.tasks.goals import GoalConfig
from refscene.families.bimanual.config import Marks, TaskName
from refscene.families.bimanual.goals import InAreaConfig, LiftedConfig, PensConfig, StackedConfig
from refscene.observe.public import Measure, Statement, cm, degrees, say
from refscene.scene.values import Size

TIMEOUTS_S: dict[TaskName, float] = {
    "pen_holder": 120.0,
    "center_three": 60.0,
    "instructed_pick": 24.0,
    "align": 60.0,
    "stack": 48.0,
}
_OFF_THE_LINE_M, _SQUARE_DEG = 0.012, 10.0
_ROOMY_M = 0.2
"""A mark that is this long along y holds a loose row of three cubes, so the instruction need not give its size."""


def goal_of(task: TaskName, sizes: dict[str, Size], marks: Marks) -> GoalConfig:
    match task:
        case "pen_holder":
            return PensConfig(name=task, sizes=sizes)
        case "instructed_pick":
            return LiftedConfig(name=task, sizes=sizes)
        case "stack":
            return StackedConfig(name=task, sizes=sizes)
        case "center_three":
            reach = (marks.mat[0] / 2, marks.mat[1] / 2)
            return InAreaConfig(name=task, sizes=sizes, center=marks.center, reach_m=reach)
        case "align":
            reach = (_OFF_THE_LINE_M, marks.line_length / 2)
            return InAreaConfig(name=task, sizes=sizes, center=marks.center, reach_m=reach, square_deg=_SQUARE_DEG)


def instruction(task: TaskName, colors: list[str], marks: Marks) -> Statement:
    x, y = (Measure(value=value, unit="", decimals=2 if round(value, 2) == value else 3) for value in marks.center)
    match task:
        case "pen_holder":
            return say(
                "Hold the {color} holder off the table with one hand, and put every pen into it with the other. "
                "Then put the holder down, and send both arms home.",
                color=colors[-1],
            )
        case "instructed_pick":
            height = cm(LiftedConfig.model_fields["height_m"].default)
            return say(
                "Pick up the {color} cube, lift it {height} and hold it there. Leave the others.",
                color=colors[0],
                height=height,
            )
        case "stack":
            return say(
                "Stack the cubes: {a} at the bottom, then {b}, and {c} on top.", **dict(zip("abc", colors, strict=True))
            )
        case "center_three":
            template = "Put all three cubes on the dark mat, whose centre is at x = {x} m, y = {y} m."
            if marks.mat[1] >= _ROOMY_M:
                return say(template, x=x, y=y)
            template += " It measures {a} along x and {b} along y."
            return say(template, x=x, y=y, a=cm(marks.mat[0], 1), b=cm(marks.mat[1], 1))
        case "align":
            template = "Line up the three cubes on the dark line at x = {x} m, within {off} of it and square to it "
            template += "within {turn}."
            slots = {"x": x, "off": cm(_OFF_THE_LINE_M, 1), "turn": degrees(_SQUARE_DEG)}
            if marks.center[1] == 0 and marks.line_length >= _ROOMY_M:
                return say(template, **slots)
            template += " Its middle is at y = {y} m, and it measures {b} along y."
            return say(template, **slots, y=y, b=cm(marks.line_length, 1))
