"""The agent under an operator: it first resets the arms, asks before each action, and is shown the operator's hints."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from refscene.agent.driver import Steps
from refscene.agent.episode import Episode, Outcome
from refscene.agent.planner import Situation
from refscene.agent.refusal import ToolRefusal
from refscene.agent.tools import QUERIES
from refscene.hardware.drivers import Stop
from refscene.hardware.operators import Operator

_YES, _ALL, _NO, _STOP = ("y", "yes"), ("a", "all"), ("n", "no"), ("s", "stop", "q", "quit")
_CHOICES = "[y]es, [a]ll from now on, [n]o, [s]top, or a hint:"
_HOME_M, _SETTLE_S = 0.002, 0.6
_RESET_SPEED = 0.2
"""The share of its usual speed at which an arm goes home from wherever it was left."""


class Supervised(Episode):
    """An `Episode` that moves nothing without its operator's leave. The attributes below are set before `run`."""

    operator: Operator
    reset_rad: float
    note: Callable[[list[dict[str, Any]]], None]
    """Writes events to the log."""
    has_reset = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.interventions, self._hints, self._asks = 0, list[str](), True

    def run(self) -> Steps[tuple[str, str] | None]:
        if not self._is_approved("go home and open the grippers"):
            raise Stop("operator_stop", "The reset was not approved.")
        yield from self._reset()
        if not (self.planner or self._is_approved("let the remote policy work until the time is up")):
            raise Stop("operator_stop", "The remote policy was not approved.")
        return (yield from super().run())

    def _reset(self) -> Steps[None]:
        driver = self.driver
        for name, arm in driver.cell.arms.items():
            try:
                yield from driver.home(name, _HOME_M, _RESET_SPEED)
            except ToolRefusal as refusal:
                if refusal.reason != "stalled":
                    raise Stop("reset_mismatch", f"{name} cannot go home: {refusal}") from refusal
            yield from driver.grip(name, driver.widest_m)
            yield from driver.wait(_SETTLE_S)
            errors = np.abs(driver.angles(name) - arm.home)
            if errors.max() > self.reset_rad:
                joint = driver.robot.arm[int(errors.argmax())].name
                raise Stop("reset_mismatch", f"After the reset, {name}/{joint} is {errors.max():.3f} rad from home.")
        self.events.append({"event": "reset"})
        self.has_reset = True

    def flush(self) -> None:
        """Log the events so far. That is done before each wait, which a kill may end."""
        events, self.events = self.events, []
        self.note(events)

    def listen(self) -> None:
        """Take what the operator has typed unasked. A bare Enter is a stop, since it is the quickest key."""
        for line in self.operator.typed():
            if line.lower() in ("", *_STOP):
                raise Stop("operator_stop", "The operator stopped the episode.")
            if line.lower() not in (*_YES, *_ALL, *_NO):
                self._hint(line)

    def _hint(self, text: str) -> None:
        self.interventions += 1
        self._hints.append(text[:1000])
        self.events.append({"event": "hint", "text": text[:1000]})

    def _is_approved(self, action: str) -> bool:
        answer: str | None = "" if self._asks else "yes"
        while answer == "":
            self.flush()
            answer = self.operator.ask(f"Approve: {action}? {_CHOICES}")
        if answer is None or answer.lower() in _STOP:
            raise Stop("operator_stop", "The operator stopped the episode." if answer else "No operator answered.")
        self._asks = self._asks and answer.lower() not in _ALL
        if answer.lower() in _NO:
            self.interventions += 1
        elif answer.lower() not in (*_YES, *_ALL):
            self._hint(answer)
        return answer.lower() in (*_YES, *_ALL)

    def _carry_out(self, tool: str, arguments: dict[str, Any]) -> Steps[Outcome]:
        if tool not in (*QUERIES, "done", "wait") and not self._is_approved(f"{tool} {json.dumps(arguments)}"):
            return ToolRefusal("declined", "The operator declined this call.").result()
        return (yield from super()._carry_out(tool, arguments))

    def _situation(self, repair: str | None) -> Steps[Situation]:
        situation = yield from super()._situation(repair)
        self.flush()
        hints = "".join(f"\n- {hint}" for hint in self._hints)
        return replace(situation, prompt=f"{situation.prompt}\nThe operator has said:{hints}") if hints else situation
