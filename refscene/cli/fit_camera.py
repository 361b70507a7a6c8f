"""`refscene fit-camera LANDMARKS`: find a photograph's camera from a cabinet's corners and the floor's grout lines."""

import argparse
import shlex

import yaml
from PIL import Image

from refscene.cli.console import short
from refscene.config.from_photo import config_for_match
from refscene.errors import InputError
from refscene.photo.fit import UNKNOWNS, fit_landmarks
from refscene.photo.landmarks import Landmarks, Match
from refscene.photo.pictures import fit_overlay, open_photo
from refscene.report.tables import Table
from refscene.storage.files import scratch_folder, user_path, write_text

_EXPERIMENT = "photo"
_HEADER = "# @package _global_\n# Written by refscene fit-camera.\n"


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene fit-camera", description=__doc__)
    parser.add_argument("landmarks", type=user_path, help="JSON or YAML; the guide to photographs has the form")
    parser.add_argument("--photo", type=user_path, help="in place of the one that the landmarks name")
    parser.add_argument("--to", type=user_path, metavar="DIR", help="by default <the landmarks' name>_fit, beside them")
    options = parser.parse_args(arguments)
    landmarks, folder = Landmarks.read(options.landmarks), options.to
    folder = folder or options.landmarks.with_name(f"{options.landmarks.stem}_fit")
    path = options.photo or (options.landmarks.parent / landmarks.photo if landmarks.photo else None)
    size = (landmarks.width, landmarks.height)
    photo = open_photo(path) if path else Image.new("RGB", size, "dimgray")
    if photo.size != size:
        raise InputError(
            f"{path} is {photo.width} by {photo.height}, and the landmarks are for {size[0]} by {size[1]}."
        )
    match, target = fit_landmarks(landmarks), folder / f"experiment/{_EXPERIMENT}.yaml"
    if target.exists() and not target.read_bytes().startswith(_HEADER.encode()):
        raise InputError(f"{target} was not written by fit-camera, and would be lost. Choose another --to.")
    write_text(
        target,
        _HEADER
        + yaml.safe_dump(config_for_match(match, path), default_flow_style=None, sort_keys=False, allow_unicode=True),
    )
    match.write(folder / "fit.json")
    with scratch_folder(folder) as scratch:
        fit_overlay(photo, landmarks, match).save(scratch / "overlay.png")
        (scratch / "overlay.png").replace(folder / "overlay.png")
    print(*(table.text() for table in _tables(match)), sep="\n\n")
    print(f"\nOverlay  {short(folder / 'overlay.png')}")
    print(f"To make the scene: refscene --config-dir {shlex.quote(str(short(folder)))} experiment={_EXPERIMENT}")
    return 0


def _tables(match: Match) -> list[Table]:
    camera, errors = match.camera, match.standard_errors
    values = dict(
        zip(
            UNKNOWNS[:3] + UNKNOWNS[7:],
            (*camera.eye, match.width, match.depth, match.tile_pitch, *match.tile_offset),
            strict=True,
        )
    )
    rows = [(name, f"{value:.4f} m", f"± {errors[name]:.4f}") for name, value in values.items()]
    rows += [("fovy", f"{camera.fovy_deg:.2f}°", ""), ("roll", f"{camera.roll_deg:.2f}°", "")]
    if match.robot_position:
        rows.append(("robot", "{:.4f}, {:.4f} m".format(*match.robot_position), ""))
    misses = [(name, f"{miss:.2f}") for name, miss in match.corner_residuals_px.items()]
    misses += [
        (f"grout[{index}]", "{:.2f}, {:.2f}".format(*ends)) for index, ends in enumerate(match.grout_residuals_px)
    ]
    return [
        Table("Fitted", ("unknown", "value", "standard error"), rows),
        Table(f"Residuals, which suggest a noise of {match.noise_px:.2f} px", ("landmark", "px"), misses),
    ]
