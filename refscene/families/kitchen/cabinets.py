"""The shapes of a cabinet: its carcass, doors, drawer and handle. The island and the background share them."""

from collections.abc import Iterator
from functools import partial

from refscene.families.kitchen.config import Cabinet, Drawer, Handle
from refscene.scene.parts import Span, around, box
from refscene.scene.pose import Pose
from refscene.scene.schema import Shape

SIDES = {"left": -1, "right": 1}
"""The sign of y on each side of a cabinet, as seen from the front."""
_ALONG_X = (0.707106781, 0.0, 0.707106781, 0.0)


def shell(cabinet: Cabinet, material: str | None) -> Iterator[Shape]:
    """Yield a cabinet's sides, back, bottom and countertop."""
    c, inner = cabinet, around(0, cabinet.inner_width)
    panel = partial(box, material=material, appearance="cabinet", bevel_m=c.bevel)
    for side, sign in SIDES.items():
        yield panel(f"side_{side}", (-c.depth, 0), (sign * inner[1], sign * c.width / 2), (0, c.height))
    yield panel("back", (-c.depth, c.panel - c.depth), inner, (0, c.height))
    yield panel("bottom", (c.panel - c.depth, -c.panel), inner, (0, c.plinth + c.panel))
    if c.countertop:
        yield panel(
            "countertop",
            (-c.depth, c.overhang),
            around(0, c.width + 2 * c.overhang),
            (c.height, c.height + c.countertop),
            appearance="countertop",
            bevel_m=2 * c.bevel,
        )


def drawer_bay(cabinet: Cabinet, material: str | None) -> Iterator[Shape]:
    """Yield the rails above and below the drawer's opening, and the shelf under it."""
    c, inner, (bottom, top) = cabinet, around(0, cabinet.inner_width), cabinet.opening_z
    panel = partial(box, material=material, appearance="cabinet", bevel_m=c.bevel)
    yield panel("divider", (c.panel - c.depth, -c.panel), inner, (bottom - c.panel, bottom))
    yield panel("top_rail", (-c.panel, 0), inner, (top, c.height))
    yield panel("mid_rail", (-c.panel, 0), inner, (bottom - c.mid_rail, bottom))


def doors(cabinet: Cabinet, z: Span, knob_z: float, material: str | None) -> Iterator[Shape]:
    """Yield two doors. Each collides as a slab, and looks like a frame round a sunken panel, with a knob."""
    c, frame, x = cabinet, cabinet.door_frame, (-cabinet.panel, 0.0)
    wood = partial(box, appearance="cabinet", bevel_m=c.bevel)
    for side, sign in SIDES.items():
        name, middle, edge = f"door_{side}", sign * c.gap / 2, sign * (c.inner_width / 2 - c.gap)
        between = (middle + sign * frame, edge - sign * frame)
        if material:
            yield box(name, x, (middle, edge), z, material=material)
        yield wood(f"{name}_inner_stile", x, (middle, between[0]), z)
        yield wood(f"{name}_outer_stile", x, (between[1], edge), z)
        yield wood(f"{name}_lower_rail", x, between, (z[0], z[0] + frame))
        yield wood(f"{name}_upper_rail", x, between, (z[1] - frame, z[1]))
        yield wood(f"{name}_panel", (-c.panel, -c.panel / 2), between, (z[0] + frame, z[1] - frame), bevel_m=0)
        y, stem = middle + sign * frame / 2, c.knob / 2.5
        yield Shape(
            name=f"{name}_knob_stem",
            kind="cylinder",
            size=(stem, stem, stem * 2),
            pose=Pose(position=Pose.at((stem, y, knob_z)).position, orientation=_ALONG_X),
            appearance="metal",
        )
        knob = Pose.at((stem + c.knob / 2, y, knob_z))
        yield Shape(name=f"{name}_knob", kind="sphere", size=(c.knob,) * 3, pose=knob, appearance="metal")


def drawer_front(cabinet: Cabinet, drawer: Drawer, z: float, material: str | None) -> Shape:
    y, height = around(0, cabinet.inner_width - 2 * cabinet.gap), cabinet.opening - 2 * cabinet.gap
    x = (-drawer.front, 0)
    return box("front", x, y, around(z, height), material=material, appearance="cabinet", bevel_m=cabinet.bevel)


def drawer_box(cabinet: Cabinet, drawer: Drawer) -> Iterator[Shape]:
    """Yield the bottom of the drawer's box and the walls that stand on it.

    The shapes are in the drawer's frame, whose origin is the middle of its front face.
    """
    d, half = drawer, cabinet.inner_width / 2 - drawer.side_clearance
    board = partial(box, material="drawer", appearance="drawer_box", bevel_m=cabinet.bevel / 2)
    x, underside = (-d.front - d.depth, -d.front), d.floor_clearance - cabinet.opening / 2
    z = (underside + d.wall, underside + d.height)
    yield board("box_bottom", x, (-half, half), (underside, z[0]))
    for side, sign in SIDES.items():
        yield board(f"box_{side}", x, (sign * half, sign * (half - d.wall)), z)
    yield board("box_back", (x[0], x[0] + d.wall), (d.wall - half, half - d.wall), z)


def bar_handle(handle: Handle, z: float, material: str | None) -> Iterator[Shape]:
    """Yield a handle's bar and its two posts, centred at the height `z`."""
    h = handle
    steel = partial(box, material=material, appearance="metal", bevel_m=h.thickness / 7)
    x = around(h.standoff, h.thickness)
    yield steel("handle_bar", x, around(0, h.length), around(z, h.thickness))
    for side, sign in SIDES.items():
        y = around(sign * (h.length / 2 - h.post_inset), h.post)
        yield steel(f"handle_post_{side}", (0, x[0]), y, around(z, h.post))
