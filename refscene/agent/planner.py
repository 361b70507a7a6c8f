"""What a planner is, and all that it is shown."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import SerializeAsAny

from refscene.agent.vision import Picture
from refscene.episodes.stereotype import Stereotyped, by_stereotype, model_of
from refscene.scene.growth import stable_dump
from refscene.storage.hashing import hash_file


class PlannerConfig(Stereotyped):
    kind = "planner"
    sees: ClassVar[bool] = True
    """Whether pictures are drawn for each of its decisions."""
    delegates: ClassVar[bool] = True
    needs: ClassVar[tuple[str, ...]] = ()
    """The tools that it cannot do without."""

    def identity(self) -> dict[str, Any]:
        """What goes into a harness's hash. A planner of your own counts by its module's source too."""
        module = sys.modules[model_of(self).__module__]
        file = None if module.__name__.startswith("refscene.") else getattr(module, "__file__", None)
        return stable_dump(self) | ({"source": hash_file(Path(file))} if file else {})


AnyPlanner = Annotated[SerializeAsAny[PlannerConfig], by_stereotype("planner")]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    """Why, and what to remember. It is logged, and shown again with the result."""


@dataclass(frozen=True)
class Turn:
    time_s: float
    call: Call
    result: dict[str, Any]


@dataclass(frozen=True)
class Situation:
    prompt: str
    instruction: str
    tools: list[dict[str, Any]]
    """Each with its `name`, its `description`, and its `parameters` as a JSON Schema."""
    state: dict[str, Any]
    """The table, the arms, the cameras, the time, and what is left of the budgets."""
    pictures: list[Picture]
    turns: list[Turn]
    """This episode's calls so far."""
    repair: str | None
    """What was wrong with the last reply, if this is the one chance to mend it."""


class Malformed(Exception):
    """A reply is no call of a known tool with sound arguments."""


class Planner(ABC):
    """One is made for each episode. It raises `Malformed` for a bad reply, `InfrastructureError` for no reply."""

    kind: ClassVar[str] = "planner"

    def __init__(self, config: Any) -> None:
        self.config = config
        self.usage: dict[str, float] = {}
        """Totals, such as tokens and cost, for the episode's result."""

    @abstractmethod
    def decide(self, situation: Situation) -> Call: ...
