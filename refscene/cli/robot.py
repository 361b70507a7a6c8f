"""`refscene robot FILE --name NAME --to DIR`: write a robot's config from a URDF or MJCF file, try it, and draw it.

Given a config that you have edited, in place of the robot's file, it only tries it and draws it.
"""

import argparse
import io
import re
from pathlib import Path

import yaml

from refscene.checks.record import require
from refscene.cli.console import short
from refscene.config.compose import CONF, read_config_file
from refscene.config.parsing import parse
from refscene.engines.registry import PACKAGES, EngineChoice
from refscene.errors import ConfigError
from refscene.pipeline.robot_trial import try_robot
from refscene.report.tables import Table
from refscene.robot.guess import guess_spec
from refscene.robot.model import Robot
from refscene.robot.spec import RobotSpec
from refscene.scene.growth import stable_dump
from refscene.storage.files import user_path, write_bytes, write_text


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene robot", description=__doc__)
    parser.add_argument("file", help="a path, or a package:// address")
    parser.add_argument("--name", help="by which robot=NAME chooses it")
    parser.add_argument("--to", metavar="DIR", help="a folder for --config-dir. The config goes to DIR/robot/NAME.yaml")
    parser.add_argument("--hand", metavar="LINK", help="where the arm ends, if the guess is wrong")
    parser.add_argument("--gripper", metavar="FILE", help="a gripper to put on the arm")
    parser.add_argument("--flange", metavar="LINK", help="the arm's link or frame that takes that gripper")
    parser.add_argument("--engine", choices=[*PACKAGES, "auto"], default="auto")
    options = parser.parse_args(arguments)
    every = tuple(PACKAGES)
    choice = (
        EngineChoice(names=every, optional=every) if options.engine == "auto" else EngineChoice(names=(options.engine,))
    )
    if options.file.endswith((".yaml", ".yml")):
        target = user_path(options.file)
        robot = Robot(parse(RobotSpec, read_config_file(target), "robot"))
    elif not (options.to and re.fullmatch(r"[A-Za-z_]\w*", options.name or "", re.ASCII)):
        parser.error("a robot's file needs --to, and a --name of letters, digits and underscores")
    else:
        target = user_path(options.to) / "robot" / f"{options.name}.yaml"
        robot = _write_config(target, options)
    for sentence in robot.repairs:
        print(f"Repaired: {sentence}")
    if robot.unread:
        print(f"Not read: {', '.join(robot.unread)}.")
    groups, picture = try_robot(robot, choice.resolve())
    picture.save(image := io.BytesIO(), "PNG")
    write_bytes(target.with_suffix(".png"), image.getvalue())
    rows = [(name, c.id, c.status.replace("_", " "), c.title) for name, found in groups.items() for c in found]
    print("", Table("Trial", ("on", "check", "status", ""), rows).text(), sep="\n")
    print(f"Config   {short(target)}\nPicture  {short(target.with_suffix('.png'))}")
    require(groups)
    print(f"Use it with: refscene --config-dir {short(target.parents[1])} robot={target.stem}")
    return 0


def _write_config(target: Path, options: argparse.Namespace) -> Robot:
    if (CONF / "robot" / target.name).exists():
        raise ConfigError(f"robot={options.name} is built in. Choose another name.")
    if target.exists():
        raise ConfigError(f"{target} exists, and may hold your edits. Remove it, or choose another name.")
    arm, gripper = (
        each and (each if "://" in each else str(user_path(each))) for each in (options.file, options.gripper)
    )
    spec, guesses = guess_spec(arm, options.name, options.hand, gripper, options.flange)
    data = yaml.safe_dump(stable_dump(spec), default_flow_style=None, sort_keys=False, allow_unicode=True, width=120)
    heading = (
        "# Each package's text has the description, and carries the credit. Write both before you publish scenes.\n"
    )
    write_text(target, heading + data.replace("${", r"\${"))
    for sentence in guesses:
        print(f"Guessed: {sentence}")
    return Robot(spec)
