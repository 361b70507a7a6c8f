"""The base class of observers, and a set of observers that are read together."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from operator import or_
from typing import Any, ClassVar

from refscene.episodes.simulation.observer_configs import Observation, ObserverConfig
from refscene.episodes.simulator import Simulator
from refscene.episodes.stereotype import model_of
from refscene.errors import ConfigError, unknown


class Observer(ABC):
    """A reader of one robot, camera, object or task. Each `observe_x` of its config is answered by its method `x`."""

    kind: ClassVar[str] = "observer"
    group: ClassVar[str]
    """The first key of the observer's data in an observation, such as "robot"."""

    def __init__(self, config: Any, sim: Simulator) -> None:
        self.config, self.name, self.sim, self.world = config, config.name, sim, sim.world
        self._readers = {name: getattr(self, name) for name in config.fields}

    @classmethod
    @abstractmethod
    def subjects(cls, sim: Simulator, config: Any) -> Iterable[str]:
        """Return the names that the config's `name` is matched against."""

    def constants(self) -> dict[str, Any]:
        """Return the plain data that never changes, such as joint limits."""
        return {}

    def observe(self) -> dict[str, Any]:
        """Read the current value of each field that the config turns on."""
        return {name: read() for name, read in self._readers.items()}


class Observers:
    """A set of observers whose data is gathered into one observation."""

    def __init__(self, members: Sequence[Observer]) -> None:
        self.members = members

    @classmethod
    def of(cls, configs: Iterable[ObserverConfig], sim: Simulator) -> "Observers":
        """Make one observer for each name that each config's pattern matches."""
        members: dict[tuple[str, str], Observer] = {}
        for config in configs:
            model = model_of(config)
            known = list(model.subjects(sim, config))
            names = [name for name in known if fnmatchcase(name, config.name)]
            if not names and config.name != "*":
                raise ConfigError(f"{config.stereotype}: {unknown(model.group, config.name, known)}")
            for name in names:
                if (model.group, name) in members:
                    raise ConfigError(
                        f"Two observers of one list observe the {model.group} '{name}'. Make one of them."
                    )
                members[model.group, name] = model(config.model_copy(update={"name": name}), sim)
        return cls(list(members.values()))

    def only(self, names: Sequence[str], key: str) -> "Observers":
        """Keep the observers of some names, or all if none is given. `key` is the config key, for error messages."""
        known = [member.name for member in self.members]
        for name in names:
            if name not in known:
                raise ConfigError(f"{key}: {unknown('observer', name, known)}")
        return Observers([member for member in self.members if member.name in names or not names])

    @cached_property
    def _constants(self) -> list[dict[str, Any]]:
        return [member.constants() for member in self.members]

    def constants(self) -> Observation:
        """Gather the observers' data that never changes."""
        return self._gather(self._constants)

    def observe(self, constants: bool = False, cameras: Collection[str] | None = None) -> Observation:
        """Read all the observers, with their constants if asked. If `cameras` is given, no other camera is read."""
        parts = [
            member.observe() if cameras is None or member.group != "sensor" or member.name in cameras else {}
            for member in self.members
        ]
        return self._gather(map(or_, self._constants, parts) if constants else parts)

    def _gather(self, parts: Iterable[dict[str, Any]]) -> Observation:
        found: Observation = {}
        for member, part in zip(self.members, parts, strict=True):
            found.setdefault(member.group, {}).setdefault(member.name, {}).update(part)
        return found
