"""Write a scene's two USD files."""

from pathlib import Path

from pxr import Sdf, Usd

from refscene.robot.model import Robot
from refscene.scene.schema import Scene
from refscene.storage.cache import Cache
from refscene.usd import author
from refscene.usd.assets import place_asset
from refscene.usd.physics import add_physics
from refscene.usd.robot import asset_key, asset_path, place_robot, write_robot
from refscene.usd.textures import write_images
from refscene.usd.visuals import add_visuals


def write_scene(scene: Scene, robot: Robot, folder: Path, cache: Cache) -> None:
    """Write `scene_physics.usda`, and `scene.usda`: a copy of it with the robots and all that is seen.

    The scene's assets must be in the folder already.
    """
    stage = Usd.Stage.Open(Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), str(folder / "scene.usda")))
    author.start_stage(stage, author.WORLD)
    add_physics(stage, scene)
    author.export(stage, folder / "scene_physics.usda")
    if scene.robots:
        target = (folder / asset_path(robot)).parent
        cache.provide("robots", asset_key(robot), lambda made: write_robot(robot, made), target)
    for placement in scene.robots:
        place_robot(stage, robot, placement)
    write_images(scene.appearances.values(), folder, cache)
    add_visuals(stage, scene)
    for name, pose in scene.assets.items():
        place_asset(stage, name, pose)
    author.export(stage, folder / "scene.usda")


def write_physics(scene: Scene, path: Path) -> None:
    """Write a USD file with only what an engine needs of a scene, and without its robots."""
    stage = author.new_stage(author.WORLD)
    add_physics(stage, scene)
    author.export(stage, path)
