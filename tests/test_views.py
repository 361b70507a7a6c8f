"""Masks, depth and cameras agree with each other, and each view gate fails on a view broken for it."""

import dataclasses
import json

import numpy as np
import pytest
from helpers import QUICK, edit, failures
from PIL import Image

import refscene
from refscene.pipeline.stages.render import check_views
from refscene.render import gates
from refscene.render.protocol import View
from refscene.render.raster import Meshes
from refscene.scene.pose import Pose
from refscene.usd import primitives
from refscene.usd.read_visuals import SavedCamera, moved, read_visuals

CAMERAS = ("reference_match", "workspace")


def public_camera(run, name):
    return json.loads((run.observations["two_views-none"] / "cameras.json").read_text())["cameras"][name]


def to_pixels(camera, points):
    local = (np.linalg.inv(camera["camera_to_world"]) @ np.c_[points, np.ones(len(points))].T)[:3]
    return (
        camera["fx"] * local[0] / local[2] + camera["cx"],
        camera["fy"] * local[1] / local[2] + camera["cy"],
        local[2],
    )


def to_world(camera, depth, mask):
    rows, columns = np.nonzero(mask)
    z = depth[mask]
    local = [(columns + 0.5 - camera["cx"]) / camera["fx"] * z, (rows + 0.5 - camera["cy"]) / camera["fy"] * z, z, z**0]
    return (np.array(camera["camera_to_world"]) @ local)[:3].T


def view(run, name, state="A"):
    return View.load(run.folder / "hidden/renders" / state, name)


@pytest.mark.parametrize("name", CAMERAS)
def test_cameras_json_alone_projects_the_handle_onto_its_mask(published, name):
    bar = np.linspace((0.035, -0.07, 0.755), (0.035, 0.07, 0.755), 15)
    u, v, _ = to_pixels(public_camera(published, name), bar)
    assert view(published, name).mask("drawer/handle_bar")[v.astype(int), u.astype(int)].all()


def test_depth_is_metric_and_both_maps_agree_in_the_world(published):
    (first, second), (a, b) = (view(published, n) for n in CAMERAS), (public_camera(published, n) for n in CAMERAS)
    assert np.abs(to_world(a, first.depth_m, first.mask("floor/slab"))[:, 2]).max() < 1e-4
    points = to_world(a, first.depth_m, first.mask("drawer/front"))
    assert np.median(np.abs(points[:, 0])) < 1e-5
    u, v, z = to_pixels(b, points)
    pixels = v.astype(int), u.astype(int)
    seen = second.mask("drawer/front")[pixels]
    assert seen.mean() > 0.8
    assert np.quantile(np.abs(second.depth_m[pixels] - z)[seen], 0.95) < 0.003  # half a pixel's slope


def test_state_b_shows_the_drawer_where_the_engine_left_it(published):
    shown = view(published, "workspace", "B")
    points = to_world(public_camera(published, "workspace"), shown.depth_m, shown.mask("drawer/front"))
    assert np.median(points[:, 0]) == pytest.approx(0.198, abs=0.001)


def test_an_object_behind_the_camera_has_no_pixel(quick):
    camera = quick.cameras["workspace"]
    pose = camera.usd_to_world()
    behind, ahead = (moved(primitives.box((0.5,) * 3), pose @ Pose.at((0, 0, z)).matrix()) for z in (2, -2))
    meshes = Meshes([behind, ahead])
    hits = meshes.cast(SavedCamera(pose, camera.fovy_deg, camera.width, camera.height), {})
    assert set(meshes.part_of[hits.triangles].ravel()) == {0, 2}
    assert np.isnan(camera.project(behind.points)).all()


@pytest.mark.slow
def test_masks_and_depth_are_what_mitsubas_own_rays_meet(load, published):
    config = load(*QUICK, "renderer.backend=scalar")  # the others would compile a kernel for each ray
    renderer = config.renderer.open(published.usd, config.cache_folder, 1)
    shown, camera = renderer.render("workspace", {}), public_camera(published, "workspace")
    import mitsuba as mi

    chosen = (np.random.default_rng(0).random(shown.depth_m.shape) < 0.002) & (shown.depth_m > 0)
    eye, errors = np.array(camera["camera_to_world"])[:3, 3], []
    for point in to_world(camera, shown.depth_m, chosen):
        ray = mi.Ray3f(eye.tolist(), ((point - eye) / np.linalg.norm(point - eye)).tolist())
        errors.append(renderer._scene.ray_intersect(ray).t - np.linalg.norm(point - eye))
    assert len(errors) > 400
    assert np.quantile(np.abs(errors), 0.995) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["auto", "scalar"])
def test_pixels_do_not_depend_on_the_number_of_threads(load, published, backend):
    config = load(*QUICK, f"renderer.backend={backend}", "renderer.samples=4")
    one, three = (config.renderer.open(published.usd, config.cache_folder, n).render("workspace", {}) for n in (1, 3))
    assert np.array_equal(one.rgb, three.rgb)
    assert np.abs(one.rgb.astype(int) - view(published, "workspace").rgb).mean() < 4


def test_a_views_key_follows_what_is_seen_and_nothing_else(published, copied):
    before = read_visuals(published.usd).digest("workspace")
    edit(copied.usd, {"drawer.physics:mass": 1.0, "Cameras/reference_match.focalLength": 10.0})
    assert read_visuals(copied.usd).digest("workspace") == before
    seen = {before}
    for change in (
        {"Lights/key.inputs:intensity": 5.0},
        {"Looks/tile/surface.inputs:roughness": 0.9},
        {"drawer.xformOp:translate": (0.1, 0, 0.755)},
        {"Cameras/workspace.focalLength": 10.0},
    ):
        edit(copied.usd, change)
        seen.add(read_visuals(copied.usd).digest("workspace"))
    assert len(seen) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([f"family.lights.{name}.intensity=0" for name in ("dome", "key", "fill")], r"exposure .*mean is 0, and must"),
        (["renderer.exposure=80"], "exposure .*clipped_fraction"),
        (["renderer.denoiser=none"], "noise .*sigma is .* at most 6"),
        (["camera.workspace.eye=[-2.4,0,2.2]"], "visibility .*handle_px is 0"),
        (["camera.workspace.target=[3,3,0]"], "landmarks .*base_on_robot is False"),
        (["camera.workspace=${camera.reference_match}"], "views_differ .* is 0"),
    ],
)
def test_a_run_with_a_bad_view_publishes_nothing(load, tmp_path, overrides, expected):
    with pytest.raises(refscene.GateError, match=expected):
        refscene.make_scene(load(*QUICK, "demo_views=false", *overrides), tmp_path)
    run = refscene.load_run(tmp_path)
    assert (run.record.status, run.record.reached, run.record.cause) == ("failed", "render", "gate")
    assert not (tmp_path / "bundle").exists()
    assert not run.observations


def origin(config, run):
    return failures(check_views(config, run, run.folder / "hidden/renders")["renders"])


def test_a_render_of_an_older_scene_is_stale(quick, copied):
    assert origin(quick, copied) == {}
    edit(copied.usd, {"Lights/key.inputs:intensity": 5.0})
    assert "hidden/scene.usda" in origin(quick, copied)["staleness"]


def test_a_view_from_elsewhere_fails_provenance(load, quick, copied):
    assert "samples" in origin(load(*QUICK, "renderer.samples=16"), copied)["provenance"]
    Image.new("RGB", (640, 480)).save(copied.folder / "hidden/renders/A/workspace.png")
    assert "A/workspace.png" in origin(quick, copied)["provenance"]


def test_a_wrong_size_or_a_wrong_camera_fails(quick, published):
    shot = gates.Shot("A", "workspace", quick.cameras["workspace"], view(published, "workspace"))
    assert "712x562" in gates.size(dataclasses.replace(shot, view=view(published, "reference_match"))).reason
    rolled = dataclasses.replace(shot, camera=shot.camera.model_copy(update={"roll_deg": 12.0}))
    assert "landmarks" in failures(quick.family.check_view(rolled, published.scene, quick.limits))
