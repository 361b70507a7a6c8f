"""Make candidate harnesses, each of which differs from its parent in one declared place."""

from typing import Any

from pydantic import ValidationError

from refscene.agent.harness import Harness
from refscene.agent.skills.program import read_program
from refscene.errors import ConfigError, unknown
from refscene.improve.compared_episodes import differing
from refscene.improve.plan import SETTINGS, ExperimentPlan
from refscene.scene.problems import explain
from refscene.scene.values import Frozen


class Change(Frozen):
    """One proposed change to a harness."""

    name: str
    """The name of the parameter or the skill to change."""
    value: float | str
    """The parameter's new value, or the skill's new source."""
    why: str = ""
    evidence: tuple[str, ...] = ()
    """The `source` hashes of the development episodes that the change responds to."""

    @property
    def key(self) -> str:
        """The dotted key of the harness that changes, such as `parameters.squeeze_m`."""
        group = "skills." if isinstance(self.value, str) else "" if self.name in SETTINGS else "parameters."
        return group + self.name

    def __str__(self) -> str:
        return f"a new {self.name}" if isinstance(self.value, str) else f"{self.name}={self.value:g}"


def value_of(harness: Harness, name: str) -> float:
    """Return the value that a harness has for one of its settings, or for a parameter of its skills."""
    if name not in SETTINGS and name not in harness.parameters:
        raise ConfigError(f"improve.space: {unknown('parameter', name, (*SETTINGS, *harness.parameters))}")
    return getattr(harness, name) if name in SETTINGS else harness.parameters[name]


def child_of(parent: Harness, change: Change, plan: ExperimentPlan) -> Harness:
    """Apply a change to a harness. A change that is invalid or outside the plan raises a `ConfigError`."""
    data: dict[str, Any] = parent.model_dump(mode="json", exclude={"note"})
    if isinstance(change.value, str):
        if change.name not in plan.skills:
            raise ConfigError(
                f"The program of {change.name[:60]} may not change. These may: {', '.join(plan.skills) or 'none'}."
            )
        # Read first, so that the text is never taken for the path of a file.
        new, old = read_program(change.name, change.value).skill, parent.programs[change.name].skill
        if new.parameters != old.parameters or not new.defaults.keys() >= old.defaults.keys():
            raise ConfigError(f"The new {change.name} must take the parameters that the old one takes.")
        data["skills"][change.name] = change.value.rstrip() + "\n"
    elif change.value not in plan.ladders.get(change.name, ()):
        raise ConfigError(f"{str(change)[:80]} is outside the space, which is {plan.ladders}.")
    elif change.name in SETTINGS:
        data[change.name] = int(change.value) if change.value.is_integer() else change.value
    else:
        data["parameters"][change.name] = change.value
    try:
        child = Harness.model_validate(data)
    except ValidationError as error:
        raise ConfigError(explain(error, "harness")) from error
    require_declared(parent, child, change)
    return child


def require_declared(parent: Harness, child: Harness, change: Change) -> None:
    """Raise a `ConfigError` unless the child differs from its parent in the change's key and in no other.

    The planner's model is one of the keys compared. Scoring and the action limits are no part of a harness.
    """
    first, second = (harness.model_dump(mode="json", exclude={"note"}) for harness in (parent, child))
    if (keys := differing(first, second)) != [change.key]:
        raise ConfigError(f"The candidate was to change {change.key}, and changes {', '.join(keys) or 'nothing'}.")
