"""Part of sampling: put the config's assets in the place of a scene's own decoration."""

from functools import partial
from pathlib import Path

from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError, StageError
from refscene.scene.pose import Pose
from refscene.scene.schema import Scene
from refscene.storage.cache import Cache

_SCOPES = ("Looks", "Lights", "Cameras", "PhysicsMaterials", "PhysicsScene")


def furnish(config: RunConfig, scene: Scene, folder: Path, cache: Cache) -> Scene:
    """Add the config's assets to a scene, and write their files under `folder`, which is that of the USD."""
    if not config.assets:
        return scene
    from refscene.assets.strip import write_stripped
    from refscene.usd.assets import FOLDER

    decoration, poses = {body.name: body for body in scene.bodies if not body.has_physics}, {}
    taken = {part.name for parts in (scene.bodies, scene.joints, scene.robots) for part in parts} - decoration.keys()
    for name, package in config.assets.items():
        asset = package.asset
        if name in (*taken, *_SCOPES):
            raise ConfigError(f"assets.{name}: that names a part of the scene which no asset can replace.")
        if asset.position is None and name not in decoration:
            raise ConfigError(
                f"assets.{name} needs a position, or the name of what it replaces: {', '.join(decoration) or 'none'}."
            )
        place = decoration[name].pose if asset.position is None else Pose(position=asset.position)
        poses[name] = Pose.from_matrix(place.matrix() @ Pose.at((0, 0, 0), asset.yaw_deg).matrix())
        key = [asset.sha256, asset.usd, asset.scale]
        try:
            cache.provide("assets", key, partial(write_stripped, package), folder / FOLDER / name)
        except StageError as error:
            raise ConfigError(f"assets.{name}: {error}") from error
    return scene.model_copy(update={"assets": poses, "bodies": tuple(b for b in scene.bodies if b.name not in poses)})
