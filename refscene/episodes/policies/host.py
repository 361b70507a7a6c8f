"""The policy's side of a benchmark: call the policy's methods in order, and report what went wrong.

Run as a module, this file is the policy's own process. It is given a config and observations, and never the scene.
"""

import json
import runpy
import sys
import traceback
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter

from refscene.episodes.policies.codec import pack, unpack
from refscene.episodes.policies.policy import AnyPolicy, BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import GIVING_UP, BenchmarkAction, RobotAction
from refscene.episodes.stereotype import model_of
from refscene.errors import ActionError, ConfigError, InfrastructureError, RefsceneError, unknown
from refscene.processes.serving import serve_bytes

_MAX_DETAIL_LENGTH = 1000


class Host:
    """The owner of one policy, which answers the benchmark's `load`, `begin` and `act` calls.

    Args:
        config: The policy's config, if the policy runs in the benchmark's process. Otherwise `load` brings it.
    """

    def __init__(self, config: PolicyConfig | None = None) -> None:
        self._config = config

    def answer(self, message: bytes) -> bytes:
        """Carry out one packed call, and return the packed reply. An error becomes an end reason and its detail."""
        call, argument = unpack(message)
        try:
            reply = {"load": self._load, "begin": self._begin, "act": self._act}[call](argument)
            try:
                return pack(reply)
            except (TypeError, ValueError, OverflowError) as error:
                raise ActionError(f"The action cannot be sent: {error}.") from error
        except (Exception, SystemExit) as error:
            known = isinstance(error, RefsceneError)
            if not known:
                traceback.print_exc()
            reasons = {ActionError: "invalid_action", InfrastructureError: "infrastructure", ConfigError: "config"}
            reason = next((reason for kind, reason in reasons.items() if isinstance(error, kind)), "policy_error")
            detail = str(error) if known else f"{type(error).__name__}: {error}"
            return pack({"reason": reason, "detail": _short_detail(detail)})

    def _load(self, recipe: dict[str, Any]) -> dict[str, Any]:
        """Make the policy. In a process of its own, first import the modules that define it."""
        if not self._config:
            sys.path += [folder for folder in recipe["path"] if folder not in sys.path]
            if recipe["script"]:
                self._script = runpy.run_path(recipe["script"], run_name="__policy__")
            for module in recipe["modules"]:
                import_module(module)
        config = self._config or TypeAdapter(AnyPolicy).validate_python(recipe["config"])
        self._policy: Policy = model_of(config)(config)
        return {}

    def _begin(self, observation: dict[str, Any]) -> dict[str, Any]:
        self._first_observation: dict[str, Any] | None = observation
        self._policy.reset()
        self._policy.warmup(BenchmarkObservation(**observation))
        return self._needs()

    def _needs(self) -> dict[str, Any]:
        """Ask the policy whether it needs the next observation, and from which cameras."""
        cameras = self._policy.needed_cameras()
        return {
            "needs_observation": bool(self._policy.needs_observation()),
            "cameras": None if cameras is None else list(map(str, cameras)),
        }

    def _act(self, observation: dict[str, Any] | None) -> dict[str, Any]:
        policy = self._policy
        if fresh := observation or self._first_observation:
            self._processed, self._first_observation = (
                policy.preprocess_observation(BenchmarkObservation(**fresh)),
                None,
            )
        action = policy.postprocess_action(policy.compute_action(self._processed))
        if not isinstance(action, BenchmarkAction) or not all(isinstance(a, RobotAction) for a in action.robot_actions):
            raise ActionError("postprocess_action must return a BenchmarkAction that holds RobotActions.")
        return {
            "actions": list(map(_encode_action, action.robot_actions)),
            "done": bool(action.done),
            **_encode_report(action),
            **self._needs(),
        }


def _short_detail(detail: str) -> str:
    """Cut an error's detail to length, and replace whatever UTF-8 cannot encode."""
    return detail[:_MAX_DETAIL_LENGTH].encode(errors="replace").decode()


def _encode_report(action: BenchmarkAction) -> dict[str, Any]:
    """Check an action's `usage`, `events` and `gives_up`, and return them as plain data."""
    try:
        usage = {str(name): float(amount) for name, amount in action.usage.items()}
        json.dumps(usage, allow_nan=False)
        events = [json.dumps(dict(event), allow_nan=False) for event in action.events]
        reason, detail = action.gives_up or (GIVING_UP[0], "")
    except (TypeError, ValueError, AttributeError) as error:
        raise ActionError(f"Its usage, events or gives_up is not plain, finite data: {error}.") from error
    if reason not in GIVING_UP:
        raise ActionError(unknown("reason for giving up", str(reason), GIVING_UP))
    return {"usage": usage, "events": events, "gives_up": action.gives_up and [reason, _short_detail(str(detail))]}


def _encode_action(action: RobotAction) -> dict[str, Any]:
    for name in vars(action):
        if name not in RobotAction.__annotations__:
            raise ActionError(unknown("field of a RobotAction", name, RobotAction.__annotations__))
    try:
        return vars(action) | {"joint_names": [str(name) for name in action.joint_names]}
    except TypeError as error:
        raise ActionError("joint_names must be a list of names.") from error


if __name__ == "__main__":
    serve_bytes(lambda: Host().answer, end_with_parent=True)
