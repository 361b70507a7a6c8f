"""A harness: the prompt, skills and parameters that an agent runs with, frozen and hashed."""

from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from refscene.agent.planner import AnyPlanner
from refscene.agent.skills.functions import NAMES
from refscene.agent.skills.program import Program, read_program
from refscene.agent.tools import TOOLS
from refscene.episodes.policies.openpi_client import ServerAddress
from refscene.errors import ConfigError, InputError, RunError, unknown
from refscene.scene.camera import Pixels
from refscene.scene.growth import stable_dump
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen, Name, Number, Positive
from refscene.storage.documents import read_text
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data

BUILT_IN = "built_in"
_PROGRAMS = resources.files("refscene.agent.skills") / "programs"
_CONNECTION = {"api_key_env", "connect_timeout_s", "reply_timeout_s"}


def _count(least: int, most: int) -> Any:
    return Field(strict=True, ge=least, le=most)


class Remote(ServerAddress):
    """A policy behind openpi's protocol. Its state and actions have each arm's joints and gripper in turn."""

    chunk: Annotated[int, _count(1, 1000)] = 50
    executed: Annotated[int, _count(1, 1000)] = 10
    image_size: tuple[Pixels, Pixels] = (224, 224)
    history_frames: Annotated[int, _count(0, 100)] = 25
    history_every: Annotated[int, _count(1, 1000)] = 20
    """Of the first camera, in actions."""
    hold_m: Positive = 0.02
    hold_deg: Positive = 10.0
    hold_gripper: Positive = 0.2

    @model_validator(mode="after")
    def _within_the_chunk(self) -> Self:
        if self.executed > self.chunk:
            raise ValueError("executed is more than the chunk")
        return self


class Harness(Frozen):
    note: str = ""
    """For people. It is not hashed."""
    planner: AnyPlanner | None = None
    """With none, the remote policy works alone."""
    prompt: Annotated[str, Field(max_length=50_000)] = ""
    skills: dict[Name, str] = {}
    """The source of each."""
    parameters: dict[Name, Number] = {}
    """For skills to read."""
    cameras: dict[Name, Pixels] = {}
    """The width of each one's pictures."""
    depth: bool = True
    query_budget: Annotated[int, _count(0, 60)] = 20
    history_every: Annotated[int, _count(1, 1000)] = 8
    history_kept: Annotated[int, _count(0, 100)] = 12
    history_shown: Annotated[int, _count(0, 12)] = 2
    turns_shown: Annotated[int, _count(1, 60)] = 12
    done_claims: Annotated[int, _count(1, 60)] = 2
    remote: Remote | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_files(cls, data: Any) -> Any:
        if isinstance(data, dict) and "file" in data:
            if others := data.keys() - {"file"}:
                raise ValueError(f"a stored harness is frozen, so it takes no {', '.join(others)}")
            return load_harness(str(data["file"])).model_dump(mode="json")
        if isinstance(data, dict) and isinstance(skills := data.get("skills"), dict):
            return data | {"skills": {name: _source(name, own) for name, own in skills.items() if own is not None}}
        return data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.planner or self.remote):
            raise ValueError("it needs a planner, a remote policy, or both")
        if self.remote and self.planner and not self.planner.delegates:
            raise ValueError(
                f"the planner '{self.planner.stereotype}' would never use the remote policy; choose another"
            )
        if not self.cameras:
            raise ValueError("it needs a camera")
        if taken := self.skills.keys() & {*TOOLS, *NAMES}:
            raise ValueError(f"a skill cannot be named {min(taken)}, which already means something")
        for program in self.programs.values():
            program.require_known((*NAMES, *self.skills))
        for tool in self.planner.needs if self.planner else ():
            if tool not in self.tools:
                raise ValueError(
                    f"its planner needs the tool {tool}; detect_objects needs depth, and the others a skill"
                )
        return self

    @cached_property
    def programs(self) -> dict[str, Program]:
        return {name: read_program(name, source) for name, source in self.skills.items()}

    @property
    def tools(self) -> list[str]:
        offered = {"detect_objects": self.depth, "delegate": self.remote, "inspect_history": self.history_kept}
        return [*(name for name in TOOLS if offered.get(name, True)), *self.skills]

    @property
    def sha256(self) -> str:
        """Of all that decides what it does. Skills count by their source. The order of the cameras counts."""
        data = stable_dump(self)
        del data["note"]
        if self.remote:
            data["remote"] = {key: value for key, value in data["remote"].items() if key not in _CONNECTION}
        planner = self.planner and self.planner.identity()
        return hash_data(data | {"planner": planner, "cameras": list(self.cameras.items())})

    def save(self, path: Path) -> None:
        _File(sha256=self.sha256, harness=self.model_dump(mode="json")).write(path)


class _File(Stored):
    sha256: str
    harness: dict[str, Any]


def load_harness(path: str | Path) -> Harness:
    stored = _File.read(user_path(path))
    if (harness := Harness.model_validate(stored.harness)).sha256 != stored.sha256:
        raise RunError(f"{path} was changed after it was frozen, or the source of its planner was.")
    return harness


def _source(name: str, given: Any) -> Any:
    """`built_in`, the path of a file, or the source itself."""
    if given == BUILT_IN:
        known = [path.name.removesuffix(".skill") for path in _PROGRAMS.iterdir()]
        if name not in known:
            raise ConfigError(unknown("built-in skill", name, known))
        return (_PROGRAMS / f"{name}.skill").read_text()
    if not isinstance(given, str) or "\n" in given or given.startswith("def "):
        return given
    try:
        source = "\n".join(read_text(user_path(given)).splitlines()).rstrip() + "\n"
    except (OSError, ValueError, InputError) as error:
        raise ConfigError(f"The skill {name} cannot be read from {given[:200]}: {error}") from error
    try:
        read_program(name, source)
    except ConfigError as error:
        raise ConfigError(f"{given}: {error}") from error
    return source
