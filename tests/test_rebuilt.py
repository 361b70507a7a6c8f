"""Rebuilt scenes, as JSON and as USD."""

import copy
import json
import shutil

import jsonschema
import numpy as np
import pytest
from helpers import ENGINES, copies

import refscene
from refscene.scoring.rebuilt import scene_schema

USD = """#usda 1.0
(upAxis = "Z"; metersPerUnit = 1; defaultPrim = "Scene")
def Xform "Scene" {{
    def Plane "ground" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{}}
    def Material "m" (prepend apiSchemas = ["PhysicsMaterialAPI"]) {{
        float physics:staticFriction = 0.25
        float physics:dynamicFriction = 0.25
    }}
    def Xform "table" {{
        def Mesh "top" (prepend apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {{
            rel material:binding:physics = </Scene/m>
            point3f[] points = {corners}
        }}
    }}
    def Cube "object_1" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {{
        double size = 1
        float physics:density = 500
        double3 xformOp:translate = (0, 0, {height})
        double3 xformOp:scale = (0.1, 0.1, 0.1)
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
    }}
    {more}
}}
"""


def usd(more="", height=0.45):
    corners = [(x, y, z) for x in (-0.4, 0.4) for y in (-0.3, 0.3) for z in (0.36, 0.4)]
    return USD.format(corners=corners, more=more, height=height)


def true_scene(run):
    return json.loads((run.folder / "hidden/scene.json").read_text())


def part(items, name):
    return next(item for item in items if item["name"] == name)


def score_all(run, folder, answers, prepare=lambda folder: None, **options):
    """Each answer is a scene's data, a USD's text, or a folder to copy."""
    key, target = copies(run, folder, len(answers))
    for id, answer in enumerate(answers):
        if isinstance(answer, dict):
            (target / f"{id}.json").write_text(json.dumps(answer))
        elif isinstance(answer, str):
            (target / f"{id}").mkdir()
            (target / f"{id}/scene.usda").write_text(answer)
        else:
            shutil.copytree(answer, target / f"{id}", ignore=shutil.ignore_patterns("*.json", "renders"))
    prepare(target)
    scores = refscene.score(key, target, workers=1, **options)
    return scores, list(scores.scenes.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("published", "mujoco"),
        ("door", "mujoco"),
        *(
            ("tabletop", e) if isinstance(e, str) else pytest.param("tabletop", *e.values, marks=e.marks)
            for e in ENGINES
        ),
    ],
)
def test_the_true_scene_scores_zero(request, tmp_path, name, engine):
    run = request.getfixturevalue(name)
    jsonschema.validate(true_scene(run), scene_schema())
    scores, scenes = score_all(run, tmp_path, [true_scene(run), run.usd.parent], engine=engine)
    assert {"behaviour", "masks", "body_surface", "joint_axis", "not_settled", "theta_log"} <= scores.summary.keys()
    assert {name: line.error.mean for name, line in scores.summary.items() if line.error.mean > 1e-6} == {}
    assert [scene.rebuilt.notes for scene in scenes] == [[], []]
    assert all(line.answered == 2 for line in scores.summary.values())


@pytest.mark.slow
def test_errors_grow_with_the_perturbation_and_have_its_size(tabletop, tmp_path):
    def perturbed(step):
        scene = true_scene(tabletop)
        cube, slide = part(scene["bodies"], "item_0"), part(scene["joints"], "drawer_slide")
        cube["pose"]["position"][0] += step
        part(part(scene["bodies"], "table")["shapes"], "top")["size"][0] += step
        slide["frame"]["orientation"] = [np.cos(step), 0, 0, np.sin(step)]
        slide["limits"][1] *= 1 + step
        slide["damping"] *= np.exp(10 * step)
        return scene

    steps, rows = (0.002, 0.01, 0.03), []
    for step, scene in zip(steps, score_all(tabletop, tmp_path, list(map(perturbed, steps)))[1], strict=True):
        cube, joint = scene.rebuilt.bodies["object_1"], scene.rebuilt.joints["drawer_slide"]
        found = (cube.center_m, scene.rebuilt.bodies["table"].size_m, joint.travel, np.radians(joint.axis_deg) / 2)
        assert (*found, scene.theta["drawer_slide.joint_damping"].error / 10) == pytest.approx([step] * 5, abs=1e-5)
        rows.append([cube.surface_m, scene.rebuilt.masks["object_1"], scene.behaviour.error])
    assert (np.diff([[0, 0, 0], *rows], axis=0) > 0).all()


def test_another_way_to_write_the_same_scene_scores_the_same(tabletop, tmp_path):
    scene = json.loads(json.dumps(true_scene(tabletop)).replace("item_0", "object_1"))
    cube, drawer, slide = (
        part(scene["bodies"], "object_1"),
        part(scene["bodies"], "drawer"),
        part(scene["joints"], "drawer_slide"),
    )
    cube["shapes"][0]["pose"], cube["mass"] = cube.pop("pose"), cube["mass"]["mass"]
    ballast = {
        "name": "ballast",
        "pose": drawer["pose"],
        "shapes": [{"size": [0.01] * 3, "material": "drawer"}],
        "mass": 0.1,
    }
    drawer["mass"] = drawer["mass"]["mass"] - 0.1
    bodies = [part(scene["bodies"], "table"), part(scene["bodies"], "pedestal"), cube, drawer, ballast]
    joints = [slide | {"parent": "table"}, {"name": "weld", "kind": "fixed", "parent": "drawer", "child": "ballast"}]
    scores, _ = score_all(tabletop, tmp_path, [{"bodies": bodies, "joints": joints, "materials": scene["materials"]}])
    assert {name: line.error.mean for name, line in scores.summary.items() if line.error.mean > 1e-4} == {}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_usd_of_anybodys_making_is_read(tabletop, tmp_path, engine):
    _, (resting, falling) = score_all(tabletop, tmp_path, [usd(), usd(height=0.6)], engine=engine)
    assert (resting.theta["object_1.mass"].estimate, resting.theta["table.contact_friction"].estimate) == (0.5, 0.25)
    assert resting.theta["drawer.mass"].estimate is None
    assert (resting.rebuilt.bodies["drawer"], resting.rebuilt.masks["pedestal"]) == (None, 1)
    assert resting.behaviour.probes["drawer_slide-pulses"] == 1 > resting.behaviour.probes["object_1-fall"]
    assert "convex hull" in resting.rebuilt.notes[0]
    assert (resting.rebuilt.settles, falling.rebuilt.settles) == (True, False)
    assert falling.rebuilt.moved_m == pytest.approx(0.15, abs=0.002)


@pytest.mark.slow
def test_a_submission_that_does_not_load_hangs_or_crashes_stops_no_other(tabletop, tmp_path):
    def changed(name, /, **values):
        scene = copy.deepcopy(true_scene(tabletop))
        part(scene["bodies"] + scene["joints"], name).update(values)
        return scene

    levels = "".join(
        f'class "c{n}" {{\n' + "".join(f'def "p{k}" (references = </c{n + 1}>) {{}}\n' for k in range(10)) + "}\n"
        for n in range(9)
    )
    joint = 'def PhysicsPrismaticJoint "drawer_slide" {\nrel physics:body1 = </Scene/object_1>\n}'
    answers = {
        "not readable USD": "#usda 1.0\ndef {",
        "up axis": usd().replace('upAxis = "Z"; ', ""),
        "would jump": usd(joint),
        "is a Capsule": usd('def Capsule "c" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {}'),
        "greater than 0": changed("item_0", mass=-1),
        "no body 'drawr'": changed("drawer_slide", child="drawr"),
        "form a loop": changed("drawer_slide", child="drawer_base")
        | {"joints": [{"name": "j", "kind": "fixed", "parent": "drawer", "child": "drawer"}]},
        "given 2 times": changed("pedestal", name="table"),
        "Lengths are in metres": changed("item_0", pose={"position": [0, 0, 430]}),
        "longer than 6 s": usd('def "many" (references = </c0>) {}') + levels + 'class "c9" {}\n',
        "killed by SIGSEGV": usd('def "a" {\n' * 200_000 + "}\n" * 200_000),
    }
    scores, scenes = score_all(tabletop, tmp_path, [*answers.values(), true_scene(tabletop)], timeout_s=6)
    for expected, scene in zip(answers, scenes, strict=False):
        assert expected in scene.message
        assert scene.behaviour.error == 1
    assert scores.counts == {"invalid": 9, "timeout": 1, "crashed": 1, "scored": 1}
    assert scores.summary["not_loaded"].error.mean == pytest.approx(11 / 12)
    assert scenes[-1].behaviour.error == 0


@pytest.mark.slow
def test_a_submission_cannot_refer_to_files_outside_its_folder(tabletop, tmp_path):
    outside = "../../run/hidden/scene_physics.usda"

    def prepare(answers):
        (answers / "0/part.usda").write_text(usd())
        (answers / "1/part.usda").write_text(f"#usda 1.0\n(subLayers = [@{outside}@])")
        (answers / "2/part.usda").symlink_to(outside)

    layered = '#usda 1.0\n(upAxis = "Z"; metersPerUnit = 1; subLayers = [@./part.usda@])'
    arcs = [
        f'def "x" (references = @{outside}@) {{}}',
        f'def "x" (payload = @{tmp_path}/run/hidden/scene.usda@) {{}}',
        f'def "x" (references = @`"{outside}"`@) {{}}',
        f'def "x" (variantSets = "v") {{\nvariantSet "v" = {{\n"a" (references = @{outside}@) {{}}\n}}\n}}',
        f'def "x" {{\nasset file = @{outside}@\n}}',
    ]
    _, (inside, *others) = score_all(tabletop, tmp_path, [layered] * 3 + [usd(arc) for arc in arcs], prepare)
    assert inside.status == "scored"
    assert [(s.status, "outside its folder" in s.message) for s in others] == [("invalid", True)] * 7


def test_the_exported_schema_does_not_tell_how_frictions_combine():
    assert "larger" not in json.dumps(scene_schema())
