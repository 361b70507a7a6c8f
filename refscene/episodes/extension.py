"""What an extension is. The simulation loop calls its hooks in the order in which extensions are declared."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, Field, SerializeAsAny, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from refscene.episodes.control import Request
from refscene.episodes.results import EpisodeResult
from refscene.episodes.stereotype import Stereotyped, by_stereotype
from refscene.episodes.world import Start
from refscene.errors import ConfigError
from refscene.scene.values import Array
from refscene.storage.files import user_path

if TYPE_CHECKING:
    from refscene.episodes.simulator import Simulator

ROOT_KEY = re.compile(r"(\w+)://(.*)", re.DOTALL)


def _absolute(path: str) -> str:
    if found := ROOT_KEY.fullmatch(path):
        raise ValueError(f"there is no root '{found[1]}'; add it with +extension.roots.{found[1]}=FOLDER")
    return str(user_path(path))


def _or_task(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A union would give a message for each of its members."""
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(f"{error.errors()[0]['msg']}, or the word task") from error


Value = TypeVar("Value")
OrTask = Annotated[Value | Literal["task"], WrapValidator(_or_task)]
"""A value, or the family's."""
UserPath = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True), AfterValidator(_absolute)]


class ExtensionBaseConfig(Stereotyped):
    kind = "extension"
    enable: bool = True
    leads: ClassVar[bool] = False
    """Whether it decides which episodes there are. Only one that does can be enabled."""
    extra: ClassVar[str | None] = None
    """The extra that installs what it needs."""

    def needs(self) -> dict[str, str]:
        """The stereotype of each extension that must be enabled before it, by name."""
        return {}

    def folders(self) -> list[Path]:
        """Where it keeps a folder for each take."""
        return []


AnyExtension = Annotated[SerializeAsAny[ExtensionBaseConfig], by_stereotype("extension")]


class Extension:
    kind: ClassVar[str] = "extension"
    commands: ClassVar[bool] = False
    """Whether it moves anything. If so it ticks after the others, which then see each step as a policy does."""
    interrupted_as: ClassVar[str] = "interrupted"
    """The end reason of an episode that it leads, on Ctrl-C."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def enable(self, sim: "Simulator") -> None:
        """Once, before any episode. Raise `ConfigError` if the config does not fit the scene."""
        self.sim, self.world = sim, sim.world

    def episodes(self) -> Iterable[int]:
        """The episodes that it leads. It must end each with `sim.end`."""
        return ()

    def start_of(self, episode: int) -> Start:
        """Of an episode that it leads."""
        return self.sim.task.variation.start(self.world, episode)

    def begin(self) -> None:
        """At time zero of each episode."""

    def tick(self) -> None:
        """Before each step of the physics, and after the last."""

    def commanded(self, request: Request, command: Array) -> None:
        """For each command that is dispatched."""

    def end(self, result: EpisodeResult) -> None:
        """After each episode."""

    def close(self) -> None:
        """Once, whatever has happened."""


class Beat:
    """A rate in simulation time. Beat n falls on the first step at or after n / rate, so it never drifts."""

    def __init__(self, key: str, rate_hz: float, steps_per_second: int) -> None:
        if rate_hz > steps_per_second:
            raise ConfigError(f"{key}={rate_hz:g} is more than the scene's {steps_per_second} steps a second.")
        self._steps = steps_per_second / rate_hz
        self.restart()

    def restart(self) -> None:
        self.count = self.next_step = 0

    def advance(self) -> None:
        self.count += 1
        self.next_step = math.ceil(self.count * self._steps - 1e-6)
