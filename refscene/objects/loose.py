"""Generators of objects that are one rigid part. Each draws its dimensions, in metres, and stands on z = 0."""

import numpy as np
from manifold3d import CrossSection, Manifold

from refscene.objects.shaping import Workshop, links, points, rings, rounded_box, turned, union
from refscene.objects.thing import Thing
from refscene.scene.parts import around, box
from refscene.scene.schema import Appearance, Texture
from refscene.scene.theta import pick

Random = np.random.Generator
_WALL_M = {"steel": 0.0015, "plastic": 0.003, "wood": 0.008}
"""The thickness of a vessel's wall by its material. Any other material has 5.5 mm."""
_PRINT = ((0.55, 0.03, 0.02), (0.03, 0.25, 0.06), (0.03, 0.1, 0.45), (0.8, 0.4, 0.02))
_PAPER = Appearance(color=(0.85, 0.83, 0.76), roughness=0.7)


def _wall(material: str) -> float:
    return _WALL_M.get(material, 0.0055)


def _thing(shop: Workshop, **appearances: Appearance) -> Thing:
    return Thing(parts=(shop.part(),), appearances=appearances)


def _band(radius: float, low: float, high: float) -> Manifold:
    """Make a thin band round an upright cylinder, for a label."""
    return turned([(radius - 0.001, low), (radius, low), (radius, high), (radius - 0.001, high)])


def mug(random: Random, material: str) -> Thing:
    shop, radius, height = Workshop("mug"), random.uniform(0.037, 0.048), random.uniform(0.08, 0.11)
    foot = radius * random.uniform(0.85, 1.0)
    shop.vessel("cup", [(foot, 0), (radius, height)], _wall(material))
    turns, reach = np.radians(np.linspace(-90, 90, 9)), random.uniform(0.028, 0.036)
    rise = height * (0.52 + 0.29 * np.sin(turns))
    path = np.column_stack([foot + (radius - foot) * rise / height + reach * np.cos(turns), 0 * turns, rise])
    radii = (0.002 if material == "steel" else 0.0045, 0.007, 0.002 if material == "steel" else 0.0045)
    filled = turned([(0, 0), (foot, 0), (radius, height), (0, height)])
    pieces = (points(link - filled) for link in links(path[::2], radii))
    shop.solid("handle", union(links(path, radii)) - filled, pieces)
    return _thing(shop)


def bowl(random: Random, material: str) -> Thing:
    shop, radius = Workshop("bowl"), random.uniform(0.075, 0.11)
    height, foot = radius * random.uniform(0.6, 0.8), radius * random.uniform(0.45, 0.55)
    turns = np.radians([0, 35, 55, 80])
    out, up = np.sin(turns) / np.sin(turns[-1]), (1 - np.cos(turns)) / (1 - np.cos(turns[-1]))
    shop.vessel("bowl", list(zip(foot + (radius - foot) * out, height * up, strict=True)), _wall(material))
    return _thing(shop)


def plate(random: Random, material: str) -> Thing:
    shop, radius = Workshop("plate"), random.uniform(0.09, 0.125)
    foot, height = radius * random.uniform(0.6, 0.68), random.uniform(0.018, 0.024)
    shop.vessel("plate", [(foot, 0), (radius, height)], min(_wall(material), 0.005))
    return _thing(shop)


def pan(random: Random, material: str) -> Thing:
    shop, radius, height = Workshop("pan"), random.uniform(0.085, 0.115), random.uniform(0.035, 0.06)
    foot, length = radius * random.uniform(0.8, 0.92), random.uniform(0.11, 0.15)
    shop.vessel("pan", [(foot, 0), (radius, height)], 0.0025)
    start, direction = np.array([radius, 0, height - 0.008]), np.array([0.98, 0, 0.2])
    (grip,) = links([start + 0.035 * direction, start + (0.035 + length) * direction], (0.01, 0.013, 0.008))
    (neck,) = links([start, start + 0.035 * direction], (0.003, 0.009, 0.003))
    shop.solid("neck", neck - grip)
    shop.solid("grip", grip, look="wood")
    return _thing(shop)


def bottle(random: Random, material: str) -> Thing:
    shop, radius, height = Workshop("bottle"), random.uniform(0.032, 0.043), random.uniform(0.17, 0.24)
    neck, shoulder, top = random.uniform(0.012, 0.016), height * random.uniform(0.55, 0.65), height - 0.018
    turns = np.linspace(0, np.pi, 9)
    curve = [(neck + (radius - neck) * (1 + np.cos(t)) / 2, shoulder + 0.2 * height * t / np.pi) for t in turns]
    solid = turned([(0, 0), (radius, 0), *curve, (neck, top), (0, top)], 0.003)
    hulls = [rings([(radius - 0.002, 0), curve[0], curve[3]]), rings([curve[3], curve[7]])]
    shop.closed("bottle", solid, [*hulls, rings([curve[8], (neck, top)]), rings(curve[7:])], _wall(material) / 2.5)
    lid = [(neck + 0.002, top), (neck + 0.002, height)]
    look = "wood" if material == "ceramic" else "cap"
    shop.trim("cap", turned([(0, top), *lid, (0, height)], 0.002), look)
    shop.collide("cap", [rings(lid)])
    if material == "plastic":
        shop.trim("label", _band(radius + 0.0003, 0.3 * shoulder, 0.75 * shoulder), "cap")
    return _thing(shop, cap=_PAPER if material == "plastic" else Appearance(color=(0.02, 0.02, 0.02), roughness=0.4))


def can(random: Random, material: str) -> Thing:
    shop, radius, height = Workshop("can"), random.uniform(0.034, 0.05), random.uniform(0.075, 0.125)
    wall, rim, sunk = radius - 0.0012, 0.0035, height - 0.004
    side = [(radius, 0), (radius, rim), (wall, rim), (wall, height - rim), (radius, height - rim), (radius, height)]
    lid = [(radius - 0.0025, height), (radius - 0.003, sunk)]
    lid += [(radius * part, sunk + 0.001 * (step % 2)) for step, part in enumerate(np.linspace(0.8, 0.45, 5))]
    solid = turned([(0, 0), *side, *lid, (0, sunk)])
    shop.closed("can", solid, [rings([(radius, 0), (radius, height)])], 0.00025)
    shop.trim("label", _band(wall + 0.0003, 0.22 * height, 0.78 * height), "label")
    shop.trim("stripe", _band(wall + 0.0005, 0.42 * height, 0.58 * height), "paper")
    tab = turned([(0.006, 0), (0.01, 0), (0.01, 0.0012), (0.006, 0.0012)]).translate((0.45 * radius, 0, sunk + 0.0015))
    shop.trim("tab", tab, "steel")
    return _thing(shop, label=Appearance(color=pick(random, _PRINT), roughness=0.6), paper=_PAPER)


def carton(random: Random, material: str) -> Thing:
    shop, (length, width, height) = Workshop("carton"), random.uniform((0.11, 0.08, 0.06), (0.19, 0.13, 0.12))
    x, y = around(0, length), around(0, width)
    shop.box("carton", x, y, (0, height), bevel_m=0.0015)
    shop.room_m3 = (length - 0.006) * (width - 0.006) * (height - 0.006)
    over = height + 0.0003
    shop.trim("tape", box("_", around(0, length + 0.0006), around(0, 0.03), (0.6 * height, over)), "tape")
    shop.trim("seam", box("_", around(0, length), around(0, 0.0012), (height, over + 0.0001)), "ink")
    shop.trim("label", box("_", (0.1 * length, 0.4 * length), (y[0] + 0.005, -0.018), (height, over)), "paper")
    tape = Appearance(color=(0.3, 0.15, 0.04), roughness=0.2)
    return _thing(shop, tape=tape, paper=_PAPER, ink=Appearance(color=(0.06, 0.03, 0.01)))


def ball(random: Random, material: str) -> Thing:
    shop, diameter = Workshop("ball"), random.uniform(0.055, 0.08)
    shop.ball("ball", (0, 0, diameter / 2), diameter)
    return _thing(shop)


def block(random: Random, material: str) -> Thing:
    shop, (length, width, height) = Workshop("block"), random.uniform((0.06, 0.045, 0.035), (0.12, 0.07, 0.06))
    shop.box("block", around(0, length), around(0, width), (0, height), bevel_m=0.0015)
    return _thing(shop)


def sponge(random: Random, material: str) -> Thing:
    shop, (length, width, height) = Workshop("sponge"), random.uniform((0.09, 0.06, 0.028), (0.13, 0.08, 0.04))
    x, y = around(0, length), around(0, width)
    solid, split = rounded_box(x, y, (0, height), 0.005), 0.75 * height
    shop.solid("foam", solid.trim_by_plane((0, 0, -1), -split), [])
    shop.solid("scourer", solid.trim_by_plane((0, 0, 1), split), [], look="scourer")
    shop.collide("sponge", [points(Manifold.cube((length, width, height)).translate((x[0], y[0], 0)))])
    pores = Texture(pattern="foam", size_m=0.06, accent=(0.005, 0.04, 0.015))
    return _thing(shop, scourer=Appearance(color=(0.02, 0.17, 0.06), roughness=1.0, texture=pores))


def puck(random: Random, material: str) -> Thing:
    shop, radius, height = Workshop("puck"), random.uniform(0.035, 0.045), random.uniform(0.022, 0.03)
    side = [(radius, 0), (radius, height)]
    shop.solid("puck", turned([(0, 0), *side, (0, height)], 0.002), [rings(side)])
    return _thing(shop)


def board(random: Random, material: str) -> Thing:
    shop, (length, width, thickness) = Workshop("board"), random.uniform((0.17, 0.12, 0.012), (0.23, 0.16, 0.02))
    blade = CrossSection.square((length, width), True).offset(-0.015).offset(0.015, quality=16)
    end = CrossSection.circle(0.02, 24).translate((length / 2 + 0.06, 0))
    grip = CrossSection.batch_hull([end, CrossSection.square((0.001, 0.036), True).translate((length / 2, 0))])
    outline = blade + grip - CrossSection.circle(0.008, 16).translate((length / 2 + 0.06, 0))
    shop.solid("board", outline.extrude(thickness), [points(part.extrude(thickness)) for part in (blade, grip)])
    return _thing(shop)


def hammer(random: Random, material: str) -> Thing:
    """Make a hammer that lies on its side, on the flat of its head and on the end of its handle."""
    shop, length, side = Workshop("hammer"), random.uniform(0.22, 0.29), random.uniform(0.022, 0.028)
    reach, half = random.uniform(0.045, 0.055), side / 2
    cheek = Manifold.cube((side, 1.5 * side, side), True)
    face = Manifold.cylinder(reach - 0.75 * side, 0.36 * side, half, 24).rotate((90, 0, 0))
    peen = Manifold.batch_hull(
        [
            Manifold.cube((side, 1e-4, side), True).translate((0, 0.75 * side, 0)),
            Manifold.cube((0.003, 1e-4, 0.9 * side), True).translate((-0.008, reach + 0.01, 0)),
        ]
    )
    pieces = [piece.translate((0, 0, half)) for piece in (cheek, face.translate((0, -0.75 * side, 0)), peen)]
    shop.solid("head", union(pieces), map(points, pieces))
    shaft = Manifold.cylinder(length, 0.75 * half, half, 16).rotate((0, -90, 0)).translate((-half, 0, half))
    shop.solid("handle", shaft, look="wood")
    return _thing(shop)
