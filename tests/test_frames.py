"""The rasteriser finds what exact rays meet, and each look of episode frames shows what it promises."""

import json
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from helpers import BENCHMARK, RECORD, WRIST_ONLY, simulator
from hypothesis import given
from hypothesis import strategies as st

import refscene
from refscene.episodes import find_recordings
from refscene.errors import StageError, UnavailableError
from refscene.gym import SceneEnv
from refscene.render.egl import egl_context
from refscene.render.frames import open_frames
from refscene.render.raster import NEAR_M, Meshes, projection_of
from refscene.scene.camera import Camera
from refscene.scene.pose import transform
from refscene.usd import primitives
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedLight, SavedSurface, SavedVisuals, moved

VARIED = {"light_intensity": 0.4, "light_color": 0.2, "light_deg": 30, "textures": 1, "camera_m": 0.02, "camera_deg": 2}


def looking(eye, target, width=96, height=72):
    camera = Camera(eye=eye, target=target, fovy_deg=50.0, width=96, height=72)
    return SavedCamera(camera.usd_to_world(), 50.0, width, height)


def pixel_of(camera, point):
    column, row, depth = projection_of(camera) @ [*point, 1]
    return int(row / depth), int(column / depth)


def frames(name):
    """A grey floor and a red ball that moves, under one lamp that stands over the origin."""
    floor = moved(primitives.box((8, 8, 0.1)), transform((0, 0, -0.05)))
    surfaces = (
        SavedSurface("floor/slab", None, floor, SavedLook((0.4, 0.4, 0.4), 0.9, 0.0, None)),
        SavedSurface("ball/shell", "ball", primitives.sphere(0.2), SavedLook((0.6, 0.05, 0.05), 0.9, 0.0, None)),
    )
    lights = {
        "lamp": SavedLight("rect", 1e5, (1.0, 1.0, 1.0), transform((0, 0, 3)), (0.2, 0.2)),
        "dome": SavedLight("dome", 20.0, (1.0, 1.0, 1.0), np.eye(4), ()),
    }
    try:
        return open_frames(name, SavedVisuals(surfaces, lights, {}, ball_at(0, 0)))
    except UnavailableError as error:
        pytest.skip(str(error))


def ball_at(x, y):
    return {"ball": transform((x, y, 0.7))}


SIDE = looking((2.5, 0.0, 1.6), (0.0, 0.0, 0.3))


@given(st.integers(0, 10**6), st.sampled_from([0.03, 0.3, 3.0]))
def test_the_rasteriser_finds_what_exact_rays_meet(seed, size):
    random, camera = np.random.default_rng(seed), looking((0.3, 0.2, 0.1), (0.0, 0.0, 0.0), 40, 30)
    corners = random.uniform(-1, 1, (60, 1, 3)) + random.normal(0, size, (60, 3, 3))
    points = corners.reshape(-1, 3)
    hits = Meshes([Triangles(points, points, np.arange(180).reshape(-1, 3))]).cast(camera, {})

    rows, columns = np.indices((30, 40)).reshape(2, -1) + 0.5
    steps = np.linalg.solve(projection_of(camera)[:, :3], [columns, rows, rows**0])
    weights = np.linalg.inv((corners - camera.usd_to_world[:3, 3]).mT) @ steps
    depth = 1 / weights.sum(axis=1)
    depth = np.where((weights >= 0).all(axis=1) & (depth >= NEAR_M), depth, np.inf)
    is_hit = np.isfinite(depth.min(axis=0))
    assert np.array_equal(hits.triangles.ravel(), np.where(is_hit, depth.argmin(axis=0), -1))
    assert hits.depth_m.ravel() == pytest.approx(np.where(is_hit, depth.min(axis=0), 0), rel=1e-5)


@pytest.mark.parametrize("index", [-1, 3])
def test_a_triangle_with_a_missing_corner_never_reaches_compiled_code(index):
    with pytest.raises(StageError, match="a point that it does not have"):
        Meshes([Triangles(np.eye(3), np.eye(3), np.array([[0, 1, index]]))])


@pytest.mark.parametrize(("name", "has_shadows"), [("shaded", True), ("mujoco", True), ("flat", False)])
def test_a_shadow_follows_its_body(name, has_shadows):
    renderer, under = frames(name), pixel_of(SIDE, (0, 0, 0))
    shaded, lit = (renderer.render(SIDE, ball_at(0, y), True) for y in (0, 0.8))
    assert shaded.mask("floor/*")[under] and lit.mask("floor/*")[under]
    assert (shaded.rgb[under].mean() < 0.7 * lit.rgb[under].mean()) == has_shadows
    red, green, _ = lit.rgb[pixel_of(SIDE, (0, 0.8, 0.8))]
    assert red > 1.5 * green


@pytest.mark.parametrize("name", ["shaded", "mujoco"])
def test_masks_and_depth_are_exact_at_each_pixels_centre(name):
    view = frames(name).render(SIDE, ball_at(0.3, 0.2), False)
    rows, columns = np.indices(view.depth_m.shape) + 0.5
    steps = np.stack([columns, rows, rows**0], axis=-1) @ np.linalg.inv(projection_of(SIDE)[:, :3]).T
    points = SIDE.usd_to_world[:3, 3] + view.depth_m[..., None] * steps
    assert np.abs(points[view.mask("floor/*"), 2]).max() < 1e-5
    assert np.linalg.norm(points[view.mask("ball/*")] - (0.3, 0.2, 0.7), axis=1) == pytest.approx(0.2, abs=0.003)
    assert view.mask("ball/*").sum() > 100 and not view.depth_m[view.instances == 0].any()


def test_a_frame_is_near_to_the_mean_of_a_much_larger_one():
    """Aliased edges and visible facets would be far from it."""
    errors = {}
    for name in ("shaded", "flat"):
        renderer, large = frames(name), replace(SIDE, width=96 * 8, height=72 * 8)
        small, mean = (renderer.render(camera, ball_at(0, 0), False).rgb for camera in (SIDE, large))
        errors[name] = np.abs(small - mean.reshape(72, 8, 96, 8, 3).mean(axis=(1, 3))).max()
    assert errors["shaded"] < 0.5 * errors["flat"]


def test_a_frame_does_not_depend_on_what_was_drawn_before():
    used, random = frames("shaded"), np.random.default_rng(0)
    for x, y in random.uniform(-1.5, 1.5, (8, 2)):
        kept, fresh = used.render(SIDE, ball_at(x, y), True), frames("shaded").render(SIDE, ball_at(x, y), False)
        assert np.array_equal(kept.instances, fresh.instances) and np.array_equal(kept.depth_m, fresh.depth_m)
        assert np.array_equal(kept.rgb, fresh.rgb)


@pytest.mark.parametrize("name", ["shaded", "flat"])
@pytest.mark.parametrize("place", [np.nan, np.inf, 1e30])
def test_a_body_of_a_diverged_simulation_is_left_out(name, place):
    with np.errstate(all="ignore"):
        view = frames(name).render(SIDE, ball_at(place, 0), True)
    assert view.mask("floor/*").any() and not view.mask("ball/*").any()


def test_mujocos_renderer_is_refused_before_any_episode_without_egl(pushing, monkeypatch):
    egl_context.cache_clear()
    monkeypatch.setitem(sys.modules, "mujoco.egl", None)
    with pytest.raises(UnavailableError, match=r"needs EGL.*camera_renderer=shaded"):
        simulator(pushing("until=validate", "extension.camera_renderer=mujoco"))


def varying(**amounts):
    return [f"extension.look_variation.{key}={value}" for key, value in amounts.items()]


def first_frames(config, episodes, camera="front_right"):
    views = []
    with simulator(config) as sim:
        sensor = sim.sensors.get(camera).resized(96, None)
        for episode in episodes:
            sim.begin(episode)
            views.append(sim.sensors.view(sensor))
    return views


STILL = "extension.variation={arm_rad:0,objects_m:0,objects_yaw_deg:0}"


def test_looks_do_not_vary_unless_asked(pushing):
    first, second = first_frames(pushing("until=validate", STILL), [0, 1])
    assert np.array_equal(first.rgb, second.rgb)


@pytest.mark.ci
@pytest.mark.parametrize("key", VARIED)
def test_each_variation_follows_the_episodes_number_alone(pushing, key):
    config = pushing("until=validate", STILL, *varying(**{key: VARIED[key]}))
    first, other, again = first_frames(config, [3, 4, 3])
    assert np.array_equal(first.rgb, again.rgb)
    assert np.abs(first.rgb.astype(int) - other.rgb).mean() > 0.5
    assert np.array_equal(first.depth_m, other.depth_m) != key.startswith("camera")


@pytest.mark.ci
def test_looks_follow_their_stream_and_not_theta(load):
    views = [
        first_frames(
            load("engine=mujoco", "until=validate", f"seed={seed}", *varying(**VARIED, stream=stream)), [0], "workspace"
        )[0]
        for seed, stream in ((2611, 0), (7, 0), (2611, 1))
    ]
    assert np.array_equal(views[0].rgb, views[1].rgb)
    assert np.abs(views[0].rgb.astype(int) - views[2].rgb).mean() > 5


def test_a_shaken_cameras_matrices_take_its_depth_to_the_table(pushing):
    with simulator(pushing("until=validate", *varying(camera_m=0.05, camera_deg=5))) as sim:
        sim.begin(1)
        sensor = sim.sensors.get("front_right").resized(96, None)
        depth, mask = (
            sim.sensors.view(sensor).depth_m,
            sim.sensors.mask(sensor) == sim.sensors.mask_names.index("table"),
        )
        rows, columns = np.nonzero(mask)
        local = np.linalg.solve(sensor.intrinsics, np.array([columns + 0.5, rows + 0.5, rows**0]) * depth[mask])
        heights = np.linalg.solve(sensor.extrinsics(sim.world), np.vstack([local, rows**0]))[2]
        assert np.quantile(heights, 0.8) == pytest.approx(sim.world.bounding_box("object_1")[0, 2], abs=0.001)


@pytest.mark.ci
def test_a_datasets_environment_has_the_look_that_was_recorded(pushing, verb, tmp_path):
    small = ("extension.extension_cfg_dict.data_collect.observer_cfgs.1.width=64", f"{RECORD}.record_fps=2")
    one = (f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.in_process=true", f"{RECORD}.postprocess_list=[]")
    look = ("extension.camera_renderer=flat", *varying(light_color=0.9))
    (folder,) = refscene.run_episodes(pushing("extension=record", *WRIST_ONLY, *small, *one, *look)).recording_folders
    (recording,) = find_recordings(folder)
    assert (recording.manifest.camera_renderer, recording.manifest.look_variation.light_color) == ("flat", 0.9)
    assert verb("dataset", folder, "--format", "robomimic", "--to", tmp_path / "set")[0] == 0
    with h5py.File(tmp_path / "set/demos.hdf5") as file:
        arguments = json.loads(file["data"].attrs["env_args"])["env_kwargs"]
    observed = SceneEnv(**arguments).reset(options={"episode": 0})[0]["wrist_cam_image"]
    assert np.abs(observed.astype(int) - next(iter(recording.images("wrist_cam")))).mean() < 3  # it is a JPEG
