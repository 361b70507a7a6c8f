"""A run's config, validated once into typed, frozen objects."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

import refscene.agent  # noqa: F401, for its stereotypes
from refscene import extras
from refscene.assets.config import Asset
from refscene.assets.package import AssetPackage, open_package
from refscene.config.cluster import Cluster, Local, Slurm
from refscene.config.parsing import parse, parse_target, target_of
from refscene.config.stances import fitted_to
from refscene.engines.registry import ISAAC, EngineChoice
from refscene.episodes.config import ExtensionConfig
from refscene.errors import ConfigError
from refscene.families.family import Family, Limits
from refscene.isaac.link import find_python
from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.labelled import LabelledScene
from refscene.observe.protocol import Lock, ObserveConfig
from refscene.observe.public import Facts
from refscene.observe.split import FrozenSet
from refscene.processes.pool import usable_cores
from refscene.render.isaac_rtx import IsaacRtx
from refscene.render.protocol import RendererConfig
from refscene.robot.model import Robot
from refscene.robot.spec import RobotSpec
from refscene.scene.camera import Camera
from refscene.scene.growth import FOR_HASH, stable_dump
from refscene.scene.secret import Secret
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Frozen, Name, NonNegative, Positive, Sha256
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data, hash_file

StageName = Literal["sample", "validate", "render", "publish"]
SEED_LIMIT = 2**63
MACHINE_KEYS = ("until", "output_root", "cluster", "batch", "secret_file", "protocol_lock", "isaac", "extension")
"""The top-level keys that are left out of a scene's hash, because they cannot change the scene.

They only choose paths, machines, the last stage, and what is run on the scene afterwards.
"""
_Path = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Validation(Frozen):
    """The `validation` config group: the limits that a scene's checks are held to."""

    static_tolerance: Positive
    """How far a value in the USD may be from the ground truth, as a multiple of max(1, |expected|)."""
    views_differ: NonNegative
    """The least mean difference between two cameras' views, in levels of 255."""
    limits: dict[str, Any]
    """The family's limits as plain data. `RunConfig.limits` holds them once they are parsed."""
    task: Literal["required", "recorded"] = "required"
    """Whether a scripted task that fails refuses the scene, or is only recorded, as θ outside the prior may need."""


class Isaac(Frozen):
    """The `isaac` config key, which names the Python interpreter that has Isaac Sim."""

    python: _Path | None


class Photo(Frozen):
    """The `photo` config key: the photograph that a scene is matched to, pinned by its hash."""

    path: _Path
    sha256: Sha256

    def checked(self) -> "Photo":
        """Return a copy with an absolute path. Raise `ConfigError` if the file is missing or has another hash."""
        path = user_path(self.path)
        if not path.is_file():
            raise ConfigError(f"photo.path={self.path} does not exist.")
        if (found := hash_file(path)) != self.sha256:
            raise ConfigError(f"{path} is not the photograph that photo.sha256 pins: its hash is {found}.")
        return Photo(path=str(path), sha256=found)


class ConfigKeys(Frozen):
    """The top-level keys of a config. A new key is declared here with its default, and read from `RunConfig.keys`."""

    seed: Annotated[int, Field(strict=True, ge=0, lt=SEED_LIMIT)]
    until: StageName
    output_root: _Path
    secret_file: _Path | None
    secret_fingerprint: str | None = None
    protocol_lock: _Path | None
    assets: dict[Name, Asset | None]
    photo: Photo | None
    isaac: Isaac
    observe: ObserveConfig
    demo_views: Annotated[bool, Field(strict=True)]
    family: dict[str, Any]
    camera: dict[Name, Camera | None]
    robot: RobotSpec
    engine: EngineChoice
    renderer: dict[str, Any]
    validation: Validation
    cluster: Cluster
    batch: Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
    extension: dict[str, Any] = {}
    twin: Annotated[int, Field(strict=True, ge=0, lt=SEED_LIMIT)] = 0


@dataclass(frozen=True)
class RunConfig:
    """Everything that one run needs, validated and frozen. Make one with `refscene.load_config`.

    Examples:
        ```python
        import refscene

        config = refscene.load_config("seed=7", "engine=mujoco", "until=validate")
        print(config.engines, config.folder)
        runs = [refscene.make_scene(config.with_seed(seed)) for seed in range(3)]
        ```
    """

    seed: int
    """The seed that the scene is drawn from, from 0 to 2**63 - 1."""
    until: StageName
    """The last stage to run. When an extension is enabled, it is always `validate`."""
    output_root: Path
    """The folder under which runs, sweeps and the cache go."""
    secret: Secret | None
    """The private key of a held-out set, read from `secret_file`. Without one, the seed alone gives θ."""
    protocol_lock: Path | None
    """The file of a frozen set whose protocol this config must keep to, if any."""
    assets: dict[str, AssetPackage]
    """The packages of background furniture, by name."""
    photo: Photo | None
    """The photograph that the scene is matched to, if any."""
    isaac: Isaac
    """Where Isaac Sim's Python interpreter is."""
    observe: ObserveConfig
    """Which conditions get a package, how many digits of θ are disclosed, and how probes are measured."""
    demo_views: bool
    """Whether the scripted task is rendered as well as the scene at rest."""
    family: Family
    """The family that draws and checks the scene, with its settings."""
    cameras: dict[str, Camera]
    """The cameras by name, without those that the config sets to null."""
    robot: Robot
    """The robot's model, loaded from its file."""
    engines: tuple[str, ...]
    """The names of the physics engines that validate the scene. The first also simulates the probes."""
    renderer: RendererConfig
    """The renderer's settings."""
    validation: Validation
    """The `validation` config group, with the tolerances that all families share."""
    limits: Limits
    """The limits of the family's checks, parsed from `validation.limits`."""
    cluster: Local | Slurm
    """Where a sweep's runs are made: on this machine or on Slurm."""
    batch: int
    """How many consecutive seeds, from `seed`, a sweep makes of this config."""
    extension: ExtensionConfig
    """The extensions that run episodes on the scene, and their shared settings."""
    keys: ConfigKeys | None = field(default=None, repr=False, compare=False)
    """The top-level keys as they were given, for those that have no attribute above."""

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "RunConfig":
        """Validate plain data into a config.

        Args:
            data: A composed config, the contents of a run's `config.yaml`, or another config's `data`.

        Raises:
            ConfigError: A key or a value is wrong, or a file that the config names cannot be used.
            UnavailableError: An engine that the config asks for is not installed.
            ProtocolError: The config does not keep to the protocol of its `protocol_lock`.
        """
        keys = parse(ConfigKeys, data, "")
        family = parse_target(Family, keys.family, "family")  # type: ignore[type-abstract]
        secret = Secret.read(user_path(keys.secret_file)) if keys.secret_file else None
        if keys.secret_fingerprint and keys.secret_fingerprint != (secret and secret.fingerprint):
            raise ConfigError(f"secret_file={keys.secret_file} is not the key {keys.secret_fingerprint}, as it was.")
        renderer = parse_target(RendererConfig, keys.renderer, "renderer")  # type: ignore[type-abstract]
        extension = parse(ExtensionConfig, keys.extension, "extension")
        until: StageName = "validate" if extension.enabled else keys.until
        uses_isaac = ISAAC in (*keys.engine.names, extension.engine) or (
            isinstance(renderer, IsaacRtx) and until in ("render", "publish")
        )
        isaac = Isaac(python=find_python(keys.isaac.python)) if uses_isaac else keys.isaac
        cache = user_path(keys.output_root) / "cache"
        robot = Robot(keys.robot)
        family = fitted_to(robot, family.prepared(cache))
        config = cls(
            assets={name: open_package(name, asset, cache) for name, asset in keys.assets.items() if asset},
            photo=keys.photo and keys.photo.checked(),
            isaac=isaac,
            seed=keys.seed,
            until=until,
            extension=extension,
            output_root=user_path(keys.output_root),
            secret=secret,
            protocol_lock=user_path(keys.protocol_lock) if keys.protocol_lock else None,
            observe=keys.observe,
            demo_views=keys.demo_views,
            family=family,
            cameras=family.cameras_from({name: camera for name, camera in keys.camera.items() if camera}),
            renderer=renderer.model_copy(update=dict(isaac)) if isinstance(renderer, IsaacRtx) else renderer,
            validation=keys.validation,
            limits=parse(family.limits_type, keys.validation.limits, "validation.limits"),
            cluster=keys.cluster,
            batch=keys.batch,
            engines=keys.engine.resolve(isaac.python),
            robot=robot,
            keys=keys,
        )
        config._require_protocol()
        return config

    @classmethod
    def for_simulating(
        cls, data: Mapping[str, Any], engine: Mapping[str, Any], isaac_python: str | None = None
    ) -> "RunConfig":
        """Rebuild a stored run's config for simulation alone, without its key, lock, photograph and assets.

        Args:
            data: The contents of the run's `config.yaml`.
            engine: The `engine` config group to use instead of the run's, such as `{"names": ["mujoco"]}`.
            isaac_python: The Python interpreter that has Isaac Sim. By default it is the run's.
        """
        unneeded = dict.fromkeys(("secret_file", "secret_fingerprint", "protocol_lock", "photo"))
        isaac = {"python": isaac_python or data["isaac"]["python"]}
        return cls.from_data({**data, **unneeded, "assets": {}, "engine": engine, "isaac": isaac, "until": "validate"})

    def require_possible(self, condition: Condition, where: str = "") -> None:
        """Raise `ConfigError` unless this config has the cameras and the probes that a condition needs.

        Args:
            condition: The condition.
            where: The words that the message begins with.
        """
        if VIEWS[condition.views] > (cameras := sum(camera.rendered for camera in self.cameras.values())):
            raise ConfigError(f"{where}{condition} needs more rendered cameras than {cameras}.")
        if condition.probes and not self.family.probes.shown:
            raise ConfigError(f"{where}{condition} needs some family.probes.shown.")
        if condition.video and self.until == "publish":
            extras.require("lab", f"The condition {condition}")

    def _require_protocol(self) -> None:
        """Refuse conditions that the cameras or probes cannot supply, and any departure from `protocol_lock`."""
        for condition in map(Condition.parse, self.observe.conditions or ()):
            self.require_possible(condition, "observe.conditions: ")
        if self.protocol_lock:
            locks = FrozenSet.read(self.protocol_lock).protocols
            if self.family.name not in locks:
                raise ConfigError(f"protocol_lock={self.protocol_lock} has no scene of the family {self.family.name}.")
            locks[self.family.name].require_same(self.protocol, str(self.protocol_lock), "this config")

    @property
    def protocol(self) -> Lock:
        """The protocol lock as far as the config decides it. A scene adds the rules of its own kinds of θ."""
        return Lock.of(self.observe, self.family.partial, self.family.probes)

    @property
    def twin(self) -> int:
        """Which draw of θ the scene has. 0 is the seed's own, and every other looks the same with a new θ."""
        return self.keys.twin if self.keys else 0

    def with_twin(self, twin: int) -> "RunConfig":
        """Return the same config for another twin of its scene.

        Args:
            twin: A whole number, where 0 is the scene itself.

        Raises:
            ConfigError: The twin is not such a number.
        """
        if not (self.keys and isinstance(twin, int) and not isinstance(twin, bool) and 0 <= twin < SEED_LIMIT):
            raise ConfigError(f"twin={twin!r}: it must be a whole number from 0 to {SEED_LIMIT - 1}.")
        return replace(self, keys=self.keys.model_copy(update={"twin": twin}))

    @property
    def streams(self) -> Streams:
        """The random streams that follow from the seed and the secret key."""
        return Streams(self.seed, self.secret)

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        """Return the prior of each parameter of θ, by public key, for any seed with these objects.

        A prior that depends on more than the text tells, such as on an object's size, is left out.

        Args:
            objects: What a package's text says of each object, such as its material, by public label.
        """
        if not self.family.seeds_share_priors:
            return self.family.priors(objects)
        scene = self.family.sample(self.streams, self.robot, self.cameras).scene
        return LabelledScene(scene, self.family.labels(scene.without_physics())).priors | self.family.priors(objects)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The config as plain data, which `from_data` takes, with its defaults filled in and its engines named.

        A key that came after format version 1 is left out while it has its default, so that it changes no hash.
        """
        resolved = {
            "seed": self.seed,
            "until": self.until,
            "output_root": str(self.output_root),
            "secret_file": self.secret and str(self.secret.path),
            "secret_fingerprint": self.secret and self.secret.fingerprint,
            "protocol_lock": self.protocol_lock and str(self.protocol_lock),
            "assets": {name: stable_dump(package.asset) for name, package in self.assets.items()},
            "photo": self.photo and stable_dump(self.photo),
            "isaac": stable_dump(self.isaac),
            "observe": stable_dump(self.observe),
            "demo_views": self.demo_views,
            "family": {"_target_": target_of(self.family), **stable_dump(self.family)},
            "camera": {name: stable_dump(camera) for name, camera in self.cameras.items()},
            "robot": stable_dump(self.robot.given),
            "engine": {"names": list(self.engines)},
            "renderer": {"_target_": target_of(self.renderer), **stable_dump(self.renderer)},
            "validation": {**stable_dump(self.validation), "limits": stable_dump(self.limits)},
            "cluster": stable_dump(self.cluster),
            "batch": self.batch,
            "extension": self.extension.model_dump(mode="json"),
        }
        given = stable_dump(self.keys) if self.keys else {}
        return resolved | {key: value for key, value in given.items() if key not in resolved}

    @cached_property
    def _digests(self) -> dict[str, str]:
        """The hash of each top-level key's value. Files count by their contents, and the order of a mapping counts."""
        data = self.data | {
            "family": self.data["family"] | stable_dump(self.family, FOR_HASH),
            "robot": self.data["robot"] | {"urdf": self.robot.digest} | _without_path(self.data["robot"].get("attach")),
            "assets": {name: asset | {"source": None} for name, asset in self.data["assets"].items()},
            "photo": self.photo and self.photo.sha256,
        }
        return {key: hash_data(json.dumps(value)) for key, value in data.items()}

    def digest(self, keys: Iterable[str]) -> str:
        """Hash the values of some top-level keys.

        Args:
            keys: The names of the keys. A name that `data` does not have is ignored.
        """
        return hash_data({key: self._digests[key] for key in keys if key in self._digests})

    def with_seed(self, seed: int) -> "RunConfig":
        """Return the same config for another seed, at a small part of the cost of composing it.

        Args:
            seed: A whole number from 0 to 2**63 - 1.

        Raises:
            ConfigError: The seed is not such a number.
        """
        if not (isinstance(seed, int) and not isinstance(seed, bool) and 0 <= seed < SEED_LIMIT):
            raise ConfigError(f"seed={seed!r}: it must be a whole number from 0 to {SEED_LIMIT - 1}.")
        other = replace(self, seed=seed)
        vars(other).update(data=self.data | {"seed": seed}, _digests=self._digests | {"seed": hash_data(str(seed))})
        return other

    @cached_property
    def sha256(self) -> str:
        """The hash of every key that can change the scene."""
        return self.digest(self.data.keys() - set(MACHINE_KEYS))

    @property
    def scene_id(self) -> str:
        """The scene's id: the family's name and 16 hex digits. Under a secret key, the digits depend on the key."""
        digest = self.secret.derive(f"scene {self.sha256}").hex() if self.secret else self.sha256
        return f"{self.family.name}-{digest[:16]}"

    @property
    def name(self) -> str:
        """The run's path under `output_root`: `<family>/seed-<seed>-<first 8 digits of sha256>`."""
        return f"{self.family.name}/seed-{self.seed}-{self.sha256[:8]}"

    @property
    def folder(self) -> Path:
        """The folder in which the run is made by default."""
        return self.output_root / self.name

    @property
    def cache_folder(self) -> Path:
        """The cache's folder. Each secret key has a private one, because views of the scripted task depend on θ."""
        return self.output_root / "cache" / (f"key-{self.secret.fingerprint}" if self.secret else "")

    @property
    def threads(self) -> int:
        """How many threads rendering may use: `cluster.threads`, or else one for each usable core."""
        return self.cluster.threads or usable_cores()


def _without_path(attachment: dict[str, Any] | None) -> dict[str, Any]:
    return {"attach": attachment | {"urdf": None}} if attachment else {}
