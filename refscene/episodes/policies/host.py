"""The policy's side of a benchmark: it calls the policy's methods in order, and says what went wrong.

As a program, it is the policy's own process. That is given a config and observations, and never the scene.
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

_MOST_DETAIL = 1000


class Host:
    def __init__(self, config: PolicyConfig | None = None) -> None:
        self._config = config

    def answer(self, message: bytes) -> bytes:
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
            return pack({"reason": reason, "detail": _plain_text(detail)})

    def _load(self, recipe: dict[str, Any]) -> dict[str, Any]:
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
        self._first: dict[str, Any] | None = observation
        self._policy.reset()
        self._policy.warmup(BenchmarkObservation(**observation))
        return self._needs()

    def _needs(self) -> dict[str, Any]:
        cameras = self._policy.needed_cameras()
        return {
            "needs_observation": bool(self._policy.needs_observation()),
            "cameras": None if cameras is None else list(map(str, cameras)),
        }

    def _act(self, observation: dict[str, Any] | None) -> dict[str, Any]:
        policy = self._policy
        if fresh := observation or self._first:
            self._processed, self._first = policy.preprocess_observation(BenchmarkObservation(**fresh)), None
        action = policy.postprocess_action(policy.compute_action(self._processed))
        if not isinstance(action, BenchmarkAction) or not all(isinstance(a, RobotAction) for a in action.robot_actions):
            raise ActionError("postprocess_action must return a BenchmarkAction that holds RobotActions.")
        return {
            "actions": list(map(_plain, action.robot_actions)),
            "done": bool(action.done),
            **_reported(action),
            **self._needs(),
        }


def _plain_text(detail: str) -> str:
    return detail[:_MOST_DETAIL].encode(errors="replace").decode()


def _reported(action: BenchmarkAction) -> dict[str, Any]:
    try:
        usage = {str(name): float(amount) for name, amount in action.usage.items()}
        json.dumps(usage, allow_nan=False)
        events = [json.dumps(dict(event), allow_nan=False) for event in action.events]
        reason, detail = action.gives_up or (GIVING_UP[0], "")
    except (TypeError, ValueError, AttributeError) as error:
        raise ActionError(f"Its usage, events or gives_up is not plain, finite data: {error}.") from error
    if reason not in GIVING_UP:
        raise ActionError(unknown("reason for giving up", str(reason), GIVING_UP))
    return {"usage": usage, "events": events, "gives_up": action.gives_up and [reason, _plain_text(str(detail))]}


def _plain(action: RobotAction) -> dict[str, Any]:
    for name in vars(action):
        if name not in RobotAction.__annotations__:
            raise ActionError(unknown("field of a RobotAction", name, RobotAction.__annotations__))
    try:
        return vars(action) | {"joint_names": [str(name) for name in action.joint_names]}
    except TypeError as error:
        raise ActionError("joint_names must be a list of names.") from error


if __name__ == "__main__":
    serve_bytes(lambda: Host().answer, end_with_parent=True)
