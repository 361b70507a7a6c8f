import shutil

import numpy as np
import pytest
from helpers import SMALL_VARIED, edit, failures, sample

import refscene
from refscene.checks.static import check_files
from refscene.render.protocol import View
from refscene.usd.patterns import pattern


@pytest.fixture(scope="module")
def config(load):
    return load(*SMALL_VARIED, "seed=0")


@pytest.mark.slow
def test_seeds_differ_in_everything_that_should_vary(load):
    scenes = [sample(load("family=kitchen_varied", f"seed={seed}")).scene for seed in range(4)]
    aspects = [
        lambda s: s.body("island").shape("countertop").size,
        lambda s: s.body("drawer").pose,
        lambda s: s.body("drawer").shape("handle_bar").size,
        lambda s: s.robots[0].base,
        lambda s: s.appearances["tile"],
        lambda s: s.appearances["cabinet"],
        lambda s: s.body("walls"),
        lambda s: s.lights["key"],
        lambda s: s.cameras["front_left"].eye,
    ]
    assert [len(set(map(aspect, scenes))) for aspect in aspects] == [4] * len(aspects)


@pytest.mark.slow
def test_theta_and_the_layout_do_not_disturb_each_other(load):
    plain, heavy, narrow = (
        sample(load("family=kitchen_varied", override)).scene
        for override in ("seed=2611", "family.theta.drawer.mass=[5,6]", "family.vary.sizes.island.width=[0.7,0.72]")
    )
    assert narrow.theta == plain.theta
    assert heavy.without_physics() == plain.without_physics()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("family.vary.robot.x=[2,3]", "plan_ik 3"),
        ("family.vary.sizes.drawer.depth=[2,3]", r"fit \(drawer.depth is too great for island.depth\) 3"),
        ("family.vary.framing.margin=[0.3,0.3]", "framing_"),
        ("family.vary.framing.margin=[6,6]", "framing_behind_wall"),
    ],
)
def test_resampling_is_bounded_and_counted(load, override, expected):
    with pytest.raises(refscene.GateError, match=f"No kitchen passed in 3 attempts. Rejections: .*{expected}"):
        sample(load("family=kitchen_varied", "family.vary.attempts=3", "family.pull.ik_starts=1", override))


@pytest.mark.slow
def test_the_floor_is_drawn_with_the_texture_that_the_usd_names(config):
    """Seed 0's floor is chequered: predict each pixel's square from its depth alone."""
    run, camera = refscene.make_scene(config), "front_left"
    view, look, camera = (
        View.load(run.folder / "hidden/renders/A", camera),
        run.scene.appearances["tile"],
        run.scene.cameras[camera],
    )
    assert look.texture.pattern == "checker"
    rows, columns = np.nonzero(view.mask("floor/slab"))
    pixels = (np.c_[columns, rows] + 0.5 - (camera.width / 2, camera.height / 2)) / camera.focal_px
    local = np.c_[pixels, np.ones(len(rows))] * view.depth_m[rows, columns, None]
    x, y, _, _ = camera.opencv_to_world() @ np.c_[local, np.ones(len(rows))].T
    square = (np.floor(4 * x / look.texture.size_m) + np.floor(4 * y / look.texture.size_m)) % 2
    assert abs(np.corrcoef(square, view.rgb[rows, columns, 1])[0, 1]) > 0.9


@pytest.mark.slow
def test_a_missing_or_swapped_texture_fails_the_static_checks(config, tmp_path):
    run = refscene.make_scene(config)
    hidden = shutil.copytree(run.usd.parent, tmp_path / "hidden", copy_function=shutil.copyfile)
    other = next(path for path in sorted((hidden / "textures").iterdir()) if "checker" not in path.name)
    edit(hidden / "scene.usda", {"Looks/tile/image.inputs:file": f"./textures/{other.name}"})
    assert "has texture" in failures(check_files(hidden, run.scene, config.robot, 1e-6)["scene.usda"])["S9"]
    other.unlink()
    assert "does not exist" in failures(check_files(hidden, run.scene, config.robot, 1e-6)["scene.usda"])["S1"]


@pytest.mark.ci
@pytest.mark.parametrize("name", ["wood", "marble", "granite"])
def test_a_pattern_has_no_seam(name):
    image = pattern(name, 1).astype(float)
    for rows in (image, image.T):
        assert np.abs(rows[0] - rows[-1]).mean() < 1.2 * np.abs(np.diff(rows, axis=0)).mean(axis=1).max()
    assert image.std() > 10
    assert not np.array_equal(image, pattern(name, 2))
