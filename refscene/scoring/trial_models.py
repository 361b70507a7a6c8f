"""The scenes that `identify` simulates: a package's public geometry, or a stand-in where a family withholds that.

Each has the package's labels as its names, and only what one subject's experiments need.
"""

from collections.abc import Collection

from refscene.scene.linkage import carried, free_bodies
from refscene.scene.parts import anchor, box, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Body, ContactMaterial, Joint, MassProperties, Physics, Scene, Shape

_EDGE_M = 0.06
_SMOOTH = ContactMaterial(friction=0.0)


def with_body(public: Scene, label: str) -> Scene:
    """Keep one of a scene's free bodies. It gets one material, and all else has none, so its own values act."""
    others = {body.name for body in free_bodies(public)} - {label}
    bodies = tuple(_made_of(body, label if body.name == label else "_other") for body in public.bodies)
    materials = {label: _SMOOTH, "_other": _SMOOTH}
    # The joints' values are not known yet, and a lid or a door without them would not stay where it is.
    still = (b if b.name == label else b.model_copy(update={"mass": None}) for b in bodies if b.name not in others)
    return _scene(public.physics, tuple(still), (), materials)


def in_the_air(model: Scene, label: str) -> Scene:
    """Keep only one body, and none of its colliders, for experiments in which it touches nothing."""
    return _scene(model.physics, (model.body(label).model_copy(update={"shapes": ()}),), (), model.materials)


def with_joints(public: Scene, labels: Collection[str]) -> Scene:
    """Keep the static bodies, and the linkages that these joints are part of."""
    linkages = [carried(public.joints, joint.child) for joint in public.joints if joint.parent is None]
    kept = {name for linked in linkages for name in linked if any(public.joint(j).child in linked for j in labels)}
    bodies = tuple(body for body in public.bodies if body.name in kept or not body.mass)
    return _scene(public.physics, bodies, tuple(j for j in public.joints if j.child in kept), public.materials)


def joint_stand_in(label: str, moves: str, physics: Physics) -> Scene:
    """Build a slider that stands in for a joint. A hinge obeys the same equation, with moment of inertia for mass."""
    base, weld = anchor("_base", Pose())
    slider = Body(name=moves, mass=MassProperties(mass=1.0, principal_inertia=(1.0, 1.0, 1.0)))
    slide = Joint(name=label, kind="prismatic", parent=base.name, child=moves, limits=(-1e3, 1e3))
    return _scene(physics, (base, slider), (weld, slide), {})


def body_stand_in(label: str, physics: Physics) -> Scene:
    """Build a cube on a level slab that stands in for a body."""
    cube = Shape(name="cube", size=(_EDGE_M, _EDGE_M, _EDGE_M), material=label)
    bodies = (
        Body(name="_surface", shapes=(box("slab", (-20, 20), (-20, 20), (-1, 0), material="_other"),)),
        Body(name=label, pose=Pose.at((0, 0, _EDGE_M / 2)), shapes=(cube,), mass=solid_mass([cube], 1.0)),
    )
    return _scene(physics, bodies, (), {label: _SMOOTH, "_other": _SMOOTH})


def _made_of(body: Body, material: str) -> Body:
    return body.model_copy(update={"shapes": tuple(s.model_copy(update={"material": material}) for s in body.shapes)})


def _scene(
    physics: Physics, bodies: tuple[Body, ...], joints: tuple[Joint, ...], materials: dict[str, ContactMaterial]
) -> Scene:
    parts = {"materials": materials, "bodies": bodies, "joints": joints}
    return Scene(family="trial", theta={}, physics=physics, appearances={}, cameras={}, lights={}, **parts)
