"""The bodies that have physics: floor, table, pedestal, drawer and cubes."""

from itertools import product

from refscene.families.tabletop.config import Drawer, Table
from refscene.families.tabletop.cubes import Cube
from refscene.scene.parts import around, box, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Body, Shape
from refscene.scene.values import Size, Vec2

_BEVEL_M = 0.002


def floor(size: Size) -> Body:
    slab = box("slab", around(0, size[0]), around(0, size[1]), (-size[2], 0), material="floor", appearance="floor")
    return Body(name="floor", shapes=(slab,))


def table(config: Table) -> Body:
    (width, depth, thickness), underside = config.top, config.height - config.top[2]
    spans = {"top": (around(0, width), around(0, depth), (underside, underside + thickness))}
    for index, signs in enumerate(product((-1, 1), repeat=2)):
        x, y = (
            sign * (side / 2 - config.leg_inset - config.leg / 2)
            for sign, side in zip(signs, (width, depth), strict=True)
        )
        spans[f"leg_{index}"] = (around(x, config.leg), around(y, config.leg), (0, underside))
    shapes = (box(name, *span, material="table", appearance="table", bevel_m=_BEVEL_M) for name, span in spans.items())
    return Body(name="table", shapes=tuple(shapes))


def pedestal(size: Size, position: Vec2) -> Body:
    x, y = around(position[0], size[0]), around(position[1], size[1])
    block = box("block", x, y, (0, size[2]), material="floor", appearance="pedestal", bevel_m=2 * _BEVEL_M)
    return Body(name="pedestal", shapes=(block,))


def drawer(config: Drawer, mass: float) -> Body:
    """Build the drawer as a solid box. Its handle is seen, and does not collide."""
    place = Pose.at(((config.size[0] + config.handle[0]) / 2, 0, 0))
    shapes = (
        Shape(name="box", size=config.size, material="drawer", appearance="drawer", bevel_m=_BEVEL_M),
        Shape(name="handle", size=config.handle, pose=place, appearance="handle", bevel_m=_BEVEL_M),
    )
    return Body(name="drawer", pose=Pose.at(config.center), shapes=shapes, mass=solid_mass(shapes, mass))


def item(name: str, cube: Cube, underside: float) -> Body:
    """Build a cube's body, with its lower face at the height `underside`."""
    shapes = (Shape(name="cube", size=(cube.edge,) * 3, material=name, appearance=name, bevel_m=_BEVEL_M / 2),)
    pose = Pose.at((*cube.xy, underside + cube.edge / 2), cube.yaw_deg)
    return Body(name=name, pose=pose, shapes=shapes, mass=solid_mass(shapes, cube.mass))
