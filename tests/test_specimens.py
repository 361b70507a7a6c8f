"""Users' assets: the six formats, their repairs, and their refusals."""

import json
import shutil

import numpy as np
import pytest
import trimesh
from helpers import PROJECT, SMALL_FRAMED
from PIL import Image
from pxr import Sdf, UsdUtils

import refscene
from refscene.objects.asset import open_asset
from refscene.objects.solids import convex_pieces
from refscene.objects.source import Reading
from refscene.scene.parts import volume

SPECIMENS = PROJECT / "examples/specimens"
SIZE = (0.1, 0.06, 0.04)
USD = """#usda 1.0
(metersPerUnit = 0.01
upAxis = "Y")
def Cube "brick" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    double size = 1
    float3 xformOp:scale = (10, 4, 6)
    uniform token[] xformOpOrder = ["xformOp:scale"]
    rel material:binding = </paint>
}
def Material "paint" {
    token outputs:surface.connect = </paint/surface.outputs:surface>
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </paint/image.outputs:rgb>
        token outputs:surface
    }
    def Shader "image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./red.png@
        float3 outputs:rgb
    }
}
"""


def brick():
    return trimesh.creation.box(SIZE)


def opened(path, **keys):
    return open_asset(str(path), Reading(**keys), None, stands=True)


def saved(folder, name):
    """One brick, in the format of this file name and with that format's own units and up axis."""
    path = folder / name
    if name.endswith(".glb"):
        brick().apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))).export(path)
    elif name.endswith((".obj", ".stl")):
        brick().export(path)
    elif name.endswith(".urdf"):
        brick().apply_scale(1000).export(folder / "millimetres.stl")
        mesh = '<geometry><mesh filename="package://gone/millimetres.stl" scale="0.001 0.001 0.001"/></geometry>'
        path.write_text(f'<robot name="r"><link name="a"><visual>{mesh}</visual></link></robot>')
    elif name.endswith(".xml"):
        body = '<body><freejoint/><geom type="box" size="0.05 0.03 0.02"/></body><geom type="plane" size="1 1 1"/>'
        path.write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    else:
        Image.new("RGB", (4, 4), "red").save(folder / "red.png")
        (folder / "brick.usda").write_text(USD)
        if name.endswith(".usdz"):
            UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath(str(folder / "brick.usda")), str(path))
            (folder / "red.png").unlink()
    return path


@pytest.mark.parametrize("suffix", ["obj", "stl", "glb", "urdf", "xml", "usda", "usdz"])
def test_each_format_gives_the_same_brick(tmp_path, suffix):
    thing = opened(saved(tmp_path, f"brick.{suffix}"))
    (part,) = thing.parts
    assert np.ptp(part.points(), axis=0) == pytest.approx(SIZE, abs=1e-5)
    assert volume(part.matter[0]) == pytest.approx(np.prod(SIZE), rel=1e-4)
    assert thing.notes == ()
    if suffix.startswith("usd"):
        (look,) = thing.appearances.values()
        assert look.color[0] > 0.8 > 0.05 > look.color[1]


def test_a_hole_is_closed_and_reported(tmp_path):
    ball = trimesh.creation.icosphere(2, 0.05)
    whole = ball.volume
    ball.update_faces(np.arange(3, len(ball.faces)))
    ball.export(tmp_path / "ball.stl")
    thing = opened(tmp_path / "ball.stl", max_pieces=1)
    assert "holes were closed" in thing.notes[0]
    assert volume(thing.parts[0].matter[0]) == pytest.approx(whole, rel=0.01)


def test_a_sheet_with_no_volume_gets_its_mass_from_its_colliders(tmp_path):
    cup = brick()
    cup.update_faces(cup.face_normals[:, 2] < 0.5)
    cup.export(tmp_path / "cup.stl")
    assert "open or not manifold" in opened(tmp_path / "cup.stl", max_pieces=1).notes[0]


def test_two_boxes_that_share_an_edge_are_read(tmp_path):
    trimesh.util.concatenate([brick(), brick().apply_translation((0.1, 0.06, 0))]).export(tmp_path / "two.stl")
    (part,) = opened(tmp_path / "two.stl", max_pieces=1).parts
    assert volume(part.matter[0]) == pytest.approx(2 * np.prod(SIZE), rel=1e-3)


def test_a_missing_texture_is_reported(tmp_path):
    (tmp_path / "b.mtl").write_text("newmtl paint\nKd 1 0 0\nmap_Kd gone.png\n")
    (tmp_path / "b.obj").write_text("mtllib b.mtl\nusemtl paint\n" + brick().export(file_type="obj"))
    assert "gone.png, which is missing" in opened(tmp_path / "b.obj").notes[0]


def test_an_object_that_cannot_stand_is_laid_down(tmp_path):
    trimesh.creation.cone(0.03, 0.1).apply_scale((1, 1, -1)).export(tmp_path / "top.stl")
    assert "was tipped by" in opened(tmp_path / "top.stl").notes[0]


@pytest.mark.parametrize(
    ("name", "contents", "keys", "expected"),
    [
        ("mm.stl", lambda: brick().apply_scale(1000).export(file_type="stl"), (), "set family.scale=0.001"),
        ("many.stl", lambda: brick().export(file_type="stl"), ("family.max_triangles=8",), "max_triangles is 8"),
        ("empty.obj", lambda: b"", (), "holds no triangles"),
        ("broken.glb", lambda: b"glTF and no more", (), "cannot be read as GLB"),
        ("broken.urdf", lambda: b"<robot>", (), "not well-formed XML"),
        ("broken.usda", lambda: b"#usda 1.0\ndef {", (), "broken.usda"),
        ("page.xml", lambda: b"<html/>", (), "begins with <html>"),
        ("notes.txt", lambda: b"a mug", (), "must end in .obj"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(load, tmp_path, name, contents, keys, expected):
    (tmp_path / name).write_bytes(contents())
    with pytest.raises(refscene.ConfigError, match=expected):
        load("family=specimen", f"family.asset='{tmp_path / name}'", *keys)


def test_a_scenes_id_follows_the_assets_contents_and_not_its_path(load, tmp_path):
    def id_of(path):
        return load("family=specimen", f"family.asset='{path}'").scene_id

    first = saved(tmp_path, "brick.stl")
    brick().apply_scale(1.1).export(tmp_path / "larger.stl")
    assert id_of(first) == id_of(shutil.copy(first, tmp_path / "copy.stl")) != id_of(tmp_path / "larger.stl")


def test_an_assets_own_physics_and_names_reach_no_file_of_the_run(load):
    run = refscene.make_scene(load("family=specimen", *SMALL_FRAMED, f"family.asset='{SPECIMENS / 'bin.urdf'}'"))
    assert set(run.theta) == {"specimen_part_1.mass", *(f"specimen_joint_1.joint_{k}" for k in ("damping", "friction"))}
    files = [path for path in (run.folder / "observation").rglob("*.*") if path.suffix != ".png"]
    text = " ".join(path.read_text() for path in files if path.suffix != ".csv") + json.dumps(run.theta)
    assert not [word for word in ("0.73519", "0.04173", "0.02917", "bin.urdf", '"lid"') if word in text]
    assert "the link lid" in (run.folder / "report.html").read_text()


@pytest.mark.slow
def test_a_concave_mesh_keeps_its_hollow_and_is_cut_the_same_way_each_time():
    tray = trimesh.load_mesh(SPECIMENS / "tray.obj")
    first, second = (convex_pieces(tray.vertices, tray.faces) for _ in range(2))
    assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))
    assert sum(trimesh.PointCloud(points).convex_hull.volume for points in first) < 1.5 * tray.volume
