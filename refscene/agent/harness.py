"""A harness: the prompt, skills and parameters that an agent runs with, frozen and hashed."""

from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from refscene.agent.planner import AnyPlanner
from refscene.agent.skills.functions import NAMES, TOUCH_NAMES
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
_CONNECTION = {"api_key_env", "connect_timeout_s", "reply_timeout_s", "first_reply_timeout_s"}


def _count(least: int, most: int) -> Any:
    return Field(strict=True, ge=least, le=most)


class Remote(ServerAddress):
    """The config of a remote policy that is served over openpi's protocol.

    The policy's state and each of its actions hold, for one arm after another, the joints and then the gripper.
    """

    chunk: Annotated[int, _count(1, 1000)] = 50
    """How many actions each reply must hold."""
    executed: Annotated[int, _count(1, 1000)] = 10
    """How many actions of each chunk are played before the policy is asked again."""
    image_size: tuple[Pixels, Pixels] = (224, 224)
    """The width and the height to which pictures are resized for the policy."""
    image_fit: Literal["pad", "stretch"] = "stretch"
    """How a picture gets that shape. The presets choose `pad`, which keeps its proportions, as openpi does."""
    images: dict[str, str] | None = None
    """The camera whose picture is sent under each key of a request. None sends each as `observation/<camera>`."""
    state_key: str = "observation/state"
    """The key of a request that holds the state."""
    history_key: str = "observation/history"
    """The key of a request that holds the first camera's history."""
    gripper_at_one: Literal["open", "closed"] = "open"
    """What the policy means by a gripper value of 1, in its state and in its actions."""
    history_frames: Annotated[int, _count(0, 100)] = 25
    """The most pictures of the first camera that are sent as history."""
    history_every: Annotated[int, _count(1, 1000)] = 20
    """The number of actions between two pictures of that camera's history."""
    hold_m: Positive = 0.02
    """How far the TCP of an arm that must hold still may move."""
    hold_deg: Positive = 10.0
    """How far the hand of an arm that must hold still may turn."""
    hold_gripper: Positive = 0.2
    """How much the gripper command of an arm that must hold still may change, on its scale from 0 to 1."""

    @model_validator(mode="after")
    def _within_the_chunk(self) -> Self:
        if self.executed > self.chunk:
            raise ValueError("executed is more than the chunk")
        return self


class Harness(Frozen):
    """The frozen config that an agent runs with: its planner, prompt, skills, parameters and budgets.

    A harness is identified by `sha256`, which each episode's result records as its `identity`. Given the single key
    `file`, as by `harness=stored harness.file=...`, the harness is loaded from that file.

    Raises:
        ConfigError: A skill cannot be read, or uses something that the interpreter does not know.
        pydantic.ValidationError: A field is invalid, there is no camera, there is neither a planner nor a remote
            policy, the planner would never use the remote policy, a skill's name is taken, or the planner needs a
            tool that is not offered.

    Examples:
        >>> from refscene.agent import EndpointConfig, Harness
        >>> harness = Harness(
        ...     planner=EndpointConfig(address="http://127.0.0.1:8080/v1", model="my-model"),
        ...     prompt="You operate robot arms at a table. Call one tool in each reply.",
        ...     skills={"home": "built_in"},
        ...     cameras={"head": 640},
        ... )
        >>> harness.tools[-3:]
        ['wait', 'done', 'home']
    """

    note: str = ""
    """A remark for people, which is left out of the hash."""
    planner: AnyPlanner | None = None
    """The config of the planner. If it is None, the remote policy works alone."""
    prompt: Annotated[str, Field(max_length=50_000)] = ""
    """The system prompt that the planner is given with each decision."""
    skills: dict[Name, str] = {}
    """The source of each skill, by name. A source may also be given as `built_in` or as the path of a file.

    A skill that is given as None is left out.
    """
    parameters: dict[Name, Number] = {}
    """The named numbers that skills read with `param(name)`."""
    cameras: dict[Name, Pixels] = {}
    """The width of each camera's pictures in pixels, by camera name.

    The first camera is the default of `detect_objects`, and the one whose history is shown. A camera that is given as
    None is left out.
    """
    depth: bool = True
    """Whether depth is rendered, and so whether the tool `detect_objects` is offered."""
    touch: bool = False
    """Whether the planner is shown each wrist's load and grip force, and skills may feel and grip by force."""
    detours: bool = False
    """Whether moves and grasps keep clear of the objects that `detect_objects` last found, unless meant to touch."""
    query_budget: Annotated[int, _count(0, 60)] = 20
    """How many queries, such as `detect_objects` and `pixel_ray`, the planner may make in an episode."""
    history_every: Annotated[int, _count(1, 1000)] = 8
    """The number of actions between two sets of pictures in the planner's history."""
    history_kept: Annotated[int, _count(0, 100)] = 12
    """How many sets of pictures the history keeps. 0 turns off the history and the tool `inspect_history`."""
    history_shown: Annotated[int, _count(0, 12)] = 2
    """How many earlier pictures of the first camera go with each decision."""
    turns_shown: Annotated[int, _count(1, 60)] = 12
    """How many of the latest calls, with their results, go with each decision."""
    done_claims: Annotated[int, _count(1, 60)] = 2
    """How many calls of `done` end the episode. After each earlier one, the arms hold still for 1.5 s."""
    remote: Remote | None = None
    """The remote policy that the planner may delegate to, or that works alone if there is no planner."""

    @model_validator(mode="before")
    @classmethod
    def _with_files(cls, data: Any) -> Any:
        if isinstance(data, dict) and "file" in data:
            if others := data.keys() - {"file"}:
                raise ValueError(f"a stored harness is frozen, so it takes no {', '.join(others)}")
            return load_harness(str(data["file"])).model_dump(mode="json")
        if isinstance(data, dict) and isinstance(cameras := data.get("cameras"), dict):
            data = data | {"cameras": {name: width for name, width in cameras.items() if width is not None}}
        if isinstance(data, dict) and isinstance(skills := data.get("skills"), dict):
            return data | {
                "skills": {name: _source(name, given) for name, given in skills.items() if given is not None}
            }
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
        if self.detours and not self.depth:
            raise ValueError("detours needs depth, by which objects are found")
        if absent := set(((self.remote and self.remote.images) or {}).values()) - self.cameras.keys():
            raise ValueError(
                "remote.images: " + unknown("camera of the harness", min(absent), self.cameras).rstrip(".")
            )
        names = (*NAMES, *(TOUCH_NAMES if self.touch else ()))
        if taken := self.skills.keys() & {*TOOLS, *names}:
            raise ValueError(f"a skill cannot be named {min(taken)}, which already means something")
        for program in self.programs.values():
            program.require_known((*names, *self.skills))
        for tool in self.planner.needs if self.planner else ():
            if tool not in self.tools:
                raise ValueError(
                    f"its planner needs the tool {tool}; detect_objects needs depth, and the others a skill"
                )
        return self

    @cached_property
    def programs(self) -> dict[str, Program]:
        """The parsed program of each skill, by name."""
        return {name: read_program(name, source) for name, source in self.skills.items()}

    @property
    def tools(self) -> list[str]:
        """The names of the tools that the planner is offered: the built-in ones, and then the skills."""
        offered = {"detect_objects": self.depth, "delegate": self.remote, "inspect_history": self.history_kept}
        return [*(name for name in TOOLS if offered.get(name, True)), *self.skills]

    @property
    def sha256(self) -> str:
        """The hash of all that decides what the harness does.

        The hash covers the skills' sources and the order of the cameras. It leaves out the note, API keys, timeouts
        and prices.
        """
        data = stable_dump(self)
        del data["note"]
        if self.remote:
            data["remote"] = {key: value for key, value in data["remote"].items() if key not in _CONNECTION}
        planner = self.planner and self.planner.identity()
        return hash_data(data | {"planner": planner, "cameras": list(self.cameras.items())})

    def save(self, path: Path) -> None:
        """Write the harness and its hash to a JSON file that `load_harness` reads.

        Args:
            path: The file to write.
        """
        _File(sha256=self.sha256, harness=self.model_dump(mode="json")).write(path)


class _File(Stored):
    sha256: str
    harness: dict[str, Any]


def load_harness(path: str | Path) -> Harness:
    """Load a stored harness, and check it against the hash that was stored with it.

    Args:
        path: A file that `Harness.save` wrote, such as an experiment's `selected.json`.

    Raises:
        RunError: The file is missing or damaged, or the harness or its planner's source changed after it was saved.

    Examples:
        ```python
        from refscene.agent import load_harness

        harness = load_harness("outputs/experiments/3f9a1c0b7d2e/selected.json")
        print(harness.sha256, harness.parameters)
        ```
    """
    stored = _File.read(user_path(path))
    if (harness := Harness.model_validate(stored.harness)).sha256 != stored.sha256:
        raise RunError(f"{path} was changed after it was frozen, or the source of its planner was.")
    return harness


def _source(name: str, given: Any) -> Any:
    """Return a skill's source, which may be given as `built_in`, as the path of a file, or as the source itself."""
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
