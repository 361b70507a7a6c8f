"""Draw each task's objects and θ. What can be seen comes from one stream, and θ from another."""

from dataclasses import dataclass, field
from functools import singledispatch

import numpy as np

from refscene.families.adaptive.config import Balance, GentleLift, Heaviest, Slide, SoftClose
from refscene.families.bimanual.config import Table
from refscene.families.bimanual.layout import SPAWN_GAP_M, mark
from refscene.families.rejection import Refusal, Tally
from refscene.scene.mass import ballasted
from refscene.scene.parts import anchor, box, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.quantities import split_key
from refscene.scene.schema import Body, ContactMaterial, Joint, Shape
from refscene.scene.theta import Parameter, draw, uniform
from refscene.scene.values import Frozen, Range, Size, Vec2

BOXES = tuple(f"box_{number}" for number in range(1, 5))
TRAY_M = (0.12, 0.12, 0.008)
FRONT_HEIGHT_M = 0.11
"""How far the top of the drawer's front is above the table."""
_LANE_M, _LINE_M, _WALL_M, _PLAY_M, _DRAWER_WIDTH_M = 0.24, 0.006, 0.012, 0.004, 0.2
Random = np.random.Generator


@dataclass
class Layout:
    """The parts of one task's scene."""

    theta: dict[str, Parameter]
    bodies: list[Body]
    materials: dict[str, ContactMaterial]
    places: dict[str, float] = field(default_factory=dict)
    """The drawn dimensions that the instruction states, such as where the line is."""
    joints: list[Joint] = field(default_factory=list)
    tally: Tally = field(default_factory=lambda: Tally(attempts=1))


def _theta(random: Random, priors: dict[str, Range], log: tuple[str, ...] = ()) -> dict[str, Parameter]:
    units = {"joint_damping": "N s/m", "joint_friction": "N"}
    return {
        key: draw(random, prior, units.get(split_key(key)[1].name) or split_key(key)[1].unit, key in log)
        for key, prior in priors.items()
    }


def _millimetres(random: Random, *ranges: Range) -> list[float]:
    return [round(uniform(random, ends), 3) for ends in ranges]


def _lying(name: str, shape: Shape, xy: Vec2, yaw_deg: float, table: Table, mass: float, center_x: float = 0.0) -> Body:
    solid, pose = solid_mass([shape], 1.0), Pose.at((*xy, table.height + shape.size[2] / 2 + SPAWN_GAP_M), yaw_deg)
    properties = ballasted(solid, mass, (center_x, 0, 0)) if center_x else solid_mass([shape], mass)
    return Body(name=name, pose=pose, shapes=(shape,), mass=properties, solid=solid)


def _block(size: Size, material: str, appearance: str) -> Shape:
    return Shape(name="block", size=size, material=material, appearance=appearance, bevel_m=0.001)


@singledispatch
def lay_out(task: Frozen, table: Table, seen: Random, hidden: Random) -> Layout:
    """Draw the objects of the task that a config belongs to."""
    raise NotImplementedError


@lay_out.register
def _slide(task: Slide, table: Table, seen: Random, hidden: Random) -> Layout:
    x, y, band_y = _millimetres(seen, task.x, task.start_y, task.band_y)
    theta = _theta(hidden, {"puck.contact_friction": task.contact_friction})
    size = (task.diameter, task.diameter, task.height)
    disc = Shape(name="disc", kind="cylinder", size=size, material="puck", appearance="red")
    band = mark("band", (x, band_y), (_LANE_M, task.band_depth), table)
    bodies = [
        _lying("puck", disc, (x, y), 0.0, table, task.mass),
        mark("line", (x, task.line_y), (_LANE_M, _LINE_M), table),
        band.model_copy(update={"shapes": (band.shapes[0].model_copy(update={"appearance": "green"}),)}),
    ]
    materials = {"puck": ContactMaterial(friction=theta["puck.contact_friction"].value)}
    return Layout(theta, bodies, materials, {"band_y": band_y})


@lay_out.register
def _soft_close(task: SoftClose, table: Table, seen: Random, hidden: Random) -> Layout:
    x, y, coast = _millimetres(seen, task.x, task.start_y, task.coast)
    of_joint = {"drawer_slide.joint_damping": task.joint_damping, "drawer_slide.joint_friction": task.joint_friction}
    theta = _theta(hidden, {"drawer.mass": task.mass, **of_joint})
    mass, damping, friction = (parameter.value for parameter in theta.values())
    # The drawer's frame is on the table, below the middle of its front's outer face.
    half, depth, low, high = _DRAWER_WIDTH_M / 2, task.travel + 0.06, _WALL_M + _PLAY_M, FRONT_HEIGHT_M - _WALL_M
    inside, outer = (_WALL_M, depth), half + _PLAY_M + _WALL_M
    tray = {
        "front": ((-outer, outer), (0, _WALL_M), (_PLAY_M, FRONT_HEIGHT_M)),
        "bottom": ((-half, half), inside, (low, low + _WALL_M)),
        "back": ((-half, half), (depth - _WALL_M, depth), (low + _WALL_M, high - _PLAY_M)),
    }
    along = (task.travel + _WALL_M + _PLAY_M, task.travel + depth + _PLAY_M)
    case = {
        "top": ((-outer, outer), along, (high, FRONT_HEIGHT_M)),
        "base": ((-outer, outer), along, (0, _WALL_M)),
        "end": ((-outer, outer), (along[1], along[1] + _WALL_M), (0, FRONT_HEIGHT_M)),
    }
    for number, sign in enumerate((-1, 1)):
        sides = (sign * (half - _WALL_M), sign * half)
        tray[f"side_{number}"] = (sides, (_WALL_M, depth - _WALL_M), (low + _WALL_M, high - _PLAY_M))
        case[f"side_{number}"] = ((sign * (outer - _WALL_M), sign * outer), along, (_WALL_M, high))
    shapes, walls = (
        tuple(box(name, *spans, material="wood", appearance=look, bevel_m=0.001) for name, spans in parts.items())
        for parts, look in ((tray, "blue"), (case, "wood"))
    )
    pose = Pose.at((x, y, table.height))
    base, weld = anchor("drawer_base", pose)
    slide = Joint(
        name="drawer_slide",
        kind="prismatic",
        parent=base.name,
        child="drawer",
        axis="Y",
        limits=(0.0, task.travel),
        damping=damping,
        friction=friction,
    )
    bodies = [
        Body(name="cabinet", pose=pose, shapes=walls),
        base,
        Body(name="drawer", pose=pose, shapes=shapes, mass=solid_mass(shapes, mass), solid=solid_mass(shapes, 1.0)),
        mark("line", (x, y + task.travel - coast), (2 * _LANE_M, _LINE_M), table),
    ]
    return Layout(theta, bodies, {"wood": ContactMaterial(friction=0.4)}, {"coast": coast}, [weld, slide])


@lay_out.register
def _heaviest(task: Heaviest, table: Table, seen: Random, hidden: Random) -> Layout:
    def with_a_clear_winner() -> dict[str, Parameter]:
        theta = _theta(hidden, {f"{name}.mass": task.mass for name in BOXES})
        *_, second, first = sorted(parameter.value for parameter in theta.values())
        if first - second < task.lead:
            raise Refusal("no_clear_winner")
        return theta

    tally, (first_y, tray_x) = Tally(), _millimetres(seen, task.y, task.x)
    theta = tally.draw(with_a_clear_winner, 1000, "No box was clearly the heaviest", "Lower family.heaviest.lead.")
    bodies, block = [], _block(task.size, "box", "yellow")
    for index, name in enumerate(BOXES):
        x, yaw_deg = _millimetres(seen, task.x, task.yaw_deg)
        xy = (x, round(first_y + index * task.spacing, 3))
        bodies.append(_lying(name, block, xy, yaw_deg, table, theta[f"{name}.mass"].value))
    place = (tray_x, first_y + (len(BOXES) + 0.5) * task.spacing, table.height + TRAY_M[2] / 2)
    bodies.append(Body(name="tray", pose=Pose.at(place), shapes=(_block(TRAY_M, "table", "green"),)))
    return Layout(theta, bodies, {"box": ContactMaterial(friction=task.friction)}, tally=tally)


@lay_out.register
def _balance(task: Balance, table: Table, seen: Random, hidden: Random) -> Layout:
    x, y, yaw_deg, post_x, post_y = _millimetres(seen, task.x, task.y, task.yaw_deg, task.x, task.post_y)
    theta = _theta(hidden, {"bar.mass": task.mass, "bar.center_of_mass_x": task.center_of_mass_x})
    mass, center = (parameter.value for parameter in theta.values())
    size = (task.post_width, task.post_width, task.post_height)
    post = Shape(name="post", kind="cylinder", size=size, material="table", appearance="green")
    bodies = [
        _lying("bar", _block(task.size, "bar", "blue"), (x, y), yaw_deg, table, mass, center),
        Body(name="post", pose=Pose.at((post_x, post_y, table.height + task.post_height / 2)), shapes=(post,)),
    ]
    return Layout(theta, bodies, {"bar": ContactMaterial(friction=task.friction)})


@lay_out.register
def _gentle_lift(task: GentleLift, table: Table, seen: Random, hidden: Random) -> Layout:
    x, y, yaw_deg = _millimetres(seen, task.x, task.y, task.yaw_deg)
    theta = _theta(hidden, {"box.mass": task.mass, "box.contact_friction": task.contact_friction}, log=("box.mass",))
    mass, friction = (parameter.value for parameter in theta.values())
    body = _lying("box", _block(task.size, "box", "red"), (x, y), yaw_deg, table, mass)
    return Layout(theta, [body], {"box": ContactMaterial(friction=friction)})
