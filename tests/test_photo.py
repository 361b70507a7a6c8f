"""Fitting a camera to landmarks, and comparing a view with a photograph."""

import json
import shlex

import numpy as np
import pytest
import yaml
from helpers import QUICK
from PIL import Image, ImageChops, ImageDraw

import refscene
from refscene.errors import InputError
from refscene.photo.fit import fit_landmarks
from refscene.photo.landmarks import Landmarks
from refscene.photo.pictures import chamfer
from refscene.scene.camera import Camera
from refscene.storage.hashing import hash_tree

SOURCE = Camera(
    eye=(1.93489, -1.63035, 1.5261),
    forward=(-0.658076, 0.616647, -0.432068),
    roll_deg=4.0697,
    fovy_deg=29.2663,
    width=712,
    height=562,
)
BEHIND = Camera(eye=(-2.5, 2.2, 2.0), target=(-0.3, 0.0, 0.3), roll_deg=-10.0, fovy_deg=55.0, width=900, height=600)
CORNERS = {
    "front_left_bottom": (0, -0.465, 0),
    "front_right_bottom": (0, 0.465, 0),
    "back_left_bottom": (-0.669, -0.465, 0),
    "front_left_counter": (0.025, -0.49, 0.9),
    "front_right_top": (0, 0.465, 0.86),
}


def landmarks(camera=SOURCE, noise=0.0, seed=0):
    random, grout = np.random.default_rng(seed), []

    def seen(points):
        pixels = camera.project(points)
        return (pixels + random.normal(0, noise, pixels.shape)).tolist()

    for axis, offset in (("x", 0.102), ("y", 0.196)):
        for number in range(-3, 4):
            points = np.array([(far, offset + 0.576 * number, 0) for far in np.linspace(-2, 2, 81)])
            points = points if axis == "x" else points[:, [1, 0, 2]]
            framed = points[
                ((pixels := camera.project(points)) > 6).all(axis=1)
                & (pixels < (camera.width - 6, camera.height - 6)).all(axis=1)
            ]
            if len(framed) > 8 and sum(line["along"] == axis for line in grout) < 4:
                grout.append({"along": axis, "number": number + 10, "ends": seen(framed[[0, -1]])})
    corners = dict(zip(CORNERS, seen(list(CORNERS.values())), strict=True))
    return {"width": camera.width, "height": camera.height, "corners": corners, "grout": grout}


@pytest.mark.slow
@pytest.mark.parametrize("camera", [SOURCE, BEHIND])
def test_exact_landmarks_give_the_camera_the_cabinet_and_the_tiles(camera):
    match = fit_landmarks(Landmarks(**landmarks(camera)))
    assert np.linalg.norm(np.subtract(match.camera.eye, camera.eye)) < 1e-3
    assert (match.camera.roll_deg, match.camera.fovy_deg) == pytest.approx((camera.roll_deg, camera.fovy_deg), abs=1e-3)
    assert (match.width, match.depth, match.tile_pitch, *match.tile_offset) == (0.93, 0.669, 0.576, 0.196, 0.102)


@pytest.mark.slow
def test_with_a_pixel_of_noise_the_residual_is_at_that_noise():
    matches = [fit_landmarks(Landmarks(**landmarks(noise=1.0, seed=seed))) for seed in range(3)]
    assert np.sqrt(np.mean([match.noise_px**2 for match in matches])) == pytest.approx(1, abs=0.3)
    for match in matches:
        assert abs(match.camera.eye[0] - SOURCE.eye[0]) < 4 * match.standard_errors["eye_x"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda data: data.update(corners=dict(list(data["corners"].items())[:3])), "too few landmarks: 3 corners"),
        (lambda data: data.update(grout=data["grout"][:2]), "too few landmarks.* 0 along y"),
        (
            lambda data: [data["corners"].pop(name) for name in CORNERS if "back" in name],
            "degenerate: they leave depth open",
        ),
        (lambda data: data.update(corners=dict.fromkeys(CORNERS, (300, 300))), "degenerate|No camera"),
        (lambda data: data["grout"][0].update(number=40), "No camera fits|degenerate"),
        (lambda data: data["grout"][0].update(ends=[[5, 5], [5, 5]]), r"ends of grout\[0\]"),
        (lambda data: data["corners"].update(front_left_top=[900, 5]), "outside 712 by 562"),
        (lambda data: data["corners"].update(front=[9, 5]), "front_left_bottom"),
    ],
)
def test_too_few_or_degenerate_landmarks_get_a_clear_error(tmp_path, change, expected):
    change(data := landmarks())
    (tmp_path / "marks.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=expected):
        fit_landmarks(Landmarks.read(tmp_path / "marks.json"))


@pytest.mark.slow
def test_a_fit_writes_a_config_whose_view_matches_the_photograph(verb, copied, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.open(copied.folder / "hidden/renders/A/reference_match.png").save("my photo.jpg", quality=95)
    marks = landmarks() | {"photo": "my photo.jpg", "robot_base": SOURCE.project((0.655, -0.026, 0)).tolist()}
    (tmp_path / "marks.yaml").write_text(yaml.safe_dump(marks))
    status, output = verb("fit-camera", "marks.yaml")
    assert (status, Image.open("marks_fit/overlay.png").size) == (0, (712, 562))
    _, folder, experiment = shlex.split(output.rpartition("refscene ")[2])
    config = refscene.load_config(experiment, *QUICK, "demo_views=false", f"output_root='{root}'", config_dir=folder)
    assert config.family.robot.position == (0.655, -0.026)
    matched = refscene.make_scene(config)
    before = hash_tree(matched.folder)
    assert (
        verb("compare", matched.folder, "--to", "kept")[0]
        == verb("compare", copied.folder, "my photo.jpg", "--to", "kept")[0]
        == 0
    )
    same, pulled = (json.loads((tmp_path / f"kept/iter_0{n}/comparison.json").read_text()) for n in (1, 2))
    assert same["chamfer_px"] < 0.5 < 2 < pulled["chamfer_px"]
    assert hash_tree(matched.folder) == before
    assert "another shape" in verb("compare", matched.folder, "--camera", "workspace")[1]
    Image.new("RGB", (712, 562)).save("my photo.jpg")
    assert "not the photograph that photo.sha256 pins" in verb("compare", matched.folder)[1]
    with pytest.raises(refscene.ConfigError, match="not the photograph"):
        refscene.load_config(experiment, config_dir=folder)


@pytest.mark.parametrize("shift", [0, 3, 11])
def test_the_chamfer_distance_of_a_shifted_edge_is_its_shift(shift):
    picture = Image.new("RGB", (200, 100))
    ImageDraw.Draw(picture).rectangle((60, 0, 120, 100), "white")
    assert chamfer(picture, ImageChops.offset(picture, shift, 0))[:2] == pytest.approx((shift, shift), abs=0.01)
