"""The base classes of planners, and the records that a planner is shown and returns."""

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
    """The base class of a planner's config. Its fields become the keys under `planner`.

    Register a subclass under the same stereotype name as its `Planner`.

    Examples:
        ```python
        from refscene.agent import PlannerConfig
        from refscene.episodes import stereotype


        @stereotype.register_config("waiting")
        class WaitingConfig(PlannerConfig):
            seconds: float = 1.0
            sees = False
        ```
    """

    kind = "planner"
    sees: ClassVar[bool] = True
    """Whether the planner reads pictures, so that they must be rendered for each of its decisions."""
    delegates: ClassVar[bool] = True
    """Whether the planner can call `delegate`. If it cannot, a harness with a remote policy is refused."""
    needs: ClassVar[tuple[str, ...]] = ()
    """The tools that the planner cannot do without. A harness that lacks one is refused."""

    def identity(self) -> dict[str, Any]:
        """Return the data that stands for this planner in a harness's hash.

        The data is the config's fields and, for a planner from outside refscene, the hash of its module's source.
        """
        module = sys.modules[model_of(self).__module__]
        file = None if module.__name__.startswith("refscene.") else getattr(module, "__file__", None)
        return stable_dump(self) | ({"source": hash_file(Path(file))} if file else {})


AnyPlanner = Annotated[SerializeAsAny[PlannerConfig], by_stereotype("planner")]
"""The type of a config field that holds any registered planner's config, chosen by its `stereotype`."""


@dataclass(frozen=True)
class Call:
    """A planner's decision: one call of a tool or a skill.

    Examples:
        >>> from refscene.agent import Call
        >>> call = Call("grip", {"arm": "left", "opening_m": 0.07}, note="Open before the grasp.")
        >>> call.arguments["opening_m"]
        0.07
    """

    tool: str
    """The name of the tool or the skill, which must be among `Situation.tools`."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """The arguments by name, as the tool's JSON Schema describes them."""
    note: str = ""
    """The planner's reason, and whatever it wants to remember. The note is logged, and shown again with the result."""


@dataclass(frozen=True)
class Turn:
    """An earlier call of this episode, with its result.

    Examples:
        >>> from refscene.agent import Call, Turn
        >>> turn = Turn(2.4, Call("grip", {"arm": "left", "opening_m": 0.0}), {"ok": True, "opening_m": 0.04})
        >>> turn.result["ok"]
        True
    """

    time_s: float
    """The simulation time at which the call was decided, in seconds from the start of the episode."""
    call: Call
    """The call, with the defaults of its arguments filled in."""
    result: dict[str, Any]
    """The tool's result. `ok` says whether it worked, and a refusal has a `reason` and a `detail`.

    A refusal may also have a `residual` and its `unit`, which say by how much a limit was missed.
    """


@dataclass(frozen=True)
class Situation:
    """All that a planner is shown for one decision. It holds no true pose of an object, no score and no θ.

    Examples:
        ```python
        def decide(self, situation: Situation) -> Call:
            if situation.state["queries_left"] and not situation.turns:
                return Call("detect_objects")
            return Call("done")
        ```
    """

    prompt: str
    """The harness's system prompt."""
    instruction: str
    """The task's instruction, in words."""
    tools: list[dict[str, Any]]
    """The tools on offer, each with its `name`, its `description`, and its `parameters` as a JSON Schema."""
    state: dict[str, Any]
    """The measured state and the remaining budgets, as JSON data in metres, radians and the world frame.

    The keys are `time_s`, `actions_left`, `calls_left`, `queries_left`, `table`, `arms` and `cameras`.
    """
    pictures: list[Picture]
    """The colour pictures, in order: earlier ones, any that `inspect_history` just recalled, and the current ones.

    The list is empty for a planner whose config has `sees = False`.
    """
    turns: list[Turn]
    """The latest calls of this episode with their results, oldest first, and at most `Harness.turns_shown` of them."""
    repair: str | None
    """What was wrong with the last reply, if this decision is the one chance to mend it. Otherwise it is None."""


class Malformed(Exception):
    """The error for a planner's reply that is not a call of a known tool with valid arguments.

    The planner gets the message as `Situation.repair`, and one chance to mend its reply. A second malformed reply in a
    row ends the episode as `invalid_reply`.

    Examples:
        ```python
        try:
            arguments = json.loads(reply)
        except ValueError as error:
            raise Malformed(f"The arguments are not JSON: {error}") from error
        ```
    """


class Planner(ABC):
    """The base class of planners, which choose the agent's tool calls. A new instance is made for each episode.

    Args:
        config: The planner's config, which is the `PlannerConfig` that is registered under the same name.

    Examples:
        ```python
        from refscene.agent import Call, Planner, Situation
        from refscene.episodes import stereotype


        @stereotype.register_model("waiting")
        class Waiting(Planner):
            def decide(self, situation: Situation) -> Call:
                if situation.turns:
                    return Call("done")
                return Call("wait", {"seconds": self.config.seconds})
        ```
    """

    kind: ClassVar[str] = "planner"

    def __init__(self, config: Any) -> None:
        self.config = config
        self.usage: dict[str, float] = {}
        """The planner's running totals, such as tokens and cost, which go into the episode's result."""

    @abstractmethod
    def decide(self, situation: Situation) -> Call:
        """Choose the next tool call. Simulation time stands still meanwhile.

        Args:
            situation: The task, the tools, the measured state, the pictures and the latest calls.

        Raises:
            Malformed: A model's reply is not a usable call.
            InfrastructureError: A model gave no reply. The episode then counts neither for nor against the agent.
        """
